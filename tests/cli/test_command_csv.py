"""The commands on CSV files."""

import gzip
import json

import pytest
from command import feedline

import feedline as fl

TEXT = 'id,text,score\r\n1,"a, b\nc",0.5\r\n2,d,\r\n'
ROWS = [{"id": 1, "text": "a, b\nc", "score": 0.5}, {"id": 2, "text": "d", "score": None}]


def head(*arguments):
    code, out, err = feedline("head", *arguments)
    assert code == 0, err
    return list(map(json.loads, out.splitlines()))


def inspected(*arguments):
    result = feedline("inspect", *arguments, "--json")
    assert result.code == 0, result.err
    exec(result.json["code"], names := {})
    return list(names["stream"])


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_each_command_reads_csv_of_any_name(tmp_path, compress):
    (path := tmp_path / "x").write_bytes(compress(TEXT.encode()))
    assert head(path) == ROWS
    assert [row["text"] for row in inspected(path)] == ["a, b\nc", "d"]
    assert feedline("count", path).out == "2\n"
    assert feedline("verify", path).out == "2 intact records in 1 file; 0 damaged files\n"
    assert feedline("bench", path, "--seconds", 0.05, "--json").json["records_per_second"] > 0
    assert feedline("pack", path, tmp_path / "out", "--no-shuffle").code == 0
    packed = fl.read_tfrecords(tmp_path / "out-*").parse_example(
        {"text": fl.FixedLenFeature([], "text")}
    )
    assert [row["text"] for row in packed] == ["a, b\nc", "d"]


def test_a_late_value_widens_its_column_and_is_no_damage(tmp_path):
    padding = "x" * 100
    rows = [f"{i},{i},{padding}" for i in range(15_000)]
    (path := tmp_path / "x.csv").write_text("\n".join(["a,b,c", *rows, "0.5,n7,"]))
    last = inspected(path)[-1]
    assert (last["a"], last["b"]) == (0.5, "n7")
    assert head(path, "--all")[-1] == {"a": 0.5, "b": "n7", "c": ""}
    assert feedline("verify", path).code == 0
    assert feedline("pack", path, tmp_path / "out", "--json").json["records"] == 15_001


def test_flags_are_the_arguments_of_read_csv(tmp_path):
    (path := tmp_path / "x.csv").write_bytes("Bericht\nä;1,5\nö;2\n".encode("cp1252"))
    flags = "--names", "a,b", "--decimal", ",", "--encoding", "cp1252", "--skip-header-lines", 1
    assert (
        head(path, *flags) == inspected(path, *flags) == [{"a": "ä", "b": 1.5}, {"a": "ö", "b": 2}]
    )
    assert feedline("count", path, *flags).out == "2\n"
    assert feedline("head", path, "--encoding", "none").code == 2


def test_one_column_is_told_by_the_name(tmp_path):
    (path := tmp_path / "x.CSV").write_text("word\na\nb\n")
    assert head(path) == [{"word": "a"}, {"word": "b"}]


def test_verify_names_each_bad_row(tmp_path):
    (path := tmp_path / "x.csv").write_text("a,b\n" + "1,2\n" * 20 + "3\n4,5\n6,7,8\n")
    code, out, _ = feedline("verify", path)
    assert (code, "line 22" in out, "line 24" in out, "21 intact" in out) == (1, True, True, True)
