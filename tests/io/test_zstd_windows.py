"""The windows of zstd's decoders count against `memory_limit`."""

import logging

import pytest
from growth import MB, assert_stays_within, measures_memory, restart_the_peak, status_mb
from support import framed, run
from tars import member

import feedline as fl
from feedline._run import resources
from feedline.errors import ResourceExhaustedError

zstandard = pytest.importorskip("zstandard")
RECORD = b"word " * 2000
COUNT = 1000  # which more than fill a window of 8 MiB
FRAMED = framed(RECORD)
FORMATS = {
    "lines": (fl.read_lines, lambda _: RECORD + b"\n"),
    "tfrecord": (fl.read_tfrecords, lambda _: FRAMED),
    "tar": (fl.read_webdataset, lambda number: member(f"{number}.bin", RECORD)),
}


@pytest.fixture
def files(tmp_path):
    def files(count, cycle_length, format="lines", window_log=23, records=COUNT):
        read, encode = FORMATS[format]
        level = zstandard.ZstdCompressionParameters.from_level(1, window_log=window_log)
        compressor = zstandard.ZstdCompressor(compression_params=level)
        with zstandard.open(tmp_path / "data", "wb", compressor) as file:
            for number in range(records):
                file.write(encode(number))
            file.write(bytes(1024) if format == "tar" else b"")
        return read([str(tmp_path / "data")] * count, cycle_length=cycle_length)

    return files


def count(stream, **options):
    return sum(1 for _ in stream.start(**options))


@measures_memory
@pytest.mark.parametrize("format", FORMATS)
def test_windows_that_do_not_fit_are_refused_and_never_skipped(files, format):
    stream = files(32, 32, format).skip_errors()
    before = restart_the_peak()
    with pytest.raises(
        ResourceExhaustedError, match=r"window takes 8\d{6} bytes.*cycle_length"
    ) as raised:
        count(stream, memory_limit=40 * MB)
    assert status_mb("VmHWM") - before <= 100
    assert raised.value.path.endswith("data")


@measures_memory
@pytest.mark.parametrize("format", FORMATS)
def test_files_that_wait_their_turn_cause_no_refusal(files, format):
    assert_stays_within(files(20, 4, format), 20 * COUNT, num_threads=16)


def test_one_window_beyond_the_limit_asks_for_a_higher_one(files):
    with pytest.raises(ResourceExhaustedError, match="Raise memory_limit, or compress"):
        count(files(1, 1), memory_limit=4 * MB)


def test_only_the_filled_part_of_a_window_counts(files):
    stream = files(8, 8, window_log=30, records=10)
    assert run(stream, memory_limit=4 * MB) == [RECORD.decode()] * 80


def test_the_default_limit_only_warns(files, monkeypatch, caplog):
    monkeypatch.setattr(resources, "usable_memory", lambda: 20 * MB)
    with caplog.at_level(logging.WARNING, "feedline"):
        assert count(files(4, 4)) == 4 * COUNT
    (warning,) = caplog.messages
    assert "zstd windows" in warning
