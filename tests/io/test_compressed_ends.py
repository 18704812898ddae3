"""What follows a compressed stream: zeros, or a checksum that fails."""

import gzip

import pytest
from support import framed, until_error
from tars import archive, sample

import feedline as fl
from feedline.errors import DataLossError

zstandard = pytest.importorskip("zstandard")

COMPRESSORS = pytest.mark.parametrize(
    "compress",
    [gzip.compress, zstandard.ZstdCompressor(write_checksum=True).compress],
    ids=["gzip", "zstd"],
)
READERS = pytest.mark.parametrize(
    ("read", "plain"),
    [
        (fl.read_tfrecords, framed(b"a", b"b", b"c")),
        (fl.read_lines, b"a\nb\nc\n"),
        (fl.read_webdataset, archive(*map(sample, range(3)))),
    ],
    ids=["records", "lines", "tar"],
)


@COMPRESSORS
@READERS
@pytest.mark.parametrize("zeros", [1, 300_000])
@pytest.mark.parametrize("memory_limit", [None, 1 << 20])
def test_zeros_after_a_stream_are_padding(tmp_path, compress, read, plain, zeros, memory_limit):
    padded = compress(plain) + bytes(zeros)
    (tmp_path / "x").write_bytes(padded * 2)
    assert len(list(read(tmp_path / "x").start(memory_limit=memory_limit))) == 6
    (tmp_path / "x").write_bytes(padded + b"something else")
    with pytest.raises(DataLossError):
        list(read(tmp_path / "x"))


@COMPRESSORS
@READERS
def test_a_wrong_checksum_casts_doubt_on_earlier_records(tmp_path, compress, read, plain, caplog):
    packed = bytearray(compress(plain))
    packed[-5 if compress is gzip.compress else -1] ^= 1
    (tmp_path / "x").write_bytes(packed)
    doubt = "records that came earlier from this file may be wrong"
    assert doubt in str(until_error(read(tmp_path / "x"))[1])
    list(read(tmp_path / "x").skip_errors())
    assert doubt in caplog.text
