"""Seeded videos, and what a whole decoding by PyAV makes of them."""

import functools
import io
import os
from fractions import Fraction

import numpy as np
import pytest

av = pytest.importorskip("av")

os.environ.setdefault("SVT_LOG", "1")  # only errors
X264 = "keyint=12:scenecut=0:bframes=3:b-adapt=0"


def picture(number, height=48, width=64, seed=0):
    """Smooth colours that drift, and a bar whose place tells the frame."""
    phase = np.random.default_rng(seed).uniform(0, 6, 3)
    y, x = np.mgrid[:height, :width][..., None]
    pixels = 128 + 100 * np.sin(phase + x / (9, 14, 23) + y / (17, 8, 11) + number / 5)
    pixels[: height // 4, number % width] = 255
    return pixels.astype(np.uint8)


def encode(
    count=40,
    container="mp4",
    codec="libx264",
    *,
    options=None,
    muxing=None,
    size=(48, 64),
    layout="yuv420p",
    times=None,
    pictures=None,
    prepare=None,
    sound=None,
):
    """At 25 frames a second, or at `times` in such frames. `prepare` may change the stream."""
    if options is None:
        options = {"x264-params": X264} if codec == "libx264" else {"g": "12"}
    with av.open(out := io.BytesIO(), "w", container, container_options=muxing) as file:
        stream = file.add_stream(codec, 25, dict(options))
        context = stream.codec_context
        context.height, context.width = size
        context.pix_fmt, context.thread_count = layout, 1
        if prepare:
            prepare(stream)
        if sound is not None:
            track = file.add_stream("aac", 16000, layout="mono")
        for number in range(count):
            pixels = picture(number, *size) if pictures is None else pictures[number]
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = (times[number] if times else number), Fraction(1, 25)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
        if sound is not None:
            samples = av.AudioFrame.from_ndarray(sound[None], "fltp", "mono")
            samples.rate, samples.pts = 16000, 0
            file.mux(track.encode(samples) + track.encode())
    return out.getvalue()


@functools.cache
def plain_video(count=40):
    return encode(count)


def remux(file, container="mp4", change=list, muxing=None):
    """`change` takes the packets, and gives those to write."""
    with (
        av.open(io.BytesIO(file)) as source,
        av.open(out := io.BytesIO(), "w", container, container_options=muxing) as target,
    ):
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in change([one for one in source.demux(video=0) if one.size]):
            packet.stream = stream
            target.mux(packet)
    return out.getvalue()


def decoded(file):
    with av.open(io.BytesIO(file)) as container:
        stream = container.streams.best("video")
        stream.codec_context.thread_count = 1
        return list(container.decode(stream))


def rgb_of_pyav(file):
    return np.stack([frame.to_ndarray(format="rgb24") for frame in decoded(file)])


def planes_of(frame):
    dtype = np.dtype(np.uint8 if frame.format.components[0].bits == 8 else np.uint16)
    return [
        np.frombuffer(one, dtype).reshape(one.height, -1)[:, : one.width] for one in frame.planes
    ]


def rgb_by_formula(file):
    """ITU-T H.273 in float64, with chroma repeated, on PyAV's planes. It is not rounded."""

    def convert(frame):
        bits = frame.format.components[0].bits
        y, *chroma = (plane / 2 ** (bits - 8) for plane in planes_of(frame)[:3])
        full = (2**bits - 1) / 2 ** (bits - 8)
        is_full = frame.color_range == 2 or frame.format.name.startswith(("yuvj", "gray"))
        y = y / full if is_full else (y - 16) / 219
        u = v = 0
        if chroma:
            rows, columns = (round(a / b) for a, b in zip(y.shape, chroma[0].shape, strict=True))
            wide = np.repeat(np.repeat(chroma, rows, 1), columns, 2)
            u, v = (wide[:, : frame.height, : frame.width] - 128) / (full if is_full else 224)
        kr, kb = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}.get(frame.colorspace, (0.299, 0.114))
        r, b = y + 2 * (1 - kr) * v, y + 2 * (1 - kb) * u
        return np.stack([r, (y - kr * r - kb * b) / (1 - kr - kb), b], -1).clip(0, 1) * 255

    return map(convert, decoded(file))


def assert_is_rgb_of(frames, file, turn=lambda pixels: pixels):
    for frame, exact in zip(frames, rgb_by_formula(file), strict=True):
        assert frame.shape == turn(exact).shape
        assert np.abs(frame - turn(exact)).max() < 0.55
