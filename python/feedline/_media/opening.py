"""Opening a container so that it can name no other file, and choosing its streams."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream
from av.video.stream import VideoStream

from feedline import _native
from feedline.errors import DataLossError, InvalidArgumentError

# Each of these holds its own media. Playlists, such as HLS, DASH and concat, do not.
# MXF, NUT, Y4M, DV, AMR and APE are left out, since nothing here would notice that one is cut.
_DEMUXERS = (
    "mov,matroska,avi,flv,gif,mpegts,mpeg,asf,ogg,rm,ivf,"
    "h264,hevc,obu,m4v,mpegvideo,"
    "aac,mp3,ac3,eac3,aiff,caf,au,wav,w64,wv,flac,nistsphere"
)
# Before version 19, PyAV refuses a file whose tags are not UTF-8.
_ANY_METADATA: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)
_AMPLE_BYTES = 1 << 30
DECODER_OPTIONS = {"threads": "1", "max_pixels": str(_native.MOST_FRAME_PIXELS)}


def open_container(file: _native.LentFile, may_decode: bool = True) -> InputContainer:
    """FFmpeg decodes a little of each stream to describe it.

    Without that, MP4's streams are described well enough to decode, and Matroska's have a size.
    """
    options = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "none"}
    if not may_decode and file.demuxer in ("mov", "matroska"):
        options |= {"probesize": "32", "codec_whitelist": "none"}
    file.seek(0, 0)
    readable: Any = file
    try:
        with reporting_damage():
            container: InputContainer = av.open(
                readable,
                "r",
                file.demuxer or None,
                options=DECODER_OPTIONS,
                container_options=options,
                **_ANY_METADATA,
            )
            return container
    except DataLossError:
        if file.demuxer:
            raise
    file.seek(0, 0)
    raise InvalidArgumentError(
        f"not a sound or video in any known format (the bytes start with {file.read(16)!r})"
    )


@contextlib.contextmanager
def reporting_damage() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):
            # FFmpeg also says so of an absurd size in a header. If memory is short, this fails too.
            np.empty(_AMPLE_BYTES, np.uint8)
        raise DataLossError(f"the media file is damaged: {error.strerror}") from None


def default_video(container: InputContainer) -> VideoStream | None:
    """Of those that are marked as the default, the largest. A cover picture is no video."""

    def rank(stream: VideoStream) -> tuple[bool, int]:
        context = stream.codec_context
        pixels = context.width * context.height if context else 0
        return bool(stream.disposition & Disposition.default), pixels

    videos = container.streams.video
    moving = [one for one in videos if not one.disposition & Disposition.attached_pic]
    return max(moving, key=rank, default=None)


def read_only(container: InputContainer, stream: Stream) -> None:
    """Lets the demuxer hop over the other streams."""
    if stream.codec_context is None:
        raise InvalidArgumentError(f"PyAV has no decoder for the file's {stream.type}")
    for other in container.streams:
        if other.index != stream.index:
            other.discard = Discard.all


def packets_of(container: InputContainer, stream: Stream) -> Iterator[av.Packet[Any]]:
    """From where the container stands. An empty one would end the decoding, and is left out."""
    for packet in container.demux(stream):
        if packet.is_corrupt:
            raise DataLossError("the media file is cut short or damaged: a packet is incomplete")
        if packet.size:
            yield packet


def check_index(file: _native.LentFile, stream: Stream) -> None:
    """An MP4 whose data has no stated size shows a cut only by its index."""
    if file.is_indexed and len(entries := stream.index_entries):
        last = entries[len(entries) - 1]
        if last.pos + last.size > file.size:
            raise DataLossError("the MP4 file is cut short: its index points past its end")
