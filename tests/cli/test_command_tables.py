"""The commands on Parquet and Arrow files."""

import decimal
import json

import pytest
from command import feedline
from images import encode, picture
from support import flip, run

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")


@pytest.fixture(params=["parquet", "arrow"])
def rows(tmp_path, request):
    table = pa.table(
        {
            "image": [{"bytes": encode(picture()), "path": None}] * 6,
            "label": [0, 1, None, 1, 0, 1],
            "it's\x1b": [[1], [], [2, 3]] * 2,
            "price": [decimal.Decimal(1)] * 6,
        }
    )
    if request.param == "parquet":
        pq.write_table(table, tmp_path / "x", row_group_size=2)
    else:
        with pa.ipc.new_stream(tmp_path / "x", table.schema) as writer:
            writer.write_table(table, max_chunksize=2)
    return tmp_path / "x"


def test_inspect_prints_code_that_reads_all_it_can(rows):
    found = feedline("inspect", rows, "--json").json
    assert found["payloads"] == {"row": 6}
    assert found["features"]["image/bytes"]["image"]["format"] == "JPEG"
    exec(found["code"], names := {})
    (batch,) = run(names["stream"].batch(6))
    assert (sorted(batch), batch["label"][2]) == (["image", "it's\x1b", "label"], -1)
    assert "\x1b" not in feedline("inspect", rows).out


def test_the_other_commands(rows, tmp_path):
    assert feedline("count", rows).json == 6
    assert feedline("verify", rows)[:2] == (0, "6 sound records in 1 file; 0 damaged files\n")
    assert json.loads(feedline("head", rows).out.splitlines()[2])["it's\x1b"] == [2, 3]
    assert "labelled by 'label'" in feedline("preview", rows, "-o", tmp_path / "p.png").out
    assert "DecodeImage" in feedline("bench", rows, "--seconds=0.01", "--batch-size=4").out


def test_verify_names_a_damaged_row_group_and_a_cut(tmp_path, rows):
    pq.write_table(
        pa.table({"id": range(60)}), tmp_path / "y", row_group_size=20, write_page_checksum=True
    )
    flip(
        tmp_path / "y",
        pq.ParquetFile(tmp_path / "y").metadata.row_group(1).column(0).dictionary_page_offset + 40,
    )
    result = feedline("verify", tmp_path / "y")
    assert (result.code, "record 20: row group 1" in result.out, "40 sound" in result.out) == (
        1,
        True,
        True,
    )
    rows.write_bytes(rows.read_bytes()[:-8])
    assert "cut short" in feedline("verify", rows).out
