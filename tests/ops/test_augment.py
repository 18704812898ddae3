"""The augmenting ops against Pillow, torchvision and timm."""

import math
import pickle
import random
from collections import Counter

import numpy as np
import pytest
from images import (
    assert_close,
    assert_same_distribution,
    coordinates,
    encode,
    picture,
    through_torch,
)
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from feedline import _native, ops
from feedline.errors import InvalidArgumentError

FILL = (9, 80, 200)
POLICY = "rand-m9-mstd0.5-inc1"


@pytest.fixture(scope="module")
def v2():
    module = pytest.importorskip("torchvision.transforms.v2")
    pytest.importorskip("torch").manual_seed(0)
    return module


def dull_picture(height=30, width=41):
    """Every operation of a policy changes it, each in another way."""
    return picture(height, width) // 2 + np.uint8([20, 70, 110])


def as_floats(image):
    return image.astype(np.float32) / 255


def count_matches(op, image, candidates, draws, levels):
    """How often `op` gives each image in `candidates`, which must hold all that it gives."""
    names, images = list(candidates), np.stack(list(candidates.values())).astype(np.float32)
    counts = Counter()
    for seed in range(draws):
        errors = np.abs(images - op(image, seed=seed)).reshape(len(images), -1)
        best = errors.sum(axis=1).argmin()
        assert errors[best].max() <= levels, (seed, names[best])
        counts[names[best]] += 1
    return counts


def assert_shares(counts, shares):
    total = sum(counts.values())
    for name, share in shares.items():
        assert abs(counts[name] - total * share) < 4 * math.sqrt(total * share), name


def torchvision_outcomes(policy, image, bins, interpolation, fill):
    """What each operation makes of `image`, by its name, its magnitude and its sign."""
    outcomes = {}
    for name, (magnitudes_for, signed) in policy._AUGMENTATION_SPACE.items():
        magnitudes = magnitudes_for(31, 30, 41)
        for magnitude in [0] if magnitudes is None else magnitudes[bins].tolist():
            for sign in (1, -1) if signed else (1,):
                outcomes[name, magnitude, sign] = policy._apply_image_or_video_transform(
                    image, name, sign * magnitude, interpolation, {"others": fill}
                )
    return outcomes


@pytest.mark.usefixtures("each_cpu_level")
@pytest.mark.parametrize(
    ("interpolation", "magnitude"), [("nearest", 9), ("bilinear", 20), ("bicubic", 30)]
)
def test_rand_augment_has_the_pixels_and_the_chances_of_torchvision(v2, interpolation, magnitude):
    image = dull_picture()
    outcomes = torchvision_outcomes(
        v2.RandAugment(), Image.fromarray(image), [magnitude], interpolation, FILL
    )
    op = ops.RandAugment(1, magnitude, interpolation, FILL)
    counts = count_matches(op, image, outcomes, 700, levels=interpolation != "nearest")
    variants = Counter(name for name, _, _ in outcomes)
    assert_shares(counts, {key: 1 / 14 / variants[key[0]] for key in outcomes})


def test_rand_augment_of_floats_is_that_of_torchvision(v2):
    import torch

    image = as_floats(dull_picture())
    tensor = torch.from_numpy(image).permute(2, 0, 1)
    outcomes = torchvision_outcomes(v2.RandAugment(), tensor, [13], "nearest", 0.5)
    # Its tensors are sampled with other rounding than Pillow's images, which are the measure.
    planes = [Image.fromarray(plane) for plane in image.transpose(2, 0, 1)]
    policy = v2.RandAugment()
    for key in outcomes:
        name, magnitude, sign = key
        outcomes[key] = outcomes[key].permute(1, 2, 0).numpy()
        if name.startswith(("Shear", "Rotate")):
            warp = policy._apply_image_or_video_transform
            options = name, sign * magnitude, "nearest", {"others": 0.5}
            outcomes[key] = np.dstack([warp(plane, *options) for plane in planes])
    counts = count_matches(ops.RandAugment(1, 13, fill=0.5), image, outcomes, 300, levels=1e-5)
    assert len(counts) == len(outcomes)


def test_trivial_augment_has_the_pixels_and_the_magnitudes_of_torchvision(v2):
    image, policy = picture(30, 41), v2.TrivialAugmentWide(fill=FILL)
    outcomes = torchvision_outcomes(policy, Image.fromarray(image), slice(None), "nearest", FILL)
    known = {np.asarray(outcome).tobytes() for outcome in outcomes.values()}
    op = ops.TrivialAugmentWide(fill=FILL)
    ours = [op(image, seed=seed) for seed in range(3000)]
    assert [seed for seed, one in enumerate(ours) if one.tobytes() not in known] == []
    theirs = [np.asarray(policy(Image.fromarray(image))) for _ in ours]
    assert_same_distribution(*(effects(image, results) for results in (ours, theirs)))


def effects(image, results):
    """A few numbers that say what was done to the image."""
    results = np.stack(results).astype(np.float32)
    filled = (results == FILL).all(axis=-1)
    measures = results, np.abs(results - image), np.abs(np.diff(results, axis=1)), filled
    return np.stack([one.reshape(len(results), -1).mean(axis=1).round(2) for one in measures], 1)


def timm_transform(config, interpolation):
    module = pytest.importorskip("timm.data.auto_augment")
    random.seed(0)
    np.random.seed(0)
    settings = {"img_mean": FILL, "interpolation": Image.Resampling[interpolation.upper()]}
    return module.rand_augment_transform(config, settings)


@pytest.mark.usefixtures("each_cpu_level")
@pytest.mark.parametrize(
    "config", ["rand-m9-inc1", "rand-m3", "rand-m14-mmax15", "rand-m6-tweights"]
)
def test_each_of_timms_operations_gives_its_pixels(config):
    image, config = dull_picture(), config + "-n1-p1"
    outcomes = {
        (one.name, (pixels := np.asarray(one(Image.fromarray(image)))).tobytes()): pixels
        for one in timm_transform(config, "bicubic").ops
        for _ in range(12)
    }
    counts = count_matches(ops.RandAugment.from_timm(config, fill=FILL), image, outcomes, 500, 1)
    assert len(counts) >= (15 if "tweights" in config else len(outcomes))


@pytest.mark.parametrize(
    "config", [POLICY, "rand-m7-n3-mstd101-p0.8", "rand-m5-mstd2-n4-tweights", "rand-m9-t3aw"]
)
def test_the_draws_are_those_of_timm(config):
    image, transform = dull_picture(), timm_transform(config, "nearest")
    for one in transform.ops:
        if one.name == "GaussianBlur":  # Pillow's is three box filters.
            one.aug_fn = lambda x, sigma, **_: Image.fromarray(
                ops.GaussianBlur(sigma)(np.asarray(x))
            )
    op = ops.RandAugment.from_timm(config, "nearest", FILL)
    ours = [op(image, seed=seed) for seed in range(3000)]
    theirs = [np.asarray(transform(Image.fromarray(image))) for _ in ours]
    assert_same_distribution(effects(image, ours), effects(image, theirs))


@pytest.mark.usefixtures("each_cpu_level")
@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic"])
def test_affine_is_within_a_level_of_pillow(v2, interpolation):
    rng = np.random.default_rng(0)
    for _ in range(60):
        size = rng.integers(1, rng.choice([5, 90]), 2)
        image = rng.choice(np.uint8([0, 255, 77]), (*size, rng.choice([1, 3])))
        if rng.random() < 0.3:
            image = as_floats(image[..., :1])
        angle, scale, x, y = rng.uniform((-180, 0.4, -30, -30), (180, 2.5, 30, 30)).tolist()
        op = ops.RandomAffine([angle] * 2, None, [scale] * 2, [x, x, y, y], interpolation, 1)
        source = Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
        theirs = v2.functional.affine(source, angle, [0, 0], scale, [x, y], interpolation, 1)
        assert_close(op(image), theirs, levels=interpolation != "nearest")


def test_a_warp_leaves_flat_areas_at_their_level():
    for level in range(256):
        flat = np.full((9, 12, 3), level, np.uint8)
        assert (
            ops.RandomAffine(180, interpolation="bicubic", fill=level)(flat, level) == level
        ).all()


def test_affine_draws_as_torchvision(v2):
    options = {"degrees": 25, "translate": (0.1, 0.2), "scale": (0.8, 1.3), "shear": (-5, 9, 0, 12)}
    image = coordinates(41, 51).astype(np.float32)
    op = ops.RandomAffine(**options)
    transform = v2.RandomAffine(**options, interpolation="bilinear")
    ours = [op(image, seed=seed)[19:21, 24:26] for seed in range(1000)]
    theirs = [through_torch(transform, image)[19:21, 24:26] for _ in ours]
    assert_same_distribution(*(
        np.hstack([x[:, 0, 0], x[:, 0, 1] - x[:, 0, 0], x[:, 1, 0] - x[:, 0, 0]])
        for x in map(np.stack, (ours, theirs))
    ))  # fmt: skip


@pytest.mark.usefixtures("each_cpu_level")
@pytest.mark.parametrize("sigma", [0.1, 0.45, 1, 2, 7.3])
def test_blur_is_that_of_torchvision(v2, sigma):
    blur = v2.GaussianBlur(2 * math.ceil(3 * sigma) + 1, sigma)
    for image, levels in (picture(), 1), (picture(channels=1), 1), (as_floats(picture()), 0.001):
        assert_close(ops.GaussianBlur(sigma)(image), through_torch(blur, image), levels)


def test_blur_reflects_an_image_that_is_smaller_than_its_radius():
    for size in (1, 1), (1, 4), (3, 2):
        image = as_floats(picture(*size))
        padded = np.pad(image, [(9, 9), (9, 9), (0, 0)], "reflect")
        assert_allclose(ops.GaussianBlur(3)(image), ops.GaussianBlur(3)(padded)[9:-9, 9:-9], 1e-6)


@pytest.mark.usefixtures("each_cpu_level")
def test_gray_and_solarize_equal_pillow():
    image = picture(channels=4)
    source = Image.fromarray(image[..., :3])
    for op, theirs in [
        (ops.Grayscale(), source.convert("L").convert("RGB")),
        (ops.Solarize(), ImageOps.solarize(source)),
        (ops.Solarize(30), ImageOps.solarize(source, 30)),
    ]:
        assert_array_equal(op(image[..., :3]), theirs)
        assert_array_equal(op(image), np.dstack([theirs, image[..., 3]]))


def test_gray_and_solarize_of_floats_equal_torchvision(v2):
    image = as_floats(picture())
    assert_close(ops.Grayscale()(image), through_torch(v2.Grayscale(3), image), 0.001)
    theirs = through_torch(v2.RandomSolarize(0.4, 1), image)
    assert_array_equal(ops.Solarize(0.4)(image), theirs)
    assert_array_equal(ops.Solarize(102)(image), theirs)


def test_erasing_draws_as_torchvision(v2):
    def region(result):
        rows, columns = np.nonzero(result[..., 0])
        return [rows.min(), rows.max(), columns.min(), columns.max()] if len(rows) else [-1] * 4

    image = np.zeros((30, 70, 1), np.float32)
    op, transform = ops.RandomErasing(0.8, value=1), v2.RandomErasing(0.8, value=1)
    assert_same_distribution(
        [region(op(image, seed=seed)) for seed in range(2000)],
        [region(through_torch(transform, image)) for _ in range(2000)],
    )


def test_erasing_fills_with_a_colour_or_with_normal_noise():
    image = np.full((200, 200, 3), 100, np.float32)
    noise = ops.RandomErasing(1, (0.3, 0.3), value="random")(image, seed=0)
    noise = noise[noise[..., 0] != 100]
    assert_same_distribution(noise, np.random.default_rng(0).normal(size=noise.shape))
    assert np.abs(np.corrcoef(noise.T) - np.eye(3)).max() < 0.05
    painted = ops.RandomErasing(1, value=FILL)(image.astype(np.uint8), seed=0)
    assert np.unique(painted.reshape(-1, 3), axis=0).tolist() == [list(FILL), [100] * 3]


def test_the_sizes_of_resizes_are_those_of_torchvision(v2):
    rng = np.random.default_rng(0)
    for _ in range(200):
        height, width, side, more = rng.integers(8, 60, 4).tolist()
        image = np.zeros((height, width, 1), np.uint8)
        for ours, theirs in [
            (ops.Resize(side, max_size=side + more), v2.Resize(side, max_size=side + more)),
            (ops.RandomShortestSize([side], more), v2.RandomShortestSize([side], more)),
        ]:
            assert ours(image).shape == through_torch(theirs, image).shape
    op = ops.RandomShortestSize([4, 8, 12])
    counts = Counter(len(op(picture(6, 9), seed=seed)) for seed in range(300))
    assert_shares(counts, dict.fromkeys([4, 8, 12], 1 / 3))


@pytest.mark.parametrize("size", [(20, 50), (50, 20), (1, 300)])
def test_letterbox_fits_the_image_in(size):
    image = picture(*size)
    fitted = ops.Resize({20: (16, 40), 50: (30, 12), 1: (1, 40)}[size[0]])(image)
    height, width = fitted.shape[:2]
    for centered in False, True:
        expected = np.full((30, 40, 3), FILL, np.uint8)
        top, left = centered * (30 - height) // 2, centered * (40 - width) // 2
        expected[top : top + height, left : left + width] = fitted
        assert_array_equal(ops.Letterbox((30, 40), FILL, centered)(image), expected)


def test_a_crop_pads_if_needed_as_torchvision(v2):
    image = coordinates(5, 30) + 1
    op = ops.RandomCrop((12, 20), 1, pad_if_needed=True, fill=-3)
    transform = v2.RandomCrop((12, 20), 1, pad_if_needed=True, fill=-3)
    ours = {op(image, seed=seed).tobytes() for seed in range(1000)}
    assert ours == {through_torch(transform, image).tobytes() for _ in range(1000)}


def test_vertical_flips_and_filled_crops():
    image = picture(2, 3)
    assert_array_equal(ops.RandomFlip(1, vertical=True)(image), image[::-1])
    assert ops.CenterCrop(9, FILL)(image)[0, 0].tolist() == list(FILL)


def test_random_apply_and_random_choice_have_their_chances():
    def size_counts(op):
        return Counter(len(op(picture(5, 5), seed=seed)) for seed in range(1000))

    crops = [ops.CenterCrop(size) for size in (1, 2, 3)]
    assert_shares(size_counts(ops.RandomApply(crops, probability=0.2)), {3: 0.2, 5: 0.8})
    assert_shares(size_counts(ops.RandomChoice(*crops)), dict.fromkeys([1, 2, 3], 1 / 3))
    counts = size_counts(ops.RandomChoice(crops[0], crops[1], [], weights=[3, 0, 1]))
    assert_shares(counts, {1: 0.75, 5: 0.25})
    assert 2 not in counts


NEW_OPS = [
    ops.RandAugment(3, 15, "bilinear", 5),
    ops.RandAugment.from_timm("rand-m9-n4-mstd0.5-inc1"),
    ops.TrivialAugmentWide("bicubic"),
    ops.RandomAffine(30, (0.1, 0.1), (0.7, 1.4), 10),
    ops.RandomErasing(0.9, value="random"),
    ops.GaussianBlur(),
    ops.Grayscale(),
    ops.Solarize(100),
    ops.RandomShortestSize([20, 50], 64, "lanczos"),
    ops.Letterbox((33, 40), 114),
    ops.RandomCrop(37, pad_if_needed=True, fill=3),
    ops.RandomFlip(vertical=True),
    ops.RandomApply(ops.Solarize(), ops.RandomResizedCrop(25), ops.Cast("uint8")),
    ops.RandomChoice(ops.Resize(31), [ops.RandomFlip(), ops.ColorJitter(0.3, 0.3)], []),
]
OLD_OPS = [ops.RandomResizedCrop(40), ops.RandomFlip(), ops.ColorJitter(0.4, 0.4, 0.4, 0.1)]


def run_chain(chain, value, seed, fused):
    natives = [op._to_native() for op in chain]
    if not fused:  # A transposition of no axes does nothing, and keeps its neighbours apart.
        natives = [op for native in natives for op in (native, _native.transpose([]))]
    return _native.chain(natives).apply(value, seed)


def test_fused_equals_unfused_and_vector_equals_portable():
    rng = random.Random(0)
    for seed in range(300):
        file = encode(picture(rng.randint(8, 70), rng.randint(8, 70), seed=seed))
        dtype = rng.choice(["float32", "float16", "float64"])
        tail = [
            ops.Normalize(0.4, 0.2, dtype),
            ops.RandomErasing(value=rng.choice(["random", FILL])),
        ]
        chain = [ops.DecodeImage(), *rng.choices(NEW_OPS + OLD_OPS, k=4)]
        chain += [*tail, ops.Transpose((2, 0, 1))][: rng.randint(0, 3)]
        try:
            _native.limit_cpu_level(0)
            expected = run_chain(chain, file, seed, fused=False)
            _native.limit_cpu_level(1)
            assert_array_equal(run_chain(chain, file, seed, fused=True), expected, strict=True)
        finally:
            _native.limit_cpu_level(2)
        assert_array_equal(run_chain(chain, file, seed, fused=True), expected, strict=True)


def test_normalize_gives_bfloat16():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    tail = [ops.RandomErasing(1, value="random"), ops.Transpose((2, 0, 1))]
    narrow, wide = (
        run_chain([ops.Normalize(0.4, 0.2, dtype), *tail], picture(), 0, fused=True)
        for dtype in ("bfloat16", "float32")
    )
    assert_array_equal(narrow, wide.astype(bfloat16), strict=True)


@pytest.mark.parametrize("op", NEW_OPS, ids=lambda op: type(op).__name__)
def test_frames_get_the_same_draws_and_ops_pickle(op):
    clip = np.stack([picture(seed=seed) for seed in range(3)])
    copy = pickle.loads(pickle.dumps(op))
    assert (copy, hash(copy)) == (op, hash(op))
    for seed in range(20):
        assert_array_equal(copy(clip, seed), [op(frame, seed) for frame in clip])
        assert_array_equal(op(clip[0, ..., 0], seed), op(clip[0, ..., :1], seed)[..., 0])
    assert op._is_random == (len({op(clip, seed).tobytes() for seed in range(20)}) > 1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ops.RandAugment(magnitude=31), "magnitude"),
        (lambda: ops.RandAugment(interpolation="lanczos"), "interpolation"),
        (lambda: ops.RandAugment.from_timm("augmix-m5"), "must start with 'rand'"),
        (lambda: ops.RandAugment.from_timm("rand-q4"), "cannot read 'q4'"),
        (lambda: ops.RandAugment.from_timm("rand-n16-tweights"), "n in"),
        (lambda: ops.GaussianBlur((0, 1)), "sigma must be above 0"),
        (lambda: ops.GaussianBlur(1e9), "sigma"),
        (lambda: ops.RandomAffine(translate=0.1), "translate must be a pair"),
        (lambda: ops.RandomErasing(value="pixel"), "value"),
        (lambda: ops.Resize((4, 4), max_size=9), "max_size needs"),
        (lambda: ops.RandomShortestSize([]), "at least one"),
        (lambda: ops.RandomApply(np.fliplr), "takes ops"),
        (lambda: ops.RandomApply(ops.Grayscale), "not its class"),
        (lambda: ops.RandomChoice([ops.Grayscale(), ops.Solarize()]), "each choice as an argument"),
        (lambda: ops.RandomChoice(ops.Grayscale(), [], weights=[1]), "2 choices, but 1 weights"),
        (lambda: ops.Views({"a": []}, counts={"b": 2}), "counts"),
    ],
)
def test_wrong_arguments_are_refused_at_once(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@pytest.mark.parametrize(
    ("op", "image", "message"),
    [
        (ops.RandAugment(), picture().astype(np.uint16), "RandAugment needs uint8 or float32"),
        (ops.RandAugment(fill=(1, 2)), picture(), "2 numbers to fill with, but the image has 3"),
        (ops.RandAugment.from_timm(POLICY), as_floats(picture()), "needs uint8"),
        (ops.CenterCrop(99, 300), picture(), "cannot fill uint8 pixels"),
        (ops.RandomErasing(), picture().transpose(2, 0, 1), "channels last"),
        (ops.GaussianBlur(), encode(picture()), "put DecodeImage first"),
    ],
)
def test_wrong_images_are_refused_whatever_is_drawn(op, image, message):
    for seed in range(10):
        with pytest.raises(InvalidArgumentError, match=message):
            op(image, seed)
