"""The values of one Feature as JSON, and back, without loss.

A plain list has the kind of its items, and null is a Feature without a kind. Where a plain list
would not tell the kind, it is wrapped: `{"$int64": []}`, `{"$float": ["nan"]}`, `{"$bytes": []}`.
A string that is not UTF-8 is `{"$base64": "/w=="}`.
"""

import base64
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

TAGS = {"int64": "$int64", "float32": "$float", "object": "$bytes"}  # by NumPy's dtype
BASE64 = "$base64"
_KINDS = {tag: kind for kind, tag in TAGS.items()}
_USUAL_NAN = 0x7FC00000


def to_json(values: NDArray[Any], plain_kind: str | None) -> Any:
    """`values` may go unwrapped if they have the `plain_kind`. Float64 stands for no kind."""
    kind = values.dtype.name
    if kind not in TAGS:
        return None
    plain = kind == plain_kind and len(values) > 0
    if kind == "float32":
        items, plain = _floats_to_json(values), plain and np.isfinite(values).all()
    else:
        items = list(map(string_to_json, values)) if kind == "object" else values.tolist()
    return items if plain else {TAGS[kind]: items}


def string_to_json(string: bytes) -> Any:
    try:
        return string.decode()
    except UnicodeDecodeError:
        return {BASE64: base64.b64encode(string).decode()}


def is_wrapped(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _KINDS


def is_string(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, dict) and list(value) == [BASE64])


def string_from_json(value: Any) -> bytes:
    if not is_string(value):
        raise ValueError(f"expected a string, got {_shown(value)}")
    if isinstance(value, str):
        return value.encode()
    return base64.b64decode(str(value[BASE64]), validate=True)


def from_json(value: Any) -> NDArray[Any]:
    """Also takes a single value, and lists of equally long lists. Raises `ValueError`."""
    if is_wrapped(value):
        ((tag, items),) = value.items()
        return _array(_flattened(items), _KINDS[tag])
    items = [] if value is None else _flattened(value)
    if not items:
        return np.empty(0, np.float64)
    if is_string(items[0]):
        return _array(items, "object")
    return _array(_numbers(items, float), "float32" if float in map(type, items) else "int64")


def loses_units(value: Any, array: NDArray[Any]) -> bool:
    """Whether numbers too large for float32 to count in ones came out as others."""
    if array.dtype != np.float32 or not 2**24 <= np.abs(array).max(initial=0) < np.inf:
        return False
    items = _flattened(value)
    return items not in (array.tolist(), _floats_to_json(array))


def _floats_to_json(values: NDArray[Any]) -> list[Any]:
    """The fewest digits that give the same float32 by way of a double; text for the rest."""
    with np.errstate(invalid="ignore"):
        short = values.astype(str).astype(np.float64)
        items: list[Any] = np.where(short.astype(np.float32) == values, short, values).tolist()
    for i in np.flatnonzero(~np.isfinite(values)):
        bits = int(values.view(np.uint32)[i])
        items[i] = hex(bits) if np.isnan(values[i]) and bits != _USUAL_NAN else str(items[i])
    return items


def _flattened(value: Any) -> list[Any]:
    items = value if isinstance(value, list) else [value]
    while list in map(type, items):
        if not all(isinstance(item, list) and len(item) == len(items[0]) for item in items):
            raise ValueError("a feature is one flat list, so the lists in it must be equally long")
        items = [inner for item in items for inner in item]
    return items


def _numbers(items: list[Any], widest: type) -> list[Any]:
    if wrong := set(map(type, items)) - {bool, int, widest}:
        item = next(item for item in items if type(item) in wrong)
        raise ValueError(
            f"expected {'a number' if widest is float else 'an integer'}, got {_shown(item)}"
        )
    return items


def _array(items: list[Any], kind: str) -> NDArray[Any]:
    if kind == "object":
        return np.array(list(map(string_from_json, items)), object)
    try:
        with np.errstate(over="raise"):
            if kind == "float32" and str in map(type, items):
                return np.array(list(map(_float_bits, items)), np.uint32).view(np.float32)
            return np.array(_numbers(items, int if kind == "int64" else float), kind)
    except (OverflowError, FloatingPointError):
        raise ValueError(f"a number is too large for {kind}") from None


def _float_bits(item: Any) -> int:
    if isinstance(item, str) and item.startswith("0x"):
        return int(item, 16)
    number = float(item) if isinstance(item, str) else _numbers([item], float)[0]
    return int(np.float32(number).view(np.uint32))


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 40 else text[:40] + "..."
