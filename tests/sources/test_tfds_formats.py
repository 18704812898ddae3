"""`read_tfds` against tensorflow-datasets itself: its three file formats, and its images."""

import functools
import io
import json
import pickle
import runpy
import shutil
import types
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import ROOT, assert_resumes, run, until_error
from tfds_values import assert_same, ids

import feedline as fl

tfds = pytest.importorskip("tensorflow_datasets")
pytest.importorskip("tensorflow")


@pytest.fixture(scope="module")
def make():
    return types.SimpleNamespace(**runpy.run_path(ROOT / "tests/data/tfds/make.py"))


@pytest.fixture(scope="module", params=["array_record", "parquet"])
def file_format(request):
    pytest.importorskip({"parquet": "pyarrow"}.get(request.param, request.param))
    return request.param


@pytest.fixture(scope="module")
def numbers(make, file_format, tmp_path_factory):
    splits = {"train": range(25), "test": range(100, 108)}
    root = tmp_path_factory.mktemp(file_format)
    return make.prepare("numbers", make.NUMBERS, splits, 4, root, file_format)


@pytest.fixture(scope="module")
def everything(make, tmp_path_factory):
    """The same examples in any format."""
    table = {key: (one, functools.cache(value)) for key, (one, value) in make.EVERYTHING.items()}

    @functools.cache
    def prepare(file_format):
        root = tmp_path_factory.mktemp(file_format)
        return make.prepare("everything", table, {"train": range(3)}, 1, root, file_format)

    return prepare


def test_every_feature_is_as_tfds_reads_it(make, everything, file_format):
    described = [make.described(one) for one in make.read(everything("tfrecord"), "train")]
    expected = json.loads(json.dumps(described, default=bytes.decode))
    examples = fl.read_tfds(everything(file_format).data_dir, "train", decode_images=True)
    for example, wanted in zip(examples, expected, strict=True):
        assert_same(example, wanted)


def test_slices_are_those_of_tfds(make, numbers):
    for split in make.SPLITS:
        count = numbers.info.splits[split].num_examples
        stream = fl.read_tfds(numbers.data_dir, split)
        assert len(stream) == count
        if numbers.info.file_format.value == "parquet":  # whose data source takes no slices
            expected = make.ids(numbers, split)
        else:
            expected = [one["id"] for one in numbers.as_data_source(split)] if count else []
        assert ids(stream) == expected, split


@pytest.mark.parametrize("count", [2, 7])
def test_shards_cover_a_slice_once(numbers, count):
    shards = [fl.read_tfds(numbers.data_dir, "train[2:]", shard=(i, count)) for i in range(count)]
    assert sorted(i for shard in shards for i in ids(shard)) == list(range(2, 25))


def test_resumes_and_pickles(numbers):
    stream = fl.read_tfds(numbers.data_dir, "train[2:-2]", num_epochs=2, shuffle=True, seed=1)
    assert assert_resumes(stream, every=3) == run(pickle.loads(pickle.dumps(stream)))


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b"other"])
def test_a_damaged_shard_is_named(numbers, damage, tmp_path):
    folder = shutil.copytree(numbers.data_dir, tmp_path / "copy")
    (shard,) = folder.glob("*-train.*-00001-of-*")
    shard.write_bytes(damage(shard.read_bytes()))
    examples, error = until_error(fl.read_tfds(folder, "train"))
    assert len(examples) == numbers.info.splits["train"].shard_lengths[0]
    assert isinstance(error, fl.errors.DataLossError | fl.errors.InvalidArgumentError), repr(error)
    assert error.path == str(shard)


def test_behind_a_url(numbers, file_format):
    pytest.importorskip("fsspec")
    url = Path(numbers.data_dir).as_uri()
    if file_format == "parquet":
        assert ids(fl.read_tfds(url, "test")) == list(range(100, 108))
    else:
        with pytest.raises(fl.errors.InvalidArgumentError, match="local folder"):
            fl.read_tfds(url, "test")


def test_palettes_and_gray_are_those_of_tfds(make, tmp_path):
    small = np.random.default_rng(0).integers(0, 256, (4, 4, 3), np.uint8)
    picture = Image.fromarray(small).resize((32, 32))

    def image(channels, format, mode, **options):
        picture.convert(mode).save(file := io.BytesIO(), format, **options)
        shape = (None, None, channels)
        return tfds.features.Image(shape=shape), lambda _: io.BytesIO(file.getvalue())

    table = {
        f"{format}_{mode}_{channels}": image(channels, format, mode)
        for format, modes in (("PNG", ["P", "L", "RGB", "RGBA"]), ("JPEG", ["L", "RGB"]))
        for mode in modes
        for channels in (None, 1, 3)
    }
    table["transparent"] = image(None, "PNG", "P", transparency=0)
    builder = make.prepare("images", table, {"train": [0]}, 1, tmp_path)
    (expected,) = make.read(builder, "train").as_numpy_iterator()
    (got,) = fl.read_tfds(builder.data_dir, "train", decode_images=True)
    for key, pixels in expected.items():
        assert got[key].shape == pixels.shape, key
        # TensorFlow decodes a JPEG with the fast, inexact transform.
        assert abs(got[key].astype(int) - pixels).max() <= (5 if "JPEG" in key else 0), key


def test_boxes_keep_their_format(make, tmp_path):
    box = np.float32([10, 20, 30, 40])
    feature = tfds.features.BBoxFeature(bbox_format="XYWH")
    builder = make.prepare("boxes", {"box": (feature, lambda _: box)}, {"train": [0]}, 1, tmp_path)
    (expected,) = make.read(builder, "train").as_numpy_iterator()
    assert run(fl.read_tfds(builder.data_dir, "train")) == [{"box": expected["box"].tolist()}]
    assert expected["box"].tolist() == box.tolist()
