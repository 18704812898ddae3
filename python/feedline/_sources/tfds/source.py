"""The stream of a TFDS folder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from feedline import _native
from feedline._base import arguments as check
from feedline._base.arrays import bfloat16
from feedline._base.text import without_credentials
from feedline._io.files import Path
from feedline._io.storage import Storage, StorageOptions
from feedline._plan import source_nodes
from feedline._plan.builder import Builder
from feedline._plan.step_nodes import OneToOne
from feedline._records.readers import TFRecordReader
from feedline._sources import files
from feedline._sources.rows import epoch_options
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

    A sequence is a dict of `[T, ...]` arrays. The arguments from `num_epochs` on are those of
    `read_tfrecords`.

    Args:
        directory: The folder or URL that holds `dataset_info.json`.
        split: Such as "train", "all", "train+test", "train[:90%]" or "train[:4shard]".
        select: The key paths of the features to keep, such as "steps/observation".
        decode_images: Gives pixels. Encoded images take far less room in a shuffle.
    """
    epochs = epoch_options(num_epochs, shuffle, seed)
    reader = TFRecordReader(compression)
    cycle = check.optional_integer("cycle_length", cycle_length, 1, MAX_CYCLE_LENGTH)
    cycle = cycle or files.default_cycle_length(shuffle)
    folder = Folder(directory, storage=Storage(storage_options)).as_found()
    if folder.format == "array_record":
        containers.require_array_record()
        if "://" in folder.directory:
            raise InvalidArgumentError(
                "ArrayRecord shards can be read only from a local folder; copy or mount it",
                path=without_credentials(folder.directory),
            )
    tree = _readable_features(folder, select)
    slices = splits.resolve(split, folder.splits)
    all_names = Stream(_shard_names(folder, slices, split, epochs))

    def read(names: Stream) -> Stream:
        sizes = [one.end - one.begin for one in slices]
        length = None
        if names is all_names and epochs["num_epochs"]:
            length = epochs["num_epochs"] * sum(sizes)
        elif shard and num_epochs == 1 and not shuffle:
            length = sum(sizes[shard[0] :: shard[1]])
        return Stream(
            ReadSlices((names._node,), reader, cycle, length=length, format=folder.format)
        )

    records = files.read_sharded(all_names, shard, read)
    return Stream(Decode((records._node,), tree, bool(decode_images)))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ShardNames(files.FileNames):
    """A table of file names, each with the slice to read."""

    kind = "read_tfds"

    split: str

    def identity(self) -> str:
        return f"read_tfds({self.split!r}, {self._epochs()})"


@dataclass(frozen=True, eq=False, repr=False)
class ReadSlices(source_nodes.Read):
    """Reads the slice of each shard that comes with its name."""

    format: str = "tfrecord"

    def record_format(self) -> _native.RecordFormat:
        if self.format == "tfrecord":
            return _native.sliced_format(super().record_format())
        return _native.sliced_format(_native.format_of_lists(containers.READERS[self.format]))


@dataclass(frozen=True, eq=False, repr=False)
class Decode(OneToOne):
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


def _shard_names(
    folder: Folder, slices: Sequence[splits.Slice], split: str, epochs: dict[str, Any]
) -> ShardNames:
    found = folder.look_up([one.shard for one in slices])
    matches = tuple(filter(None, found))
    if absent := len(found) - len(matches):
        raise NotFoundError(
            f"the shard is absent; {split!r} lacks {absent} of its {len(found)}. "
            "A slice such as 'train[:4shard]' needs only its own",
            path=without_credentials(slices[found.index(None)].shard.path),
        )
    bounds = np.array([(one.begin, one.end, one.shard.records) for one in slices], np.int64)
    table = Table.of((files.name_column(matches), bounds.reshape(-1, 3)))
    return ShardNames(table=table, matches=matches, split="".join(split.split()), **epochs)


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
