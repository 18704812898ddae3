"""Ways for a process to begin and end around feeds: python lifecycle.py SCENARIO FILE

Each must exit with status 0 and print nothing.
"""

import contextlib
import gc
import os
import random
import signal
import sys
import threading
import time
import warnings
import weakref

import numpy as np

import feedline as fl

SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def counting():
    return fl.slice_input_producer(np.arange(10**5), shuffle=False)


def from_file():
    return fl.read_tfrecords(sys.argv[2], num_epochs=None).parse_example().shuffle(9)


def busy(x):
    return x + sum(range(300)) * 0


def pause():
    time.sleep(random.uniform(0, 0.02))


def in_daemon(function, *arguments):
    def run():
        with contextlib.suppress(fl.errors.CancelledError):
            function(*arguments)

    threading.Thread(target=run, daemon=True).start()


def feed_threads():
    names = []
    for task in os.listdir("/proc/self/task"):
        with contextlib.suppress(OSError), open(f"/proc/self/task/{task}/comm") as comm:
            names.append(comm.read())
    return sum(name.startswith("feedline") for name in names)


def wait_for_threads_to_end():
    deadline = time.monotonic() + 20
    while feed_threads():
        assert time.monotonic() < deadline
        gc.collect()
        time.sleep(0.002)


@scenario
def exit_with_live_feeds():
    sys.feeds = [from_file().start(), counting().map(busy).filter(bool).batch(7).start()]
    next(sys.feeds[1])
    pause()


@scenario
def exit_with_blocked_daemons():
    empty, full = fl.FIFOQueue(1, "int64"), fl.FIFOQueue(1, "int64")
    in_daemon(empty.dequeue)
    in_daemon(full.enqueue_many, [[1, 2, 3]])
    in_daemon(next, fl.from_queue(empty).start())
    pause()


@scenario
def exit_with_busy_daemons():
    queue = fl.FIFOQueue(2, "int64")
    fl.QueueRunner(queue, [lambda: queue.enqueue(1)] * 2).create_threads(start=True)
    in_daemon(sum, queue)
    in_daemon(sum, counting().map(busy).start())
    in_daemon(lambda: [next(iter(counting().map(busy))) for _ in range(10**6)])
    pause()


@scenario
def exit_while_daemons_are_handed_errors():
    def ask_again(use):
        while True:
            with contextlib.suppress(fl.errors.Error):
                use()

    queue, feed = fl.FIFOQueue(1, "int64"), counting().start()
    queue.close()
    feed.close()
    sys.setswitchinterval(1e-5)  # so that they lose the GIL halfway through making an exception
    for use in (queue.dequeue, feed.get, lambda: fl.parse_single_example(b"\xff")) * 3:
        in_daemon(ask_again, use)
    pause()


@scenario
def exit_inside_a_callable():
    def spin(x):
        running.set()
        while True:
            time.sleep(0.0005)

    running = threading.Event()
    sys.feed = counting().map(spin).start(num_threads=2)
    running.wait()


def interrupted(wait):
    """Sends Ctrl-C during `wait`, and returns how long the answer took."""
    sent = []
    timer = threading.Timer(
        0.03, lambda: (sent.append(time.monotonic()), os.kill(os.getpid(), signal.SIGINT))
    )
    try:
        timer.start()
        wait()
    except KeyboardInterrupt:
        return time.monotonic() - sent[0]
    raise AssertionError("the wait ended by itself")


@scenario
def ctrl_c_during_each_wait():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gate = threading.Event()
    feed = counting().map(lambda x: gate.wait() and x).start()
    empty, full, names = (
        fl.FIFOQueue(9, "int64"),
        fl.FIFOQueue(1, "int64"),
        fl.FIFOQueue(1, "string"),
    )
    empty.enqueue(7)
    full.enqueue(7)
    reader = fl.TFRecordReader()
    waits = [
        feed.get,
        lambda: empty.dequeue_many(2),
        lambda: full.enqueue(8),
        lambda: reader.read(names),
    ]
    slowest = max(map(interrupted, [*waits, fl.Coordinator().wait_for_stop]))
    gate.set()
    names.enqueue(sys.argv[2])
    assert [next(feed), next(feed), empty.dequeue(), full.dequeue(), full.size()] == [0, 1, 7, 7, 0]
    assert reader.read(names)[0].endswith(b":0")
    if report := os.environ.get("FEEDLINE_LATENCIES"):
        with open(report, "a") as file:
            print(slowest, file=file)


@scenario
def ctrl_c_just_before_an_element_arrives():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    queue = fl.FIFOQueue(1, "int64")

    def interrupt_then_enqueue():
        time.sleep(0.03)
        os.kill(os.getpid(), signal.SIGINT)
        queue.enqueue(5)

    for make_wait in (lambda: queue.dequeue, lambda: fl.from_queue(queue).start().get):
        wait = make_wait()
        with contextlib.suppress(KeyboardInterrupt):
            in_daemon(interrupt_then_enqueue)
            wait()
            raise AssertionError("the wait was not interrupted")
        assert wait(timeout=20) == 5


@scenario
def fork_while_feeds_run():
    warnings.simplefilter("ignore", DeprecationWarning)  # Python's own, about threads
    feed, queue = counting().map(busy).batch(5).start(), fl.FIFOQueue(1, "int64")
    in_daemon(all, from_file().start())
    array = fl.TFRecordArray(sys.argv[2])
    first = array[0]
    pause()
    if (child := os.fork()) == 0:
        for use in (feed.get, feed.state_dict, queue.size):
            with contextlib.suppress(fl.errors.FailedPreconditionError):
                use()
                os._exit(1)
        del feed, use
        assert array[0] == first
        assert len(list(from_file().map(dict).take(500))) == 500
        return
    assert os.waitpid(child, 0)[1] == 0
    assert next(feed)[0] == 0


@scenario
def drop_mid_epoch():
    for stream in (from_file().batch(4, dynamic_pad=True), counting().filter(busy)):
        feed = stream.start(num_threads=3)
        next(feed)
        pause()
        del feed
        wait_for_threads_to_end()


@scenario
def drop_in_a_cycle():
    class Trainer:
        def __init__(self):
            self.feed = fl.from_generator(self.numbers).map(self.augment).start()

        def numbers(self):
            yield from range(10**9)

        def augment(self, x):
            return x

    trainer = weakref.ref(Trainer())
    pause()
    while trainer() is not None:
        gc.collect()
        time.sleep(0.001)
    wait_for_threads_to_end()


@scenario
def close_from_another_thread():
    for stream in (counting().map(busy), fl.from_queue(fl.FIFOQueue(1, "int64"))):
        feed = stream.start()
        threading.Timer(random.uniform(0, 0.02), feed.close).start()
        with contextlib.suppress(fl.errors.CancelledError):
            assert all(number == i % 10**5 for i, number in enumerate(feed))
            raise AssertionError("a close looked like the end")
    wait_for_threads_to_end()


@scenario
def close_from_its_own_callable():
    started = threading.Event()
    feed = counting().map(lambda x: started.wait() and x == 50 and feed.close() is None).start()
    started.set()
    with contextlib.suppress(fl.errors.CancelledError):
        list(feed)
        raise AssertionError("a close looked like the end")
    wait_for_threads_to_end()


@scenario
def two_threads_call_next():
    feed, seen = counting().take(3000).map(busy).start(), []
    other = threading.Thread(target=lambda: seen.extend(list(feed)))
    other.start()
    seen.extend(list(feed))
    other.join()
    assert sorted(seen) == list(range(3000))


def pid_after_a_while(number):
    if number > 0:
        time.sleep(1000)
    return os.getpid()


def children_of(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as children:
        return list(map(int, children.read().split()))


def start_with_workers():
    """A feed whose workers are stuck in a callable, and the ids of all its processes."""
    feed = counting().map(pid_after_a_while).start(num_processes=2)
    next(feed)
    (server,) = children_of(os.getpid())
    (prototype,) = children_of(server)
    while len(workers := children_of(prototype)) < 2:
        time.sleep(0.002)
    return feed, [server, prototype, *workers]


def is_running(pid):
    with contextlib.suppress(OSError), open(f"/proc/{pid}/stat") as stat:
        return stat.read().rpartition(")")[2].split()[0] != "Z"
    return False


def assert_nothing_is_left(workers):
    assert len(workers) == 4
    deadline = time.monotonic() + 20
    while any(map(is_running, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    for number in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            assert "feedline" not in os.readlink(f"/proc/self/fd/{number}").partition("memfd:")[2]


@scenario
def workers_end_with_their_feed():
    feed, workers = start_with_workers()
    pause()
    if random.random() < 0.5:
        feed.close()
    else:
        del feed
    assert not any(os.path.exists(f"/proc/{pid}") for pid in workers)  # not even a zombie
    assert_nothing_is_left(workers)


def kill_some_processes(which):
    feed, workers = start_with_workers()
    for pid in workers[which]:
        pause()
        with contextlib.suppress(ProcessLookupError):  # the feed may have ended at the first
            os.kill(pid, signal.SIGKILL)
    try:
        list(feed)
    except fl.errors.FailedPreconditionError as error:
        message = str(error)
    assert "SIGKILL" in message
    assert_nothing_is_left(workers)


@scenario
def a_worker_is_killed():
    kill_some_processes(slice(2, 4))


@scenario
def the_workers_prototype_is_killed():
    kill_some_processes(slice(1, 2))


@scenario
def the_fork_server_is_killed():
    kill_some_processes(slice(0, 1))


def end_a_parent_with(number):
    reader, writer = os.pipe()
    if (parent := os.fork()) == 0:
        os.setsid()
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        try:
            sys.feed, workers = start_with_workers()
            os.write(writer, bytes(np.array(workers)))
            list(sys.feed)
        except KeyboardInterrupt:
            sys.exit()
    os.close(writer)
    workers = np.frombuffer(os.read(reader, 64), int)
    pause()
    os.killpg(parent, number)
    os.waitpid(parent, 0)
    assert_nothing_is_left(workers)


@scenario
def workers_end_after_ctrl_c():
    end_a_parent_with(signal.SIGINT)


@scenario
def workers_end_after_their_parent_is_killed():
    end_a_parent_with(signal.SIGKILL)


if __name__ == "__main__":
    SCENARIOS[sys.argv[1]]()
