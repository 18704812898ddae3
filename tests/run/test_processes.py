"""Users' Python in worker processes."""

import os
import random
import re
import signal
import threading
import time
import traceback
from pathlib import Path

import numpy as np
import pytest
from growth import MB, assert_stays_within, measures_memory
from support import ID, assert_resumes, numbers, run, run_python, until_error, write_shards

import feedline as fl

TWO = {"num_processes": 2}


def global_draws(_):
    return [random.random(), np.random.rand()]


class Noise:
    def __len__(self):
        return 40

    def __getitem__(self, number):
        return {"number": number, "noise": global_draws(0)}


def test_every_kind_of_value_goes_there_and_back(workers):
    def element(n):
        return {
            "small": (np.float16(n), b"", "é", np.zeros((0, 3))),
            "large": np.arange(50_000 * n).reshape(-1, 2)[::-1],
            "whole": np.full(30_000, n, np.complex64),
            "text": np.array([b"x" * 20_000, b"\0"], object),
            "ragged": fl.Ragged(np.arange(3), [0, 1, 3]),
            "empty": {},
        }

    stream = numbers(4).map(element).map(lambda row: row)
    assert run(workers(stream), **TWO) == run(stream)


def test_a_reused_buffer_is_copied_in_time(workers):
    buffer = np.zeros(9000)

    def fill(number):
        buffer[:] = number
        return buffer

    stream = fl.from_rows({"a": np.arange(99), "b": -np.arange(99)}).map(fill, key=["a", "b"])
    assert [(row["a"][-1], row["b"][0]) for row in workers(stream).start(**TWO)] == [
        (i, -i) for i in range(99)
    ]


def test_global_generators_are_seeded_from_the_element(workers):
    stream = (
        fl.from_rows(Noise(), num_epochs=2, seed=0)
        .filter(lambda _: random.random() < 0.8)
        .flat_map(lambda row: (row | {"child": global_draws(0)} for _ in range(2)))
        .map(
            lambda row: row | {"map": global_draws(0)}, lambda row: row | {"next": global_draws(0)}
        )
    )
    rows = assert_resumes(workers(stream), every=30, **TWO)
    stream._workers = None
    assert rows == run(stream, num_processes=1) == run(stream, num_processes=3)
    draws = [x for row in rows for key in ("child", "map", "next") for x in row[key]]
    draws += [x for row in rows[::2] for x in row["noise"]]
    assert len(set(draws)) == len(draws) > 500


def test_keys_of_one_map_share_the_global_draws(workers):
    rows = run(
        workers(fl.from_rows({"a": [1, 2], "b": [3, 4]}).map(global_draws, key=["a", "b"])), **TWO
    )
    assert rows[0]["a"] == rows[0]["b"] != rows[1]["a"]


@pytest.mark.timeout(600)
def test_other_libraries_transforms_repeat_and_resume():
    timm_data = pytest.importorskip("timm.data")
    from images import picture
    from PIL import Image
    from torchvision.transforms import v2

    theirs = timm_data.create_transform(
        16, is_training=True, auto_augment="rand-m9-mstd0.5-inc1", re_prob=0.5
    )
    jitter = v2.Compose([v2.RandomAffine(30), v2.RandomErasing()])
    stream = fl.from_rows([picture()] * 12, seed=0).map(Image.fromarray, theirs, jitter).batch(3)
    with stream.start(num_processes=1) as feed:
        first, state = next(feed), feed.state_dict()
        rest = [batch.tolist() for batch in feed]
    assert len({row.tobytes() for row in first}) == 3
    assert run(stream, state=state, num_processes=3) == rest


def test_torch_is_seeded_even_if_the_callable_imports_it():
    pytest.importorskip("torch")
    program = """
        import feedline as fl  # and no guard

        def draw(_):
            import torch
            return torch.rand(()), torch.get_num_threads()

        stream = fl.from_rows([0, 0], seed=0).map(draw)
        with stream.start(num_processes=1) as feed:
            both = list(feed)
        assert list(stream.skip(1).start(num_processes=1)) == both[1:]
        print(both[0] != both[1], both[0][1])
    """
    assert run_python(program) == "True 1\n"


class PickyError(Exception):
    def __init__(self, *, code):
        super().__init__(f"code {code}")
        self.code, self.lock = code, None


def test_an_exception_comes_as_itself_in_its_place(tmp_path, workers):
    def fails_at_70(number):
        if number == 70:
            raise PickyError(code=7)
        return number

    rows = (
        fl.read_tfrecords(write_shards(tmp_path, [50, 50]))
        .parse_example(ID)
        .map(fails_at_70, key="id")
    )
    delivered, error = until_error(workers(rows), **TWO)
    assert (len(delivered), type(error), error.code) == (70, PickyError, 7)
    assert error.__notes__ == until_error(rows)[1].__notes__
    assert "in fails_at_70" in "".join(traceback.format_exception(error))
    assert len(run(workers(rows.skip_errors()), **TWO)) == 99


def test_trouble_with_the_machine_is_not_skipped(workers):
    def fails(_):
        raise RuntimeError("wrapped") from ConnectionError()

    assert type(until_error(workers(numbers(3).map(fails).skip_errors()), **TWO)[1]) is RuntimeError
    assert "cannot be pickled" in str(
        until_error(workers(numbers(3).map(lambda _: threading.Lock())), **TWO)[1]
    )


def test_a_generator_s_children_come_before_its_error_and_as_they_are_needed(workers):
    def children(_):
        yield from range(3)
        raise KeyError

    delivered, error = until_error(workers(numbers(2).flat_map(children)), **TWO)
    assert (delivered, type(error)) == ([0, 1, 2], KeyError)
    endless = numbers(9).flat_map(lambda _: (np.full(10_000, i) for i in range(10**9))).take(300)
    assert [row[0] for row in workers(endless).start(memory_limit=50 * MB, **TWO)] == list(
        range(300)
    )


@pytest.mark.parametrize(
    ("die", "fate"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "SIGKILL"),
        (lambda: os.kill(os.getpid(), signal.SIGABRT), "SIGABRT"),
        (lambda: os._exit(3), "status 3"),
    ],
)
def test_a_death_names_the_record_and_is_never_skipped(tmp_path, die, fate):
    rows = fl.read_tfrecords(write_shards(tmp_path, [900])).parse_example(ID)
    delivered, error = until_error(
        rows.map(lambda row: die() if row["id"] == 700 else row).skip_errors(), **TWO
    )
    assert [row["id"] for row in delivered] == list(range(700))
    assert type(error) is fl.errors.FailedPreconditionError
    assert fate in str(error)
    assert (error.path, error.record) == (f"{tmp_path}/shard-000", 700)


def test_only_the_thread_that_calls_can_take_a_fatal_signal():
    """Otherwise the call returns after `os.kill`, and may even answer before the worker dies."""

    def open_threads(_):
        def is_open(thread):
            blocked = re.search(r"SigBlk:\s*(\w+)", (thread / "status").read_text())[1]
            return not int(blocked, 16) >> (signal.SIGABRT - 1) & 1

        threads = filter(is_open, Path("/proc/self/task").iterdir())
        return [int(thread.name) == threading.get_native_id() for thread in threads]

    assert run(numbers(1).map(open_threads), **TWO) == [[True]]


def exit_at(*rows):
    return lambda row: os._exit(1) if row in rows else row


@pytest.mark.parametrize("processes", [1, 3])
@pytest.mark.parametrize(
    "stages",
    [
        lambda rows, crash: rows.map(crash),
        lambda rows, crash: rows.filter(lambda row: crash(row) >= 0),
        lambda rows, crash: rows.flat_map(lambda row: [crash(row)]),
        lambda rows, crash: rows.map(abs).map(fl.ops.Clip(0)).map(crash),
    ],
    ids=["map", "filter", "flat_map", "second map"],
)
def test_the_rows_that_died_with_the_guilty_one_are_delivered(stages, processes):
    stream = stages(fl.from_rows(np.arange(3000)), exit_at(1021, 1022, 1100)).batch(4)
    delivered, error = until_error(stream, num_processes=processes, num_threads=4)
    assert delivered == np.arange(1020).reshape(-1, 4).tolist()
    assert error.record == 1021


@pytest.mark.parametrize("stage", ["map", "flat_map"])
def test_where_every_row_crashes_few_workers_die_and_a_guilty_row_is_named(tmp_path, stage):
    def crash(row):
        if row >= 500:
            (tmp_path / str(row)).touch()
            os._exit(1)
        return [row]

    stream = getattr(fl.from_rows(range(50_000)), stage)(crash).batch(1000)
    _, error = until_error(stream, num_threads=4, **TWO)
    guilty = {int(path.name) for path in tmp_path.iterdir()}
    assert len(guilty) <= 8 + 2
    assert int(re.findall(r"record (\d+)", str(error))[-1]) in guilty


def large_children(row):
    """More than a worker sends at a time."""
    return [np.full(MB // 8, np.random.randint(1000) + 1000 * row) for _ in range(4)]


@pytest.mark.parametrize("processes", [1, 3])
def test_children_that_a_dead_worker_still_held_are_made_again(processes):
    def first_numbers(crash):
        stream = fl.from_rows(range(40), seed=0).flat_map(lambda row: large_children(crash(row)))
        return stream.map(fl.ops.PadOrTrim(1)).batch(4)

    options = {"num_processes": processes, "num_threads": 8}
    delivered, error = until_error(first_numbers(exit_at(30)), **options)
    assert (delivered, error.record) == (run(first_numbers(exit_at()), **options)[:30], 30)


@pytest.mark.parametrize("children", [lambda row: [[1000 * row]] * 4, large_children])
def test_a_crash_in_work_ahead_that_nobody_takes_is_no_error(children):
    rows = fl.from_rows(range(99)).filter(lambda row: exit_at(25)(row) >= 0).take(24)
    with rows.flat_map(children).start(num_processes=1, num_threads=4) as feed:
        assert [child[0] // 1000 for child in feed] == np.arange(24).repeat(4).tolist()


def test_what_cannot_be_pickled_or_loaded_is_named():
    lock = threading.Lock()

    def locked(x):
        with lock:
            return x

    with pytest.raises(TypeError, match="locked cannot be pickled"):
        numbers(3).map(abs, locked).start(**TWO)

    class Unloadable:
        __call__ = abs

        def __reduce__(self):
            return int, ("no number",)

    _, error = until_error(numbers(3).map(Unloadable()).skip_errors(), num_processes=1)
    assert "cannot load" in str(error)


def test_a_loader_sends_a_data_set_once_for_each_pass_and_leaves_no_worker():
    loaders = pytest.importorskip("feedline.torch", exc_type=ImportError)

    class Counting:
        pickled = 0

        def __len__(self):
            return 60

        def __getitem__(self, _):
            time.sleep(0.002)
            return os.getpid()

        def __getstate__(self):
            Counting.pickled += 1
            return {}

    loader = loaders.Loader(fl.from_rows(Counting()).batch(4), **TWO)
    next(iter(loader))  # and leaves work under way
    workers = {int(pid) for _ in range(3) for batch in loader for pid in batch}
    assert Counting.pickled == 4
    assert not any(os.path.exists(f"/proc/{pid}") for pid in workers)


def test_statistics_advise_processes_and_then_count_their_time():
    stream = numbers(60).map(lambda x: time.sleep(0.005) or x)
    with stream.start(num_threads=1) as feed:
        list(feed)
        assert "pass num_processes" in feed.stats().advice
    with stream.start(**TWO) as feed:
        list(feed)
        step = feed.stats().steps[-1]
    assert (step.elements, step.held_gil, step.in_processes) == (60, False, True)
    assert step.busy_seconds >= 0.3


@measures_memory
def test_large_results_stay_within_the_budget(workers):
    sizes = fl.from_rows([1] * 2000 + [4 * MB] * 200).map(lambda size: np.ones(size, np.uint8))
    assert_stays_within(workers(sizes), 2100, num_threads=2, prefetch=100, **TWO)


def test_an_op_inside_a_callable_repeats(workers):
    stream = numbers(30, seed=0).map(lambda _: fl.ops.RandomFlip()(np.eye(2))[0, 0])
    assert run(workers(stream), **TWO) == run(stream, **TWO) != [1] * 30
