"""Decoding video to clips of shape [T, height, width, 3], which the image ops take."""

from dataclasses import dataclass

from feedline import _native
from feedline._base import arguments as check
from feedline.ops._base import ImageOp

_Choice = tuple[_native.FrameChoice, int, int]


def _frames(name: str, value: int) -> int:
    return check.integer(name, value, 1, _native.MOST_VIDEO_FRAMES)


@dataclass(frozen=True)
class RandomClip:
    """For `DecodeVideo`: frames at equal steps, from a random start.

    A video that is too short starts at its first frame, and repeats its last.

    Args:
        count: How many frames.
        stride: How far apart they lie; 1 for adjacent ones.

    Examples:
        >>> ops.DecodeVideo(ops.RandomClip(8, stride=2))(Path("second.mp4").read_bytes()).shape
        (8, 48, 64, 3)
    """

    count: int
    stride: int = 1

    def __post_init__(self) -> None:
        self._choice()

    def _choice(self) -> _Choice:
        count, stride = _frames("count", self.count), _frames("stride", self.stride)
        return _native.FrameChoice.random_clip, count, stride


@dataclass(frozen=True)
class EvenFrames:
    """For `DecodeVideo`: the frames `i * total // count`, for each `i` below `count`.

    Args:
        count: How many frames.

    Examples:
        >>> ops.DecodeVideo(ops.EvenFrames(4))(Path("second.mp4").read_bytes()).shape
        (4, 48, 64, 3)
    """

    count: int

    def __post_init__(self) -> None:
        self._choice()

    def _choice(self) -> _Choice:
        return _native.FrameChoice.even, _frames("count", self.count), 1


@dataclass(frozen=True)
class DecodeVideo(ImageOp):
    """Decodes a file's bytes, or `{"bytes", "path"}`, to upright uint8 RGB [T, height, width, 3].

    It takes the default video stream, and numbers frames in the order in which a player shows them.
    It needs `feedline[video]`. Right after `ReadFile`, it reads only what it needs of an MP4.

    Args:
        frames: A `RandomClip` or `EvenFrames`; or None for all.

    Examples:
        >>> ops.DecodeVideo()(Path("second.mp4").read_bytes()).shape
        (30, 48, 64, 3)
    """

    frames: RandomClip | EvenFrames | None = None
    _decodes_media = True

    def _to_native(self) -> _native.Op:
        if self.frames is None:
            return _native.decode_video(_native.FrameChoice.all, 1, 1)
        if not isinstance(self.frames, RandomClip | EvenFrames):
            raise TypeError(f"frames must be a RandomClip, EvenFrames or None, got {self.frames!r}")
        return _native.decode_video(*self.frames._choice())
