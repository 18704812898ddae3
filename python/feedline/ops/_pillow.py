"""Decodes the image formats that the core leaves to Pillow."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline.errors import InvalidArgumentError
from feedline.ops._pillow_losses import (
    refuse_losses,
    refuse_other_samples,
    stretched_from,
    swapped_sample_size,
)

if TYPE_CHECKING:
    from PIL.Image import Image

_ORIENTATION = 0x112
# Pillow's image, its conversion, and two copies on the way to NumPy, at 4 bytes each.
_WORKING_BYTES_PER_PIXEL = 16
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def working_bytes(data: bytes) -> int:
    """About how much memory `decode` takes, going by the header alone."""
    with opened(data) as image:
        return len(data) + image.height * image.width * _WORKING_BYTES_PER_PIXEL


def decode(data: bytes, channels: int, dtype: str, orient: bool) -> NDArray[Any]:
    """The first frame as [height, width, channels], for the core to convert unless it is float32.

    `channels` and `dtype` are what is wanted. 0 means as they are, and "stored" is for labels.
    """
    with opened(data) as image:
        refuse_losses(image, data, channels, wide=dtype != "uint8")
        refuse_other_samples(image, dtype)
        top = stretched_from(image) if dtype == "stored" else None
        swapped = swapped_sample_size(image)
        turned = _upright(image) if orient else _as_stored(image)
        samples = np.atleast_3d(_samples(turned, channels == 0, dtype, swapped))
        if top is not None:
            samples = np.rint(samples * (top / np.iinfo(samples.dtype).max)).astype(samples.dtype)
        return _with_channels(samples, channels) if samples.dtype == np.float32 else samples


@contextlib.contextmanager
def opened(data: bytes) -> Iterator[Image]:
    """Whatever goes wrong with the image, here or in the block, is an `InvalidArgumentError`."""
    start = f"the bytes start with {data[:16]!r}"
    try:
        import PIL.Image
    except ImportError:
        raise InvalidArgumentError(
            f"not a JPEG or PNG image ({start}); other formats need `pip install pillow`"
        ) from None
    name = "TIFF" if data.startswith(_TIFF_STARTS) else None
    try:
        with PIL.Image.open(io.BytesIO(data)) as image:
            name = image.format
            _check_header(image)
            yield image
    except PIL.UnidentifiedImageError:
        if name is None:
            raise InvalidArgumentError(f"not an image in any known format ({start})") from None
        raise InvalidArgumentError(
            f"cannot decode the {name}: it is damaged, or Pillow does not read its kind of "
            "samples or its number of bands"
        ) from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's plug-ins report bad files with many classes.
        raise InvalidArgumentError(f"cannot decode the {name or 'image'}: {error}") from None


def _check_header(image: Image) -> None:
    # Pillow's own limit is a global that programs often switch off.
    if image.height * image.width > _native.MAX_PIXELS:
        raise ValueError(
            f"{image.height} x {image.width} pixels is over the limit of {_native.MAX_PIXELS}"
        )
    if image.format == "EPS":
        raise ValueError("it is PostScript, which Pillow would run in Ghostscript")


def _upright(image: Image) -> Image:
    from PIL import ImageOps

    image.load()
    return ImageOps.exif_transpose(image) or image


def _as_stored(image: Image) -> Image:
    """Pillow turns a TIFF upright as it loads, so it is turned back."""
    from PIL.Image import Transpose

    if image.format != "TIFF":
        return image
    back = {
        2: Transpose.FLIP_LEFT_RIGHT,
        3: Transpose.ROTATE_180,
        4: Transpose.FLIP_TOP_BOTTOM,
        5: Transpose.TRANSPOSE,
        6: Transpose.ROTATE_90,
        7: Transpose.TRANSVERSE,
        8: Transpose.ROTATE_270,
    }.get(image.getexif().get(_ORIENTATION, 1))
    return image if back is None else image.transpose(back)


def _samples(image: Image, as_stored: bool, dtype: str, swapped: int) -> NDArray[Any]:
    if image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        if swapped:
            samples = samples.astype(f"{samples.dtype.kind}{swapped}").byteswap()
        return _wide_samples(samples, dtype)
    if not as_stored:
        return np.asarray(image.convert("RGBA"))
    if image.mode == "1":
        return np.asarray(image.convert("L"))
    return np.asarray(image, np.uint16 if dtype == "uint16" and image.mode == "P" else np.uint8)


def _wide_samples(samples: NDArray[Any], dtype: str) -> NDArray[Any]:
    if samples.dtype.kind == "f":
        return samples.astype(np.float32)
    converted = samples.astype(np.float32 if dtype == "float32" else np.uint16)
    if np.array_equal(converted, samples):
        return converted
    if dtype == "float32":
        raise ValueError("its integers have more digits than float32 holds")
    raise ValueError("its samples are negative or wider than 16 bits; ask for dtype='float32'")


def _with_channels(gray: NDArray[Any], channels: int) -> NDArray[Any]:
    colors = [gray] * (3 if channels >= 3 else 1)
    return np.concatenate(colors + [np.ones_like(gray)] * (channels in (2, 4)), axis=-1)
