"""Readers as parts of a graph. Each session gets its own eager reader behind them."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import feedline as fl
from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._queues import QueueBase
from feedline.compat.v1._records import compression_of
from feedline.compat.v1._session import Session
from feedline.compat.v1._tensor import Kind, Operation, Tensor, apply, as_indices


class _Read(NamedTuple):
    key: Tensor
    value: Tensor


class ReaderBase:
    """Reads records from the files whose names are in a queue."""

    def __init__(self, make: Callable[[], Any]) -> None:
        make()  # A wrong argument fails now, and not in the first run.
        self._make = make

    def read(self, queue: QueueBase, name: str | None = None) -> _Read:
        return self._read("read", queue, [], [])

    def read_up_to(self, queue: QueueBase, num_records: Any, name: str | None = None) -> _Read:
        return self._read("read_up_to", queue, [as_indices(num_records)], [None])

    def num_records_produced(self, name: str | None = None) -> Tensor:
        return self._count("_records_read")

    def num_work_units_completed(self, name: str | None = None) -> Tensor:
        """How many files it has left behind."""
        return self._count("_files_read")

    def reset(self, name: str | None = None) -> Operation:
        """Leaves the current file, and sets the counts to 0."""
        return Operation("reset", lambda s: s._resource(self._make)._reset(), kind=Kind.STATEFUL)

    def _count(self, counter: str) -> Tensor:
        def count(session: Session) -> Any:
            return getattr(session._resource(self._make), counter)

        return apply("reader_count", count, [], _dtypes.int64, [], Kind.STATEFUL)

    def _read(self, method: str, queue: QueueBase, inputs: list[Tensor], shape: Any) -> _Read:
        if not isinstance(queue, QueueBase) or queue.dtypes != [_dtypes.string]:
            raise TypeError("queue must be a queue of file names, as from string_input_producer")

        def read(session: Session, *n: Array) -> Any:
            reader = session._resource(self._make)
            return getattr(reader, method)(queue._to_read(session), *map(int, n))

        outputs = [(_dtypes.string, shape)] * 2
        return _Read(*Operation(method, read, inputs, outputs, Kind.STATEFUL).outputs)


class TFRecordReader(ReaderBase):
    def __init__(self, name: str | None = None, options: Any = None) -> None:
        super().__init__(functools.partial(fl.TFRecordReader, compression_of(options) or "auto"))


class WholeFileReader(ReaderBase):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(functools.partial(fl.WholeFileReader))


class TextLineReader(ReaderBase):
    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        super().__init__(functools.partial(fl.TextLineReader, int(skip_header_lines or 0)))


class _CompressedRecords(fl.FixedLengthRecordReader):
    def __init__(self, compression: str, *sizes: Any) -> None:
        self._compression = compression
        super().__init__(*sizes)


class FixedLengthRecordReader(ReaderBase):
    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        sizes = record_bytes, header_bytes or 0, footer_bytes or 0, hop_bytes or None
        if encoding not in (None, "", "GZIP", "ZLIB"):
            raise ValueError(f'encoding must be "GZIP", "ZLIB" or None, not {encoding!r}')
        compression = (encoding or "none").lower()
        super().__init__(functools.partial(_CompressedRecords, compression, *sizes))
