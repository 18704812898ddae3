"""Epochs and saved positions, which all loaders share."""

import itertools
import json
import pickle
import threading

import numpy as np
import pytest
from support import run_python

import feedline as fl
from feedline._loaders.batches import one_ahead
from feedline._loaders.epochs import EpochLoader, explains_data_loader_arguments

STREAM = fl.slice_input_producer(np.arange(20), num_epochs=1, seed=0).batch(5)


class AheadLoader(EpochLoader):
    """Works a batch ahead as the CUDA path does, with no device."""

    @explains_data_loader_arguments
    def __init__(self, stream, **start_options):
        super().__init__(stream, start_options)

    def _batches(self, feed):
        return one_ahead(feed, np.copy)


@pytest.fixture(params=["torch", "jax", "ahead"])
def Loader(request):
    if request.param == "ahead":
        return AheadLoader
    return pytest.importorskip(f"feedline.{request.param}").Loader


def rows(batches):
    return [batch.tolist() for batch in batches]


def epoch(n):
    return rows(STREAM.from_epoch(n))


def restored(Loader, loader):
    new = Loader(STREAM, num_threads=1)
    new.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    return new


def test_each_pass_that_hands_out_a_batch_moves_on_an_epoch(Loader):
    loader = Loader(STREAM)
    assert (len(loader), loader.dataset) == (4, STREAM)
    iter(loader)
    assert rows(loader) == epoch(0) != epoch(1)
    assert next(iter(loader)).tolist() == epoch(1)[0]
    assert rows(loader) == epoch(2)
    loader.sampler.set_epoch(1)
    assert rows(pickle.loads(pickle.dumps(loader))) == rows(loader) == epoch(1)


def test_a_state_from_any_step_goes_on_exactly(Loader):
    loader = Loader(STREAM)
    assert rows(restored(Loader, loader)) == epoch(0)
    loader.set_epoch(3)
    for done, _ in enumerate(loader, 1):
        resumed = restored(Loader, loader)
        resumed.set_epoch(3)
        assert resumed.state_dict() == loader.state_dict()
        assert rows(resumed) == epoch(3)[done:]
        assert rows(resumed) == epoch(4)
    assert rows(restored(Loader, loader)) == epoch(4)


def test_a_state_taken_after_a_break_keeps_its_place_until_another_epoch_is_set(Loader):
    loader = Loader(STREAM)
    list(itertools.islice(loader, 2))
    assert rows(restored(Loader, loader)) == epoch(0)[2:]
    resumed = restored(Loader, loader)
    resumed.set_epoch(1)
    assert rows(resumed) == epoch(1)


def test_an_error_keeps_its_place(Loader):
    numbers = fl.slice_input_producer(np.arange(5), num_epochs=1, shuffle=False)
    batches = iter(Loader(numbers.map(lambda n: [7, 8, 9][n]).batch(1)))
    assert rows(itertools.islice(batches, 3)) == [[7], [8], [9]]
    with pytest.raises(IndexError):
        next(batches)


def test_a_stream_with_no_length_and_no_state_still_loads(Loader):
    queue = fl.FIFOQueue(4, "int32")
    queue.enqueue_many(np.array([1, 2, 3]))
    queue.close()
    loader = Loader(fl.from_queue(queue).batch(2))
    with pytest.raises(TypeError):
        len(loader)
    batches = iter(loader)
    assert next(batches).tolist() == [1, 2]
    with pytest.raises(fl.errors.FailedPreconditionError):
        loader.state_dict()
    assert rows(batches) == [[3]]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 4}, "version 4"),
        ({"rules": 0}, "rules"),
        ({"epoch": -1}, "epoch"),
        ({"position": 3}, "position"),
    ],
)
def test_a_damaged_or_newer_state_is_refused(change, words):
    loader = AheadLoader(STREAM)
    with pytest.raises(fl.errors.FailedPreconditionError, match=words):
        loader.load_state_dict(loader.state_dict() | change)


def test_a_pass_that_is_left_early_leaves_no_thread():
    queue = fl.FIFOQueue(4, "int32")
    queue.enqueue(1)
    before = set(threading.enumerate())
    for _ in AheadLoader(fl.from_queue(queue).batch(1)):  # whose next batch never comes
        break
    assert set(threading.enumerate()) <= before


def test_the_exit_waits_for_the_batch_that_is_being_converted():
    program = """
        import threading, time, feedline as fl
        from feedline._loaders.batches import one_ahead

        began = threading.Semaphore(0)

        def convert(number):
            began.release()
            time.sleep(0.3)
            print(number, flush=True)

        batches = one_ahead(fl.from_rows([1, 2, 3]).start(), convert)
        next(batches), began.acquire(), began.acquire()
    """
    assert run_python(program) == "1\n2\n"


def test_wrong_arguments_are_named(Loader):
    with pytest.raises(TypeError, match="stream"):
        Loader([1, 2])
    with pytest.raises(TypeError, match=r"batch_size; batch the stream"):
        Loader([1, 2], 32)
    with pytest.raises(TypeError, match="dataset; pass a stream"):
        Loader(dataset=[1, 2])
    with pytest.raises(TypeError, match="num_workers"):
        Loader(STREAM, num_workers=2)
    with pytest.raises(ValueError, match="epoch"):
        Loader(STREAM).set_epoch(-1)
    with pytest.raises(fl.errors.FailedPreconditionError, match="lacks"):
        Loader(STREAM).load_state_dict({})


def test_stats_are_those_of_the_current_or_last_pass(Loader):
    loader = Loader(STREAM)
    with pytest.raises(fl.errors.FailedPreconditionError, match="until a pass"):
        loader.stats()
    for _ in range(2):
        for _ in loader:
            assert loader.stats().elapsed_seconds < loader.stats().elapsed_seconds
            pickle.dumps(loader)
        assert loader.stats().steps[0].elements == 20
        assert loader.stats() == loader.stats()
