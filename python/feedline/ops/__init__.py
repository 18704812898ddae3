"""Native ops for `Stream.map`. Each is immutable, and callable on its own."""

from feedline.ops._array import Cast, PadOrTrim, Reshape, Transpose, Window
from feedline.ops._bytes import DecodeRaw, DecodeTensor, ReadFile
from feedline.ops._image import (
    CenterCrop,
    ColorJitter,
    DecodeImage,
    Normalize,
    RandomCrop,
    RandomFlip,
    RandomResizedCrop,
    Resize,
)

__all__ = [
    "Cast",
    "CenterCrop",
    "ColorJitter",
    "DecodeImage",
    "DecodeRaw",
    "DecodeTensor",
    "Normalize",
    "PadOrTrim",
    "RandomCrop",
    "RandomFlip",
    "RandomResizedCrop",
    "ReadFile",
    "Reshape",
    "Resize",
    "Transpose",
    "Window",
]
