"""Native ops for `Stream.map`. Each is immutable, and callable on its own."""

from typing import TYPE_CHECKING

from feedline._base.on_demand import import_on_demand as _import_on_demand
from feedline.ops._base import Op
from feedline.ops._followers import Boxes, Keypoints, Mask

if TYPE_CHECKING:
    from feedline.ops._array import Cast, Length, PadOrTrim, Reshape, Transpose, Window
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
    from feedline.ops._features import Clip, Hash, Log1p, Lookup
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
    from feedline.ops._sound import (
        DecodeAudio,
        Duration,
        LogMel,
        RandomSlice,
        RandomSpeed,
        SpecAugment,
    )
    from feedline.ops._video import DecodeVideo, EvenFrames, RandomClip

__all__ = [
    "Boxes",
    "Cast",
    "CenterCrop",
    "Clip",
    "ColorJitter",
    "DecodeAudio",
    "DecodeImage",
    "DecodeRaw",
    "DecodeTensor",
    "DecodeVideo",
    "Duration",
    "EvenFrames",
    "GaussianBlur",
    "Grayscale",
    "Hash",
    "Keypoints",
    "Length",
    "Letterbox",
    "Log1p",
    "LogMel",
    "Lookup",
    "Mask",
    "Normalize",
    "Op",
    "PadOrTrim",
    "RandAugment",
    "RandomAffine",
    "RandomApply",
    "RandomChoice",
    "RandomClip",
    "RandomCrop",
    "RandomErasing",
    "RandomFlip",
    "RandomResizedCrop",
    "RandomShortestSize",
    "RandomSlice",
    "RandomSpeed",
    "ReadFile",
    "Reshape",
    "Resize",
    "Solarize",
    "SpecAugment",
    "Transpose",
    "TrivialAugmentWide",
    "Views",
    "Window",
]

if not TYPE_CHECKING:  # which would otherwise take any name for valid
    __getattr__, __dir__ = _import_on_demand(
        __name__,
        "_bytes",
        "_image",
        "_array",
        "_combinators",
        "_augment",
        "_features",
        "_sound",
        "_video",
    )
