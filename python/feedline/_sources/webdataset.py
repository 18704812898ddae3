"""WebDataset: tar files whose adjacent members with one key make a sample."""

from collections.abc import Mapping, Sequence
from typing import Any

from feedline import _native
from feedline._base import arguments as check
from feedline._base.frozen import frozen
from feedline._io.files import Files, Path, fixed_folder, match_files
from feedline._io.indexes import cached_indexes
from feedline._io.storage import StorageOptions
from feedline._plan.builder import Builder
from feedline._plan.node import Node
from feedline._plan.stages.steps import OneStep
from feedline._records.readers import Reader
from feedline._sources.files import read_files
from feedline._sources.row_set import RowSet
from feedline._stream import Stream

Select = Mapping[str, str] | Sequence[str] | None
_Choices = tuple[tuple[str, tuple[str, ...]], ...] | None  # each key, with the fields to try
KEY = "__key__"


def read_webdataset(
    files: Files,
    *,
    select: Select = None,
    decode: bool = True,
    num_epochs: int | None = 1,
    shuffle: bool = False,
    seed: int | None = None,
    cycle_length: int | None = None,
    shard: tuple[int, int] | None = None,
    storage_options: StorageOptions = None,
) -> Stream:
    """The samples of plain, gzip or zstd tars: dicts of "__key__" and a field for each member.

    Nothing is unpickled, and no
    command is run.

    Args:
        files: A path, glob or URL, or a list of them.
        select: Such as `{"image": "jpg;png", "label": "cls"}`. Each entry keeps and renames the
            first of its fields that a sample has, and a sample with none is an error. The other
            members are not read. A list of fields keeps their names, in which ";" is a letter.
        decode: Turns "cls", "cls2", "index", "inx" and "id" into int64, "txt" and "text" into
            str and "npy" into an array, and inflates members that end in ".gz". All else stays
            bytes.
        num_epochs: How often to go through the data; None for ever.
        shuffle: Takes the files in a new order each epoch.
        seed: Fixes the order and all draws downstream. Without it, each feed draws one.
        cycle_length: How many files are read in turn; 16 when shuffling, and otherwise 1.
        shard: `(index, count)` divides the files, or the records where files are fewer than that.
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Examples:
        >>> _ = Path("a.txt").write_text("cat")
        >>> with tarfile.open("pets.tar", "w") as tar:
        ...     tar.add("a.txt")
        >>> list(fl.read_webdataset("pets.tar", select={"name": "txt"}))
        [{'__key__': 'a', 'name': 'cat'}]
    """
    choices = checked_choices(select)
    records = read_files(
        files, TarReader(choices), num_epochs, shuffle, seed, cycle_length, shard, storage_options
    )
    return parse_samples(records, choices, bool(decode))


class WebDatasetArray(RowSet[dict[str, Any]]):
    """The samples of uncompressed tar files, by number, as `read_webdataset` gives them.

    It indexes the files and caches that as `TFRecordArray` does. `from_rows` over it is a global
    shuffle.

    Args:
        files: A path, glob or URL, or a list of them.
        select: As for `read_webdataset`.
        decode: As for `read_webdataset`.
        cache_dir: By default `feedline` in `$XDG_CACHE_HOME`, or else in `~/.cache`.
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Examples:
        >>> _ = Path("a.txt").write_text("cat")
        >>> with tarfile.open("pets.tar", "w") as tar:
        ...     tar.add("a.txt")
        >>> fl.WebDatasetArray("pets.tar")[0]
        {'__key__': 'a', 'txt': 'cat'}
    """

    _noun = "sample"

    def __init__(
        self,
        files: Files,
        *,
        select: Select = None,
        decode: bool = True,
        cache_dir: Path | None = None,
        storage_options: StorageOptions = None,
    ) -> None:
        self._choices = checked_choices(select)
        self._decode = bool(decode)
        self._cache_dir = fixed_folder("cache_dir", cache_dir)
        super().__init__(match_files(files, storage_options))

    def _open(self) -> _native.RowSet:
        indexes = cached_indexes(_native.index_tar, self._files, self._cache_dir, ".tar-index")
        return _native.sample_array(indexes, _native.SampleParser(self._choices, self._decode))


class TarReader(Reader):
    """Gives each sample as one record, which only `parse_samples` can take apart."""

    def __init__(self, choices: _Choices = None) -> None:
        super().__init__(_native.SampleParser(choices, False).format(), choices=choices)

    def _identity(self) -> str:
        return "TarReader"  # `select` moves no sample


def parse_samples(records: Stream, choices: _Choices = None, decode: bool = True) -> Stream:
    return Stream(Node(ParseSamples(choices, decode), records._node))


@frozen()
class ParseSamples(OneStep):
    kind = "parse_webdataset"

    choices: _Choices
    decode: bool

    def step(self, builder: Builder) -> _native.Step:
        return _native.parse_step(_native.SampleParser(self.choices, self.decode), "")


def checked_choices(select: Select) -> _Choices:
    if select is None:
        return None
    if not isinstance(select, Mapping):
        names = dict.fromkeys(name for name in check.key_paths("select", select) if name != KEY)
        return tuple((name, (_field(name),)) for name in names) or checked_choices({})
    if not select:
        raise ValueError("select names no field; None selects all")
    for key, fields in select.items():
        if not isinstance(key, str) or not isinstance(fields, str):
            raise TypeError(
                f"select must map names to fields like 'jpg;png', got {key!r}: {fields!r}"
            )
        if key == KEY:
            raise ValueError(f"select cannot replace {KEY!r}, which every sample keeps")
    return tuple((key, _fields(fields)) for key, fields in select.items())


def _fields(alternatives: str) -> tuple[str, ...]:
    return tuple(_field(name.strip()) for name in alternatives.split(";"))


def _field(name: str) -> str:
    """Fields are in lower case, as far as ASCII goes, and do not begin with the dot."""
    return "".join(c.lower() if c.isascii() else c for c in name.removeprefix("."))
