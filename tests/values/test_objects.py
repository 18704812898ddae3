"""Python's objects between callables, and where they become arrays."""

import collections
import dataclasses
import datetime
import enum
import json
import pathlib
import pickle
import threading

import numpy as np
import pytest
from PIL import Image
from support import assert_resumes, numbers, plain, run, until_error

import feedline as fl
from feedline import ops
from feedline.errors import InvalidArgumentError

Point = collections.namedtuple("Point", "x y")


@dataclasses.dataclass
class Sample:
    x: object
    y: object = 0


class Colour(enum.IntEnum):
    RED = 1


class Items:
    def __init__(self, get, count=4):
        self.get, self.count = get, count

    def __len__(self):
        return self.count

    def __getitem__(self, number):
        return self.get(number)


def first(stream, **options):
    with stream.start(**options) as feed:
        return next(feed)


def batch_of(*rows, **options):
    return first(fl.from_rows(list(rows)).batch(len(rows), **options))


def palette_image():
    image = Image.new("P", (2, 2), 1)
    image.putpalette([0, 0, 0, 255, 0, 0])
    return image


OBJECTS = [
    *(None, True, 3, 2**70, 0.5, 1j, "é", "\ud800", b"\xff", bytearray(b"a"), Colour.RED),
    *([], [[]], [1, 2], [1, 0.5], [True], [[1], [2, 3]], [[1.0], [2.0]], ["a"], [1, None]),
    *((1, [2]), {"a": {"b": [{"c": None}]}}, {1: 2}, {1, 2}, range(3), Point(1, [2])),
    *(Sample([1]), collections.OrderedDict(a=1), collections.UserDict(a=[1])),
    *(pathlib.Path("a"), datetime.date(2020, 1, 2), np.float32(1), np.str_("a"), np.array(1)),
    *(np.arange(3), np.array(["a"]), np.array([1], ">i4"), np.ma.masked_equal([1, 2], 1)),
]


@pytest.mark.parametrize("processes", [None, 1])
def test_a_callable_gets_what_the_one_before_it_gave(processes, workers):
    made = numbers(len(OBJECTS), seed=0).map(lambda number: OBJECTS[number])
    passed = made.filter(lambda _: True).flat_map(lambda one: [one]).skip_errors().shard(0, 1)
    seen = fl.mix([passed]).map(lambda one: ascii((type(one), one)))
    assert run(workers(seen), num_processes=processes) == [ascii((type(x), x)) for x in OBJECTS]


def test_the_rows_of_a_list_stay_lists_and_columns_stay_arrays():
    assert run(fl.from_rows([[1, 2], [3, 4]]).map(lambda ids: ids + [0])) == [[1, 2, 0], [3, 4, 0]]  # noqa: RUF005
    assert run(fl.from_rows([1, 0.5]).map(repr)) == ["1", "0.5"]
    assert first(fl.from_rows({"a": [[1]]}).map(lambda row: type(row["a"]).__name__)) == "ndarray"
    cast = fl.from_rows([{"a": [1], "b": [2]}]).map(ops.Cast("int64"), key="a")
    assert run(cast.map(lambda row: [type(one).__name__ for one in row.values()])) == [
        ["ndarray", "list"]
    ]


@pytest.mark.parametrize("processes", [0, None])
def test_a_change_in_place_reaches_neither_the_source_nor_another_element(processes, workers):
    stored = {
        "list": [0],
        "array": np.zeros(2),
        "sample": Sample([0]),
        "image": Image.new("L", (1, 1)),
    }

    def change(row):
        row["list"][0] += 1
        row["array"] += 1
        row["sample"].x[0] += 1
        row["image"].putpixel((0, 0), row["image"].getpixel((0, 0)) + 1)
        return [row["list"][0], row["array"][0], row["sample"].x[0], row["image"].getpixel((0, 0))]

    sources = [
        fl.from_rows([stored] * 4),
        fl.from_rows(Items(lambda _: stored)),
        fl.from_generator(lambda: [stored] * 4),
        numbers(4).map(lambda _: stored),
        numbers(1).flat_map(lambda _: [stored] * 4),
    ]
    for source in sources:
        assert run(workers(source.map(change)), num_processes=processes) == [[1] * 4] * 4


@pytest.mark.parametrize("processes", [0, None])
def test_what_cannot_be_pickled_passes_between_adjacent_callables(processes, workers):
    def locked(number):
        return {"lock": threading.Lock(), "n": number}

    for source in fl.from_rows(Items(locked), seed=0), numbers(4, seed=0).map(locked):
        for stream in (
            source.shuffle(2).map(lambda row: row["n"]),
            source.map(lambda lock: lock.locked(), key="lock").map(lambda row: row["n"]),
            source.flat_map(lambda row: [row["n"]]),
        ):
            assert sorted(run(workers(stream), num_processes=processes)) == [0, 1, 2, 3]
        _, error = until_error(workers(source.filter(bool)), num_processes=processes)
        assert "key 'lock'" in str(error)
        assert "cannot be pickled" in str(error)


def test_a_local_class_comes_back_as_itself_and_unchanged(workers):
    @dataclasses.dataclass
    class Local:
        number: int

        def method(self):
            return self.number

    method = Local.method
    got = list(workers(fl.from_rows(Items(Local)).filter(lambda one: one.method() > 1)))
    assert got == [Local(2), Local(3)]
    assert Local.method is method


def test_the_end_of_a_stream_converts_only_what_is_an_array_by_nature():
    torch = pytest.importorskip("torch")
    stay = [None, Sample(1), Point(1, 2), [{"a": 1}], [[1], [2, 3]], {1}, {1: 2}, [1, None]]
    become = [1, [1, 2], [0.5, 1], torch.ones(2), Image.new("L", (1, 1)), palette_image(), range(2)]
    for then in lambda s: s, lambda s: s.filter(lambda _: True):
        assert list(then(fl.from_generator(lambda: stay))) == stay
        arrays = list(then(fl.from_generator(lambda: become)))
        assert all(isinstance(one, np.ndarray | np.generic) for one in arrays)
        assert plain(arrays) == [1, [1, 2], [0.5, 1], [1, 1], [[0]], [[1, 1], [1, 1]], [0, 1]]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([Sample(1, 2), Sample(3, 4)], {"x": [1, 3], "y": [2, 4]}),
        ([Point(1, 2)], {"x": [1], "y": [2]}),
        ([np.array((1, 2.5), [("a", "i4"), ("b", "f4")])[()]], {"a": [1], "b": [2.5]}),
        ([[np.zeros(1, "f4"), 7], [np.ones(1, "f4"), 8]], [[[0], [1]], [7, 8]]),
        ([{"o": [{"a": 1}, {"a": 2}]}, {"o": [{"a": 3}]}], {"o": {"a": [[1, 2], [3]]}}),
        ([{"a": [1, 2]}, {"a": [0.5, 1]}], {"a": [[1, 2], [0.5, 1]]}),
        ([{"a": np.float32(0.5)}, {"a": 1}], {"a": [0.5, 1]}),
        ([{"a": "x"}, {"a": None}], {"a": ["x", ""]}),
        ([{"a": None, "b": 1}, {"a": None, "b": 2}], {"a": None, "b": [1, 2]}),
        ([{"a": [[1], [2, 3]]}, {"a": [[4], [5]]}], {"a": [[[1], [2, 3]], [[4], [5]]]}),
        ([{"t": np.datetime64(5, "s")}], {"t": [5]}),
        ([{"p": pathlib.Path("a")}], {"p": ["a"]}),
        ([{"c": Colour.RED}], {"c": [1]}),
    ],
)
def test_a_batch_converts_its_rows_whenever_that_is_done(rows, expected):
    source = fl.from_rows(Items(rows.__getitem__, len(rows)))
    for stream in source, source.filter(lambda _: True):
        assert run(stream.batch(len(rows)), num_processes=0) == [expected]


@pytest.mark.parametrize("processes", [0, 1])
@pytest.mark.parametrize("hold", [lambda time: time, lambda time: [time]])
def test_times_of_different_units_are_not_batched_as_counts(hold, processes):
    times = fl.from_rows(["2024-01-01", "2024-01-02", "2024-01-02T10:00"])
    rows = times.map(lambda text: {"t": hold(np.datetime64(text))})
    assert np.ravel(run(rows.take(2).batch(2))[0]["t"]).tolist() == [19723, 19724]
    for stream in rows, rows.filter(len):
        _, error = until_error(stream.batch(3), num_processes=processes)
        assert all(word in str(error) for word in ("key 't'", "record 2", "units")), error


def test_none_and_masked_values_are_nan_among_floats():
    assert np.isnan(batch_of({"a": 0.5}, {"a": None}, {"a": 1})["a"]).tolist() == [0, 1, 0]
    assert np.isnan(batch_of({"a": np.ma.masked_equal([1.0, 2], 1)})["a"]).tolist() == [[1, 0]]


def test_the_rows_of_frames_and_tables_keep_their_names_and_numbers():
    pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    columns = {"id": [2**60 + 1], "score": [0.5]}
    for table in pd.DataFrame(columns), pa.table(columns):
        assert plain(batch_of({"t": table})) == {"t": {"id": [[2**60 + 1]], "score": [[0.5]]}}
    assert plain(batch_of({"t": pd.Series({"a": 1.5})})) == {"t": {"a": [1.5]}}


@pytest.mark.parametrize(
    "bad", [None, object(), {1, 2}, 2**53 + 1, "a", [np.zeros((1, 2)), np.zeros((2, 1))]]
)
def test_what_cannot_be_batched_names_the_key_the_record_and_collate(bad):
    good = 1 if bad is None else 0.5
    _, error = until_error(fl.from_rows([{"a": good}, {"a": bad}]).batch(2))
    assert all(word in str(error) for word in ("key 'a'", "record 1", "collate")), error


@pytest.mark.parametrize("is_late", [False, True])
def test_an_image_op_takes_colours_and_a_mask_labels(is_late):
    rows = fl.from_rows([{"image": palette_image(), "mask": palette_image()}])
    cropped = rows.map(ops.CenterCrop(1), key="image", follow={"mask": ops.Mask()})
    assert run(cropped.map(dict) if is_late else cropped) == [
        {"image": [[[255, 0, 0]]], "mask": [[1]]}
    ]
    assert ops.CenterCrop(1)(palette_image()).tolist() == [[[255, 0, 0]]]


def test_an_op_takes_each_of_a_list_of_images():
    sizes = [[(8, 4), (3, 9)], [], [(5, 5)]]
    rows = [{"images": [Image.new("RGB", size) for size in some]} for some in sizes]
    resized = fl.from_rows(rows).map(ops.RandomFlip(), key="images")
    batch = first(resized.map(ops.Resize((2, 2)), key="images").batch(3, ragged="images"))
    assert batch["images"].values.shape == (3, 2, 2, 3)
    assert batch["images"].row_splits.tolist() == [0, 2, 2, 3]


def test_keys_lead_into_objects():
    rows = fl.from_rows([Sample(collections.UserDict(a=[1], b=None), [{"c": 1}, {"c": 2}])])
    assert run(rows.select("x/a", "y/c")) == [{"x": {"a": [1]}, "y": {"c": [1, 2]}}]
    assert run(rows.rename({"z": "x"}).select("z/b")) == [{"z": {"b": None}}]
    for stream in rows, rows.map(lambda row: row):
        assert first(stream.map(len, key="y/c"))["y"] == {"c": 2}
        with pytest.raises(InvalidArgumentError, match="no such key") as raised:
            first(stream.map(len, key="z"))
        assert (raised.value.key, raised.value.record) == ("z", 0)


def test_into_keeps_the_old_value():
    rows = fl.from_rows([{"a": [1, 2], "m": [{"r": "x"}]}])
    stream = rows.map(ops.Length(), key=["a", "m"], into=["n", "turns"]).map(len, into="keys")
    assert run(stream) == [{"a": [1, 2], "m": [{"r": "x"}], "n": 2, "turns": 1, "keys": 4}]
    with pytest.raises(ValueError, match="one new key for each"):
        rows.map(len, key=["a", "m"], into="n")


def test_collected_objects_survive_a_pickle():
    rows = [{"a": None, "b": Sample(i)} for i in range(3)]
    assert list(pickle.loads(pickle.dumps(fl.from_rows(rows).collect()))) == rows


def test_json_and_parquet_give_the_objects_of_their_libraries(tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    rows = [{"chat": [{"text": "é"}] * i, "score": i or None, "ids": [i]} for i in range(5)]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet", row_group_size=2)
    for stream in (
        fl.read_lines(tmp_path / "a.jsonl").parse_json(),
        fl.read_parquet(tmp_path / "a.parquet", objects=True),
    ):
        assert assert_resumes(stream.map(repr)) == list(map(repr, rows))
        assert [row["source"]["record"] for row in stream.with_source()] == list(range(5))


ROWS = [Sample([i] * (i % 3 + 1)) for i in range(12)]


def firsts(rows):
    assert all(type(row) is Sample and type(row.x) is list for row in rows)
    return {"ids": [row.x[0] for row in rows]}


def test_collate_gets_the_rows_and_its_result_stays_as_it_is():
    assert list(fl.from_rows(ROWS).batch(5, collate=list)) == [ROWS[:5], ROWS[5:10], ROWS[10:]]
    assert first(fl.from_rows(ROWS).batch(2, collate=firsts).map(dict))["ids"] == [0, 1]


@pytest.mark.parametrize(
    "batches",
    [
        lambda rows: rows.batch(8, remainder="pad", collate=firsts).take(2),
        lambda rows: rows.bucket_by_length("x", [2], 4, remainder="drop", collate=firsts).map(dict),
        lambda rows: fl.lanes(
            lambda i, n: rows.shard(i, n).batch(2, remainder="drop", collate=firsts), 2
        ),
    ],
)
def test_collate_gets_the_rows_of_its_rank(batches):
    whole = batches(fl.from_rows(ROWS, seed=0))
    left, right = (assert_resumes(whole.split_batches(rank, 2)) for rank in (0, 1))
    joined = [{key: a[key] + b[key] for key in a} for a, b in zip(left, right, strict=True)]
    assert joined == run(whole) != []


def test_collate_refuses_what_it_would_ignore():
    for padding in {"dynamic_pad": True}, {"pad_value": 1}, {"ragged": "x"}, {"pad_side": "left"}:
        with pytest.raises(ValueError, match="collate joins the rows itself"):
            fl.from_rows(ROWS).batch(2, collate=list, **padding)
    with pytest.raises(TypeError, match="'valid'"):
        first(fl.from_rows(ROWS).batch(2, remainder="pad", collate=list))


def test_an_empty_list_goes_with_lists_of_dicts_and_of_images():
    rows = {"t": []}, {"t": [{"box": [1, 2], "name": "a"}]}
    assert plain(batch_of(*rows)) == {"t": {"box": [[], [[1, 2]]], "name": [[], ["a"]]}}
    assert len(list(fl.from_rows(list(rows)).bucket_by_length("t", [1], 2))) == 2
    images = fl.from_rows([{"i": []}]).map(ops.Resize(2), ops.Transpose((2, 0, 1)), key="i")
    assert run(images) == [{"i": []}]


def test_none_is_an_error_where_nothing_stands_for_it():
    for rows in [None, None], [{"a": [1, None]}] * 2:
        with pytest.raises((TypeError, InvalidArgumentError), match=r"None.*collate"):
            batch_of(*rows)


def test_the_parts_of_a_list_and_a_list_of_handles_reach_a_callable():
    assert run(fl.from_rows(fl.split([[1, 2]] * 4, [0.25, 0.75], seed=0)[0]).map(repr)) == [
        "[1, 2]"
    ]
    assert run(fl.from_rows([{"lock": threading.Lock(), "x": 1}]).map(len)) == [2]


def test_an_error_of_collate_names_the_rows():
    _, error = until_error(fl.from_rows(ROWS).skip(4).batch(3, collate=lambda rows: 1 // 0))
    assert type(error) is ZeroDivisionError
    assert "record 4" in error.__notes__[0]
