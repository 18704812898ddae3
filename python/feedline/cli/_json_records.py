"""Whole records as lines of JSON, and back.

An Example is an object of its features. A SequenceExample has its lists under "$feature_lists" too.
Any other record is `{"$payload": its bytes}`.
"""

import json
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from feedline import _native
from feedline._records.messages import Feature, SequenceExample
from feedline._sources.survey import PAYLOADS
from feedline.cli import _json_values as values
from feedline.errors import InvalidArgumentError

LISTS = "$feature_lists"
PAYLOAD = "$payload"
_RESERVED = {LISTS, PAYLOAD}
_FIELDS = {"int64": "int64_list", "float32": "float_list", "object": "bytes_list"}


class Formatter:
    """Wraps a feature whose kind is not its first, since `Reader` gives plain lists one kind."""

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


class Reader:
    """Gives each key one kind: 3 is a float if another line has 3.5 there, and so is [].

    That is known only once every line has been read, so read them twice.
    """

    def __init__(self) -> None:
        self._kinds: dict[str, str] = {}
        self.rounded: set[str] = set()  # the keys with large numbers that float32 changed

    def record(self, line: bytes) -> Any:
        """What `ShardedWriter.write` takes. Raises `InvalidArgumentError`."""
        try:
            return self._record(json.loads(line.decode("utf-8-sig"), object_pairs_hook=_unique))
        except UnicodeDecodeError:
            raise InvalidArgumentError("it is not UTF-8; save the file in that encoding") from None
        except json.JSONDecodeError as error:
            raise InvalidArgumentError(
                f"it is not JSON ({error.msg}: column {error.colno}); each line must be a whole "
                "object, in UTF-8; `jq -c '.[]'` makes such lines of an array"
            ) from None
        except RecursionError:
            raise InvalidArgumentError("it nests too deeply") from None
        except InvalidArgumentError:
            raise
        except ValueError as error:
            raise InvalidArgumentError(str(error)) from None

    def _record(self, record: Any) -> Any:
        if not isinstance(record, dict):
            raise ValueError("it is no JSON object; `jq -c '.[]'` makes a line of each in an array")
        if list(record) == [PAYLOAD]:
            return values.string_from_json(record[PAYLOAD])
        lists = record.pop(LISTS, None)
        features = {key: self._feature(key, one) for key, one in _unique(_flat(record, "")).items()}
        if lists is None:
            return features
        if not isinstance(lists, dict) or not all(isinstance(one, list) for one in lists.values()):
            raise ValueError(f"{LISTS} must be an object with a list of steps for each key")
        steps = {
            key: {"feature": [_message(self._feature(f"{LISTS}/{key}", step)) for step in one]}
            for key, one in lists.items()
        }
        context = {"feature": {key: _message(array) for key, array in features.items()}}
        return SequenceExample(context=context, feature_lists={"feature_list": steps})

    def _feature(self, key: str, value: Any) -> NDArray[Any]:
        try:
            key.encode()  # JSON can spell half a character, which a key cannot hold
            array = values.from_json(value)
            if value is None or values.is_wrapped(value):
                return array
            array = array.astype(self._common_kind(key, array), copy=False)
            if key not in self.rounded and values.loses_units(value, array):
                self.rounded.add(key)
            return array
        except ValueError as error:
            raise InvalidArgumentError(str(error), key=key) from None

    def _common_kind(self, key: str, array: NDArray[Any]) -> str:
        own = array.dtype.name
        if not len(array):
            return self._kinds.get(key, own)
        earlier = self._kinds.setdefault(key, own)
        if own != earlier and "object" in (own, earlier):
            raise ValueError("it holds strings on some lines and numbers on others")
        if own == "float32":
            self._kinds[key] = own
        return self._kinds[key]


def _unique(pairs: Any) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise InvalidArgumentError("the key comes twice", key=key)
        entries[key] = value
    return entries


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict) and not values.is_wrapped(value) and not values.is_string(value)


def _flat(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """Joins nested keys by "/". As in TFDS, a list of objects becomes a list for each key."""
    for name, value in record.items():
        if isinstance(value, list) and value and all(map(_is_nested, value)):
            if any(item.keys() != value[0].keys() for item in value):
                raise InvalidArgumentError("its objects differ in their keys", key=prefix + name)
            value = {key: [item[key] for item in value] for key in value[0]}
        if _is_nested(value):
            yield from _flat(value, f"{prefix}{name}/")
        else:
            yield prefix + name, value


def _message(array: NDArray[Any]) -> Feature:
    field = _FIELDS.get(array.dtype.name)
    return Feature(**{field: {"value": array.tolist()}}) if field else Feature()
