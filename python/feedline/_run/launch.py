"""From a plan to the stages that run it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from feedline import _native
from feedline._base import arguments as check
from feedline._io.disk_cache import cache_in, checked_cache
from feedline._plan.builder import Builder
from feedline._plan.changes import Progress
from feedline._plan.node import Node
from feedline._plan.passes import lower
from feedline._plan.rules import Rules
from feedline._run import resources
from feedline._run.processes import LINES_FOR_A_PROCESS, FeedWorkers, WorkerPool

_DEFAULT_PREFETCH = 2
_MAX_THREADS = 4096
_MAX_PROCESSES = 1024
_MOST_DEFAULT_PROCESSES = 32


class Run(NamedTuple):
    """All that the output of a feed follows from."""

    node: Node  # in the normal form of `rules`
    rules: Rules
    seeds: Sequence[int | None] = ()  # that were drawn
    position: dict[str, Any] | None = None


class Options(NamedTuple):
    num_threads: int
    prefetch: int
    memory_limit: int | None
    num_processes: int | None
    disk_cache: str | None
    disk_cache_limit: int | None

    @staticmethod
    def checked(
        num_threads: int | None = None,
        prefetch: int | None = None,
        memory_limit: int | None = None,
        num_processes: int | None = None,
        disk_cache: Any = None,
        disk_cache_limit: int | None = None,
    ) -> "Options":
        return Options(
            check.optional_integer("num_threads", num_threads, 1, _MAX_THREADS)
            or resources.usable_cpus(),
            check.optional_integer("prefetch", prefetch, 1) or _DEFAULT_PREFETCH,
            check.optional_integer("memory_limit", memory_limit, 1),
            check.optional_integer("num_processes", num_processes, 0, _MAX_PROCESSES),
            *checked_cache(disk_cache, disk_cache_limit),
        )


class Launcher(NamedTuple):
    """Builds the stages of a feed, and of the probes that go before it."""

    options: Options
    workers: WorkerPool | None

    @staticmethod
    def of(node: Node, options: Options, lent: WorkerPool | None) -> "Launcher":
        if options.num_processes == 0 or not any(stage.runs_python() for stage in node.stages()):
            return Launcher(options, None)
        # A new pool serves the probes too, and then only the feed's stages keep its processes.
        return Launcher(options, lent or WorkerPool())

    def build(
        self,
        run: Run,
        probe: _native.Probe | None = None,
        gauged: Sequence[int] = (),
        lanes: slice = slice(None),
    ) -> tuple[Builder, _native.Stage]:
        """Gives the last stage. Any workers are then ready for it. `lower` has the arguments."""
        options, workers = self
        processes = options.num_processes or min(options.num_threads, _MOST_DEFAULT_PROCESSES)
        uses_processes = workers is not None and (
            bool(options.num_processes) or any(one.reads_data_set() for one in run.node.stages())
        )
        # A thread that waits for a process does nothing else.
        waiting_threads = LINES_FOR_A_PROCESS * processes if uses_processes else 0
        runtime = _native.Runtime(
            options.num_threads + waiting_threads,
            options.prefetch,
            options.memory_limit or resources.default_memory_limit(),
            None if options.memory_limit else resources.usable_memory(),
            uses_processes,
            probe,
            cache_in(options.disk_cache, options.disk_cache_limit),
        )
        root, seed_count = lower(run.node, run.rules, gauged, lanes)
        seeds = [*run.seeds, *[None] * seed_count][:seed_count]
        placer = None
        if any(stage.runs_python() for stage in run.node.stages()):
            from feedline._run.placement import Placer  # which other streams need not wait for

            own_workers = FeedWorkers(workers, processes) if workers else None
            placer = Placer(own_workers, bool(options.num_processes), run.rules.seeds_generators)
        builder = Builder(runtime, run.rules, seeds, placer)
        last = builder.build(root).stage
        if placer:
            placer.start()
        return builder, last

    def probe(self, run: Run, gauged: Sequence[int] = ()) -> tuple[Any, list[Progress]]:
        """Replays `run` to its position, and gives no element.

        Returns:
            That position with nothing left to replay at its end, and the progress of each of the
            `gauged`, which are places in `run.node.walk()`.
        """
        probe = _native.Probe()
        builder, last = self.build(run, probe, gauged)
        feed = _native.Feed(builder.runtime, last, run.position, False, None)
        try:
            next(feed, None)
        finally:
            feed._close()
        readings = [Progress(*one) for one in probe.readings()]
        return feed._position(), readings + [Progress()] * (len(gauged) - len(readings))
