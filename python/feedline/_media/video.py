"""An open video, from which the core takes frames by their numbers."""

from __future__ import annotations

import bisect
import contextlib
import itertools
from collections.abc import Generator, Iterator
from typing import Any

import av
from av.video.reformatter import VideoReformatter

from feedline import _native
from feedline._media import opening, pixels, timeline
from feedline._media.runs import AstrayError, Run
from feedline.errors import DataLossError, InvalidArgumentError

# A decoder's references and tables: about what H.264 and HEVC take at 10 bits.
_WORKING_BYTES_PER_PIXEL = 32
_LEAST_WORKING_BYTES = 2 << 20
# Decoding through this few frames costs less than to stop and seek.
_MOST_FRAMES_BRIDGED = 4


class Video:
    """For one thread. It numbers frames as a decoding of the whole would.

    Where the packets can be trusted to give the same numbers, it decodes only runs from key frames.
    If a run goes astray it begins a key frame earlier, and failing that at the start of the file.
    """

    def __init__(self, file: _native.LentFile) -> None:
        self._file = file
        self._timeline = timeline.Timeline([], 0)
        self._chosen: Generator[av.VideoFrame] | None = None
        self._orientation: pixels.Orientation | None = None
        self._given: pixels.Frame | None = None  # the core reads its memory
        self._converter = VideoReformatter()
        self._open(may_decode=False)  # its memory is not counted yet

    def working_bytes(self) -> int:
        area = self._stream.codec_context.width * self._stream.codec_context.height
        return _LEAST_WORKING_BYTES + _WORKING_BYTES_PER_PIXEL * area

    def count_frames(self) -> int:
        with opening.reporting_damage():
            self._timeline = self._read_timeline()
            count = self._timeline.frame_count
            if not self._timeline.groups:
                for count, _ in enumerate(self._all_frames(), 1):
                    timeline.check_frame_count(count)
        if not count:
            raise InvalidArgumentError("the video has no frames")
        return count

    def choose(self, numbers: list[int]) -> None:
        self._chosen = self._frames(numbers)

    def next_frame(self) -> pixels.Frame:
        assert self._chosen is not None
        with opening.reporting_damage():
            frame = next(self._chosen)
            if self._orientation is None:
                self._orientation = pixels.orientation_of(frame)
            self._given = pixels.described(frame, self._converter)
        return self._given

    def orientation(self) -> pixels.Orientation | None:
        return self._orientation

    def close(self) -> None:
        if self._chosen is not None:
            self._chosen.close()
        self._container.close()

    def _open(self, may_decode: bool) -> None:
        self._container = opening.open_container(self._file, may_decode)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self._container.close)
            if (stream := opening.default_video(self._container)) is None:
                raise InvalidArgumentError("the file has no video, and so no frames")
            opening.read_only(self._container, stream)
            opening.check_index(self._file, stream)
            height, width = stream.codec_context.height, stream.codec_context.width
            if height * width > _native.MOST_FRAME_PIXELS:
                raise InvalidArgumentError(
                    f"a frame of {height} x {width} pixels is over the limit of "
                    f"{_native.MOST_FRAME_PIXELS}"
                )
            on_failure.pop_all()
        stream.codec_context.options = dict(opening.DECODER_OPTIONS)
        self._stream = stream

    def _reopen(self) -> None:
        self._container.close()
        self._open(may_decode=self._file.demuxer != "mov")

    def _packets(self) -> Iterator[av.Packet[Any]]:
        return opening.packets_of(self._container, self._stream)

    def _packets_from_start(self) -> Iterator[av.Packet[Any]]:
        """With a new decoder. No seek is sure to reach the first packet."""
        self._reopen()
        return self._packets()

    def _read_timeline(self) -> timeline.Timeline:
        if self._file.demuxer == "matroska":
            self._reopen()
        if not timeline.has_regular_packets(self._file, self._stream):
            return timeline.Timeline([], 0)
        if not self._file.is_indexed:
            return timeline.from_packets(self._stream, self._packets())
        if indexed := timeline.from_index(self._stream, self._packets()):
            return indexed
        packets = self._packets_from_start()
        return timeline.from_packets(self._stream, packets)

    def _all_frames(self) -> Iterator[av.VideoFrame]:
        for packet in itertools.chain(self._packets_from_start(), [None]):
            yield from self._stream.decode(packet)

    def _frames(self, numbers: list[int]) -> Generator[av.VideoFrame]:
        given = 0
        if self._timeline.groups:
            with contextlib.suppress(AstrayError):
                for frame in itertools.chain.from_iterable(map(self._run, self._runs(numbers))):
                    yield frame
                    given += 1
        for number, frame in enumerate(self._all_frames()):
            if frame.is_corrupt:
                raise DataLossError(f"the video is damaged at frame {number}")
            if number == numbers[given]:
                yield frame
                given += 1
        raise DataLossError(f"the video is damaged: it ends before frame {numbers[given]}")

    def _group_of(self, number: int) -> int:
        return bisect.bisect_right(self._timeline.groups, number, key=lambda one: one.first) - 1

    def _runs(self, numbers: list[int]) -> list[list[int]]:
        """Divides them wherever a key frame lets enough frames be left out."""
        runs = [numbers[:1]]
        for before, number in itertools.pairwise(numbers):
            left_out = self._timeline.groups[self._group_of(number)].first - before - 1
            if left_out > _MOST_FRAMES_BRIDGED:
                runs.append([])
            runs[-1].append(number)
        return runs

    def _run(self, numbers: list[int]) -> Iterator[av.VideoFrame]:
        groups = self._timeline.groups
        after = self._group_of(numbers[-1]) + 1
        end = groups[after].first if after < len(groups) else self._timeline.frame_count
        own = self._group_of(numbers[0])
        given = 0
        for start in range(own, max(own - 2, -1), -1):
            with contextlib.suppress(AstrayError, av.FFmpegError):
                packets = self._packets_from(start)
                run = Run(groups[start].first, end, numbers[given:])
                for frame in run.decode(self._stream.codec_context, packets):
                    yield frame
                    given += 1
                return
        raise AstrayError

    def _packets_from(self, group: int) -> Iterator[av.Packet[Any]]:
        """A seek may land early or late, so the key frame's packet is told by its position."""
        groups = self._timeline.groups
        position = groups[group].position
        for target in (*groups[max(group - 2, 0) : group + 1][::-1], None):
            if target is None:
                packets = self._packets_from_start()
            else:
                try:
                    self._container.seek(target.seek_time, stream=self._stream)
                except av.FFmpegError:
                    continue
                packets = self._packets()
            key = next((one for one in packets if (one.pos or 0) >= position), None)
            if key is not None and (key.pos or 0) == position:
                return itertools.chain([key], packets)
        raise AstrayError
