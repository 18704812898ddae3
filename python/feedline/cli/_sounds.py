"""Recognising sound files by their content, and what `inspect` and `preview` show of them."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _native, errors, ops
from feedline.cli._containers import contents_of, holds_video

SOUND_SUFFIXES = frozenset(
    {".wav", ".sph", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac"}
)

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
    """None unless it is a sound without a video. Raises if it is cut or damaged."""
    if facts := _native.sound_facts(data):
        return SoundFacts(*facts)
    contents = contents_of(data)
    if not contents or contents.is_video:
        return None
    return SoundFacts(contents.codec, contents.rate, contents.channels, float(ops.Duration()(data)))


def is_sound(value: Any) -> bool:
    """A damaged file counts too, if it begins in a way that leaves no doubt."""
    if not isinstance(value, bytes):
        return False
    with contextlib.suppress(errors.Error):
        return bool(
            _MAGIC.match(value) or _native.sound_facts(value) or holds_video(value) is False
        )
    return False


def summary_of_sounds(seen: Sequence[SoundFacts]) -> dict[str, Any]:
    return {
        "rates": sorted({facts.rate for facts in seen}),
        "channels": sorted({facts.channels for facts in seen}),
    }


def sounds_text(summary: dict[str, Any]) -> list[str]:
    rates, channels = ("/".join(map(str, summary[name])) for name in ("rates", "channels"))
    return [f"{rates} Hz", "mono" if channels == "1" else f"{channels} channels"]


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
