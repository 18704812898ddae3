"""The stream of a TFDS folder."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from feedline import _native
from feedline._base import arguments as check
from feedline._base.arrays import bfloat16
from feedline._base.frozen import frozen
from feedline._base.sharing import shared
from feedline._base.text import without_credentials
from feedline._io.files import Match, Path
from feedline._io.storage import Storage, StorageOptions
from feedline._plan.builder import Builder
from feedline._plan.node import Node
from feedline._plan.site import Site
from feedline._plan.stages.reading import Read, storage_of_names
from feedline._plan.stages.steps import OneStep
from feedline._records.readers import TFRecordReader
from feedline._sources import files
from feedline._sources.rows import EPOCHS, epoch_options
from feedline._sources.table import Table
from feedline._sources.tfds import containers, features, splits
from feedline._sources.tfds.folder import Folder
from feedline._stream import MAX_CYCLE_LENGTH, Stream
from feedline.errors import InvalidArgumentError, NotFoundError
from feedline.ops._image import DecodeAsTensorFlow


def read_tfds(
    directory: Path,
    split: str,
    *,
    select: str | Sequence[str] | None = None,
    decode_images: bool = False,
    num_epochs: int | None = 1,
    shuffle: bool = False,
    seed: int | None = None,
    cycle_length: int | None = None,
    shard: tuple[int, int] | None = None,
    compression: str | None = "auto",
    storage_options: StorageOptions = None,
) -> Stream:
    """The examples of a data set that TFDS prepared, as the nested dicts of its `features.json`.

    A sequence is a dict of `[T, ...]` arrays.

    Args:
        directory: The folder or URL that holds `dataset_info.json`.
        split: Such as "train", "all", "train+test", "train[:90%]" or "train[:4shard]".
        select: The key paths of the features to keep, such as "steps/observation".
        decode_images: Gives pixels. Encoded images take far less room in a shuffle.
        num_epochs: How often to go through the data; None for ever.
        shuffle: Takes the files in a new order each epoch.
        seed: Fixes the order and all draws downstream. Without it, each feed draws one.
        cycle_length: How many files are read in turn; 16 when shuffling, and otherwise 1.
        shard: `(index, count)` divides the files, or the records where files are fewer than that.
        compression: "gzip", "zlib", "zstd", None, or "auto" to tell from each file's contents.
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Examples:
        >>> len(list(fl.read_tfds("numbers/1.0.0", "train[:10]")))
        10
    """
    epochs = epoch_options(num_epochs, shuffle, seed)
    reader = TFRecordReader(compression)
    cycle = check.optional_integer("cycle_length", cycle_length, 1, MAX_CYCLE_LENGTH)
    cycle = cycle or files.default_cycle_length(shuffle)
    storage = Storage(storage_options)
    place = repr((directory, storage.folder, storage.options))
    folder = shared(lambda: Folder(directory, storage=storage).as_found(), place)
    if folder.format == "array_record":
        containers.require_array_record()
        if "://" in folder.directory:
            raise InvalidArgumentError(
                "ArrayRecord shards can be read only from a local folder; copy or mount it",
                path=without_credentials(folder.directory),
            )
    tree = _readable_features(folder, select)
    slices = splits.resolve(split, folder.splits)
    table, matches = shared(lambda: _shards_of(folder, slices, split), place, split)
    spelled = "".join(split.split())
    all_names = Stream(Node(ShardNames(table=table, matches=matches, split=spelled, **epochs)))

    def read(names: Stream) -> Stream:
        sizes = [one.end - one.begin for one in slices]
        length = None
        if names is all_names and epochs["num_epochs"]:
            length = epochs["num_epochs"] * sum(sizes)
        elif shard and num_epochs == 1 and not shuffle:
            length = sum(sizes[shard[0] :: shard[1]])
        stage = ReadSlices(reader=reader, cycle_length=cycle, length=length, format=folder.format)
        return Stream(Node(stage, names._node))

    records = files.read_sharded(all_names, shard, read)
    return Stream(Node(Decode(tree, bool(decode_images)), records._node))


@frozen(kw_only=True)
class ShardNames(files.FileNames):
    """A table of file names, each with the slice to read."""

    kind = "read_tfds"
    saved = ("split", *EPOCHS)

    split: str


@frozen(kw_only=True)
class ReadSlices(Read):
    """Reads the slice of each shard that comes with its name."""

    format: str

    def record_format(self, site: Site) -> _native.RecordFormat:
        if self.format == "tfrecord":
            return _native.sliced_format(super().record_format(site))
        storage = storage_of_names(site.node)
        records = functools.partial(
            containers.READERS[self.format], storage.folder if storage else ""
        )
        return _native.sliced_format(_native.format_of_lists(records))


@frozen()
class Decode(OneStep):
    kind = "parse_tfds"

    tree: features.Tree
    decode_images: bool

    def step(self, builder: Builder) -> _native.Step:
        leaves = [
            _native_leaf(leaf, self.decode_images)
            for leaf in features.leaves(self.tree)
            if isinstance(leaf, features.Leaf)
        ]
        return _native.parse_step(_native.tfds_parser(_skeleton(self.tree), leaves), "")


def _readable_features(folder: Folder, select: str | Sequence[str] | None) -> features.Tree:
    tree = folder.features
    if keys := check.selected_keys(select):
        tree = features.selected(tree, keys)
    for leaf in features.leaves(tree):
        if isinstance(leaf, features.Unreadable):
            raise InvalidArgumentError(
                f"{leaf.reason}; to read the other features, name them in select",
                path=folder.shown("features.json"),
                key=leaf.key,
            )
    return tree


def _shards_of(
    folder: Folder, slices: Sequence[splits.Slice], split: str
) -> tuple[Table, tuple[Match, ...]]:
    found = folder.look_up([one.shard for one in slices])
    matches = tuple(filter(None, found))
    if absent := len(found) - len(matches):
        raise NotFoundError(
            f"the shard is absent; {split!r} lacks {absent} of its {len(found)}. "
            "A slice such as 'train[:4shard]' needs only its own",
            path=without_credentials(slices[found.index(None)].shard.path),
        )
    bounds = np.array([(one.begin, one.end, one.shard.records) for one in slices], np.int64)
    return Table.of((files.name_column(matches), bounds.reshape(-1, 3))), matches


def _skeleton(tree: features.Tree) -> dict[str, Any]:
    return {key: _skeleton(one) if isinstance(one, dict) else b"" for key, one in tree.items()}


def _native_leaf(leaf: features.Leaf, decode_images: bool) -> _native.TfdsLeaf:
    decoder = None
    if leaf.encoding == "image" and not decode_images:
        leaf = replace(leaf, dtype="string", shape=(), encoding="none")
    elif leaf.encoding == "image" and leaf.dtype == "float32":
        decoder = DecodeAsTensorFlow(4)._to_native()
    elif leaf.encoding == "image":
        decoder = DecodeAsTensorFlow(max(leaf.shape[2], 0), dtype=leaf.dtype)._to_native()
    filler = _lowest_value(leaf.dtype) if leaf.optional else None
    encoding = _native.TfdsEncoding[leaf.encoding]
    return _native.TfdsLeaf(
        leaf.key,
        leaf.dtype,
        leaf.sequences,
        leaf.sequence_keys,
        leaf.shape,
        encoding,
        filler,
        decoder,
    )


def _lowest_value(dtype: str) -> Any:
    if dtype in ("string", "bool"):
        return b"" if dtype == "string" else False
    if dtype == "bfloat16":
        return np.array(0xFF7F, np.uint16).view(bfloat16())  # NumPy's finfo does not know the type
    return np.array((np.finfo if dtype.startswith("float") else np.iinfo)(dtype).min, dtype)
