"""Text is `str` wherever its source says that it is text, and all else is `bytes`."""

import gzip
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from support import plain, run, until_error, write
from tars import archive, member

import feedline as fl
from feedline import errors, ops

# Short and long, since the two are checked for UTF-8 in different ways.
WORDS = ["en", "", "größe", "日本語", "🙂", "nul\0", "x" * 300, "é" * 300]
BAD = [b"caf\xe9", b"x" * 100 + b"\xed\xa0\x80"]
TEXT = fl.FixedLenFeature([], "text")


def typed(value):
    """Compares kinds too, and never `str` with `bytes`."""
    return repr(plain(value))


def unchanged(row):
    return row


ROUTES = {
    "rows": run,
    "columns": lambda stream: run(stream.batch(3).unbatch()),
    "callable": lambda stream: run(stream.map(unchanged)),
    "pool": lambda stream: run(stream.shuffle(4)),
    "packed": lambda stream: run(stream.skip_errors().shuffle(4).batch(3).unbatch()),
    "filter": lambda stream: run(stream.filter(lambda row: True).batch(3).unbatch()),
    "collect": lambda stream: run(fl.from_rows(stream.collect()).batch(3).unbatch()),
    "processes": lambda stream: run(stream.map(unchanged), num_processes=1),
}


@pytest.fixture(params=ROUTES)
def assert_gives(request, workers):
    def check(stream, expected):
        rows = ROUTES[request.param](workers(stream))
        assert sorted(map(typed, rows)) == sorted(map(typed, expected))

    return check


@pytest.fixture
def pa():
    return pytest.importorskip("pyarrow")


def lines_in(folder, lines):
    (folder / "lines").write_bytes(b"".join(os.fsencode(line) + b"\n" for line in lines))
    return fl.read_lines(folder / "lines")


def parquet_in(folder, table, **options):
    from pyarrow import parquet

    parquet.write_table(table, folder / "table")
    return fl.read_parquet(folder / "table", **options)


def tar_in(folder, *members):
    (folder / "samples.tar").write_bytes(archive(*members))
    return folder / "samples.tar"


def test_pythons_and_numpys_strings(assert_gives):
    rows = [{"text": word, "list": [word, "b"], "data": word.encode()} for word in WORDS]
    assert_gives(fl.from_rows(rows), rows)
    columns = {"text": np.array(["a", "ü"]), "data": np.array([b"a", b"\xff"])}
    assert_gives(
        fl.from_rows(columns), [{"text": "a", "data": b"a"}, {"text": "ü", "data": b"\xff"}]
    )


def test_lines(tmp_path, assert_gives):
    lines = list(filter(None, WORDS))
    assert_gives(lines_in(tmp_path, lines), lines)


def test_a_batch_keeps_the_kind_of_each_source(tmp_path):
    both = fl.concatenate(
        [lines_in(tmp_path, ["a"]), fl.read_tfrecords(write(tmp_path / "r", ["b"]))]
    )
    assert typed(run(both.batch(2))) == typed([["a", b"b"]])


def test_zipped_lines(tmp_path):
    lines = lines_in(tmp_path, ["a", "", "ü"])
    assert typed(run(fl.zip_streams([lines, lines]).batch(3))) == typed([[["a", "", "ü"]] * 2])


def test_arrow(tmp_path, pa, assert_gives):
    data = [word.encode() for word in WORDS]
    table = pa.table(
        {
            "string": WORDS,
            "large": pa.array(WORDS, pa.large_string()),
            "view": pa.array(WORDS, pa.string_view()),
            "dictionary": pa.array(WORDS).dictionary_encode(),
            "list": [WORDS[:i] for i in range(len(WORDS))],
            "lists": [[[word], []] for word in WORDS],
            "struct": [{"text": word, "data": word.encode()} for word in WORDS],
            "binary": data,
            "large_binary": pa.array(data, pa.large_binary()),
            "fixed": pa.array([b"ab"] * len(WORDS), pa.binary(2)),
        }
    )
    assert_gives(fl.from_rows(table), table.to_pylist())
    assert_gives(parquet_in(tmp_path, table), table.to_pylist())


@pytest.mark.parametrize("given", ["ü", "ü".encode()])
def test_arrows_nulls_get_the_kind_of_their_column(tmp_path, pa, given):
    columns = {
        "text": pa.array([None], pa.string()),
        "data": pa.array([None], pa.binary()),
        "dictionary": pa.array([None], pa.string()).dictionary_encode(),
        "list": pa.array([None], pa.list_(pa.string())),
        "untyped": pa.nulls(1),
    }
    table = pa.table(columns)
    (row,) = run(parquet_in(tmp_path, table, select=list(columns)[:-1]))
    assert typed(row) == typed({"text": "", "data": b"", "dictionary": "", "list": []})
    defaults = dict.fromkeys(columns, given) | {"list": [given]}
    (row,) = run(parquet_in(tmp_path, table, defaults=defaults))
    assert typed(list(row.values())) == typed(["ü", "ü".encode(), "ü", ["ü"], given])
    with pytest.raises(errors.InvalidArgumentError, match=r"default.*not UTF-8"):
        parquet_in(tmp_path, table, defaults={"text": b"\xff"})


@pytest.mark.parametrize("dtype", ["text", "string"])
def test_json(tmp_path, dtype, assert_gives):
    rows = [{"one": word, "many": WORDS[:i]} for i, word in enumerate(WORDS)]
    lines = [json.dumps(row, ensure_ascii=i % 2 == 0) for i, row in enumerate(rows)]
    features = {"one": fl.FixedLenFeature([], dtype), "many": fl.VarLenFeature(dtype)}
    assert_gives(lines_in(tmp_path, lines).parse_json(features), list(map(json.loads, lines)))


def test_jsons_gaps_defaults_and_base64(tmp_path):
    lines = lines_in(
        tmp_path, ['{"gaps": [null], "a": {"$base64": "w7w="}, "b": {"$base64": "/w=="}}']
    )
    features = {
        "gaps": fl.VarLenFeature("string"),
        "absent": fl.FixedLenFeature([], "string", b"?"),
        "a": TEXT,
        "b": fl.FixedLenFeature([], "string"),
    }
    expected = {"gaps": [""], "absent": "?", "a": "ü", "b": b"\xff"}
    assert typed(run(lines.parse_json(features))) == typed([expected])
    _, error = until_error(lines.parse_json({"b": TEXT}))
    assert (error.record, error.key) == (0, "b")


def test_tars(tmp_path, assert_gives):
    members, expected = [], []
    for number, word in enumerate(WORDS):
        key, data = f"ü{number}", word.encode()
        fields = {"txt": data, "a.text": data, "txt.gz": gzip.compress(data), "json": data}
        members += [member(f"{key}.{name}", content) for name, content in fields.items()]
        expected.append({"__key__": key, "txt": word, "a.text": word, "txt.gz": word, "json": data})
    path = tar_in(tmp_path, *members)
    assert_gives(fl.read_webdataset(path), expected)
    assert_gives(fl.read_webdataset(path, select=list(fields)), expected)
    assert_gives(fl.from_rows(fl.WebDatasetArray(path)), expected)


def test_without_decode_only_a_tars_key_is_text(tmp_path):
    path = tar_in(tmp_path, member("caf\udce9.txt", b"\xff"))
    expected = [{"__key__": "caf\udce9", "txt": b"\xff"}]
    assert typed(run(fl.read_webdataset(path, decode=False))) == typed(expected)


def test_the_path_of_the_source(tmp_path, assert_gives):
    path = write(tmp_path / os.fsdecode(b"caf\xe9"), [{"id": 7}])
    rows = fl.read_tfrecords(path).parse_example({"id": fl.FixedLenFeature([], "int64")})
    assert_gives(rows.with_source(), [{"id": 7, "source": {"path": path, "record": 0}}])
    in_memory = fl.from_rows({"id": np.array([7])}).with_source()
    assert_gives(in_memory, [{"id": 7, "source": {"path": "", "record": 0}}])


def test_examples(tmp_path, assert_gives):
    rows = [{"one": word, "many": WORDS[:i], "data": word} for i, word in enumerate(WORDS)]
    features = {
        "one": TEXT,
        "many": fl.VarLenFeature("text"),
        "data": fl.FixedLenFeature([], "string"),
        "no_text": fl.FixedLenFeature([], "text", b"?"),
        "no_data": fl.FixedLenFeature([], "string", "?"),
    }
    assert_gives(
        fl.read_tfrecords(write(tmp_path / "r", rows)).parse_example(features),
        [row | {"data": row["data"].encode(), "no_text": "?", "no_data": b"?"} for row in rows],
    )
    with pytest.raises(errors.InvalidArgumentError, match="not UTF-8"):
        fl.FixedLenFeature([], "text", b"\xff")


def test_sequence_examples():
    def strings(*words):
        return fl.Feature(bytes_list=fl.BytesList(value=[word.encode() for word in words]))

    steps = fl.FeatureList(feature=[strings("ü"), strings("b")])
    record = fl.SequenceExample(
        context=fl.Features(feature={"name": strings("é")}),
        feature_lists=fl.FeatureLists(feature_list={"fixed": steps, "varying": steps}),
    ).SerializeToString()
    lists = {"fixed": fl.FixedLenSequenceFeature([], "text"), "varying": fl.VarLenFeature("text")}
    parsed = fl.parse_single_sequence_example(record, {"name": TEXT}, lists)
    assert typed(parsed) == typed([{"name": "é"}, {"fixed": ["ü", "b"], "varying": [["ü"], ["b"]]}])


def test_all_of_tensorflows_is_bytes(tmp_path):
    path = write(tmp_path / "r", [{"a": "ü"}])
    assert typed(run(fl.read_tfrecords(path).parse_example())) == typed([{"a": ["ü".encode()]}])
    assert fl.infer_features(path) == {"a": fl.FixedLenFeature([], "string")}
    names = fl.string_input_producer(path, num_epochs=1)
    assert typed(run(names)) == typed([os.fsencode(path)])
    queue = fl.FIFOQueue(1, ["string"])
    queue.enqueue("ü")
    assert typed(queue.dequeue()) == typed("ü".encode())


def test_readers_take_names_as_text_and_give_bytes(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9")
    path.write_bytes(b"\xe9\n")
    names = fl.from_rows([str(path)])
    assert typed(run(names.read(fl.TextLineReader()))) == typed([b"\xe9"])
    assert typed(run(names.map(ops.ReadFile()))) == typed([b"\xe9\n"])
    with names.start() as feed:
        assert typed(fl.TextLineReader().read(feed)[1]) == typed(b"\xe9")


def test_ops_parsers_and_split_take_text():
    assert run(fl.from_rows(["ü"]).map(ops.DecodeRaw("uint8"))) == [[0xC3, 0xBC]]
    assert run(fl.from_rows(['{"a": "ü"}']).parse_json({"a": TEXT})) == [{"a": "ü"}]
    text, _ = fl.split(WORDS, [0.5, 0.5], seed=0)
    data, _ = fl.split([word.encode() for word in WORDS], [0.5, 0.5], seed=0)
    assert [word.encode() for word in text] == list(data)


def test_a_state_does_not_depend_on_the_kind():
    with fl.from_rows([word.encode() for word in WORDS], seed=0).start() as feed:
        next(feed)
        state = feed.state_dict()
    assert run(fl.from_rows(WORDS, seed=0), state=state) == WORDS[1:]


def with_bad_text(source, folder, strings):
    """A stream of `strings` as text, and the key that holds them."""
    if source == "lines":
        return lines_in(folder, strings), None
    if source == "tar":
        members = (member(f"{i}.txt", one) for i, one in enumerate(strings))
        return fl.read_webdataset(tar_in(folder, *members), select={"a": "txt"}), "a"
    if source in ("fixed", "varying"):
        records = fl.read_tfrecords(write(folder / "r", [{"a": one} for one in strings]))
        spec = TEXT if source == "fixed" else fl.VarLenFeature("text")
        return records.parse_example({"a": spec}), "a"
    pa = pytest.importorskip("pyarrow")
    table = pa.table({"a": pa.array(strings).view(pa.string())})
    return fl.from_rows(table) if source == "table" else parquet_in(folder, table), "a"


@pytest.mark.parametrize("bad", BAD, ids=["short", "long"])
@pytest.mark.parametrize("source", ["lines", "tar", "fixed", "varying", "table", "parquet"])
def test_text_that_is_not_utf8_costs_only_its_record(tmp_path, source, bad):
    stream, key = with_bad_text(source, tmp_path, [b"a", bad, b"c"])
    for failing in stream, stream.batch(3):
        _, error = until_error(failing)
        assert isinstance(error, errors.InvalidArgumentError)
        assert (error.record, error.key) == (1, key)
        assert f"not UTF-8 at its byte {len(bad.decode(errors='ignore'))}" in str(error)
    for skipping in stream.skip_errors().batch(3), stream.batch(3).skip_errors():
        (batch,) = run(skipping)
        assert np.ravel(batch[key] if key else batch).tolist() == ["a", "c"]


def test_a_json_line_that_is_not_utf8_costs_only_its_record(tmp_path):
    lines = lines_in(tmp_path, [b'{"a": "x"}', b'{"a": "y", "unused": "\xe9"}', b'{"a": "z"}'])
    rows = lines.take(3).parse_json({"a": TEXT})
    _, error = until_error(rows)
    assert (error.record, "not UTF-8" in str(error)) == (1, True)
    assert run(rows.skip_errors()) == [{"a": "x"}, {"a": "z"}]


PADDINGS = {
    "dynamic_pad": lambda rows: rows.batch(2, dynamic_pad=True),
    "buckets": lambda rows: rows.bucket_by_length("a", [10], [2, 2]),
    "PadOrTrim": lambda rows: rows.map(ops.PadOrTrim(2), key="a").batch(2),
    "PadOrTrim by rows": lambda rows: rows.map(unchanged).map(ops.PadOrTrim(2), key="a").batch(2),
    "pack": lambda rows: rows.pack("a", 2).batch(2),
    "to_padded": lambda rows: rows.batch(2).map(fl.Ragged.to_padded, key="a"),
}


@pytest.mark.parametrize("dtype", ["text", "string"])
@pytest.mark.parametrize("padding", PADDINGS)
def test_padding_has_the_kind_of_the_values(tmp_path, padding, dtype):
    records = fl.read_tfrecords(write(tmp_path / "r", [{"a": ["x", "y"]}, {"a": ["z"]}]))
    (batch,) = run(PADDINGS[padding](records.parse_example({"a": fl.VarLenFeature(dtype)})))
    expected = [["x", "y"], ["z", ""]] if dtype == "text" else [[b"x", b"y"], [b"z", b""]]
    assert typed(batch["a"]) == typed(expected)


def test_padding_by_parsers(tmp_path):
    rows, features = [{"a": ["x"]}, {}], {"a": fl.FixedLenSequenceFeature([], "text", True)}
    examples = fl.read_tfrecords(write(tmp_path / "r", rows)).batch(2).parse_example(features)
    lines = lines_in(tmp_path, map(json.dumps, rows)).batch(2).parse_json(features)
    assert typed(run(examples)) == typed(run(lines)) == typed([{"a": [["x"], [""]]}])


def test_a_given_padding_takes_the_kind_of_the_values_if_there_are_some():
    rows = fl.from_rows([{"a": ["x"]}, {"a": [b"x"]}, {"a": np.array([], object)}])
    padded = [row["a"] for row in run(rows.map(ops.PadOrTrim(2, "?"), key="a"))]
    assert typed(padded) == typed([["x", "?"], [b"x", b"?"], ["?", "?"]])
    assert typed(fl.Ragged(["x"], [0, 1]).to_padded(b"?", 2)) == typed([["x", "?"]])
    assert typed(fl.Ragged([b"x"], [0, 1]).to_padded("?", 2)) == typed([[b"x", b"?"]])
    assert typed(fl.Ragged(np.array([], object), [0, 0]).to_padded("", 1)) == typed([[""]])


@pytest.mark.parametrize("processes", [0, 1])
def test_python_bb_finds_a_comparison_with_bytes(processes):
    program = (
        "import feedline as fl\n"
        "rows = fl.from_rows(['en']).filter(lambda text: text == b'en')\n"
        f"list(rows.start(num_processes={processes}))"
    )
    done = subprocess.run([sys.executable, "-bb", "-c", program], capture_output=True, text=True)
    assert done.returncode != 0
    assert "BytesWarning" in done.stderr
