"""`read_lines` and `parse_json`, against Python's `json`."""

import gzip
import json
import random

import numpy as np
import pytest
from growth import assert_stays_within, measures_memory
from numpy.testing import assert_array_equal
from support import assert_resumes, framed, run, until_error
from tars import archive, member, sample

import feedline as fl
from feedline.errors import InvalidArgumentError

INT, FLOAT, STRING = (fl.FixedLenFeature([], dtype) for dtype in ("int64", "float32", "string"))
INTS, FLOATS, STRINGS = map(fl.VarLenFeature, ("int64", "float32", "string"))


def parsed(lines, features, **options):
    rows = fl.slice_input_producer(lines, num_epochs=1, shuffle=False)
    return rows.parse_json(features, **options)


@pytest.fixture
def save(tmp_path):
    def save(data, name="x.jsonl"):
        (tmp_path / name).write_bytes(data)
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize("compression", ["none", "gzip", "zstd"])
@pytest.mark.parametrize("scheme", ["", "file://"])
def test_lines_as_people_save_them(save, compression, scheme):
    compress = {"none": bytes, "gzip": gzip.compress}.get(compression)
    compress = compress or pytest.importorskip("zstandard").compress
    long = b"x" * 700_000
    parts = [
        b"\xef\xbb\xbfhead\r\n\n a \r\n \t\r\nb\xe2\x80\xa8c\n",
        long + b"\n\xef\xbb\xbf\n",
        b"end",
    ]
    path = scheme + save(b"".join(map(compress, parts)))
    lines = [" a ", "b\u2028c", long.decode(), "end"]
    assert assert_resumes(fl.read_lines(path, skip_header_lines=1)) == lines


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (framed(b"record"), "read_tfrecords"),
        (gzip.compress(archive(sample(0))), "once decompressed, it looks like a tar"),
        (b"PAR1\x15\x04", "read_parquet"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ('{"a": 1}\n'.encode("utf-16"), "UTF-16"),
        ('{"a": 1}\n'.encode("utf-16-be"), "UTF-16"),
        (b'{"a": 1}\r{"a": 2}\r', "CR alone"),
        (gzip.compress(b"a line")[:-9], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_named(save, data, words):
    lines, error = until_error(fl.read_lines(save(data)))
    assert lines == []
    assert words in str(error)


def test_text_may_begin_like_a_signature(save):
    for line in "PAR1 is a gene", "Xé is no zlib header":
        assert run(fl.read_lines(save(line.encode()))) == [line]


def test_values_equal_those_of_python():
    rng = random.Random(0)

    def text():
        return "".join(rng.choices('a"\\/\n\0\x7fé\u2028€😀 ', k=rng.choice([0, 3, 100])))

    def real():
        unusual = [float("nan"), float("inf"), -float("inf"), -0.0, 7, 10**25, 1e-60]
        return rng.choice([*unusual, *(rng.uniform(-1, 1) * 10 ** rng.randint(-40, 38),) * 9])

    records = [
        {
            "ignored": [{"id": 10**30}, "\ud800", None, float("nan"), [[]], {}],
            "id": rng.choice([-(2**63), 2**63 - 1, True, rng.getrandbits(40)]),
            "meta": {"té/xt": text(), "scores": [real() for _ in range(rng.randrange(4))]},
            "box": [[real(), real()], [real(), real()]],
        }
        for _ in range(500)
    ]
    lines = [
        json.dumps(
            one, ensure_ascii=i % 2, separators=[(",", ":"), (" ,\t", " : ")][i % 3 == 0]
        ).encode(errors="backslashreplace")
        for i, one in enumerate(records)
    ]
    features = {"id": INT, "meta/té/xt": STRING, "meta/scores": FLOATS}
    stream = parsed(lines, features | {"box": fl.FixedLenFeature([2, 2], "float32")})
    for rows in stream, stream.batch(64).unbatch():
        for got, want in zip(rows, map(json.loads, lines), strict=True):
            assert (got["id"], got["meta/té/xt"]) == (want["id"], want["meta"]["té/xt"])
            assert_array_equal(got["meta/scores"], np.float32(want["meta"]["scores"]), strict=True)
            assert_array_equal(got["box"], np.float32(want["box"]), strict=True)


def test_it_takes_just_the_lines_that_python_takes():
    rng = random.Random(1)
    sound = '{"a": [1, -2.5e3, {"b": null}], "c": {"d": true, "e": "x", "f": NaN}, "g": 0}'
    lines = []
    for _ in range(5000):
        at = rng.randrange(len(sound))
        insert = "".join(rng.choices('{}[]":,0-+.eEnt \t', k=rng.randrange(3)))
        lines.append(sound[:at] + insert + sound[at + rng.randrange(3) :])

    def is_object(line):
        try:
            return isinstance(json.loads(line), dict)
        except ValueError:
            return False

    rows = parsed({"line": lines, "text": lines}, {}, key="text").skip_errors(None)
    assert [row["line"] for row in rows] == list(filter(is_object, lines))


def test_null_is_missing_and_the_last_of_two_keys_counts():
    features = {"n": fl.FixedLenFeature([], "int64", -1), "a/b": INTS}
    lines = ['{"n": null, "a": null}', '\ufeff{"a": {"b": 2}}', '{"n": 1, "n": 3.0, "a/b": [4, 5]}']
    assert run(parsed(lines, features).batch(3)) == [{"n": [-1, -1, 3], "a/b": [[], [2], [4, 5]]}]


def test_chat_records_keep_their_turns_aligned():
    call = {"function": {"name": "sum"}}
    turns = [
        {"role": "user", "content": "hi", "tool_calls": []},
        {"role": "assistant", "content": None, "tool_calls": [call], "weight": 1},
        None,
    ]
    keys = ["role", "content", "tool_calls/function/name", "name"]
    features = {f"messages/{key}": STRINGS for key in keys} | {"messages/weight": FLOATS}
    line = json.dumps({"messages": turns})
    (got,) = run(parsed([line], features))
    assert_array_equal(got.pop("messages/weight"), [np.nan, 1, np.nan])
    assert list(got.values()) == [
        ["user", "assistant", ""],
        ["hi", "", ""],
        ["", "sum", ""],
        ["", "", ""],
    ]


def test_a_batch_of_lines_is_padded_as_one_of_examples_is():
    features = {"xy": fl.FixedLenSequenceFeature([2], "int64", True, default_value=-1)}
    lines = fl.slice_input_producer(
        ['{"xy": [[1, 2], [3, 4]]}', "{}", '{"xy": [5, 6]}'], shuffle=False
    )
    (got,) = run(lines.batch(3).parse_json(features).take(1))
    assert got["xy"] == [[[1, 2], [3, 4]], [[-1, -1], [-1, -1]], [[5, 6], [-1, -1]]]


@pytest.mark.parametrize(
    ("line", "spec", "words"),
    [
        (b'{"b": 1, "a": null}', INT, "key 'a': the value is missing or null.*has 'b'"),
        (b'{"a": 1.5}', INT, "expected an integer, got 1.5"),
        (b'{"a": 9007199254740993.0}', INT, "expected an integer"),
        (b'{"a": 9223372036854775808}', INT, "too large for int64"),
        (b'{"a": "1"}', INT, "got the string '1'"),
        (b'{"a": [1, 2]}', INT, "expected 1 values"),
        (b'{"a": [1, null]}', INTS, "as float32, a gap would be NaN"),
        (b'{"a": [[1], [2, 3]]}', INTS, "equally long"),
        (b'{"a": [[1, 2]]}', fl.FixedLenFeature([2, 1], "int64"), r"lists of the shape \(1, 2\)"),
        (b'{"a": 1e39}', FLOAT, "too large for float32"),
        (b'{"a": 5}', STRING, "expected a string, got 5"),
        (b'{"a": "\\ud83d"}', STRING, "surrogates"),
        (b'{"a": "\\ude00"}', STRING, "surrogates"),
        (b'{"a": "\xe9"}', STRING, "not UTF-8"),
        (b'{"a": 1}{"a": 2}', INT, "more follows the object, at or after column 9"),
        (b'{"a": None}', INT, "'None' is no value"),
        (b'[{"a": 1}]', INT, "no JSON object"),
        (b"{", INT, "whole object"),
        (b'{"a":' * 1001 + b"1" + b"}" * 1001, INT, "the limit is 1000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_with_its_place(save, line, spec, words):
    stream = fl.read_lines(save(b"\n" + line)).parse_json({"a": spec})
    for failing in stream, stream.batch(2):
        with pytest.raises(InvalidArgumentError, match=rf"x\.jsonl, record 1, offset 1.*{words}"):
            run(failing)


def test_too_many_gaps_are_refused_before_they_are_made():
    line = json.dumps({"a": [{"b": [0] * 5000}] + [{}] * 5000})
    with pytest.raises(fl.errors.ResourceExhaustedError, match="gaps"):
        run(parsed([line], {"a/b": FLOATS}))


def test_chains_skip_bad_lines_and_resume(save):
    lines = [b'{"id": %d}' % i if i % 7 else b'{"id": ' for i in range(40)]
    files = [save(b"\n".join(lines[:25]), "a"), save(gzip.compress(b"\n\n".join(lines[25:])), "b")]
    ids = fl.read_lines(files, shuffle=True, seed=0, num_epochs=2).parse_json({"id": INT})
    batches = assert_resumes(ids.skip_errors().shuffle(8).batch(5))
    assert sorted(i for one in batches for i in one["id"]) == [
        i // 2 for i in range(80) if i // 2 % 7
    ]


def test_the_json_of_a_sample_is_parsed_in_its_place(save):
    path = save(archive(member("a.json", b'{\n  "width": 3\n}\n'), member("a.jpg", b"j")))
    stream = fl.read_webdataset(path).parse_json({"width": INT}, key="json")
    assert run(stream) == [{"__key__": "a", "jpg": b"j", "width": 3}]


@measures_memory
@pytest.mark.parametrize(
    ("item", "features"),
    [
        (b"0", {"id": INT}),
        (b"[]", {"id": INT}),
        (b'{"":0}', {"id": INT}),
        (b"0", {"long": INTS}),
        (b"0,0.5,null", {"long": FLOATS}),
        (b'{"a":1,"b":[%s]}' % b",".join([b'""'] * 50), {"long/a": INTS}),
    ],
    ids=["numbers", "lists", "objects", "asked for", "of mixed kinds", "partly asked for"],
)
def test_a_long_list_takes_little_more_than_its_text(save, item, features):
    items = b",".join([item] * (6_000_000 // (len(item) + 1)))
    stream = fl.read_lines(save(b'{"id": 1, "long": [%s]}' % items)).parse_json(features)
    assert_stays_within(stream, 1, limit_mb=60, num_threads=1)


@measures_memory
def test_long_lines_wait_for_room_to_be_parsed(save):
    line = b'{"id": 1, "long": [%s0]}\n' % (b"0," * 1_000_000)
    stream = fl.read_lines(save(line * 48)).parse_json({"id": INT, "long": INTS}).select("id")
    assert_stays_within(stream, 48, limit_mb=60, num_threads=16)


@pytest.mark.parametrize("value", ["[1, tru]", "[[1 2]]", '{"a": [01]}', "[" * 1000 + "]" * 1000])
def test_a_fault_reads_the_same_whether_or_not_its_part_is_asked_for(value):
    line = f'{{"id": 1, "other": {value}}}'
    ignored, asked = (until_error(parsed([line], {key: INTS}))[1] for key in ("id", "other"))
    assert isinstance(ignored, InvalidArgumentError)
    assert str(ignored) == str(asked)


def test_float64_keeps_what_python_reads(tmp_path):
    rows = [{"time": 1700000001.25, "all": [0.1, 2**53, None]}, {"all": [1e300]}]
    (tmp_path / "x").write_text("\n".join(map(json.dumps, rows)) + '\n{"time": 9007199254740993}')
    features = {"time": fl.FixedLenFeature([], "float64", 0.1), "all": fl.VarLenFeature("float64")}
    lines = fl.read_lines(tmp_path / "x")
    (batch,) = lines.take(2).parse_json(features).batch(2)
    assert batch["time"].tolist() == [1700000001.25, 0.1]
    np.testing.assert_array_equal(batch["all"].values, [0.1, 2**53, np.nan, 1e300], strict=True)
    with pytest.raises(ValueError, match=r"record 2.*key 'time'.*too many digits"):
        list(lines.parse_json(features))
    with pytest.raises(ValueError, match="float64 is for parse_json"):
        fl.parse_single_example(b"", features)
