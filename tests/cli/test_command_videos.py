"""The commands on videos, and on the sounds that PyAV reads."""

import numpy as np
import pytest
from command import feedline
from media_stores import each_store, write_examples, write_tar
from PIL import Image
from sounds import encode_with_ffmpeg, voice
from support import run_python
from videos import encode, plain_video

import feedline as fl

FILES = {
    "mp4": encode(25, prepare=lambda stream: stream.set_display_rotation(90)),
    "webm": encode(50, "webm", "libvpx-vp9", size=(32, 40)),
}


def test_inspect_reports_sizes_and_durations(tmp_path):
    path = write_examples(tmp_path / "a", FILES.items(), "video")
    assert feedline("inspect", path, "--json").json["videos"]["video"] == {
        "files": 2,
        "unreadable": 0,
        "formats": ["h264", "vp9"],
        "sizes": [[32, 40], [64, 48]],
        "seconds": [1, 2],
    }
    assert "h264/vp9, 32 x 40 or 64 x 48, 1.00..2.00 s" in feedline("inspect", path).out


def test_aac_is_a_sound_and_a_caption_is_no_video(tmp_path):
    files = [(kind, encode_with_ffmpeg(voice(), 16000, kind, "aac")) for kind in ("mp4", "adts")]
    path = write_examples(tmp_path / "a", files)
    result = feedline("inspect", path, "--json").json
    assert (result["sounds"]["audio"]["formats"], result["videos"]) == (["aac"], {})
    assert feedline("verify", path).code == 0
    path = write_tar(tmp_path / "b", [("caption", b"the wide road")])
    assert feedline("inspect", path, "--json").json["videos"] == {}


@each_store
def test_the_code_of_inspect_decodes(tmp_path, store):
    code = feedline("inspect", store(tmp_path / "a", FILES.items(), "video"), "--json").json["code"]
    printed = run_python(code + "print([one['video'].shape for one in stream])")
    assert printed.endswith("[(8, 64, 48, 3), (8, 32, 40, 3)]\n")


@each_store
def test_verify_decodes_every_frame(tmp_path, store):
    assert feedline("verify", store(tmp_path / "whole", FILES.items(), "video")).code == 0
    at = plain_video().index(b"moov") - 300
    damaged = plain_video()[:at] + b"\xff" * 200 + plain_video()[at + 200 :]
    assert len(fl.ops.DecodeVideo(fl.ops.EvenFrames(1))(damaged)) == 1
    files = [("mp4", damaged), *FILES.items(), ("webm", FILES["webm"][:-50])]
    result = feedline("verify", store(tmp_path / "damaged", files, "video"), "--json")
    (report,) = result.json["files"]
    assert (result.code, [one["record"] for one in report["damage"]]) == (1, [0, 3])
    assert "the Matroska file is cut short" in report["damage"][1]["reason"]


@each_store
def test_preview_draws_a_strip(tmp_path, store):
    fading_in = [np.full((48, 64, 3), 6 * number, np.uint8) for number in range(40)]
    path = store(tmp_path / "a", [("mp4", encode(pictures=fading_in))], "video")
    assert feedline("preview", path, "-o", tmp_path / "a.png").code == 0
    levels = np.asarray(Image.open(tmp_path / "a.png").convert("L"))[100, 100::192]
    assert levels.tolist() == pytest.approx([0, 60, 120, 180], abs=4)


def test_pack_and_preview_take_a_folder(tmp_path):
    files = {"run/a.mp4": FILES["mp4"], "run/cut.mp4": FILES["mp4"][:999], "run/a.jpg": b""}
    for name, data in (files | {"walk/b.WEBM": FILES["webm"]}).items():
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    result = feedline("pack", tmp_path / "in", tmp_path / "out", "--no-shuffle", "--json")
    assert result.json["passed_over"] == {"named *.jpg": 1, "unreadable": 1}
    records = fl.read_tfrecords(result.json["paths"]).parse_example()
    assert [(one["label"][0], one["seconds"][0], one["video"][0]) for one in records] == [
        (0, 1, FILES["mp4"]),
        (1, 2, FILES["webm"]),
    ]
    assert feedline("preview", tmp_path / "in", "-o", tmp_path / "a.png").out.startswith("drew 4")
