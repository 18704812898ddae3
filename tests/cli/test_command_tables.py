"""The commands on Parquet and Arrow files."""

import decimal
import json

import pytest
from command import feedline
from images import encode, picture
from support import flip, run

import feedline as fl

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
    assert (sorted(batch), batch["label"][2]) == (["image", "it's\x1b", "label", "price"], -1)
    assert "\x1b" not in feedline("inspect", rows).out


def test_the_other_commands(rows, tmp_path):
    assert feedline("count", rows).json == 6
    assert feedline("verify", rows)[:2] == (0, "6 intact records in 1 file; 0 damaged files\n")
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
    assert (result.code, "record 20: row group 1" in result.out, "40 intact" in result.out) == (
        1,
        True,
        True,
    )
    rows.write_bytes(rows.read_bytes()[:-8])
    assert "cut short" in feedline("verify", rows).out


def test_inspect_passes_over_a_column_without_values(tmp_path):
    table = pa.table({"span": pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "id": [1]})
    with pa.ipc.new_file(tmp_path / "x", table.schema) as writer:
        writer.write_table(table)
    exec(feedline("inspect", tmp_path / "x", "--json").json["code"], names := {})
    assert run(names["stream"]) == [{"id": 1}]


@pytest.fixture
def folder(tmp_path):
    table = tmp_path / "table"
    for day, columns in {
        1: {"id": [0, 1]},
        2: {"id": [2], "count": [5], "box": [[[1, 2], [3, 4]]]},
    }.items():
        (table / f"day={day}").mkdir(parents=True)
        pq.write_table(pa.table(columns), table / f"day={day}/part-0.parquet")
        (table / f"day={day}/_SUCCESS").touch()
    pq.write_metadata(pa.schema({"id": pa.int64()}), table / "_common_metadata")
    (table / "dataset_info.json").write_text('{"features": {}}')  # as `datasets` has one
    return table


@pytest.mark.parametrize("end", ["", "/*/*", "/day=*"])
def test_the_commands_take_a_folder(folder, end):
    files = f"{folder}{end}"
    exec(feedline("inspect", files, "--json").json["code"], names := {})
    assert [(row["day"], row["count"]) for row in run(names["stream"])] == [
        (1, -1),
        (1, -1),
        (2, 5),
    ]
    first = json.loads(feedline("head", files).out.splitlines()[0])
    assert first == {"id": 0, "count": None, "box": None, "day": 1}
    assert feedline("count", files, "--json").json["records"] == 3
    assert feedline("verify", files)[:2] == (0, "3 intact records in 2 files; 0 damaged files\n")
    assert "records/s" in feedline("bench", files, "--seconds=0.01").out


def test_a_cut_file_in_a_folder_is_named_by_each_command(folder):
    (folder / "day=2/part-0.parquet").write_bytes(b"PAR1" + bytes(9))
    for command in "count", "verify", "head":
        result = feedline(command, folder)
        assert (result.code, "day=2/part-0.parquet" in result.out + result.err) == (1, True)
    assert feedline("inspect", folder, "--json").json["damaged"] == 1


def test_head_shows_files_whose_types_clash(folder):
    pq.write_table(pa.table({"id": ["x"]}), folder / "day=2/part-0.parquet")
    assert [json.loads(line)["id"] for line in feedline("head", folder).out.splitlines()] == [
        0,
        1,
        "x",
    ]


def test_pack_takes_a_folder_and_leaves_nulls_empty(folder, tmp_path):
    assert feedline("pack", folder, tmp_path / "out", "--no-shuffle").code == 0
    spec = dict.fromkeys(("id", "count", "box", "day"), fl.VarLenFeature("int64"))
    assert run(fl.read_tfrecords(tmp_path / "out-*").parse_example(spec))[1:] == [
        {"id": [1], "count": [], "box": [], "day": [1]},
        {"id": [2], "count": [5], "box": [1, 2, 3, 4], "day": [2]},
    ]


def test_pack_takes_structs_and_decimals(rows, tmp_path):
    assert feedline("pack", rows, tmp_path / "out", "--no-shuffle").code == 0
    third = json.loads(feedline("head", tmp_path / "out-*").out.splitlines()[2])
    assert (third["price"], third["it's\x1b"], "image/bytes" in third) == ([1.0], [2, 3], True)


@pytest.mark.parametrize("values", [[[[1]], [[1], [2, 3]]], [0.5, 2.0**24 + 1], [[1], [None]]])
def test_pack_names_a_value_that_an_example_would_change(tmp_path, values):
    pq.write_table(pa.table({"x": values}), tmp_path / "t.parquet", row_group_size=1)
    result = feedline("pack", tmp_path / "t.parquet", tmp_path / "out")
    assert (result.code, "t.parquet, record 1, key 'x'" in result.err) == (1, True), result.err
    rounded = feedline("pack", tmp_path / "t.parquet", tmp_path / "out", "--round")
    assert rounded.code == (0 if values[0] == 0.5 else 1)


def test_a_table_among_images_does_not_make_their_folder_one(tmp_path):
    (tmp_path / "photos/cat").mkdir(parents=True)
    for name in "a.jpg", "b.jpg":
        (tmp_path / "photos/cat" / name).write_bytes(encode(picture()))
    pq.write_table(pa.table({"id": [1]}), tmp_path / "photos/metadata.parquet")
    assert feedline("pack", tmp_path / "photos", tmp_path / "out", "--json").json["classes"] == [
        "cat"
    ]
