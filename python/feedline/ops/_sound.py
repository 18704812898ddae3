"""Decoding sound, and its features. Samples are [T] or [T, channels], and features [T, bands]."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from feedline import _native
from feedline._base import arguments as check
from feedline.ops._base import Op, Scope
from feedline.ops._image_arguments import number, numbers

_SPEECH_RATE = 16_000
_KALDI_LOW_HERTZ = 20
_MOST_BANDS = 256
_MOST_MASKS = 1024
_MOST_SECONDS = 3600
_LARGEST_FLOAT32 = 3.4e38


class SoundOp(Op):
    """Takes one recording, so after a batch it takes each row by itself."""

    _scope = Scope.ROW

    @property
    def _takes_images(self) -> bool:
        return False


@dataclass(frozen=True)
class DecodeAudio(SoundOp):
    """Decodes a file's bytes, or `{"bytes", "path"}`, to float32 [T], or [T, channels] for several.

    The format is told by content. WAV and SPHERE are decoded natively. FLAC, MP3, Vorbis and Opus
    need `feedline[audio]`; AAC and the sound of a video need `feedline[video]`.

    Args:
        rate: What to resample to, in Hz; or None for as stored.
        channels: 1 for the mean of all, or 0 for as stored. Any other number takes files with that
            many, and repeats the channel of a mono one.

    Examples:
        >>> ops.DecodeAudio(rate=8000)(Path("second.wav").read_bytes()).shape
        (8000,)
    """

    rate: int | None = _SPEECH_RATE
    channels: int = 1
    _decodes_media = True

    def _to_native(self) -> _native.Op:
        rates = _native.LEAST_SOUND_RATE, _native.MOST_SOUND_RATE
        return _native.decode_audio(
            check.optional_integer("rate", self.rate, *rates) or 0,
            check.integer("channels", self.channels, 0, _native.MOST_SOUND_CHANNELS),
        )


@dataclass(frozen=True)
class Duration(SoundOp):
    """The seconds of a sound or video file, as a float64, without decoding it.

    Examples:
        >>> float(ops.Duration()(Path("second.wav").read_bytes()))
        1.0
    """

    def _to_native(self) -> _native.Op:
        return _native.duration()


@dataclass(frozen=True)
class RandomSpeed(SoundOp):
    """Resamples by one of the factors, which changes tempo and pitch.

    Right after `DecodeAudio`, the two resample once.

    Args:
        factors: From 0.25 to 4, rounded to thousandths. 1.1 is faster and shorter.

    Examples:
        >>> ops.RandomSpeed([2])(np.zeros(16000, np.float32)).shape
        (8000,)
    """

    factors: Sequence[float] = (0.9, 1.0, 1.1)

    def _to_native(self) -> _native.Op:
        return _native.random_speed(numbers("factors", self.factors, 0.25, 4))


@dataclass(frozen=True)
class RandomSlice(SoundOp):
    """A random run of `length` along the first axis of any array, or all of a shorter one.

    Right after `DecodeAudio`, or its `RandomSpeed`, it spares decoding the rest.

    Args:
        length: How long the run is.

    Examples:
        >>> ops.RandomSlice(400)(np.zeros((16000, 2))).shape
        (400, 2)
    """

    length: int

    def _to_native(self) -> _native.Op:
        return _native.random_slice(check.integer("length", self.length, 1))


class LogMel(SoundOp):
    """Log-mel spectrograms [T, bands], at 100 frames a second, of mono samples at 16 kHz.

    Make one with `LogMel.whisper()` or `LogMel.kaldi()`.

    Examples:
        >>> ops.LogMel.whisper(seconds=None)(np.zeros(16000, np.float32)).shape
        (100, 80)
    """

    def __new__(cls, *_: object, **__: object) -> "LogMel":
        if cls is LogMel:
            raise TypeError("choose a definition: LogMel.whisper(...) or LogMel.kaldi(...)")
        return super().__new__(cls)

    def _check_after(self, earlier: Iterator[Any]) -> None:
        for one in earlier:
            if not isinstance(one, Op):
                return  # a callable may have resampled
            if isinstance(one, DecodeAudio) and one.rate != _SPEECH_RATE:
                raise ValueError(f"LogMel takes 16 kHz, so pass rate={_SPEECH_RATE} in {one}")

    @staticmethod
    def whisper(bands: int = 80, seconds: float | None = 30) -> "LogMel":
        """As transformers' `WhisperFeatureExtractor`, transposed.

        Args:
            bands: 80, or 128 for large-v3.
            seconds: What the samples are padded or trimmed to; or None to leave them.

        Examples:
            >>> ops.LogMel.whisper()(np.zeros(16000, np.float32)).shape
            (3000, 80)
        """
        return WhisperLogMel(bands, seconds)

    @staticmethod
    def kaldi(bands: int = 80, snip_edges: bool = True, high: float = 0) -> "LogMel":
        """As torchaudio's `compliance.kaldi.fbank`, without dither.

        Args:
            bands: How many mel bands.
            snip_edges: Takes only frames that lie within the sound. Otherwise its ends are
                mirrored.
            high: The top of the highest band, in Hz; or, if not above 0, its offset from 8,000.

        Examples:
            >>> ops.LogMel.kaldi()(np.zeros(16000, np.float32)).shape
            (98, 80)
        """
        return KaldiLogMel(bands, snip_edges, high)


@dataclass(frozen=True, repr=False)
class WhisperLogMel(LogMel):
    bands: int
    seconds: float | None

    def _to_native(self) -> _native.Op:
        length = None
        if self.seconds is not None:
            length = round(number("seconds", self.seconds, 0.01, _MOST_SECONDS) * _SPEECH_RATE)
        return _native.whisper_log_mel(check.integer("bands", self.bands, 1, _MOST_BANDS), length)

    def __repr__(self) -> str:
        return f"LogMel.whisper(bands={self.bands}, seconds={self.seconds})"


@dataclass(frozen=True, repr=False)
class KaldiLogMel(LogMel):
    bands: int
    snip_edges: bool
    high: float

    def _to_native(self) -> _native.Op:
        nyquist = _SPEECH_RATE // 2
        high = number("high", self.high, -nyquist, nyquist)
        hertz = high if high > 0 else nyquist + high
        if hertz <= _KALDI_LOW_HERTZ:
            raise ValueError(f"high must come to more than {_KALDI_LOW_HERTZ} Hz, got {self.high}")
        bands = check.integer("bands", self.bands, 1, _MOST_BANDS)
        return _native.kaldi_log_mel(bands, bool(self.snip_edges), hertz)

    def __repr__(self) -> str:
        return f"LogMel.kaldi(bands={self.bands}, snip_edges={self.snip_edges}, high={self.high})"


@dataclass(frozen=True)
class SpecAugment(SoundOp):
    """Masks runs of bands and of frames in [T, bands]. Masks may overlap, and time is not warped.

    Args:
        band_masks: How many runs of bands.
        bands: The widest such run. Each width is drawn evenly from 0 up to it.
        time_masks: How many runs of frames.
        frames: The longest such run.
        value: What a mask is filled with: a number, or "mean" for that of the input.

    Examples:
        >>> masked = ops.SpecAugment()(np.ones((300, 80), np.float32), seed=0)
        >>> np.unique(masked).tolist()
        [0.0, 1.0]
    """

    band_masks: int = 2
    bands: int = 27
    time_masks: int = 2
    frames: int = 100
    value: float | Literal["mean"] = 0

    def _to_native(self) -> _native.Op:
        value = None
        if isinstance(self.value, str):
            check.choice("value", self.value, ("mean",))
        else:
            value = number("value", self.value, -_LARGEST_FLOAT32, _LARGEST_FLOAT32)
        return _native.spec_augment(
            check.integer("band_masks", self.band_masks, 0, _MOST_MASKS),
            check.integer("bands", self.bands, 0),
            check.integer("time_masks", self.time_masks, 0, _MOST_MASKS),
            check.integer("frames", self.frames, 0),
            value,
        )
