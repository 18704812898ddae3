"""Gzip and zlib files give what zlib itself gives, whichever inflater reads them."""

import gzip
import io
import itertools
import zlib

import numpy as np
import pytest
from support import framed, until_error

import feedline as fl
from feedline.errors import DataLossError

RECORDS = [bytes(row) for row in np.random.default_rng(0).zipf(1.3, (6000, 60)).astype(np.uint8)]
WHOLE = framed(*RECORDS)
FRAMED_SIZE = len(WHOLE) // len(RECORDS)
# The second leaves no room for the faster inflater.
LIMITS = pytest.mark.parametrize("memory_limit", [None, 1 << 20])


@pytest.fixture
def read(tmp_path):
    def read(data, memory_limit):
        (tmp_path / "file").write_bytes(data)
        return until_error(fl.read_tfrecords(tmp_path / "file"), memory_limit=memory_limit)

    return read


def with_long_name(data):
    file = io.BytesIO()
    with gzip.GzipFile("n" * 3000, "wb", fileobj=file) as writer:
        writer.write(data)
    return file.getvalue()


@LIMITS
@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress, with_long_name])
def test_members_of_any_size_are_joined(read, compress, memory_limit):
    cuts = np.random.default_rng(1).integers(0, len(WHOLE) // 2, 300)
    ends = [0, *sorted([*cuts, *cuts[:5]]), len(WHOLE)]  # some members are empty
    data = b"".join(compress(WHOLE[start:end]) for start, end in itertools.pairwise(ends))
    assert read(data, memory_limit) == (RECORDS, None)


@LIMITS
@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_every_whole_record_ahead_of_a_cut_is_given(read, compress, memory_limit):
    first, second = compress(WHOLE[:100_000]), compress(WHOLE[100_000:])
    for size in range(len(second) - 80, len(second)):
        sound = 100_000 + len(zlib.decompressobj(47).decompress(second[:size]))
        records, error = read(first + second[:size], memory_limit)
        assert records == RECORDS[: sound // FRAMED_SIZE]
        assert "cut short" in str(error)


def test_damage_is_found_at_one_place_under_any_limit(read):
    data, rng = gzip.compress(WHOLE), np.random.default_rng(2)
    for at in rng.integers(10, len(data) - 40, 40):
        damaged = data[:at] + rng.bytes(40) + data[at + 40 :]
        (records, error), (same, other) = read(damaged, None), read(damaged, 1 << 20)
        assert records == same == RECORDS[: len(records)]
        assert isinstance(error, DataLossError)
        assert str(error) == str(other)


@LIMITS
def test_a_wrong_checksum_of_the_stream_is_named(read, memory_limit):
    data = gzip.compress(WHOLE)
    records, error = read(data[:-8] + bytes(4) + data[-4:], memory_limit)
    assert records == RECORDS
    assert "incorrect data check" in str(error)
