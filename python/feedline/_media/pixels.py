"""Describes a decoded frame to the core, which converts and turns it."""

import functools
import re
import struct
from typing import NamedTuple

from av import VideoFormat, VideoFrame
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, VideoReformatter

_PLANAR = re.compile(r"(yuv[aj]?4\d\dp|gray)((9|10|12|14|16)le)?")


class Samples(NamedTuple):
    is_rgb: bool
    bits: int
    # One chroma sample covers 2 to these powers of rows and of columns.
    chroma_rows_log2: int
    chroma_columns_log2: int


class Frame(NamedTuple):
    """The core reads it by position."""

    planes: tuple[VideoPlane, ...]
    height: int
    width: int
    samples: Samples
    matrix: int
    is_full_range: bool


class Orientation(NamedTuple):
    """The steps that turn a frame upright, in their order."""

    transpose: bool = False
    mirror: bool = False
    flip: bool = False


def described(frame: VideoFrame, converter: VideoReformatter) -> Frame:
    """`converter` makes RGB of the rare formats that the core does not know."""
    name = frame.format.name
    if not _PLANAR.fullmatch(name):
        frame, name = converter.reformat(frame, format="rgb24", threads=1), "rgb24"
    is_full_range = frame.color_range == ColorRange.JPEG or name.startswith(("yuvj", "gray"))
    size = frame.height, frame.width
    return Frame(frame.planes, *size, _samples_of(name), frame.colorspace, is_full_range)


def orientation_of(frame: VideoFrame) -> Orientation:
    """By its display matrix, to the nearest right angle. `frame.rotation` would lose a mirror."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return Orientation()
    a, b, _, c, d = struct.unpack_from("5i", matrix)  # (x, y) goes to (ax + cy, bx + dy)
    if abs(b) + abs(c) > abs(a) + abs(d):
        return Orientation(True, c < 0, b < 0)
    return Orientation(False, a < 0, d < 0)


@functools.cache
def _samples_of(name: str) -> Samples:
    side = 16
    layout = VideoFormat(name)
    covered = side // layout.chroma_height(side), side // layout.chroma_width(side)
    rows, columns = (count.bit_length() - 1 for count in covered)
    return Samples(layout.is_rgb, layout.components[0].bits, rows, columns)
