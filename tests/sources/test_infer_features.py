import numpy as np
import pytest
from support import REAL, run, write

import feedline as fl

SEQUENCE = fl.SequenceExample(feature_lists={"feature_list": {"a": {"feature": [{}]}}})


def test_each_way_to_be_missing_gives_a_variable_length(tmp_path):
    same = {"one": 1, "three": [0.5] * 3, "never": []}
    whole = {**same, "no_key": b"a", "no_kind": 1.5, "empty": 2, "varies": [1]}
    holed = {**same, "no_kind": [], "empty": np.zeros(0, int), "varies": [1, 2]}
    path = write(tmp_path / "x", [whole, holed])
    features = fl.infer_features(path)
    assert features == {
        "one": fl.FixedLenFeature([], "int64"),
        "three": fl.FixedLenFeature([3], "float32"),
        "never": fl.VarLenFeature("string"),
        "no_key": fl.VarLenFeature("string"),
        "no_kind": fl.VarLenFeature("float32"),
        "empty": fl.VarLenFeature("int64"),
        "varies": fl.VarLenFeature("int64"),
    }
    (batch,) = run(fl.read_tfrecords(path).parse_example(features).batch(2))
    assert batch["no_kind"] == [[1.5], []]


def test_the_sample_is_limited_and_comes_from_several_files(tmp_path):
    write(tmp_path / "a", [{"a": 1}, {"late": 1}])
    write(tmp_path / "b", [{"b": 1}], "gzip")
    assert fl.infer_features(tmp_path / "*", max_records=2).keys() == {"a", "b"}


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"a": 1}, {"a": 1.5}], "key 'a'.*int64 and float32"),
        ([{"a": 1}, b"text"], "1 of 2 records are not Examples"),
        ([SEQUENCE], "parse_sequence_example"),
    ],
)
def test_what_no_spec_parses_is_refused(tmp_path, records, message):
    with pytest.raises(fl.errors.InvalidArgumentError, match=message):
        fl.infer_features(write(tmp_path / "x", records))


@pytest.mark.skipif(not REAL.exists(), reason="needs the real files")
@pytest.mark.parametrize(
    "name", ["tfx_taxi.gz", "tfx_addons_empty_label.gz", "spotify_one_hot.tfrecords"]
)
def test_the_spec_loses_no_value_of_a_real_table(name):
    records = fl.read_tfrecords(REAL / name).take(1000)
    parsed = records.parse_example(fl.infer_features(REAL / name))
    for example, raw in zip(parsed, records.parse_example(), strict=True):
        assert all(
            np.ravel(np.asarray(example[k], object)).tolist() == raw[k].tolist() for k in raw
        )


def test_a_record_that_an_inferred_spec_misses_points_to_max_records(tmp_path):
    write(tmp_path / "data", [{"a": 1, "b": 2}, {"a": 1}])
    inferred = fl.infer_features(tmp_path / "data", max_records=1)
    by_hand = {key: fl.FixedLenFeature([], "int64") for key in "ab"}
    assert inferred == by_hand
    for spec in inferred, by_hand:
        with pytest.raises(
            fl.errors.InvalidArgumentError, match=r"record 1.*'b'.*missing"
        ) as caught:
            list(fl.read_tfrecords(tmp_path / "data").parse_example(spec).batch(2))
        assert ("max_records" in str(caught.value)) == (spec is inferred)
