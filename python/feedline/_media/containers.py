"""The sound and the duration of the files that the core leaves to PyAV."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Stream
from numpy.typing import NDArray

from feedline import _native
from feedline._media import opening
from feedline.errors import DataLossError, InvalidArgumentError

_PIECE_SAMPLES = 1 << 16
_ABSURD_SECONDS = 1e8


class Contents(NamedTuple):
    """The default video's codec; or if there is none, what the default sound is like."""

    is_video: bool
    codec: str
    rate: int = 0
    channels: int = 0


def contents(file: _native.LentFile) -> Contents:
    with opening.open_container(file) as container:
        video = opening.default_video(container)
        stream = video or _default_sound(container)
        opening.read_only(container, stream)
        codec = stream.codec_context.codec.canonical_name
        if isinstance(stream, AudioStream):
            return Contents(
                False, codec, stream.codec_context.sample_rate, stream.codec_context.channels
            )
        return Contents(True, codec)


def decode_sound(file: _native.LentFile) -> Iterator[tuple[NDArray[Any], int]]:
    """The default sound in pieces: each is float32 [T, channels], with its rate."""
    with opening.open_container(file) as container, opening.reporting_damage():
        stream = _default_sound(container)
        opening.read_only(container, stream)
        opening.check_index(file, stream)
        if file.is_indexed:
            _check_length(stream)
        stream.codec_context.thread_count = 1
        to_floats = av.AudioResampler("flt", frame_size=_PIECE_SAMPLES)
        first = None
        for frame in _sound_frames(container, stream):
            if frame is not None:
                kind = frame.sample_rate, frame.layout.name, frame.format.name
                if kind != (first := first or kind):
                    raise InvalidArgumentError(f"the sound changes from {first} to {kind}")
            for piece in to_floats.resample(frame):
                yield piece.to_ndarray().reshape(piece.samples, -1), piece.sample_rate


def duration(file: _native.LentFile) -> float:
    """In seconds: of the default video if there is one, and else of the default sound."""
    if not 0 <= (seconds := _stated_seconds(file)) < _ABSURD_SECONDS:
        raise DataLossError(f"the media file is damaged: it would last {seconds:.0f} seconds")
    return seconds


def _stated_seconds(file: _native.LentFile) -> float:
    may_decode = file.demuxer != "mov"
    with opening.open_container(file, may_decode) as container, opening.reporting_damage():
        video = opening.default_video(container)
        stream = video or _default_sound(container)
        opening.check_index(file, stream)
        if video and file.is_indexed and video.duration and video.time_base:
            return float(video.duration * video.time_base)
        if video and file.demuxer == "matroska" and container.duration:
            return (container.duration - max(container.start_time or 0, 0)) / av.time_base
        return _span_of_packets(container, stream)


def _default_sound(container: InputContainer) -> AudioStream:
    if (stream := container.streams.best("audio")) is None:
        raise InvalidArgumentError("the file has no sound")
    return cast(AudioStream, stream)


def _check_length(stream: AudioStream) -> None:
    seconds = (stream.duration or 0) * (stream.time_base or 0)
    context = stream.codec_context
    if seconds * context.sample_rate * context.channels > _native.MOST_SOUND_SAMPLES:
        raise InvalidArgumentError(
            f"the sound is too long: {float(seconds):.0f} s in each of {context.channels} "
            f"channels, where the limit is {_native.MOST_SOUND_SAMPLES} samples in all"
        )


def _sound_frames(container: InputContainer, stream: AudioStream) -> Iterator[av.AudioFrame | None]:
    """With None after the last."""
    for packet in opening.packets_of(container, stream):
        yield from stream.decode(packet)
    yield from stream.decode(None)
    yield None


def _span_of_packets(container: InputContainer, stream: Stream) -> float:
    """Headers may guess from the bit rate, or count what an edit list hides."""
    opening.read_only(container, stream)
    times: list[int] = []  # the earliest and the latest
    untimed = 0
    earlier_parts = 0  # of a sound that was joined from several, each with times of its own
    for packet in opening.packets_of(container, stream):
        if packet.pts is None:
            untimed += packet.duration or 0
        elif not packet.is_discard:
            if times and stream.type == "audio" and packet.pts + (packet.duration or 0) < times[1]:
                earlier_parts += times[1] - times[0]
                times = []
            times += packet.pts, packet.pts + (packet.duration or 0)
            times = [min(times), max(times)]
    if not times:
        return float(untimed * (stream.time_base or 0))
    start = times[0] if stream.start_time is None else max(times[0], stream.start_time)
    return float((earlier_parts + times[1] - start) * (stream.time_base or 0))
