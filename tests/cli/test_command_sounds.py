"""The commands on sound files."""

import numpy as np
from command import feedline
from media_stores import each_store, write_examples
from PIL import Image
from sounds import encode, read, voice
from support import run_python

import feedline as fl

FILES = {
    "flac": encode(voice(1), kind="FLAC PCM_16"),
    "mp3": encode(voice(2, 48000, 2), 48000, "MP3 MPEG_LAYER_III"),
    "wav": encode(voice(0.5, 8000), 8000),
}


def test_inspect_reports_rates_channels_and_durations(tmp_path):
    path = write_examples(tmp_path / "a", FILES.items())
    assert feedline("inspect", path, "--json").json["sounds"]["audio"] == {
        "files": 3,
        "unreadable": 0,
        "formats": ["FLAC", "MP3", "WAV"],
        "rates": [8000, 16000, 48000],
        "channels": [1, 2],
        "seconds": [0.5, 2],
    }
    assert "8000/16000/48000 Hz, 1/2 channels, 0.50..2.00 s" in feedline("inspect", path).out


@each_store
def test_the_code_of_inspect_decodes(tmp_path, store):
    code = feedline("inspect", store(tmp_path / "a", FILES.items()), "--json").json["code"]
    printed = run_python(code + "print([len(one['audio']) for one in stream])")
    assert printed.endswith("[16000, 32000, 8000]\n")


@each_store
def test_verify_decodes(tmp_path, store):
    assert feedline("verify", store(tmp_path / "whole", FILES.items())).code == 0
    damaged = FILES["flac"][:3000] + bytes(40) + FILES["flac"][3040:]
    files = [("flac", damaged), *FILES.items(), ("mp3", FILES["mp3"][:2001])]
    result = feedline("verify", store(tmp_path / "damaged", files), "--json")
    (report,) = result.json["files"]
    assert (result.code, report["records"]) == (1, 3)
    assert [one["record"] for one in report["damage"]] == [0, 4]
    assert "the MP3 file is cut short" in report["damage"][1]["reason"]


@each_store
def test_preview_draws_a_low_tone_below_a_high_one(tmp_path, store):
    time = np.arange(16000) / 16000
    tones = [("wav", encode(0.5 * np.sin(2 * np.pi * hertz * time))) for hertz in (300, 5000)]
    result = feedline("preview", store(tmp_path / "a", tones), "-o", tmp_path / "a.png")
    assert result.code == 0
    assert "labelled by" in result.out
    low, high = np.asarray(Image.open(tmp_path / "a.png").convert("L"))[6:198, [100, 300]].argmax(0)
    assert high < 48 < 144 < low


def test_pack_and_preview_take_a_folder(tmp_path):
    files = {"no/a.wav": FILES["wav"], "no/cut.wav": FILES["wav"][:99], "no/cover.jpg": b""}
    files |= {"yes/b.FLAC": FILES["flac"], "yes/c.mp3": FILES["mp3"]}
    for name, data in files.items():
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    result = feedline("pack", tmp_path / "in", tmp_path / "out", "--no-shuffle", "--json")
    assert result.json["passed_over"] == {"named *.jpg": 1, "unreadable": 1}
    assert "cut short" in result.err
    records = list(fl.read_tfrecords(result.json["paths"]).parse_example())
    assert [(one["label"][0], one["seconds"][0]) for one in records] == [(0, 0.5), (1, 1), (1, 2)]
    assert len(read(records[1]["audio"][0])) == 16000
    assert feedline("preview", tmp_path / "in", "-o", tmp_path / "a.png").out.startswith("drew 5")


def test_verify_finds_an_empty_sound(tmp_path):
    path = write_examples(tmp_path / "a", [*FILES.items(), ("wav", b"")])
    assert "record 3: the sound at 'audio' cannot be decoded" in feedline("verify", path).out


def test_a_loose_sound_file_is_named_and_not_called_damaged(tmp_path):
    for ending in "flac", "wav":
        (path := tmp_path / f"a.{ending}").write_bytes(FILES[ending])
        for command in "verify", "inspect":
            result = feedline(command, path)
            assert "a sound file" in result.out + result.err
            assert "is damaged" not in result.out + result.err
