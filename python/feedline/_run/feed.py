"""A running stream."""

import atexit
import functools
import time
import weakref
from typing import Any

from feedline import _native
from feedline._io.storage import Storage
from feedline._plan.node import Node
from feedline._plan.rules import Rules
from feedline._plan.stages.reading import storage_of_names
from feedline._run import launch
from feedline._run.processes import WorkerPool
from feedline._run.stats import FeedStats, gather_stats
from feedline._state import saving
from feedline._state.fingerprint import Fingerprint

_live_feeds: "weakref.WeakValueDictionary[int, Feed]" = weakref.WeakValueDictionary()


class Feed(_native.Feed):
    """An iterator over a stream's elements, and a context manager. `Stream.start` makes one.

    Its threads stop at the end, at an error, on `close`, and when it is dropped. An error is raised
    again by every later call. Several threads may take from one feed.

    Examples:
        >>> stream = fl.from_rows(range(5)).batch(2)
        >>> with stream.start() as feed:
        ...     first, state = next(feed), feed.state_dict()
        >>> list(stream.start(state=state))
        [array([2, 3]), array([4])]
    """

    def __init__(
        self,
        node: Node,
        options: launch.Options,
        saved: dict[str, Any] | None,
        strict: bool,
        rules: Rules,
        workers: WorkerPool | None,
    ) -> None:
        launcher = launch.Launcher.of(node, options, workers)
        if saved is None:
            run = launch.Run(rules.normal_form(node), rules)
        else:
            from feedline._state.resuming import resume

            run = resume(saved, node, strict, launcher)
        self._options = options
        self._launch(run, launcher, workers)

    def _launch(self, run: launch.Run, launcher: launch.Launcher, lent: WorkerPool | None) -> None:
        builder, last = launcher.build(run)
        self._run = run._replace(seeds=builder.seeds)
        self._labels = builder.labels
        self._python: object = builder.python  # which has all that the core refers to weakly
        self._start_threads(builder.runtime, last, run.position)
        self._data = Fingerprint(run.node)  # while the threads get going

    def _start_threads(self, runtime: _native.Runtime, last: _native.Stage, position: Any) -> None:
        self._started = time.perf_counter()
        super().__init__(runtime, last, position, self._run.node.traits.collated, None)
        _live_feeds[id(self)] = self

    @functools.cached_property
    def _identity(self) -> saving.Body:
        return saving.identity(self._run, self._data)

    @functools.cached_property
    def _storage_of_names(self) -> Storage | None:
        """For a reader that takes its names from this feed."""
        return storage_of_names(self._run.node)

    def state_dict(self) -> dict[str, Any]:
        """The position after the last element delivered, as JSON for `Stream.start(state=)`."""
        return saving.sealed({**self._identity, "position": self._position()})

    def stats(self) -> FeedStats:
        """What each step has done, and what holds the feed back. It prints as a table."""
        elapsed = time.perf_counter() - self._started
        return gather_stats(self._labels, self._counters(), elapsed, self._options.num_threads)

    def close(self) -> None:
        """Stops the threads and frees the pools. `next` then raises `CancelledError`."""
        self._close()
        self._python = None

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
