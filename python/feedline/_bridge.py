"""What the extension calls back into: the Python half of the bindings."""

import errno
import importlib
import sys
from typing import Any

from feedline import errors
from feedline._base.arrays import bfloat16, to_plain_array
from feedline._base.conversion import (
    by_nature,
    find_path,
    for_arrays,
    for_image_ops,
    may_be_array,
    opened,
)
from feedline._base.exceptions import drop_locals, pickle_exception, unpickle_exception
from feedline._base.log import log_warning
from feedline._base.ragged import Ragged
from feedline._base.text import printable, without_credentials

__all__ = [
    "Ragged",
    "bfloat16",
    "by_nature",
    "drop_locals",
    "find_path",
    "for_arrays",
    "for_image_ops",
    "log_warning",
    "may_be_array",
    "opened",
    "pickle_exception",
    "to_plain_array",
    "unpickle_exception",
    "without_credentials",
]

_Place = tuple[str | None, int | None, int | None, str | None]

# In the order of the core's `Code`.
_CLASSES = (
    errors.OutOfRangeError,
    errors.CancelledError,
    errors.DeadlineExceededError,
    errors.InvalidArgumentError,
    errors.DataLossError,
    errors.NotFoundError,
    errors.FailedPreconditionError,
    errors.ResourceExhaustedError,
)
_TYPE_ERROR = len(_CLASSES)

_SYSTEM_CLASSES: dict[int, type[errors.Error]] = {
    errno.ENOENT: errors.NotFoundError,
    **dict.fromkeys([errno.EACCES, errno.EPERM, errno.EROFS], errors._PermissionError),
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE], errors._NoRoomError),
}


def make_exception(
    code: int, reason: str, place: _Place, origin: _Place, number: int, cause: BaseException | None
) -> BaseException:
    """The exception for an error of the core. `number` is its errno, or 0."""
    path, record, offset, key = place = _public(place)
    if cause is not None:
        return _with_origin(cause, errors._describe_place(*place), reason)
    if named_by := errors._describe_place(*_public(origin)):
        reason = f"{reason} (named by {named_by})"
    if code == _TYPE_ERROR:
        return TypeError(
            ": ".join(filter(None, [errors._describe_place(*place), printable(reason)]))
        )
    kind = _SYSTEM_CLASSES.get(number, errors._SystemError) if number else _CLASSES[code]
    error = kind(reason, path=path, record=record, offset=offset, key=key)
    if isinstance(error, OSError) and number:
        error.errno = number
    return error


def _public(place: _Place) -> _Place:
    return (place[0] and without_credentials(place[0]), *place[1:])


def _with_origin(error: BaseException, where: str, remark: str) -> BaseException:
    if isinstance(error, StopIteration):  # as itself, it would look like the end
        wrapper = RuntimeError("a callable raised StopIteration")
        wrapper.__cause__ = error
        error = wrapper
    # What `add_note` does, which Python 3.10 lacks.
    for note in filter(None, [where and f"While feedline worked on {where}", remark]):
        notes = vars(error).setdefault("__notes__", [])
        if note not in notes:
            notes.append(note)
    return error


def describe_exception(error: BaseException | None) -> tuple[int, str, int] | None:
    """The core's code, reason and errno for one of feedline's own exceptions."""
    for code, kind in enumerate(_CLASSES):
        if isinstance(error, kind):
            return code, printable(str(error.args[0])), getattr(error, "errno", None) or 0
    return None


def log_skipped(error: BaseException) -> None:
    parts = [f"{type(error).__name__}: {error}", *getattr(error, "__notes__", [])]
    log_warning("skipped an element: " + printable(". ".join(parts)))


def show_replay(elements: int, seconds: float) -> None:
    text = f"feedline: resuming; replayed {elements:,} elements in {seconds:.0f} s"
    print(text, file=sys.stderr, flush=True)


def make_ragged(values: Any, row_splits: Any) -> Ragged:
    ragged = Ragged.__new__(Ragged)
    ragged.values, ragged.row_splits = values, row_splits
    return ragged


def __getattr__(name: str) -> Any:
    """Most streams pickle nothing, and so need not wait for that import."""
    if name not in ("dump_in_chunks", "loads", "unshared"):
        raise AttributeError(name)
    from feedline._base import pickling

    return globals().setdefault(name, getattr(pickling, name))


def import_media(name: str) -> Any:
    """A module of `feedline._media`, all of which need PyAV."""
    try:
        importlib.import_module("av")
    except ImportError as error:
        raise errors.FailedPreconditionError(
            f"video, AAC and other such formats need `pip install 'feedline[video]'` ({error})"
        ) from None
    return importlib.import_module(f"feedline._media.{name}")


def call_remote(function: str, argument: Any, storage: Any) -> Any:
    from feedline._io import remote

    return getattr(remote, function)(argument, storage)
