"""The three eager queues."""

import random
import threading
import time

import numpy as np
import pytest

import feedline as fl
from feedline._base.background import in_background
from feedline.errors import (
    CancelledError,
    DeadlineExceededError,
    InvalidArgumentError,
    OutOfRangeError,
)

KINDS = {
    "fifo": lambda capacity: fl.FIFOQueue(capacity, "int64", [[]]),
    "padding": lambda capacity: fl.PaddingFIFOQueue(capacity, "int64", [[]]),
    "shuffle": lambda capacity: fl.RandomShuffleQueue(capacity, 0, "int64", [[]]),
}


@pytest.fixture(params=KINDS)
def new_queue(request):
    return KINDS[request.param]


def blocked(fn, *args):
    """Starts a call, and gives it time to line up."""
    future = in_background(fn, *args)
    time.sleep(0.1)
    assert not future.done()
    return future


def test_elements_come_out_in_order_as_they_went_in():
    queue = fl.FIFOQueue(5, ["float32", "string"])
    queue.enqueue(([1, 2], "é"))
    queue.enqueue_many((np.ones((2, 2)), [b"a\0", b""]))
    numbers, text = queue.dequeue()
    assert (numbers.tolist(), numbers.dtype, text) == ([1, 2], np.float32, "é".encode())
    numbers, texts = queue.dequeue_many(2)
    assert (numbers.shape, texts.dtype, texts.tolist()) == ((2, 2), object, [b"a\0", b""])
    assert numbers.flags.c_contiguous
    assert numbers.flags.writeable


def test_named_components_go_in_and_out_as_dicts():
    queue = fl.FIFOQueue(2, ["int32", "bool"], names=["n", "flag"])
    queue.enqueue({"flag": True, "n": 3})
    assert queue.dequeue() == {"n": 3, "flag": True}


def test_an_enqueue_copies_its_values():
    queue, rows = fl.FIFOQueue(4, "int64"), np.arange(6).reshape(2, 3)
    queue.enqueue(rows[:, 0])
    queue.enqueue_many(rows[:, ::-1])
    rows[:] = -1
    queue.close()
    assert [row.tolist() for row in queue] == [[0, 3], [2, 1, 0], [5, 4, 3]]


def test_a_closed_queue_hands_out_the_rest_and_takes_no_more(new_queue):
    queue = new_queue(5)
    queue.enqueue_many(np.array([1, 2, 3]))
    queue.close()
    queue.close()
    assert queue.is_closed()
    with pytest.raises(CancelledError):
        queue.enqueue(4)
    with pytest.raises(OutOfRangeError):
        queue.dequeue_many(4)
    assert queue.size() == 3
    assert sorted(queue.dequeue_up_to(4)) == [1, 2, 3]
    assert queue.dequeue_many(0).shape == (0,)
    for read in queue.dequeue, lambda: queue.dequeue_up_to(1):
        with pytest.raises(OutOfRangeError):
            read()


def test_close_wakes_a_waiting_consumer(new_queue):
    queue = new_queue(1)
    consumer = blocked(queue.dequeue)
    queue.close()
    assert isinstance(consumer.exception(), OutOfRangeError)


def test_waiting_enqueues_finish_after_close_and_before_the_end(new_queue):
    queue = new_queue(1)
    producer = blocked(queue.enqueue_many, np.array([1, 2, 3]))
    queue.close()
    assert sorted(queue) == [1, 2, 3]
    assert producer.exception() is None


def test_a_cancelling_close_keeps_what_had_fitted(new_queue):
    queue = new_queue(2)
    producer = blocked(queue.enqueue_many, np.array([1, 2, 3]))
    queue.close(cancel_pending_enqueues=True)
    assert isinstance(producer.exception(), CancelledError)
    assert sorted(queue) == [1, 2]


def test_the_first_error_replaces_a_clean_close_and_follows_the_elements(new_queue):
    queue, error = new_queue(2), KeyError("first")
    queue.enqueue(1)
    queue.close()
    queue.close(error=error)
    queue.close(error=ValueError("second"))
    assert queue.dequeue() == 1
    for read in queue.dequeue, lambda: queue.dequeue_up_to(2), lambda: list(queue):
        with pytest.raises(KeyError) as caught:
            read()
        assert caught.value is error


def test_a_timeout_loses_nothing(new_queue):
    queue = new_queue(3)
    with pytest.raises(TimeoutError):
        queue.dequeue(timeout=0)
    with pytest.raises(DeadlineExceededError) as caught:
        queue.enqueue_many(np.array([1, 2, 3, 4, 5]), timeout=0.01)
    assert caught.value.enqueued == 3
    with pytest.raises(DeadlineExceededError):
        queue.enqueue(9, timeout=0)
    for read in queue.dequeue_many, queue.dequeue_up_to:
        with pytest.raises(DeadlineExceededError):
            read(4, timeout=0.01)
    assert sorted(queue.dequeue_many(3)) == [1, 2, 3]


def test_the_capacity_stretches_to_fit_a_waiting_batch(new_queue):
    queue = new_queue(2)
    consumer = blocked(queue.dequeue_many, 7)
    queue.enqueue_many(np.arange(7))
    assert sorted(consumer.result()) == list(range(7))


def test_waiters_are_served_in_order_of_arrival():
    queue = fl.FIFOQueue(1, "int64")
    consumers = [blocked(queue.dequeue_many, 2), blocked(queue.dequeue), blocked(queue.dequeue)]
    queue.enqueue_many(np.arange(4))
    assert [consumer.result().tolist() for consumer in consumers] == [[0, 1], 2, 3]
    for values in [0, 1, 2], [3, 4], [5]:
        blocked(queue.enqueue_many, np.array(values))
    assert [queue.dequeue() for _ in range(6)] == list(range(6))


def test_without_shapes_a_batch_needs_rows_that_agree():
    queue = fl.FIFOQueue(3, "int64")
    for row in [1], [2, 3]:
        queue.enqueue(np.array(row))
    with pytest.raises(InvalidArgumentError, match="shape"):
        queue.dequeue_many(2)
    assert [queue.dequeue().tolist() for _ in range(2)] == [[1], [2, 3]]


def test_padding_goes_to_the_largest_of_each_batch():
    queue = fl.PaddingFIFOQueue(4, ["int32", "string"], [[None, None], [None]])
    queue.enqueue(([[1, 2]], ["a"]))
    queue.enqueue(([[3], [4]], ["b", "c"]))
    queue.enqueue(([[5]], ["d"]))
    numbers, texts = queue.dequeue_many(2)
    assert numbers.tolist() == [[[1, 2], [0, 0]], [[3, 0], [4, 0]]]
    assert texts.tolist() == [[b"a", b""], [b"b", b"c"]]
    assert queue.dequeue_many(1)[0].tolist() == [[[5]]]


def test_a_shuffle_queue_keeps_its_minimum_until_it_is_closed():
    queue = fl.RandomShuffleQueue(4, 2, "int64")
    queue.enqueue_many(np.array([1, 2, 3]))
    first = queue.dequeue()
    with pytest.raises(DeadlineExceededError):
        queue.dequeue(timeout=0)
    consumer = blocked(queue.dequeue_many, 5)
    queue.enqueue_many(np.array([4, 5, 6, 7, 8]))
    batch = consumer.result()
    queue.close()
    assert sorted([first, *batch, *queue]) == list(range(1, 9))


def test_a_seed_repeats_the_order():
    def order(seed):
        queue = fl.RandomShuffleQueue(50, 10, "int64", seed=seed)
        queue.enqueue_many(np.arange(50))
        queue.close()
        return list(queue)

    assert order(1) == order(1) != order(2)
    assert order(None) != order(None)


def test_a_queue_feeds_a_stream():
    queue = fl.FIFOQueue(5, "int64")
    queue.enqueue_many(np.arange(5))
    queue.close()
    assert [batch.tolist() for batch in fl.from_queue(queue).batch(3)] == [[0, 1, 2], [3, 4]]


def produce(queue, rng, first, accepted):
    while True:
        values = list(range(first, first + rng.randint(1, 6)))
        first += len(values)
        timeout = rng.choice([0, 1e-4, 1e-3])
        try:
            if len(values) == 1:
                queue.enqueue(values[0], timeout=timeout)
            else:
                queue.enqueue_many([values], timeout=timeout)
            accepted += values
        except DeadlineExceededError as error:
            accepted += values[: error.enqueued]
        except CancelledError:
            return


def consume(queue, rng, received):
    while True:
        read = rng.choice([None, queue.dequeue_many, queue.dequeue_up_to])
        timeout = rng.choice([0, 1e-4, 1e-3, None])
        try:
            received.extend(read(rng.randint(1, 9), timeout) if read else [queue.dequeue(timeout)])
        except DeadlineExceededError:
            pass
        except OutOfRangeError:
            if read != queue.dequeue_many:
                return


@pytest.mark.parametrize("seed", range(8))
def test_8_producers_and_8_consumers_lose_and_double_nothing(new_queue, seed):
    rng = random.Random(seed)
    queue, accepted, received = new_queue(rng.randint(1, 16)), [], []
    rngs = [random.Random(rng.random()) for _ in range(16)]
    workers = [in_background(produce, queue, rngs[i], i << 32, accepted) for i in range(8)]
    workers += [in_background(consume, queue, rngs[8 + i], received) for i in range(8)]
    enough = rng.randint(1, 2000)
    while len(received) < enough and not any(worker.done() for worker in workers):
        time.sleep(0.001)
    queue.close()
    assert [worker.exception() for worker in workers] == [None] * 16
    assert sorted(received) == sorted(accepted)


@pytest.mark.parametrize(
    ("make", "argument"),
    [
        (lambda: fl.FIFOQueue(0, "int32"), "capacity"),
        (lambda: fl.FIFOQueue(1.5, "int32"), "capacity"),
        (lambda: fl.FIFOQueue(1, []), "dtypes"),
        (lambda: fl.FIFOQueue(1, "longdouble"), "dtype"),
        (lambda: fl.FIFOQueue(1, ["int32", "int32"], shapes=[[1]]), "shapes"),
        (lambda: fl.FIFOQueue(1, "int32", shapes=[[None]]), "shapes"),
        (lambda: fl.FIFOQueue(1, "int32", names=["a", "b"]), "names"),
        (lambda: fl.FIFOQueue(1, ["int32", "int32"], names=["a", "a"]), "names"),
        (lambda: fl.PaddingFIFOQueue(1, "int32", None), "shapes"),
        (lambda: fl.RandomShuffleQueue(4, 4, "int32"), "min_after_dequeue"),
        (lambda: fl.RandomShuffleQueue(4, -1, "int32"), "min_after_dequeue"),
        (lambda: fl.FIFOQueue(1, "int32").dequeue_many(-1), r"\bn\b"),
        (lambda: fl.FIFOQueue(1, "int32").dequeue(timeout=-1), "timeout"),
        (lambda: fl.FIFOQueue(1, "int32").close(error="why"), "error"),
    ],
)
def test_wrong_arguments_are_named(make, argument):
    with pytest.raises((TypeError, ValueError), match=argument):
        make()


@pytest.mark.parametrize(
    ("method", "vals"),
    [
        ("enqueue", ([1, 2],)),
        ("enqueue", ([1, 2], 1.0, 1.0)),
        ("enqueue", {"a": [1, 2], "b": 1.0}),
        ("enqueue", ([1, 2, 3], 1.0)),
        ("enqueue", ([1, 1.7], 1.0)),
        ("enqueue", (np.array([1, 2**32]), 1.0)),
        ("enqueue", ([1, 2], "text")),
        ("enqueue", ([1, 2], None)),
        ("enqueue_many", ([[1, 2], [3, 4]], [1.0])),
        ("enqueue_many", ([[1, 2], [3, 4.5]], [1.0, 2.0])),
        ("enqueue_many", ([1, 2], 1.0)),
    ],
)
def test_wrong_values_are_refused_and_leave_the_queue_as_it_was(method, vals):
    queue = fl.FIFOQueue(4, ["int32", "float32"], [[2], []])
    queue.enqueue(([7.0, 8.0], 0.1))
    with pytest.raises((TypeError, ValueError), match="vals"):
        getattr(queue, method)(vals)
    queue.close()
    assert [(a.tolist(), b) for a, b in queue] == [([7, 8], np.float32(0.1))]


def test_a_batch_too_large_to_pad_leaves_its_elements_queued():
    queue, shapes = fl.PaddingFIFOQueue(2, "uint8", [[None, None]]), [(2**40, 0), (0, 2**40)]
    for shape in shapes:
        queue.enqueue(np.zeros(shape, np.uint8))
    with pytest.raises(InvalidArgumentError, match="no array can have"):
        queue.dequeue_many(2)
    assert [queue.dequeue(timeout=0).shape for _ in shapes] == shapes


@pytest.mark.parametrize("count", [1, 2])
def test_size_counts_what_a_waiting_enqueue_many_has_room_for(count):
    queue = fl.FIFOQueue(4, "int64", shapes=[[]])
    producer = threading.Thread(target=queue.enqueue_many, args=(np.arange(200),), daemon=True)
    producer.start()
    for first in range(0, 200, count):
        assert queue.dequeue_many(count).tolist() == list(range(first, first + count))
        assert queue.size() == min(4, 200 - first - count)
    producer.join()
