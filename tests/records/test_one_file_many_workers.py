"""With four workers for each open file, several read it. The output is that of one."""

import random

import pytest
import tars
from support import flip, run, until_error, write

import feedline as fl

COUNT = 150


@pytest.fixture(params=["small records", "large records", "tar"])
def file(request, tmp_path):
    rng, largest = random.Random(0), 20_000 if request.param == "small records" else 200_000
    payloads = [rng.randbytes(rng.randrange(largest)) for _ in range(COUNT)]
    if request.param != "tar":
        write(path := tmp_path / "file", payloads)
    else:
        members = (tars.member(f"{i}.bin", data) for i, data in enumerate(payloads))
        (path := tmp_path / "file.tar").write_bytes(tars.archive(*members))
    return path


def records_of(file):
    read = fl.read_webdataset if file.suffix else fl.read_tfrecords
    return read(file, seed=0)


@pytest.mark.parametrize("memory_limit", [None, 2 << 20])
def test_records_origins_and_shards(file, memory_limit):
    records = records_of(file)
    assert len(run(records, num_threads=1)) == COUNT
    for stream in records, records.map(lambda one: {"one": one}).with_source(), records.shard(1, 3):
        assert run(stream, num_threads=16, memory_limit=memory_limit) == run(stream, num_threads=1)


def test_states(file):
    def states(threads):
        with records_of(file).start(num_threads=threads) as feed:
            return [feed.state_dict() for _ in feed]

    assert states(16) == states(1)


def test_damage(file):
    offset = file.stat().st_size // 2
    flip(file, offset)
    data = file.read_bytes()
    file.write_bytes(data[: offset + 500_000] + data[offset + 500_700 :])
    (given, error), (expected, expected_error) = (
        until_error(records_of(file), num_threads=threads) for threads in (16, 1)
    )
    assert (given, str(error)) == (expected, str(expected_error))
    assert isinstance(error, fl.errors.DataLossError)
    kept = run(skipping := records_of(file).skip_errors(), num_threads=16)
    assert kept == run(skipping, num_threads=1)
    assert len(given) < len(kept) < COUNT
