"""The commands on tars and JSON lines, which they tell by content."""

import gzip
import json

import numpy as np
import pytest
from command import feedline
from images import encode, picture
from PIL import Image
from support import run
from tars import archive, member, npy, sample

import feedline as fl

LINES = [
    {"id": 1, "score": 2, "text": "é\x1b[2J\x7f\x9b", "meta": None, "odd": [[1], [2, 3]]},
    {"id": 2, "score": float("nan"), "text": "b", "meta": {"tags": ["x", "y"]}, "odd": 1},
    {"id": 3, "score": 0.5, "text": "c", "turns": [{"by": "a", "n": 1}, {"by": None}]},
]


@pytest.fixture
def photos(tmp_path):
    members = [
        member(f"{i}.{['jpg', 'png'][i % 2]}", encode(picture(), ["JPEG", "PNG"][i % 2]))
        + member(f"{i}.cls", b"%d" % i)
        + member(f"{i}.npy", npy(np.ones((i, 4), np.float32)))
        + member(f"{i}.it's\x1b", b"rare") * (i == 2)
        for i in range(5)
    ]
    (tmp_path / "photos").write_bytes(gzip.compress(archive(*members)))
    return tmp_path / "photos"


@pytest.fixture
def lines(tmp_path):
    text = "\ufeff" + "\r\n\r\n".join(json.dumps(one, ensure_ascii=False) for one in LINES)
    (tmp_path / "lines").write_bytes(gzip.compress(text.encode()))
    return tmp_path / "lines"


def stream_of(inspected):
    exec(inspected["code"], names := {})
    return names["stream"]


def test_inspect_describes_a_tar_and_prints_code_that_keeps_rare_fields(photos):
    found = feedline("inspect", photos, "--json").json
    assert (found["compression"], found["payloads"]) == (["gzip"], {"sample": 5})
    assert found["features"]["png"]["missing"] == pytest.approx(0.6)
    assert found["features"]["npy"]["kinds"] == ["float32"]
    assert sorted(list(stream_of(found))[2]) == ["__key__", "cls", "it's\x1b", "jpg", "npy"]
    two = feedline("inspect", photos, "--json", "-n", 2).json
    assert "select" not in two["code"]  # which would drop the fields of later samples
    assert "\x1b" not in feedline("inspect", photos).out


def test_inspect_finds_specs_for_json_lines(lines):
    found = feedline("inspect", lines, "--json").json
    assert "No spec parses 'odd'" in found["code"]
    (batch,) = run(stream_of(found).batch(3))
    assert sorted(batch) == ["id", "line", "meta/tags", "score", "text", "turns/by", "turns/n"]
    assert (batch["id"], batch["meta/tags"]) == ([1, 2, 3], [[], ["x", "y"], []])


def test_head_prints_safe_json(lines, photos):
    out = feedline("head", lines).out
    assert out.isascii()
    assert out.replace("\n", "").isprintable()
    assert repr(list(map(json.loads, out.splitlines()))) == repr(LINES)
    second = json.loads(feedline("head", photos, "-n", 2).out.splitlines()[1])
    assert (second["__key__"], second["cls"], second["npy"]) == ("1", 1, [[1, 1, 1, 1]])


def test_head_and_pack_turn_a_tar_into_tfrecords(photos, tmp_path):
    (tmp_path / "in").write_text(feedline("head", photos, "--all").out)
    assert feedline("pack", tmp_path / "in", tmp_path / "out", "--no-shuffle").code == 0
    first = run(fl.read_tfrecords(tmp_path / "out-*").parse_example())[0]
    assert first["jpg"] == [encode(picture(), "JPEG")]


def test_count_verify_and_bench(lines, photos):
    for path, count in (lines, 3), (photos, 5):
        assert feedline("count", path).json == count
        assert feedline("verify", path)[:2] == (
            0,
            f"{count} intact records in 1 file; 0 damaged files\n",
        )
        benched = feedline("bench", path, "--seconds=0.01", "--batch-size=8")
        assert (benched.code, "DecodeImage" in benched.out) == (0, path == photos)
        assert feedline("repair", path, f"{path}.new").code == 2


def test_verify_names_each_bad_sample_and_line(tmp_path):
    (tmp_path / "tar").write_bytes(sample(0) + member("b.cls", b"cat") + sample(1) + sample(2))
    (tmp_path / "lines").write_text('{"a": 1}\n{"a": \n\n{"a": 2}\n{"a": 3')
    for name, records in ("tar", [1, 3]), ("lines", [1, 4]):
        result = feedline("verify", tmp_path / name, "--json")
        (file,) = result.json["files"]
        assert (result.code, file["records"]) == (1, 2)
        assert [damage["record"] for damage in file["damage"]] == records
        assert len(run(stream_of(feedline("inspect", tmp_path / name, "--json").json))) == 2


def test_preview_draws_a_tar_s_images_whatever_their_format(photos, tmp_path):
    result = feedline("preview", photos, "-o", tmp_path / "sheet.png", "-n", 2)
    assert "labelled by 'cls'" in result.out
    sheet = np.asarray(Image.open(tmp_path / "sheet.png"))
    assert min(sheet[90:110, x : x + 20].std() for x in (90, 290)) > 0
