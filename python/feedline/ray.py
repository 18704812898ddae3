"""Running a stream on the actors of a Ray cluster."""

from typing import Any

import ray  # noqa: F401, so that a missing Ray shows here

from feedline._base import arguments as check

__all__ = ["Workers"]

_MOST_WORKERS = 4096
_OURS_TO_SET = ("name", "get_if_exists", "lifetime", "max_restarts", "max_task_retries")


class Workers:
    """For `workers=` of `Stream.start` and the loaders. The output and the state stay the same.

    It only describes the actors. Each feed or loader starts its own, and ends them.

    Args:
        count: How many actors.
        **actor_options: Ray's, such as `num_cpus`, `resources` or `runtime_env`. By default the
            actors are spread over the nodes.

    Examples:
        >>> from feedline.ray import Workers
        >>> Workers(8, num_cpus=16)  # as in Loader(stream, workers=Workers(8, num_cpus=16))
        Workers(8)
    """

    def __init__(self, count: int, **actor_options: Any) -> None:
        self.count = check.integer("count", count, 1, _MOST_WORKERS)
        for name in (*_OURS_TO_SET, "max_concurrency"):
            if name in actor_options:
                raise TypeError(f"Workers takes no {name}, since it starts and replaces the actors")
        self.actor_options = actor_options

    def __repr__(self) -> str:
        return f"Workers({self.count})"  # a runtime_env may hold keys
