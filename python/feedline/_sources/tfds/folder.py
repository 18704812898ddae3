"""What a `dataset_info.json` says: the splits and their shards."""

import contextlib
import functools
import json
import os
import posixpath
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from feedline import _native
from feedline._base import arguments as check
from feedline._base.text import split_query, without_credentials
from feedline._io.files import Match, Path, match_as_written, match_files, path_name
from feedline._io.storage import Storage
from feedline._sources.tfds.features import Tree, parse_features
from feedline.errors import InvalidArgumentError, NotFoundError

FORMATS = ("tfrecord", "array_record", "parquet")  # where a folder has several, the fastest first
_INFO = "dataset_info.json"
_DEFAULT_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"
_ADVICE = "read_tfrecords reads the shards as they are"


class Shard(NamedTuple):
    path: str
    records: int


class Folder:
    """One version of a data set, local or behind a URL."""

    def __init__(
        self, directory: Path, file_format: str | None = None, storage: Storage | None = None
    ) -> None:
        self._storage = storage or Storage()
        self.directory = os.path.expanduser(path_name("directory", directory))
        try:
            info = self._load(_INFO)
        except (NotFoundError, NotADirectoryError):
            raise self._not_a_data_set() from None
        try:
            self.name = str(info["name"])
            formats = [
                info.get("fileFormat") or "tfrecord",
                *info.get("alternativeFileFormats", ()),
            ]
            self.format = file_format or next(
                (one for one in FORMATS if one in formats), str(formats[0])
            )
            self.splits = {one["name"]: self._shards(one) for one in info.get("splits", ())}
        except KeyError as error:
            raise InvalidArgumentError(f"it lacks {error}", path=self.shown(_INFO)) from None
        except (AttributeError, TypeError, ValueError) as error:
            raise InvalidArgumentError(f"it is invalid: {error}", path=self.shown(_INFO)) from None
        if self.format not in FORMATS:
            raise InvalidArgumentError(
                f"the data set's file format is {formats[0]!r}, and only {FORMATS} can be read",
                path=self.shown(_INFO),
            )

    def as_found(self) -> "Folder":
        """The folder in the format of the files that are there, which `fileFormat` may not name."""
        for file_format in self.format, *FORMATS:
            folder = (
                self
                if file_format == self.format
                else Folder(self.directory, file_format, self._storage)
            )
            if any(self.look_up([shards[0] for shards in folder.splits.values() if shards])):
                return folder
        return self

    def look_up(self, shards: Sequence[Shard]) -> list[Match | None]:
        """None for those that are absent."""
        found = match_as_written((shard.path for shard in shards), self._storage)
        return [matches[0] if matches else None for _, matches in found]

    @functools.cached_property
    def features(self) -> Tree:
        shown = self.shown("features.json")
        try:
            return parse_features(self._load("features.json"), shown)
        except NotFoundError:
            reason = f"the file is absent, as in folders of early TFDS versions; {_ADVICE}"
            raise NotFoundError(reason, path=shown) from None

    def shown(self, name: str) -> str:
        """The path of one of its files, for a message."""
        return without_credentials(self._path(name))

    def read(self, name: str) -> bytes:
        return bytes(_native.read_file(self._storage).apply(self._path(name), 0))

    def _path(self, name: str) -> str:
        folder, query = split_query(self.directory)
        return posixpath.join(folder, name) + query

    def _load(self, name: str) -> Any:
        data = self.read(name)
        try:
            return json.loads(data)
        except (ValueError, RecursionError) as error:
            raise InvalidArgumentError(f"it is not JSON: {error}", path=self.shown(name)) from None

    def _shards(self, split: dict[str, Any]) -> list[Shard]:
        lengths = split.get("shardLengths", ())
        if not lengths and (split.get("numShards") or split.get("statistics")):
            raise ValueError(
                f"the split {split['name']!r} has no shardLengths, as in folders of early TFDS "
                f"versions; {_ADVICE}"
            )
        digits = max(len(str(len(lengths))), 5)
        template = split.get("filepathTemplate") or _DEFAULT_TEMPLATE
        template = template.replace("{SHARD_X_OF_Y}", "{SHARD_INDEX}-of-{NUM_SHARDS}")
        fields = {
            "{DATASET}": self.name,
            "{SPLIT}": split["name"],
            "{FILEFORMAT}": self.format,
            "{NUM_SHARDS}": f"{len(lengths):0{digits}}",
        }
        shards = []
        for index, length in enumerate(lengths):
            fields["{SHARD_INDEX}"] = f"{index:0{digits}}"
            name = re.sub(r"\{\w+\}", lambda field: fields[field[0]], template)
            records = int(length) if isinstance(length, str) else length
            shards.append(Shard(self._path(name), check.integer("a shard's length", records)))
        return shards

    def _not_a_data_set(self) -> NotFoundError:
        """Users often give the folder above the versions, or above the configurations."""
        advice = ""
        for depth in ("*/*", "*"):
            with contextlib.suppress(NotFoundError):
                found = match_files(self._path(f"{depth}/{_INFO}"), self._storage)
                advice = f"; try {posixpath.dirname(without_credentials(found[-1].name))!r}"
        shown = without_credentials(self.directory)
        return NotFoundError(f"this is no folder with a {_INFO}{advice}", path=shown)
