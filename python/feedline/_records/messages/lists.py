"""The three kinds of list that a `Feature` can hold."""

import array
import operator
import struct
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np

from feedline._records.messages import wire
from feedline._records.messages.message import Message, Repeated

T = TypeVar("T")

_TEXT_ESCAPES = {byte: f"\\{byte:03o}" for byte in [*range(32), *range(127, 256)]} | {
    ord(char): f"\\{letter}" for char, letter in zip("\n\r\t\"'\\", "nrt\"'\\", strict=True)
}


def quoted(data: bytes) -> str:
    return f'"{data.decode("latin-1").translate(_TEXT_ESCAPES)}"'


class _ValueList(Message, Generic[T]):
    __slots__ = ("_values",)

    def __init__(self, *, value: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._values: list[T] = [] if value is None else self._convert(value)

    @property
    def value(self) -> Repeated[T]:
        return Repeated(self, self._values, self._convert)

    def _merge(self, other: "_ValueList[T]") -> None:
        self._values += other._values

    def _clear(self) -> None:
        self._values.clear()

    def _text(self) -> Iterator[str]:
        return (f"value: {self._format(value)}" for value in self._values)

    def _format(self, value: T) -> str:
        return str(value)

    @abstractmethod
    def _convert(self, values: Iterable[Any]) -> list[T]: ...


class BytesList(_ValueList[bytes]):
    """The strings of a `Feature`.

    Args:
        value: The strings, as bytes.

    Examples:
        >>> list(fl.BytesList(value=[b"cat"]).value)
        [b'cat']
    """

    __slots__ = ()

    def _convert(self, values: Iterable[Any]) -> list[bytes]:
        listed = list(values)
        for value in listed:
            if not isinstance(value, bytes):
                raise TypeError(f"a BytesList takes a list of bytes, not of {type(value).__name__}")
        return [bytes(value) for value in listed]

    def _encode(self) -> bytes:
        return b"".join(wire.delimited(1, value) for value in self._values)

    def _decode(self, field: wire.Field) -> bool:
        if field[:2] != (1, wire.DELIMITED):
            return False
        self._values.append(field.payload)
        return True

    def _format(self, value: bytes) -> str:
        return quoted(value)


class FloatList(_ValueList[float]):
    """The floats of a `Feature`.

    Args:
        value: The numbers, which are rounded to float32.

    Examples:
        >>> list(fl.FloatList(value=[0.5]).value)
        [0.5]
    """

    __slots__ = ()

    def _convert(self, values: Iterable[Any]) -> list[float]:
        return array.array("f", _as_list(values)).tolist()

    def _encode(self) -> bytes:
        packed = struct.pack(f"<{len(self._values)}f", *self._values)
        return wire.delimited(1, packed) if packed else b""

    def _decode(self, field: wire.Field) -> bool:
        if field[:2] not in ((1, wire.DELIMITED), (1, wire.FIXED32)):
            return False
        count, spare = divmod(len(field.payload), 4)
        if spare:
            raise wire.malformed("a float is cut short")
        self._values += struct.unpack(f"<{count}f", field.payload)
        return True

    def _format(self, value: float) -> str:
        return str(np.float32(value))


class Int64List(_ValueList[int]):
    """The integers of a `Feature`.

    Args:
        value: The numbers.

    Examples:
        >>> list(fl.Int64List(value=[7]).value)
        [7]
    """

    __slots__ = ()

    def _convert(self, values: Iterable[Any]) -> list[int]:
        numbers = list(map(operator.index, _as_list(values)))
        if numbers and not -(2**63) <= min(numbers) <= max(numbers) < 2**63:
            raise ValueError(f"{max(numbers, key=abs)} does not fit in an int64")
        return numbers

    def _encode(self) -> bytes:
        packed = b"".join(map(wire.varint, self._values))
        return wire.delimited(1, packed) if packed else b""

    def _decode(self, field: wire.Field) -> bool:
        if field[:2] not in ((1, wire.DELIMITED), (1, wire.VARINT)):
            return False
        at = 0
        while at < len(field.payload):
            number, at = wire.read_varint(field.payload, at)
            self._values.append(number - 2**64 if number >= 2**63 else number)
        return True


def _as_list(values: Iterable[Any]) -> list[Any]:
    return list(values.tolist() if isinstance(values, np.ndarray) else values)
