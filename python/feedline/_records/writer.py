"""Writing TFRecord files."""

import abc
import contextlib
import itertools
import os
import threading
from collections.abc import Mapping
from types import TracebackType
from typing import Any, TypeVar

import numpy as np

from feedline import _native
from feedline._base import arguments as check
from feedline._base.ragged import Ragged
from feedline._io.files import Path, match_as_written, path_name
from feedline._io.shard_sets import ShardSet
from feedline._io.storage import Storage, StorageOptions
from feedline._records import unclosed

_Self = TypeVar("_Self", bound="_Writer")
MOST_SHARDS = 99_999  # what five digits can count


class _Writer(abc.ABC):
    _writer: _native.Writer | _native.ShardedWriter
    _open_in: int | None = None  # the process, until the writer has ended

    def write(self, record: Any) -> None:
        """Writes bytes, a message such as an `Example`, or a dict of features as an Example.

        In a dict, bools and integers become int64 lists, and floats become float32 lists; one that
        would lose whole units by that is refused. Arrays are flattened, and the keys of nested
        dicts are joined by "/".
        """
        if isinstance(record, Mapping):
            self._writer.write_features(dict(record))
        else:
            self._writer.write(payload_of(record))

    def close(self) -> None:
        """Finishes what was written, and publishes it. May be repeated."""
        self._open_in = None
        self._writer.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if kind is None:
            self.close()
        else:
            self._abandon()

    def __del__(self) -> None:
        # The collector may run on fsspec's event loop, which cannot wait for an upload of its own.
        if self._open_in == os.getpid() and threading.current_thread().name == "fsspecIO":
            threading.Thread(target=self.close, daemon=False).start()
        else:
            self._end_unclosed(after_crash=False)

    def _begin(self) -> None:
        self._open_in = os.getpid()
        unclosed.watch(self)

    def _end_unclosed(self, *, after_crash: bool) -> None:
        """Keeps what was written, unless half of a job's records would replace an earlier whole."""
        if self._open_in != os.getpid():
            return
        if after_crash and self._has_earlier_files():
            self._abandon()
        else:
            self.close()

    def _abandon(self) -> None:
        self._open_in = None
        self._writer.abandon()

    @abc.abstractmethod
    def _has_earlier_files(self) -> bool: ...


class TFRecordWriter(_Writer):
    """Writes records to a local file or a URL. Safe on several threads.

    The file appears, whole and synced, on `close`, or else when the writer is dropped or the
    program ends. An exception inside `with` leaves the target as it was.

    Args:
        path: A path or URL.
        compression: "gzip", "zlib", "zstd", or None.
        atomic: If False, a local file is written in place, so that it can be read as it grows.
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Examples:
        >>> with fl.TFRecordWriter("data", "gzip") as writer:
        ...     writer.write({"label": 7})
        >>> list(fl.read_tfrecords("data").parse_example())
        [{'label': array([7])}]
    """

    _writer: _native.Writer

    def __init__(
        self,
        path: Path,
        compression: str | None = None,
        *,
        atomic: bool = True,
        storage_options: StorageOptions = None,
    ) -> None:
        self._path = path_name("path", path)
        kind = check.compression_name(compression, allow_auto=False)
        self._storage = Storage(storage_options)
        self._writer = _native.Writer(self._path, kind, bool(atomic), self._storage)
        self._begin()

    def flush(self) -> None:
        """Hands what has been written to the operating system."""
        self._writer.flush()

    def _has_earlier_files(self) -> bool:
        if "://" not in self._path:
            return os.path.exists(os.path.join(self._storage.folder, self._path))
        return any(found for _, found in match_as_written([self._path], self._storage))


class ShardedWriter(_Writer):
    """Spreads records over several files, local or behind URLs. Safe on several threads.

    The new shards replace all that the prefix had. An exception inside `with` drops every shard
    that has not appeared yet, and leaves the earlier ones as they were.

    Args:
        prefix: The path or URL that the shards' names begin with.
        num_shards: Deals the records out in turn to `prefix-00000-of-00010` and so on, which all
            appear on `close`.
        shard_bytes: Or fills `prefix-00000` and so on, up to this size before compression. Each
            appears when it is full; but where they replace earlier shards, all appear on `close`.
        compression: "gzip", "zlib", "zstd", or None.
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Examples:
        >>> with fl.ShardedWriter("train", num_shards=2) as writer:
        ...     writer.write_batch({"label": np.arange(10)})
        >>> fl.match_filenames_once("train-*")
        ['train-00000-of-00002', 'train-00001-of-00002']
    """

    _writer: _native.ShardedWriter

    def __init__(
        self,
        prefix: Path,
        *,
        num_shards: int | None = None,
        shard_bytes: int | None = None,
        compression: str | None = None,
        storage_options: StorageOptions = None,
    ) -> None:
        name = path_name("prefix", prefix)
        kind = check.compression_name(compression, allow_auto=False)
        storage = Storage(storage_options)
        if (num_shards is None) == (shard_bytes is None):
            raise ValueError("give either num_shards or shard_bytes")
        self._shards = ShardSet(name, storage)
        self._replaces = bool(self._shards.base_names())
        if num_shards is not None:
            count = check.integer("num_shards", num_shards, 1, MOST_SHARDS)
            self._writer = _native.ShardedWriter.dealing(name, count, kind, storage)
        else:
            size = check.integer("shard_bytes", shard_bytes, 1)
            self._writer = _native.ShardedWriter.rolling(name, size, kind, storage, self._replaces)
        self._begin()

    def close(self) -> None:
        """Publishes the shards, and removes the prefix's earlier ones. May be repeated."""
        was_open = self._open_in is not None
        super().close()
        if was_open and self._replaces:
            self._shards.remove_all_but(self.paths)

    @property
    def paths(self) -> list[str]:
        """The names of the shards; with `shard_bytes`, of those that have appeared."""
        return self._writer.paths()

    def write_batch(self, columns: Mapping[str, Any]) -> None:
        """Writes an Example for each row of equally long arrays, lists or `Ragged`s.

        The rows of a list may differ in length. It encodes and compresses without the GIL. If a row
        is refused, none is written, and the error's `record` is that row.
        """
        if not isinstance(columns, Mapping):
            raise TypeError(f"columns must be a dict of arrays, got {type(columns).__name__}")
        self._writer.write_rows(_with_ragged_rows(columns))

    def _has_earlier_files(self) -> bool:
        return self._replaces


def _with_ragged_rows(column: Any) -> Any:
    """Makes a `Ragged` of rows that differ in length, such as a tokeniser gives."""
    if isinstance(column, Mapping):
        return {key: _with_ragged_rows(one) for key, one in column.items()}
    if not isinstance(column, list) or not (types := set(map(type, column))) <= {list, np.ndarray}:
        return column
    with contextlib.suppress(TypeError, ValueError):  # the core names the key of a bad column
        if len(set(lengths := list(map(len, column)))) > 1:
            filled = list(filter(len, column))  # an empty array's dtype is often an accident
            values = list(itertools.chain(*filled)) if list in types else np.concatenate(filled)
            return Ragged(values, np.cumsum([0, *lengths]))
    return column


def payload_of(record: Any) -> bytes:
    """The bytes to write for anything but a dict."""
    if isinstance(record, bytes | bytearray | memoryview):
        return bytes(record)
    if isinstance(record, str):
        return record.encode(errors="surrogateescape")
    if hasattr(record, "SerializeToString"):
        return bytes(record.SerializeToString())
    raise TypeError(f"a record must be bytes, an Example or a dict, got {type(record).__name__}")
