"""What would give wrong data quietly is refused, with what to write."""

import os

import numpy as np
import pytest
from support import assert_resumes, numbers, run, until_error, write

import feedline as fl
from feedline import ops
from feedline.errors import DataLossError, InvalidArgumentError

IMAGE = fl.from_rows([{"image": np.zeros((4, 6, 3), np.uint8), "mask": np.zeros((4, 6), np.uint8)}])


@pytest.mark.parametrize("annotations", [{"masks": "mask"}, {"follow": {"mask": ops.Mask()}}])
@pytest.mark.parametrize(
    "step", [np.fliplr, ops.PadOrTrim(2), ops.Reshape([6, 4, 3]), ops.Window(1)]
)
def test_nothing_may_leave_annotations_behind(annotations, step):
    with pytest.raises(ValueError, match=r"follow and masks.*a map of its own"):
        IMAGE.map(ops.RandomFlip(), step, key="image", **annotations)


def test_masks_is_short_for_follow():
    steps = ops.RandomCrop(3), ops.Cast("float32")
    short = IMAGE.map(*steps, key="image", masks="mask")
    assert next(iter(short))["mask"].dtype == np.uint8
    assert run(short) == run(IMAGE.map(*steps, key="image", follow={"mask": ops.Mask()}))


@pytest.mark.parametrize("processes", [0, 1])
@pytest.mark.parametrize("bug", [NameError, UnboundLocalError, AttributeError, ImportError])
def test_skip_errors_does_not_hide_a_bug(bug, processes, workers):
    def prepare(number):
        if number == 3:
            raise bug("a bug")
        return number

    stream = workers(numbers(9).map(prepare).batch(2).skip_errors())
    delivered, error = until_error(stream, num_processes=processes)
    assert (delivered, type(error)) == ([[0, 1]], bug)


def test_skip_errors_raises_if_it_has_kept_nothing():
    bad = numbers(5).map(lambda number: 1 // 0)
    for stream in bad.skip_errors(), bad.batch(2).map(abs).skip_errors(None):
        delivered, error = until_error(stream)
        assert (delivered, type(error)) == ([], ZeroDivisionError)
        assert "kept nothing" in "".join(error.__notes__)
    assert run(numbers(0).skip_errors()) == []
    assert assert_resumes(numbers(5).map(lambda n: 1 // int(n == 0)).skip_errors()) == [1]


@pytest.mark.parametrize("is_open", [False, True])
def test_skip_errors_does_not_skip_a_file_that_has_changed(tmp_path, is_open):
    records = fl.TFRecordArray(path := write(tmp_path / "data", [b"a"] * 50))
    if is_open:
        assert records[0] == b"a"
    with open(path, "r+b") as file:
        file.write(b"\1" * os.path.getsize(path) * 2)
    delivered, error = until_error(fl.from_rows(records).skip_errors())
    assert (delivered, type(error)) == ([], DataLossError)
    assert "changed" in str(error)


def test_pad_to_boundary_pads_only_what_it_is_told():
    rows = fl.from_rows([{"ids": [1] * n, "box": [1] * 4, "mask": [1] * n} for n in (4, 4, 2, 3)])
    told = rows.bucket_by_length("ids", [9], 2, pad_to_boundary=True, pad_value={"mask": 0})
    shapes = [{key: one.shape[1] for key, one in batch.items()} for batch in told]
    assert shapes == [{"ids": 8, "box": 4, "mask": 8}] * 2
    _, error = until_error(rows.bucket_by_length("ids", [9], 2, pad_to_boundary=True))
    assert (error.key, "name it in pad_value" in str(error)) == ("mask", True)


@pytest.mark.parametrize("rows", [np.arange(5), (np.arange(5), np.arange(5))])
def test_padding_that_could_not_be_told_from_data_is_refused(rows):
    with pytest.raises(InvalidArgumentError, match=r"'valid'.*dicts"):
        list(fl.from_rows(rows).batch(4, remainder="pad").skip_errors())


def test_skip_after_a_shuffle_needs_a_seed():
    for shuffled in numbers(9, shuffle=True), numbers(9).shuffle(4):
        with pytest.raises(ValueError, match=r"fl\.split"):
            shuffled.skip(2)
    seeded = numbers(9, shuffle=True, seed=0)
    assert sorted(run(seeded.take(2)) + run(seeded.skip(2))) == list(range(9))
