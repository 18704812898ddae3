"""`pack` with several keys, `overlap` and `whole`."""

import numpy as np
import pytest
from support import assert_resumes, run, until_error

import feedline as fl


def documents(lengths):
    """Each holds its own number, from 1."""
    values = np.repeat(np.arange(1, len(lengths) + 1), lengths)
    return fl.from_rows({"t": fl.Ragged(values, np.cumsum([0, *lengths]))})


def with_labels(row):
    return {"t": row["t"], "labels": -row["t"].astype(np.int32)}


def test_several_keys_with_their_own_padding(caplog):
    rows = documents([2, 3]).map(with_labels)
    assert run(rows.pack(["t", "labels"], 4, pad_value={"labels": -100}))[1] == {
        "t": [2, 0, 0, 0],
        "labels": [-2, -100, -100, -100],
        "segment_ids": [1, 0, 0, 0],
        "positions": [0, 0, 0, 0],
    }
    assert not caplog.text
    run(rows.pack("t", 4))
    assert caplog.text.count("pack drops 'labels'") == 1


def test_keys_of_unequal_lengths_name_the_record():
    rows = fl.from_rows([{"a": [1], "b": [1]}, {"a": [1, 2], "b": [1]}])
    _, error = until_error(rows.pack(["a", "b"], 4))
    assert (error.record, error.key) == (1, "b")


@pytest.mark.parametrize("seed", range(20))
def test_overlapping_rows_are_windows_of_all_the_values(seed):
    rng = np.random.default_rng(seed)
    lengths, length = rng.integers(0, 12, 9), int(rng.integers(2, 7))
    overlap = int(rng.integers(length))
    values = np.repeat(np.arange(1, 10), lengths).tolist()
    rows = assert_resumes(documents(lengths).pack("t", length, overlap=overlap))
    starts = range(0, len(values) - overlap, length - overlap)
    assert [row["t"] for row in rows] == [
        (values[i : i + length] + [0] * length)[:length] for i in starts
    ]
    for row in rows:
        ranks = {0: 0} | {value: i + 1 for i, value in enumerate(sorted(set(row["t"]) - {0}))}
        assert row["segment_ids"] == [ranks[value] for value in row["t"]]


def test_whole_packing_fills_its_rows_and_splits_only_what_it_must():
    lengths = np.random.default_rng(0).lognormal(np.log(300), 1, 20_000).astype(int)
    rows = np.concatenate(
        [one["t"] for one in documents(lengths).pack("t", 2048, whole=True).batch(500)]
    )
    assert (rows > 0).mean() > 0.97
    assert (np.bincount(rows.ravel())[1:] == lengths).all()
    rows_of_each = np.bincount(np.concatenate([np.unique(row) for row in rows]))[1:]
    assert (rows_of_each == -(-lengths // 2048)).all()


def test_whole_packing_resumes_with_all_its_rows_open():
    lengths = np.random.default_rng(1).integers(0, 130, 3000)
    assert (
        len(assert_resumes(documents(lengths).pack("t", 100, whole=True).select("t"), every=97))
        > 1900
    )


def test_a_row_leaves_after_ten_thousand_inputs():
    rows = run(documents([3] + [4] * 10_010).pack("t", 4, whole=True))
    assert [row["t"][0] for row in rows].index(1) == 9999


@pytest.mark.parametrize(
    "options",
    [
        {"overlap": 4},
        {"overlap": 1, "whole": True},
        {"pad_value": {"other": 1}},
        {"key": []},
        {"key": ["t", "positions"]},
    ],
)
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        documents([1]).pack(**{"key": "t", "length": 4, **options})


@pytest.mark.parametrize(
    ("too_long", "expected"),
    [
        ("split", [[1, 2], [3, 4, 5], [6], [7, 8, 9]]),
        ("trim", [[1, 2], [3, 4, 5], [7, 8, 9]]),
        ("drop", [[1, 2], [7, 8, 9]]),
    ],
)
def test_sequences_that_are_longer_than_a_row(too_long, expected):
    rows = fl.from_rows([{"a": one, "b": one} for one in ([1, 2], [3, 4, 5, 6], [7, 8, 9])])
    packed = list(rows.pack(["a", "b"], 3, whole=True, too_long=too_long))
    for key in "ab":
        segments = [row[key][row["segment_ids"] == i].tolist() for row in packed for i in (1, 2)]
        assert sorted(filter(None, segments)) == expected


def test_too_long_needs_whole():
    with pytest.raises(ValueError, match="whole=True"):
        fl.from_rows([{"a": [1]}]).pack("a", 3, too_long="trim")
