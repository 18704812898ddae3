"""`read_tfds` against what tensorflow-datasets read from the folders that it wrote."""

import gzip
import json
import pickle
import shutil
import zlib

import numpy as np
import pytest
from support import REAL, ROOT, assert_resumes, plain, run, until_error, write
from tfds_values import assert_same, ids

import feedline as fl

DATA = ROOT / "tests" / "data" / "tfds"
EVERYTHING = DATA / "everything" / "1.0.0"
NUMBERS = DATA / "numbers" / "1.0.0"
EXPECTED = json.loads(gzip.decompress((DATA / "expected.json.gz").read_bytes()))
CLASSES = "tensorflow_datasets.core.features."


def edited(tmp_path, source, name, change):
    folder = shutil.copytree(source, tmp_path / "copy")
    (folder / name).write_text(json.dumps(change(json.loads((folder / name).read_text()))))
    return folder


def old(name, **content):
    return {"type": CLASSES + name, "content": content}


def data_set(folder, features, *records):
    """With a `features.json` of the old form."""
    (folder / "features.json").write_text(json.dumps(old("features_dict.FeaturesDict", **features)))
    info = {"name": "d", "splits": [{"name": "train", "shardLengths": [str(len(records))]}]}
    (folder / "dataset_info.json").write_text(json.dumps(info))
    write(folder / "d-train.tfrecord-00000-of-00001", records)
    return folder


def tensor(shape, dtype="uint8", **more):
    return old("feature.Tensor", shape=shape, dtype=dtype, **more)


def with_text_content(feature):
    return {**feature, "content": json.dumps(feature["content"])}


@pytest.mark.parametrize(
    "form",
    [
        lambda current: current,
        lambda _: EXPECTED["middle_form"],
        lambda _: with_text_content(EXPECTED["middle_form"]),
    ],
    ids=["current", "middle", "middle as text"],
)
def test_values_equal_those_of_tfds(tmp_path, form):
    folder = edited(tmp_path, EVERYTHING, "features.json", form)
    examples = list(fl.read_tfds(folder, "train", decode_images=True))
    for example, expected in zip(examples, EXPECTED["examples"], strict=True):
        assert_same(example, expected)


def test_the_old_form(tmp_path):
    features = {
        "image": old("image_feature.Image", shape=[None, None, 3], dtype="uint8"),
        "label": old("class_label_feature.ClassLabel", num_classes=2),
        "pair": old("translation_feature.Translation", languages=["en", "de"]),
        "unknown_middle": tensor([2, None, 3], "int32"),
        "video": old("video_feature.Video", shape=[None, 4, 4, 3], encoding_format="png"),
        "three": old("sequence_feature.Sequence", feature=tensor([2], "int16"), length=3),
    }
    description = old("features_dict.FeaturesDict", **features)
    folder = edited(tmp_path, EVERYTHING, "features.json", lambda _: description)
    examples = fl.read_tfds(folder, "train", decode_images=True)
    for example, expected in zip(examples, EXPECTED["examples"], strict=True):
        assert_same(example, {key: expected[key] for key in features})


@pytest.mark.parametrize("split", EXPECTED["splits"])
def test_slices_equal_those_of_tfds(split):
    stream = fl.read_tfds(NUMBERS, split)
    assert ids(stream) == EXPECTED["splits"][split]
    assert len(stream) == len(EXPECTED["splits"][split])


@pytest.mark.parametrize(
    "split",
    [
        "val",
        "",
        "all[:1]",
        "train[:26]",
        "train[:101%]",
        "train[3]",
        "train[1:2:3]",
        "train[1.5:]",
        "train[9shard]",
        "train[1%:2shard]",
        "train+",
    ],
)
def test_a_wrong_split_is_refused(split):
    with pytest.raises(ValueError, match="split"):
        fl.read_tfds(NUMBERS, split)


def test_select_keeps_subtrees_and_images_stay_encoded():
    stream = fl.read_tfds(EVERYTHING, "train", select=["image", "steps/observation/image"])
    example = run(stream)[1]
    assert example["image"].startswith(b"\x89PNG")
    assert example.keys() == {"image", "steps"}
    assert [frame[:4] for frame in example["steps"]["observation"].pop("image")] == [b"\x89PNG"] * 2
    assert example["steps"] == {"observation": {}}
    with pytest.raises(ValueError, match=r"'imag'.*'image/name'"):
        fl.read_tfds(EVERYTHING, "train", select="imag")


def test_batches_have_the_declared_dtypes():
    batch = next(iter(fl.read_tfds(NUMBERS, "train").batch(3)))
    assert plain(batch) == {"even": [True, False, True], "id": [0, 1, 2]}
    assert (batch["even"].dtype, batch["id"].dtype) == (bool, np.int32)


@pytest.mark.parametrize("count", [2, 7])
def test_shards_cover_a_slice_once(count):
    shards = [fl.read_tfds(NUMBERS, "train[2:]", shard=(i, count)) for i in range(count)]
    assert sorted(i for shard in shards for i in ids(shard)) == list(range(2, 25))
    assert [len(shard) for shard in shards] == [len(ids(shard)) for shard in shards]


def test_resumes_and_pickles_and_refuses_the_state_of_another_slice():
    options = {"num_epochs": 2, "shuffle": True, "seed": 1}
    stream = fl.read_tfds(NUMBERS, "train[2:-2]", **options)
    assert assert_resumes(stream, every=5) == run(pickle.loads(pickle.dumps(stream)))
    with stream.start() as feed, pytest.raises(fl.errors.FailedPreconditionError, match="3:-2"):
        fl.read_tfds(NUMBERS, "train[3:-2]", **options).start(state=feed.state_dict())


def test_a_folder_behind_a_url():
    pytest.importorskip("fsspec")
    assert ids(fl.read_tfds(NUMBERS.as_uri(), "test")) == EXPECTED["splits"]["test"]


def test_a_wrong_folder_or_format_says_what_to_do(tmp_path):
    with pytest.raises(fl.errors.NotFoundError, match=r"try .*numbers/1\.0\.0"):
        fl.read_tfds(NUMBERS.parent, "train")
    folder = edited(
        tmp_path, NUMBERS, "dataset_info.json", lambda i: {**i, "fileFormat": "riegeli"}
    )
    with pytest.raises(fl.errors.InvalidArgumentError, match="'riegeli'"):
        fl.read_tfds(folder, "train")


def test_an_incomplete_folder_says_what_can_be_read(tmp_path):
    folder = shutil.copytree(NUMBERS, tmp_path / "copy")
    for shard in folder.glob("*train*0000[23]-of-*"):
        shard.unlink()
    with pytest.raises(fl.errors.NotFoundError, match=r"00002-of-00004.*lacks 2 of its 4"):
        fl.read_tfds(folder, "train")
    assert ids(fl.read_tfds(folder, "train[:2shard]")) == EXPECTED["splits"]["train[:2shard]"]
    (folder / "features.json").unlink()
    with pytest.raises(fl.errors.NotFoundError, match=r"features\.json.*read_tfrecords"):
        fl.read_tfds(folder, "test")


def test_a_split_without_shard_lengths_is_not_taken_for_an_empty_one(tmp_path):
    splits = [{"name": "train", "numShards": "4", "statistics": {"numExamples": "25"}}]
    folder = edited(tmp_path, NUMBERS, "dataset_info.json", lambda i: {**i, "splits": splits})
    with pytest.raises(fl.errors.InvalidArgumentError, match=r"no shardLengths.*read_tfrecords"):
        fl.read_tfds(folder, "train")


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        ({"type": "mine.Mesh", "content": {}}, "'mine.Mesh' is unknown"),
        (old("text_feature.Text", use_encoder=True), "encoder"),
        (tensor([2], "complex64"), "complex64"),
        (tensor([2**30, 2**30]), "limit"),
        (tensor([2**30], optional=True), "limit"),
        (tensor([1] * 9), "9 axes"),
        (tensor([-2]), "at least -1"),
        (tensor([None, None]), "no encoding"),
        (old("feature.Tensor"), "lacks 'dtype'"),
        (7, "got int"),
    ],
)
def test_select_gets_round_a_feature_that_cannot_be_read(tmp_path, feature, message):
    data_set(tmp_path, {"odd": feature, "id": tensor([])}, {"id": 3})
    with pytest.raises(fl.errors.InvalidArgumentError, match=f"key 'odd'.*{message}.*select"):
        fl.read_tfds(tmp_path, "train")
    assert ids(fl.read_tfds(tmp_path, "train", select="id")) == [3]


@pytest.mark.parametrize(
    ("dtype", "encoding", "stored"),
    [
        ("bfloat16", "bytes", b"\x80\x3f\x00\x40"),
        ("bfloat16", "none", [1.0, 2.0]),
        ("complex64", "zlib", zlib.compress(np.complex64([1, 2]).tobytes())),
    ],
)
def test_bfloat16_and_complex_tensors(tmp_path, dtype, encoding, stored):
    pytest.importorskip("ml_dtypes")
    data_set(tmp_path, {"x": tensor([2], dtype, encoding=encoding)}, {"x": stored})
    (got,) = fl.read_tfds(tmp_path, "train")
    assert (got["x"].dtype.name, got["x"].tolist()) == (dtype, [1, 2])


def nested(feature):
    inner = old("sequence_feature.Sequence", feature=feature, length=None)
    return old("sequence_feature.Sequence", feature=inner, length=None)


@pytest.mark.parametrize(
    ("feature", "record", "message"),
    [
        (tensor([2**39]), {"x": [1, 2]}, "2 values do not fit"),
        (tensor([3], "int16", encoding="bytes"), {"x": b"12345"}, "5 bytes"),
        (tensor([4], encoding="zlib"), {"x": zlib.compress(bytes(10**6))}, "more than its shape"),
        (tensor([4], encoding="zlib"), {"x": zlib.compress(bytes(4))[:-1]}, "whole zlib stream"),
        (tensor([2**39], encoding="zlib"), {"x": zlib.compress(b"")}, "2 GiB"),
        (tensor([None] * 2, encoding="bytes"), {"x/shape": [2**50] * 2, "x/value": b"a"}, "shape"),
        (tensor([None] * 2, encoding="bytes"), {"x/shape": [-1, 1], "x/value": b"a"}, "shape"),
        (nested(tensor([])), {"x/ragged_flat_values": 1, "x/ragged_row_lengths_0": [2, -1]}, "add"),
    ],
)
def test_a_record_that_does_not_fit_is_refused_with_its_place(tmp_path, feature, record, message):
    with pytest.raises(fl.errors.Error, match=f"record 0, offset 0, key 'x'.*{message}"):
        run(fl.read_tfds(data_set(tmp_path, {"x": feature}, record), "train"))


def sequence(feature, length=None):
    return old("sequence_feature.Sequence", feature=feature, length=length)


def dictionary(**features):
    return old("features_dict.FeaturesDict", **features)


def test_a_wrong_width_shows_as_another_number_of_steps(tmp_path):
    steps = sequence(dictionary(reward=tensor([]), state=tensor([7])))
    features = {"steps": steps, "other": sequence(tensor([]))}
    good = {"steps/reward": [0] * 8, "steps/state": [0] * 56, "other": [1]}
    stream = fl.read_tfds(
        data_set(tmp_path, features, good, good | {"steps/reward": [0] * 7}), "train"
    )
    examples, error = until_error(stream)
    assert examples[0]["other"] == [1]
    assert (error.record, error.key) == (1, "steps/state")
    assert "8 steps, but 'steps/reward' of the same sequence has 7" in str(error)


def ragged(key, values, lengths):
    return {f"{key}/ragged_flat_values": values, f"{key}/ragged_row_lengths_0": lengths}


def test_inner_sequences_must_agree_only_where_they_are_the_same(tmp_path):
    a, b = tensor([]), tensor([])
    record = ragged("x/a", [1, 2, 3], [1, 2]) | ragged("x/b", [1, 2, 3], [2, 1])
    data_set(tmp_path, {"x": sequence(dictionary(a=sequence(a), b=sequence(b)))}, record)
    assert run(fl.read_tfds(tmp_path, "train")) == [{"x": {"a": [[1], [2, 3]], "b": [[1, 2], [3]]}}]
    data_set(tmp_path, {"x": nested(dictionary(a=a, b=b))}, record)
    with pytest.raises(fl.errors.InvalidArgumentError, match=r"'x/b'.*differ in length.*'x/a'"):
        run(fl.read_tfds(tmp_path, "train"))


def test_a_sequence_of_fixed_length_inside_steps_is_ragged_and_can_be_windowed(tmp_path):
    features = {"x": sequence(sequence(tensor([]), 2))}
    data_set(tmp_path, features, *(ragged("x", [1, 2, 3, 4], n) for n in ([2, 2], [1, 3])))
    episodes = fl.read_tfds(tmp_path, "train")
    assert isinstance(next(iter(episodes))["x"], fl.Ragged)
    windows, error = until_error(episodes.map(fl.ops.Window(1, 0), key="x"))
    assert windows == [{"x": [[[1, 2], [1, 2]], [[1, 2], [3, 4]]]}]
    assert "key 'x': expected an array or equally long lists" in str(error)


@pytest.mark.skipif(not REAL.exists(), reason="needs the real files")
def test_the_bridge_sample_is_shorter_than_its_metadata_says():
    episodes, error = until_error(fl.read_tfds(REAL / "bridge_dataset" / "1.0.0", "train"))
    assert [np.shape(episode["steps"]["action"]) for episode in episodes] == [(10, 7)] * 10
    assert isinstance(error, fl.errors.DataLossError)
    assert "holds 10 records, but dataset_info.json says 25; read_tfrecords" in str(error)
