"""Starting and ending actors."""

import functools
import math
from typing import Any

import ray

from feedline._run.actors.actor import Actor
from feedline._run.processes import WorkerPool
from feedline.errors import FailedPreconditionError
from feedline.ray import Workers


class Hiring:
    """For one feed. Ray ends an actor once nothing refers to it, as when the trainer has died.

    Args:
        lent: A loader's, which keeps the actors from one feed to the next.
    """

    def __init__(self, workers: Workers, lent: WorkerPool | None) -> None:
        if not ray.is_initialized():
            raise FailedPreconditionError("workers need a Ray cluster; call ray.init() first")
        self.workers = workers
        self._idle = lent.idle_actors if lent else None

    def cpus_of_each(self) -> int:
        """Those that it reserves, or else an even share of the cluster's."""
        share = ray.cluster_resources().get("CPU", 0) // self.workers.count
        return max(math.ceil(self.workers.actor_options.get("num_cpus") or share), 1)

    def hire(self) -> Any:
        if self._idle:
            return self._idle.pop()
        options = {"scheduling_strategy": "SPREAD", **self.workers.actor_options}
        return _actor_class().options(**options).remote()

    def dismiss(self, actor: Any) -> None:
        if not ray.is_initialized():
            return
        if self._idle is None:
            ray.kill(actor)
        else:
            actor.close.remote()
            self._idle.append(actor)


@functools.cache
def _actor_class() -> Any:
    return ray.remote(Actor)
