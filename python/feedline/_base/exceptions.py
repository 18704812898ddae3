"""Exceptions of users' code, on their way to the consumer."""

import contextlib
import pickle
import traceback
from typing import Any


class WorkerTracebackError(Exception):
    """Stands as the cause of an exception from a worker process, to show where it was raised."""


def drop_locals(error: BaseException) -> None:
    """Of the exception and of the one that it arose from."""
    for one in filter(None, [error, error.__cause__, error.__context__]):
        traceback.clear_frames(one.__traceback__)


def pickle_exception(error: BaseException) -> bytes:
    import cloudpickle

    text = "".join(traceback.format_exception(error))
    kind = type(error)
    # Pickle calls a class with `args`, which many that have an `__init__` of their own do not take.
    for candidate in (
        error,
        _Rebuilt(kind, error.args, vars(error)),
        _Rebuilt(kind, (str(error),), {}),
    ):
        with contextlib.suppress(Exception):
            data: bytes = cloudpickle.dumps((candidate, text))
            if str(pickle.loads(data)[0]) == str(error):
                return data
    return pickle.dumps((RuntimeError(f"{kind.__name__}: {error}"), text))


def unpickle_exception(data: bytes) -> BaseException:
    error: BaseException
    error, text = pickle.loads(data)
    error.__cause__ = WorkerTracebackError(f"in a worker process:\n{text.rstrip()}")
    return error


class _Rebuilt:
    def __init__(self, *parts: Any) -> None:
        self._parts = parts

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, self._parts


def _rebuild(kind: type[BaseException], args: tuple[Any, ...], attributes: dict[str, Any]) -> Any:
    error = kind.__new__(kind)
    error.args = args
    vars(error).update(attributes)
    return error
