"""Protobuf's wire format, as far as the message classes need it."""

from collections.abc import Iterator
from typing import NamedTuple

from feedline.errors import InvalidArgumentError

VARINT, FIXED64, DELIMITED, START_GROUP, END_GROUP, FIXED32 = range(6)
_UINT64_MASK = 2**64 - 1


class Field(NamedTuple):
    number: int
    wire_type: int
    payload: bytes  # without the tag and any length
    whole: bytes


def varint(number: int) -> bytes:
    number &= _UINT64_MASK
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    out.append(number)
    return bytes(out)


def delimited(number: int, payload: bytes) -> bytes:
    return varint(number << 3 | DELIMITED) + varint(len(payload)) + payload


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The unsigned number at `at`, and where it ends."""
    number = 0
    for index, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number & _UINT64_MASK, at + index + 1
    raise malformed("a number is cut short or too long")


def fields(data: bytes) -> Iterator[Field]:
    at = 0
    while at < len(data):
        number, wire_type, start, end = _read_field(data, at)
        if wire_type == END_GROUP:
            raise malformed("a group ends that never began")
        if wire_type == START_GROUP:
            end = _skip_group(data, end, number)
        yield Field(number, wire_type, data[start:end], data[at:end])
        at = end


def malformed(reason: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"not a valid protobuf message: {reason}")


def _read_field(data: bytes, at: int) -> tuple[int, int, int, int]:
    """The field's number and wire type, and where its payload starts and ends."""
    tag, start = read_varint(data, at)
    number, wire_type = tag >> 3, tag & 7
    if not 0 < number < 2**29 or wire_type > FIXED32:
        raise malformed(f"{tag} is no field tag")
    if wire_type == VARINT:
        end = read_varint(data, start)[1]
    elif wire_type == DELIMITED:
        length, start = read_varint(data, start)
        end = start + length
    else:
        end = start + {FIXED64: 8, FIXED32: 4}.get(wire_type, 0)
    if end > len(data):
        raise malformed("a field is cut short")
    return number, wire_type, start, end


def _skip_group(data: bytes, at: int, number: int) -> int:
    open_groups = [number]
    while open_groups:
        number, wire_type, _, at = _read_field(data, at)
        if wire_type == START_GROUP:
            open_groups.append(number)
        elif wire_type == END_GROUP and open_groups.pop() != number:
            raise malformed("groups overlap")
    return at
