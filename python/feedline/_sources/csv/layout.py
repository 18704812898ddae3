"""What the start of some CSV files says: their delimiter, their columns and the types of those."""

import codecs
import collections
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from feedline import _native
from feedline._base.text import without_credentials
from feedline._io.files import Match
from feedline._sources.csv import inference
from feedline.errors import InvalidArgumentError

_DELIMITERS = "\t;|,"  # the rarer in a name, the likelier to be meant
_SAMPLE_BYTES, _GLANCE_BYTES = 1 << 20, 8 << 10
_MOST_FILES_SAMPLED = 16
_TITLE = "If that is a title, pass skip_header_lines"

_Row = tuple[int, list[str] | None]  # its line from 0, and its cells unless its quotes are wrong


class Options(NamedTuple):
    """The arguments of `read_csv`, checked."""

    select: tuple[str, ...] = ()
    defaults: Mapping[str, Any] = {}
    types: Mapping[str, str] = {}
    names: tuple[str, ...] | None = None
    delimiter: str | None = None
    decimal: str = "."
    encoding: str = "utf-8"
    skipped_lines: int = 0

    def dialect(self, delimiter: str) -> _native.CsvDialect:
        is_utf8 = self.encoding in ("utf-8", "utf-8-sig")
        make_decoder = None if is_utf8 else functools.partial(_decoder, self.encoding)
        return _native.CsvDialect(delimiter, self.skipped_lines, make_decoder)

    def delimiters(self) -> str:
        return self.delimiter or _DELIMITERS


class Column(NamedTuple):
    name: str
    place: int
    dtype: str
    default: Any
    is_inferred: bool


@dataclass(frozen=True)
class Layout:
    """`names` has all the columns of the first file, and `columns` those that are read."""

    options: Options
    delimiter: str
    names: tuple[str, ...]
    columns: tuple[Column, ...]

    @staticmethod
    def of(files: Sequence[Match], options: Options) -> "Layout":
        sample = _Sample(files, options)
        return Layout(options, sample.delimiter, tuple(sample.names), tuple(sample.columns()))

    @staticmethod
    def of_text(files: Sequence[Match], options: Options) -> "Layout":
        """Every cell is text, so only the form of a row can be wrong."""
        sample = _Sample(files, options)
        columns = [Column(key, i, inference.TEXT, None, False) for key, i in sample.keys().items()]
        return Layout(options, sample.delimiter, tuple(sample.names), tuple(columns))

    def record_format(self, keeps_empty_rows: bool = False) -> _native.RecordFormat:
        header = None
        if self.options.names is None:
            needed = {one.place for one in self.columns if one.default is None}
            is_needed = [place in needed for place in range(len(self.names))]
            others = self.options.delimiters().replace(self.delimiter, "")
            header = _native.CsvHeader(self.names, is_needed, others)
        return _native.csv_format(self.options.dialect(self.delimiter), header, keeps_empty_rows)

    def parser(self) -> _native.RecordParser:
        columns = [_native.CsvColumn(*column) for column in self.columns]
        return _native.csv_parser(self.delimiter, self.options.decimal, len(self.names), columns)


class _Sample:
    """The first megabyte of rows. The first file that has any gives the names."""

    def __init__(self, files: Sequence[Match], options: Options) -> None:
        self._options = options
        self._path = ""
        self.delimiter, self.names = options.delimiters()[-1], list(options.names or ())
        self._cells: list[list[str]] = []
        room, sampled = _SAMPLE_BYTES, 0
        for file in files:
            if room <= 0 or sampled == _MOST_FILES_SAMPLED:
                break
            if rows := self._add(file, room):
                room -= sum(len(cell) + 1 for cells in rows for cell in cells)
                sampled += 1
        if not self.names:
            raise InvalidArgumentError(
                "there is no header", path=without_credentials(files[0].name)
            )

    def columns(self) -> list[Column]:
        options, keys = self._options, self.keys()
        for argument in "select", "defaults", "types":
            if unknown := [key for key in getattr(options, argument) if key not in keys]:
                shown = ", ".join(map(repr, list(keys)[:50]))
                self._refuse(f"{argument} names {unknown[0]!r}, but the columns are {shown}")
        return [self._column(key, keys[key]) for key in options.select or keys]

    def keys(self) -> dict[str, int]:
        """pandas and R write their index without a name, and some programs a last, empty column."""
        keys = {name: place for place, name in enumerate(self.names) if name}
        is_index_text = not self.names[0] and not inference.are_numbers(
            inference.values_in(self._cells[0]), "."
        )
        return {"index": 0, **keys} if is_index_text and "index" not in keys else keys

    def _column(self, key: str, place: int) -> Column:
        options, cells = self._options, self._cells[place]
        default = options.defaults.get(key)
        if key in options.types:
            return Column(key, place, options.types[key], default, is_inferred=False)
        dtype = inference.type_of(cells, options.decimal, default)
        values = inference.values_in(cells) if dtype == inference.TEXT else set()
        if not inference.are_numbers(values, options.decimal) and inference.have_other_marks(
            values, options.decimal
        ):
            example = next(
                one for one in sorted(values) if not inference.are_numbers([one], options.decimal)
            )
            self._refuse(
                f"the column has numbers like {example!r}. For such a decimal mark, pass decimal="
                f"{inference.OTHER_DECIMAL[options.decimal]!r}. Marks between thousands are not "
                f"read; to get them as text, pass types={{{key!r}: 'text'}}",
                key,
            )
        if dtype == inference.TEXT and not isinstance(default, str | bytes | None):
            self._refuse(
                "its default is a number, but the first rows hold text; name its type in types", key
            )
        return Column(key, place, dtype, default, is_inferred=True)

    def _add(self, file: Match, most_bytes: int) -> list[list[str]]:
        """Gives the rows that it has added."""
        if not file.size and "://" not in file.name and not os.path.isfile(file.name):
            raise InvalidArgumentError(
                "a pipe cannot be read as CSV, whose start is read twice", path=file.name
            )
        is_first = not self._path
        delimiter = (
            self._delimiter_of(file) if is_first or not self._options.names else self.delimiter
        )
        found: list[_Row] = self._options.dialect(delimiter).first_rows(
            file.name, file.storage, most_bytes
        )
        if not found:
            return []
        if is_first:
            self._path, self.delimiter = without_credentials(file.name), delimiter
            self._take_names(found)
            self._cells = [[] for _ in self.names]
        names = self.names if self._options.names else list(map(_bare, found.pop(0)[1] or ()))
        rows = [cells for _, cells in found if cells and len(cells) == len(names)]
        columns = dict(zip(names, zip(*rows, strict=True), strict=False))
        for place, (name, cells) in enumerate(zip(self.names, self._cells, strict=True)):
            cells += [row[place] for row in rows] if names == self.names else columns.get(name, ())
        return rows

    def _delimiter_of(self, file: Match) -> str:
        """The one that gives the first rows the same width, if any does; above all the first."""
        options = self._options
        candidates = options.delimiters()
        if len(candidates) == 1:
            return candidates

        def merit(delimiter: str) -> tuple[bool, ...]:
            try:
                rows = options.dialect(delimiter).first_rows(file.name, file.storage, _GLANCE_BYTES)
            except InvalidArgumentError:
                return ()
            first, *others = [len(cells or ()) for _, cells in rows] or [0]
            usual = _most_common(others, first)
            is_split = first == len(options.names) if options.names else first > 1
            is_even = len(others) > 1 and min(others) == max(others) > 1
            is_last_resort = delimiter == (";" if options.decimal == "," else ",")
            return (
                is_split and usual == first,
                is_even and delimiter != options.decimal,
                is_split,
                is_last_resort and not is_split,
            )

        return max(candidates, key=merit)

    def _take_names(self, rows: list[_Row]) -> None:
        (line, first), given = rows[0], self._options.names
        where = f"line {line + 1}"
        if first is None:
            self._refuse(f"the quotes of {where} are not paired. {_TITLE}")
        if not all(map(_is_utf8, first)):
            self._refuse(f"{where} is not UTF-8; pass the file's encoding, as in encoding='cp1252'")
        names = list(map(_bare, first))
        body = [cells for _, cells in rows[0 if given else 1 :] if cells]
        width, usual = len(given or names), _most_common(list(map(len, body)), len(given or names))
        if given and usual != width:
            self._refuse(
                f"names has {width} names, but the rows have {usual} cells; check it, and delimiter"
            )
        if usual > width and sum(len(cells) == usual for cells in body) > len(body) / 2:
            self._refuse(
                f"{where} has {width} cells, but the rows from line {rows[1][0] + 1} on have "
                f"{usual}. {_TITLE}. Decimal commas need decimal=',', and a header that lacks a "
                "name needs names"
            )
        if given and names == list(given):
            self._refuse(f"{where} is a header; leave names out, or pass skip_header_lines")
        self.names = list(given or names)
        if not given:
            self._check_header(where, [cells for cells in body if len(cells) == width])
        self._check_first_row(rows[0 if given else 1 :])

    def _check_header(self, where: str, body: list[list[str]]) -> None:
        names = self.names
        if twice := [
            name for name, count in collections.Counter(names).items() if name and count > 1
        ]:
            self._refuse(
                f"{where}, the header, has the name {twice[0]!r} twice; "
                "pass names, and skip_header_lines"
            )
        if any(
            not name and any(cells[i].strip() for cells in body)
            for i, name in enumerate(names)
            if i
        ):
            self._refuse(
                f"{where} has no name for some columns. {_TITLE}; if it is no header, pass names"
            )
        named = [name for name in names if name]
        is_counted = named == list(map(str, range(len(named))))
        if not is_counted and (self._are_numbers(named) or self._is_like_the_rows(body)):
            self._refuse(
                f"{where} has numbers in place of names. For a file without a header, pass names; "
                "if it is the header, pass skip_header_lines too"
            )

    def _is_like_the_rows(self, body: list[list[str]]) -> bool:
        """Whether the header has a number above each column of numbers, and those are no years."""
        above_numbers = [
            name
            for name, cells in zip(self.names, zip(*body[:100], strict=True), strict=False)
            if name not in self._options.types and self._are_numbers(cells)
        ]
        whole = [int(name) for name in above_numbers if name.isdecimal() and len(name) < 20]
        steps = {after - before for before, after in itertools.pairwise(whole)}
        is_series = len(whole) == len(above_numbers) and len(steps) == 1 and 0 not in steps
        return self._are_numbers(above_numbers) and not is_series

    def _are_numbers(self, cells: Iterable[str]) -> bool:
        values = inference.values_in(cells)
        return bool(values) and inference.are_numbers(values, self._options.decimal)

    def _check_first_row(self, rows: list[_Row]) -> None:
        """Words above numbers, in all the columns that have numbers, are a header or its units."""
        whole = [cells for _, cells in rows[:100] if cells and len(cells) == len(self.names)]
        is_word = []
        for name, (top, *below) in zip(self.names, zip(*whole, strict=True), strict=False):
            decimal = self._options.decimal
            if (
                name not in self._options.types
                and len(below) > 1
                and inference.values_in([top])
                and self._are_numbers(below)
            ):
                is_word.append(
                    not inference.have_other_marks(inference.values_in([top]), decimal)
                    and not top.strip().isdigit()
                )
        if is_word and all(is_word):
            self._refuse(
                f"line {rows[0][0] + 1} has words above columns of numbers. If it is a header "
                "under a title, pass skip_header_lines; if it is data, name those columns in types"
            )

    def _refuse(self, reason: str, key: str | None = None) -> NoReturn:
        raise InvalidArgumentError(reason, path=self._path or None, key=key)


def _most_common(numbers: list[int], default: int) -> int:
    """`default` wins a tie."""
    counts = collections.Counter([default, *numbers])
    counts[default] -= 1
    return max(counts, key=counts.__getitem__)


def _bare(name: str) -> str:
    name = name.strip(" \t")
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] == '"' else name


def _is_utf8(cell: str) -> bool:
    return not any("\udc80" <= letter <= "\udcff" for letter in cell)


def _decoder(encoding: str) -> Callable[[bytes], bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()

    def decode(piece: bytes) -> bytes:
        try:
            return decoder.decode(piece, final=not piece).encode()
        except UnicodeError as error:
            raise InvalidArgumentError(
                f"what follows is not {encoding} ({error}); pass another encoding"
            ) from None

    return decode
