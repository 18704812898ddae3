"""Errors that say what to write here for the names of PyTorch's DataLoader and of tf.data."""

import functools
from collections.abc import Callable, Iterable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_DROP = "write batch(..., remainder='drop')"
_DEVICE = "write Loader(stream, device='cuda'), which copies through pinned memory"
_PARALLEL = "leave it out, since work is always parallel and in order"

METHODS = {
    "repeat": "give the source num_epochs=n, or num_epochs=None for ever",
    "cache": "write fl.from_rows(stream.collect()), which keeps the elements in memory",
}
_ARGUMENTS = METHODS | {
    "dataset": "pass a stream, such as fl.from_rows(dataset).batch(32), as the first argument",
    "batch_size": "batch the stream, as in fl.from_rows(dataset).batch(batch_size)",
    "shuffle": "give the source shuffle=True, as in fl.from_rows(dataset, shuffle=True, seed=0)",
    "sampler": (
        "give from_rows shuffle=True or weights=, and divide among ranks with split_batches"
    ),
    "batch_sampler": "make the batches in the stream, with batch or bucket_by_length",
    "drop_last": _DROP,
    "drop_remainder": _DROP,
    "collate_fn": "write batch(..., collate=fn), or batch(..., dynamic_pad=True) to pad",
    "num_workers": (
        "leave it out, or give start or the Loader num_processes= for Python code and "
        "num_threads= for ops"
    ),
    "num_parallel_calls": _PARALLEL,
    "deterministic": _PARALLEL,
    "in_order": _PARALLEL,
    "pin_memory": _DEVICE,
    "pin_memory_device": _DEVICE,
    "prefetch_factor": "give start or the Loader prefetch=, the batches to keep ready",
    "persistent_workers": "leave it out, since a loader looks after its own workers",
    "multiprocessing_context": "leave it out, since feedline starts its own processes",
    "worker_init_fn": "leave it out: the source's seed= seeds the workers, which need no shards",
    "generator": "give the source seed=, as in fl.from_rows(dataset, shuffle=True, seed=0)",
    "timeout": "write stream.start().get(timeout=...)",
}


def refuse_foreign_arguments(function: str, names: Iterable[str]) -> None:
    """`names` are keywords that `function` does not take."""
    for name in names:
        if name in _ARGUMENTS:
            raise TypeError(f"{function} takes no {name}; {_ARGUMENTS[name]}")


def explains_foreign_arguments(method: Callable[P, T]) -> Callable[P, T]:
    code = method.__code__
    own = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    @functools.wraps(method)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        refuse_foreign_arguments(method.__name__, (name for name in kwargs if name not in own))
        return method(*args, **kwargs)

    return checked
