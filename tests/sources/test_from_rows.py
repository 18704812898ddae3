"""`from_rows`, `split` and `collect`."""

import collections
import pickle
import threading
from pathlib import Path

import numpy as np
import pytest
from support import ID, numbers, run, until_error, write_shards

import feedline as fl


class Squares:
    def __init__(self):
        self.calls = []

    def __len__(self):
        return 50

    def __getitem__(self, number):
        assert type(number) is int
        assert threading.current_thread() is not threading.main_thread()
        self.calls.append(number)
        return {"square": number**2, "path": Path("a/b"), "none": None}


def test_a_data_set_is_called_late_and_on_the_workers():
    data = Squares()
    rows = run(fl.from_rows(data).skip(48), num_processes=0)
    assert rows == [{"square": n**2, "path": "a/b", "none": None} for n in (48, 49)]
    assert sorted(data.calls) == [48, 49]


def test_getitems_is_used_and_its_failure_finds_the_row():
    class Many(list):
        asked = 0

        def __getitems__(self, numbers):
            Many.asked += len(numbers)
            return [self[number] for number in numbers]

        def __getitem__(self, number):
            return {"x": 1 // (number - 21)}

    rows, error = until_error(fl.from_rows(Many([{}] * 40)).batch(8), num_processes=0)
    assert (len(rows), error.__notes__) == (2, ["While feedline worked on record 21"])
    assert Many.asked >= 16


def test_columns_of_every_kind_together(tmp_path):
    records = fl.TFRecordArray(write_shards(tmp_path, [3]))
    columns = {
        "record": records,
        "uneven": [[1], [2, 3], []],
        "pair": (np.arange(3), ["a", "b", "c"]),
    }
    assert run(fl.from_rows(columns).select("uneven", "pair"))[1] == {
        "uneven": [2, 3],
        "pair": [1, "b"],
    }


def test_other_libraries_data_sets():
    torch = pytest.importorskip("torch")
    grain = pytest.importorskip("grain")
    tensors = torch.utils.data.TensorDataset(torch.arange(6).reshape(3, 2), torch.arange(3))
    assert run(fl.from_rows(torch.utils.data.Subset(tensors, [2, 0]))) == [[[4, 5], 2], [[0, 1], 0]]
    assert run(fl.from_rows(grain.MapDataset.range(4).map(lambda x: x * 2))) == [0, 2, 4, 6]


def test_weights_are_the_chances():
    stream = fl.from_rows(np.arange(4), weights=[1, 0, 3, 4], num_epochs=2000, seed=0)
    counts = collections.Counter(run(stream))
    assert len(stream) == counts.total()
    assert [counts[i] / 8000 for i in range(4)] == pytest.approx([1 / 8, 0, 3 / 8, 4 / 8], abs=0.02)


def test_repeats_come_in_pairs_with_other_draws():
    stream = fl.from_rows(np.arange(5), repeats=2, seed=0)
    assert (len(stream), run(stream)) == (10, [0, 1, 0, 1, 2, 3, 4, 2, 3, 4])
    assert len(set(run(stream.random_map(lambda _, rng: rng.random())))) == 10


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("train.tar", {}, "is a name"),
        (iter([1]), {}, "from_generator"),
        ([1, 2], {"weights": [1]}, "each of 2 rows"),
        ([1, 2], {"weights": [1, float("nan")]}, "finite"),
        ([1, 2], {"repeats": 0}, "repeats"),
    ],
)
def test_bad_arguments(rows, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fl.from_rows(rows, **options)


def test_split_gives_row_sets_of_exact_sizes():
    parts = fl.split(
        {"x": np.arange(100), "y": [{"z": i} for i in range(100)]}, [0.7, 0.2, 0.1], seed=1
    )
    assert list(map(len, parts)) == [70, 20, 10]
    rows = [row for part in pickle.loads(pickle.dumps(parts)) for row in run(fl.from_rows(part))]
    assert sorted((row["x"], row["y"]["z"]) for row in rows) == [(i, i) for i in range(100)]
    assert [row["x"] for row in rows[-10:]] == list(fl.split(np.arange(100), [0.9, 0.1], seed=1)[1])


def test_a_stream_splits_alike_in_each_epoch_and_folder(tmp_path):
    def held_out(folder, **options):
        folder.mkdir()
        stream = fl.read_tfrecords(write_shards(folder, [300, 700]), **options)
        parts = fl.split(stream.parse_example(ID).shuffle(9), [0.9, 0.1], seed=0)
        train, held = ({row["id"] for row in run(part)} for part in parts)
        assert sorted([*train, *held]) == list(range(1000))
        return held

    held = held_out(tmp_path / "a")
    assert held == held_out(tmp_path / "b", num_epochs=3, shuffle=True)
    assert 70 < len(held) < 130
    with pytest.raises(ValueError, match="cannot follow"):
        fl.split(numbers(4).batch(2), [0.5, 0.5], seed=0)


def test_collect_keeps_the_elements(tmp_path):
    stream = fl.read_tfrecords(write_shards(tmp_path, [9])).parse_example(
        {**ID, "tokens": fl.VarLenFeature("int64")}
    )
    kept = pickle.loads(pickle.dumps(stream.collect()))
    assert (len(kept), kept[-1]["id"], len(kept[2:4])) == (9, 8, 2)
    assert run(fl.from_rows(kept).batch(4)) == run(stream.batch(4))
    with pytest.raises(ValueError, match="ends"):
        numbers(3, num_epochs=None).collect()


def test_a_part_splits_again_with_the_same_seed():
    part = numbers(1000)
    for size in 500, 250, 125:
        part = fl.split(part, [0.5, 0.5], seed=0)[1]
        assert len(run(part)) == pytest.approx(size, rel=0.25)


def test_a_list_of_tuples_keeps_its_values():
    assert run(fl.from_rows([(0.5, 2**60 + 1), (0.25, 2)]).batch(2)) == [
        [[0.5, 0.25], [2**60 + 1, 2]]
    ]


@pytest.mark.parametrize("rows", [{"i": np.arange(10)}, [{"i": i} for i in range(10)]])
def test_a_row_of_a_view_is_known_by_its_number_in_the_whole(rows):
    (batch,) = run(fl.from_rows(fl.split(rows, [0.5, 0.5], seed=0)[1]).with_source().batch(5))
    assert batch["source"]["record"] == batch["i"] != list(range(5))


def test_a_plain_hugging_face_data_set_is_read_natively_and_as_it_reads_itself():
    datasets = pytest.importorskip("datasets")
    whole = datasets.Dataset.from_dict(
        {
            "id": np.arange(40, dtype=np.int32),
            "score": np.linspace(0, 1, 40, dtype=np.float32),
            "text": [f"é{i}" for i in range(40)],
            "pair": [[i, i] for i in range(40)],
            "ids": [[i] * (i % 3 + 1) for i in range(40)],
        }
    )
    train = whole.train_test_split(0.25, seed=0)["train"]
    native, listed = fl.from_rows(train), fl.from_rows(list(train))
    assert run(native.map(repr)) == list(map(repr, train))
    for shape in lambda s: s.batch(7, dynamic_pad=True), lambda s: s.select("id", "pair").batch(7):
        assert repr(list(shape(native))) == repr(list(shape(listed)))
    with native.start() as feed:
        assert not any(step.why for step in feed.stats().steps)
    train.set_transform(lambda rows: {"id": [-one for one in rows["id"]]})
    assert run(native) == list(train)
