"""From a plan to the stages that run it."""

from collections.abc import Sequence
from typing import NamedTuple

from feedline import _native
from feedline._base import arguments as check
from feedline._plan import legacy, passes
from feedline._plan.builder import Builder
from feedline._plan.node import Node
from feedline._run import resources
from feedline._run.processes import LINES_FOR_A_PROCESS, WorkerPool

_DEFAULT_PREFETCH = 2
_MAX_THREADS = 4096
_MAX_PROCESSES = 1024


class Options(NamedTuple):
    num_threads: int
    prefetch: int
    memory_limit: int | None
    num_processes: int

    @staticmethod
    def checked(
        num_threads: int | None, prefetch: int | None, memory_limit: int | None, num_processes: int
    ) -> "Options":
        return Options(
            check.optional_integer("num_threads", num_threads, 1, _MAX_THREADS)
            or resources.usable_cpus(),
            check.optional_integer("prefetch", prefetch, 1) or _DEFAULT_PREFETCH,
            check.optional_integer("memory_limit", memory_limit, 1),
            check.integer("num_processes", num_processes, 0, _MAX_PROCESSES),
        )


def build(
    node: Node,
    seeds: Sequence[int | None],
    *,
    rules: int,
    options: Options,
    workers: WorkerPool | None,
    probe: _native.Probe | None = None,
) -> tuple[Builder, _native.Stage]:
    """Builds the stages, and gives the last. Any `workers` are then ready for them."""
    # A thread that waits for a process does nothing else.
    waiting_threads = LINES_FOR_A_PROCESS * options.num_processes if workers else 0
    runtime = _native.Runtime(
        options.num_threads + waiting_threads,
        options.prefetch,
        options.memory_limit or resources.default_memory_limit(),
        None if options.memory_limit else resources.usable_memory(),
        workers is not None,
        probe,
    )
    builder = Builder(runtime, seeds, workers)
    last = (legacy if rules == 1 else passes).prepare(node).build(builder).stage
    if workers is not None:
        workers.get_ready(options.num_processes)
    return builder, last
