"""The coordinator and the queue runners."""

import itertools
import sys
import threading

import pytest

import feedline as fl
from feedline.errors import OutOfRangeError


def started(fn):
    thread = threading.Thread(target=fn, daemon=True)
    thread.start()
    return thread


def filler(queue, values):
    values = iter(values)
    return lambda: queue.enqueue(next(values))


def failing_after(count):
    yield from range(count)
    raise KeyError("broken")


def test_join_waits_for_threads_that_end_by_themselves():
    coord, go, done = fl.Coordinator(), threading.Event(), []
    coord.register_thread(started(lambda: done.append(go.wait())))
    coord.join([started(go.set)])
    assert done == [True]
    assert coord.joined
    assert not coord.should_stop()


def test_the_first_error_replaces_a_clean_stop_and_every_join_raises_it():
    coord, first = fl.Coordinator(), KeyError("first")
    coord.request_stop()
    coord.request_stop(first)
    coord.request_stop(ValueError("second"))
    for call in coord.join, coord.join, coord.raise_requested_exception:
        with pytest.raises(KeyError) as caught:
            call()
        assert caught.value is first
    coord.clear_stop()
    assert not coord.joined
    assert not coord.wait_for_stop(0.001)
    coord.join()


def test_an_error_is_taken_as_a_triple_and_is_raised_if_it_comes_after_join():
    coord = fl.Coordinator()
    coord.join()
    try:
        raise KeyError("late")
    except KeyError:
        triple = sys.exc_info()
    with pytest.raises(KeyError, match="late"):
        coord.request_stop(triple)


def test_custom_clean_types_replace_the_default():
    coord = fl.Coordinator(clean_stop_exception_types=(KeyError,))
    with coord.stop_on_exception():
        raise KeyError
    assert coord.wait_for_stop()
    coord.raise_requested_exception()
    coord.request_stop(OutOfRangeError("end"))
    with pytest.raises(OutOfRangeError):
        coord.join()


def test_threads_that_outlive_the_grace_period_are_named():
    coord, release = fl.Coordinator(), threading.Event()
    stuck = started(release.wait)
    started(coord.request_stop)
    with pytest.raises(RuntimeError, match=stuck.name.split()[0]):
        coord.join([stuck], stop_grace_period_secs=0.01)
    coord.join([stuck], stop_grace_period_secs=0.01, ignore_live_threads=True)
    release.set()


def test_the_queue_closes_when_all_callables_have_ended():
    queue, coord = fl.FIFOQueue(2, "int64"), fl.Coordinator()
    runner = fl.QueueRunner(queue, [filler(queue, range(50)), filler(queue, range(50, 60))])
    assert len(runner.create_threads(coord, start=True)) == 2
    assert runner.create_threads(coord, start=True) == []
    assert sorted(queue) == list(range(60))
    coord.join()
    assert not coord.should_stop()


def test_with_stops_and_joins_blocked_runners_and_keeps_what_is_queued():
    queue = fl.FIFOQueue(3, "int64")
    runner = fl.QueueRunner(queue, [filler(queue, itertools.count())])
    fl.add_queue_runner(runner)
    fl.add_queue_runner(runner)
    with fl.Coordinator() as coord:
        threads = fl.start_queue_runners(coord)
        assert fl.start_queue_runners(coord) == []
        assert queue.dequeue() == 0
    assert [thread.is_alive() for thread in threads] == [False]
    rest = list(queue)
    assert rest == list(range(1, len(rest) + 1))


def test_with_swallows_the_end_of_input_and_nothing_else():
    with fl.Coordinator() as coord:
        raise OutOfRangeError("end")
    assert coord.joined
    with pytest.raises(KeyError), fl.Coordinator():
        raise KeyError


def test_a_failure_without_a_coordinator_reaches_the_consumer_after_the_elements():
    queue = fl.FIFOQueue(10, "int64")
    runner = fl.QueueRunner(queue, [filler(queue, failing_after(3))])
    runner.create_threads(start=True)[0].join()
    assert queue.dequeue_many(3).tolist() == [0, 1, 2]
    with pytest.raises(KeyError, match="broken"):
        queue.dequeue()
    assert [type(error) for error in runner.exceptions_raised] == [KeyError]


def test_a_failure_never_looks_like_the_end_in_any_queue():
    for _ in range(50):
        coord, queues = fl.Coordinator(), [fl.FIFOQueue(2, "int64") for _ in range(3)]
        bad, copy, unrelated = queues
        ops = [
            filler(bad, failing_after(3)),
            lambda bad=bad, copy=copy: copy.enqueue(bad.dequeue()),
            filler(unrelated, itertools.count()),
        ]
        for queue, op in zip(queues, ops, strict=True):
            fl.QueueRunner(queue, [op]).create_threads(coord, start=True)
        for queue in copy, unrelated:
            with pytest.raises(KeyError, match="broken"):
                list(queue)
        with pytest.raises(KeyError, match="broken"):
            coord.join()


def test_a_runner_that_starts_after_the_stop_closes_its_queue():
    queue, coord = fl.FIFOQueue(1, "int64"), fl.Coordinator()
    coord.request_stop()
    fl.QueueRunner(queue, [filler(queue, itertools.count())]).create_threads(coord, start=True)
    coord.join()
    assert list(queue) == []


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda q: fl.QueueRunner(q, []), ValueError, "enqueue_ops"),
        (lambda q: fl.QueueRunner(q, [None]), TypeError, "enqueue_ops"),
        (lambda q: fl.QueueRunner(q, print), TypeError, "enqueue_ops"),
        (lambda q: fl.QueueRunner([], [print]), TypeError, "queue"),
        (lambda q: fl.add_queue_runner(q), TypeError, "qr"),
        (lambda q: fl.start_queue_runners(q), TypeError, "coord"),
        (lambda q: fl.Coordinator(KeyError), TypeError, "exception classes"),
        (lambda q: fl.Coordinator().request_stop("why"), TypeError, "ex must"),
    ],
)
def test_wrong_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call(fl.FIFOQueue(1, "int64"))
