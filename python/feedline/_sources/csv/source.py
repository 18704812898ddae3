"""Streams of the rows of CSV files."""

import codecs
from collections.abc import Mapping, Sequence
from typing import Any

from feedline import _native
from feedline._base import arguments as check
from feedline._base.frozen import frozen
from feedline._base.sharing import shared
from feedline._io.files import Files, Match, match_files
from feedline._io.storage import StorageOptions
from feedline._plan.builder import Builder
from feedline._plan.site import Site
from feedline._plan.stages.reading import Reading
from feedline._plan.stages.steps import Parsing
from feedline._sources.csv.inference import TEXT
from feedline._sources.csv.layout import Layout, Options
from feedline._sources.files import default_cycle_length, names_of, read_sharded
from feedline._sources.rows import epoch_options
from feedline._stream import MAX_CYCLE_LENGTH, Stream


def read_csv(
    files: Files,
    *,
    select: str | Sequence[str] | None = None,
    defaults: Mapping[str, Any] | None = None,
    types: Mapping[str, Any] | None = None,
    names: Sequence[str] | None = None,
    delimiter: str | None = None,
    decimal: str = ".",
    encoding: str = "utf-8",
    skip_header_lines: int = 0,
    num_epochs: int | None = 1,
    shuffle: bool = False,
    seed: int | None = None,
    cycle_length: int | None = None,
    shard: tuple[int, int] | None = None,
    storage_options: StorageOptions = None,
) -> Stream:
    r"""A dict for each row of plain, gzip or zstd CSV files, by default once and in order.

    Args:
        files: A path, glob or URL, or a list of them.
        select: The columns to read.
        defaults: What stands for an empty cell, by column. Otherwise that is NaN or "", and for an
            integer or a bool an error. A file may lack a column that has one.
        types: A dtype or "text", by column. The others are inferred from the first rows.
        names: For files without a header. Otherwise, columns are matched by name in each file.
        delimiter: By default the header's comma, tab, semicolon or bar.
        decimal: "." or ",".
        encoding: Any that Python knows.
        skip_header_lines: The lines above the header of each file, or above the rows with `names`.
        num_epochs: How often to go through the data; None for ever.
        shuffle: Takes the files in a new order each epoch.
        seed: Fixes the order and all draws downstream. Without it, each feed draws one.
        cycle_length: How many files are read in turn; 16 when shuffling, and otherwise 1.
        shard: `(index, count)` divides the files, or the records where files are fewer than that.
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Examples:
        >>> _ = Path("pets.csv").write_text("name;age\nRex;3\nTom;\n")
        >>> next(iter(fl.read_csv("pets.csv", defaults={"age": -1}).batch(2)))["age"]
        array([ 3, -1])
    """
    epochs = epoch_options(num_epochs, shuffle, seed)
    cycle = check.optional_integer("cycle_length", cycle_length, 1, MAX_CYCLE_LENGTH)
    options = checked_options(
        select, defaults, types, names, delimiter, decimal, encoding, skip_header_lines
    )
    matches = match_files(files, storage_options)
    layout = shared(lambda: Layout.of(matches, options), id(matches), repr(options))
    return read_rows(matches, layout, epochs, cycle or default_cycle_length(shuffle), shard)


def checked_options(
    select: Any = None,
    defaults: Any = None,
    types: Any = None,
    names: Any = None,
    delimiter: Any = None,
    decimal: Any = ".",
    encoding: Any = "utf-8",
    skip_header_lines: Any = 0,
) -> Options:
    return Options(
        tuple(dict.fromkeys(check.selected_keys(select))),
        _by_column("defaults", defaults),
        {key: _type(key, one) for key, one in _by_column("types", types).items()},
        _checked_names(names),
        _checked_delimiter(delimiter),
        check.choice("decimal", decimal, (".", ",")),
        _codec_name(encoding),
        check.integer("skip_header_lines", skip_header_lines),
    )


def read_rows(
    matches: Sequence[Match],
    layout: Layout,
    epochs: dict[str, Any],
    cycle_length: int,
    shard: tuple[int, int] | None,
) -> Stream:
    layout.parser()  # so that a default which does not fit is an error here
    read = ReadCsv(layout=layout, cycle_length=cycle_length)
    rows = read_sharded(names_of(matches, epochs), shard, lambda some: some._then(read))
    return rows._then(ParseCsv(layout))


@frozen(kw_only=True)
class ReadCsv(Reading):
    layout: Layout

    @property
    def records(self) -> str:
        options = self.layout.options
        header = "" if options.names else " and a header"
        return f"{options.encoding} CSV after {options.skipped_lines} lines{header}"

    def record_format(self, site: Site) -> _native.RecordFormat:
        return self.layout.record_format(keeps_empty_rows=site.is_in_step)


@frozen()
class ParseCsv(Parsing):
    kind = "parse_csv"

    layout: Layout

    def step(self, builder: Builder) -> _native.Step:
        return _native.parse_csv_step(self.layout.parser())


def _by_column(name: str, given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{name} must be a dict by column, got {given!r}")
    return dict(given or {})


def _type(key: str, given: Any) -> str:
    is_text = isinstance(given, str) and given in ("text", "str")
    return TEXT if is_text else check.dtype_name(given, f"types[{key!r}]")


def _checked_names(names: Any) -> tuple[str, ...] | None:
    if names is None:
        return None
    if isinstance(names, str | bytes | set | Mapping):
        raise TypeError(f"names must be a list with a name for each column, got {names!r}")
    checked = tuple(check.key_path("each of names", name) for name in names)
    if not checked or len(set(checked) - {""}) < len(checked):
        raise ValueError(f"names must have another name for each column, got {list(checked)}")
    return checked


def _checked_delimiter(delimiter: Any) -> str | None:
    is_letter = isinstance(delimiter, str) and len(delimiter) == 1 and delimiter.isascii()
    if delimiter is not None and (not is_letter or delimiter in '"\r\n'):
        raise ValueError(f"delimiter must be one ASCII character, such as '\\t'; got {delimiter!r}")
    return delimiter  # type: ignore[no-any-return]


def _codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)  # which also refuses the codecs that are not for text
        return codecs.lookup(encoding).name
    except LookupError:
        raise ValueError(f"encoding must be one that Python knows, got {encoding!r}") from None
