"""A running stream."""

import atexit
import functools
import time
import weakref
from typing import Any

from feedline import _native
from feedline._base import arguments as check
from feedline._plan import legacy, passes
from feedline._plan.builder import Builder
from feedline._plan.node import Node
from feedline._run import resources, state
from feedline._run.stats import FeedStats, gather_stats

_DEFAULT_PREFETCH = 2
_MAX_THREADS = 4096

_live_feeds: "weakref.WeakValueDictionary[int, Feed]" = weakref.WeakValueDictionary()


class Feed(_native.Feed):
    """An iterator over a stream's elements, and a context manager. `Stream.start` makes one.

    Its threads stop at the end, at an error, on `close`, and when it is dropped. An error is raised
    again by every later call. Several threads may take from one feed.
    """

    def __init__(
        self,
        node: Node,
        num_threads: int | None,
        prefetch: int | None,
        memory_limit: int | None,
        saved: dict[str, Any] | None,
        rules: int,
    ) -> None:
        self._node = node
        self._num_threads = (
            check.optional_integer("num_threads", num_threads, 1, _MAX_THREADS)
            or resources.usable_cpus()
        )
        limit = check.optional_integer("memory_limit", memory_limit, 1)
        runtime = _native.Runtime(
            self._num_threads,
            check.optional_integer("prefetch", prefetch, 1) or _DEFAULT_PREFETCH,
            limit or resources.default_memory_limit(),
            None if limit else resources.usable_memory(),
        )
        seeds, self._rules, position = (
            state.Resumption([], rules, None)
            if saved is None
            else state.load(saved, self._identity, node)
        )
        builder = Builder(runtime, seeds)
        last = (legacy if self._rules == 1 else passes).prepare(node).build(builder).stage
        self._labels = builder.labels
        self._seeds = builder.drawn_seeds
        self._functions = builder.functions
        self._started = time.perf_counter()
        super().__init__(runtime, last, position)
        _live_feeds[id(self)] = self

    @functools.cached_property
    def _identity(self) -> dict[str, Any]:
        return state.identify(self._node)

    def state_dict(self) -> dict[str, Any]:
        """The position after the last element delivered, as JSON for `Stream.start(state=)`."""
        return state.save(
            self._identity, state.Resumption(self._seeds, self._rules, self._position())
        )

    def stats(self) -> FeedStats:
        """What each step has done, and what holds the feed back. It prints as a table."""
        elapsed = time.perf_counter() - self._started
        return gather_stats(self._labels, self._counters(), elapsed, self._num_threads)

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
