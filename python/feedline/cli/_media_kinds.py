"""Sounds and videos, which the commands treat alike."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import ops
from feedline._sources.survey import Survey
from feedline.cli import _sounds as sounds
from feedline.cli import _videos as videos


class MediaKind(NamedTuple):
    noun: str
    key: str  # what records that we make or select call it
    suffixes: frozenset[str]
    recognises: Callable[[Any], bool]  # damaged files too, if they begin beyond doubt
    facts: Callable[[bytes], Any]  # with `format` and `seconds`; or None if it is not of this kind
    summary: Callable[[Sequence[Any]], dict[str, Any]]  # of the other facts
    text: Callable[[dict[str, Any]], list[str]]  # of that summary
    decode: Callable[[bytes], object]  # all of it
    draw: Callable[[bytes], NDArray[np.uint8]]
    code: str  # of an op that decodes it

    def keys_in(self, found: Survey) -> list[str]:
        tallies = {**found.features, **found.lists}
        return [key for key, one in tallies.items() if any(map(self.recognises, one.sample[:1]))]


SOUNDS = MediaKind(
    "sound",
    "audio",
    sounds.SOUND_SUFFIXES,
    sounds.is_sound,
    sounds.sound_facts,
    sounds.summary_of_sounds,
    sounds.sounds_text,
    ops.DecodeAudio(None, 0),
    sounds.spectrogram,
    "fl.ops.DecodeAudio()",
)
VIDEOS = MediaKind(
    "video",
    "video",
    videos.VIDEO_SUFFIXES,
    videos.is_video,
    videos.video_facts,
    videos.summary_of_videos,
    videos.videos_text,
    videos.decode_every_frame,
    videos.strip,
    "fl.ops.DecodeVideo(fl.ops.EvenFrames(8))",
)
KINDS = SOUNDS, VIDEOS


def kind_of(value: Any) -> MediaKind | None:
    return next((kind for kind in KINDS if kind.recognises(value)), None)


def picture_of(data: bytes) -> NDArray[Any]:
    """The pixels of an image, the spectrogram of a sound, or a few frames of a video."""
    kind = kind_of(data)
    return kind.draw(data) if kind else np.asarray(ops.DecodeImage()(data))
