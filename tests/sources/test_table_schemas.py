"""Files whose schemas differ, and seeded random tables, against pyarrow's own values."""

import datetime
import decimal
import pickle
import random

import numpy as np
import pytest
from arrow_values import TIMES, TYPES, defaults_for, draw, expected, objects_in, spelled
from support import run, until_error

import feedline as fl

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")


def shards(folder, *tables):
    for index, table in enumerate(tables):
        pq.write_table(pa.table(table), folder / f"part-{index}.parquet")
    return folder


def without_some_fields(kind, rng):
    """A type that an earlier writer of the same table might have had."""
    if pa.types.is_struct(kind):
        kept = rng.sample(list(kind), rng.randint(1, kind.num_fields))
        return pa.struct({field.name: without_some_fields(field.type, rng) for field in kept})
    if pa.types.is_list(kind):
        return rng.choice([pa.list_, pa.large_list])(without_some_fields(kind.value_type, rng))
    if pa.types.is_map(kind):
        return pa.map_(kind.key_type, without_some_fields(kind.item_type, rng))
    narrower = {pa.int64(): pa.int16(), pa.float64(): pa.float32(), pa.string(): pa.large_string()}
    return rng.choice([kind, narrower.get(kind, kind)])


def write_somehow(path, table, rng):
    if rng.random() < 0.7:
        options = {
            "row_group_size": rng.choice([3, 1000]),
            "compression": rng.choice(["none", "snappy", "zstd"]),
            "use_dictionary": rng.random() < 0.5,
            "data_page_version": rng.choice(["1.0", "2.0"]),
        }
        return pq.write_table(table, path, **options)
    with rng.choice([pa.ipc.new_file, pa.ipc.new_stream])(path, table.schema) as writer:
        return writer.write_table(table, max_chunksize=7)


def filled(value, kind):
    """A value of `to_pylist`, with None for the fields of `kind` that it lacks."""
    if value is not None and pa.types.is_struct(kind):
        return {field.name: filled(value.get(field.name), field.type) for field in kind}
    if value is not None and kind.num_fields and not pa.types.is_map(kind):
        return [filled(item, kind.value_type) for item in value]
    return value


@pytest.mark.parametrize("seed", range(60))
def test_random_tables_in_folders_give_pyarrow_s_values(tmp_path, seed):
    rng = random.Random(seed)
    whole = pa.struct({f"c{i}": kind for i, kind in enumerate(rng.sample(TYPES, 6))})
    kinds = [whole, *(without_some_fields(whole, rng) for _ in range(3))]
    rng.shuffle(kinds)
    drawn, theirs = [], []
    for number, kind in enumerate(kinds):
        rows = [
            {one.name: draw(one.type, rng, 0.2) for one in kind} for _ in range(rng.randint(1, 30))
        ]
        table = pa.Table.from_pylist(rows, pa.schema(kind))
        (folder := tmp_path / f"part={number}").mkdir()
        write_somehow(folder / "data", table, rng)
        drawn += [expected(row, whole) | {"part": number} for row in rows]
        theirs += [filled(row, whole) | {"part": number} for row in table.to_pylist()]
    stream = fl.read_parquet(tmp_path, defaults=defaults_for(whole, ""))
    assert spelled(run(stream)) == drawn
    assert spelled(run(pickle.loads(pickle.dumps(stream)).batch(16).unbatch())) == drawn
    assert objects_in(tmp_path) == theirs


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        (pa.array([True]), pa.array([-1], pa.int8()), np.int8),
        (pa.array([255], pa.uint8()), pa.array([-1], pa.int8()), np.int16),
        (pa.array([3], pa.uint64()), pa.array([-(2**62) - 1]), np.int64),
        (pa.array([2**24 + 1], pa.int32()), pa.array([0.5], pa.float32()), np.float64),
        (pa.array([2**53]), pa.array([0.1]), np.float64),
        (pa.array([3], pa.int8()), pa.array(np.float16([0.5])), np.float16),
        (pa.array([decimal.Decimal("0.25")]), pa.array([decimal.Decimal(1000)]), np.float64),
        (pa.array([decimal.Decimal("0.25")]), pa.array([7]), np.float64),
        (pa.array([decimal.Decimal("0.25")]), pa.array([0.1]), np.float64),
        (
            pa.array(["a"]).cast(pa.dictionary(pa.int8(), pa.string())),
            pa.array(list(map(str, range(200)))),
            object,
        ),
        (pa.array(["a"]).dictionary_encode(), pa.array(["b"], pa.string_view()), object),
    ],
    ids=lambda one: str(getattr(one, "type", "")) if isinstance(one, pa.Array) else "",
)
def test_types_widen_without_loss_in_either_order(tmp_path, first, second, dtype):
    for columns in (first, second), (second, first):
        values = [value for column in columns for value in column.to_pylist()]
        shards(tmp_path, *({"x": column} for column in columns))
        (batch,) = fl.read_parquet(tmp_path).batch(1000)
        assert (batch["x"].dtype, batch["x"].tolist()) == (dtype, values)
        assert [row["x"] for row in objects_in(tmp_path)] == values


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([2**60 + 1], [1.5]),
        ([1.5], [2**60 + 1]),
        (pa.array([2**63], pa.uint64()), [-1]),
        ([1], ["1"]),
        ([1], [[1]]),
        ([{"a": 1}], [1]),
        ([[{"a": [1]}]], [[{"a": ["1"]}]]),
        (pa.array([1], TIMES[0]), [1]),
        (pa.array([1], pa.timestamp("ms")), pa.array([1], pa.timestamp("ms", "UTC"))),
    ],
)
@pytest.mark.parametrize("objects", [False, True])
def test_a_clash_names_both_files(tmp_path, first, second, objects):
    shards(tmp_path, {"id": [0]}, {"id": [1], "x": first}, {"id": [2], "x": second})
    with pytest.raises(fl.errors.InvalidArgumentError) as raised:
        list(fl.read_parquet([tmp_path / "part-[12]*", tmp_path / "part-0*"], objects=objects))
    assert raised.value.key in ("x", "x/a")
    assert ("part-1" in str(raised.value), "part-2" in str(raised.value)) == (True, True)
    assert len(run(fl.read_parquet(tmp_path, select="id", objects=objects))) == 3


@pytest.mark.parametrize("kind", [pa.timestamp, pa.duration])
def test_times_of_two_units_are_joined_only_as_objects(tmp_path, kind):
    columns = pa.array([5], kind("ms")), pa.array([7], kind("us"))
    shards(tmp_path, *({"t": column} for column in columns))
    with pytest.raises(ValueError, match=r"part-1.*part-0.*unit"):
        fl.read_parquet(tmp_path)
    assert objects_in(tmp_path) == [{"t": one[0].as_py()} for one in columns]


def test_a_time_that_python_cannot_hold_names_its_column(tmp_path):
    shards(
        tmp_path, {"day": [datetime.date(2024, 1, 1)], "t": pa.array([2**60], pa.timestamp("ms"))}
    )
    error = until_error(fl.read_parquet(tmp_path, objects=True))[1]
    assert (type(error), error.key) == (fl.errors.InvalidArgumentError, "t")


@pytest.mark.parametrize(
    "empty", [{}, {"label": pa.array([], pa.string()), "other": pa.array([], pa.int8())}]
)
@pytest.mark.parametrize("form", ["parquet", "arrow"])
def test_a_file_without_rows_has_no_say(tmp_path, empty, form):
    shards(tmp_path, {"label": [1, 2]}, {"label": [3]})
    if form == "parquet":
        pq.write_table(pa.table(empty), tmp_path / "a.parquet")
    else:
        pa.ipc.new_stream(str(tmp_path / "a.arrow"), pa.table(empty).schema).close()
    assert run(fl.read_parquet(tmp_path)) == [{"label": 1}, {"label": 2}, {"label": 3}]


def test_a_column_that_a_file_lacks_is_null_there(tmp_path):
    shards(tmp_path, {"id": [1]}, {"id": [2], "count": [5]})
    assert run(fl.read_parquet(tmp_path, select="count", defaults={"count": 0}).batch(2)) == [
        {"count": [0, 5]}
    ]
    error = until_error(fl.read_parquet(tmp_path))[1]
    assert (error.path, error.record, error.key) == (str(tmp_path / "part-0.parquet"), 0, "count")


def test_a_selected_field_that_a_file_lacks_keeps_the_length_of_its_list(tmp_path):
    shards(tmp_path, {"turns": [[{"role": "a"}, None]]}, {"turns": [[{"role": "b", "name": "c"}]]})
    rows = run(fl.read_parquet(tmp_path, select="turns/name"))
    assert rows == [{"turns": {"name": ["", ""]}}, {"turns": {"name": ["c"]}}]
    rows = objects_in(tmp_path, select="turns/name")
    assert rows == [{"turns": [{"name": None}, None]}, {"turns": [{"name": "c"}]}]


@pytest.mark.parametrize("cut", [0, 4, -20])
@pytest.mark.parametrize("place", range(3))
def test_a_cut_file_fails_in_its_turn_and_can_be_skipped(tmp_path, caplog, place, cut):
    path = shards(tmp_path, {"x": [0]}, {"x": [1]}, {"x": [2]}) / f"part-{place}.parquet"
    path.write_bytes(path.read_bytes()[:cut])
    stream = fl.read_parquet(tmp_path)
    assert str(path) in caplog.text
    rows, error = until_error(stream)
    assert (len(rows), type(error), error.path) == (place, fl.errors.DataLossError, str(path))
    assert run(stream.skip_errors()) == [{"x": x} for x in range(3) if x != place]
