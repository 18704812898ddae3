"""Native ops for `Stream.map`. Each is immutable, and callable on its own."""

from feedline.ops._array import Cast, PadOrTrim, Reshape, Transpose, Window
from feedline.ops._augment import (
    GaussianBlur,
    Grayscale,
    RandAugment,
    RandomAffine,
    RandomErasing,
    Solarize,
    TrivialAugmentWide,
)
from feedline.ops._bytes import DecodeRaw, DecodeTensor, ReadFile
from feedline.ops._combinators import RandomApply, RandomChoice, Views
from feedline.ops._followers import Boxes, Keypoints, Mask
from feedline.ops._image import (
    CenterCrop,
    ColorJitter,
    DecodeImage,
    Letterbox,
    Normalize,
    RandomCrop,
    RandomFlip,
    RandomResizedCrop,
    RandomShortestSize,
    Resize,
)

__all__ = [
    "Boxes",
    "Cast",
    "CenterCrop",
    "ColorJitter",
    "DecodeImage",
    "DecodeRaw",
    "DecodeTensor",
    "GaussianBlur",
    "Grayscale",
    "Keypoints",
    "Letterbox",
    "Mask",
    "Normalize",
    "PadOrTrim",
    "RandAugment",
    "RandomAffine",
    "RandomApply",
    "RandomChoice",
    "RandomCrop",
    "RandomErasing",
    "RandomFlip",
    "RandomResizedCrop",
    "RandomShortestSize",
    "ReadFile",
    "Reshape",
    "Resize",
    "Solarize",
    "Transpose",
    "TrivialAugmentWide",
    "Views",
    "Window",
]
