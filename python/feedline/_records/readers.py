"""The readers, which divide files into records."""

import os
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._base import arguments as check
from feedline._native import Feed
from feedline._queues.queues import Queue
from feedline.errors import FailedPreconditionError, InvalidArgumentError


class Reader:
    """Give a reader to `Stream.read`, or call it on a queue of file names.

    Several threads may share one. After an error that ends a file, it goes on with the next.
    """

    def __init__(self, record_format: _native.RecordFormat, **arguments: Any) -> None:
        self._format = record_format
        self._arguments = arguments
        self._lock = threading.Lock()  # guards `_cursor` and the counts
        self._cursor: _native.Cursor | None = None
        self._reading_process = 0
        self._records_read = 0
        self._files_read = 0

    def read(self, filename_queue: Queue | Feed) -> tuple[bytes, bytes]:
        """The next record's key and value. Raises `OutOfRangeError` when the names have ended."""
        keys, values = self._read(filename_queue, 1)
        return keys[0], values[0]

    def read_up_to(
        self, filename_queue: Queue | Feed, n: int
    ) -> tuple[NDArray[np.object_], NDArray[np.object_]]:
        """The keys and values of up to `n` records, all from one file."""
        count = check.integer("n", n)
        keys, values = self._read(filename_queue, count) if count else ([], [])
        return np.array(keys, dtype=object), np.array(values, dtype=object)

    def _read(self, names: Queue | Feed, most: int) -> tuple[list[bytes], list[bytes]]:
        if not isinstance(names, Queue | Feed):
            raise TypeError(
                "filename_queue must be a queue, or a running producer such as "
                f"string_input_producer(files).start(); got {type(names).__name__}"
            )
        if self._reading_process not in (0, process := os.getpid()):
            raise FailedPreconditionError(
                "this reader belongs to the process that forked this one; make a new one"
            )
        self._reading_process = process
        with self._lock:
            while True:
                if self._cursor is None:
                    in_store = _native.format_in_store(self._format, _storage_of(names))
                    self._cursor = in_store.open(_next_name(names))
                keys, values = self._cursor.read(most)
                if keys:
                    self._records_read += len(keys)
                    return keys, values
                self._cursor = None
                self._files_read += 1

    def _reset(self) -> None:
        with self._lock:
            self._cursor, self._records_read, self._files_read = None, 0, 0

    def _identity(self) -> str:
        """Stands for it in saved states, with the arguments that decide which records there are."""
        return repr(self)

    def _format_for(self, *, is_in_step: bool, gives_bytes: bool) -> _native.RecordFormat:
        """As a stream needs it. In step, a zip pairs the records by their places."""
        return self._format

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._arguments.items())
        return f"{type(self).__name__}({arguments})"

    # A copy has the same settings, and has read nothing.
    def __getstate__(self) -> tuple[dict[str, Any]]:
        return (self._arguments,)

    def __setstate__(self, state: tuple[dict[str, Any]]) -> None:
        type(self).__init__(self, **state[0])


class TFRecordReader(Reader):
    """Reads TFRecord files, and checks both CRCs of every record. Keys are `name:offset`.

    Args:
        compression: "gzip", "zlib", "zstd", None, or "auto" to tell from each file's contents.
        max_record_bytes: A longer record is refused before anything is allocated for it.

    Examples:
        >>> with fl.TFRecordWriter("data") as writer:
        ...     writer.write(b"record")
        >>> fl.TFRecordReader().read(fl.string_input_producer("data").start())
        (b'data:0', b'record')
    """

    def __init__(self, compression: str | None = "auto", *, max_record_bytes: int = 2**31) -> None:
        kind = check.compression_name(compression, allow_auto=True)
        limit = check.integer("max_record_bytes", max_record_bytes)
        super().__init__(
            _native.tfrecord_format(kind, limit), compression=compression, max_record_bytes=limit
        )

    def _identity(self) -> str:
        return "TFRecordReader"


class WholeFileReader(Reader):
    """Gives each file as one record. Keys are the names.

    Examples:
        >>> _ = Path("note").write_text("all of it")
        >>> fl.WholeFileReader().read(fl.string_input_producer("note").start())
        (b'note', b'all of it')
    """

    def __init__(self) -> None:
        super().__init__(_native.whole_file_format())


class TextLineReader(Reader):
    r"""Gives each line without its LF or CRLF, and drops a leading UTF-8 byte-order mark.

    Keys are `name:line`, from 1.

    Args:
        skip_header_lines: Passed over in each file.

    Examples:
        >>> _ = Path("lines").write_text("name\ncat\n")
        >>> fl.TextLineReader(skip_header_lines=1).read(fl.string_input_producer("lines").start())
        (b'lines:2', b'cat')
    """

    def __init__(self, skip_header_lines: int = 0) -> None:
        skipped = check.integer("skip_header_lines", skip_header_lines)
        lines = _native.text_line_format(skipped, inflate=False, skip_blank=False)
        super().__init__(lines, skip_header_lines=skipped)


class FixedLengthRecordReader(Reader):
    """Gives records of `record_bytes` from between each file's header and footer.

    Keys are `name:index`.A
    partial last record is a `DataLossError`.

    Args:
        record_bytes: The size of each.
        header_bytes: Passed over at the start of each file.
        footer_bytes: The same at its end.
        hop_bytes: From one record's start to the next one's; by default `record_bytes`.

    Examples:
        >>> _ = Path("data").write_bytes(b"aabb")
        >>> list(fl.string_input_producer("data", num_epochs=1).read(fl.FixedLengthRecordReader(2)))
        [b'aa', b'bb']
    """

    _compression = "none"

    def __init__(
        self,
        record_bytes: int,
        header_bytes: int = 0,
        footer_bytes: int = 0,
        hop_bytes: int | None = None,
    ) -> None:
        most = 2**40
        layout = {
            "record_bytes": check.integer("record_bytes", record_bytes, 1, most),
            "header_bytes": check.integer("header_bytes", header_bytes, 0, most),
            "footer_bytes": check.integer("footer_bytes", footer_bytes, 0, most),
            "hop_bytes": check.integer("hop_bytes", hop_bytes or record_bytes, 1, most),
        }
        size, header, footer, hop = layout.values()
        records = _native.fixed_length_format(size, header, footer, hop, self._compression)
        super().__init__(records, **layout)


def _storage_of(names: Queue | Feed) -> object:
    """A producer's names come with its `storage_options`. Those in a queue have none."""
    return getattr(names, "_storage_of_names", None)


def _next_name(names: Queue | Feed) -> bytes:
    name = names.dequeue() if isinstance(names, Queue) else names.get()
    if not isinstance(name, bytes | str):
        raise InvalidArgumentError(f"filename_queue must give file names, but gave {name!r}")
    return os.fsencode(name)
