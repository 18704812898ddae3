"""Makes and compares images and image files for the tests."""

import io
import struct
import zlib

import numpy as np
from PIL import Image


def picture(height=45, width=61, channels=3, seed=0):
    """Waves of colour with noise on top, so that every pixel differs from its neighbours."""
    y, x, c = np.ogrid[:height, :width, :channels]
    waves = 128 + 100 * np.sin(x * 0.11 * (c + 1) + y * 0.07 * (4 - c) + seed)
    noise = np.random.default_rng(seed).normal(0, 12, waves.shape)
    return (waves + noise).clip(0, 255).astype(np.uint8)


def encode(pixels, format="JPEG", mode=None, **options):
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
    out = io.BytesIO()
    image.convert(mode or image.mode).save(out, format, **options)
    return out.getvalue()


def pillow_pixels(data, mode=None):
    with Image.open(io.BytesIO(data)) as image:
        return np.atleast_3d(image if mode is None else image.convert(mode))


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


ADAM7 = [
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
]


def write_png(samples, color_type, depth, *, interlaced=False, chunks=b"", size=None):
    """Pillow cannot write most of the types and depths that it reads."""

    def pack(row):
        if depth == 16:
            return row.astype(">u2").tobytes()
        bits = np.unpackbits(row.astype(np.uint8).reshape(-1, 1), axis=1)
        return np.packbits(bits[:, 8 - depth :]).tobytes()

    passes = [samples[y::dy, x::dx] for y, x, dy, dx in ADAM7] if interlaced else [samples]
    rows = b"".join(b"\0" + pack(row) for part in passes if part.size for row in part)
    height, width = size or samples.shape[:2]
    header = struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, interlaced)
    return (
        b"\x89PNG\r\n\x1a\n"
        + png_chunk(b"IHDR", header)
        + chunks
        + png_chunk(b"IDAT", zlib.compress(rows))
        + png_chunk(b"IEND", b"")
    )


def through_torch(transform, image):
    import torch

    return transform(torch.from_numpy(image).permute(2, 0, 1)).permute(1, 2, 0).numpy()


def coordinates(height, width):
    """An image whose pixels say where they are."""
    return np.dstack(np.mgrid[:height, :width]).astype(np.int32)


def assert_same_distribution(ours, theirs):
    """A two-sample Kolmogorov-Smirnov test of each column, at a significance of 0.001."""
    for a, b in zip(np.sort(ours, axis=0).T, np.sort(theirs, axis=0).T, strict=True):
        points = np.concatenate([a, b])
        gap = np.abs(a.searchsorted(points, "right") - b.searchsorted(points, "right")).max()
        assert gap / len(a) < 1.95 * np.sqrt(2 / len(a))


def assert_close(ours, theirs, levels=1):
    """No sample is further off than that many levels of 255."""
    ours, theirs = np.atleast_3d(ours), np.atleast_3d(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    unit = 1 if ours.dtype == np.uint8 else 1 / 255
    assert np.abs(ours.astype(float) - theirs).max() <= levels * unit


def write_tiff(pixels, planar=False, extra_bands=None):
    """Uncompressed RGB and more. Pillow cannot write the depths and layouts that it misreads."""
    height, width, bands = pixels.shape
    strips = [pixels[..., band] for band in range(bands)] if planar else [pixels]
    data = b"".join(strip.tobytes() for strip in strips)
    fields = {
        256: [width],
        257: [height],
        258: [8 * pixels.itemsize] * bands,
        262: [2],
        273: [8 + i * strips[0].nbytes for i in range(len(strips))],
        277: [bands],
        279: [strips[0].nbytes] * len(strips),
        284: [2 if planar else 1],
        **({} if extra_bands is None else {338: extra_bands}),
    }
    entries = b""
    for tag, values in fields.items():
        entries += struct.pack(
            "<HHII", tag, 4, len(values), 8 + len(data) if values[1:] else values[0]
        )
        data += struct.pack(f"<{len(values)}I", *values)
    directory = struct.pack("<H", len(fields)) + entries + bytes(4)
    return b"II*\0" + struct.pack("<I", 8 + len(data)) + data + directory


def with_orientation(orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    return exif
