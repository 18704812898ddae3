"""Finds the files of which Pillow would silently give less, or other, than was asked for."""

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


def refuse_other_samples(image: Image, dtype: str) -> None:
    """Raises `ValueError` if it would be a guess how the samples are to be scaled to `dtype`."""
    # Pillow also gives the mode "I" to the unsigned 16 bits of a PGM.
    is_signed = image.mode == "I" and image.format != "PPM"
    if image.mode == "F" and dtype not in ("float32", "stored"):
        raise ValueError("its samples are floats; ask for dtype='float32'")
    if is_signed and dtype == "uint8":
        raise ValueError("its samples are signed or have 32 bits; ask for dtype='float32'")
    if dtype == "float32" and image.mode != "F" and not is_signed:
        raise ValueError(
            "it holds integers, and dtype='float32' is for files of floats. Decode it as 'uint8' "
            "or 'uint16'; then Cast('float32') keeps the values, and Normalize(0, 1) scales them "
            "to 0..1"
        )


def stretched_from(image: Image) -> int | None:
    """The file's highest level, if Pillow stretches that to the highest of 8 or 16 bits."""
    if image.mode == "1":
        return 1
    if image.format == "PPM":
        return _ppm_top(image)
    if image.format == "TIFF" and image.mode == "L":
        return {2: 3, 4: 15}.get(max(_numbers(image.getexif().get(_BITS, 1))))
    return None


def swapped_sample_size(image: Image) -> int:
    """The bytes of a sample, if Pillow will give them in the wrong order; otherwise 0.

    libtiff puts what it decompresses in this machine's order, and Pillow swaps these kinds again.
    """
    if image.format != "TIFF":
        return 0
    decoder, _, _, arguments = image.tile[0]  # type: ignore[attr-defined]
    sizes = {"F;32BF": 4, "I;32BS": 4, "I;16BS": 2}
    return sizes.get(arguments[0], 0) if decoder == "libtiff" else 0


def _ppm_top(image: Image) -> int | None:
    """Its decoder is told the largest value, unless that is the largest of its bytes."""
    arguments = _numbers(image.tile[0][3])  # type: ignore[attr-defined]
    return int(arguments[1]) if len(arguments) == 2 else None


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
        case "PPM":
            return (_ppm_top(image) or 255).bit_length()
        case "JPEG2000":  # The first component's entry in the SIZ segment.
            return (data[data.index(b"\xff\x4f\xff\x51") + 42] & 0x7F) + 1
        case "SGI":
            return 8 * data[3]
        case "AVIF":  # The flags high_bitdepth and twelve_bit of the codec's configuration.
            flags = data[data.index(b"av1C") + 6]
            return 8 + 2 * (flags & 0x60).bit_count()
    return 8
