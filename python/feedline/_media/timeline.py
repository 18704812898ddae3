"""Counts a video's frames by its packets, and finds the places where decoding can begin."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from av import Packet
from av.video.stream import VideoStream

from feedline import _native
from feedline.errors import InvalidArgumentError

# In these, one packet is one frame, but for the cases that this module looks for.
_REGULAR_CODECS = {"h264", "hevc", "av1", "vp9", "vp8", "mpeg4", "mpeg2video", "ffv1"}
# These store when each packet is shown. For the others FFmpeg guesses it.
_TIMED_DEMUXERS = {"mov", "matroska", "flv", "mpegts"}
_LAST_PROGRESSIVE_ORDER = 1  # of FFmpeg's field orders, which begin with "unknown"
_MOST_UNCODED_MPEG4_BYTES = 19
_VP8_SHOWS_FRAME = 0x10


class Group(NamedTuple):
    """A key frame's packet, and those that follow it in the file up to the next."""

    position: int  # of that packet
    first: int  # how many frames the earlier groups show
    seek_time: int  # a seek to this should land there


class Timeline(NamedTuple):
    groups: list[Group]  # none if only decoding can number the frames
    frame_count: int


def check_frame_count(count: int) -> None:
    if count > _native.MOST_VIDEO_FRAMES:
        raise InvalidArgumentError(
            f"the video has more frames than the limit of {_native.MOST_VIDEO_FRAMES}"
        )


def has_regular_packets(file: _native.LentFile, stream: VideoStream) -> bool:
    """Whether its packets, sorted by their times, may be expected to be its frames."""
    context = stream.codec_context
    name = context.codec.canonical_name
    may_hold_fields = name in ("h264", "hevc", "mpeg2video")
    return (
        (name in _REGULAR_CODECS or context.codec.intra_only)
        and (file.demuxer in _TIMED_DEMUXERS or not context.has_b_frames)
        and not (may_hold_fields and context.field_order > _LAST_PROGRESSIVE_ORDER)
    )


def from_index(stream: VideoStream, packets: Iterable[Packet[Any]]) -> Timeline | None:
    """Reads only the first few of `packets`. None if the index does not tell enough."""
    check_frame_count(len(stream.index_entries))
    least_size = _least_frame_bytes(stream)
    keys: list[tuple[int, int]] = []  # each one's position, and the frames ahead of it
    # A seek takes a time of showing, and the index has those of decoding, which are earlier. So
    # each group is sought by its last.
    times: list[int] = []
    count, position = 0, -1
    for entry in stream.index_entries:
        # An edit list that goes back repeats packets, whose positions then tell them apart no more.
        if position >= (position := entry.pos) or entry.size < least_size:
            return None
        if entry.is_keyframe:
            keys.append((position, count))
            times.append(0)
        elif not keys:
            return None
        times[-1] = entry.timestamp
        count += not entry.is_discard
    if not keys or _begins_too_early(packets):
        return None
    return Timeline([Group(*key, time) for key, time in zip(keys, times, strict=True)], count)


def from_packets(stream: VideoStream, packets: Iterable[Packet[Any]]) -> Timeline:
    """Reads them all, and keeps none."""
    least_size = _least_frame_bytes(stream)
    is_vp8 = stream.codec_context.codec.canonical_name == "vp8"
    groups: list[Group] = []
    shown: set[int] = set()  # the times in the latest group
    count = earliest = 0
    for number, packet in enumerate(packets, 1):
        check_frame_count(number)
        time = packet.pts
        is_hidden = is_vp8 and not memoryview(packet)[0] & _VP8_SHOWS_FRAME
        if time is None or packet.size < least_size or is_hidden:
            return Timeline([], 0)
        if packet.is_keyframe and (packet.pos or 0) > (groups[-1].position if groups else -1):
            earliest = max(shown, default=earliest - 1) + 1 if groups else time
            groups.append(Group(packet.pos or 0, count, time))
            shown = set()
        if not packet.is_discard:
            if not groups or time < earliest or time in shown:
                return Timeline([], 0)
            shown.add(time)
            count += 1
    return Timeline(groups, count)


def _least_frame_bytes(stream: VideoStream) -> int:
    """MPEG-4 has tiny packets that stand for no picture."""
    is_mpeg4 = stream.codec_context.codec.canonical_name == "mpeg4"
    return _MOST_UNCODED_MPEG4_BYTES + 1 if is_mpeg4 else 1


def _begins_too_early(packets: Iterable[Packet[Any]]) -> bool:
    """Whether a frame is shown ahead of the first key frame, and so may lack its references."""
    key_time = None
    for packet in packets:
        if packet.pts is None or (key_time is None and not packet.is_keyframe):
            return True
        if key_time is None:
            key_time = packet.pts
        elif packet.pts > key_time or not packet.is_discard:
            return packet.pts <= key_time
    return False
