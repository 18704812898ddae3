"""One producer thread and one consumer: feedline's FIFOQueue against `queue.Queue`."""

import queue
import statistics
import threading
import time

import numpy as np

import feedline as fl

CAPACITY, BATCH, ROUNDS = 1024, 256, 5
SINGLES, BATCHES = 100_000, 200
ROWS = np.random.default_rng(0).integers(0, 256, (BATCH, 3072), np.uint8)


def seconds(produce, consume):
    producer = threading.Thread(target=produce)
    start = time.perf_counter()
    producer.start()
    consume()
    producer.join()
    return time.perf_counter() - start


def singles(put, get):
    def produce():
        for number in range(SINGLES):
            put(number)

    def consume():
        for _ in range(SINGLES):
            get()

    return SINGLES / seconds(produce, consume)


def batches(put_rows, get_rows):
    def produce():
        for _ in range(BATCHES):
            put_rows(ROWS)

    def consume():
        for _ in range(BATCHES):
            get_rows(BATCH)

    return BATCHES * BATCH / seconds(produce, consume)


def feedline_singles():
    q = fl.FIFOQueue(CAPACITY, "int64", [[]])
    return singles(q.enqueue, q.dequeue)


def python_singles():
    q = queue.Queue(CAPACITY)
    return singles(q.put, q.get)


def feedline_batches():
    q = fl.FIFOQueue(CAPACITY, "uint8", [ROWS.shape[1:]])
    return batches(q.enqueue_many, q.dequeue_many)


def python_batches():
    q = queue.Queue(CAPACITY)

    def put_rows(rows):
        for row in rows:
            q.put(row)

    return batches(put_rows, lambda n: np.stack([q.get() for _ in range(n)]))


def compare(name, ours, theirs):
    rounds = [(ours(), theirs()) for _ in range(ROUNDS)]
    our_rate, their_rate = map(statistics.median, zip(*rounds, strict=True))
    print(f"{name}: {our_rate:,.0f}/s against {their_rate:,.0f}/s, {our_rate / their_rate:.1f}x")


if __name__ == "__main__":
    compare("single elements", feedline_singles, python_singles)
    compare("3 KB rows in batches", feedline_batches, python_batches)
