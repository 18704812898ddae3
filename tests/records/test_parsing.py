import contextlib
import os
import pickle
import random

import numpy as np
import pytest
from support import plain, run, until_error, write

import feedline as fl
from feedline.errors import InvalidArgumentError

ROWS = [
    {"id": 1, "xy": [1.0, 2.0, 3.0, 4.0], "words": ["a", "b"]},
    {"id": 2, "xy": [5.0, 6.0]},
]


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "a", ROWS)


@pytest.fixture
def records(path):
    return list(fl.read_tfrecords(path))


def test_a_batch_of_each_layout(records):
    parsed = fl.parse_example(
        records,
        {
            "id": fl.FixedLenFeature([], "int64"),
            "absent": fl.FixedLenFeature([1, 2], "float32", [7, 8]),
            "xy": fl.FixedLenSequenceFeature([2], "float32", True, default_value=-1),
            "words": fl.VarLenFeature("string"),
        },
    )
    assert plain(parsed) == {
        "id": [1, 2],
        "absent": [[[7, 8]]] * 2,
        "xy": [[[1, 2], [3, 4]], [[5, 6], [-1, -1]]],
        "words": [[b"a", b"b"], []],
    }
    assert isinstance(parsed["words"], fl.Ragged)
    assert (parsed["id"].dtype, parsed["xy"].dtype) == (np.int64, np.float32)


def test_an_empty_batch():
    spec = {"a": fl.FixedLenFeature([3], "int64"), "b": fl.VarLenFeature("float32")}
    parsed = fl.parse_example([], spec)
    assert (parsed["a"].shape, len(parsed["b"])) == ((0, 3), 0)


def test_a_single_value_is_a_scalar_or_bytes(records):
    spec = {"id": fl.FixedLenFeature([], "int64"), "s": fl.FixedLenFeature([], "string", "none")}
    parsed = fl.parse_single_example(records[0], spec)
    assert (type(parsed["id"]), parsed["s"]) == (np.int64, b"none")


@pytest.mark.parametrize(
    ("key", "spec", "words"),
    [
        ("words", fl.FixedLenFeature([2], "string"), "missing .* keys are: 'id', 'xy'"),
        ("xy", fl.FixedLenFeature([4], "float32"), r"has 2 values, but the shape \(4,\) needs 4"),
        ("xy", fl.FixedLenSequenceFeature([4], "float32", True), "no multiple of the 4"),
    ],
)
def test_an_error_names_its_place(path, records, key, spec, words):
    with pytest.raises(InvalidArgumentError, match=words) as caught:
        fl.parse_example(records, {key: spec})
    assert (caught.value.record, caught.value.key) == (1, key)
    _, error = until_error(
        fl.read_tfrecords(path).parse_example({key: spec}).shuffle_batch(2, min_after_dequeue=5)
    )
    assert (error.path, error.record, error.offset, error.key) == (
        path,
        1,
        len(records[0]) + 16,
        key,
    )


def test_a_wrong_kind_names_both(records):
    with pytest.raises(
        InvalidArgumentError, match="holds int64 values, but the spec asks for float32"
    ):
        fl.parse_single_example(records[0], {"id": fl.FixedLenFeature([], "float32")})


def test_keys_in_a_message_stay_text(tmp_path):
    _, error = until_error(
        fl.read_tfrecords(write(tmp_path / "a\x1b[2J", [{"\x1b]0;x\x07": 1}])).parse_example(
            {"b": fl.FixedLenFeature([], "int64")}
        )
    )
    assert str(error).isprintable()
    assert "\\x1b]0;x\\x07" in str(error)


def test_parsing_a_batch_names_the_record_and_not_its_row(tmp_path):
    path = write(tmp_path / "a", [{"id": 1}] * 4 + [{"other": 1}, {"id": 1}])
    spec = {"id": fl.FixedLenFeature([], "int64")}
    batches = fl.read_tfrecords(path).batch(3)
    _, expected = until_error(fl.read_tfrecords(path).parse_example(spec))
    _, error = until_error(batches.parse_example(spec))
    assert (error.path, error.record, str(error)) == (path, 4, str(expected))
    _, error = until_error(batches.map(lambda rows: rows[1:]).parse_example(spec))
    assert (error.path, error.record, error.key) == (None, None, "id")
    assert "in row 0" in str(error)


def test_parsing_in_place_of_an_entry(path):
    names = fl.string_input_producer(path, num_epochs=1)
    stream = names.read(fl.TFRecordReader(), with_origin=True)
    first = run(stream.parse_example({"id": fl.FixedLenFeature([], "int64")}, key="value"))[0]
    assert first == {"origin": f"{path}:0".encode(), "id": 1}
    _, error = until_error(stream.parse_example({"origin": fl.VarLenFeature("int64")}, key="value"))
    assert (type(error), error.key) == (InvalidArgumentError, "origin")


@pytest.mark.parametrize(
    "make",
    [
        lambda: fl.FixedLenFeature([], "float16"),
        lambda: fl.parse_example([b""], {"a": fl.FixedLenFeature([], "float")}),
        lambda: fl.FixedLenFeature([0], "int64"),
        lambda: fl.FixedLenFeature([None], "int64"),
        lambda: fl.FixedLenFeature([2], "int64", 0),
        lambda: fl.FixedLenFeature([], "int64", 1.5),
        lambda: fl.FixedLenFeature([], "int64", "a"),
        lambda: fl.FixedLenFeature([2**40, 2**40], "int64"),
        lambda: fl.parse_single_example(b"", {"a": "int64"}),
        lambda: fl.parse_single_example("text"),
        lambda: fl.parse_example(b"", {}),
        lambda: fl.parse_single_example(b"", {"a": fl.FixedLenSequenceFeature([], "int64")}),
        lambda: fl.parse_single_sequence_example(b"", None, {"a": fl.FixedLenFeature([], "int64")}),
    ],
)
def test_wrong_arguments(make):
    with pytest.raises((TypeError, ValueError)):
        make()


def test_specs_are_values():
    spec = fl.FixedLenFeature([2], np.float32, np.zeros(2))
    assert (
        pickle.loads(pickle.dumps(spec)) == spec == fl.FixedLenFeature((2,), "float32", np.zeros(2))
    )
    assert spec != fl.FixedLenFeature([2], "float32", np.ones(2))


def test_ragged():
    ragged = fl.Ragged([1, 2, 3], [0, 2, 2, 3])
    assert (len(ragged), plain(ragged.lengths), plain(ragged[-1])) == (3, [2, 0, 1], [3])
    assert ragged[1:].to_list() == [[], [3]]
    assert plain(ragged.to_padded(-1)) == [[1, 2], [-1, -1], [3, -1]]
    assert plain(ragged.to_padded(length=1)) == [[1], [0], [3]]
    assert plain(fl.Ragged(ragged, [0, 1, 3]).to_padded()) == [[[1, 2], [0, 0]], [[0, 0], [3, 0]]]
    assert plain(fl.Ragged([b"a\0"], [0, 1, 1]).to_padded()) == [[b"a\0"], [b""]]
    with pytest.raises(IndexError):
        ragged[3]
    with pytest.raises(ValueError, match="row_splits"):
        fl.Ragged([1], [0, 2])
    with pytest.raises(ValueError, match="row_splits"):
        fl.Ragged([], np.int64([]))


@pytest.mark.parametrize("values", [["é"], ("é",), np.array(["é"])])
def test_a_ragged_keeps_text(values):
    assert plain(fl.Ragged(values, [0, 0, 1]).to_padded()) == [[""], ["é"]]


@pytest.mark.parametrize(
    ("values", "padding"),
    [([1], 0.5), ([1], np.nan), (np.uint8([1]), np.int64(-100)), ([b"a"], -1), ([1.0], "1")],
)
def test_padding_that_would_change_is_refused(values, padding):
    with pytest.raises(ValueError, match="cannot pad"):
        fl.Ragged(values, [0, 0, 1]).to_padded(padding)


def mutate(record, rng):
    data = bytearray(record)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(data)), rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 1, 1, 1])] = rng.choice(
            [rng.randbytes(1), bytes([data[at] ^ 1 << rng.randrange(8)]), data[other : other + 1]]
        )
    return bytes(data) + rng.choice([b"", b"", record])


@pytest.mark.usefixtures("each_cpu_level")
def test_mutated_records_parse_as_protobuf_parses_them(tmp_path):
    decode_error = pytest.importorskip("google.protobuf.message").DecodeError
    from protobuf_example import parse

    row = {
        "a": 300,
        "b": 1.5,
        "ab": [-1, 2**40, *range(100, 170)],
        "c": [b"x", b"yz"],
        "d": b"one",
        "é": [0.5, 2],
    }
    (record,) = fl.read_tfrecords(write(tmp_path / "a", [row]))
    defaults = {"a": 9, "b": 9, "d": b"none"}
    dtypes = {"a": "int64", "b": "float32", "d": "string"}
    spec = {key: fl.FixedLenFeature([], dtypes[key], defaults[key]) for key in defaults}
    rng = random.Random(0)
    valid = 0
    for _ in range(int(os.environ.get("FEEDLINE_MUTATIONS", 5000))):
        mutated = mutate(record, rng)
        try:
            truth = parse(mutated)
        except (decode_error, UnicodeDecodeError):  # the latter from its pure-Python parser
            for features in (None, spec):
                with pytest.raises(InvalidArgumentError):
                    fl.parse_single_example(mutated, features)
            continue
        valid += 1
        np.testing.assert_equal(
            plain(fl.parse_single_example(mutated)),
            {key: values for key, (_, values) in truth.items()},
        )
        found = {key: truth[key] for key in spec if truth.get(key, [None])[0]}
        if all(
            kind == spec[key].dtype and len(values) == 1 for key, (kind, values) in found.items()
        ):
            expected = defaults | {key: values[0] for key, (_, values) in found.items()}
            np.testing.assert_equal(plain(fl.parse_single_example(mutated, spec)), expected)
        else:
            with pytest.raises(InvalidArgumentError):
                fl.parse_single_example(mutated, spec)
    assert valid > 500


@pytest.mark.parametrize("key_length", [1, 7, 22, 30, 31])
def test_a_record_parses_alike_after_one_that_taught_its_order(tmp_path, key_length):
    numbers = [*(2 ** (7 * size) - 1 for size in range(10)), -1, 0.5, 1.5, 2.5, 3.5]
    row = {chr(ord("a") + i) * key_length: number for i, number in enumerate(numbers)}
    spec = {
        key: fl.FixedLenFeature([], "int64" if isinstance(number, int) else "float32", 9)
        for key, number in row.items()
    }
    (record,) = fl.read_tfrecords(write(tmp_path / "a", [row]))
    assert {key: both[1] for key, both in fl.parse_example([record] * 2, spec).items()} == row
    rng = random.Random(key_length)
    for mutated in (mutate(record, rng) for _ in range(1500)):
        try:
            alone = fl.parse_single_example(mutated, spec)
        except InvalidArgumentError:
            with pytest.raises(InvalidArgumentError):
                fl.parse_example([record, mutated], spec)
            continue
        batch = fl.parse_example([record, mutated], spec)
        assert all(batch[key][1].tobytes() == alone[key].tobytes() for key in spec)


@pytest.mark.usefixtures("each_cpu_level")
@pytest.mark.parametrize("key_length", [1, 7, 22, 30, 31])
def test_a_record_parses_alike_among_others_that_share_its_order(key_length):
    rng = random.Random(key_length)
    dtypes = {"int64_list": "int64", "float_list": "float32", "bytes_list": "string"}
    kinds = {chr(97 + i) * key_length: rng.choice(["int64_list", "float_list"]) for i in range(15)}
    kinds["k" * key_length] = "bytes_list"
    spec = {
        key: fl.FixedLenFeature([], dtypes[kind], b"9" if kind == "bytes_list" else 9)
        for key, kind in kinds.items()
    }

    def entry(key, count=1):
        values = [rng.getrandbits(7 * rng.choice([*range(1, 9)] * 9 + [9])) for _ in range(count)]
        values = [b"%d" % one for one in values] if kinds[key] == "bytes_list" else values
        features = {"feature": {key: {kinds[key]: {"value": values}}}}
        return fl.Example(features=features).SerializeToString()[2:]

    def record(more=b""):
        body = b"".join(map(entry, kinds)) + more
        return bytes([10, len(body) & 127 | 128, len(body) >> 7]) + body

    def odd_record():
        again = entry(rng.choice(list(kinds)), rng.choice([1, 3]))
        return rng.choice([mutate(record(), rng), record(again), record() + record(again)])

    records = [odd_record() if rng.random() < 0.2 else record() for _ in range(1000)]
    alone = []
    for one in records:
        with contextlib.suppress(InvalidArgumentError):
            alone.append(fl.parse_single_example(one, spec))
    (batch,) = fl.from_rows(records).parse_example(spec).skip_errors(None).batch(len(records))
    assert 800 < len(alone) < 1000
    for key in spec:
        np.testing.assert_equal(batch[key].tolist(), [plain(row[key]) for row in alone])


def nested_in_field_1(message):
    return b"\n" + bytes([len(message)]) + message


@pytest.mark.parametrize(
    "record",
    [
        # ExampleListWithContext has its Examples where an Example has its features.
        nested_in_field_1(fl.Example(features={"feature": {"a": one}}).SerializeToString())
        for one in ({"float_list": {"value": [1.0]}}, {"int64_list": {"value": [1]}})
    ]
    # Waymo's Frame starts with a context, which starts with a name.
    + [nested_in_field_1(nested_in_field_1(b"10017090168044687777_6380_000_6400_000"))],
)
@pytest.mark.parametrize(
    "spec",
    [None, {"a": fl.VarLenFeature("int64")}]
    + [{"a": fl.FixedLenFeature([], "int64", default)} for default in (None, 0)],
)
def test_another_type_of_message_is_called_that(record, spec):
    stream = fl.slice_input_producer([record], num_epochs=1)
    for parse in (
        lambda: fl.parse_single_example(record, spec),
        lambda: list(stream.parse_example(spec).batch(2)),
    ):
        with pytest.raises(fl.errors.InvalidArgumentError, match="not an Example") as caught:
            parse()
        assert "UTF-8" not in str(caught.value)
