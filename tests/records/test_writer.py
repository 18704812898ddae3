import gzip
import os
import zlib

import numpy as np
import pytest
from support import framed, plain, run, write

import feedline as fl

PAYLOADS = [b"", b"a", b"123456789", bytes(range(256)) * 600]


@pytest.mark.usefixtures("each_cpu_level")
@pytest.mark.parametrize(
    ("compression", "inflate"),
    [(None, bytes), ("", bytes), ("gzip", gzip.decompress), ("ZLIB", zlib.decompress)],
)
def test_the_bytes_follow_the_format(tmp_path, compression, inflate):
    path = write(tmp_path / "a", PAYLOADS, compression)
    assert inflate((tmp_path / "a").read_bytes()) == framed(*PAYLOADS)
    assert list(fl.read_tfrecords(path)) == PAYLOADS


@pytest.mark.usefixtures("each_cpu_level")
@pytest.mark.parametrize("seed", range(10))
def test_writing_then_parsing_gives_the_values_back(tmp_path, seed):
    rng = np.random.default_rng(seed)

    def values(dtype, count):
        if dtype == "int64":
            return rng.integers(-(2**63), 2**63, count) >> rng.choice([0, 36, 50, 63]) & rng.choice(
                [-1, 2**27 - 1]
            )
        if dtype == "float32":
            return rng.normal(size=count).astype("f4")
        return np.array([rng.bytes(rng.integers(200)) for _ in range(count)], dtype=object)

    columns = {
        f"{i}" + "k" * rng.integers(140 if seed % 2 else 20): (
            str(rng.choice(["int64", "float32", "string"])),
            rng.choice([1, 1, 3, 200, None]),
        )
        for i in range(20)
    }
    rows = [
        {
            str(key): values(columns[key][0], columns[key][1] or rng.integers(90))
            for key in rng.permutation(list(columns))
        }
        for _ in range(30)
    ]
    spec = {
        key: fl.FixedLenFeature([count], dtype) if count else fl.VarLenFeature(dtype)
        for key, (dtype, count) in columns.items()
    }
    records = fl.read_tfrecords(write(tmp_path / "a", rows))
    assert run(records.parse_example()) == plain(rows)
    assert run(records.parse_example(spec)) == plain(rows)
    assert run(records.parse_example(spec).batch(8).unbatch()) == plain(rows)
    assert run(records.batch(8).parse_example(spec).unbatch()) == plain(rows)


def test_a_dict_takes_what_users_have(tmp_path):
    row = {
        "b": True,
        "u": np.uint8(200),
        "h": np.float16(0.5),
        "s": "é",
        "n": {"x": [[1, 2]]},
        "e": [],
    }
    (parsed,) = run(fl.read_tfrecords(write(tmp_path / "a", [row])).parse_example())
    assert parsed == {"b": [1], "u": [200], "h": [0.5], "s": ["é".encode()], "n/x": [1, 2], "e": []}
    for dtype in ("int64", "string"):  # an empty list has no kind, so it suits any spec
        assert run(
            fl.read_tfrecords(tmp_path / "a").parse_example({"e": fl.VarLenFeature(dtype)})
        ) == [{"e": []}]


@pytest.mark.parametrize("value", [None, 2**63, 2**70, 1e300, [1, "a"], [[1], [1, 2]], {1: 2}, 1j])
def test_a_value_that_would_be_lost_is_refused_and_the_writer_goes_on(tmp_path, value):
    with fl.TFRecordWriter(tmp_path / "a") as writer:
        with pytest.raises((TypeError, ValueError), match="'bad'"):
            writer.write({"bad": value})
        writer.write(b"next")
    assert list(fl.read_tfrecords(tmp_path / "a")) == [b"next"]


def test_the_file_appears_whole_on_close(tmp_path):
    writer = fl.TFRecordWriter(tmp_path / "a")
    writer.write(b"x")
    writer.flush()
    assert not (tmp_path / "a").exists()
    writer.close()
    writer.close()
    assert os.listdir(tmp_path) == ["a"]
    with pytest.raises(fl.errors.FailedPreconditionError, match="closed"):
        writer.write(b"y")


def test_an_exception_leaves_the_target_as_it_was(tmp_path):
    write(tmp_path / "a", [b"old"])
    with pytest.raises(ZeroDivisionError):
        write(tmp_path / "a", (bytes(1 // n) for n in (1, 0)))
    assert os.listdir(tmp_path) == ["a"]
    assert list(fl.read_tfrecords(tmp_path / "a")) == [b"old"]


@pytest.mark.parametrize(
    "value",
    [123456789.0, 1700000100.0, [0.5, 2**24 + 1], np.float64([-(2.0**40) - 1]), 1.2345678901e18],
)
def test_a_float_that_would_lose_whole_units_is_refused(tmp_path, value):
    with fl.TFRecordWriter(tmp_path / "a") as writer:
        with pytest.raises(ValueError, match=r"key 'x'.*float32"):
            writer.write({"x": value})
        writer.write({"x": np.float32(value), "y": [0.1, 2.0**40, -1e9, 1e30, np.inf]})
    (row,) = fl.read_tfrecords(tmp_path / "a").parse_example()
    assert row["y"].tolist() == np.float32([0.1, 2.0**40, -1e9, 1e30, np.inf]).tolist()


def test_in_place_records_can_be_read_after_a_flush(tmp_path):
    with fl.TFRecordWriter(tmp_path / "a", atomic=False) as writer:
        writer.write(b"x")
        writer.flush()
        assert list(fl.read_tfrecords(tmp_path / "a")) == [b"x"]


def test_a_link_and_the_mode_of_the_target_survive(tmp_path):
    write(tmp_path / "real", [b"old"])
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "link").symlink_to("real")
    write(tmp_path / "link", [b"new"])
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640
    assert list(fl.read_tfrecords(tmp_path / "real")) == [b"new"]


def test_wrong_arguments(tmp_path):
    with pytest.raises(fl.errors.NotFoundError, match="missing"):
        fl.TFRecordWriter(tmp_path / "missing" / "a")
    with pytest.raises(OSError, match="directory"):
        fl.TFRecordWriter(tmp_path)
    with pytest.raises(ValueError, match="compression"):
        fl.TFRecordWriter(tmp_path / "a", "auto")
    with pytest.raises(TypeError, match="got int"):
        write(tmp_path / "a", [5])
