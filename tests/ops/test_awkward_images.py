"""Ordinary files that are stored turned, end early, or hold more than Pillow gives."""

import numpy as np
import pytest
from images import encode, picture, pillow_pixels, with_orientation, write_tiff
from numpy.testing import assert_array_equal
from PIL import Image, ImageFile, ImageOps, features

from feedline import _native, ops
from feedline.errors import InvalidArgumentError

FORMATS = [
    "JPEG",
    "PNG",
    "TIFF",
    "WEBP",
    *(["AVIF"] if ".avif" in Image.registered_extensions() else []),
]


def fused(*steps):
    return _native.chain([step._to_native() for step in steps]).apply


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("orientation", range(10))
def test_an_image_is_turned_only_when_asked(format, orientation):
    if format == "AVIF" and orientation in (0, 9):
        pytest.skip("AVIF cannot store that")
    stored = ops.DecodeImage()(encode(picture(), format))
    file = encode(picture(), format, exif=with_orientation(orientation))
    assert_array_equal(ops.DecodeImage()(file), stored)
    image = Image.fromarray(stored)
    image.getexif()[0x112] = orientation
    assert_array_equal(ops.DecodeImage(orient=True)(file), ImageOps.exif_transpose(image))


@pytest.mark.parametrize("orientation", range(2, 9))
def test_the_fused_crop_and_draft_work_on_the_upright_image(orientation):
    file = encode(picture(152, 208), exif=with_orientation(orientation))
    decode, crop = ops.DecodeImage(orient=True), ops.RandomResizedCrop((9, 14))
    for seed in range(20):
        exact = crop(decode(file), seed)
        assert_array_equal(fused(decode, crop)(file, seed), exact)
    small = ops.Resize(76)
    drafted = fused(ops.DecodeImage(orient=True, draft=True), small)(file, 0)
    assert 0 < np.abs(drafted.astype(int) - small(decode(file))).mean() < 5


def test_exif_data_in_either_byte_order_and_damaged():
    exif = with_orientation(6)
    for exif.endian in "<>":
        data = exif.tobytes()
        assert ops.DecodeImage(orient=True)(encode(picture(4, 6), exif=data)).shape == (6, 4, 3)
        for length in range(6, 25):
            assert ops.DecodeImage(orient=True)(
                encode(picture(4, 6), exif=data[:length])
            ).shape == (4, 6, 3)


RECIPES = [{}, {"subsampling": 0, "optimize": True}, {"restart_marker_blocks": 2}]


def scan_start(file):
    return file.index(b"\xff\xda") + 14


@pytest.mark.usefixtures("each_cpu_level")
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_scan_that_ends_early_decodes_as_in_pillow(recipe):
    whole, crop = encode(picture(), quality=90, **recipe), ops.RandomCrop(20)
    for length in range(scan_start(whole), len(whole) - 2, 3):
        file = whole[:length] + b"\xff\xd9"
        expected = pillow_pixels(file)
        assert np.array_equal(ops.DecodeImage()(file), expected), length
        assert_array_equal(fused(ops.DecodeImage(), crop)(file, length), crop(expected, length))


@pytest.mark.parametrize("recipe", RECIPES)
def test_truncated_gives_what_pillow_does_of_a_cut_file(recipe, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    whole = encode(picture(), **recipe)
    for length in range(scan_start(whole), len(whole), 17):
        assert_array_equal(
            ops.DecodeImage(truncated=True)(whole[:length]), pillow_pixels(whole[:length])
        )
        with pytest.raises(InvalidArgumentError, match="cut short"):
            ops.DecodeImage()(whole[:length])
    with pytest.raises(InvalidArgumentError, match="cut short"):
        ops.DecodeImage(truncated=True)(whole[:200])


def test_a_progressive_file_may_be_cut_anywhere_after_its_first_scan_starts():
    whole = encode(picture(), progressive=True)
    decode = ops.DecodeImage(truncated=True)
    errors = [
        np.abs(decode(whole[:length]).astype(int) - decode(whole)).mean()
        for length in range(scan_start(whole), len(whole))
    ]
    assert errors[0] > errors[len(errors) // 2] > errors[-1] == 0


DEEP = np.random.default_rng(0).integers(0, 65536, (6, 8, 3)).astype(np.uint16)
DEEP_FILES = {
    "TIFF": write_tiff(DEEP),
    "PPM": b"P6 8 6 65535\n" + DEEP.astype(">u2").tobytes(),
    "SGI": encode((DEEP >> 8).astype(np.uint8), "SGI", bpc=2),
}


@pytest.mark.parametrize("format", DEEP_FILES)
def test_16_bit_colour_is_not_narrowed_in_silence(format):
    with pytest.raises(InvalidArgumentError, match=f"the {format}: it has 16-bit samples"):
        ops.DecodeImage(dtype="uint16")(DEEP_FILES[format])
    assert np.abs(ops.DecodeImage()(DEEP_FILES[format]) - (DEEP >> 8).astype(int)).max() <= 1


@pytest.mark.skipif(not features.check("jpg_2000"), reason="this Pillow lacks JPEG 2000")
def test_the_depth_of_a_jpeg_2000_is_read_from_its_header():
    file = bytearray(encode(picture(), "JPEG2000", no_jp2=True))
    assert_array_equal(ops.DecodeImage(dtype="uint16")(bytes(file)), picture() * np.uint16(257))
    file[42:49:3] = [11] * 3
    with pytest.raises(InvalidArgumentError, match="the JPEG2000: it has 12-bit samples"):
        ops.DecodeImage(dtype="uint16")(bytes(file))


@pytest.mark.parametrize("planar", [False, True])
def test_a_fourth_band_is_not_dropped_in_silence(planar):
    image = picture(channels=4)
    assert_array_equal(ops.DecodeImage(4)(write_tiff(image, planar, [2])), image)
    for channels in 0, 4:
        with pytest.raises(InvalidArgumentError, match=r"the TIFF: .* bands"):
            ops.DecodeImage(channels)(write_tiff(image, planar, [0]))
    assert_array_equal(ops.DecodeImage()(write_tiff(image, False, [0])), image[..., :3])


def test_planes_are_read_rightly_or_refused():
    assert_array_equal(ops.DecodeImage()(write_tiff(picture(), planar=True)), picture())
    with pytest.raises(InvalidArgumentError, match="the TIFF: its 16-bit samples are planar"):
        ops.DecodeImage()(write_tiff(DEEP, planar=True))


def test_a_tiff_that_cannot_be_read_is_called_a_tiff():
    for file in write_tiff(picture(channels=13)), write_tiff(picture())[:50]:
        with pytest.raises(InvalidArgumentError, match="cannot decode the TIFF"):
            ops.DecodeImage()(file)
