"""Recognising image files by their content."""

import contextlib
import io
import warnings
from typing import IO, NamedTuple

from feedline._sources.survey import Survey, Tally

_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "PPM")
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif"),
    *(".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm"),
)


class Header(NamedTuple):
    format: str
    width: int
    height: int
    mode: str


def read_header(file: IO[bytes]) -> Header:
    """Raises `ValueError` unless the file begins like an image that can be decoded."""
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(file, formats=_FORMATS) as image:
                return Header(str(image.format), image.width, image.height, image.mode)
    except UnidentifiedImageError:
        raise ValueError("it is named like an image, but is none") from None
    except (OSError, Image.DecompressionBombError) as error:
        raise ValueError(str(error)) from None


def sample_header(tally: Tally) -> Header | None:
    if tally.sample.dtype == object and len(tally.sample) > 0:
        with contextlib.suppress(ValueError):
            return read_header(io.BytesIO(tally.sample[0]))
    return None


def image_keys(found: Survey) -> list[str]:
    tallies = {**found.features, **found.lists}
    return [key for key, tally in tallies.items() if sample_header(tally)]
