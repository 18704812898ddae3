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
from dataclasses import dataclass

from feedline import _native
from feedline._base import arguments
from feedline._run.generators import Generators, States, numpy_bits

Work = Callable[[], None]

_POLL_SECONDS = 0.0002
_LONGEST_DELAY = 0.1  # of a feed's first call, until its consumer waits
_LONGEST_WAIT = 1.0  # for other calls, which may be waiting for this one
_LONGEST_C_CALL = 0.02  # after which a main thread that runs no Python counts as standing still
_TORCH = 2


class Verdict(enum.Enum):
    INNOCENT = enum.auto()
    FALSE_ALARM = enum.auto()
    SUSPECT = enum.auto()  # of work that cannot be repeated
    DRAWS = enum.auto()


@dataclass(eq=False)
class _Run:
    work: Work | None  # None if it cannot be repeated
    before: States
    moment: int
    began_still: bool
    repairs: int
    has_ended: bool = False


class _Watch:
    """One for the process, as the generators are."""

    def __init__(self) -> None:
        self._generators = Generators()
        self._runs: dict[_Run, int] = {}  # oldest first, each with its thread
        self._trial = threading.Lock()
        self._repairs = 0  # each of which hides draws from the runs that it falls into
        self._begun = 0

    def judge(self, work: Work, program: _native.Program, is_moot: Callable[[], bool]) -> Verdict:
        """Does `work`, maybe more than once. `is_moot` says if another thread has seen it draw."""
        run = self._begin(work, program)
        try:
            if self._is_clean(run, work):
                return Verdict.INNOCENT
            with _holding(program), self._trial:
                return Verdict.DRAWS if is_moot() else self._try_again(work, program)
        finally:
            del self._runs[run]

    def judge_once(self, work: Work, program: _native.Program, is_first: bool) -> Verdict:
        """For a step of a generator, most of which draw in their first if they ever do."""
        with _holding(program) if is_first else contextlib.nullcontext():
            if is_first:
                _await_stillness(program)
            run = self._begin(None, program)
            begun, was_alone = self._begun, len(self._runs) == 1
            try:
                if self._is_clean(run, work):
                    return Verdict.INNOCENT
                # PyTorch draws without the GIL, and so even while its caller runs no Python.
                only_torch = self._generators.marks()[:_TORCH] == run.before.marks[:_TORCH]
                is_ours = program.moment() == run.moment and (
                    run.began_still or is_first or (program.is_main() and not only_torch)
                )
                if not is_ours:
                    return Verdict.SUSPECT if is_first else Verdict.FALSE_ALARM
                self._repair(run.before)
                return Verdict.DRAWS if was_alone and self._begun == begun else Verdict.SUSPECT
            finally:
                del self._runs[run]

    def random_bytes(self, count: int) -> bytes:
        """An op that is called without a seed counts as a draw."""
        is_watched = threading.get_ident() in list(self._runs.values())
        return random.randbytes(count) if is_watched else os.urandom(count)

    def _begin(self, work: Work | None, program: _native.Program) -> _Run:
        if self._trial.locked() and self._trial.acquire(timeout=_LONGEST_WAIT):
            self._trial.release()
        for _ in range(2):  # asking for new states lets the program run
            moment, is_still, repairs = program.moment(), program.is_waiting(), self._repairs
            run = _Run(work, self._generators.now(), moment, is_still, repairs)
            if program.moment() == moment:
                break
        self._runs[run] = threading.get_ident()
        self._begun += 1
        return run

    def _is_clean(self, run: _Run, work: Work) -> bool:
        try:
            work()
        finally:
            run.has_ended = True
        return self._generators.marks() == run.before.marks and self._repairs == run.repairs

    def _try_again(self, work: Work, program: _native.Program) -> Verdict:
        _wait(lambda: all(run.has_ended for run in list(self._runs)), program, _LONGEST_WAIT)
        suspects = [
            run for run in list(self._runs) if run.has_ended and run.repairs == self._repairs
        ]
        while True:
            _await_stillness(program)
            moment, found = program.moment(), self._generators.now()
            work()
            if self._generators.marks() == found.marks:
                return Verdict.FALSE_ALARM
            if program.moment() == moment and (program.is_main() or program.is_waiting()):
                self._give_back(suspects, found, moment)
                return Verdict.DRAWS
            suspects.append(_Run(work, found, moment, False, self._repairs))

    def _give_back(self, suspects: list[_Run], found: States, moment: int) -> None:
        """Undoes the draws of the trial, and those of `suspects` unless the program drew too."""
        if not suspects:
            return self._repair(found)
        first = suspects[0]
        self._repair(first.before)
        if first.began_still and first.moment == moment:
            return
        for run in suspects:
            if run.work is not None:
                run.work()
        replayed = self._generators.now()
        for which in range(len(found.marks)):
            (first.before if replayed.agrees_with(found, which) else found).restore(which)

    def _repair(self, states: States) -> None:
        self._repairs += 1
        states.restore()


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
        program.moment()  # which ends the wait if the feed is closed
        time.sleep(_POLL_SECONDS)


watch = _Watch()
os.register_at_fork(after_in_child=watch.__init__)  # type: ignore[misc]
# A child must not inherit it from a thread that was looking.
_lock = numpy_bits().lock
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)
if arguments.random_bytes is os.urandom:  # as it is in any process but a worker
    arguments.random_bytes = watch.random_bytes
