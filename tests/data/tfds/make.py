"""Writes the data sets beside this file with tensorflow-datasets, and what it reads from them.

python tests/data/tfds/make.py
"""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds

tfds.core.utils.gcs_utils._is_gcs_disabled = True

HERE = Path(__file__).parent
F = tfds.features
SPLITS = [
    *("train", "test", "all", "test + train[:3]", "train[10:-5]", "train[-7:]", "train[7:3]"),
    *("train[:10%]", "train[10%:30%]", "train[:12.5%]", "train[-14%:]", "train[50:75%]"),
    *("train[2shard]", "train[-1shard]", "train[:2shard]", "train[1shard:-1shard]"),
]
rng = np.random.default_rng(0)


def ints(*shape, dtype=np.uint8):
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def floats(*shape, dtype=np.float32):
    return rng.normal(size=shape).astype(dtype)


def tensor(shape, dtype, encoding="none", **options):
    return F.Tensor(shape=shape, dtype=dtype, encoding=encoding, **options)


def box():
    return F.BBox(*np.sort(rng.random(4)))


# Each feature, with the function that makes its value for example i.
EVERYTHING = {
    "bool": (F.Scalar(np.bool_), lambda i: i == 1),
    "int8": (tensor((2, 2), np.int8), lambda i: ints(2, 2, dtype=np.int8)),
    "uint64": (tensor((3,), np.uint64), lambda i: ints(3, dtype=np.uint64)),
    "float16": (tensor((2,), np.float16), lambda i: floats(2, dtype=np.float16)),
    "float64": (tensor((2,), np.float64), lambda i: floats(2, dtype=np.float64)),
    "unknown_middle": (tensor((2, None, 3), np.int32), lambda i: ints(2, i, 3, dtype=np.int32)),
    "strings": (tensor((None,), np.str_), lambda i: ["a", "é"][:i]),
    "raw": (tensor((None, 2), np.float64, "bytes"), lambda i: floats(i, 2, dtype=np.float64)),
    "zlib": (tensor((40, 50), np.bool_, "zlib"), lambda i: np.eye(40, 50, i, np.bool_)),
    "two_unknown": (tensor((None, None, 2), np.uint8, "zlib"), lambda i: ints(i + 1, 3, 2)),
    "optional_int": (F.Scalar(np.int32, optional=True), lambda i: i or None),
    "optional_float": (F.Scalar(np.float32, optional=True), lambda i: i / 2 or None),
    "optional_text": (F.Scalar(np.str_, optional=True), lambda i: "x" * i or None),
    "image": (F.Image(), lambda i: ints(4 + i, 5, 3)),
    "image/name": (F.Text(), lambda i: f"{i}.png"),
    "jpeg": (
        F.Image(shape=(8, 8, 3), encoding_format="jpeg"),
        lambda i: np.full((8, 8, 3), 60 * i, np.uint8),
    ),
    "gray16": (F.Image(shape=(3, 2, 1), dtype=np.uint16), lambda i: ints(3, 2, 1, dtype=np.uint16)),
    "depth": (F.Image(shape=(3, 2, 1), dtype=np.float32), lambda i: floats(3, 2, 1)),
    "mask": (F.LabeledImage(labels=["sky", "sea"], shape=(2, 2, 1)), lambda i: ints(2, 2, 1) % 2),
    "video": (F.Video((None, 4, 4, 3)), lambda i: list(ints(i + 1, 4, 4, 3))),
    "audio": (F.Audio(), lambda i: ints(3 * i + 1, dtype=np.int64)),
    "label": (F.ClassLabel(names=["cat", "dog"]), lambda i: i - 1),
    "pair": (F.Translation(["en", "de"]), lambda i: {"en": "one", "de": "eins"}),
    "versions": (
        F.TranslationVariableLanguages(["en", "fr"]),
        lambda i: {"en": "the", "fr": ["le", "la", "les"][: i + 1]},
    ),
    "objects": (
        F.Sequence({"box": F.BBoxFeature(), "crop": F.Image(shape=(2, 2, 3))}),
        lambda i: [{"box": box(), "crop": ints(2, 2, 3)} for _ in range(i)],
    ),
    "three": (F.Sequence(tensor((2,), np.int16), length=3), lambda i: ints(3, 2, dtype=np.int16)),
    "deep": (
        F.Sequence(F.Sequence(F.Sequence(np.int32))),
        lambda i: [[[1, 2], [], [3]], [], [[4]]][:i],
    ),
    "lines": (F.Sequence(F.Sequence(F.Text())), lambda i: [["a", "b"], [], ["c"]][: i + 1]),
    "steps": (
        F.Dataset(
            {
                "action": tensor((2,), np.float32),
                "observation": {
                    "cloud": tensor((None, 3), np.float32, "zlib"),
                    "grid": tensor((None, None), np.uint8, "bytes"),
                    "image": F.Image(shape=(4, 4, 3)),
                },
                "is_last": np.bool_,
            }
        ),
        lambda i: [
            {
                "action": floats(2),
                "observation": {
                    "cloud": floats(t + 1, 3),
                    "grid": ints(2, i + 1),
                    "image": ints(4, 4, 3),
                },
                "is_last": t == i,
            }
            for t in range(i + 1)
        ],
    ),
}
NUMBERS = {
    "id": (F.Scalar(np.int32), lambda i: i),
    "even": (F.Scalar(np.bool_), lambda i: i % 2 == 0),
}


def prepare(title, table, splits, num_shards, root=HERE, file_format=None):
    class Generated(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        name = title
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = F.FeaturesDict({key: feature for key, (feature, _) in table.items()})
            return tfds.core.DatasetInfo(builder=self, features=features, disable_shuffling=True)

        def _split_generators(self, _):
            return {split: self._generate_examples(numbers) for split, numbers in splits.items()}

        def _generate_examples(self, numbers):
            for i in numbers:
                yield i, {key: make(i) for key, (_, make) in table.items()}

    shutil.rmtree(root / title, ignore_errors=True)
    builder = Generated(data_dir=root, file_format=file_format)
    config = tfds.download.DownloadConfig(try_download_gcs=False, num_shards=num_shards)
    builder.download_and_prepare(download_config=config)
    shutil.rmtree(root / "downloads", ignore_errors=True)
    return builder


def read(builder, split):
    in_order = tfds.ReadConfig(interleave_cycle_length=1, try_autocache=False)
    return builder.as_dataset(split, read_config=in_order)


def described(value):
    """As JSON: a dataset is a list of steps, and an array has its dtype, shape and values."""
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    if isinstance(value, tf.data.Dataset):
        return [described(step) for step in value]
    if isinstance(value, tf.RaggedTensor):
        return {"dtype": value.dtype.name, "shape": None, "values": value.to_list()}
    values = np.asarray(value.numpy(), object if value.dtype == tf.string else None).tolist()
    return {"dtype": value.dtype.name, "shape": list(value.shape), "values": values}


def ids(builder, split):
    if builder.info.splits[split].num_examples == 0:
        return []
    return [int(example["id"]) for example in read(builder, split)]


def main():
    everything = prepare("everything", EVERYTHING, {"train": range(3)}, 1)
    numbers = prepare("numbers", NUMBERS, {"train": range(25), "test": range(100, 108)}, 4)
    expected = {
        "examples": [described(example) for example in read(everything, "train")],
        "splits": {split: ids(numbers, split) for split in SPLITS},
        "middle_form": everything.info.features.to_json(),
    }
    text = json.dumps(expected, default=bytes.decode)
    (HERE / "expected.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main()
