"""Where streams begin."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, SupportsFloat

from feedline import _arguments as check
from feedline._files import Files, match_files
from feedline._queues import Queue
from feedline._readers import TFRecordReader
from feedline._stream import source_nodes
from feedline._stream.stream import Stream
from feedline._stream.table import Table

_SHUFFLED_CYCLE_LENGTH = 16


def string_input_producer(
    files: Files, *, num_epochs: int | None = None, shuffle: bool = True, seed: int | None = None
) -> Stream:
    """The names of the matching files, by default for ever and in a new order each epoch."""
    epochs = epoch_options(num_epochs, shuffle, seed)
    matches = tuple(match_files(files))
    table = Table.of(source_nodes.name_column(matches))
    return Stream(source_nodes.FileNames(table=table, matches=matches, **epochs))


def slice_input_producer(
    data: Any, *, num_epochs: int | None = None, shuffle: bool = True, seed: int | None = None
) -> Stream:
    """The rows of equally long columns, by default for ever and in a new order each epoch.

    Args:
        data: An array, a list, a `Ragged` or a `TFRecordArray`; or dicts and tuples of these, which
            the elements are nested like. Arrays of numbers are not copied.
    """
    epochs = epoch_options(num_epochs, shuffle, seed)
    return Stream(source_nodes.Rows(table=Table.of(data), **epochs))


def read_tfrecords(
    files: Files,
    *,
    num_epochs: int | None = 1,
    shuffle: bool = False,
    seed: int | None = None,
    cycle_length: int | None = None,
    shard: tuple[int, int] | None = None,
    compression: str | None = "auto",
) -> Stream:
    """The records of TFRecord files, by default once and in order.

    Args:
        shuffle: Takes the files in a new order each epoch. `Stream.shuffle` mixes the records.
        cycle_length: How many files are read in turn; 16 when shuffling, and otherwise 1.
        shard: `(index, count)` divides the files, or the records where files are fewer than that.
    """
    reader = TFRecordReader(compression)
    names = string_input_producer(files, num_epochs=num_epochs, shuffle=shuffle, seed=seed)
    cycle = default_cycle_length(shuffle) if cycle_length is None else cycle_length
    return read_sharded(names, shard, lambda some: some.read(reader, cycle_length=cycle))


def from_generator(fn: Callable[[], Iterable[Any]], *, seed: int | None = None) -> Stream:
    """What `fn()` yields. A resume calls it again and passes over what was delivered."""
    if not callable(fn):
        raise TypeError("fn must be a function that returns an iterable, so that it can restart")
    return Stream(source_nodes.Generated(function=fn, seed=check.optional_seed(seed)))


def from_queue(queue: Queue, *, seed: int | None = None) -> Stream:
    """What the queue hands out until it is closed. A feed takes elements ahead of its consumer."""
    if not isinstance(queue, Queue):
        raise TypeError(f"queue must be one of feedline's queues, got {type(queue).__name__}")
    return Stream(source_nodes.Dequeued(queue=queue, seed=check.optional_seed(seed)))


def mix(
    streams: Iterable[Stream],
    weights: Sequence[float] | None = None,
    *,
    seed: int | None = None,
    stop: str = "first",
) -> Stream:
    """Draws each element from one of `streams`, by weight, until the "first" or "all" have ended.

    Without a seed it derives one from those of the streams that have one.
    """
    given = _list_of("streams", streams, Stream, "streams")
    if not given:
        raise ValueError("streams is empty")
    numbers = [1] * len(given) if weights is None else weights
    shares = tuple(map(float, _list_of("weights", numbers, SupportsFloat, "numbers")))
    if len(shares) != len(given):
        raise ValueError(f"weights must have {len(given)} numbers, got {len(shares)}")
    if min(shares) < 0 or not 0 < sum(shares) < math.inf:
        raise ValueError(
            f"weights must be 0 or more, with a finite sum above 0; got {list(shares)}"
        )
    inputs = tuple(one._unsplit("mix")[0] for one in given)
    until = check.choice("stop", stop, ("first", "all"))
    return Stream(source_nodes.Mix(inputs, shares, check.optional_seed(seed), until))


def _list_of(name: str, value: Any, kind: type, plural: str) -> list[Any]:
    """Refuses a set, whose order differs between processes, and a dict, which gives its keys."""
    if isinstance(value, Iterable) and not isinstance(value, Stream | set | frozenset | Mapping):
        items = list(value)
        if all(isinstance(item, kind) for item in items):
            return items
    raise TypeError(f"{name} must be a list of {plural}, got {value!r}")


def epoch_options(num_epochs: int | None, shuffle: bool, seed: int | None) -> dict[str, Any]:
    return {
        "num_epochs": check.optional_integer("num_epochs", num_epochs, 1),
        "shuffle": bool(shuffle),
        "seed": check.optional_seed(seed),
    }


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
