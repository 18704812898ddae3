"""The range of an image's values: its dtype, brightness, contrast and gamma."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline.compat.v1 import _arithmetic, _dtypes
from feedline.compat.v1._dtypes import Array, DType, as_dtype
from feedline.compat.v1._images.layout import as_images
from feedline.compat.v1._ops.casts import cast
from feedline.compat.v1._ops.random import random_uniform
from feedline.compat.v1._tensor import (
    Tensor,
    apply,
    convert_to_tensor,
)


def convert_image_dtype(
    image: Any, dtype: Any, saturate: bool = False, name: str | None = None
) -> Tensor:
    """Rescales between floats in 0..1 and the full range of an integer type."""
    tensor, target = convert_to_tensor(image), as_dtype(dtype)
    if target is tensor.dtype:
        return tensor

    def run(array: Array) -> Any:
        scaled = rescaled(array, target)
        return scaled.clip(target.min, target.max) if saturate else scaled

    return apply("convert_image_dtype", run, [tensor], target, tensor.shape)


def rescaled(array: Array, target: DType) -> Any:
    """The values for `target`, not yet cast to it."""
    source = as_dtype(array.dtype)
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

    tensor = as_images(image)
    return apply("per_image_standardization", run, [tensor], _dtypes.float32, tensor.shape)


def adjust(name: str, fn: Callable[..., Any], image: Any, *amounts: Any) -> Tensor:
    """`fn(pixels, *amounts)` on floats, to which integers are converted and from which back."""
    tensor = convert_to_tensor(image)
    pixels = tensor if tensor.dtype.is_floating else convert_image_dtype(tensor, _dtypes.float32)
    inputs = [pixels, *(cast(amount, pixels.dtype) for amount in amounts)]
    adjusted = apply(name, fn, inputs, pixels.dtype, tensor.shape)
    return convert_image_dtype(adjusted, tensor.dtype, saturate=True)


def random_factor(lower: float, upper: float, seed: int | None) -> Tensor:
    if not 0 <= lower < upper:
        raise ValueError(f"0 <= lower < upper must hold, but they are {lower} and {upper}")
    return random_uniform([], lower, upper, seed=seed)


def adjust_brightness(image: Any, delta: Any) -> Tensor:
    return adjust("adjust_brightness", np.add, image, delta)


def random_brightness(image: Any, max_delta: float, seed: int | None = None) -> Tensor:
    if max_delta < 0:
        raise ValueError(f"max_delta must not be negative, but is {max_delta}")
    return adjust_brightness(image, random_uniform([], -max_delta, max_delta, seed=seed))


def adjust_contrast(images: Any, contrast_factor: Any) -> Tensor:
    def run(pixels: Array, factor: Array) -> Any:
        mean = pixels.mean((-3, -2), np.float64, keepdims=True).astype(pixels.dtype)
        return (pixels - mean) * factor + mean

    tensor = convert_to_tensor(images)
    tensor.shape.with_rank_at_least(3)
    return adjust("adjust_contrast", run, tensor, contrast_factor)


def random_contrast(image: Any, lower: float, upper: float, seed: int | None = None) -> Tensor:
    return adjust_contrast(image, random_factor(lower, upper, seed))


def adjust_gamma(image: Any, gamma: Any = 1, gain: Any = 1) -> Tensor:
    def check(gamma: Any) -> None:
        if gamma < 0:
            raise ValueError(f"gamma must not be negative, but is {gamma}")

    def run(pixels: Array, gamma: Array, gain: Array) -> Any:
        check(gamma)
        return gain * _arithmetic.POW.compute(pixels, gamma)

    if not isinstance(gamma, Tensor):
        check(gamma)
    return adjust("adjust_gamma", run, image, gamma, gain)
