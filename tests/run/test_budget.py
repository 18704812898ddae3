"""One memory limit covers all that a feed holds, and its files share the descriptors."""

import itertools
import logging
import os

import numpy as np
import pytest
from growth import MB, assert_stays_within, measures_memory, status_mb
from images import encode
from support import numbers, run, run_python, until_error, write

import feedline as fl
from feedline import ops
from feedline._run import resources

pytestmark = measures_memory
STRING = fl.FixedLenFeature([], "string")


def ones(size):
    return np.ones(size, np.uint8)


@pytest.mark.parametrize(
    "needs_values",
    [lambda s: s.skip_errors(), lambda s: s.filter(len), lambda s: s.batch(4).unbatch()],
)
def test_a_string_in_a_pool_does_not_keep_its_record(tmp_path, needs_values):
    path = write(tmp_path / "a", [{"image": bytes(300_000), "caption": b"c" * 600}] * 10)
    captions = fl.read_tfrecords(path, num_epochs=None).parse_example({"caption": STRING})
    assert_stays_within(needs_values(captions).shuffle(1000), 1)


def test_a_handle_costs_what_a_handle_does(tmp_path):
    records = fl.TFRecordArray(write(tmp_path / "a", [bytes(100_000)] * 10))
    for rows in records, np.zeros((10, 100_000)):
        assert_stays_within(fl.slice_input_producer(rows).batch(2).shuffle(5000), 10)


def test_pools_are_counted_together(tmp_path):
    records = fl.read_tfrecords(write(tmp_path / "a", [bytes(100_000)] * 50), num_epochs=None)
    assert_stays_within(fl.mix([records.shuffle(120)] * 3), 100)
    _, error = until_error(fl.mix([records.shuffle(120)] * 4), memory_limit=40 * MB)
    assert "other pools hold" in str(error)


def test_a_shared_string_counts_once_in_a_pool():
    stream = numbers(9).flat_map(lambda i: [bytes([i]) * MB] * 100).shuffle(500)
    assert len(run(stream.map(len), memory_limit=20 * MB)) == 900


@pytest.mark.parametrize("num_threads", [1, 2, 16])
@pytest.mark.parametrize(
    "finish", [lambda s: s, lambda s: s.skip_errors(), lambda s: s.batch(2, ragged="")]
)
def test_elements_that_suddenly_grow(num_threads, finish):
    sizes = fl.slice_input_producer([1] * 3000 + [5 * MB] * 300, num_epochs=1, shuffle=False)
    stream = finish(sizes.map(ones))
    steps = 1502 if "batch" in repr(stream) else 3004
    allowed_mb = 5 * (num_threads + min(num_threads, 2))  # a result a thread; some are being copied
    assert_stays_within(stream, steps, allowed_mb=allowed_mb, num_threads=num_threads)


def test_wildly_mixed_sizes_on_many_threads():
    sizes = np.where(np.random.default_rng(0).random(3000) < 0.05, 4 * MB, 10)
    stream = fl.slice_input_producer(sizes, seed=0).map(ones).filter(len)
    assert_stays_within(stream, 3000, limit_mb=100, allowed_mb=10 * 4, num_threads=128)


def test_the_scratch_of_decoders_on_many_threads():
    photo = encode(np.zeros((2000, 3000, 3), np.uint8), "JPEG")
    crops = fl.slice_input_producer([photo]).map(ops.DecodeImage(), ops.Resize((32, 32)))
    assert_stays_within(crops.batch(32), 2, limit_mb=60, num_threads=64)


@pytest.mark.parametrize(("folder", "compression"), [("", None), ("", "gzip"), ("memory:/", None)])
def test_the_read_ahead_of_many_streams(tmp_path, folder, compression):
    path = write(f"{folder}{tmp_path}/a", [bytes(10_000)] * 900, compression)
    streams = [fl.read_tfrecords([path] * 16, shuffle=True, seed=seed) for seed in range(30)]
    assert_stays_within(fl.mix(streams), 3000, num_threads=8)


def test_endless_names_do_not_pile_up(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a", [b"x"])

    def names():  # all differ, and all are the same file
        return (
            "./" * 500 + "".join(turns) + "a"
            for turns in itertools.product(["./", ".//"], repeat=20)
        )

    with fl.from_generator(names).read(fl.TFRecordReader()).batch(5000).start() as feed:
        next(feed), next(feed)
        before = status_mb("VmRSS")
        next(feed), next(feed), next(feed), next(feed)
        assert status_mb("VmRSS") - before < 15


def test_the_default_is_shared_among_ranks_and_only_warns(monkeypatch, caplog):
    monkeypatch.setattr(resources, "usable_memory", lambda: 80 * MB)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "8")
    large = numbers(200).map(lambda _: ones(MB)).skip_errors()
    with caplog.at_level(logging.WARNING, "feedline"):
        assert len(run(large.shuffle(30).map(len))) == 200
    (warning,) = caplog.messages
    assert f"default memory_limit of {5 * MB} bytes" in warning
    assert "does not fit in this machine's" in str(until_error(large.shuffle(100))[1])


def test_a_mix_of_200_data_sets_needs_few_descriptors(tmp_path):
    write(tmp_path / "0", [bytes(10_000)] * 30)
    for i in range(1, 16):
        os.link(tmp_path / "0", tmp_path / str(i))
    program = """
        import resource, feedline as fl
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
        streams = [fl.read_tfrecords("*", shuffle=True, seed=seed) for seed in range(100)]
        arrays = [fl.TFRecordArray("*") for _ in range(100)]
        streams += [fl.slice_input_producer(array, num_epochs=1) for array in arrays]
        print(sum(map(len, fl.mix(streams, stop="all").batch(100))))
        """
    assert int(run_python(program, cwd=tmp_path)) == 200 * 16 * 30
