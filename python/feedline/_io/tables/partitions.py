"""The types and values of the columns that `key=value` folders stand for."""

import re
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

_NULL = b"__HIVE_DEFAULT_PARTITION__"
_NULL_OF_DUCKDB = b"NULL"
_NULLS_UNLESS_TEXT = {_NULL_OF_DUCKDB, b""}
_INTEGER = re.compile(rb"0|-?[1-9]\d{0,18}")
# As programs print a float: without the zeros that would make it a version or a code.
_FLOAT = re.compile(
    rb"-?(0|[1-9]\d{0,14})(\.(0|\d*[1-9]))?|-?\d(\.\d+[eE][-+]?|e[-+])\d{1,3}|nan|NaN|-?(inf|Infinity)"
)
_BOOLS = {b"true", b"false", b"True", b"False"}


def stated_value(text: bytes, is_by_duckdb: bool) -> bytes | None:
    return None if text == _NULL or (is_by_duckdb and text == _NULL_OF_DUCKDB) else text


def inferred_type(values: Iterable[bytes | None]) -> Any:
    """Text, unless another type keeps all that each value says."""
    present = {value for value in values if value is not None}
    if not present:
        return pa.null()
    if typed := present - _NULLS_UNLESS_TEXT:
        if all(_INTEGER.fullmatch(one) and -(2**63) <= int(one) < 2**63 for one in typed):
            return pa.int64()
        if all(map(_FLOAT.fullmatch, typed)) and any(re.search(rb"\d", one) for one in typed):
            return pa.float64()
        if typed <= _BOOLS:
            return pa.bool_()
    is_text = all(one.decode(errors="ignore").encode() == one for one in present)
    return pa.string() if is_text else pa.binary()


def as_array(value: bytes | None, kind: Any) -> Any:
    """One row of that type. Raises pyarrow's error if the value is none of it."""
    if pa.types.is_dictionary(kind):
        return pa.DictionaryArray.from_arrays(
            pa.array([0], kind.index_type), as_array(value, kind.value_type)
        )
    is_string = "string" in str(kind) or "binary" in str(kind)
    if value is None or (not is_string and value in _NULLS_UNLESS_TEXT):
        return pa.nulls(1, kind)
    return (pa.array([value]) if is_string else pa.array([value]).cast(pa.string())).cast(kind)
