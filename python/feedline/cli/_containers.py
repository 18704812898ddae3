"""Recognising the files that PyAV reads, and telling videos from sounds among them."""

import contextlib
from typing import Any

from feedline import _native, errors
from feedline._bridge import import_media

_START_BYTES = 1 << 20  # which leaves room for a tag with a picture
_UNMISTAKABLE = ("mov", "matroska", "avi")
_IMAGE_BRANDS = (b"avif", b"avis", b"heic", b"heix", b"mif1", b"msf1")
_SOUND_BRANDS = (b"M4A ", b"M4B ")


def contents_of(data: bytes) -> Any:
    """Its `feedline._media.containers.Contents`; or None if it is no container, or an image."""
    if not _demuxer_of(data):
        return None
    return import_media("containers").contents(_native.LentFile(data))


def holds_video(data: bytes) -> bool | None:
    """None if it is no container. One that cannot be opened is judged by its first bytes."""
    with contextlib.suppress(errors.Error):
        contents = contents_of(data)
        return contents and bool(contents.is_video)
    return data[8:12] not in _SOUND_BRANDS if _demuxer_of(data) in _UNMISTAKABLE else None


def _demuxer_of(data: bytes) -> str:
    demuxer = _native.demuxer_of(data[:_START_BYTES])
    return "" if demuxer == "gif" or data[8:12] in _IMAGE_BRANDS else demuxer
