"""The type that holds the values of two others."""

from typing import Any

import numpy as np
import pyarrow as pa

from feedline._io.tables.selection import is_encoded, is_list, key_of

_UNITS = ("day", "s", "ms", "us", "ns")
_MOST_DECIMAL_DIGITS, _INTEGER_DIGITS = 76, 20


class ClashError(Exception):
    """No type holds both. The arguments are the key path and the two types there."""


def common_type(one: Any, other: Any, key: str, may_change_units: bool) -> Any:
    """Of two results of `selected_type`.

    A 64-bit integer may become a type that holds only some, so converting it must check each.
    """
    if one == other or pa.types.is_null(other):
        return one
    if pa.types.is_null(one):
        return other
    one, other = _decoded(one), _decoded(other)
    if pa.types.is_struct(one) and pa.types.is_struct(other):
        fields = {field.name: field.type for field in one}
        for field in other:
            known, path = fields.get(field.name, pa.null()), key_of(key, field.name)
            fields[field.name] = common_type(known, field.type, path, may_change_units)
        return pa.struct(fields)
    if pa.types.is_map(one) and pa.types.is_map(other):
        return pa.map_(
            common_type(one.key_type, other.key_type, f"{key}/key", may_change_units),
            common_type(one.item_type, other.item_type, f"{key}/value", may_change_units),
        )
    if is_list(one) and is_list(other):
        item = common_type(one.value_type, other.value_type, key, may_change_units)
        sizes = {getattr(kind, "list_size", None) for kind in (one, other)}
        return pa.large_list(item) if None in sizes or len(sizes) > 1 else pa.list_(item, *sizes)
    if (kind := _common_leaf(one, other, may_change_units)) is None:
        raise ClashError(key, one, other)
    return kind


def differ_in_unit(one: Any, other: Any) -> bool:
    return (
        _time_family(one) is not None
        and _time_family(one) == _time_family(other)
        and _unit(one) != _unit(other)
    )


def _decoded(kind: Any) -> Any:
    kind = getattr(kind, "storage_type", kind)
    return _decoded(kind.value_type) if is_encoded(kind) else kind


def _common_leaf(one: Any, other: Any, may_change_units: bool) -> Any:
    both = one, other
    if all(_is_text(kind) or _is_bytes(kind) for kind in both):
        return pa.large_string() if all(map(_is_text, both)) else pa.large_binary()
    if one == other:
        return one
    if _time_family(one) and _time_family(one) == _time_family(other):
        finer = max(both, key=lambda kind: _UNITS.index(_unit(kind)))
        return finer if may_change_units or not differ_in_unit(one, other) else None
    if any(map(pa.types.is_decimal, both)):
        return _common_decimal(*both)
    if all(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_()
        for kind in both
    ):
        dtype = np.promote_types(*(np.dtype(kind.to_pandas_dtype()) for kind in both))
        if all(map(pa.types.is_integer, both)) and dtype.kind == "f":
            return pa.int64()
        return pa.from_numpy_dtype(dtype)
    return None


def _common_decimal(*both: Any) -> Any:
    if any(map(pa.types.is_floating, both)):
        return pa.float64()
    if not all(pa.types.is_decimal(kind) or pa.types.is_integer(kind) for kind in both):
        return None
    scale = max(getattr(kind, "scale", 0) for kind in both)
    whole = max(
        getattr(kind, "precision", _INTEGER_DIGITS) - getattr(kind, "scale", 0) for kind in both
    )
    return pa.decimal256(whole + scale, scale) if whole + scale <= _MOST_DECIMAL_DIGITS else None


def _is_text(kind: Any) -> bool:
    return str(kind) in ("string", "large_string", "string_view")


def _is_bytes(kind: Any) -> bool:
    names = "binary", "large_binary", "binary_view"
    return str(kind) in names or str(kind).startswith("fixed_size_binary")


def _time_family(kind: Any) -> str | None:
    """Times in any zone count from one instant, but those without a zone do not."""
    if pa.types.is_timestamp(kind):
        return "instant" if kind.tz else "local time"
    families = {
        "date": pa.types.is_date,
        "time": pa.types.is_time,
        "duration": pa.types.is_duration,
    }
    return next((name for name, is_one in families.items() if is_one(kind)), None)


def _unit(kind: Any) -> str:
    return getattr(kind, "unit", "day" if kind == pa.date32() else "ms")
