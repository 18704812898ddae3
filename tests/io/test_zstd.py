"""zstd, against the `zstandard` package; and the compressions that are only named."""

import struct

import numpy as np
import pytest
from support import assert_resumes, framed, run, until_error, write

import feedline as fl
from feedline.errors import DataLossError

zstandard = pytest.importorskip("zstandard")
RECORDS = [np.random.default_rng(i).integers(0, 9, 9000 * i, np.uint8).tobytes() for i in range(14)]
WHOLE = framed(*(record[:50] for record in RECORDS))


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        (tmp_path / "x").write_bytes(data)
        return fl.read_tfrecords(tmp_path / "x", **options)

    return read


def decompressed(path):
    with zstandard.open(path) as file:
        return file.read()


def test_zstandard_reads_what_is_written_and_a_stream_resumes(tmp_path):
    packed = write(tmp_path / "packed", RECORDS, "ZSTD")
    write(tmp_path / "plain", RECORDS)
    assert decompressed(packed) == (tmp_path / "plain").read_bytes()
    assert assert_resumes(fl.read_tfrecords(packed)) == RECORDS
    with pytest.raises(DataLossError, match="looks zstd"):
        run(fl.read_tfrecords(packed, compression="gzip"))
    with pytest.raises(fl.errors.InvalidArgumentError, match="zstd-compressed"):
        fl.TFRecordArray(packed)


def test_a_flushed_file_can_be_read_so_far(tmp_path):
    with fl.TFRecordWriter(tmp_path / "x", "zstd", atomic=False) as writer:
        writer.write(b"first")
        writer.flush()
        assert until_error(fl.read_tfrecords(tmp_path / "x"))[0] == [b"first"]


def test_several_frames_skippable_ones_and_a_window_of_2_gib(read):
    long = zstandard.ZstdCompressionParameters(window_log=31, enable_ldm=True)
    writer = zstandard.ZstdCompressor(compression_params=long).compressobj()
    last = writer.compress(WHOLE[100:]) + writer.flush()
    assert zstandard.get_frame_parameters(last).window_size == 2**31
    skippable = struct.pack("<II", 0x184D2A50, 4) + b"pzst"
    frames = [skippable, zstandard.compress(WHOLE[:100]), zstandard.compress(b""), skippable, last]
    assert run(read(b"".join(frames))) == [record[:50] for record in RECORDS]


def test_a_cut_anywhere_is_an_error(read):
    packed = zstandard.ZstdCompressor(write_checksum=True).compress(WHOLE)
    for size in range(4, len(packed)):
        _, error = until_error(read(packed[:size]))
        assert "cut short" in str(error), size


def test_all_sound_records_come_before_a_wrong_checksum(read, tmp_path):
    write(tmp_path / "whole", RECORDS, "zstd")
    packed = (tmp_path / "whole").read_bytes()
    records, error = until_error(read(packed[:-1] + bytes([packed[-1] ^ 1])))
    assert (records, type(error)) == (RECORDS, DataLossError)
    assert "checksum" in str(error)


def test_hadoop_s_snappy_is_named(read):
    raw = framed(b"hello")
    chunk = bytes([len(raw), (len(raw) - 1) << 2]) + raw
    with pytest.raises(DataLossError, match="Hadoop's snappy"):
        run(read(struct.pack(">II", len(raw), len(chunk)) + chunk))
