"""A list of equally long lists serves wherever an op wants an array."""

import numpy as np
import pytest
from support import run, until_error

import feedline as fl
from feedline import ops

pa = pytest.importorskip("pyarrow")

IMAGES = np.arange(2 * 4 * 6 * 3, dtype=np.uint8).reshape(2, 4, 6, 3)


def rows_of(**columns):
    """Each column of arrays as Arrow's lists, one inside the other."""

    def lists(rows):
        kind = pa.from_numpy_dtype(rows[0].dtype)
        for _ in rows[0].shape:
            kind = pa.list_(kind)
        return pa.array([row.tolist() for row in rows], kind)

    return fl.from_rows(pa.table({key: lists(rows) for key, rows in columns.items()}))


@pytest.mark.parametrize(
    "chain",
    [
        [ops.RandomFlip(1)],
        [ops.Resize((2, 2))],
        [ops.Normalize(0.5, 0.5)],
        [ops.Normalize(0.5, 0.5), ops.Transpose((2, 0, 1))],
        [ops.Cast("float32"), ops.CenterCrop(2)],
        [ops.Transpose((2, 0, 1))],
        [ops.Reshape([8, 9])],
        [ops.PadOrTrim(5)],
    ],
    ids=str,
)
def test_ops_give_what_they_give_for_arrays(chain):
    (got,) = rows_of(x=IMAGES).map(*chain, key="x").batch(2)
    (wanted,) = fl.from_rows({"x": IMAGES}).map(*chain, key="x").batch(2)
    np.testing.assert_array_equal(got["x"], wanted["x"], strict=True)


def test_lists_follow_their_image_and_may_be_empty():
    rows = rows_of(
        image=IMAGES,
        mask=IMAGES[..., 0],
        boxes=[np.float32([[1, 1, 2, 2]]), np.zeros((0, 4), np.float32)],
        points=[np.float32([[[1, 1], [2, 3]]]), np.zeros((0, 2, 2), np.float32)],
        instances=[IMAGES[:1, ..., 0], IMAGES[:0, ..., 0]],
    )
    follow = {
        "mask": ops.Mask(),
        "boxes": ops.Boxes("xywh", per_box=["points", "instances"]),
        "points": ops.Keypoints(),
        "instances": ops.Mask(instances=True),
    }
    (batch,) = run(rows.map(ops.RandomFlip(1), key="image", follow=follow).batch(2))
    flipped = IMAGES[:, :, ::-1, 0].tolist()
    assert (batch["mask"], batch["instances"]) == (flipped, [flipped[:1], []])
    assert batch["boxes"] == [[[3, 1, 2, 2]], []]
    assert batch["points"] == [[[[4, 1], [3, 3]]], []]


def test_lists_that_differ_are_named():
    rows = fl.from_rows(pa.table({"x": [[[1, 2], [3]]]})).map(ops.Reshape([3]), key="x")
    assert "list 0 has 2 items and list 1 has 1" in str(until_error(rows)[1])
