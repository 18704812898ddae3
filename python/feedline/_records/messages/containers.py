"""The two ways in which a message holds others: in named fields, and in a map."""

from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, ClassVar, Generic, cast

from feedline._records.messages import wire
from feedline._records.messages.lists import quoted
from feedline._records.messages.message import M, Message, text_block


class Record(Message):
    """A message whose fields, numbered from 1 in the order of `_FIELDS`, are messages."""

    __slots__ = ("_present", "_unset")
    _FIELDS: ClassVar[tuple[tuple[str, type[Message]], ...]]

    def __init__(self, *values: Message | Mapping[str, Any] | None) -> None:
        super().__init__()
        self._present: dict[str, Message] = {}
        self._unset: dict[str, Message] = {}  # read, and not changed since
        for (name, kind), value in zip(self._FIELDS, values, strict=True):
            if value is not None:
                self._set(name, kind._copy_of(value))

    def HasField(self, field_name: str) -> bool:
        if field_name not in dict(self._FIELDS):
            return self.WhichOneof(field_name) is not None
        return field_name in self._present

    def _field(self, name: str, kind: type[M]) -> M:
        if name not in self._present and name not in self._unset:
            empty = self._unset[name] = kind()
            empty._on_change = lambda: self._set(name, self._unset.pop(name))
        return cast(M, self._present[name] if name in self._present else self._unset[name])

    def _set(self, name: str, message: Message) -> None:
        self._present[name] = message
        self.SetInParent()

    def _encode(self) -> bytes:
        return b"".join(
            wire.delimited(number, self._present[name].SerializeToString())
            for number, (name, _) in enumerate(self._FIELDS, 1)
            if name in self._present
        )

    def _decode(self, field: wire.Field) -> bool:
        if field.wire_type != wire.DELIMITED or field.number > len(self._FIELDS):
            return False
        self._field(*self._FIELDS[field.number - 1]).MergeFromString(field.payload)
        return True

    def _merge(self, other: "Record") -> None:
        for name, message in list(other._present.items()):
            self._field(name, type(message)).MergeFrom(message)

    def _clear(self) -> None:
        self._present.clear()

    def _text(self) -> Iterator[str]:
        for name, _ in self._FIELDS:
            if name in self._present:
                yield from text_block(name, self._present[name]._text())


class MapMessage(Message, Generic[M]):
    """A message whose one field, `_FIELD`, maps text to messages."""

    __slots__ = ("_entries", "_kind")
    _FIELD: ClassVar[str]

    def __init__(self, kind: type[M], entries: Mapping[str, M | Mapping[str, Any]] | None) -> None:
        super().__init__()
        self._kind = kind
        self._entries = {_as_key(key): kind._copy_of(v) for key, v in dict(entries or {}).items()}

    def _encode(self) -> bytes:
        entries = (
            wire.delimited(1, key.encode()) + wire.delimited(2, value.SerializeToString())
            for key, value in sorted(self._entries.items())
        )
        return b"".join(wire.delimited(1, entry) for entry in entries)

    def _decode(self, field: wire.Field) -> bool:
        if field[:2] != (1, wire.DELIMITED):
            return False
        key, value = b"", self._kind()
        for part in wire.fields(field.payload):
            if part[:2] == (1, wire.DELIMITED):
                key = part.payload
            elif part[:2] == (2, wire.DELIMITED):
                value.MergeFromString(part.payload)
        try:
            self._entries[key.decode()] = value
        except UnicodeDecodeError:
            raise wire.malformed(f"the key {key[:80]!r} is not UTF-8") from None
        return True

    def _merge(self, other: "MapMessage[M]") -> None:
        self._entries |= {key: self._kind._copy_of(value) for key, value in other._entries.items()}

    def _clear(self) -> None:
        self._entries.clear()

    def _text(self) -> Iterator[str]:
        for key, value in sorted(self._entries.items()):
            entry = [f"key: {quoted(key.encode())}", *text_block("value", value._text())]
            yield from text_block(self._FIELD, entry)


class MessageMap(MutableMapping[str, M]):
    """A view of a `MapMessage`'s entries. As in protobuf, `map[key]` adds what is missing."""

    def __init__(self, owner: MapMessage[M]) -> None:
        self._owner = owner
        self._entries = owner._entries

    def __getitem__(self, key: str) -> M:
        key = _as_key(key)
        if key not in self._entries:
            self[key] = self._owner._kind()
        return self._entries[key]

    def __setitem__(self, key: str, value: M) -> None:
        self._entries[_as_key(key)] = self._owner._kind._copy_of(value)
        self._owner.SetInParent()

    def __delitem__(self, key: str) -> None:
        del self._entries[_as_key(key)]

    def __contains__(self, key: object) -> bool:
        return _as_key(key) in self._entries

    def get(self, key: str, default: Any = None) -> Any:
        return self._entries.get(_as_key(key), default)

    def pop(self, key: str, *default: Any) -> Any:
        return self._entries.pop(_as_key(key), *default)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return repr(self._entries)


def _as_key(key: object) -> str:
    if not isinstance(key, str | bytes):
        raise TypeError(f"a feature's name must be a str, not {type(key).__name__}")
    return key.decode() if isinstance(key, bytes) else key
