"""The memory that Parquet files take, and the bytes that are read of them."""

import numpy as np
import pytest
from growth import assert_stays_within, measures_memory
from support import plain, run

import feedline as fl

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

from feedline._io.arrow_files import Seekable  # noqa: E402
from feedline._io.tables.folders import match_tables  # noqa: E402
from feedline._io.tables.table import JoinedTable  # noqa: E402
from feedline._sources.parquet import list_tables  # noqa: E402

MB = 1 << 20
ROWS = 20_000


def repeated(size, nulls_first=0):
    indices = pa.array(np.zeros(ROWS, np.int32), mask=np.arange(ROWS) < nulls_first)
    return pa.DictionaryArray.from_arrays(indices, ["x" * size])


def largest_piece(files, objects=False):
    pieces = JoinedTable(list_tables(match_tables(files)), (), objects).batches()
    rows, sizes = zip(*((len(piece.rows), piece.rows.nbytes) for _, piece in pieces), strict=True)
    assert sum(rows) >= ROWS
    return max(sizes)


@pytest.mark.parametrize(
    "write",
    [
        lambda file: pq.write_table(pa.table({"s": repeated(4000)}), file, store_schema=False),
        lambda file: pq.write_table(
            pa.table({"s": repeated(100_000, 19_000)}), file, store_schema=False
        ),
        lambda file: pq.write_table(
            pa.table({"s": pa.ListArray.from_arrays(range(ROWS + 1), repeated(4000))}),
            file,
            store_schema=False,
        ),
        lambda file: pq.write_table(
            pa.table({"s": ["x" * 2000] * ROWS}),
            file,
            use_dictionary=False,
            column_encoding="DELTA_BYTE_ARRAY",
        ),
        lambda file: pq.write_table(
            pa.table({"s": pa.array([b"x" * 2000] * ROWS, pa.binary(2000))}), file
        ),
    ],
    ids=["dictionary", "late", "in a list", "prefixes", "fixed size"],
)
def test_a_repeated_text_is_decoded_a_little_at_a_time(tmp_path, write):
    write(tmp_path / "x")
    assert largest_piece(tmp_path / "x") < 9 * MB


def test_categories_are_expanded_a_little_at_a_time(tmp_path):
    pq.write_table(pa.table({"s": repeated(4000)}), tmp_path / "0")
    assert largest_piece(tmp_path, objects=True) < 9 * MB
    pq.write_table(pa.table({"s": ["plain"]}), tmp_path / "1")
    assert largest_piece(tmp_path) < 9 * MB


@measures_memory
@pytest.mark.parametrize("as_categories", [False, True])
def test_a_repeated_text_stays_within_the_budget(tmp_path, as_categories):
    pq.write_table(pa.table({"s": repeated(20_000)}), tmp_path / "x", store_schema=as_categories)
    assert_stays_within(fl.read_parquet(tmp_path / "x").batch(32), 50)


@measures_memory
def test_large_row_groups_stay_within_the_budget(tmp_path):
    tokens = np.random.default_rng(0).integers(0, 50_000, (40_000, 512), np.int32)
    table = pa.table({"tokens": pa.FixedSizeListArray.from_arrays(tokens.ravel(), 512)})
    pq.write_table(table, tmp_path / "x")
    stream = fl.read_parquet([tmp_path / "x"] * 4, shuffle=True, seed=0).batch(64)
    assert plain(next(iter(stream))["tokens"][0]) == tokens[0].tolist()
    assert_stays_within(stream, 500, num_threads=8)


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_pages_that_do_not_fit_are_refused_and_never_skipped(tmp_path, use_dictionary):
    table = pa.table({"image": [np.random.default_rng(i).bytes(100_000) for i in range(200)]})
    pq.write_table(table, tmp_path / "large", use_dictionary=use_dictionary)
    with pytest.raises(fl.errors.ResourceExhaustedError, match=r"large.*pages.*write_batch_size"):
        run(fl.read_parquet(tmp_path / "large").skip_errors(), memory_limit=16 * MB)
    assert len(run(fl.read_parquet(tmp_path / "large"), memory_limit=100 * MB)) == 200
    pq.write_table(table, tmp_path / "small", use_dictionary=use_dictionary, write_batch_size=16)
    assert len(run(fl.read_parquet(tmp_path / "small"), memory_limit=16 * MB)) == 200


def test_a_row_group_reads_only_its_own_part_of_the_footer(tmp_path, monkeypatch):
    pq.write_table(pa.table({"id": range(2000)}), tmp_path / "x", row_group_size=1)
    stream = fl.read_parquet(tmp_path / "x")
    sizes, at = [], Seekable.at
    monkeypatch.setattr(
        Seekable, "at", lambda self, *span: sizes.append(span[1]) or at(self, *span)
    )
    assert run(stream.take(20)) == [{"id": i} for i in range(20)]
    assert max(sizes) < 1000 < pq.read_metadata(tmp_path / "x").serialized_size / 100
