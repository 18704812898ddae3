"""Buckets whose batches are bounded by rows times length, and lengths that are floats."""

import numpy as np
import pytest
from support import assert_resumes, run, until_error

import feedline as fl

LENGTHS = np.random.default_rng(0).integers(1, 21, 120).tolist()


def sequences(lengths=LENGTHS):
    return fl.from_rows([{"id": i, "x": np.full(n, i)} for i, n in enumerate(lengths)], seed=0)


def ids(stream):
    return [batch["id"] for batch in run(stream)]


def largest_batches(numbers, total, multiple):
    """By trying every size, for the rows of one bucket."""
    batches = []
    while numbers:
        sizes = range(multiple, len(numbers) + multiple, multiple)
        size = max(n for n in sizes if n * max(LENGTHS[i] for i in numbers[:n]) <= total)
        batches.append(numbers[:size])
        numbers = numbers[size:]
    return batches


@pytest.mark.parametrize("multiple", [1, 2, 3])
def test_each_batch_is_as_large_as_fits(multiple):
    batches = ids(sequences().bucket_by_length("x", [8], max_total=60, multiple_of=multiple))
    for is_long in False, True:
        numbers = [i for i, n in enumerate(LENGTHS) if (n >= 8) == is_long]
        own = [batch for batch in batches if batch[0] in numbers]
        assert own == largest_batches(numbers, 60, multiple)


@pytest.mark.parametrize("remainder", ["keep", "drop", "pad"])
@pytest.mark.parametrize("multiple", [1, 3])
@pytest.mark.parametrize("sizes", [None, 6])
def test_it_resumes_at_every_step(remainder, multiple, sizes):
    options = {"max_total": 60, "multiple_of": multiple, "remainder": remainder}
    batches = assert_resumes(sequences().bucket_by_length("x", [4, 9], sizes, **options))
    assert all(np.size(batch["x"]) <= 60 for batch in batches)
    assert all(len(batch["id"]) <= (sizes or 60) for batch in batches)


def test_the_remainder_goes_as_far_as_the_next_multiple():
    def last(remainder):
        options = {"max_total": 99, "multiple_of": 2, "remainder": remainder}
        return run(sequences([1, 1, 1]).bucket_by_length("x", [], **options))[-1]

    assert (last("keep")["id"], last("drop")["id"]) == ([0, 1, 2], [0, 1])
    assert last("pad")["valid"] == [True, True, True, False]


def test_padding_to_the_boundary_counts():
    stream = sequences([2] * 9).bucket_by_length("x", [11], max_total=40, pad_to_boundary=True)
    assert [batch["x"].shape for batch in stream] == [(4, 10), (4, 10), (1, 10)]


@pytest.mark.parametrize("options", [{"max_total": 8}, {"max_total": 16, "multiple_of": 2}])
def test_a_row_that_fits_no_batch_is_an_error_that_can_be_skipped(options):
    stream = sequences([3, 9, 4]).bucket_by_length("x", [], **options)
    _, error = until_error(stream)
    assert (error.record, error.key) == (1, "x")
    assert "max_total" in str(error)
    assert ids(stream.skip_errors()) == [[0, 2]]


def test_lengths_and_boundaries_may_be_floats():
    rows = fl.from_rows({"id": range(5), "s": np.float32([0.5, 1.5, 1.25, 2.0, 0.75])})
    assert ids(rows.bucket_by_length("s", [1.5], max_total=3.5)) == [[1], [0, 2], [3], [4]]
    for bad in np.nan, np.inf, -0.5:
        with pytest.raises(fl.errors.InvalidArgumentError, match="expected a length"):
            run(fl.from_rows({"s": [bad]}).bucket_by_length("s", [1], 2))


@pytest.mark.parametrize("remainder", ["drop", "pad"])
@pytest.mark.parametrize("sizes", [{"batch_sizes": [6, 4]}, {"max_total": 60, "multiple_of": 2}])
def test_batches_of_several_sizes_are_split(sizes, remainder):
    stream = sequences().bucket_by_length("x", [8], remainder=remainder, pad_side="left", **sizes)
    halves = [assert_resumes(stream.split_batches(rank, 2), every=5) for rank in range(2)]
    joined = [{key: a[key] + b[key] for key in a} for a, b in zip(*halves, strict=True)]
    assert joined == run(stream)
    fl.concatenate([stream, sequences().batch(8, remainder="drop")]).split_batches(0, 2)
    with pytest.raises(ValueError, match="must all divide by 4"):
        stream.split_batches(0, 4)


def test_a_state_needs_the_same_total():
    with sequences().bucket_by_length("x", [8], max_total=60).start() as feed:
        state = feed.state_dict()
    with pytest.raises(fl.errors.FailedPreconditionError, match="max_total"):
        sequences().bucket_by_length("x", [8], max_total=61).start(state=state)


@pytest.mark.parametrize(
    ("boundaries", "options", "message"),
    [
        ([4], {}, "batch_sizes or max_total"),
        ([4], {"max_total": 0}, "above 0"),
        ([4], {"max_total": "8"}, "must be a number"),
        ([np.nan], {"max_total": 8}, "boundaries"),
        ([4], {"batch_sizes": 3, "multiple_of": 2}, "divide by multiple_of"),
        ([4.5], {"batch_sizes": 3, "pad_to_boundary": True}, "whole boundaries"),
        ([12], {"max_total": 8, "pad_to_boundary": True}, "at least 11"),
    ],
)
def test_wrong_arguments(boundaries, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sequences().bucket_by_length("x", boundaries, **options)
