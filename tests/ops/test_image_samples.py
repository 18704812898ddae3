"""Labels, depths and orientations in image files, and arrays that an op would misread."""

import io
import struct
import zlib

import numpy as np
import pytest
from images import encode, picture, png_chunk, with_orientation, write_png
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

import feedline as fl
from feedline import ops
from feedline.errors import InvalidArgumentError

LABELS = np.arange(48).reshape(6, 8)
DEPTHS = np.float32([[0.25, 1.5, np.nan], [300, -1, 1e9]])


def gray_tiff(data, size, bits, kind=1, order="<", deflate=False):
    """`kind` is 1 for unsigned integers, 2 for signed ones, and 3 for floats."""
    data = zlib.compress(data) if deflate else data
    fields = {256: size[1], 257: size[0], 258: bits, 259: 8 if deflate else 1, 262: 1}
    fields |= {273: 8, 277: 1, 279: len(data), 339: kind}
    entries = b"".join(struct.pack(f"{order}HHIHH", tag, 3, 1, n, 0) for tag, n in fields.items())
    start = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(data))
    return start + data + struct.pack(f"{order}H", len(fields)) + entries + bytes(4)


def as_mask(file, size=LABELS.shape):
    rows = fl.from_rows([{"image": encode(picture(*size)), "mask": file}])
    (row,) = rows.map(ops.DecodeImage(), key="image", follow={"mask": ops.Mask(fill=255)})
    return row["mask"][..., 0]


@pytest.mark.parametrize("format", ["PNG", "TIFF", "BMP", "PPM"])
def test_a_mask_of_one_bit_has_the_labels_0_and_1(format):
    file = encode(LABELS % 3 == 0, format)
    assert_array_equal(as_mask(file), np.uint8(LABELS % 3 == 0), strict=True)
    assert ops.DecodeImage()(file).max() == 255


@pytest.mark.parametrize("bits", [2, 4])
def test_a_mask_of_few_bits_keeps_its_labels(bits):
    labels = np.uint8(LABELS % 2**bits)
    packed = np.packbits(np.unpackbits(labels.reshape(-1, 1), axis=1)[:, -bits:]).tobytes()
    for file in write_png(labels[..., None], 0, bits), gray_tiff(packed, labels.shape, bits):
        assert_array_equal(as_mask(file), labels, strict=True)


@pytest.mark.parametrize("top", [47, 255, 1000, 65535])
def test_a_pgm_keeps_its_labels_whatever_its_highest_level(top):
    binary = b"P5 8 6 %d " % top + LABELS.astype(">u2" if top > 255 else "u1").tobytes()
    text = b"P2 8 6 %d " % top + " ".join(map(str, LABELS.flat)).encode()
    for file in binary, text:
        assert_array_equal(as_mask(file), LABELS)


@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["f4", "i2", "i4"])
def test_a_tiff_of_floats_or_signed_integers_keeps_its_values(dtype, order, deflate):
    values = (DEPTHS if dtype == "f4" else LABELS - 9).astype(order + dtype)
    kind = 3 if dtype == "f4" else 2
    file = gray_tiff(values.tobytes(), values.shape, 8 * values.itemsize, kind, order, deflate)
    for channels in 0, 1, 3:
        expected = np.stack([np.float32(values)] * max(channels, 1), -1)
        assert_array_equal(ops.DecodeImage(channels, dtype="float32")(file), expected, strict=True)
    with pytest.raises(InvalidArgumentError, match="dtype='float32'"):
        ops.DecodeImage()(file)


def test_a_depth_map_follows_its_image():
    assert_array_equal(as_mask(encode(DEPTHS, "TIFF"), DEPTHS.shape), DEPTHS, strict=True)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_float32_does_not_guess_at_the_scale_of_integers(format):
    rows = fl.from_rows([encode(picture(), format)])
    with pytest.raises(InvalidArgumentError, match=r"holds integers.*Cast"):
        list(rows.map(ops.DecodeImage(dtype="float32"), ops.Resize(8)))


def files_with(orientation):
    attribute = b'<rdf:Description tiff:Orientation="%d"/>' % orientation
    element = b"<tiff:Orientation>%d</tiff:Orientation>" % orientation
    exif = with_orientation(orientation).tobytes()
    profile = f"\nexif\n{len(exif):8}\n{exif.hex(chr(10), -9)}\n".encode()
    chunks = [
        (b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + attribute),
        (b"iTXt", b"XML:com.adobe.xmp\0\1\0en\0\0" + zlib.compress(element)),
        (b"tEXt", b"XML:com.adobe.xmp\0" + attribute),
        (b"tEXt", b"Raw profile type exif\0" + profile),
        (b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(profile)),
        (b"tEXt", b"exif\0" + exif),
    ]
    pngs = [write_png(picture(), 2, 8, chunks=png_chunk(*chunk)) for chunk in chunks]
    plain = write_png(picture(), 2, 8)
    return [
        *pngs,
        plain[:-12] + png_chunk(*chunks[0]) + plain[-12:],
        encode(picture(), xmp=attribute),
        encode(picture(), xmp=element, exif=Image.Exif()),
        encode(picture(), xmp=attribute, exif=with_orientation(1)),
        encode(picture(), "WEBP", xmp=attribute),
    ]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orient_finds_what_pillow_finds_outside_exif_chunks(orientation):
    for file in files_with(orientation):
        upright = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
        assert_array_equal(ops.DecodeImage(orient=True)(file), upright)


GEOMETRY = [
    ops.Resize(8),
    ops.CenterCrop(2),
    ops.RandomCrop(1),
    ops.RandomResizedCrop(8),
    ops.RandomFlip(0),
    ops.RandomAffine(10),
    ops.Letterbox(8),
    ops.GaussianBlur(),
    ops.RandomErasing(),
    ops.RandAugment(),
]


@pytest.mark.parametrize("op", GEOMETRY, ids=lambda op: type(op).__name__)
@pytest.mark.parametrize("shape", [(3, 24, 24), (1, 28, 20), (5, 4, 9, 9), (13, 64, 64)])
def test_an_image_with_its_channels_first_is_refused(op, shape):
    with pytest.raises(InvalidArgumentError, match="channels"):
        op(np.zeros(shape, np.float32))


@pytest.mark.parametrize("shape", [(24, 24, 13), (3, 3, 200), (3, 24, 3), (64, 64, 64)])
def test_many_channels_and_few_rows_are_no_fault_by_themselves(shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    assert_array_equal(ops.RandomFlip(1)(image), image[:, ::-1])


@pytest.mark.parametrize(
    ("mean", "std"), [(127.5, 127.5), (0, 255), ((123.7, 116.3, 103.5), 1)], ids=str
)
def test_normalize_refuses_the_constants_of_unscaled_pixels(mean, std):
    normalize, image = ops.Normalize(mean, std), picture()
    for steps in [normalize], [normalize, ops.Transpose((2, 0, 1))]:
        with pytest.raises(InvalidArgumentError, match="mean"):
            list(fl.from_rows([image]).map(*steps).batch(1))
    assert_allclose(normalize(np.float32(image)), (image - np.array(mean)) / std, atol=1e-4)
