"""By default the output is that of one worker process, wherever the user's code runs."""

import functools
import os
import random
import sys
import threading
import time
import types

import numpy as np
import pytest
from support import assert_resumes, numbers, run, until_error

import feedline as fl
from feedline.errors import FailedPreconditionError

torch = pytest.importorskip("torch")

DRAWS = {
    "random": lambda: random.random(),
    "a kept normal of random": lambda: random.gauss(0, 1),
    "NumPy": lambda: int(np.random.randint(1000)),
    "a kept normal of NumPy": lambda: np.random.randn(),
    "PyTorch": lambda: torch.randn(1).item(),
    "an op": lambda: int(fl.ops.RandomCrop(1)(np.arange(64, dtype="u1").reshape(8, 8))[0, 0]),
}


def seed_program():
    random.seed(1), np.random.seed(1), torch.manual_seed(1)
    return program_draws()


def program_draws():
    return random.gauss(0, 1), np.random.randn(), torch.randn(1).item()


def places(stream, **options):
    with stream.start(**options) as feed:
        list(feed)
        return {step.name: (step.in_processes, step.why) for step in feed.stats().steps if step.why}


class Items:
    def __init__(self, get, count=40, held=None):
        self.get, self.count, self.held = get, count, held

    def __len__(self):
        return self.count

    def __getitem__(self, number):
        return self.get(number)


def uses(draw):
    source = numbers(40, seed=0)
    return {
        "map": source.map(draw),
        "after a batch": source.batch(2).map(lambda pair: draw(pair[1])),
        "collate": source.batch(2, collate=lambda pair: draw(pair[1])),
        "filter": source.filter(lambda n: hash(draw(n)) % 3),
        "flat_map": numbers(2, seed=0).flat_map(lambda _: map(draw, range(40))),
        "generator": fl.from_generator(lambda: map(draw, range(40)), seed=0),
        "data set": fl.from_rows(Items(draw), seed=0),
    }


@pytest.mark.parametrize("rows", [range(40), [31]], ids=["always", "rarely"])
@pytest.mark.parametrize(
    ("use", "generator"),
    [*(("map", name) for name in DRAWS), *((use, "random") for use in list(uses(abs))[1:])],
)
def test_draws_are_those_of_one_process_and_leave_the_program_s_alone(
    use, generator, rows, workers
):
    draw = DRAWS[generator]
    stream = workers(uses(lambda n: draw() if n in rows else 1)[use])
    seed_program()
    expected_next = program_draws()
    seed_program()
    got = run(stream)
    assert program_draws() == expected_next
    assert got == run(stream, num_processes=1) == run(stream, num_processes=2)


def test_a_rare_draw_leaves_a_loop_that_draws_alone(workers):
    stream = workers(numbers(400, seed=0).map(lambda n: random.random() if n == 333 else 0.0))
    seed_program()
    expected = [torch.rand(1).item() for _ in range(400)], random.random()
    seed_program()
    got, drawn = zip(*((float(one), torch.rand(1).item()) for one in stream), strict=True)
    assert (list(drawn), random.random()) == expected
    assert list(got) == run(stream, num_processes=1)


@pytest.mark.parametrize("use", ["map", "flat_map", "generator", "data set"])
def test_what_draws_resumes(use, workers):
    assert assert_resumes(workers(uses(lambda _: random.random())[use]), every=17)


def test_a_generator_that_seeds_for_itself_gets_its_own_numbers(workers):
    def own():
        random.seed(5)
        return (random.random() for _ in range(3000))

    stream = fl.from_generator(own).map(lambda number: (number, random.random()))
    assert [number for number, _ in run(workers(stream), num_processes=1)] == list(own())


def test_a_callable_that_draws_nothing_stays_on_the_threads():
    assert set(run(numbers(50).map(lambda _: os.getpid()))) == {os.getpid()}
    assert set(run(fl.from_rows([{"a": 1}]).map(lambda _: os.getpid()))) == {os.getpid()}


@pytest.mark.parametrize("is_main", [True, False])
def test_the_program_s_draws_are_not_taken_for_a_callable_s(is_main):
    lock, results = threading.Lock(), []

    def slow(number):
        time.sleep(0.001)
        return number + lock.locked()

    def train():
        seed_program()
        for stream in numbers(60).map(slow), fl.from_generator(lambda: map(slow, range(60))):
            for number in stream:
                time.sleep(0.0005)
                results.append((number, program_draws()))

    thread = threading.Thread(target=train)
    train() if is_main else (thread.start(), thread.join())
    seed_program()
    assert results == [(number % 60, program_draws()) for number in range(120)]


@pytest.mark.parametrize("use", uses(abs))
def test_what_cannot_be_pickled_runs_here_and_is_refused_if_it_draws(use):
    lock = threading.Lock()
    assert run(uses(lambda n: lock.locked() + 1)[use])
    _, error = until_error(uses(lambda n: lock and random.random())[use].skip_errors(None))
    assert isinstance(error, TypeError)
    assert "draws from the global generator" in str(error)
    assert "cannot be pickled" in str(error)


def test_a_data_set_that_stays_is_read_by_one_thread_at_a_time():
    busy = threading.Lock()

    def read(number):
        assert busy.acquire(blocking=False)
        time.sleep(0.001)
        busy.release()
        return number

    rows = fl.from_rows(Items(read))
    assert run(fl.zip_streams((rows, rows.skip(1))).batch(2), num_threads=8)[0] == [[0, 1], [1, 2]]


def test_each_of_adjacent_callables_runs_where_it_can(workers):
    lock = threading.Lock()

    def held(row):
        return (*row, lock.locked())

    def noisy(row):
        return (*row, random.random())

    def free(row):
        return (*row, False)

    def chain(middle):
        rows = fl.from_rows(Items(lambda n: (n, random.random())), seed=0)
        return workers(rows.map(middle).map(noisy).flat_map(lambda row: [row] * 2))

    assert run(chain(held)) == run(chain(free), num_processes=1)
    found = places(chain(held))
    assert found["Items.__getitem__"] == (True, "a data set need not be safe on threads")
    assert found["map(noisy)"][0]
    assert not found["map(held)"][0]
    assert found["map(held)"][1].startswith("it cannot be pickled")


def test_a_data_set_that_a_worker_cannot_load_runs_here(monkeypatch, workers):
    module = types.ModuleType("made_at_run_time")
    exec("def get(number): return number", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    stream = workers(fl.from_rows(Items(module.get)))
    assert run(stream) == list(range(40))
    assert "cannot load" in places(stream)["Items.__getitem__"][1]
    with pytest.raises(ImportError, match="made_at_run_time"):
        run(stream, num_processes=1)


def test_stats_say_where_and_why(workers):
    stream = workers(numbers(9).filter(bool).map(lambda _: random.random()))
    assert places(stream) == {
        "filter(bool)": (False, "it draws from no global generator"),
        "map(<lambda>)": (True, "it draws from a global generator"),
    }
    assert set(places(stream, num_processes=0).values()) == {(False, "num_processes is 0")}


def test_processes_are_advised_only_for_a_callable_that_holds_the_gil():
    def advice(function):
        with numbers(64).map(function).batch(2).start(num_threads=4) as feed:
            list(feed)
            return feed.stats().advice

    assert "num_processes" in advice(lambda _: sum(range(300_000)))
    assert "num_processes" not in advice(lambda _: time.sleep(0.01) or 0)


def test_a_pass_takes_the_data_set_as_it_is_then():
    from feedline.torch import Loader

    items = Items(lambda number: number, 2)
    stream = fl.from_rows(items).batch(9)
    loader = Loader(stream)
    assert [batch.tolist() for batch in loader] == [[0, 1]]
    items.get, items.count = lambda number: -number, 3
    assert [batch.tolist() for batch in loader] == [[0, -1, -2]]
    loader = Loader(fl.from_rows(listed := [1]).batch(9))
    listed.append(2)
    assert [batch.tolist() for batch in loader] == [[1, 2]]
    with pytest.raises(FailedPreconditionError, match=r"had 2 rows .* now has 3"):
        stream.start()


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.random.default_rng(0).random,
        lambda: np.random.RandomState(0).randn,
        lambda: random.Random(0).random,
        lambda: functools.partial(torch.rand, (), generator=torch.Generator()),
        lambda: random.random,
    ],
)
@pytest.mark.parametrize("use", ["map", "data set"])
def test_a_generator_of_its_own_draws_apart_for_each_element(make, use, workers):
    draw = make()
    stream = workers(uses(lambda _: float(draw()))[use])
    got = run(stream)
    assert len(set(got)) == 40
    assert got == run(stream, num_processes=3)


@pytest.mark.parametrize("use", ["filter", "generator"])
def test_ranks_agree_on_what_draws_choose_even_without_a_seed(use, workers):
    chosen = {
        "filter": numbers(40).filter(lambda _: random.random() < 0.5),
        "generator": fl.from_generator(lambda: random.sample(range(40), 40)),
    }[use]
    left, right = (run(workers(chosen.shard(rank, 2))) for rank in (0, 1))
    assert left
    assert not set(left) & set(right)


def test_a_stage_that_draws_nothing_changes_no_draws(workers):
    rows = fl.from_rows([{"x": 1}] * 3, seed=0)
    plain, traced = (one.map(lambda _: random.random()) for one in (rows, rows.with_source()))
    assert run(workers(plain)) == run(workers(traced))
