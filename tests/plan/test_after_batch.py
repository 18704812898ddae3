"""Ops and `skip_errors` that follow a batch still go by its rows."""

import numpy as np
import pytest
from support import ID, assert_resumes, numbers, run, until_error, write

import feedline as fl
from feedline import ops

IMAGES = np.tile(np.arange(24 * 32, dtype=np.float32).reshape(24, 32, 1), (64, 1, 1, 1))


def first_batch(stream):
    return next(iter(stream))


def test_each_row_has_draws_of_its_own():
    batches = fl.from_rows(IMAGES, seed=0).batch(64)
    cropped = first_batch(batches.map(ops.RandomCrop(8), ops.RandomFlip()))
    assert len(set(cropped[:, 0, 0, 0])) > 48
    assert (cropped == first_batch(batches.map(ops.RandomCrop(8)).map(ops.RandomFlip()))).all()


def test_gray_images_are_not_taken_for_one():
    gray = np.random.default_rng(0).integers(0, 256, (5, 28, 28), np.uint8)
    rows, chain = fl.from_rows(gray), (ops.CenterCrop(24), ops.Resize((9, 7)))
    assert run(rows.batch(5).map(*chain)) == run(rows.map(*chain).batch(5))
    assert first_batch(rows.batch(5).map(*chain, ops.Reshape([-1]))).shape == (5 * 9 * 7,)


def test_a_drawn_size_is_shared():
    batches = fl.from_rows(IMAGES, seed=0).batch(4).map(ops.RandomShortestSize([6, 12, 18]))
    assert {batch.shape[:2] for batch in batches} == {(4, 6), (4, 12), (4, 18)}


def test_masks_and_boxes_follow_their_own_rows():
    boxes = fl.Ragged(np.tile(np.float32([0, 0, 4, 4]), (64, 1)), np.arange(65))
    rows = fl.from_rows({"image": IMAGES, "mask": IMAGES, "boxes": boxes}, seed=0).batch(64)
    batch = first_batch(
        rows.map(ops.RandomFlip(), key="image", masks="mask", follow={"boxes": ops.Boxes()})
    )
    is_flipped = batch["image"][:, 0, 0, 0] > 0
    assert 16 < is_flipped.sum() < 48
    assert (batch["mask"] == batch["image"]).all()
    assert ((batch["boxes"].values[:, 0] > 0) == is_flipped).all()


def test_an_op_names_the_row_at_fault():
    _, error = until_error(fl.from_rows({"x": [b"?"]}).batch(1).map(ops.DecodeImage(), key="x"))
    assert (error.key, "row 0 of a batch" in str(error)) == ("x", True)


@pytest.mark.parametrize(
    "then",
    [
        lambda s: s,
        lambda s: s.map(abs),
        lambda s: s.shuffle(1),
        lambda s: fl.mix([s]),
        lambda s: fl.lanes(lambda i, n: s, 1),
        lambda s: s.unbatch().batch(4, remainder="drop"),
    ],
)
def test_a_bad_row_goes_alone_and_batches_stay_full(then):
    rows = numbers(13, seed=0).map(lambda n: n + 0 // int(n != 5))
    batches = assert_resumes(then(rows.batch(4, remainder="drop")).skip_errors())
    assert batches == [[0, 1, 2, 3], [4, 6, 7, 8], [9, 10, 11, 12]]


def test_so_does_a_record_that_is_parsed_after_the_batch(tmp_path):
    file = write(tmp_path / "x", [{"id": i} if i != 1 else {} for i in range(5)])
    batches = fl.read_tfrecords(file).batch(2).take(5).parse_example(ID).map(dict).skip_errors()
    assert run(batches) == [{"id": [0, 2]}, {"id": [3, 4]}]


def test_a_callable_that_fails_on_a_batch_costs_that_batch():
    batches = numbers(6).batch(2).map(lambda batch: batch + 0 // int(batch[0] != 2))
    assert run(batches.skip_errors()) == [[0, 1], [4, 5]]


def test_it_may_be_added_to_a_run_that_a_row_has_ended():
    batches = numbers(9, seed=0).map(lambda n: n + 0 // int(n != 5)).batch(2)
    with batches.start() as feed:
        next(feed)
        state = feed.state_dict()
    assert run(batches.skip_errors(), state=state, strict=False) == [[2, 3], [4, 6], [7, 8]]


def test_one_stream_of_a_zip_may_be_batches_by_itself():
    zipped = fl.zip_streams({"x": fl.from_rows(IMAGES, seed=0).batch(64), "step": numbers(1)})
    assert len(set(first_batch(zipped.map(ops.RandomCrop(8), key="x"))["x"][:, 0, 0, 0])) > 48
