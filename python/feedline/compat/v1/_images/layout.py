"""What all image operations know about an image's axes."""

from collections.abc import Sequence
from typing import Any

from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._shapes import (
    TensorShape,
)
from feedline.compat.v1._tensor import (
    Tensor,
    convert_to_tensor,
)


def as_images(value: Any) -> Tensor:
    tensor = convert_to_tensor(value)
    if tensor.shape.ndims not in (None, 3, 4):
        raise ValueError(f"an image has 3 axes and a batch has 4, but the shape is {tensor.shape}")
    return tensor


def resized_shape(images: Tensor, size: Sequence[int | None]) -> Any:
    """An image of unknown rank counts as a single one."""
    return (images.shape[:-3] or TensorShape([])).concatenate([*size, images.shape[-1]])


def require_images(array: Array) -> None:
    """For those whose rank was unknown while the graph was built."""
    if array.ndim not in (3, 4):
        raise ValueError(f"an image has 3 axes and a batch has 4, but the shape is {array.shape}")
