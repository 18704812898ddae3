"""The operations that resize images."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._images.layout import as_images, resized_shape
from feedline.compat.v1._images.resampling import Grid, ResizeMethod, resample
from feedline.compat.v1._tensor import (
    Tensor,
    apply,
    as_indices,
    convert_to_tensor,
    known_sizes,
)

_METHOD_NUMBERS = {"bilinear": 0, "nearest": 1, "bicubic": 2, "area": 3}


class BatchResize(Protocol):
    def __call__(
        self,
        images: Any,
        size: Any,
        align_corners: bool = False,
        name: str | None = None,
        half_pixel_centers: bool = False,
    ) -> Tensor: ...


def resize_images(
    images: Any,
    size: Any,
    method: int | str = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    tensor, size, number = as_images(images), _as_size(size), _method_number(method)
    if preserve_aspect_ratio:
        size = apply("fit", _largest_size_within, [tensor, size], size.dtype, [2])
    elif None not in (known := known_sizes(size) or [None]) and tensor.shape[-3:-1] == known:
        return tensor
    return _resize(tensor, size, number, Grid.of(align_corners))


def _largest_size_within(array: Array, size: Array) -> Any:
    old = np.array(array.shape[-3:-1], np.float32)
    return np.rint(old * min(size.astype(np.float32) / old))


def _batch_resize(method: int) -> BatchResize:
    def resize(
        images: Any,
        size: Any,
        align_corners: bool = False,
        name: str | None = None,
        half_pixel_centers: bool = False,
    ) -> Tensor:
        batch = convert_to_tensor(images)
        batch.set_shape(batch.shape.with_rank(4))
        return _resize(batch, _as_size(size), method, Grid.of(align_corners, half_pixel_centers))

    return resize


resize_bilinear = _batch_resize(ResizeMethod.BILINEAR)
resize_nearest_neighbor = _batch_resize(ResizeMethod.NEAREST_NEIGHBOR)
resize_bicubic = _batch_resize(ResizeMethod.BICUBIC)


def resize_area(
    images: Any, size: Any, align_corners: bool = False, name: str | None = None
) -> Tensor:
    return _batch_resize(ResizeMethod.AREA)(images, size, align_corners)


def resize_image_with_pad(
    image: Any,
    target_height: Any,
    target_width: Any,
    method: int | str = ResizeMethod.BILINEAR,
    align_corners: bool = False,
) -> Tensor:
    """Fits the image into the target without distortion, and pads it with zeros."""
    tensor, size, number = (
        as_images(image),
        _as_size([target_height, target_width]),
        _method_number(method),
    )

    def run(array: Array, size: Array) -> Array:
        old, target = np.array(array.shape[-3:-1], np.float32), size.astype(np.float32)
        fitted = old / max(old / target)
        top, left = ((target - fitted) // 2).clip(0).astype(int)
        inner = resample(array, fitted.astype(int), number, Grid.of(align_corners))
        result = np.zeros((*array.shape[:-3], *size, array.shape[-1]), inner.dtype)
        result[..., top : top + inner.shape[-3], left : left + inner.shape[-2], :] = inner
        return result

    return _resized(run, tensor, size, number)


def _resize(images: Tensor, size: Tensor, method: int, grid: Grid) -> Tensor:
    return _resized(lambda array, size: resample(array, size, method, grid), images, size, method)


def _resized(run: Callable[..., Array], images: Tensor, size: Tensor, method: int) -> Tensor:
    dtype = images.dtype if method == ResizeMethod.NEAREST_NEIGHBOR else _dtypes.float32
    shape = resized_shape(images, known_sizes(size) or [None, None])
    return apply("resize_images", run, [images, size], dtype, shape)


def _as_size(value: Any) -> Tensor:
    size = as_indices(value)
    if not size.shape.is_compatible_with([2]):
        raise ValueError(f"size must be [height, width], but has the shape {size.shape}")
    return size


def _method_number(method: int | str) -> int:
    number = _METHOD_NUMBERS.get(method) if isinstance(method, str) else method
    if number is None or number not in _METHOD_NUMBERS.values():
        raise ValueError(f"method must be a tf.image.ResizeMethod, not {method!r}")
    return number
