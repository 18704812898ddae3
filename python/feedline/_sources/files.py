"""Streams of file names, and of the records in those files."""

import os
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from feedline import _native
from feedline._base import arguments as check
from feedline._base.frozen import frozen
from feedline._base.sharing import shared
from feedline._io.files import Files, Match, match_files
from feedline._io.storage import StorageOptions
from feedline._plan.node import Node
from feedline._plan.traits import Traits
from feedline._records.readers import Reader, TFRecordReader
from feedline._sources.rows import EPOCHS, Rows, epoch_options
from feedline._sources.table import Table
from feedline._stream import Stream

_SHUFFLED_CYCLE_LENGTH = 16


def string_input_producer(
    files: Files,
    *,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    storage_options: StorageOptions = None,
) -> Stream:
    """The names of the matching files, by default for ever and in a new order each epoch.

    Args:
        files: A path, glob or URL, or a list of them.
        num_epochs: How often to go through the data; None for ever.
        shuffle: Takes the files in a new order each epoch.
        seed: Fixes the order and all draws downstream. Without it, each feed draws one.
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Examples:
        >>> Path("data").touch()
        >>> list(fl.string_input_producer("data").take(2))
        [b'data', b'data']
    """
    epochs = epoch_options(num_epochs, shuffle, seed)
    return names_of(match_files(files, storage_options), epochs)


def names_of(matches: Sequence[Match], epochs: dict[str, Any]) -> Stream:
    table = shared(lambda: Table.of(name_column(matches)), id(matches))
    return Stream(Node(FileNames(table=table, matches=tuple(matches), **epochs)))


def read_tfrecords(
    files: Files,
    *,
    num_epochs: int | None = 1,
    shuffle: bool = False,
    seed: int | None = None,
    cycle_length: int | None = None,
    shard: tuple[int, int] | None = None,
    compression: str | None = "auto",
    storage_options: StorageOptions = None,
) -> Stream:
    """The records of TFRecord files, by default once and in order.

    Args:
        files: A path, glob or URL, or a list of them.
        num_epochs: How often to go through the data; None for ever.
        shuffle: Takes the files in a new order each epoch. `Stream.shuffle` mixes the records.
        seed: Fixes the order and all draws downstream. Without it, each feed draws one.
        cycle_length: How many files are read in turn; 16 when shuffling, and otherwise 1.
        shard: `(index, count)` divides the files, or the records where files are fewer than that.
        compression: "gzip", "zlib", "zstd", None, or "auto" to tell from each file's contents.
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Examples:
        >>> with fl.TFRecordWriter("data") as writer:
        ...     writer.write(b"record")
        >>> list(fl.read_tfrecords("data", num_epochs=2))
        [b'record', b'record']
    """
    reader = TFRecordReader(compression)
    return read_files(
        files, reader, num_epochs, shuffle, seed, cycle_length, shard, storage_options
    )


def read_files(
    files: Files,
    reader: Reader,
    num_epochs: int | None,
    shuffle: bool,
    seed: int | None,
    cycle_length: int | None,
    shard: tuple[int, int] | None,
    storage_options: StorageOptions,
) -> Stream:
    """`read_tfrecords` with any reader."""
    names = string_input_producer(
        files, num_epochs=num_epochs, shuffle=shuffle, seed=seed, storage_options=storage_options
    )
    cycle = default_cycle_length(shuffle) if cycle_length is None else cycle_length
    return read_sharded(names, shard, lambda some: some.read(reader, cycle_length=cycle))


def default_cycle_length(shuffle: bool) -> int:
    return _SHUFFLED_CYCLE_LENGTH if shuffle else 1


def read_sharded(
    names: Stream, shard: tuple[int, int] | None, read: Callable[[Stream], Stream]
) -> Stream:
    """Shards the file names if there are enough of them, and otherwise the records."""
    if shard is None:
        return read(names)
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise TypeError(f"shard must be (index, count), got {shard!r}")
    index, count = check.share(*shard)
    if (names._node.traits.file_names or 0) >= count:
        return read(names.shard(index, count))
    return read(names).shard(index, count)


@frozen(kw_only=True)
class FileNames(Rows):
    """A table whose rows name `matches`, or parts of them."""

    kind = "string_input_producer"
    saved: ClassVar[tuple[str, ...]] = EPOCHS

    matches: tuple[Match, ...]

    def traits(self, *inputs: Traits) -> Traits:
        return super().traits().but(file_names=self.table.size)

    def files(self) -> Sequence[Match]:
        return self.matches

    def rows_in_memory(self) -> Sequence[_native.RowSet]:
        return ()  # the names may move to another folder


def name_column(matches: Sequence[Match]) -> Any:
    return np.array([os.fsencode(match.name) for match in matches], dtype=object)
