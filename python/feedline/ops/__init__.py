"""Native ops for `Stream.map`. Each is immutable, and callable on its own: `op(value, seed=None)`."""

from feedline.ops._array import Cast, PadOrTrim, Reshape, Transpose, Window
from feedline.ops._bytes import DecodeRaw, DecodeTensor, ReadFile

__all__ = [
    "Cast",
    "DecodeRaw",
    "DecodeTensor",
    "PadOrTrim",
    "ReadFile",
    "Reshape",
    "Transpose",
    "Window",
]
