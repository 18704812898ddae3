"""Damaged files give the right records so far, and then an error that says what and where."""

import gzip
import io
import itertools
import pickle
import zipfile
import zlib

import pytest
from support import flip, framed, header, until_error, write

import feedline as fl
from feedline.errors import DataLossError

RECORDS = [b"first", b"", b"the third record", b"4"]
WHOLE = framed(*RECORDS)
STARTS = list(itertools.accumulate((len(one) + 16 for one in RECORDS), initial=0))


@pytest.fixture
def read(tmp_path):
    def read(data, change=lambda stream: stream, **options):
        (tmp_path / "file").write_bytes(data)
        return until_error(change(fl.read_tfrecords(tmp_path / "file", **options)), num_threads=1)

    return read


def flipped(data, bit):
    return (int.from_bytes(data, "little") ^ 1 << bit).to_bytes(len(data), "little")


def record_at(offset):
    return sum(start <= offset for start in STARTS) - 1


def skipping(stream):
    return stream.skip_errors(None)


def test_a_plain_file_cut_at_every_byte(read):
    for size in range(len(WHOLE)):
        records, error = read(WHOLE[:size])
        lost = record_at(size)
        assert records == RECORDS[:lost]
        if size in STARTS:
            assert error is None
        else:
            assert isinstance(error, DataLossError)
            assert "cut short" in str(error)
            assert (error.record, error.offset) == (lost, STARTS[lost])
        records, error = read(WHOLE[:size], skipping)
        assert (records, "kept nothing" in str(error)) == (RECORDS[:lost], 0 < size < STARTS[1])


def test_a_plain_file_with_every_bit_flipped(read):
    for bit in range(len(WHOLE) * 8):
        bad = record_at(bit // 8)
        records, error = read(flipped(WHOLE, bit))
        assert records == RECORDS[:bad]
        assert isinstance(error, DataLossError)
        assert "damaged" in str(error)
        assert (error.record, error.offset) == (bad, STARTS[bad])
        assert read(flipped(WHOLE, bit), skipping) == (RECORDS[:bad] + RECORDS[bad + 1 :], None)


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_a_compressed_file_cut_at_every_byte(read, compress):
    data = compress(WHOLE)
    for size in range(1, len(data)):
        records, error = read(data[:size])
        assert records == RECORDS[: len(records)]
        assert isinstance(error, DataLossError)
        assert "cut short" in str(error)


@pytest.mark.parametrize(
    ("compress", "inflate"),
    [(gzip.compress, lambda data: zlib.decompress(data, 31)), (zlib.compress, zlib.decompress)],
)
def test_a_compressed_file_with_every_bit_flipped(read, compress, inflate):
    data = compress(WHOLE)
    for bit in range(len(data) * 8):
        records, error = read(flipped(data, bit))
        assert records == RECORDS[: len(records)]
        if error is None:  # such as a bit of the time stamp
            assert records == RECORDS
            assert inflate(flipped(data, bit)) == WHOLE
        else:
            assert isinstance(error, DataLossError)


def test_skipping_finds_the_records_after_lost_and_added_bytes(read):
    for size in range(STARTS[2] + 1, STARTS[3]):
        assert read(WHOLE[:size] + WHOLE, skipping) == (RECORDS[:2] + RECORDS, None)
    assert read(WHOLE + bytes(300_000) + WHOLE, skipping) == (RECORDS * 2, None)
    assert read(gzip.compress(b"junk" + WHOLE), skipping) == (RECORDS, None)


def test_records_inside_a_damaged_payload_are_not_taken_for_the_file_s_own(read):
    data = framed(b"x" + WHOLE, b"after")
    assert read(flipped(data, 12 * 8), skipping) == ([b"after"], None)


@pytest.mark.parametrize("offset", [3, 100, 299_000, 300_014])
def test_damage_in_a_record_larger_than_the_read_window(tmp_path, offset):
    path = write(tmp_path / "a", [b"x" * 300_000, b"after"])
    flip(path, offset)
    assert until_error(fl.read_tfrecords(path))[1].record == 0
    assert list(fl.read_tfrecords(path).skip_errors()) == [b"after"]


def zip_archive():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("a", WHOLE)
    return out.getvalue()


@pytest.mark.parametrize("compression", ["auto", None, "gzip"])
@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"),
        (b"label,pixel\r\n1,2\r\n", "text"),
        (b"80 columns, which begin as a zlib stream does\n", "text"),
        (b"a,b\n", "text"),
        (zip_archive(), "zip"),
        (b"PAR1" + bytes(40), "Parquet"),
    ],
)
def test_a_file_of_another_kind_is_named(read, data, words, compression):
    records, error = read(data, compression=compression)
    assert records == []
    assert isinstance(error, DataLossError)
    assert words in str(error)


@pytest.mark.parametrize(
    ("data", "compression", "words"),
    [
        (gzip.compress(WHOLE, mtime=0), None, "looks gzip"),
        (zlib.compress(WHOLE), "GZIP", "looks zlib"),
        (WHOLE, "zlib", "uncompressed"),
        (
            gzip.compress(b"some,text\n" * 9, mtime=0),
            "auto",
            "once decompressed, it looks like text",
        ),
    ],
)
def test_a_wrong_compression_says_what_the_file_looks_like(read, data, compression, words):
    _, error = read(data, compression=compression)
    assert isinstance(error, DataLossError)
    assert words in str(error)


@pytest.mark.parametrize("length", [0x8B1F, 0x9C78])
def test_a_plain_file_that_begins_like_a_compressed_one(read, length):
    assert read(framed(bytes(length))) == ([bytes(length)], None)


@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
def test_a_huge_length_is_not_trusted(read, wrap):
    _, error = read(wrap(header(2**31) + b"abc"))
    assert isinstance(error, DataLossError)
    _, error = read(wrap(header(2**63) + b"abc"))
    assert isinstance(error, fl.errors.ResourceExhaustedError)
    assert "max_record_bytes" in str(error)


def test_errors_pickle_with_their_place(read, tmp_path):
    _, error = read(WHOLE[:30])
    twin = pickle.loads(pickle.dumps(error))
    assert (type(twin), str(twin)) == (DataLossError, str(error))
    assert (twin.path, twin.record, twin.offset, twin.key) == (str(tmp_path / "file"), 1, 21, None)
    assert str(error).startswith(f"{tmp_path}/file, record 1, offset 21: ")
    for name in fl.errors.__all__:
        kind = getattr(fl.errors, name)
        assert str(pickle.loads(pickle.dumps(kind("why", key="k")))) == "key 'k': why"
