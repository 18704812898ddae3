"""Finds the files of which Pillow would silently give less than was asked for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from PIL.Image import Image

# TIFF's tags, and the values of them that matter here.
_BITS, _COMPRESSION, _COLORS, _BANDS, _PLANAR, _EXTRA_BANDS = 258, 259, 262, 277, 284, 338
_UNCOMPRESSED, _BAND_BY_BAND, _PREMULTIPLIED = 1, 2, 1
# The uncompressed planes that Pillow reads rightly, by `_COLORS` and `_BITS`: bilevel, and 8-bit
# gray, RGB, palette and CMYK.
_SOUND_PLANES = {(1, 1), (1, 8), (2, 8), (3, 8), (5, 8)}


def refuse_losses(image: Image, data: bytes, channels: int, wide: bool) -> None:
    """Raises `ValueError` if the pixels would be wrong, or lack bands or bits that are wanted.

    `channels` is 0 for all that are stored, and `wide` says that more than 8 bits are wanted.
    """
    if image.format == "TIFF":
        tags: Mapping[int, Any] = image.getexif()
        _refuse_lost_bands(image, tags.get(_BANDS, 1), channels)
        _refuse_misread_planes(tags)
    if wide and not image.mode.startswith(("I", "F")) and (bits := _stored_bits(image, data)) > 8:
        raise ValueError(
            f"it has {bits}-bit samples, and Pillow keeps only 8 bits of those of a colour image; "
            "ask for dtype='uint8', or store it as a PNG"
        )


def _refuse_lost_bands(image: Image, stored: int, channels: int) -> None:
    kept = len(image.getbands())
    wants_more = channels == 0 or (channels in (2, 4) and not image.has_transparency_data)
    if stored > kept and wants_more:
        raise ValueError(f"it has {stored} bands, and Pillow keeps only the first {kept}")


def _refuse_misread_planes(tags: Mapping[int, Any]) -> None:
    if tags.get(_PLANAR) != _BAND_BY_BAND or tags.get(_COMPRESSION, 1) != _UNCOMPRESSED:
        return
    bits = max(_numbers(tags.get(_BITS, 1)))
    premultiplied = _PREMULTIPLIED in _numbers(tags.get(_EXTRA_BANDS, ()))
    if premultiplied or (tags.get(_COLORS), bits) not in _SOUND_PLANES:
        raise ValueError(f"its {bits}-bit samples are planar, in a form that Pillow misreads")


def _numbers(value: int | tuple[int, ...]) -> tuple[int, ...]:
    return value if isinstance(value, tuple) else (value,)


def _stored_bits(image: Image, data: bytes) -> int:
    """The depth of the file's samples, for the formats that can have more than Pillow's 8."""
    match image.format:
        case "TIFF":
            return max(_numbers(image.getexif().get(_BITS, 1)))
        case "PPM":  # Its decoder is told the largest value, unless that is 255.
            arguments: Any = image.tile[0][3]  # type: ignore[attr-defined]
            return int(arguments[1]).bit_length() if len(_numbers(arguments)) == 2 else 8
        case "JPEG2000":  # The first component's entry in the SIZ segment.
            return (data[data.index(b"\xff\x4f\xff\x51") + 42] & 0x7F) + 1
        case "SGI":
            return 8 * data[3]
        case "AVIF":  # The flags high_bitdepth and twelve_bit of the codec's configuration.
            flags = data[data.index(b"av1C") + 6]
            return 8 + 2 * (flags & 0x60).bit_count()
    return 8
