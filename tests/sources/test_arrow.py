"""Arrow tables and Parquet files against pyarrow's own values."""

import datetime
import decimal
import itertools
import json
import os
import pickle
import random

import numpy as np
import pytest
from arrow_values import TYPES, defaults_for, draw, expected, objects_in, spelled
from support import flip, real_container, run, until_error

import feedline as fl

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")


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
    for stream in fl.read_parquet(tmp_path / "saved"), fl.from_rows(data.data.table):
        assert next(iter(stream.batch(3)))["grid"].shape == (3, 2, 2)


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


def write_ipc(path, table, form="file", **options):
    options = pa.ipc.IpcWriteOptions(**options)
    with getattr(pa.ipc, f"new_{form}")(path, table.schema, options=options) as writer:
        writer.write_table(table)
    return path


def test_files_that_cannot_be_read(tmp_path, groups):
    spans = pa.array([(1, 2, 3)], pa.month_day_nano_interval())
    write_ipc(tmp_path / "spans", pa.table({"span": spans, "id": [1]}))
    with pytest.raises(ValueError, match=r"span.*interval.*select"):
        fl.read_parquet(tmp_path / "spans")
    assert run(fl.read_parquet(tmp_path / "spans", select="id")) == [{"id": 1}]
    for name in "x", "spans":
        (tmp_path / "cut").write_bytes((tmp_path / name).read_bytes()[:-9])
        with pytest.raises(fl.errors.DataLossError, match="cut short"):
            fl.read_parquet(tmp_path / "cut")
    for magic, word in (b"PARE", "encrypted"), (b"FEA1", "Feather"):
        (tmp_path / "other").write_bytes(magic + bytes(40) + magic)
        with pytest.raises(fl.errors.InvalidArgumentError, match=word):
            fl.read_parquet(tmp_path / "other")
    pq.write_table(pa.table([[1], [2], [3]], names=["a", "a", "b"]), tmp_path / "twice")
    with pytest.raises(ValueError, match=r"twice.*'a'.*two columns"):
        fl.read_parquet(tmp_path / "twice")
    assert run(fl.read_parquet(tmp_path / "twice", select="b")) == [{"b": 3}]
    assert "read_parquet" in str(until_error(fl.read_tfrecords(groups))[1])


def test_a_column_whose_name_looks_like_the_path_of_another(tmp_path):
    pq.write_table(pa.table({"a": [{"b": 1}], "a.b": [2]}), tmp_path / "x")
    assert run(fl.read_parquet(tmp_path / "x", select="a.b")) == [{"a.b": 2}]


def test_any_flipped_byte_of_a_footer_gives_rows_or_an_error_of_our_own(tmp_path):
    pq.write_table(pa.table({"s": ["a", "b"]}), tmp_path / "x", store_schema=False)
    sound, paths = (tmp_path / "x").read_bytes(), []
    for place in range(len(sound)):
        (tmp_path / "x").write_bytes(sound)
        flip(tmp_path / "x", place)
        try:
            run(fl.read_parquet(tmp_path / "x"))
        except fl.errors.Error as error:
            paths.append(error.path)
    assert set(paths) == {str(tmp_path / "x")}


@pytest.mark.parametrize("form", ["parquet", "ipc"])
def test_a_file_that_is_replaced_by_one_of_its_size_and_time_is_refused(tmp_path, form):
    def write(columns):
        if form == "ipc":
            write_ipc(tmp_path / "x", pa.table(columns))
        else:
            pq.write_table(pa.table(columns), tmp_path / "x", compression="none")
        os.utime(tmp_path / "x", (1, 1))
        return (tmp_path / "x").stat().st_size

    size = write({"x": [1, 2], "y": [100, 200]})
    stream = fl.read_parquet(tmp_path / "x")
    assert write({"y": [100, 200], "x": [1, 2]}) == size
    rows, error = until_error(stream)
    assert (rows, type(error)) == ([], fl.errors.FailedPreconditionError)


def test_values_that_arrow_s_own_validation_frowns_on_are_no_damage(tmp_path):
    day = pa.array([86_400_123]).view(pa.date64())
    table = pa.table(
        {
            "day": day,
            "days": pa.ListArray.from_arrays([0, 1], pa.StructArray.from_arrays([day], ["on"])),
            "time": pa.array([90_000], pa.int32()).view(pa.time32("s")),
            "price": pa.array([decimal.Decimal(12345)]).view(pa.decimal128(3, 1)),
            "tags": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
        }
    )
    (row,) = run(fl.read_parquet(write_ipc(tmp_path / "x", table)))
    assert list(row.values())[:4] == [86_400_123, {"on": [86_400_123]}, 90_000, 1234.5]


def test_a_stream_of_the_old_framing(tmp_path):
    path = write_ipc(tmp_path / "x", pa.table({"x": [1, 2]}), "stream", use_legacy_format=True)
    assert run(fl.read_parquet(tmp_path)) == [{"x": 1}, {"x": 2}]
    path.write_bytes(path.read_bytes()[:-4])
    assert "cut short" in str(until_error(fl.read_parquet(path))[1])


@pytest.mark.parametrize("byte", range(1, 9))
def test_a_wrong_length_of_a_compressed_buffer_is_damage(tmp_path, byte):
    path = write_ipc(tmp_path / "x", pa.table({"x": range(100)}), compression="lz4")
    data = bytearray(path.read_bytes())
    data[data.index(b"\x04\x22\x4d\x18") - byte] ^= 1
    path.write_bytes(data)
    error = until_error(fl.read_parquet(path))[1]
    assert (type(error), error.path) == (fl.errors.DataLossError, str(path))


@pytest.mark.parametrize("ends", [pa.int16(), pa.int32(), pa.int64()], ids=str)
def test_run_end_encoding(tmp_path, ends):
    runs = pa.RunEndEncodedArray.from_arrays(pa.array([2, 3, 6], ends), ["a", None, "c"])
    table, rows = pa.table({"x": runs[1:5]}), [{"x": text} for text in ("a", "", "c", "c")]
    assert_gives(fl.from_rows(table), rows)
    assert_gives(fl.read_parquet(write_ipc(tmp_path / "0.arrow", table)), rows)
    pq.write_table(pa.table({"x": ["d"]}), tmp_path / "1.parquet")
    assert_gives(fl.read_parquet(tmp_path), [*rows, {"x": "d"}])
    assert objects_in(tmp_path) == [*table.to_pylist(), {"x": "d"}]


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))), ids=str)
def test_a_tensor_keeps_its_shape_and_order(tmp_path, axes):
    kind = pa.fixed_shape_tensor(pa.int64(), [2, 3, 4], ["shape", "b", "c"], axes)
    lists = pa.FixedSizeListArray.from_arrays(np.arange(96), 24)
    tensors = pa.ExtensionArray.from_storage(kind, lists)[1:]
    table = pa.table({"x": tensors, "in": pa.StructArray.from_arrays([tensors], ["y"])})
    values = np.arange(24, 96).reshape(3, 2, 3, 4).transpose(0, *np.add(axes, 1))
    pq.write_table(table, tmp_path / "x")
    for stream in fl.from_rows(table), fl.read_parquet(tmp_path / "x"):
        (batch,) = stream.batch(3)
        np.testing.assert_array_equal(batch["x"], values, strict=True)
        np.testing.assert_array_equal(batch["in"]["y"], values, strict=True)
    assert [row["x"] for row in objects_in(tmp_path / "x")] == values.tolist()


def as_tensors_of_datasets(lists, shape):
    """As pyarrow has them where `datasets` is not imported."""
    metadata = {
        "ARROW:extension:name": "datasets.features.Unregistered2DExtensionType",
        "ARROW:extension:metadata": json.dumps([shape, "float64"]),
    }
    column = pa.array(lists)
    return pa.table([column], pa.schema([pa.field("x", column.type, metadata=metadata)]))


def test_tensors_of_datasets_that_are_null_or_vary_or_are_wrong(tmp_path):
    def both_ways(lists, shape):
        pq.write_table(table := as_tensors_of_datasets(lists, shape), tmp_path / "x")
        return fl.from_rows(table), fl.read_parquet(tmp_path / "x")

    for stream in both_ways([None, [[1.0, 2.0]]], [1, 2]):
        np.testing.assert_array_equal(next(iter(stream.batch(2)))["x"], [[[np.nan] * 2], [[1, 2]]])
    for stream in both_ways([[], [[1.0, 2.0]] * 3], [None, 2]):
        assert [row["x"].shape for row in stream] == [(0, 2), (3, 2)]
    for stream in both_ways([[[1.0, 2.0, 3.0]]], [1, 2]):
        assert "key 'x': a list has 3 items, but the tensor's shape says 2" in str(
            until_error(stream)[1]
        )


def test_an_arrow_array_is_a_column():
    assert run(fl.from_rows({"l": pa.array([[1], [2, 2]])}).batch(2)) == [{"l": [[1], [2, 2]]}]
