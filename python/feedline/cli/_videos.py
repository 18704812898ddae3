"""Recognising video files by their content, and what the commands show of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _native, ops
from feedline.cli._containers import contents_of, holds_video

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".flv", ".ts"})

_FRAMES_DRAWN = 4
_SIDE_DRAWN = 256


class VideoFacts(NamedTuple):
    format: str
    size: tuple[int, int]  # height and width, upright
    seconds: float


def video_facts(data: bytes) -> VideoFacts | None:
    """None unless it is a video. Raises if it is cut, or its first frame is damaged."""
    contents = contents_of(data)
    if not contents or not contents.is_video:
        return None
    _, height, width, _ = ops.DecodeVideo(ops.EvenFrames(1))(data).shape
    return VideoFacts(contents.codec, (height, width), float(ops.Duration()(data)))


def is_video(value: Any) -> bool:
    return isinstance(value, bytes) and holds_video(value) is True


def summary_of_videos(seen: Sequence[VideoFacts]) -> dict[str, Any]:
    return {"sizes": sorted({facts.size for facts in seen})}


def videos_text(summary: dict[str, Any]) -> list[str]:
    sizes = [f"{height} x {width}" for height, width in sorted(summary["sizes"], key=np.prod)]
    return [" or ".join(sizes) if len(sizes) <= 3 else f"{sizes[0]} to {sizes[-1]}"]


def decode_every_frame(data: bytes) -> None:
    _fused(data, ops.DecodeVideo(), ops.CenterCrop(1))


def strip(data: bytes) -> NDArray[np.uint8]:
    """A few small frames from all over a video."""
    return _fused(data, ops.DecodeVideo(ops.EvenFrames(_FRAMES_DRAWN)), ops.Resize(_SIDE_DRAWN))


def _fused(data: bytes, *chain: ops.Op) -> NDArray[np.uint8]:
    """So that the frames are never held at their full size."""
    ((op, _),) = _native.fuse([one._to_native() for one in chain])
    return np.asarray(op.apply(data, 0, True))
