"""DecodeImage against Pillow, on sound, odd and bad files."""

import re
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import feedline as fl
from feedline.errors import InvalidArgumentError
from feedline.ops import CenterCrop, DecodeImage, Resize

pytest.importorskip("PIL")
from images import encode, picture, pillow_pixels, png_chunk, write_png

REAL = Path(__file__).parents[3] / "shared/reference/real"
MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
JPEG = encode(picture())
PNG = encode(picture(), "PNG")


def assert_equals_pillow(data):
    assert_array_equal(DecodeImage(0)(data), pillow_pixels(data), strict=True)
    for channels, mode in MODES.items():
        assert_array_equal(DecodeImage(channels)(data), pillow_pixels(data, mode), strict=True)


def fused(data, *ops):
    return next(iter(fl.from_generator(lambda: [data]).map(*ops)))


@pytest.mark.parametrize("size", [(1, 1), (7, 3), (45, 61), (130, 17)])
@pytest.mark.parametrize(
    "options",
    [
        *({"subsampling": s, "progressive": p} for s in (0, 1, 2) for p in (False, True)),
        {"quality": 100, "optimize": True},
        {"quality": 3},
        {"restart_marker_blocks": 3},
        {"keep_rgb": True},
        {"mode": "L"},
        {"mode": "L", "progressive": True},
        {"mode": "CMYK"},
    ],
    ids=str,
)
def test_jpeg_equals_pillow(size, options):
    assert_equals_pillow(encode(picture(*size), **options))


def test_ycck_jpeg_equals_pillow():
    data = bytearray(encode(picture(), mode="CMYK"))
    data[data.index(b"Adobe") + 11] = 2  # the transform that the samples are said to have had
    assert_equals_pillow(bytes(data))


def test_exif_orientation_is_not_applied():
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)
    assert_array_equal(DecodeImage()(encode(picture(), exif=exif)), DecodeImage()(JPEG))


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(
    ("color_type", "channels", "depth"),
    [(0, 1, 2), (0, 1, 4), (0, 1, 8), (2, 3, 8), (4, 2, 8), (6, 4, 8)]
    + [(3, 1, depth) for depth in (1, 2, 4, 8)],
)
def test_png_equals_pillow(color_type, channels, depth, interlaced):
    rng = np.random.default_rng(depth)
    samples = rng.integers(0, 2**depth, (11, 13, channels))
    palette = png_chunk(b"PLTE", rng.bytes(3 << depth)) if color_type == 3 else b""
    gamma = png_chunk(b"gAMA", struct.pack(">I", 20_000))
    assert_equals_pillow(
        write_png(samples, color_type, depth, interlaced=interlaced, chunks=gamma + palette)
    )


def test_one_bit_png_is_black_and_white():
    bits = picture(channels=1) % 2
    assert_array_equal(DecodeImage(0)(write_png(bits, 0, 1)), bits * 255, strict=True)


@pytest.mark.parametrize(("color_type", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
def test_16_bit_png_gives_its_high_byte_or_stays_whole(color_type, channels):
    samples = np.random.default_rng(0).integers(0, 2**16, (9, 5, channels), np.uint16)
    data = write_png(samples, color_type, 16)
    assert_array_equal(DecodeImage(0, dtype="uint16")(data), samples, strict=True)
    assert_array_equal(DecodeImage(0)(data), (samples >> 8).astype(np.uint8), strict=True)
    colors = samples[..., [0, 1, 2] if channels >= 3 else [0, 0, 0]]
    assert_array_equal(DecodeImage(3, dtype="uint16")(data), colors)
    assert_array_equal(DecodeImage(3)(data), colors >> 8)


@pytest.mark.parametrize(
    ("mode", "transparency"), [("P", bytes(range(200))), ("L", 128), ("RGB", (0, 0, 0))]
)
def test_transparent_colors_become_alpha(mode, transparency):
    data = encode(picture() & 128, "PNG", mode, transparency=transparency)
    expected = pillow_pixels(data, "RGBA")
    assert expected[..., 3].min() < 255
    assert_array_equal(DecodeImage(4)(data), expected)
    assert_array_equal(DecodeImage(3)(data), expected[..., :3])
    assert_array_equal(DecodeImage(0)(data), pillow_pixels(data))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "BMP"])
def test_8_bit_samples_are_stretched_to_uint16(format):
    data = encode(picture(), format)
    assert_array_equal(DecodeImage(dtype="uint16")(data), pillow_pixels(data) * np.uint16(257))


@pytest.mark.parametrize("format", ["PNG", "GIF"])
def test_palette_indices_keep_their_values_as_uint16(format):
    data = encode(picture(), format, "P")
    assert_array_equal(DecodeImage(0, dtype="uint16")(data), pillow_pixels(data))


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        ("BMP", "RGB"),
        ("GIF", "P"),
        ("WEBP", "RGBA"),
        ("TIFF", "CMYK"),
        ("TIFF", "LA"),
        ("PPM", "L"),
    ],
)
def test_other_formats_equal_pillow(format, mode):
    assert_equals_pillow(encode(picture(channels=4), format, mode))


@pytest.mark.parametrize("format", ["TIFF", "PPM"])
def test_other_formats_keep_16_bits(format):
    samples = np.random.default_rng(0).integers(0, 2**16, (9, 5, 1), np.uint16)
    assert_array_equal(DecodeImage(1, dtype="uint16")(encode(samples, format)), samples)


def test_only_other_formats_need_pillow(monkeypatch):
    bitmap = encode(picture(), "BMP")
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    assert DecodeImage()(JPEG).shape == DecodeImage()(PNG).shape == (45, 61, 3)
    with pytest.raises(InvalidArgumentError, match="pip install pillow"):
        DecodeImage()(bitmap)


@pytest.mark.skipif(not REAL.exists(), reason="needs the real files")
def test_real_images_equal_pillow():
    paths = [REAL / "anki_cars_detection.record", REAL / "t2r_pose_env.tfrecord"]
    for path in [*paths, *REAL.glob("bridge_dataset/*/*.tfrecord-*")]:
        images = [
            value
            for record in fl.read_tfrecords(path)
            for values in fl.parse_single_example(record).values()
            for value in values
            if isinstance(value, bytes) and value.startswith((b"\xff\xd8\xff", b"\x89PNG"))
        ]
        assert images, path
        for data in images:
            assert_array_equal(DecodeImage()(data), pillow_pixels(data, "RGB"))


def test_an_array_of_files_keeps_its_axes():
    files = np.array([[JPEG, PNG, b""], [PNG, PNG, JPEG]], object)
    frames = DecodeImage(empty=(45, 61))(files)
    assert frames.shape == (2, 3, 45, 61, 3)
    assert_array_equal(frames[1, 2], pillow_pixels(JPEG))
    assert_array_equal(frames[0, 1], picture())
    assert not frames[0, 2].any()
    assert DecodeImage(empty=(4, 5))(files[:0, 0]).shape == (0, 4, 5, 3)


def test_a_bad_frame_is_named():
    with pytest.raises(InvalidArgumentError, match=r"frame 1: .*\(2, 2, 3\).*\(45, 61, 3\)"):
        DecodeImage()([JPEG, encode(picture(2, 2))])


def test_draft_is_close_and_only_acts_ahead_of_a_resize():
    smooth = Resize((901, 1203), "bicubic")(picture(9, 12))
    data = encode(smooth)
    exact = fused(data, DecodeImage(), CenterCrop(850), Resize(100))
    draft = fused(data, DecodeImage(draft=True), CenterCrop(850), Resize(100))
    assert 0 < np.abs(draft - exact.astype(int)).mean() < 3
    assert_array_equal(
        fused(data, DecodeImage(draft=True), CenterCrop(99)), CenterCrop(99)(pillow_pixels(data))
    )


def insert_before(data, marker, extra):
    at = data.index(marker)
    return data[:at] + extra + data[at:]


ODD_FILES = {
    "junk after a JPEG": JPEG + b"\0junk\xff\xd8" * 9,
    "bytes between markers": insert_before(JPEG, b"\xff\xdb", b"\0\1\2"),
    "bytes before the end marker": JPEG[:-2] + b"stray bytes, more than a few" + JPEG[-2:],
    "fill before the end marker": JPEG[:-2] + b"\xff\xff" + JPEG[-2:],
    "a comment after the scan": JPEG[:-2] + b"\xff\xfe\0\4hi" + JPEG[-2:],
    "an unknown JFIF version": JPEG.replace(b"JFIF\0\1", b"JFIF\0\7"),
    "no Huffman tables": JPEG[: JPEG.index(b"\xff\xc4")] + JPEG[JPEG.index(b"\xff\xda") :],
    "junk after a PNG": PNG + b"junk",
    "a bad colour profile": PNG[:33] + png_chunk(b"iCCP", b"x\0\0nonsense") + PNG[33:],
}


@pytest.mark.parametrize("name", ODD_FILES)
def test_harmless_oddities_decode_in_silence(name, capfd):
    data = ODD_FILES[name]
    assert_array_equal(DecodeImage()(data), pillow_pixels(data))
    assert_array_equal(
        fused(data, DecodeImage(), CenterCrop(5)), CenterCrop(5)(pillow_pixels(data))
    )
    assert capfd.readouterr() == ("", "")


def with_jpeg_size(data, height, width):
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HH", height, width) + data[at + 4 :]


def with_scans_repeated(times):
    data = encode(picture(), progressive=True)
    first = data.index(b"\xff\xda")
    end = data.index(b"\xff\xc4", first)
    return data[:first] + data[first:end] * times + data[end:]


BITMAP = encode(picture(), "BMP")
BAD_FILES = {
    "empty": (b"", "no bytes"),
    "text": (b"<html>404 Not Found</html>", "not an image.*<html>404"),
    "cut JPEG": (JPEG[:-20], "cut short"),
    "cut JPEG header": (JPEG[:100], "cut short"),
    "cut progressive JPEG": (encode(picture(), progressive=True)[:-20], "cut short"),
    "JPEG with a stray marker": (JPEG[:700] + b"\xff\xd3" + JPEG[700:], "Corrupt JPEG data"),
    "JPEG with endless scans": (with_scans_repeated(501), "more than 500 scans"),
    "cut PNG": (PNG[:-20], "cut short"),
    "damaged PNG": (PNG[:200] + bytes([PNG[200] ^ 1]) + PNG[201:], "cannot decode the PNG"),
    "cut BMP": (BITMAP[:-200], "truncated"),
    "float TIFF": (encode(picture(channels=1), "TIFF", "F"), "floats"),
    "PostScript": (encode(picture(), "EPS"), "PostScript"),
    "huge JPEG": (with_jpeg_size(JPEG, 13_400, 13_400), "13400 x 13400 pixels is over the limit"),
    "huge PNG": (write_png(picture(), 2, 8, size=(2**31 - 1, 2**31 - 1)), "over the limit"),
    "huge BMP": (BITMAP[:18] + struct.pack("<ii", 20_000, 20_000) + BITMAP[26:], "over the limit"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files_are_refused_whole_and_cropped(name, capfd, monkeypatch):
    monkeypatch.setattr("PIL.Image.MAX_IMAGE_PIXELS", None)
    data, reason = BAD_FILES[name]
    with pytest.raises(InvalidArgumentError, match=reason):
        DecodeImage()(data)
    with pytest.raises(InvalidArgumentError, match=reason):
        fused(data, DecodeImage(), CenterCrop(2))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("bad", [JPEG[:-20], PNG[:-20], b"", b"text"], ids=len)
def test_a_bad_image_is_named_after_a_shuffle_and_can_be_skipped(tmp_path, bad):
    path = tmp_path / "images.tfrecord"
    with fl.TFRecordWriter(path) as writer:
        for record in range(20):
            writer.write({"image": bad if record == 13 else JPEG})
    images = (
        fl.read_tfrecords(path, seed=0)
        .parse_example({"image": fl.FixedLenFeature([], "string")})
        .map(DecodeImage(), fl.ops.RandomResizedCrop(8), key="image")
        .shuffle(10)
    )
    with pytest.raises(InvalidArgumentError, match=re.escape(str(path))) as raised:
        list(images.batch(4))
    assert (raised.value.record, raised.value.key) == (13, "image")
    assert len(list(images.skip_errors())) == 19


@pytest.mark.parametrize("geometry", [[], [Resize(8)]])
@pytest.mark.parametrize("contents", [encode(picture())[:900], b"<html>"], ids=["cut", "text"])
def test_a_bad_image_read_from_a_path_is_named_by_it(tmp_path, contents, geometry):
    (path := tmp_path / "cat.jpg").write_bytes(contents)
    paths = fl.slice_input_producer({"image": [str(path)]}, num_epochs=1)
    with pytest.raises(InvalidArgumentError, match=r"cat\.jpg") as raised:
        list(paths.map(fl.ops.ReadFile(), DecodeImage(), *geometry, key="image").shuffle(2))
    assert (raised.value.path, raised.value.key) == (str(path), "image")
