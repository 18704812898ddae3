"""What all messages share, and the list that holds a repeated field."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence
from typing import Any, TypeVar

from feedline._records.messages import wire

M = TypeVar("M", bound="Message")
T = TypeVar("T")


class Message(ABC):
    """The methods of a protobuf message."""

    __slots__ = ("_on_change", "_unknown")

    def __init__(self) -> None:
        # Reading an unset field gives an empty message, which sets the field when it changes.
        self._on_change: Callable[[], None] | None = None
        self._unknown = b""  # fields of other schemas, which are passed on

    def SerializeToString(self, *, deterministic: bool = True) -> bytes:
        """The wire form. Keys are always sorted, so equal messages give equal bytes."""
        return self._encode() + self._unknown

    @classmethod
    def FromString(cls: type[M], serialized: bytes) -> M:
        """Parses a new message. Raises `InvalidArgumentError` if `serialized` is malformed."""
        message = cls()
        message.MergeFromString(serialized)
        return message

    def ParseFromString(self, serialized: bytes) -> int:
        """Replaces the contents, and returns the number of bytes read."""
        self.Clear()
        return self.MergeFromString(serialized)

    def MergeFromString(self, serialized: bytes) -> int:
        data = serialized if type(serialized) is bytes else bytes(memoryview(serialized))
        self.SetInParent()
        unknown = [field.whole for field in wire.fields(data) if not self._decode(field)]
        self._unknown += b"".join(unknown)
        return len(data)

    def MergeFrom(self: M, other: M) -> None:
        self._require_same_type(other)
        self.SetInParent()
        self._merge(other)
        self._unknown += other._unknown

    def CopyFrom(self: M, other: M) -> None:
        self._require_same_type(other)
        if other is not self:
            self.Clear()
            self.MergeFrom(other)

    def Clear(self) -> None:
        self._clear()
        self._unknown = b""

    def ByteSize(self) -> int:
        return len(self.SerializeToString())

    def SetInParent(self) -> None:
        """Marks this message as present in the one that it was read from, even if it is empty."""
        if self._on_change is not None:
            on_change, self._on_change = self._on_change, None
            on_change()

    def WhichOneof(self, oneof_group: str) -> str | None:
        raise ValueError(f"{type(self).__name__} has no oneof {oneof_group!r}")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return self.SerializeToString() == other.SerializeToString()

    def __repr__(self) -> str:
        """Protobuf's text format."""
        return "".join(f"{line}\n" for line in self._text())

    def __reduce__(self) -> tuple[Any, ...]:
        return self.FromString, (self.SerializeToString(),)

    @classmethod
    def _copy_of(cls: type[M], source: "M | Mapping[str, Any]") -> M:
        if isinstance(source, Mapping):
            return cls(**source)
        copy = cls()
        copy.MergeFrom(source)
        return copy

    def _require_same_type(self, other: object) -> None:
        if not isinstance(other, type(self)):
            given = f"{type(other).__module__}.{type(other).__name__}"
            raise TypeError(f"expected a feedline.{type(self).__name__}, not {given}")

    @abstractmethod
    def _encode(self) -> bytes: ...

    @abstractmethod
    def _decode(self, field: wire.Field) -> bool:
        """Merges in one field. Returns False if it is not one of this message's."""

    @abstractmethod
    def _merge(self: M, other: M) -> None: ...

    @abstractmethod
    def _clear(self) -> None: ...

    @abstractmethod
    def _text(self) -> Iterator[str]: ...


def text_block(name: str, lines: Iterable[str]) -> Iterator[str]:
    yield f"{name} {{"
    yield from (f"  {line}" for line in lines)
    yield "}"


class Repeated(MutableSequence[T]):
    """A view of a message's list, which checks what goes in."""

    def __init__(
        self, owner: Message, items: list[T], convert: Callable[[Iterable[Any]], list[T]]
    ) -> None:
        self._owner = owner
        self._items = items
        self._convert = convert

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[T]:
        return iter(self._items)

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        is_slice = isinstance(index, slice)
        self._items[index] = self._convert(value) if is_slice else self._convert([value])[0]
        self._owner.SetInParent()

    def __delitem__(self, index: int | slice) -> None:
        del self._items[index]

    def insert(self, index: int, value: T) -> None:
        self[index:index] = [value]

    def extend(self, values: Iterable[T]) -> None:
        self[len(self) :] = values

    def __eq__(self, other: object) -> bool:
        return self._items == (other._items if isinstance(other, Repeated) else other)

    def __repr__(self) -> str:
        return repr(self._items)
