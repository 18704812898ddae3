"""Folders of Parquet files, as various programs leave them."""

import json
import os

import numpy as np
import pytest
from arrow_values import objects_in
from support import run, until_error

import feedline as fl

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")


def put(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns or {"x": [0]}), path)
    return path


def column(files, key, **options):
    return [row[key] for row in objects_in(files, **options)]


@pytest.fixture
def cluttered(tmp_path):
    table = tmp_path / "run=3" / "t[1]"
    put(table / "day=1/part-0.snappy.parquet", x=[1])
    put(table / "day=2/000000_0", x=[2])
    for name in (
        *("_temporary/0/day=1/part-1.parquet", ".hive-staging/day=1/0", "day=1/.part-2.parquet"),
        *("day=2/part-3.parquet.tmp", "day=2/000001_0._COPYING_"),
    ):
        put(table / name, x=[-1])
    for name in (
        "_SUCCESS",
        "day=1/_SUCCESS",
        "day=1/_committed_7",
        "day=1/.part-0.parquet.crc",
        "day=1_$folder$",
    ):
        (table / name).write_bytes(b"")
    footer = pq.read_metadata(table / "day=2/000000_0")
    footer.set_file_path("day=2/000000_0")
    pq.write_metadata(footer.schema.to_arrow_schema(), table / "_metadata", [footer])
    pq.write_metadata(pa.schema({"x": pa.string()}), table / "_common_metadata")
    return table


@pytest.mark.parametrize("end", ["", "/", "/*", "/*/*", "/**", "/**/*", "/day=*", "/day={1,2}"])
def test_what_writers_leave_beside_a_table_is_passed_over(cluttered, end):
    stream = fl.read_parquet(f"{cluttered}{end}")
    assert (len(stream), run(stream)) == (2, [{"x": 1, "day": 1}, {"x": 2, "day": 2}])


def test_a_folder_may_hold_other_files_and_lie_behind_a_url(cluttered):
    fsspec = pytest.importorskip("fsspec")
    (cluttered / "README.md").write_text("# A table")
    (cluttered / "day=2/000002_0").write_bytes(b"")  # an empty bucket of Hive
    for path in filter(os.path.isfile, cluttered.rglob("*")):
        fsspec.filesystem("memory").pipe(
            f"/cluttered/{path.relative_to(cluttered)}", path.read_bytes()
        )
    for files in cluttered, "memory://cluttered", "memory://cluttered/":
        assert run(fl.read_parquet(files).batch(9)) == [{"x": [1, 2], "day": [1, 2]}]


def test_a_part_of_a_table_keeps_its_partition(cluttered, monkeypatch):
    monkeypatch.setenv("HOME", str(cluttered))
    monkeypatch.chdir(cluttered)
    for files in cluttered / "day=2", cluttered / "day=2/000000_0", "./day=2", "~/day=2":
        assert run(fl.read_parquet(files)) == [{"x": 2, "day": 2}]
    assert run(fl.read_parquet(["day=2", "day=1"], select="day")) == [{"day": 2}, {"day": 1}]
    assert column(".", "day") == [1, 2]
    assert column("_temporary", "x") == column("day=1/.part-2.parquet", "x") == [-1]


def test_a_summary_is_not_called_damaged(cluttered):
    (cluttered / "renamed").write_bytes((cluttered / "_metadata").read_bytes())
    for name in "_metadata", "renamed":
        with pytest.raises(fl.errors.InvalidArgumentError, match="summary"):
            fl.read_parquet(cluttered / name)


@pytest.mark.parametrize(
    ("names", "values"),
    [
        (["-3", "10", "__HIVE_DEFAULT_PARTITION__", "NULL", ""], [-3, 10, None, None, None]),
        (["0.5", "2", "1.0E-5"], [0.5, 2.0, 1e-5]),
        (["false", "true"], [False, True]),
        (["01", "10"], ["01", "10"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["1e5", "2"], ["1e5", "2"]),
        (["9" * 19, "1"], ["9" * 19, "1"]),
        (["NULL", "", "nan", "a+b", "a=b"], ["NULL", "", "nan", "a+b", "a=b"]),
        (["2024-01-01 00%3A00", "a%2Fb", "%C3%A9", "5%"], ["2024-01-01 00:00", "a/b", "é", "5%"]),
        (["%FF", "a"], [b"\xff", b"a"]),
    ],
)
def test_the_values_of_folders(tmp_path, names, values):
    files = [put(tmp_path / f"_the%20key={name}" / "0.parquet") for name in names]
    assert repr(column(files, "_the key")) == repr(values)
    assert len(column(tmp_path, "_the key")) == len(values)


@pytest.mark.parametrize("library", ["pyarrow", "pandas", "polars"])
def test_what_libraries_write(tmp_path, library):
    table = pa.table(
        {"x": [0, 1, 2], "city": ["São Paulo/SP", None, "a=b%20"], "big": [True, False, True]}
    )
    keys = ["city", "big"]
    if library == "pyarrow":
        pq.write_to_dataset(table, tmp_path, keys)
    elif library == "pandas":
        pytest.importorskip("pandas")
        table.to_pandas().to_parquet(tmp_path, partition_cols=keys)
    else:
        pytest.importorskip("polars").from_arrow(table).write_parquet(tmp_path, partition_by=keys)
    assert sorted(objects_in(tmp_path), key=lambda row: row["x"]) == table.to_pylist()
    (batch,) = fl.read_parquet(tmp_path, defaults={"city": "?"}).batch(3)
    assert (batch["big"].dtype, sorted(batch["city"])) == (
        np.bool_,
        ["?", "São Paulo/SP", "a=b%20"],
    )


def test_a_column_that_files_store_keeps_its_type_and_values(tmp_path):
    put(tmp_path / "k=1/0.parquet", k=pa.array([7], pa.int8()))
    put(tmp_path / "k=2/0.parquet")
    (batch,) = fl.read_parquet(tmp_path, select="k").batch(2)
    assert (batch["k"].dtype, batch["k"].tolist()) == (np.int8, [7, 2])
    path = put(tmp_path / "k=two/0.parquet")
    error = until_error(fl.read_parquet(tmp_path, select="k"))[1]
    assert (error.path, error.key, "'two'" in str(error)) == (str(path), "k", True)


def test_a_file_outside_the_partitions_has_a_null(tmp_path):
    put(tmp_path / "0.parquet")
    put(tmp_path / "k=2/bucket/0.parquet")
    assert column(tmp_path, "k") == [None, 2]


def test_only_the_listed_files_of_a_saved_data_set_count(tmp_path):
    put(tmp_path / "data-00000-of-00001.arrow", x=[1])
    put(tmp_path / "cache-1c80317fa3b1799d.arrow", indices=[0])
    state = {"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}
    (tmp_path / "state.json").write_text(json.dumps(state))
    assert run(fl.read_parquet(tmp_path)) == [{"x": 1}]


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["train/a.arrow", "dataset_dict.json"], "splits"),
        (["Train.parquet", "test.parquet"], "splits"),
        (["default/train/0000.parquet", "default/validation/0000.parquet"], "splits"),
        (["data/train-00000-of-00001.parquet", "data/test-00000-of-00001.parquet"], "splits"),
        (["a.parquet", "_delta_log/000.json", "_delta_log/001.json"], "Delta Lake"),
        (["data/a.parquet", "metadata/snap-1-1-a.avro", "metadata/snap-2-1-b.avro"], "Iceberg"),
        (["a-00000-of-00002.parquet"], "lacks 1 of its shards"),
        (["_SUCCESS"], "no Parquet or Arrow file"),
    ],
)
def test_folders_that_would_give_the_wrong_rows_are_refused(tmp_path, names, words):
    for name in names:
        put(tmp_path / name)
    with pytest.raises(fl.errors.Error, match=words):
        fl.read_parquet(tmp_path)


def test_a_name_that_matches_nothing(tmp_path):
    for name in tmp_path / "*.parquet", "":
        with pytest.raises(fl.errors.NotFoundError, match="no file matches"):
            fl.read_parquet(name)


def test_links_are_followed_but_not_in_circles(tmp_path):
    put(tmp_path / "elsewhere/0.parquet")
    (table := tmp_path / "table").mkdir()
    (table / "k=1").symlink_to(tmp_path / "elsewhere")
    (table / "again").symlink_to(table)
    assert column(table, "k") == [1]
    (table / "gone.parquet").symlink_to(tmp_path / "nothing")
    with pytest.raises(fl.errors.NotFoundError, match="gone"):
        fl.read_parquet(table)
