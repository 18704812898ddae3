"""Recognising sound files by their content, and what `inspect` and `preview` show of them."""

import contextlib
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _native, errors, ops
from feedline._sources.survey import Survey

SOUND_SUFFIXES = frozenset({".wav", ".sph", ".flac", ".mp3", ".ogg", ".oga", ".opus"})

_MAGIC = re.compile(
    rb"(RIFF|RIFX|RF64|BW64)....WAVE|NIST_1A\n|fLaC[\0\x80]|ID3[\2-\4]\0|OggS.{24}(OpusHead|\1vorbis)",
    re.DOTALL,
)
_MOST_SECONDS_DRAWN = 30
_BANDS_DRAWN = 80
_COLORS = np.array([(8, 6, 24), (70, 24, 112), (190, 56, 96), (250, 144, 40), (252, 250, 190)])


class SoundFacts(NamedTuple):
    format: str
    rate: int
    channels: int
    seconds: float


def sound_facts(data: bytes) -> SoundFacts | None:
    """None unless it is a format that needs no video decoder. Raises if it is cut or damaged."""
    facts = _native.sound_facts(data)
    return SoundFacts(*facts) if facts else None


def is_sound(value: Any) -> bool:
    """A damaged file counts too, if it begins in a way that leaves no doubt."""
    if not isinstance(value, bytes):
        return False
    with contextlib.suppress(errors.Error):
        return bool(_MAGIC.match(value) or sound_facts(value))
    return False


def sound_keys(found: Survey) -> list[str]:
    tallies = {**found.features, **found.lists}
    return [key for key, tally in tallies.items() if any(map(is_sound, tally.sample[:1]))]


def spectrogram(data: bytes) -> NDArray[np.uint8]:
    """A square picture of the start of a sound: time from left to right, and low bands below."""
    samples = ops.DecodeAudio()(data)[: _MOST_SECONDS_DRAWN * 16_000]
    features = ops.LogMel.whisper(_BANDS_DRAWN, None)(np.pad(samples, (0, 160)))
    levels = np.interp(features.T[::-1], (features.max() - 2, features.max()), (0, 1))
    if not samples.any():
        levels[:] = 0
    stops = np.linspace(0, 1, len(_COLORS))
    pixels = np.stack([np.interp(levels, stops, color) for color in _COLORS.T], -1)
    return np.asarray(ops.Resize((256, 256))(pixels.astype(np.uint8)))


def picture_of(data: bytes) -> NDArray[Any]:
    """The pixels of an image file, or the spectrogram of a sound file."""
    return spectrogram(data) if is_sound(data) else np.asarray(ops.DecodeImage()(data))
