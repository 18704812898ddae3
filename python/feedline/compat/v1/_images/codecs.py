"""Decoding and encoding image files."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array, DType, as_dtype
from feedline.compat.v1._images.cropping import crop_to_bounding_box
from feedline.compat.v1._images.intensity import rescaled
from feedline.compat.v1._tensor import (
    Tensor,
    apply,
    as_indices,
    convert_to_tensor,
)
from feedline.ops._image import DecodeAsTensorFlow

_CHROMA_420, _CHROMA_444 = 2, 0  # Pillow's numbers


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
    if (ratio, fancy_upscaling) != (1, True):
        raise ValueError("ratio and fancy_upscaling must keep their defaults")
    return _decode(contents, DecodeAsTensorFlow(channels, truncated=try_recover_truncated))


def decode_png(
    contents: Any, channels: int = 0, dtype: Any = _dtypes.uint8, name: str | None = None
) -> Tensor:
    return _decode(contents, DecodeAsTensorFlow(channels, dtype=as_dtype(dtype).name))


def decode_bmp(contents: Any, channels: int = 0, name: str | None = None) -> Tensor:
    return _decode(contents, DecodeAsTensorFlow(channels))


def _decode(contents: Any, decoder: DecodeAsTensorFlow) -> Tensor:
    sizes = [None, None, decoder.channels or None]
    return _from_file("decode_image", decoder, contents, as_dtype(decoder.dtype), sizes)


def _from_file(
    name: str, fn: Callable[[bytes], Any], contents: Any, dtype: DType, sizes: Any
) -> Tensor:
    file = convert_to_tensor(contents, _dtypes.string)
    return apply(name, lambda array: fn(array.item()), [file], dtype, sizes)


def decode_gif(contents: Any, name: str | None = None) -> Tensor:
    return _from_file("decode_gif", _gif_frames, contents, _dtypes.uint8, [None, None, None, 3])


def _gif_frames(file: bytes) -> Array:
    from PIL import ImageSequence

    from feedline.ops._pillow import opened

    with opened(file) as image:
        return np.stack([np.asarray(one.convert("RGB")) for one in ImageSequence.Iterator(image)])


def decode_image(
    contents: Any,
    channels: int | None = None,
    dtype: Any = _dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """With `expand_animations`, a GIF has a first axis of frames, so the rank is unknown."""
    stored = _dtypes.uint8 if as_dtype(dtype) is _dtypes.uint8 else _dtypes.uint16
    narrow, wide = (
        DecodeAsTensorFlow(channels or 0, dtype=t.name) for t in (_dtypes.uint8, stored)
    )

    def decode(file: bytes) -> Array:
        if expand_animations and file.startswith(b"GIF"):
            pixels = _gif_frames(file)
        else:
            pixels = (wide if file.startswith(b"\x89PNG") else narrow)(file)
        return np.asarray(rescaled(pixels, as_dtype(dtype)))

    sizes = None if expand_animations else [None, None, channels or None]
    return _from_file("decode_image", decode, contents, as_dtype(dtype), sizes)


def decode_and_crop_jpeg(
    contents: Any,
    crop_window: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """`crop_window` is [top, left, height, width]."""
    image = decode_jpeg(contents, channels, ratio, fancy_upscaling, try_recover_truncated)
    window = as_indices(crop_window)
    return crop_to_bounding_box(image, window[0], window[1], window[2], window[3])


def extract_jpeg_shape(
    contents: Any, output_type: Any = _dtypes.int32, name: str | None = None
) -> Tensor:
    def read_header(file: bytes) -> list[int]:
        from feedline.ops._pillow import opened

        with opened(file) as image:
            return [image.height, image.width, min(len(image.getbands()), 3)]

    return _from_file("extract_jpeg_shape", read_header, contents, as_dtype(output_type), [3])


def is_jpeg(contents: Any, name: str | None = None) -> Tensor:
    return _from_file(
        "is_jpeg", lambda file: file[:3] == b"\xff\xd8\xff", contents, _dtypes.bool, []
    )


def encode_jpeg(
    image: Any,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    *,
    name: str | None = None,
) -> Tensor:
    """`format` is told by the number of channels."""
    chroma = _CHROMA_420 if chroma_downsampling else _CHROMA_444
    options = {"quality": quality, "progressive": progressive, "optimize": optimize_size}
    return _encode(image, "JPEG", (1, 3), subsampling=chroma, **options)


def encode_png(image: Any, compression: int = -1, name: str | None = None) -> Tensor:
    return _encode(image, "PNG", (1, 2, 3, 4), compress_level=compression)


def _encode(image: Any, format: str, channels: tuple[int, ...], **options: Any) -> Tensor:
    def encode(pixels: Array) -> bytes:
        from PIL import Image

        if pixels.ndim != 3 or pixels.shape[2] not in channels:
            raise ValueError(f"a {format} cannot hold an image of shape {pixels.shape}")
        picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        picture.save(file := io.BytesIO(), format, **options)
        return file.getvalue()

    return apply(
        "encode_image", encode, [convert_to_tensor(image, _dtypes.uint8)], _dtypes.string, []
    )
