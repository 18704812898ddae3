"""Whole records as lines of JSON, which `pack` turns back into the same records.

An Example is an object of its features. A SequenceExample has its lists under "$feature_lists" too.
Any other record is `{"$payload": its bytes}`.
"""

from typing import Any

from numpy.typing import NDArray

from feedline import _native
from feedline._sources.survey import PAYLOADS
from feedline.cli import _json_values as values

LISTS = "$feature_lists"
PAYLOAD = "$payload"
_RESERVED = {LISTS, PAYLOAD}


class Formatter:
    """Wraps a feature whose kind is not its first, since `pack` gives plain lists one kind."""

    def __init__(self) -> None:
        self._first_kinds: dict[str, str] = {}

    def record(self, payload: bytes) -> dict[str, Any]:
        kind, has_unknown_fields, features, lists = _native.contents_of(payload)
        if (
            PAYLOADS[kind] == "other"
            or has_unknown_fields
            or not payload
            or _RESERVED & {*features}
        ):
            return {PAYLOAD: values.string_to_json(payload)}
        record = {key: self._feature(key, array) for key, array in features.items()}
        if PAYLOADS[kind] == "SequenceExample":
            record[LISTS] = {
                key: [self._feature(f"{LISTS}/{key}", step) for step in steps]
                for key, steps in lists.items()
            }
        return record

    def _feature(self, key: str, array: NDArray[Any]) -> Any:
        kind = self._first_kinds.setdefault(key, array.dtype.name) if len(array) else None
        return values.to_json(array, kind)
