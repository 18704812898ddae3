"""`pack`, and its reading back of what `head` wrote."""

import gzip
import io
import json
import os

import numpy as np
import pytest
from command import feedline
from images import encode, picture
from protobuf_example import parse
from support import GOLDEN, REAL, run, write

import feedline as fl


def packed(tmp_path, text, name="in.jsonl"):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    result = feedline("pack", tmp_path / name, tmp_path / "out", "--no-shuffle")
    assert result.code == 0, result.err
    return fl.read_tfrecords(tmp_path / "out-00000-of-00001")


def round_trip(tmp_path, path):
    lines = feedline("head", path, "-n", 200).out
    for line in lines.splitlines():
        json.loads(line, parse_constant=pytest.fail)
    return run(packed(tmp_path, lines))


def test_head_then_pack_keeps_every_byte(tmp_path):
    bits = np.random.default_rng(0).integers(0, 2**32, 5000, np.uint32)
    special = np.array([np.nan, -np.nan, np.inf, -np.inf, -0.0, 1e-45, 3.4028235e38], np.float32)
    records = [
        {"a": [2**63 - 1, -(2**63)], "b": [b"\xff\0", "é\n", b"", "nan"], "c": special},
        {"a": 1.0, "b": np.zeros(0, object), "c": bits.view(np.float32)},
        {"a": b"1", "b": np.zeros(0, int), "c": np.zeros(0, np.float32)},
        {"": 1, "$base64": "x", "$int64": 2, "a": [], "c": 3},
        {"$payload": "x"},
        {"$feature_lists": 1, "a": 1},
        {"d": np.array([0x15AE43FD], np.uint32).view(np.float32)},  # a double misrounds its digits
        {},
        b"",
        b"not an Example \xff",
    ]
    path = write(tmp_path / "x", records)
    assert round_trip(tmp_path, path) == run(fl.read_tfrecords(path))


@pytest.mark.parametrize(
    "path",
    [
        *(GOLDEN / f"{name}.tfrecord" for name in ("extreme_values", "unpacked", "unknown_fields")),
        *(GOLDEN / f"{name}.tfrecord" for name in ("duplicate_keys", "entry_without_value")),
        *REAL.glob("tfx_[at]*.gz"),
    ],
    ids=lambda path: path.name,
)
def test_protobuf_finds_the_examples_equal(tmp_path, path):
    def canonical(payloads):
        return [
            repr(sorted(parse(one).items())) for one in payloads
        ]  # as text, a NaN equals itself

    assert canonical(round_trip(tmp_path, path)) == canonical(fl.read_tfrecords(path).take(200))


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("sequence_*")), ids=lambda path: path.name)
def test_sequence_examples_come_back(tmp_path, path):
    read = fl.SequenceExample.FromString
    assert list(map(read, round_trip(tmp_path, path))) == list(map(read, fl.read_tfrecords(path)))


def test_lines_as_people_save_them(tmp_path):
    text = (
        '\ufeff{"price": 3, "tags": [], "ok": true, "at": {"xy": [[1, 2], [3, 4]]}}\r\n \r\n'
        '{"price": 2.5, "tags": ["é\u2028"], "ok": null, "turns": [{"by": "a"}, {"by": "b"}]}'
    )
    stream = packed(tmp_path, gzip.compress(text.encode()), "in.jsonl.gz").parse_example()
    assert run(stream) == [
        {"at/xy": [1, 2, 3, 4], "ok": [1], "price": [3], "tags": []},
        {"ok": [], "price": [2.5], "tags": ["é\u2028".encode()], "turns/by": [b"a", b"b"]},
    ]
    assert {(one["price"].dtype.name, one["tags"].dtype.name) for one in stream} == {
        ("float32", "object")
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"a": 1,', "not JSON"),
        (b'[{"a": 1}]', "no JSON object"),
        (b'{"b": "\xe9"}', "not UTF-8"),
        (b'{"a": "1"}', "key 'a': it holds strings on some lines"),
        (b'{"a": 1, "a": 2}', "twice"),
        (b'{"b/c": 1, "b": {"c": 2}}', "twice"),
        (b'{"a": [1, null]}', "got null"),
        (b'{"a": [[1], [2, 3]]}', "equally long"),
        (b'{"a": 9223372036854775808}', "too large for int64"),
        (b'{"a": 1e39}', "too large for float32"),
        (b'{"a": {"$int64": [1.5]}}', "expected an integer"),
        (b'{"b": {"$base64": "!"}}', "key 'b'"),
        (b'{"b": "\\ud800"}', "surrogates"),
        pytest.param(b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}", "too deeply", id="deep"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_written(tmp_path, line, message):
    (tmp_path / "in").write_bytes(b'{"a": 1}\n\n' + line)
    code, _, err = feedline("pack", tmp_path / "in", tmp_path / "out")
    assert (code, "in, line 3" in err, message in err) == (1, True, True), err
    assert os.listdir(tmp_path) == ["in"]


def test_chat_records_with_gaps(tmp_path):
    turns = [
        {"role": "user", "content": "hi", "name": None},
        {"content": None, "tool": "sum", "w": 1},
    ]
    text = json.dumps({"messages": turns}) + "\r" + json.dumps({"messages": [{"w": 0.5}]})
    first, second = run(packed(tmp_path, text).parse_example())
    np.testing.assert_array_equal(first.pop("messages/w"), [np.nan, 1])
    assert first == {
        "messages/content": [b"hi", b""],
        "messages/name": [b"", b""],
        "messages/role": [b"user", b""],
        "messages/tool": [b"", b"sum"],
    }
    assert second == {"messages/w": [0.5]}


def test_standard_input_is_read_once_though_a_kind_changes(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b'{"a": 1}\n{"a": NaN}')))
    assert feedline("pack", "-", tmp_path / "out", "--compression=zstd").code == 0
    assert [one["a"].dtype for one in fl.read_tfrecords(tmp_path / "out-*").parse_example()] == [
        "f4"
    ] * 2


def test_whole_numbers_that_float32_would_change_become_int64(tmp_path):
    text = (
        '{"id": 16777217, "time": 1700000100.0, "score": 1.0, "far": 1e30, "ids": [1.0]}\n'
        '{"id": 3.0, "time": null, "score": 2.0, "far": 1073741824.0, "ids": [2, 123456789.0]}'
    )
    first, second = packed(tmp_path, text).parse_example()
    assert [*first["id"], *second["id"], *first["time"]] == [16777217, 3, 1700000100]
    assert second["ids"].tolist() == [2, 123456789]
    assert [key for key in first if first[key].dtype == "f4"] == ["far", "score"]


@pytest.mark.parametrize(
    "value",
    ["1700000000.5", "123456790.0", "16777217", "[123456789, null]", '{"$float": [16777217]}'],
)
def test_any_other_rounding_of_whole_units_needs_a_flag(tmp_path, value):
    (tmp_path / "in").write_text(f'{{"a": 1}}\n{{"a": {value}}}\n{{"a": 0.5}}')
    code, _, err = feedline("pack", tmp_path / "in", tmp_path / "out")
    assert (code, "line 2" in err, "key 'a'" in err, "--round" in err) == (1, True, True, True)
    assert os.listdir(tmp_path) == ["in"]
    assert feedline("pack", tmp_path / "in", tmp_path / "out", "--round").code == 0


def test_shards_are_shuffled_by_the_seed_and_never_overwritten(tmp_path):
    (tmp_path / "in").write_text("".join(f'{{"id": {i}}}\n' for i in range(50)))

    def order(name, seed):
        arguments = ("--shards=3", f"--seed={seed}", "--json")
        paths = feedline("pack", tmp_path / "in", tmp_path / "new" / name, *arguments).json["paths"]
        return [one["id"][0] for one in fl.read_tfrecords(paths).parse_example()]

    first = order("a", 1)
    assert first == order("b", 1) != order("c", 2)
    assert sorted(first) == list(range(50))
    assert feedline("pack", tmp_path / "in", tmp_path / "new" / "a").code == 2


def test_the_last_source_is_not_taken_for_a_forgotten_prefix(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text('{"a": 1}')
    assert feedline("pack", tmp_path / "a", tmp_path / "b").code == 2
    assert sorted(os.listdir(tmp_path)) == ["a", "b"]


def test_a_folder_of_images(tmp_path):
    jpeg, png = encode(picture()), encode(picture(), "PNG")
    images = {"cats/a.JPG": jpeg, "cats/more/b.Png": png, "dogs [2]/c.jpeg": png}
    images["cats/d.ppm"] = encode(picture(), "PPM")
    others = [
        "cats/._a.JPG",
        ".git/x.png",
        "__MACOSX/x",
        "cats/Thumbs.db",
        "cats/404.jpg",
        "README",
    ]
    for name, data in {**images, **dict.fromkeys(others, b"<html>")}.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(data)
    (tmp_path / "in/cats/more/up").symlink_to(tmp_path / "in/cats")
    code, out, err = feedline("pack", tmp_path / "in", tmp_path / "out")
    assert (code, "404.jpg" in err) == (0, True)
    assert "passed over 6: 3 hidden, 1 outside the class folders, 1 unreadable, 1 named *.db" in out
    rows = run(fl.read_tfrecords(tmp_path / "out-*").parse_example())
    assert {row["file_name"][0].decode(): row["image"][0] for row in rows} == images
    assert {(*row["label"], *row["label_name"]) for row in rows} == {(0, b"cats"), (1, b"dogs [2]")}


def folder_of(root, *classes):
    for name in classes:
        (root / name).mkdir(parents=True)
        (root / name / "a.png").write_bytes(encode(picture(), "PNG"))
    return root


@pytest.mark.parametrize(
    "names",
    [
        ["train/cat", "val/cat"],
        ["Test", "train/cat", "annotations"],
        ["seg_train/cat", "seg_test/cat"],
        ["train2017", "val2017"],
        ["trainset", "devset"],
        ["train/cat", "train/dog"],
    ],
    ids=str,
)
def test_splits_are_not_taken_for_classes(tmp_path, names):
    code, _, err = feedline("pack", folder_of(tmp_path / "in", *names), tmp_path / "out")
    assert (code, "look like splits" in err, os.listdir(tmp_path)) == (1, True, ["in"])
    with pytest.raises(ValueError, match="look like splits"):
        fl.ImageFolder(tmp_path / "in")


@pytest.mark.parametrize("names", [["bus", "train"], ["invalid", "valid"], ["test tube", "train"]])
def test_classes_that_only_sound_like_splits(tmp_path, names):
    result = feedline("pack", folder_of(tmp_path / "in", *names), tmp_path / "out", "--json")
    assert result.json["classes"] == names


def test_an_image_over_the_limit_is_named(tmp_path):
    (folder_of(tmp_path / "in", "cats") / "cats/b.pgm").write_bytes(b"P5 20000 10000 255 ")
    result = feedline("pack", tmp_path / "in", tmp_path / "out", "--json")
    assert result.json["passed_over"] == {"unreadable": 1}
    assert "b.pgm: Image size (200000000 pixels) exceeds" in result.err
