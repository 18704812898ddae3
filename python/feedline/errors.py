"""The errors that feedline raises. All derive from `Error` and can be pickled."""

from typing import Any

from feedline._base.text import printable

__all__ = [
    "CancelledError",
    "DataLossError",
    "DeadlineExceededError",
    "Error",
    "FailedPreconditionError",
    "InvalidArgumentError",
    "NotFoundError",
    "OutOfRangeError",
    "ResourceExhaustedError",
]


class Error(Exception):
    """The base of feedline's errors.

    Attributes:
        path: The file at fault.
        record: The record's number in that file, from 0.
        offset: Where the record's header starts, in uncompressed bytes.
        key: The feature, or the path of the value in its element.

    Each is `None` where it does not apply, and is part of the message where it does.

    Examples:
        >>> try:
        ...     list(fl.from_rows(["{}", "{"]).parse_json({"x": fl.VarLenFeature("int64")}))
        ... except fl.errors.Error as error:
        ...     print(type(error).__name__, error.record)
        InvalidArgumentError 1
    """

    def __init__(
        self,
        message: str = "",
        *,
        path: str | None = None,
        record: int | None = None,
        offset: int | None = None,
        key: str | None = None,
    ) -> None:
        super().__init__(message)
        self.path = path
        self.record = record
        self.offset = offset
        self.key = key

    def __str__(self) -> str:
        place = _describe_place(self.path, self.record, self.offset, self.key)
        reason = printable(str(self.args[0]))
        return f"{place}: {reason}" if place else reason

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, {**self.__dict__, **self._os_state()}

    def _os_state(self) -> dict[str, Any]:
        return {"errno": self.errno} if isinstance(self, OSError) else {}


class OutOfRangeError(Error):
    """The input has ended. Never used for a failure.

    Examples:
        >>> try:
        ...     fl.from_rows([1]).skip(1).start().get()
        ... except fl.errors.OutOfRangeError:
        ...     print("caught")
        caught
    """


class CancelledError(Error):
    """The queue or feed was closed under the caller.

    Examples:
        >>> queue = fl.FIFOQueue(1, "int64")
        >>> queue.close()
        >>> try:
        ...     queue.enqueue(1)
        ... except fl.errors.CancelledError:
        ...     print("caught")
        caught
    """


class DeadlineExceededError(Error, TimeoutError):
    """A `timeout` ran out. Nothing was lost.

    Attributes:
        enqueued: How many elements an `enqueue_many` put in before that.

    Examples:
        >>> try:
        ...     fl.FIFOQueue(1, "int64").dequeue(timeout=0)
        ... except fl.errors.DeadlineExceededError:
        ...     print("caught")
        caught
    """

    enqueued: int = 0


class InvalidArgumentError(Error, ValueError):
    """The data does not fit what was asked of it.

    Examples:
        >>> try:
        ...     ops.DecodeImage()(b"no image")
        ... except fl.errors.InvalidArgumentError:
        ...     print("caught")
        caught
    """


class DataLossError(Error):
    """A file is cut short or damaged; the message says which.

    Examples:
        >>> _ = Path("cut.tfrecord").write_bytes(bytes(5))
        >>> try:
        ...     list(fl.read_tfrecords("cut.tfrecord"))
        ... except fl.errors.DataLossError:
        ...     print("caught")
        caught
    """


class NotFoundError(Error, FileNotFoundError):
    """There is no such file.

    Examples:
        >>> try:
        ...     list(fl.read_lines("absent.txt"))
        ... except fl.errors.NotFoundError:
        ...     print("caught")
        caught
    """


class FailedPreconditionError(Error):
    """Wrong state: a closed writer, a saved state of another stream, a forked child.

    Examples:
        >>> state = fl.from_rows([1, 2]).start().state_dict()
        >>> try:
        ...     fl.from_rows([1, 2, 3]).start(state=state)
        ... except fl.errors.FailedPreconditionError:
        ...     print("caught")
        caught
    """


class ResourceExhaustedError(Error):
    """A stated limit was passed; the message names the argument that raises it.

    Examples:
        >>> pool = fl.from_generator(lambda: [bytes(10**6)] * 9).shuffle(9)
        >>> try:
        ...     next(pool.start(memory_limit=10**6))
        ... except fl.errors.ResourceExhaustedError:
        ...     print("caught")
        caught
    """


# Failed system calls are also the `OSError` that Python's own file functions would raise.
class _SystemError(FailedPreconditionError, OSError):
    pass


class _PermissionError(FailedPreconditionError, PermissionError):
    pass


class _NoRoomError(ResourceExhaustedError, OSError):
    pass


def _describe_place(
    path: str | None, record: int | None, offset: int | None, key: str | None
) -> str:
    parts = [
        path,
        None if record is None else f"record {record}",
        None if offset is None else f"offset {offset}",
        None if key is None else f"key '{key}'",
    ]
    return printable(", ".join(part for part in parts if part is not None))
