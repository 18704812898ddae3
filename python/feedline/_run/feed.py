"""A running stream."""

import atexit
import functools
import time
import weakref
from typing import Any

from feedline import _native
from feedline._plan.node import Node
from feedline._run import launch, state
from feedline._run.processes import WorkerPool
from feedline._run.stats import FeedStats, gather_stats

_live_feeds: "weakref.WeakValueDictionary[int, Feed]" = weakref.WeakValueDictionary()


class Feed(_native.Feed):
    """An iterator over a stream's elements, and a context manager. `Stream.start` makes one.

    Its threads stop at the end, at an error, on `close`, and when it is dropped. An error is raised
    again by every later call. Several threads may take from one feed.
    """

    def __init__(
        self,
        node: Node,
        options: launch.Options,
        saved: dict[str, Any] | None,
        strict: bool,
        rules: int,
        workers: WorkerPool | None,
    ) -> None:
        if not (options.num_processes and any(one.runs_python() for one in node.walk())):
            workers = None
        elif workers is None:
            workers = WorkerPool()  # which the stages alone keep alive, so that it ends with them
        build = functools.partial(launch.build, options=options, workers=workers)
        seeds: list[int | None] = []
        position = None
        if saved is not None:
            from feedline._run.resuming import resume

            node, seeds, rules, position = resume(saved, node, strict, build)
        self._node, self._rules = node, rules
        builder, last = build(self._node, seeds, rules=self._rules)
        self._options = options
        self._labels = builder.labels
        self._seeds = builder.drawn_seeds
        self._functions = builder.functions
        self._started = time.perf_counter()
        super().__init__(builder.runtime, last, position)
        _live_feeds[id(self)] = self

    @functools.cached_property
    def _identity(self) -> dict[str, Any]:
        return state.identify(self._node)

    def state_dict(self) -> dict[str, Any]:
        """The position after the last element delivered, as JSON for `Stream.start(state=)`."""
        return state.save(self._identity, self._seeds, self._rules, self._position())

    def stats(self) -> FeedStats:
        """What each step has done, and what holds the feed back. It prints as a table."""
        elapsed = time.perf_counter() - self._started
        return gather_stats(self._labels, self._counters(), elapsed, self._options.num_threads)

    def close(self) -> None:
        """Stops the threads and frees the pools. `next` then raises `CancelledError`."""
        self._close()
        self._functions = []

    def __iter__(self) -> "Feed":
        return self

    def __enter__(self) -> "Feed":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a running Feed cannot be pickled; pickle its Stream and its state_dict()")


@atexit.register
def _stop_all_feeds() -> None:
    """No thread of a feed may ask for the GIL once the interpreter is being taken apart."""
    try:
        for reference in _live_feeds.valuerefs():
            if (feed := reference()) is not None:
                feed.close()
    finally:
        _native.refuse_further_entry()
