"""Decodes the image formats that the core leaves to Pillow."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline.errors import InvalidArgumentError

if TYPE_CHECKING:
    from PIL.Image import Image


def decode(data: bytes, as_stored: bool, wide: bool) -> NDArray[Any]:
    """The first frame as [height, width, channels] of uint8 or uint16, for the core to convert.

    `wide` says that uint16 is wanted, in which palette indices must keep their values.
    """
    start = f"the bytes start with {data[:16]!r}"
    try:
        import PIL.Image
    except ImportError:
        raise InvalidArgumentError(
            f"not a JPEG or PNG image ({start}); other formats need `pip install pillow`"
        ) from None
    try:
        with PIL.Image.open(io.BytesIO(data)) as image:
            _check_header(image)
            return np.atleast_3d(_samples(image, as_stored, wide))
    except PIL.UnidentifiedImageError:
        raise InvalidArgumentError(f"not an image in any known format ({start})") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's plug-ins report bad files with many classes.
        raise InvalidArgumentError(f"cannot decode the image: {error}") from None


def _check_header(image: Image) -> None:
    # Pillow's own limit is a global that programs often switch off.
    if image.height * image.width > _native.MAX_PIXELS:
        raise ValueError(
            f"{image.height} x {image.width} pixels is over the limit of {_native.MAX_PIXELS}"
        )
    if image.format == "EPS":
        raise ValueError("it is PostScript, which Pillow would run in Ghostscript")


def _samples(image: Image, as_stored: bool, wide: bool) -> NDArray[Any]:
    if image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        if image.mode == "F" or samples.min() < 0 or samples.max() > 0xFFFF:
            raise ValueError("its samples are floats, negative or wider than 16 bits")
        return samples.astype(np.uint16)
    if not as_stored:
        return np.asarray(image.convert("RGBA"))
    if image.mode == "1":
        return np.asarray(image.convert("L"))
    return np.asarray(image, np.uint16 if wide and image.mode == "P" else np.uint8)
