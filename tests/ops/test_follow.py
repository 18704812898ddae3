"""Masks, boxes and keypoints that follow an image, and views of one."""

import numpy as np
import pytest
from images import coordinates, encode, picture
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_resumes

import feedline as fl
from feedline import ops
from feedline.errors import InvalidArgumentError

HEIGHT, WIDTH = 45, 61
BOXES = np.float32([[5, 4, 30, 21], [20.5, 10.25, 58, 44], [40, 30, 45, 41]])
POINTS = BOXES.reshape(3, 2, 2)
LABELS = (np.arange(HEIGHT)[:, None] // 9 * 7 + np.arange(WIDTH) // 9).astype(np.uint8)


def stream_of(element, count=1):
    return fl.slice_input_producer(np.arange(count), num_epochs=1, seed=0).map(lambda _: element)


def followed(steps, follow, count=1, **fields):
    stream = stream_of({"image": picture(), **fields}, count)
    return list(stream.map(*steps, key="image", follow=follow))


@pytest.fixture(scope="module")
def v2():
    return pytest.importorskip("torchvision.transforms.v2")


GEOMETRY = [
    (ops.Resize((20, 90)), lambda f, x: f.resize(x, [20, 90])),
    (ops.CenterCrop((20, 33)), lambda f, x: f.center_crop(x, [20, 33])),
    (ops.CenterCrop((70, 30)), lambda f, x: f.center_crop(x, [70, 30])),
    (ops.RandomFlip(1), lambda f, x: f.horizontal_flip(x)),
    (ops.RandomFlip(1, vertical=True), lambda f, x: f.vertical_flip(x)),
    (ops.Letterbox(122), lambda f, x: f.pad(f.resize(x, [90, 122]), [0, 16])),
    (
        ops.RandomResizedCrop(32, (1, 1), (1, 1)),
        lambda f, x: f.resized_crop(x, 0, 8, 45, 45, [32, 32]),
    ),
    (
        ops.RandomAffine((25, 25), scale=(1.2, 1.2), shear=(7, 7, -4, -4)),
        lambda f, x: f.affine(x, 25, [0, 0], 1.2, [7, -4]),
    ),
]


@pytest.mark.parametrize("format", ["xyxy", "xywh", "cxcywh"])
@pytest.mark.parametrize(("op", "theirs"), GEOMETRY)
def test_boxes_and_keypoints_go_where_those_of_torchvision_do(v2, op, theirs, format):
    from torchvision import tv_tensors

    size = {"canvas_size": (HEIGHT, WIDTH)}
    boxes = tv_tensors.BoundingBoxes(BOXES, format="xyxy", **size)
    boxes = v2.functional.convert_bounding_box_format(boxes, new_format=format.upper())
    follow = {"boxes": ops.Boxes(format, min_size=0), "points": ops.Keypoints()}
    (result,) = followed([op], follow, boxes=boxes.numpy(), points=POINTS)
    assert_allclose(result["boxes"], theirs(v2.functional, boxes), atol=0.01)
    points = theirs(v2.functional, tv_tensors.KeyPoints(POINTS, **size))
    assert_allclose(result["points"], points, atol=0.01)


@pytest.mark.parametrize("op", [op for op, _ in GEOMETRY])
def test_normalized_boxes_keep_their_form(op):
    shares = (BOXES / np.float32([WIDTH, HEIGHT] * 2))[:, [1, 0, 3, 2]]
    follow = {"pixels": ops.Boxes(), "shares": ops.Boxes("yxyx", normalized=True)}
    (result,) = followed([op], follow, pixels=BOXES, shares=shares)
    sides = result["image"].shape[:2] * 2
    assert_allclose(result["shares"] * sides, result["pixels"][:, [1, 0, 3, 2]], atol=0.001)


DEEP = [
    ops.RandomApply(ops.RandomChoice(ops.RandomFlip(1), ops.RandomCrop(50, pad_if_needed=True))),
    ops.RandomAffine(20, (0.1, 0.1), interpolation="nearest"),
    ops.RandomShortestSize([60, 90], interpolation="nearest"),
]


def test_a_mask_gets_the_very_pixels_of_a_nearest_image():
    image = coordinates(HEIGHT, WIDTH) + 1
    follow = {"flat": ops.Mask(-1), "both": ops.Mask(), "stack": ops.Mask(instances=True)}
    fields = {"flat": image[..., 0], "both": image, "stack": image.transpose(2, 0, 1)}
    for result in followed(DEEP, follow, 40, image=image, **fields):
        rows = result["image"][..., 0]
        assert_array_equal(result["flat"], np.where(rows == 0, -1, rows))
        assert_array_equal(result["both"], result["image"])
        assert_array_equal(result["stack"], result["image"].transpose(2, 0, 1))


@pytest.mark.parametrize(
    "policy",
    [ops.RandAugment(1, 20), ops.RandAugment.from_timm("rand-n1-p1"), ops.TrivialAugmentWide()],
)
def test_boxes_and_masks_agree_through_a_policy(policy):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[18:27, 25:36] = 1
    follow = {"mask": ops.Mask(255), "box": ops.Boxes(), "center": ops.Keypoints()}
    results = followed(
        [policy], follow, 80, mask=mask, box=[[25, 18, 36, 27]], center=[[30.5, 22.5]]
    )
    whole = [result for result in results if (result["mask"] == 1).sum() >= 95]
    assert len({result["box"].tobytes() for result in whole}) > 4
    for result in whole:
        rows, columns = np.nonzero(result["mask"] == 1)
        around = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert_allclose(result["box"][0], around, atol=1.5)
        assert_allclose(result["center"][0], [columns.mean() + 0.5, rows.mean() + 0.5], atol=0.7)
        assert set(np.unique(result["mask"])) <= {0, 1, 255}


def test_it_makes_no_difference_how_ops_are_spread_over_maps():
    follow = {"mask": ops.Mask(9), "boxes": ops.Boxes(min_size=0), "points": ops.Keypoints()}
    element = {"image": picture(), "mask": LABELS, "boxes": BOXES, "points": POINTS}
    apart = together = stream_of(element, 20)
    for op in DEEP:
        apart = apart.map(op, key="image", follow=follow).map(lambda image: image, key="image")
    for a, b in zip(apart, together.map(*DEEP, key="image", follow=follow), strict=True):
        np.testing.assert_equal(a, b)


def test_small_boxes_are_dropped_with_their_rows():
    follow = {
        "boxes": ops.Boxes(per_box=["names", "masks", "points"], min_size=4),
        "masks": ops.Mask(instances=True),
        "points": ops.Keypoints(),
    }
    masks = np.stack([LABELS + i for i in range(3)])
    fields = {"boxes": BOXES, "names": [b"a", b"b", b"c"], "masks": masks, "points": POINTS}
    (result,) = followed([ops.CenterCrop((21, 21))], follow, **fields)
    assert result["boxes"].tolist() == [[0, 0, 10, 9], [0.5, 0, 21, 21]]
    assert result["names"].tolist() == [b"a", b"b"]
    assert_array_equal(result["masks"], masks[:2, 12:33, 20:41])
    assert_array_equal(result["points"], POINTS[:2] - [20, 12])


def test_a_box_that_was_cropped_away_does_not_come_back():
    steps = [ops.CenterCrop((45, 5)), ops.RandomAffine((45, 45))]
    (result,) = followed(steps, {"boxes": ops.Boxes()}, boxes=BOXES[2:])
    assert result["boxes"].shape == (0, 4)


def test_an_image_without_objects():
    follow = {"boxes": ops.Boxes(per_box="masks"), "masks": ops.Mask(instances=True)}
    fields = {"image": encode(picture()), "boxes": np.zeros(0), "masks": np.zeros(0, object)}
    (result,) = followed([ops.DecodeImage(), ops.Resize((8, 9))], follow, **fields)
    assert (result["boxes"].shape, result["masks"].shape) == ((0, 4), (0, 8, 9))


def test_integers_become_floats_whatever_is_drawn():
    results = followed([ops.RandomApply(ops.Resize(9))], {"b": ops.Boxes()}, 9, b=[[1, 2, 30, 40]])
    assert {result["b"].dtype.name for result in results} == {"float32"}


def test_a_flip_exchanges_pairs_and_a_crop_hides_points():
    points = np.float32([[10, 20, 2], [30, 21, 1], [31, 22, 2]])
    steps = [ops.RandomFlip(1), ops.CenterCrop((45, 21))]
    (result,) = followed(steps, {"points": ops.Keypoints([(0, 1)])}, points=points)
    assert result["points"].tolist() == [[10, 21, 1], [30, 20, 0], [9, 22, 2]]


def test_masks_are_read_decoded_and_transposed_with_the_image_but_spared_the_rest(tmp_path):
    (tmp_path / "image").write_bytes(encode(picture()))
    (tmp_path / "mask").write_bytes(encode(LABELS, "PNG"))
    paths = {name: str(tmp_path / name) for name in ("image", "mask")}
    steps = [
        ops.ReadFile(),
        ops.DecodeImage(),
        ops.RandomFlip(1),
        ops.Solarize(),
        ops.Cast("float32"),
    ]
    steps += [ops.Normalize(0, 1), ops.Transpose((2, 0, 1))]
    follow = {"mask": ops.Mask(), "flat": ops.Mask(), "stack": ops.Mask(instances=True)}
    stack = [paths["mask"]] * 2
    (result,) = followed(steps, follow, **paths, flat=LABELS, stack=stack)
    assert_array_equal(result["mask"], LABELS[None, :, ::-1], strict=True)
    assert_array_equal(result["flat"], LABELS[:, ::-1], strict=True)
    assert_array_equal(result["stack"], np.stack([LABELS[:, ::-1]] * 2), strict=True)


def test_a_clip_takes_a_mask_for_each_frame_or_one_for_all():
    clip, masks = np.stack([picture()] * 2), np.stack([LABELS, LABELS + 1])[..., None]
    follow = {"each": ops.Mask(), "all": ops.Mask()}
    (result,) = followed([ops.RandomFlip(1)], follow, image=clip, each=masks, all=LABELS)
    assert_array_equal(result["each"], masks[:, :, ::-1])
    assert_array_equal(result["all"], LABELS[:, ::-1])


def test_under_masks_new_ops_pad_with_zero_and_spare_the_labels():
    steps = [
        ops.Letterbox(70, 114),
        ops.RandAugment(fill=9),
        ops.GaussianBlur(),
        ops.RandomErasing(1),
    ]
    stream = stream_of({"image": picture(), "mask": LABELS}, 20)
    steps.append(ops.Transpose((2, 0, 1)))
    old = stream.map(*steps, key="image", masks="mask")
    np.testing.assert_equal(
        list(old), list(stream.map(*steps, key="image", follow={"mask": ops.Mask()}))
    )


@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [
        (ops.Mask(), LABELS[1:], r"shape \(44, 61\) cannot follow an image of shape \(45, 61, 3\)"),
        (ops.Mask(), LABELS[None], "instances=True"),
        (ops.Mask(instances=True), LABELS[..., None], r"need the shape \(n, 45, 61\)"),
        (ops.Mask(-1), LABELS, "cannot fill uint8"),
        (ops.Boxes(), BOXES.ravel(), r"shape \(n, 4\)"),
        (ops.Keypoints(), BOXES, r"\(\.\.\., k, 2\)"),
        (ops.Keypoints([(0, 2)]), POINTS, "keypoint 2, but there are only 2"),
    ],
)
def test_a_field_that_does_not_fit_is_named(kind, value, message):
    with pytest.raises(InvalidArgumentError, match=message) as caught:
        followed([ops.Letterbox(20)], {"field": kind}, field=value)
    assert caught.value.key == "field"


def test_other_things_that_cannot_follow():
    with pytest.raises(InvalidArgumentError, match="it has 2 rows, but per_box needs"):
        followed([ops.Resize(9)], {"b": ops.Boxes(per_box="labels")}, b=BOXES, labels=[1, 2])
    with pytest.raises(InvalidArgumentError, match="exchanges its height and width"):
        followed([ops.Transpose((1, 0, 2))], {"b": ops.Boxes()}, b=BOXES)
    for follow in {"image": ops.Mask()}, {"b": ops.Boxes}, {"b": ops.Boxes(per_box="b")}, ["b"]:
        with pytest.raises((TypeError, ValueError), match=r"follow|per_box"):
            followed([ops.Resize(9)], follow)
    with pytest.raises(ValueError, match="follow needs a key"):
        stream_of({}).map(ops.Resize(9), follow={"b": ops.Boxes()})


CROP = [ops.RandomCrop(40), ops.Cast("float32")]
VIEWS = ops.Views({"a": CROP, "b": CROP, "many": CROP, "whole": []}, counts={"many": 6})


def test_views_are_drawn_apart_and_batched():
    image = coordinates(200, 200)
    stream = stream_of({"image": image}, 4).map(VIEWS, key="image")
    (batch,) = stream.batch(4)
    views = batch["image"]
    assert views["many"].shape == (4, 6, 40, 40, 2)
    assert_array_equal(views["whole"], [image] * 4)
    crops = np.concatenate([views["a"], views["b"], *views["many"]])
    assert len({crop.tobytes() for crop in crops}) == 32
    assert (crops - crops[:, :1, :1] == coordinates(40, 40)).all()
    assert_array_equal([row["image"]["many"] for row in stream], views["many"])
    assert_resumes(stream)


def test_each_view_has_its_own_followers():
    follow = {"mask": ops.Mask(), "boxes": ops.Boxes(per_box="ids", min_size=12)}
    image = coordinates(HEIGHT, WIDTH)
    fields = {"image": image, "mask": image, "boxes": BOXES, "ids": [0, 1, 2]}
    (result,) = followed([VIEWS], follow, **fields)
    np.testing.assert_equal(result["mask"], result["image"])
    for view, boxes, ids in zip(
        *(result[key]["many"] for key in ("image", "boxes", "ids")), strict=True
    ):
        corner = np.tile(view[0, 0, ::-1], 2)
        assert_array_equal(boxes, (BOXES[ids] - corner).clip(0, 40))
    assert result["ids"]["whole"].tolist() == [0, 1, 2]


def test_stacked_views_must_have_one_shape():
    views = ops.Views({"v": ops.RandomShortestSize(range(5, 50))}, counts={"v": 9})
    with pytest.raises(InvalidArgumentError, match="shape") as caught:
        views(picture(), seed=0)
    assert caught.value.key == "v"
    assert not ops.Views({"v": ops.Resize(5)})._is_random
