"""Decoding and changing images, which are [height, width, channels] or batches of those."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

import feedline as fl
from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array, DType, as_dtype
from feedline.compat.v1._random_ops import random_uniform
from feedline.compat.v1._resize import ResizeMethod, resize
from feedline.compat.v1._tensor import (
    Tensor,
    apply,
    apply_random,
    as_indices,
    convert_to_tensor,
    known_sizes,
)

_METHOD_NUMBERS = {"bilinear": 0, "nearest": 1, "bicubic": 2, "area": 3}


def decode_jpeg(
    contents: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """Decodes as TensorFlow does with `dct_method="INTEGER_ACCURATE"`."""
    if (ratio, fancy_upscaling, try_recover_truncated) != (1, True, False):
        raise ValueError(
            "ratio, fancy_upscaling and try_recover_truncated must keep their defaults"
        )
    return decode_png(contents, channels)


def decode_png(
    contents: Any, channels: int = 0, dtype: Any = _dtypes.uint8, name: str | None = None
) -> Tensor:
    kind = as_dtype(dtype)
    decoders = {count: fl.ops.DecodeImage(count, dtype=kind.name) for count in (channels, 3, 4)}

    def decode(array: Array) -> Any:
        # To TensorFlow, "as stored" means colours still: never palette indices, nor CMYK's inks.
        file = array.item()
        pixels = decoders[channels or _palette_channels(file)](file)
        is_cmyk = not channels and pixels.shape[-1] == 4 and file.startswith(b"\xff\xd8")
        return decoders[3](file) if is_cmyk else pixels

    inputs = [convert_to_tensor(contents, _dtypes.string)]
    return apply("decode_image", decode, inputs, kind, [None, None, channels or None])


def _palette_channels(file: bytes) -> int:
    """The channels of a PNG's or a GIF's palette; 0 for a file that has none."""
    if file.startswith(b"\x89PNG") and file[25:26] == b"\x03":
        return 4 if b"tRNS" in file.partition(b"IDAT")[0] else 3
    return 3 if file.startswith(b"GIF") else 0


def resize_images(
    images: Any,
    size: Any,
    method: int | str = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    tensor, size = _as_images(images), as_indices(size)
    number = _METHOD_NUMBERS.get(method) if isinstance(method, str) else method
    if number is None or number not in _METHOD_NUMBERS.values():
        raise ValueError(f"method must be a tf.image.ResizeMethod, not {method!r}")
    if not size.shape.is_compatible_with([2]):
        raise ValueError("size must be [height, width]")
    known = [None, None] if preserve_aspect_ratio else known_sizes(size) or [None, None]
    if None not in known and tensor.shape[-3:-1] == known:
        return tensor

    def run(array: Array, size: Array) -> Array:
        if preserve_aspect_ratio:
            old = np.array(array.shape[-3:-1], np.float32)
            size = np.rint(old * min(size.astype(np.float32) / old))
        return resize(array, size, number, align_corners)

    dtype = tensor.dtype if number == ResizeMethod.NEAREST_NEIGHBOR else _dtypes.float32
    return apply("resize_images", run, [tensor, size], dtype, _resized_shape(tensor, known))


def resize_image_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> Tensor:
    """Crops, or pads with zeros, around the centre. An odd pixel goes at the right or bottom."""
    tensor, size = _as_images(image), as_indices([target_height, target_width])

    def run(array: Array, size: Array) -> Array:
        result = np.zeros((*array.shape[:-3], *size, array.shape[-1]), array.dtype)
        shared = np.minimum(size, array.shape[-3:-1])
        _centre(result, shared)[...] = _centre(array, shared)
        return result

    shape = _resized_shape(tensor, known_sizes(size) or [None, None])
    return apply("crop_or_pad", run, [tensor, size], tensor.dtype, shape)


def _centre(images: Array, size: Array) -> Array:
    top, left = (images.shape[-3:-1] - size) // 2
    return images[..., top : top + size[0], left : left + size[1], :]


def convert_image_dtype(
    image: Any, dtype: Any, saturate: bool = False, name: str | None = None
) -> Tensor:
    """Rescales between floats in 0..1 and the full range of an integer type."""
    tensor, target = convert_to_tensor(image), as_dtype(dtype)
    if target is tensor.dtype:
        return tensor

    def run(array: Array) -> Any:
        scaled = _rescaled(array, tensor.dtype, target)
        return scaled.clip(target.min, target.max) if saturate else scaled

    return apply("convert_image_dtype", run, [tensor], target, tensor.shape)


def _rescaled(array: Array, source: DType, target: DType) -> Any:
    if source.is_floating:
        return array if target.is_floating else array * array.dtype.type(target.max + 0.5)
    if target.is_floating:
        return array.astype(target.name) * target.as_numpy_dtype(1 / source.max)
    if source.max > target.max:
        return array // ((source.max + 1) // (target.max + 1))
    return array.astype(target.name) * ((target.max + 1) // (source.max + 1))


def per_image_standardization(image: Any) -> Tensor:
    def run(array: Array) -> Any:
        pixels = array.astype(np.float32, order="C")
        count = math.prod(pixels.shape[-3:])
        for one in pixels.reshape(-1, count):
            one -= float(one.sum()) / count
            one /= max(math.sqrt(one.dot(one) / count), count**-0.5)
        return pixels

    tensor = _as_images(image)
    return apply("per_image_standardization", run, [tensor], _dtypes.float32, tensor.shape)


def random_flip_left_right(image: Any, seed: int | None = None) -> Tensor:
    def run(rng: Generator, array: Array) -> Array:
        flips = rng.random((*array.shape[:-3], 1, 1, 1)) < 0.5
        return np.where(flips, array[..., ::-1, :], array)

    tensor = _as_images(image)
    return apply_random("random_flip", run, [tensor], tensor.dtype, tensor.shape, seed)


def random_brightness(image: Any, max_delta: float, seed: int | None = None) -> Tensor:
    if max_delta < 0:
        raise ValueError(f"max_delta must not be negative, but is {max_delta}")
    tensor = convert_to_tensor(image)
    pixels = _as_floats(tensor)
    delta = random_uniform([], -max_delta, max_delta, pixels.dtype, seed)
    return convert_image_dtype(pixels + delta, tensor.dtype, saturate=True)


def random_contrast(image: Any, lower: float, upper: float, seed: int | None = None) -> Tensor:
    if not 0 <= lower < upper:
        raise ValueError(f"0 <= lower < upper must hold, but they are {lower} and {upper}")
    tensor = _as_images(image)
    pixels = _as_floats(tensor)
    mean = apply("mean", lambda a: a.mean((-3, -2), keepdims=True), [pixels], pixels.dtype, None)
    adjusted = (pixels - mean) * random_uniform([], lower, upper, pixels.dtype, seed) + mean
    adjusted.set_shape(tensor.shape)
    return convert_image_dtype(adjusted, tensor.dtype, saturate=True)


def _as_floats(image: Tensor) -> Tensor:
    return image if image.dtype.is_floating else convert_image_dtype(image, _dtypes.float32)


def _as_images(value: Any) -> Tensor:
    tensor = convert_to_tensor(value)
    if tensor.shape.ndims not in (None, 3, 4):
        raise ValueError(f"an image has 3 axes and a batch has 4, but the shape is {tensor.shape}")
    return tensor


def _resized_shape(images: Tensor, size: Sequence[int | None]) -> Any:
    return images.shape[:-3].concatenate([*size, images.shape[-1]])
