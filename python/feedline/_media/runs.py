"""Decodes chosen frames from a key frame on, and as little else as can be."""

from __future__ import annotations

import collections
import heapq
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from av import Packet, VideoFrame
from av.video.codeccontext import VideoCodecContext

# No codec decodes more frames than this ahead of one that it shows earlier.
_MOST_REORDERED = 16


class AstrayError(Exception):
    """The decoder does not give what the packets promised, at least from this key frame."""


class Run:
    """One stretch of decoding. Frames get their numbers from the sorted times of the packets."""

    def __init__(self, first: int, end: int, wanted: Sequence[int]) -> None:
        """The groups of the run show the frames `first` to `end`. `wanted` rises."""
        self._first = self._next_number = first
        self._end = end
        self._wanted = wanted
        self._is_wanted = frozenset(wanted)
        self._numbers: dict[int | None, int] = {}  # by time, of the frames that may still come
        self._unnumbered: list[int] = []  # a heap of times
        self._key_time = self._last_time = 0
        self._is_reordered = False

    def decode(
        self, decoder: VideoCodecContext, packets: Iterable[Packet[Any]]
    ) -> Iterator[VideoFrame]:
        """Gives the wanted frames, or as many as it can before an `AstrayError`."""
        wanted = iter(self._wanted)
        awaited, expected = next(wanted), self._first
        for packet in self._worth_decoding(decoder, packets):
            for frame in decoder.decode(packet):
                number = self._numbers.pop(frame.pts, -1)
                # Times that never go back may have been made up for frames that do.
                has_leapt = number > (awaited if self._is_reordered else expected)
                if number < expected or has_leapt or frame.is_corrupt:
                    raise AstrayError
                expected = number + 1
                if number == awaited:
                    yield frame
                    if (awaited := next(wanted, -1)) < 0:
                        return
        raise AstrayError

    def _worth_decoding(
        self, decoder: VideoCodecContext, packets: Iterable[Packet[Any]]
    ) -> Iterator[Packet[Any] | None]:
        """Tells the decoder what it may skip of each. The last is None, which drains it."""
        # In HEVC, a higher layer may refer to what FFmpeg would skip.
        can_skip = decoder.name == "h264"
        unsent = len(self._wanted)
        for packet in self._after_numbering(packets):
            number = -1 if packet.is_discard else self._numbers.get(packet.pts)
            is_wanted = number in self._is_wanted
            if can_skip:
                is_spare = self._is_reordered and number is not None and not is_wanted
                decoder.skip_frame = "NONREF" if is_spare else "DEFAULT"
            yield packet
            unsent -= is_wanted
            if not unsent and self._is_reordered:
                break
        yield None

    def _after_numbering(self, packets: Iterable[Packet[Any]]) -> Iterator[Packet[Any]]:
        """Reads ahead, so that nearly every packet has its number by the time it is given."""
        held: collections.deque[Packet[Any]] = collections.deque()
        previous = None
        unread = self._end - self._first
        for packet in packets:
            if (time := packet.pts) is None:
                raise AstrayError
            if previous is None:
                self._key_time = time
            elif time < previous:
                self._is_reordered = True
            previous = time
            held.append(packet)
            if not packet.is_discard:
                heapq.heappush(self._unnumbered, time)
                if not (unread := unread - 1):
                    break
            if len(self._unnumbered) > _MOST_REORDERED:
                self._number_earliest()
            if len(held) > 2 * _MOST_REORDERED:
                yield held.popleft()
        while self._unnumbered:
            self._number_earliest()
        yield from held

    def _number_earliest(self) -> None:
        time, number = heapq.heappop(self._unnumbered), self._next_number
        needs_earlier_key = time < self._key_time and number in self._is_wanted
        if needs_earlier_key or (number > self._first and time <= self._last_time):
            raise AstrayError
        self._numbers[time] = number
        self._last_time = time
        self._next_number += 1
