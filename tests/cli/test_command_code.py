"""The code that `inspect` prints runs and loses nothing, and sound files are not called damaged."""

import decimal
import gzip
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import feedline
from images import encode, picture
from support import write
from tars import archive, member

import feedline as fl


def elements(path):
    result = feedline("inspect", path, "--json")
    assert result.code == 0, result.err
    exec(result.json["code"], names := {})
    return list(names["stream"])


def json_lines(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.mark.parametrize(
    "values",
    [
        [1700000001.5, 0.1],
        [2**60 + 1, 3.0],
        [3, 2.5],
        [123456789.0, 1e300],
        [[2**40 + 1, 0.5], [1]],
    ],
    ids=str,
)
def test_numbers_keep_their_digits(tmp_path, values):
    rows = elements(json_lines(tmp_path / "x", [{"a": value} for value in values]))
    assert [row["a"].tolist() for row in rows] == values


@pytest.mark.parametrize(
    "values",
    [
        ["none", {"lang": "en"}],
        [{"b": 1}, {"b": {"c": 2}}],
        [[{"b": 1}], [1]],
        [1, "one"],
        [2**60 + 1, 0.5],
        [2**64, 1],
        [[[1], [2, 3]], []],
    ],
    ids=str,
)
def test_a_key_that_no_spec_parses_stays_in_its_line(tmp_path, values):
    written = [{"line": i, "a": value} for i, value in enumerate(values)]
    rows = elements(json_lines(tmp_path / "x", written))
    assert [row["line"] for row in rows] == [0, 1]
    assert [json.loads(row["line_"]) for row in rows] == written


def test_integers_with_gaps_that_no_line_shows_by_itself(tmp_path):
    rows = elements(json_lines(tmp_path / "x", [{"a": [{"b": 1}]}, {"a": [{"c": 2}]}]))
    np.testing.assert_array_equal([row["a/b"] for row in rows], [[1], [np.nan]])


def test_a_feature_of_several_kinds(tmp_path):
    rows = elements(write(tmp_path / "x", [{"a": 1}, {"a": b"one"}]))
    assert [row["a"].tolist() for row in rows] == [[1], [b"one"]]


def test_a_context_and_a_list_of_one_name(tmp_path):
    feature = fl.Feature(int64_list=fl.Int64List(value=[7]))
    record = fl.SequenceExample(
        context=fl.Features(feature={"a": feature}),
        feature_lists=fl.FeatureLists(feature_list={"a": fl.FeatureList(feature=[feature])}),
    )
    ((context, lists),) = elements(write(tmp_path / "x", [record]))
    assert (context["a"].tolist(), lists["a"].to_list()) == ([7], [[7]])


@pytest.mark.parametrize("fields", [["a", "a;b"], ["a", " a"], ["a", ".a"], ["b", "it's"]])
def test_the_names_of_fields_stay_text(tmp_path, fields):
    (tmp_path / "x").write_bytes(archive(*(member(f"0.{one}", one.encode()) for one in fields)))
    (sample,) = elements(tmp_path / "x")
    assert [sample[field] for field in fields] == [field.encode() for field in fields]


def test_images_of_two_formats_share_a_key(tmp_path):
    files = {"0.jpg": encode(picture()), "1.png": encode(picture(), "PNG")}
    (tmp_path / "x").write_bytes(archive(*(member(*file) for file in files.items())))
    assert [sample["image"] for sample in elements(tmp_path / "x")] == list(files.values())


def test_an_id_that_is_text_is_no_damage(tmp_path):
    (tmp_path / "x").write_bytes(archive(member("0.id", b"7f-a"), member("1.id", b"9c-b")))
    assert [sample["id"] for sample in elements(tmp_path / "x")] == [b"7f-a", b"9c-b"]
    assert feedline("verify", tmp_path / "x").code == 0


def test_a_null_gets_a_default_that_no_row_has(tmp_path):
    table = pa.table({"a": [None, -1], "b": [None, 0], "c": pa.array([None, 0], pa.uint8())})
    pq.write_table(table, tmp_path / "x")
    assert [[row[key] for row in elements(tmp_path / "x")] for key in "abc"] == [
        [-(2**63), -1],
        [-1, 0],
        [255, 0],
    ]


def test_head_prints_the_rows_that_pyarrow_gives(tmp_path):
    columns = {
        "int": [None, -1],
        "bool": [None, False],
        "float": [None, 0.5],
        "text": [None, ""],
        "list": [None, [1, None]],
        "struct": [{"a": None}, None],
        "structs": [[{"a": "x"}, None], []],
        "category": pa.array([None, "a"]).dictionary_encode(),
    }
    others = {
        "time": pa.array([None, 1700000000123456789], pa.timestamp("ns")),
        "price": [None, decimal.Decimal("0.10")],
        "bytes": [None, b"\xff"],
        "map": pa.array([None, [("k", 1)]], pa.map_(pa.string(), pa.int8())),
    }
    pq.write_table(pa.table(columns | others), tmp_path / "x", row_group_size=1)
    first, second = map(json.loads, feedline("head", tmp_path / "x").out.splitlines())
    assert [first.pop(key) for key in others] == [None] * 4
    assert [second.pop(key) for key in others] == [
        1700000000123456789,
        "0.10",
        {"$base64": "/w=="},
        [{"key": "k", "value": 1}],
    ]
    assert [first, second] == pa.table(columns).to_pylist()


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (json.dumps([{"a": 1}, {"a": 2}]), "JSON array; load it with json.load"),
        (json.dumps([{"a": 1}, {"a": 2}], indent=2), "JSON array"),
        (json.dumps({"images": [{"a": 1}]}, indent=2), "one JSON object"),
        ("[2024-01-01] It began,\nand it ended.\n", "text; read it with read_lines"),
    ],
    ids=lambda value: value[:12],
)
def test_a_sound_file_of_another_kind_is_named(tmp_path, compress, text, words):
    (tmp_path / "x").write_bytes(compress(text.encode()))
    for command in "inspect", "head", "count", "verify", "bench":
        code, out, err = feedline(command, tmp_path / "x")
        said = (out + err).replace(str(tmp_path), "")
        assert (code, words in said, "damaged" in said) == (1, True, False), said
        assert "read_tfrecords" not in said
