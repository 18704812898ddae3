"""The type of a column, from its first cells. The core's `codecs/csv/numbers.cc` reads the same."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

TEXT = "string"

_NULLS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"})
_WHOLE = r"[+-]?(?:0|[1-9][0-9]*)"
_FRACTION = r"[+-]?(?:(?:(?:0|[1-9][0-9]*)(?:{0}[0-9]*)?|{0}[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)"
_GROUPED = r"[+-]?[1-9][0-9]{{0,2}}(?:{0}[0-9]{{3}})+(?:{1}[0-9]+)?"
_SPACERS = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'"  # other marks for thousands
OTHER_DECIMAL = {".": ",", ",": "."}


def values_in(cells: Iterable[str]) -> set[str]:
    """The different cells that are no null, in lower case and without spaces around them."""
    return {cell.strip(" \t").lower() for cell in set(cells)} - _NULLS


def are_numbers(values: Collection[str], decimal: str) -> bool:
    return _all_match(_FRACTION.format(re.escape(decimal)), values)


def have_other_marks(values: Collection[str], decimal: str) -> bool:
    """Whether they would be numbers with the other decimal mark, or without marks for thousands."""
    marks = re.escape(OTHER_DECIMAL[decimal]), re.escape(decimal)
    grouped = [_GROUPED.format(f"[{a}{_SPACERS}]", b) for a, b in (marks, marks[::-1])]
    return _all_match("|".join((*map(_FRACTION.format, marks), *grouped)), values)


def type_of(cells: Collection[str], decimal: str, default: Any) -> str:
    """`default` is None if the column has none."""
    values = values_in(cells)
    is_fraction = isinstance(default, float | np.floating)
    if isinstance(default, str | bytes) and not values:
        return TEXT
    if not values:
        has_words = any(cell.strip(" \t") for cell in cells)
        return (
            np.asarray(default).dtype.name
            if default is not None
            else "float64"
            if has_words
            else TEXT
        )
    if values <= {"true", "false"}:
        return "bool"
    if not are_numbers(values, decimal) or isinstance(default, str | bytes):
        return TEXT
    whole = [
        int(one) if len(one) < 25 else 2**80
        for one in values
        if len(one) > 15 and re.fullmatch(_WHOLE, one)
    ]
    is_exact_as_float = all(abs(one) < 2**63 and float(one) == one for one in whole)
    if not _all_match(_WHOLE, values):
        return "float64" if is_exact_as_float else TEXT
    if not all(-(2**63) <= one < 2**63 for one in whole):
        return TEXT
    has_gaps = default is None and any(cell.strip(" \t").lower() in _NULLS for cell in set(cells))
    return "float64" if (has_gaps or is_fraction) and is_exact_as_float else "int64"


def _all_match(pattern: str, values: Iterable[str]) -> bool:
    return all(map(re.compile(pattern).fullmatch, values))
