"""Recognising image files by their content."""

import contextlib
import io
import warnings
from typing import IO, NamedTuple

from feedline._sources.survey import Survey, Tally
from feedline.cli._console import counted

_ORIENTATION = 0x112
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "PPM", "AVIF")


class Header(NamedTuple):
    format: str
    width: int
    height: int
    mode: str
    rotated: bool  # it has an orientation other than upright


def read_header(file: IO[bytes]) -> Header:
    """Raises `ValueError` unless the file begins like an image that can be decoded."""
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            Image.init()
            known = [name for name in _FORMATS if name in Image.OPEN]  # AVIF needs Pillow 11.2
            with Image.open(file, formats=known) as image:
                # A PNG's own method would decode all of it, to look behind its pixels.
                rotated = Image.Image.getexif(image).get(_ORIENTATION) in range(2, 9)
                return Header(str(image.format), image.width, image.height, image.mode, rotated)
    except UnidentifiedImageError:
        raise ValueError("it is named like an image, but is none") from None
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(str(error)) from None


def sample_header(tally: Tally) -> Header | None:
    if tally.sample.dtype == object and len(tally.sample) > 0:
        with contextlib.suppress(ValueError):
            return read_header(io.BytesIO(tally.sample[0]))
    return None


def is_rotated(data: bytes) -> bool:
    with contextlib.suppress(ValueError):
        return read_header(io.BytesIO(data)).rotated
    return False


def rotation_advice(rotated: int, images: int) -> str:
    return (
        f"{rotated:,} of {counted(images, 'image')} {'has' if rotated == 1 else 'have'} an EXIF "
        "rotation, which only DecodeImage(orient=True) applies"
    )


def image_keys(found: Survey) -> list[str]:
    tallies = {**found.features, **found.lists}
    return [key for key, tally in tallies.items() if sample_header(tally)]
