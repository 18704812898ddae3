"""Finding out whether a callable on a feed's thread draws from the global generators.

If they have not moved during a run of calls, its results stand. If they have, the program may have
moved them. So the run is tried again, alone, while the program stands still. What a callable is
found to have drawn is given back.
"""

import contextlib
import enum
import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from feedline import _native
from feedline._base import arguments
from feedline._run.generators import States, numpy_bits

Work = Callable[[], None]

_POLL_SECONDS = 0.0002
_LONGEST_DELAY = 0.1  # of a feed's first call, until its consumer waits
_LONGEST_WAIT = 1.0  # for other calls, which may be waiting for this one
_LONGEST_C_CALL = 0.02  # after which a main thread that runs no Python counts as standing still


class Verdict(enum.Enum):
    INNOCENT = enum.auto()
    FALSE_ALARM = enum.auto()
    SUSPECT = enum.auto()  # of work that cannot be repeated
    DRAWS = enum.auto()


class _Suspect(NamedTuple):
    run: _native.WatchedRun
    work: Work


class _Watch:
    """One for the process, as the generators are. The core has the part that each run needs."""

    def __init__(self) -> None:
        self._core = _native.Watch(States.now)
        self.reset()

    def reset(self) -> None:
        self._core.open = self._core.trials = 0
        self._suspects: list[_Suspect] = []
        self._trial = threading.Lock()

    def judge(
        self,
        work: Work,
        run: _native.WatchedRun | None,
        program: _native.Program,
        is_moot: Callable[[], bool],
    ) -> Verdict:
        """Does `work`, unless it was done in `run`, and maybe again.

        `is_moot` says whether another thread has seen the same callable draw.
        """
        if run is None and (run := self._moved_in(work, program)) is None:
            return Verdict.INNOCENT
        self._suspects.append(suspect := _Suspect(run, work))
        self._core.trials += 1
        try:
            with _holding(program), self._trial:
                return Verdict.DRAWS if is_moot() else self._try_again(work, program)
        finally:
            self._core.trials -= 1
            self._suspects.remove(suspect)

    def judge_once(
        self, work: Work, run: _native.WatchedRun | None, program: _native.Program, is_first: bool
    ) -> Verdict:
        """For a step of a generator, most of which draw in their first if they ever do."""
        with _holding(program) if is_first else contextlib.nullcontext():
            if is_first:
                _await_stillness(program)
            if run is None and (run := self._moved_in(work, program)) is None:
                return Verdict.INNOCENT
            is_still = program.moment() == run.moment
            with _holding(program):
                is_ours = is_still and (
                    run.began_still or is_first or _needs_python(run.before, program)
                )
                if not is_ours:
                    return Verdict.SUSPECT if is_first else Verdict.FALSE_ALARM
                self._repair(run.before)
            return Verdict.DRAWS if run.was_alone else Verdict.SUSPECT

    def random_bytes(self, count: int) -> bytes:
        """An op that is called without a seed counts as a draw."""
        return random.randbytes(count) if self._core.is_open_here() else os.urandom(count)

    def _moved_in(self, work: Work, program: _native.Program) -> _native.WatchedRun | None:
        _wait(lambda: self._core.trials == 0, program, _LONGEST_WAIT)
        run, is_clean = _watched(work, program)
        return None if is_clean else run

    def _try_again(self, work: Work, program: _native.Program) -> Verdict:
        _wait(lambda: self._core.open == 0, program, _LONGEST_WAIT)
        suspects = [one for one in self._suspects if one.run.repairs == self._core.repairs]
        suspects.sort(key=lambda one: one.run.number)
        while True:
            _await_stillness(program)
            trial, is_clean = _watched(work, program)
            if is_clean:
                return Verdict.FALSE_ALARM
            if program.moment() == trial.moment and (program.is_main() or program.is_waiting()):
                self._give_back(suspects, trial, program)
                return Verdict.DRAWS
            suspects.append(_Suspect(trial, work))

    def _give_back(
        self, suspects: list[_Suspect], trial: _native.WatchedRun, program: _native.Program
    ) -> None:
        """Undoes the draws of the trial, and those of `suspects` unless the program drew too."""
        first = suspects[0].run if suspects else trial
        self._repair(first.before)
        if first is trial or (first.began_still and first.moment == trial.moment):
            return
        for suspect in suspects:
            _watched(suspect.work, program)
        replayed = States.now()
        for which in range(len(replayed.saved)):
            (first if replayed.agrees_with(trial.before, which) else trial).before.restore(which)

    def _repair(self, states: States) -> None:
        self._core.repairs += 1
        states.restore()


def _watched(work: Work, program: _native.Program) -> tuple[_native.WatchedRun, bool]:
    """Also gives whether the generators have stayed as they were."""
    run = _native.WatchedRun(program)
    try:
        work()
    finally:
        is_clean = run.end()
    return run, is_clean


def _needs_python(before: States, program: _native.Program) -> bool:
    """Whether a main thread that has run no Python since `before` cannot have moved them so.

    PyTorch draws without the GIL. So does NumPy, but it keeps its lock until it has the GIL back.
    """
    lock = numpy_bits().lock
    if not (program.is_main() and lock.acquire(blocking=False)):
        return False
    lock.release()
    now = States.now()
    return not (now.agrees_with(before, 0) and now.agrees_with(before, 1))


@contextlib.contextmanager
def _holding(program: _native.Program) -> Iterator[None]:
    """Keeps the main thread from running Python, for a quarter of a second at a time."""
    program.hold()
    try:
        program.moment()
        yield
    finally:
        program.release()


def _await_stillness(program: _native.Program) -> None:
    _wait(program.is_waiting, program, _LONGEST_C_CALL if program.is_main() else float("inf"))


def await_consumer(program: _native.Program) -> None:
    """Ahead of a feed's first call, which is the likeliest to draw."""
    _wait(program.is_wanted, program, _LONGEST_DELAY)


def _wait(is_ready: Callable[[], bool], program: _native.Program, seconds: float) -> None:
    due = time.monotonic() + seconds
    while not is_ready() and time.monotonic() < due:
        program.require_running()
        program.moment()  # so that the main thread is held as soon as it runs
        time.sleep(_POLL_SECONDS)


watch = _Watch()
os.register_at_fork(after_in_child=watch.reset)
if arguments.random_bytes is os.urandom:  # as it is in any process but a worker
    arguments.random_bytes = watch.random_bytes
