"""Arrow tables and Parquet files against pyarrow's own values."""

import datetime
import decimal
import math
import pickle
import random

import numpy as np
import pytest
from growth import assert_stays_within, measures_memory
from support import flip, plain, real_container, run, until_error

import feedline as fl

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

NUMBERS = [getattr(pa, f"{kind}{bits}")() for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
TIMES = [
    pa.timestamp("us"),
    pa.timestamp("ms", "UTC"),
    pa.date32(),
    pa.time32("ms"),
    pa.time64("us"),
    pa.duration("s"),
]
FLOATS = [pa.float16(), pa.float32(), pa.float64()]
TEXTS = [pa.string(), pa.large_string(), pa.binary(), pa.large_binary(), pa.string_view()]
PAIR = pa.struct({"a": pa.int32(), "b": pa.string()})
TYPES = [
    *NUMBERS,
    *TIMES,
    *FLOATS,
    *TEXTS,
    pa.bool_(),
    pa.binary(3),
    pa.dictionary(pa.int8(), pa.string()),
    pa.list_(pa.int64()),
    pa.large_list(pa.string()),
    pa.list_(pa.float32(), 3),
    pa.list_(pa.list_(pa.float32(), 2), 3),
    pa.list_(pa.list_(pa.int16())),
    pa.list_(pa.list_(pa.float64(), 2)),
    pa.list_(pa.bool_()),
    PAIR,
    pa.list_(PAIR),
    pa.list_(pa.struct({"inner": pa.list_(pa.float32()), "pair": PAIR})),
    pa.struct({"pair": PAIR, "list": pa.list_(pa.binary())}),
    pa.map_(pa.string(), pa.int64()),
]
NULL = 7  # the default of integers; that of bools is True


def draw(kind, rng, nulls):
    """A Python value of `kind`, with times as their integers."""
    if rng.random() < nulls:
        return None
    if pa.types.is_struct(kind):
        return {field.name: draw(field.type, rng, nulls) for field in kind}
    if pa.types.is_map(kind):
        return [(f"k{i}", draw(kind.item_type, rng, nulls)) for i in range(rng.randrange(3))]
    if kind.num_fields:
        count = getattr(kind, "list_size", rng.randrange(4))
        return [draw(kind.value_type, rng, nulls) for _ in range(count)]
    if kind in TEXTS or pa.types.is_dictionary(kind):
        return "é" * rng.choice([0, 1, 20])
    if pa.types.is_fixed_size_binary(kind):
        return rng.randbytes(3)
    if kind in FLOATS:
        return np.dtype(kind.to_pandas_dtype()).type(rng.randrange(100) / 4)
    return rng.random() < 0.5 if kind == pa.bool_() else rng.randrange(100)


def expected(value, kind):
    """What the manual promises for it. NaN is spelled out, so that it equals itself."""
    if pa.types.is_struct(kind):
        return {one.name: expected((value or {}).get(one.name), one.type) for one in kind}
    if pa.types.is_map(kind):
        pairs = [{"key": key, "value": item} for key, item in value or ()]
        return expected(pairs, pa.list_(pa.struct({"key": kind.key_type, "value": kind.item_type})))
    if kind.num_fields:
        items = value or [None] * getattr(kind, "list_size", 0)
        return by_key(
            [expected(one, kind.value_type) for one in items], expected(None, kind.value_type)
        )
    if kind in FLOATS:
        return "nan" if value is None else float(value)
    if kind in (*NUMBERS, *TIMES, pa.bool_()):
        return value if value is not None else True if kind == pa.bool_() else NULL
    if kind in (pa.string(), pa.large_string(), pa.string_view()) or pa.types.is_dictionary(kind):
        return value or ""
    return value.encode() if isinstance(value, str) else value or b""


def by_key(items, model):
    if not isinstance(model, dict):
        return items
    return {key: by_key([one[key] for one in items], inner) for key, inner in model.items()}


def spelled(value):
    if isinstance(value, dict):
        return {key: spelled(one) for key, one in value.items()}
    if isinstance(value, list):
        return list(map(spelled, value))
    return "nan" if isinstance(value, float) and math.isnan(value) else value


def defaults_for(kind):
    from feedline._io.tables.selection import leaves

    needy = (*NUMBERS, *TIMES, pa.bool_())
    return {
        key: True if one == pa.bool_() else NULL for key, one in leaves(kind, "x") if one in needy
    }


def sliced_and_chunked(kind, nulls):
    rng = random.Random(str(kind))
    values = [draw(kind, rng, nulls) for _ in range(60)]
    chunks = [
        pa.array(values[:25], kind)[3:],
        pa.array([], kind),
        pa.array(values[20:], kind)[5:-2],
    ]
    return pa.table({"x": pa.chunked_array(chunks)}), [
        {"x": expected(one, kind)} for one in values[3:-2]
    ]


def assert_gives(stream, rows):
    assert spelled(run(stream)) == rows
    assert spelled(run(stream.batch(8).unbatch())) == rows


@pytest.mark.parametrize("kind", TYPES, ids=str)
def test_each_type_in_a_table(kind):
    table, rows = sliced_and_chunked(kind, nulls=0 if defaults_for(kind) else 0.2)
    assert_gives(fl.from_rows(table), rows)
    order = fl.from_rows(np.arange(len(rows)), shuffle=True, seed=0)
    assert_gives(fl.from_rows(table, shuffle=True, seed=0), [rows[i] for i in order])


@pytest.mark.parametrize("form", ["parquet", "stream", "file"])
@pytest.mark.parametrize("kind", TYPES, ids=str)
def test_each_type_in_a_file_with_nulls_at_each_level(tmp_path, kind, form):
    # pyarrow cannot read back a null list of fixed size from Parquet.
    table, rows = sliced_and_chunked(
        kind, 0 if form == "parquet" and "fixed_size_list" in str(kind) else 0.2
    )
    if form == "parquet":
        pq.write_table(table, tmp_path / "x", row_group_size=17)
    else:
        table = table.unify_dictionaries()
        with getattr(pa.ipc, f"new_{form}")(tmp_path / "x", table.schema) as writer:
            writer.write_table(table)
    assert_gives(fl.read_parquet(tmp_path / "x", defaults=defaults_for(kind)), rows)


def test_dtypes_and_shapes_of_a_batch():
    table = pa.table(
        {
            "time": pa.array([datetime.date(1970, 1, 3)] * 2),
            "fixed": pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)),
            "list": pa.array([[1], [2]], pa.list_(pa.uint16())),
        }
    )
    (batch,) = fl.from_rows(table).batch(2)
    assert (batch["time"].dtype, batch["time"].tolist()) == (np.int64, [2, 2])
    assert (batch["fixed"].dtype, batch["fixed"].shape) == (np.int8, (2, 2))
    assert (type(batch["list"]), batch["list"].values.dtype) == (fl.Ragged, np.uint16)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_other_libraries_tables(library):
    columns = {"id": [2**60 + 1, 2], "score": [0.5, 1.5], "name": ["a", "bé"]}
    frame = pytest.importorskip(library).DataFrame(columns)
    stream = pickle.loads(pickle.dumps(fl.from_rows(frame).batch(2)))
    assert run(stream) == [columns]
    with pytest.raises(TypeError, match="from_rows"):
        fl.slice_input_producer(frame)


def test_a_table_is_gathered_without_the_gil():
    with fl.from_rows(pa.table({"id": range(100)}), shuffle=True).batch(10).start() as feed:
        assert len(list(feed)) == 10
        assert not any(step.held_gil for step in feed.stats().steps)


def test_the_real_saved_data_set():
    from support import oracle_digest

    path, oracle = real_container("hf/pusht_image_save_to_disk/data-00000-of-00001.arrow")
    rows = list(fl.read_parquet(path))
    theirs = pa.ipc.open_stream(path).read_all().to_pylist()
    assert len(rows) == oracle["records"]
    for row in theirs:
        row["observation.image"]["path"] = row["observation.image"]["path"] or ""
    assert oracle_digest(rows) == oracle_digest(theirs)


def test_what_datasets_writes(tmp_path):
    datasets = pytest.importorskip("datasets")
    features = datasets.Features(
        {"grid": datasets.Array2D((2, 2), "float32"), "label": datasets.ClassLabel(2)}
    )
    columns = {"grid": np.arange(12.0).reshape(3, 2, 2).tolist(), "label": [0, 1, 1]}
    data = datasets.Dataset.from_dict(columns, features)
    data.to_parquet(tmp_path / "x.parquet")
    data.save_to_disk(tmp_path / "saved")
    for stream in (
        fl.read_parquet(tmp_path / "x.parquet"),
        fl.read_parquet(tmp_path / "saved/data-*"),
        fl.from_rows(data),
    ):
        assert run(stream) == data.to_list()


@pytest.fixture
def groups(tmp_path):
    rows = {"id": range(120), "meta": [{"a": i, "big": b"x" * 50} for i in range(120)]}
    pq.write_table(pa.table(rows), tmp_path / "x", row_group_size=20, write_page_checksum=True)
    return tmp_path / "x"


def test_select_length_and_shards(groups):
    stream = fl.read_parquet(groups, select="meta/a", num_epochs=2)
    assert (len(stream), run(stream)[121]) == (240, {"meta": {"a": 1}})
    for count in 3, 7:
        shards = [
            fl.read_parquet(groups, shard=(i, count), shuffle=True, seed=0) for i in range(count)
        ]
        assert sorted(row["id"] for shard in shards for row in run(shard)) == list(range(120))
    with pytest.raises(ValueError, match="'meta'"):
        fl.read_parquet(groups, select="mtea")


def test_only_selected_columns_are_fetched(monkeypatch):
    fsspec = pytest.importorskip("fsspec")
    from feedline._io.arrow_files import Seekable

    noise = [random.Random(i).randbytes(100_000) for i in range(40)]
    with fsspec.open("memory://selected/x", "wb") as file:
        pq.write_table(pa.table({"noise": noise, "id": range(40)}), file, row_group_size=10)
    sizes, at = [], Seekable.at
    monkeypatch.setattr(
        Seekable, "at", lambda self, *span: sizes.append(len(got := at(self, *span))) or got
    )
    assert len(run(fl.read_parquet("memory://selected/x", select="id"))) == 40
    assert sum(sizes) < 200_000


def test_damage_is_named_and_costs_its_row_group(groups):
    column = pq.ParquetFile(groups).metadata.row_group(2).column(0)
    flip(groups, column.dictionary_page_offset + 40)
    rows, error = until_error(fl.read_parquet(groups))
    assert (len(rows), type(error), error.path) == (40, fl.errors.DataLossError, str(groups))
    assert "row group 2" in str(error)
    assert [row["id"] for row in run(fl.read_parquet(groups).skip_errors())] == [
        *range(40),
        *range(60, 120),
    ]


def test_a_null_integer_names_its_row_and_what_to_pass(tmp_path):
    pq.write_table(pa.table({"id": [1, None, 3]}), tmp_path / "x")
    rows, error = until_error(fl.read_parquet(tmp_path / "x"))
    assert (rows, error.record, error.key) == ([{"id": 1}], 1, "id")
    assert "defaults" in str(error)
    assert run(fl.read_parquet(tmp_path / "x").skip_errors().batch(9)) == [{"id": [1, 3]}]


def test_files_that_cannot_be_read(tmp_path, groups):
    pq.write_table(pa.table({"price": [decimal.Decimal(1)], "id": [1]}), tmp_path / "prices")
    with pytest.raises(ValueError, match=r"price.*select"):
        fl.read_parquet(tmp_path / "prices")
    assert run(fl.read_parquet(tmp_path / "prices", select="id")) == [{"id": 1}]
    (tmp_path / "cut").write_bytes(groups.read_bytes()[:-9])
    with pytest.raises(fl.errors.DataLossError, match="cut short"):
        fl.read_parquet(tmp_path / "cut")
    assert "lacks the column 'meta'" in str(
        until_error(fl.read_parquet([groups, tmp_path / "prices"]))[1]
    )
    assert "read_parquet" in str(until_error(fl.read_tfrecords(groups))[1])


@measures_memory
def test_large_row_groups_stay_within_the_budget(tmp_path):
    tokens = np.random.default_rng(0).integers(0, 50_000, (40_000, 512), np.int32)
    table = pa.table({"tokens": pa.FixedSizeListArray.from_arrays(tokens.ravel(), 512)})
    pq.write_table(table, tmp_path / "x")
    stream = fl.read_parquet([tmp_path / "x"] * 4, shuffle=True, seed=0).batch(64)
    assert plain(next(iter(stream))["tokens"][0]) == tokens[0].tolist()
    assert_stays_within(stream, 500, num_threads=8)


def test_an_arrow_array_is_a_column():
    assert run(fl.from_rows({"l": pa.array([[1], [2, 2]])}).batch(2)) == [{"l": [[1], [2, 2]]}]
