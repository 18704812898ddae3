"""Recognising image files by their content."""

import io
import warnings
from typing import IO, NamedTuple

from feedline._survey import Survey, Tally

_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF")
SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".webp", ".tif", ".tiff")


class Header(NamedTuple):
    format: str
    width: int
    height: int
    mode: str


def read_header(file: IO[bytes]) -> Header | None:
    """None unless the file begins like an image."""
    from PIL import Image

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(file, formats=_FORMATS) as image:
                return Header(str(image.format), image.width, image.height, image.mode)
    except (OSError, ValueError, Image.DecompressionBombError):
        return None


def sample_header(tally: Tally) -> Header | None:
    has_strings = tally.sample.dtype == object and len(tally.sample) > 0
    return read_header(io.BytesIO(tally.sample[0])) if has_strings else None


def image_keys(found: Survey) -> list[str]:
    tallies = {**found.features, **found.lists}
    return [key for key, tally in tallies.items() if sample_header(tally)]
