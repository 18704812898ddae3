"""The commands that read: inspect, count, verify, repair, preview and bench."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command import feedline
from images import encode
from PIL import Image
from support import GOLDEN, REAL, ROOT, flip, run, write

import feedline as fl

TFDS = ROOT / "tests" / "data" / "tfds"
NUMBERS = TFDS / "numbers" / "1.0.0"
SAMPLES = [
    *sorted(GOLDEN.glob("*.tfrecord")),
    *sorted(TFDS.glob("*/1.0.0")),
    *(path for glob in ("*record*", "*.gz", "*.tfevents", "*/1.0.0") for path in REAL.glob(glob)),
]
RECORDS = [bytes([i]) * 84 for i in range(10)]  # 100 bytes each, framed


def printed_code(inspected):
    names = {}
    exec(inspected.out[inspected.out.index("\nimport feedline") :], names)
    return names


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_every_sample_gets_an_answer_and_code_that_runs(path):
    stream = printed_code(feedline("inspect", path))["stream"]
    verified, counted = (feedline(name, path, "--json") for name in ("verify", "count"))
    assert verified.code == any(file["damage"] for file in verified.json["files"])
    lines = list(map(json.loads, feedline("head", path, "--all").out.splitlines()))
    if verified.code == 0:
        assert counted.json["records"] == verified.json["records"] == len(lines)
        assert len(run(stream)) <= len(lines)


@pytest.mark.skipif(not REAL.exists(), reason="needs the real files")
def test_real_files_are_described_as_tensorflow_reads_them():
    for file in json.loads((REAL / "manifest.json").read_text())["files"]:
        found = feedline("inspect", REAL / file["file"], "-n", 10**6, "--json").json
        assert found["payloads"] == {file["payload_type"]: file["record_count"]}
        assert found["compression"] == [file["compression"].lower()]
        assert found["features"].keys() == file.get("features", {}).keys()


def test_inspect_tells_the_ways_of_being_missing_and_knows_images(tmp_path):
    image = encode(np.zeros((3, 5, 3), np.uint8), "PNG")
    records = [{"a": [1, 2], "image": image}, {"a": []}, {"a": np.zeros(0, int)}, {"b": 1}]
    features = feedline("inspect", write(tmp_path / "x", records), "--json").json["features"]
    ways = {way: features["a"][way] for way in ("no_key", "no_kind", "empty", "missing")}
    assert ways == {"no_key": 1, "no_kind": 1, "empty": 1, "missing": 0.75}
    assert features["image"]["sample"] == "PNG image, 5x3, RGB"


def test_odd_text_stays_text(tmp_path):
    keys = ['it\'s "q"', "a\\b\n", "\x1b[2J\x9b\u202e", "'); raise SystemExit #", "é/", ""]
    records = [{**dict.fromkeys(keys, "\x1b]0;\x07"), "two\nkinds": value} for value in (1, b"")]
    path = write(tmp_path / "odd'\n\x1b[1].tfrecord", records)
    inspected = feedline("inspect", path)
    element = {key: one.tolist() for key, one in printed_code(inspected)["element"].items()}
    assert element == {**{key: [b"\x1b]0;\x07"] for key in keys}, "two\nkinds": [1]}
    for result in (inspected, feedline("head", path), feedline("count", path, path)):
        assert result.out.replace("\n", "").isprintable()


def damaged(path):
    write(path, RECORDS)
    flip(path, 250)  # a payload
    flip(path, 501)  # a length
    Path(path).write_bytes(Path(path).read_bytes()[:-1])
    return path


def test_verify_names_every_place(tmp_path):
    damaged(tmp_path / "a")
    write(tmp_path / "b", RECORDS, "gzip")
    (tmp_path / "c").write_text("some,text\n" * 9)
    code, out, _ = feedline("verify", tmp_path / "*")
    assert code == 1
    assert [line.partition(": ")[0] for line in out.splitlines()] == [
        *(f"{tmp_path}/a, record {i}, offset {i}00" for i in (2, 5, 9)),
        f"{tmp_path}/c, record 0, offset 0",
        "17 intact records in 3 files; 1 damaged file, 1 of another kind",
    ]
    assert feedline("count", tmp_path / "b") == (0, "10\n", "")
    assert feedline("count", tmp_path / "a")[:2] == (1, "5\n")


def test_verify_holds_a_tfds_folder_to_its_metadata(tmp_path):
    folder = shutil.copytree(NUMBERS, tmp_path / "copy")
    (folder / "numbers-test.tfrecord-00000-of-00004").unlink()
    write(folder / "numbers-test.tfrecord-00001-of-00004", [b""])
    code, out, _ = feedline("verify", folder)
    assert (code, "absent" in out, "holds 1 records, but" in out) == (1, True, True)
    assert feedline("verify", folder, "--split=train").code == 0


def test_repair_copies_what_is_sound(tmp_path):
    before = damaged(tmp_path / "a").read_bytes()
    code, out, _ = feedline("repair", tmp_path / "a", tmp_path / "b")
    assert (code, out.count("lost 100 bytes"), out.count("lost 99 bytes")) == (0, 2, 1)
    assert run(fl.read_tfrecords(tmp_path / "b")) == [RECORDS[i] for i in (0, 1, 3, 4, 6, 7, 8)]
    (tmp_path / "link").symlink_to(tmp_path / "a")
    for output in ("a", "b", "link"):
        assert feedline("repair", tmp_path / "a", tmp_path / output).code == 2
    assert (tmp_path / "a").read_bytes() == before


def test_repair_keeps_the_compression_and_writes_no_empty_file(tmp_path):
    path = Path(write(tmp_path / "a", RECORDS, "gzip"))
    path.write_bytes(path.read_bytes()[:-40])
    assert "lost all from" in feedline("repair", path, tmp_path / "b").out
    rescued = run(fl.read_tfrecords(tmp_path / "b", compression="gzip"))
    assert rescued == RECORDS[: max(len(rescued), 5)]
    assert feedline("repair", __file__, tmp_path / "c").code == 1
    assert not (tmp_path / "c").exists()


def colours(path):
    squares = [np.full((9, 9, 3), colour, np.uint8) for colour in ((255, 0, 0), (0, 0, 255))]
    return write(path, [{"image": encode(one, "PNG"), "label": 7} for one in squares])


def test_preview_draws_images_above_their_labels(tmp_path):
    assert feedline("preview", colours(tmp_path / "x"), "-o", tmp_path / "p.png").code == 0
    sheet = np.asarray(Image.open(tmp_path / "p.png"))
    assert sheet[100, [100, 300]].tolist() == [[255, 0, 0], [0, 0, 255]]
    assert sheet[200:].min() < 100
    assert feedline("preview", NUMBERS, "-o", tmp_path / "p.png").code == 1


def test_preview_tells_apart_labels_that_its_font_lacks(tmp_path):
    image = encode(np.zeros((2, 2, 3), np.uint8), "PNG")
    path = write(tmp_path / "x", [{"image": image, "label": label} for label in "猫犬"])
    feedline("preview", path, "-o", tmp_path / "p.png")
    captions = np.asarray(Image.open(tmp_path / "p.png"))[200:]
    assert (captions[:, :198] != captions[:, 198:396]).any()


def test_bench_decodes_images_and_gives_the_statistics(tmp_path):
    path = colours(tmp_path / "x")
    result = feedline("bench", path, "--seconds=0.01", "--batch-size=2", "--json").json
    elements = {step["name"]: step["elements"] for step in result["stats"]["steps"]}
    # The workers are still running ahead when the counts are read.
    assert min(elements["map(DecodeImage)"], elements["map(RandomResizedCrop)"]) >= 2
    assert "records/s" in feedline("bench", NUMBERS, "--seconds=0.01").out


def test_a_feature_may_go_missing_after_the_records_that_were_looked_at(tmp_path):
    with fl.ShardedWriter(tmp_path / "x", num_shards=1) as writer:
        writer.write_batch({"a": np.arange(100_000)})
        writer.write({})
    assert "# This fits the first 100,000 records." in feedline("inspect", *writer.paths).out
    assert "This fits" not in feedline("inspect", *writer.paths, "-n", 10**6).out
    benched = feedline("bench", *writer.paths, "--seconds=0.01", "--batch-size=100001")
    assert (benched.code, benched.err) == (0, "")


def test_the_matches_of_a_remote_glob_are_not_looked_up_again(tmp_path, monkeypatch):
    from feedline._io import remote

    with fl.ShardedWriter(f"memory://{tmp_path}/x", num_shards=3) as writer:
        writer.write({"a": 1})
    asked, match = [], remote.match_each
    monkeypatch.setattr(
        remote, "match_each", lambda urls, to: asked.extend(urls) or match(urls, to)
    )
    pattern = f"memory://{tmp_path}/x-*"
    assert feedline("head", pattern).json == {"a": [1]}
    assert list(fl.infer_features(pattern)) == ["a"]
    assert asked == [pattern] * 2


@pytest.mark.parametrize("name", ["preview", "bench"])
def test_a_pipe_is_refused_where_it_would_be_read_twice(tmp_path, name):
    os.mkfifo(tmp_path / "pipe")
    code, _, err = feedline(name, tmp_path / "pipe")
    assert (code, "is a pipe" in err) == (2, True)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["count", "no-such-file"],
        ["count", ""],
        ["count", TFDS],
        ["head", NUMBERS, "-n", "-1"],
        ["head", NUMBERS, "--split=val"],
        ["head", __file__, "--split=val"],
        ["bench", NUMBERS, "--seconds=nan"],
        ["preview", NUMBERS, "--key=nothing"],
        ["preview", NUMBERS, "-o", "sheet.txt"],
        ["pack", "no-such-file", "out"],
    ],
)
def test_bad_usage_exits_with_2(arguments):
    code, out, err = feedline(*arguments)
    assert (code, out, "feedline" in err) == (2, "", True)


def test_a_closed_pipe_is_quiet(tmp_path):
    path = write(tmp_path / "x", [{"text": "x" * 1000}] * 1000)
    command = [sys.executable, "-m", "feedline", "head", "--all", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", 0)


def test_preview_draws_boxes_and_names_a_record_that_it_cannot_decode(tmp_path, caplog):
    sides = {"xmin": 0.25, "ymin": 0.25, "xmax": 0.75, "ymax": 0.75}
    box = {f"image/object/bbox/{side}": [at] for side, at in sides.items()}
    black = encode(np.zeros((20, 20, 3), np.uint8), "PNG")
    path = write(tmp_path / "x", [{"image": black, **box}, {"image": black[:40], **box}])
    result = feedline("preview", path, "-o", tmp_path / "p.png")
    lime = (np.asarray(Image.open(tmp_path / "p.png")) == (0, 255, 0)).all(axis=2)
    assert (np.ptp(np.nonzero(lime), axis=1) == 96).all()
    assert f"{path}, record 1" in result.err + caplog.text


def test_a_folder_is_previewed_and_its_rotated_photographs_are_counted(tmp_path):
    (folder := tmp_path / "photos" / "cats").mkdir(parents=True)
    (exif := Image.Exif())[0x0112] = 6
    (folder / "turned.jpg").write_bytes(encode(np.zeros((4, 8, 3), np.uint8), exif=exif))
    (folder / "upright.jpg").write_bytes(encode(np.zeros((4, 8, 3), np.uint8)))
    assert "drew 2 images" in feedline("preview", folder.parent, "-o", tmp_path / "p.png").out
    assert "orient=True" in "".join(feedline("pack", folder.parent, tmp_path / "out")[1:])
    assert feedline("inspect", tmp_path / "out-*", "--json").json["rotated"] == {"image": [1, 2]}
