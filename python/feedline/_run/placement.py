"""Where the user's code runs: on the feed's threads, or in worker processes.

The output is that of one worker process wherever it runs. By default a data set goes to processes,
since it need not be safe on threads. A callable starts on the threads, under watch, and moves if it
draws from a global generator.
"""

import functools
import itertools
import threading
import types
import weakref
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

from feedline import _native
from feedline._base.pickling import Pickler
from feedline._plan.callables import Call, Function, Link, MeteredLink, Use
from feedline._run import watch
from feedline._run.own_generators import generators_of
from feedline._run.processes import FeedWorkers, Task

_INNOCENT = "it draws from no global generator"
_DRAWS = "it draws from a global generator"
_NEIGHBOUR_DRAWS = "it or a callable next to it draws from a global generator"
_MOST_FALSE_ALARMS = 8  # and beyond that, one for so many runs
_LOCKS_LOCK = threading.Lock()
_locks: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


class Placer:
    """For one feed, which keeps it, and with it all that the core refers to weakly.

    Args:
        workers: None keeps everything in this process, unwatched.
        is_told: Whether the user has asked for processes.
    """

    def __init__(self, workers: FeedWorkers | None, is_told: bool, seeds_generators: bool) -> None:
        self.may_use_processes = workers is not None
        self.program = _native.Program()
        self.has_called = False
        self._workers = workers
        self._is_told = is_told
        self._seeds_generators = seeds_generators
        self._calls: list[_PlacedCall] = []
        self._with_generators: dict[int, bool] = {}
        self._lock = threading.RLock()

    def place(self, call: Call) -> _native.Caller:
        caller = _native.Caller()
        is_exempt = call.links[0].link.use is Use.GENERATOR and not self._seeds_generators
        is_watched = self.may_use_processes and not is_exempt
        self._calls.append(_PlacedCall(self, call, _native.WeakCaller(caller), is_watched))
        return caller

    def start(self) -> None:
        """Call it once all are placed."""
        going = []
        for call in self._calls:
            first = call.links[0].link
            call.stay(_INNOCENT if self._workers else "num_processes is 0")
            if self._workers is None:
                continue
            if self._is_told and first.use is not Use.GENERATOR:
                going.append((call, "num_processes asks for it"))
            elif first.use is Use.DATA_SET:
                going.append((call, "a data set need not be safe on threads"))
            elif any(self._holds_generator(one.link) for one in call.links):
                going.append((call, "it has a generator of its own"))
        self._send(going, must_all_go=self._is_told)

    def move(self, call: "_PlacedCall", reason: str) -> None:
        """Its twins in other lanes go along, so that what they share is sent once."""
        with self._lock:
            twins = [one for one in self._calls if one.can_go() and one.code == call.code]
            self._send([(one, reason) for one in twins], must_all_go=False)

    def _holds_generator(self, link: Link) -> bool:
        if id(link.function) not in self._with_generators:
            self._with_generators[id(link.function)] = bool(generators_of(link))
        return self._with_generators[id(link.function)]

    def _send(self, going: Sequence[tuple["_PlacedCall", str]], must_all_go: bool) -> None:
        try:
            self._teach(going, must_all_go)
        except Exception:
            functions = {id(one.link.function): one.link for call, _ in going for one in call.links}
            errors = {key: _pickling_error(link, must_all_go) for key, link in functions.items()}
            for call, _ in going:
                call.note_obstacles(errors)
            self._teach([(call, why) for call, why in going if call.is_worth_sending()], False)

    def _teach(self, going: Sequence[tuple["_PlacedCall", str]], must_all_go: bool) -> None:
        if not going:
            return
        assert self._workers is not None
        tasks = [
            {span: self._workers.reserve() for span in call.spans_to_go()} for call, _ in going
        ]
        self._workers.teach(
            {
                task: call.task(span)
                for (call, _), own in zip(going, tasks, strict=True)
                for span, task in own.items()
            }
        )
        for (call, reason), own in zip(going, tasks, strict=True):
            call.go(own, reason, may_come_back=not must_all_go)


class _PlacedCall:
    """Its links run in spans, which are ranges of them: nearly always in a single one."""

    def __init__(
        self, placer: Placer, call: Call, caller: _native.WeakCaller, is_watched: bool
    ) -> None:
        self.links = call.links
        self.code = [_code_of(one.link.function) for one in call.links]
        self._placer = weakref.proxy(placer)
        self._call = call
        self._caller = caller
        self._is_watched = is_watched
        self._called = [self._as_called(one.link) for one in call.links]
        self._obstacles: dict[int, str] = {}  # that keep links in this process
        self._guards: list[Callable[[Any], bool]] = []
        self._version = 0  # of its parts
        self._has_run = False
        self._false_alarms = 0

    def can_go(self) -> bool:
        return self._is_watched and any(
            i not in self._obstacles and not one.whereabouts.in_processes
            for i, one in enumerate(self.links)
        )

    def is_worth_sending(self) -> bool:
        """What follows a data set that stays goes only once it is seen to draw."""
        return self.can_go() and not (
            not self._has_run and 0 in self._obstacles and self._is_of_data_set()
        )

    def spans_to_go(self) -> list[range]:
        return [span for span in self._spans(self._obstacles) if span.start not in self._obstacles]

    def task(self, span: range) -> Task:
        return Task([self.links[i].link for i in span], self._call.keys, self._form(span).name)

    def note_obstacles(self, errors: Mapping[int, Exception | None]) -> None:
        """Those of pickling, by the id of the function."""
        for index, (link, _, whereabouts) in enumerate(self.links):
            if (error := errors[id(link.function)]) is not None:
                whereabouts.reason = self._obstacles[index] = f"it cannot be pickled ({error})"

    def stay(self, reason: str) -> None:
        self.go({}, reason, may_come_back=False)

    def go(self, tasks: dict[range, _native.RemoteTask], reason: str, may_come_back: bool) -> None:
        """The links that no task has run in this process."""
        gone = {index for span in tasks for index in span}
        for index, (_, _, whereabouts) in enumerate(self.links):
            whereabouts.in_processes = index in gone
            whereabouts.reason = self._obstacles.get(index, reason)
        self._version += 1
        parts = []
        for span in self._spans(gone):
            guard = None
            if may_come_back if span in tasks else self._is_watched:
                method = _PlacedCall._come_back if span in tasks else _PlacedCall._guard
                guard = functools.partial(method, weakref.proxy(self), span, self._version)
                self._guards.append(guard)
            links = [self.links[i].link.to_native(self._called[i]) for i in span]
            calls = _native.Calls(links, self._call.keys, self._form(span), None)
            meters = [self.links[i].meter for i in span]
            parts.append(_native.Part(calls, meters, tasks.get(span), guard, self._placer.program))
        self._caller.set_parts(parts)

    def _as_called(self, link: Link) -> Function:
        if link.use is Use.DATA_SET and self._is_watched:
            return functools.partial(_call_alone, _lock_of(link.function), link.as_called())
        return link.as_called()

    def _is_of_data_set(self) -> bool:
        return self.links[0].link.use is Use.DATA_SET

    def _spans(self, marked: Container[int]) -> list[range]:
        """The runs of links that are all `marked`, or all not."""
        groups = itertools.groupby(range(len(self.links)), marked.__contains__)
        indices = [list(group) for _, group in groups]
        return [range(some[0], some[-1] + 1) for some in indices]

    def _form(self, span: range) -> _native.Form:
        return self._call.form if span.stop == len(self.links) else _native.Form.as_given

    def _come_back(self, span: range, version: int, error: BaseException) -> bool:
        if version == self._version:
            obstacle = f"a worker process cannot load it ({error.__cause__ or error})"
            self._obstacles = dict.fromkeys(range(len(self.links)), obstacle)
            self.stay(obstacle)
        return False

    def _guard(
        self, span: range, version: int, work: watch.Work, run: _native.WatchedRun | None, runs: int
    ) -> bool:
        placer = self._placer
        is_generator = self.links[0].link.use is Use.GENERATOR
        if not placer.has_called:
            watch.await_consumer(placer.program)
            placer.has_called = True
        if version != self._version and run is None:
            return False
        self._has_run = True
        if is_generator:
            verdict = watch.watch.judge_once(work, run, placer.program, is_first=runs == 1)
        else:
            verdict = watch.watch.judge(work, run, placer.program, lambda: version != self._version)
        if verdict is watch.Verdict.INNOCENT:
            return True
        if verdict is watch.Verdict.FALSE_ALARM:
            # A generator stays, since it may be taking its elements from somewhere for good.
            self._false_alarms += not is_generator
            if self._false_alarms > _MOST_FALSE_ALARMS + runs // _MOST_FALSE_ALARMS:
                placer.move(self, "the program's own draws could hide some of its")
            return True
        placer.move(self, _DRAWS if len(span) == 1 else _NEIGHBOUR_DRAWS)
        if version == self._version and verdict is watch.Verdict.DRAWS:
            raise _refusal([self.links[i] for i in span])
        return version == self._version


def _refusal(links: Sequence[MeteredLink]) -> TypeError:
    names = " or ".join(one.link.name() for one in links)
    return TypeError(
        f"{names} draws from the global generator of random, NumPy or PyTorch, which repeats only "
        f"in a worker process, but {links[0].whereabouts.reason}. Make that object on first use, "
        "and leave it out in __getstate__; or draw through random_map. "
        "With num_processes=0 it runs here, and does not repeat"
    )


def _pickling_error(link: Link, must_go: bool) -> Exception | None:
    sink = types.SimpleNamespace(write=lambda chunk: None)
    try:
        Pickler(sink, lambda buffer: None).dump(link.function)
    except Exception as error:
        if not must_go:
            return error
        raise TypeError(
            f"{link.name()} cannot be pickled, and so cannot go to a worker process: "
            f"{error}. Make that object on first use, or leave num_processes out"
        ) from error
    return None


def _call_alone(lock: Any, function: Function, argument: Any) -> Any:
    with lock:
        return function(argument)


def _code_of(function: Any) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "__code__", None) or id(function)


def _lock_of(data_set: Any) -> Any:
    """All feeds that read a data set in this process have the same."""
    with _LOCKS_LOCK:
        return _locks.setdefault(id(data_set), threading.RLock())
