"""What every row set can do, shown on a `TFRecordArray`."""

import pickle

import numpy as np
import pytest
from support import assert_resumes, run, write

import feedline as fl

RECORDS = [b"%d" % i for i in range(20)]


@pytest.fixture
def records(tmp_path):
    return fl.TFRecordArray(
        [write(tmp_path / "a", RECORDS[:7]), write(tmp_path / "b", RECORDS[7:])]
    )


def once(rows):
    return fl.slice_input_producer(rows, num_epochs=1, shuffle=False)


@pytest.mark.parametrize(
    "indices",
    [
        [[3, 19, -1, 3, 0]],
        [slice(None, None, -3), [1, 0, -1], slice(1, None)],
        [np.arange(20) % 3 == 0, np.array([5, 2], np.uint8)],
        [range(4, 9), [], slice(None)],
        [slice(5, None, 2**70), [0, 0]],
    ],
)
def test_views_choose_the_rows_that_numpy_would(records, indices):
    view, expected = records, np.array(RECORDS, object)
    for index in indices:
        view, expected = view[index], expected[index]
    assert type(view) is fl.TFRecordArray
    assert list(view) == [view[np.int8(i)] for i in range(len(view))] == list(expected)
    assert list(pickle.loads(pickle.dumps(view))) == list(expected)
    assert [row for batch in run(once(view).batch(2)) for row in batch] == list(expected)


@pytest.mark.parametrize(
    ("index", "error"),
    [
        *[(index, IndexError) for index in (20, [0, 20], [-21], np.array([2**63], np.uint64))],
        *[(index, TypeError) for index in (1.0, [1.0], [[1]], (1, 2), [True, False], "a")],
    ],
)
def test_a_bad_index_is_refused(records, index, error):
    with pytest.raises(error):
        records[index]


def test_a_state_tells_views_apart(records):
    assert assert_resumes(once(records[[4, 2, 9]])) == [b"4", b"2", b"9"]
    with once(records[[4, 2, 9]]).start() as feed:
        state = feed.state_dict()
    with pytest.raises(fl.errors.FailedPreconditionError, match="another stream"):
        once(records[[4, 9, 2]]).start(state=state)


@pytest.mark.parametrize("library", ["pyarrow.table", "pandas.DataFrame", "polars.DataFrame"])
def test_a_table_is_a_matrix_only_if_that_changes_no_value(library):
    module, _, name = library.partition(".")
    table = getattr(pytest.importorskip(module), name)
    assert run(once(table({"weight": [1.5, 2.0], "id": [7, 8]}))) == [[1.5, 7], [2, 8]]
    with pytest.raises(TypeError, match="from_rows"):
        once(table({"weight": [1.5, 2.0], "id": [2**60 + 1, 8]}))
    with pytest.raises(TypeError, match="from_rows"):
        once(table({"weight": [1.5, 2.0], "name": ["a", "b"]}))
