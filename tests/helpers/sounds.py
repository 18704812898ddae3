"""Seeded sounds, their files, and what outside libraries make of them."""

import io

import numpy as np
import pytest
from support import REAL

soundfile = pytest.importorskip("soundfile")

MEDIA = REAL.parent / "media"
SPEECH = "2412-153948-0000.flac"
COMPRESSED = ["FLAC PCM_16", "MP3 MPEG_LAYER_III", "OGG VORBIS", "OGG OPUS"]
KINDS = ["WAV PCM_16", "NIST PCM_16", *COMPRESSED]


def real(name):
    if not MEDIA.exists():
        pytest.skip("needs the real files")
    return (MEDIA / name).read_bytes()


def voice(seconds=1.0, rate=16000, channels=1, seed=0):
    """Syllables on a gliding pitch, over noise. [T], or [T, channels] for several."""
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate))[:, None] / rate
    phase = 2 * np.pi * rng.uniform(100, 200, channels) * (time + 0.02 * np.sin(9 * time))
    tones = sum(np.sin(k * phase) / k for k in range(1, 16))
    samples = 0.2 * tones * np.sin(5 * time) ** 2 + rng.normal(0, 0.004, tones.shape)
    return (samples[:, 0] if channels == 1 else samples).astype(np.float32)


def encode(samples, rate=16000, kind="WAV PCM_16", **options):
    container, subtype = kind.split()
    soundfile.write(out := io.BytesIO(), samples, rate, subtype, format=container, **options)
    return out.getvalue()


def read(file):
    return soundfile.read(io.BytesIO(file), dtype="float32")[0]


def read_with_ffmpeg(file):
    """[T, channels]"""
    av = pytest.importorskip("av")
    with av.open(io.BytesIO(file)) as container:
        to_floats = av.AudioResampler("fltp")
        frames = [one for frame in container.decode(audio=0) for one in to_floats.resample(frame)]
    return np.concatenate([frame.to_ndarray() for frame in frames], 1).T


def encode_with_ffmpeg(samples, rate, container, codec, **options):
    av = pytest.importorskip("av")
    with av.open(out := io.BytesIO(), "w", container, options=options) as file:
        stream = file.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        frame.rate, frame.pts = rate, 0
        file.mux(stream.encode(frame) + stream.encode())
    return out.getvalue()


def agreement(actual, expected):
    """In decibels."""
    assert actual.shape == expected.shape
    return 10 * np.log10(np.sum(expected**2.0) / max(np.sum((actual - expected) ** 2.0), 1e-30))
