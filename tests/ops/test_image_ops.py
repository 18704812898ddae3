"""The geometry and colour ops against Pillow and torchvision."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import feedline as fl
from feedline import ops
from feedline.errors import InvalidArgumentError

Image = pytest.importorskip("PIL.Image")
from images import assert_same_distribution, coordinates, encode, picture, through_torch  # noqa: E402

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SIZES = [(20, 33), (100, 70), (10, 60), (1, 1)]
FILTERS = ["bilinear", "bicubic", "lanczos"]

needs_pillow_13 = pytest.mark.skipif(
    int(Image.__version__.split(".")[0]) < 13, reason="this Pillow orders the two passes otherwise"
)
ROUNDED_AS_IN_PILLOW_13 = [
    "nearest",
    *(pytest.param(name, marks=needs_pillow_13) for name in FILTERS),
]


@pytest.fixture(scope="module")
def transforms():
    return pytest.importorskip("torchvision.transforms")


def pillow_resize(image, size, interpolation):
    resample = Image.Resampling[interpolation.upper()]
    planes = np.moveaxis(image, -1, 0)
    return np.dstack([Image.fromarray(plane).resize(size[::-1], resample) for plane in planes])


@pytest.mark.parametrize("interpolation", ROUNDED_AS_IN_PILLOW_13)
def test_resize_equals_pillow(interpolation):
    rng = np.random.default_rng(0)
    for _ in range(150):
        height, width, *size = (int(rng.integers(1, rng.choice([3, 40, 300]))) for _ in range(4))
        image = rng.choice(np.uint8([0, 255, 77]), (height, width, rng.integers(1, 5)))
        expected = pillow_resize(image, size, interpolation)
        assert_array_equal(ops.Resize(size, interpolation)(image), expected, strict=True)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("interpolation", ["nearest", *FILTERS])
def test_resize_of_floats_equals_pillow(size, interpolation):
    floats = picture().astype(np.float32) / 100 - 1
    resized = ops.Resize(size, interpolation)(floats)
    assert_allclose(resized, pillow_resize(floats, size, interpolation), atol=1e-6)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("interpolation", ROUNDED_AS_IN_PILLOW_13)
def test_resize_of_16_bits_equals_pillow(size, interpolation):
    wide = picture() * np.uint16(100) + 10_000
    resized = ops.Resize(size, interpolation)(wide)
    assert_array_equal(resized, pillow_resize(wide, size, interpolation), strict=True)


def test_resize_keeps_a_nan_within_the_filter():
    depth = np.ones((30, 30, 1), np.float32)
    depth[3, 3] = np.nan
    expected = pillow_resize(depth, (22, 22), "bilinear")
    assert_array_equal(np.isnan(ops.Resize(22)(depth)), np.isnan(expected))


def test_sizes_and_center_crops_equal_torchvision(transforms):
    for height, width, side in itertools.product([1, 6, 7, 9, 12], [2, 7, 10, 33], [1, 4, 7, 10]):
        image = picture(height, width)
        assert ops.Resize(side)(image).shape == through_torch(transforms.Resize(side), image).shape
        for size in (side, (side, 5)):
            expected = through_torch(transforms.CenterCrop(size), image)
            assert_array_equal(ops.CenterCrop(size)(image), expected, strict=True)


@pytest.mark.parametrize(
    ("shape", "scale", "ratio"),
    [
        ((30, 40), (0.08, 1), (3 / 4, 4 / 3)),
        ((9, 50), (0.08, 1), (3 / 4, 4 / 3)),
        ((50, 21), (0.5, 0.9), (0.5, 3)),
    ],
)
def test_random_resized_crop_draws_as_torchvision(transforms, shape, scale, ratio):
    import torch

    torch.manual_seed(0)
    blank, image = torch.empty(1, *shape), coordinates(*shape)
    theirs = [transforms.RandomResizedCrop.get_params(blank, scale, ratio) for _ in range(3000)]
    op = ops.RandomResizedCrop(50, scale, ratio, "nearest")
    crops = (op(image, seed=seed) for seed in range(3000))
    ours = [(*crop[0, 0], *(crop[-1, -1] - crop[0, 0] + 1)) for crop in crops]

    def with_area_and_aspect(boxes):
        return [(*box, box[2] * box[3], box[2] / box[3]) for box in boxes]

    assert_same_distribution(with_area_and_aspect(ours), with_area_and_aspect(theirs))


@pytest.mark.parametrize("padding", [0, 2, (3, 1)])
def test_random_crop_gives_torchvisions_crops_as_often(transforms, padding):
    import torch

    torch.manual_seed(0)
    image = picture(4, 5)
    op, peer = ops.RandomCrop((2, 3), padding), transforms.RandomCrop((2, 3), padding)
    ours = [op(image, seed=seed) for seed in range(2000)]
    theirs = [through_torch(peer, image) for _ in range(2000)]
    assert {crop.tobytes() for crop in ours} == {crop.tobytes() for crop in theirs}
    assert_same_distribution(np.reshape(ours, (2000, -1)), np.reshape(theirs, (2000, -1)))


@pytest.mark.parametrize("probability", [0, 0.2, 0.5, 1])
def test_random_flip_mirrors_that_often(probability):
    image = picture(2, 3)
    results = [ops.RandomFlip(probability)(image, seed=seed) for seed in range(2000)]
    flipped = sum(np.array_equal(result, image[:, ::-1]) for result in results)
    assert flipped + sum(np.array_equal(result, image) for result in results) == 2000
    assert abs(flipped - 2000 * probability) <= 3.3 * np.sqrt(
        2000 * probability * (1 - probability)
    )


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("name", "amount"),
    [*itertools.product(["brightness", "contrast", "saturation"], [0, 0.3, 1.7])]
    + [("hue", shift) for shift in (-0.5, -0.13, 0.02, 0.5)],
)
def test_each_color_change_equals_torchvision(transforms, name, amount, channels):
    image = picture(channels=channels)
    image[:2] = np.arange(61)[:, None] * 4  # grays, which have no hue
    op = ops.ColorJitter(**{name: (amount, amount)})
    peer = transforms.ColorJitter(**{name: (amount, amount)})
    assert_array_equal(op(image), through_torch(peer, image), strict=True)
    floats = image / np.float32(255)
    assert_allclose(op(floats), through_torch(peer, floats), atol=1e-6)


def test_color_jitter_draws_as_torchvision(transforms):
    import torch

    torch.manual_seed(0)
    image, amounts = picture(1, 3), (0.6, 1.2, 0.4, 0.2)
    op, peer = ops.ColorJitter(*amounts), transforms.ColorJitter(*amounts)
    assert_same_distribution(
        [op(image, seed=seed).ravel() for seed in range(1500)],
        [through_torch(peer, image).ravel() for _ in range(1500)],
    )


def test_color_jitter_takes_every_order(transforms):
    image = picture(8, 8)
    amounts = {"brightness": 1.4, "contrast": 0.6, "saturation": 1.8, "hue": 0.2}
    expected = set()
    for order in itertools.permutations(amounts):
        steps = [transforms.ColorJitter(**{name: (amounts[name],) * 2}) for name in order]
        expected.add(through_torch(transforms.Compose(steps), image).tobytes())
    op = ops.ColorJitter(**{name: (amount, amount) for name, amount in amounts.items()})
    assert {op(image, seed=seed).tobytes() for seed in range(300)} == expected


def test_color_jitter_leaves_alpha_alone():
    image, op = picture(channels=4), ops.ColorJitter(0.5, 0.5, 0.5, 0.2)
    assert_array_equal(op(image, seed=1), np.dstack([op(image[..., :3], seed=1), image[..., 3]]))


def test_normalize_equals_torchvision(transforms):
    image = picture()
    floats = image / np.float32(255)
    expected = through_torch(transforms.Normalize(MEAN, STD), floats)
    assert_array_equal(ops.Normalize(MEAN, STD)(image), expected, strict=True)
    assert_array_equal(ops.Normalize(MEAN, STD)(floats), expected, strict=True)
    assert_array_equal(ops.Normalize(MEAN, STD, "float16")(image), expected.astype(np.float16))
    assert_allclose(ops.Normalize(MEAN, STD)(image * np.uint16(257)), expected, atol=1e-6)
    assert_allclose(ops.Normalize(0.5, STD, "float64")(image), (image / 255 - 0.5) / STD)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_normalize_refuses_integers_that_scaling_would_flatten(dtype):
    with pytest.raises(fl.errors.InvalidArgumentError, match=f"range of {dtype} pixels"):
        ops.Normalize(MEAN, STD)(picture().astype(dtype))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_normalize_and_transpose_together_put_channels_first(dtype):
    clips = np.stack([picture(seed=seed) for seed in range(6)]).reshape(2, 3, 45, 61, 3)
    normalize = ops.Normalize(MEAN, STD)
    stream = fl.slice_input_producer(clips.astype(dtype), num_epochs=1, shuffle=False)
    (batch,) = stream.map(normalize, ops.Transpose((2, 0, 1))).batch(2)
    assert_array_equal(batch, np.moveaxis(normalize(clips.astype(dtype)), -1, 2), strict=True)


EVERY_OP = [
    ops.Resize(20, "bicubic"),
    ops.CenterCrop((50, 9)),
    ops.RandomCrop(40, padding=4),
    ops.RandomResizedCrop((16, 24)),
    ops.RandomFlip(),
    ops.ColorJitter(0.4, 0.4, 0.4, 0.1),
    ops.Normalize(MEAN, STD),
]


@pytest.mark.parametrize("op", EVERY_OP, ids=repr)
def test_all_frames_get_the_same_draws(op):
    frames = np.stack([picture(seed=seed) for seed in range(4)])
    for seed in range(4):
        expected = np.stack([op(frame, seed=seed) for frame in frames])
        assert_array_equal(op(frames, seed=seed), expected)
        assert_array_equal(op(frames.reshape(2, 2, 45, 61, 3), seed=seed)[1], expected[2:])
    assert op(frames[:0]).shape == (0, *expected.shape[1:])


@pytest.mark.parametrize("op", EVERY_OP, ids=repr)
def test_ops_can_be_pickled(op):
    assert_array_equal(pickle.loads(pickle.dumps(op))(picture(), seed=3), op(picture(), seed=3))


@pytest.mark.parametrize("dtype", [bool, np.int16, np.int64, np.float64])
def test_any_dtype_can_be_cropped_flipped_and_sampled_without_a_channel_axis(dtype):
    labels = (picture(6, 8)[..., 0] % 3).astype(dtype)
    assert_array_equal(ops.CenterCrop(2)(labels), labels[2:4, 3:5], strict=True)
    assert_array_equal(ops.RandomFlip(1)(labels), labels[:, ::-1], strict=True)
    assert_array_equal(ops.Resize(3, "nearest")(labels), labels[1::2, 1::2], strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_mask_follows_its_image_and_keeps_its_labels(dtype):
    y, x = np.mgrid[:60, :90]
    inside = (y - 20) ** 2 + (x - 30) ** 2 < 400
    label = np.iinfo(dtype).max - 6
    image = np.dstack([inside * np.uint8(255)] * 3)
    element = {"image": encode(image), "mask": encode(inside * dtype(label), "PNG")}
    (batch,) = (
        fl.from_generator(lambda: [element] * 32, seed=0)
        .map(
            ops.DecodeImage(),
            ops.ColorJitter(brightness=0.2),
            ops.RandomResizedCrop(48, scale=(0.3, 1)),
            ops.RandomFlip(),
            ops.Normalize(0.5, 0.5),
            ops.Transpose((2, 0, 1)),
            key="image",
            masks=["mask"],
        )
        .batch(32)
    )
    assert (batch["mask"].shape, batch["mask"].dtype) == ((32, 1, 48, 48), dtype)
    assert set(np.unique(batch["mask"])) == {0, label}
    assert len({mask.tobytes() for mask in batch["mask"]}) > 24
    agreement = (batch["image"] > 0) == (batch["mask"] == label)
    assert agreement.mean(axis=(1, 2, 3)).min() > 0.98


def test_a_stream_gives_the_same_batches_fused_or_not_on_any_threads():
    files = [encode(picture(50 + i, 90 - i, seed=i), subsampling=i % 3) for i in range(24)]
    source = fl.slice_input_producer(files, num_epochs=1, seed=5)
    steps = [ops.DecodeImage(), ops.RandomResizedCrop(40), ops.RandomFlip(), ops.CenterCrop(33)]
    apart = [step for op in steps for step in (op, lambda image: image)]
    expected = list(source.map(*apart).batch(8).start(num_threads=1))
    assert_array_equal(list(source.map(*steps).batch(8).start(num_threads=3)), expected)


@pytest.mark.parametrize(
    ("op", "value", "reason"),
    [
        (ops.Resize(4), b"\xff\xd8\xff", "put DecodeImage first"),
        (ops.Resize(4), np.zeros(5), r"the shape \(5,\)"),
        (ops.RandomFlip(), np.zeros((0, 4, 3)), "at least one pixel"),
        (ops.Resize(4), np.zeros((5, 5, 1), np.int64), "cannot interpolate int64"),
        (ops.Resize(224), np.zeros((1, 9000, 1), np.uint8), "over the limit"),
        (ops.RandomCrop(50), picture(), "50 x 50 pixels from an image of 45 x 61"),
        (ops.ColorJitter(0.1), np.zeros((8, 8, 5), np.uint8), "at most 4 channels"),
        (ops.Normalize(MEAN, STD), picture(channels=4), "3 channels"),
        (ops.DecodeImage(), picture(), "expected the bytes of an image file"),
    ],
    ids=lambda argument: type(argument).__name__,
)
def test_unfit_values_are_refused(op, value, reason):
    with pytest.raises(InvalidArgumentError, match=reason):
        op(value)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: ops.DecodeImage(5), "channels"),
        (lambda: ops.DecodeImage(dtype="float64"), "dtype"),
        (lambda: ops.DecodeImage(empty=(0, 4)), "empty"),
        (lambda: ops.Resize(0), "size"),
        (lambda: ops.Resize(22.5), "size"),
        (lambda: ops.Resize((1, 2, 3)), "size"),
        (lambda: ops.CenterCrop(20_000), "size"),
        (lambda: ops.Resize(8, "box"), "interpolation"),
        (lambda: ops.RandomCrop(8, padding=-1), "padding"),
        (lambda: ops.RandomFlip(1.5), "probability"),
        (lambda: ops.RandomResizedCrop(8, scale=(1, 0.5)), "scale"),
        (lambda: ops.RandomResizedCrop(8, ratio=(0, 1)), "ratio"),
        (lambda: ops.ColorJitter(brightness=-1), "brightness"),
        (lambda: ops.ColorJitter(contrast=float("nan")), "contrast"),
        (lambda: ops.ColorJitter(hue=0.6), "hue"),
        (lambda: ops.Normalize(0.5, 0), "std"),
        (lambda: ops.Normalize("0.5", 1), "mean"),
        (lambda: ops.Normalize(MEAN, (1, 2)), "std"),
        (lambda: ops.Normalize(MEAN, STD, "uint8"), "dtype"),
    ],
)
def test_wrong_arguments_are_named_at_once(make, name):
    with pytest.raises((TypeError, ValueError), match=name):
        make()


@pytest.mark.parametrize("crop", [ops.CenterCrop(8), ops.RandomCrop(8), ops.RandomResizedCrop(8)])
def test_a_mask_of_another_size_is_not_cropped_out_of_line(crop):
    pair = {"image": np.zeros((1, 20, 30, 3), np.uint8), "mask": np.zeros((1, 10, 15), np.uint8)}
    pairs = fl.slice_input_producer(pair, num_epochs=1)
    with pytest.raises(fl.errors.InvalidArgumentError, match=r"mask of shape \(10.*\(20") as caught:
        list(pairs.map(crop, key="image", masks=["mask"]))
    assert caught.value.key == "mask"
