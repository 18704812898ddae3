"""The values of one Feature as JSON, without loss.

A plain list has the kind of its items, and null is a Feature without a kind. Where a plain list
would not tell the kind, it is wrapped: `{"$int64": []}`, `{"$float": ["nan"]}`, `{"$bytes": []}`.
A string that is not UTF-8 is `{"$base64": "/w=="}`.
"""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

TAGS = {"int64": "$int64", "float32": "$float", "object": "$bytes"}  # by NumPy's dtype
BASE64 = "$base64"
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


def _floats_to_json(values: NDArray[Any]) -> list[Any]:
    """The fewest digits that give the same float32 by way of a double; text for the rest.

    A number that is too large for float32 to count in ones has all its digits, or it would be taken
    for another whole number.
    """
    with np.errstate(invalid="ignore"):
        short = values.astype(str).astype(np.float64)
        suffices = (short.astype(np.float32) == values) & (np.abs(values) < 2**24)
        items: list[Any] = np.where(suffices, short, values).tolist()
    for i in np.flatnonzero(~np.isfinite(values)):
        bits = int(values.view(np.uint32)[i])
        items[i] = hex(bits) if np.isnan(values[i]) and bits != _USUAL_NAN else str(items[i])
    return items
