"""TensorFlow reads what feedline writes, and the other way round."""

import importlib.util
import pickle

import numpy as np
import pytest
from support import plain, run_python, write

import feedline as fl

if importlib.util.find_spec("tensorflow") is None:
    pytest.skip("TensorFlow is not installed", allow_module_level=True)

ROWS = [{"id": [-i, 2**62], "x": [i / 4] * i, "name": [b"\0" * i, b""]} for i in range(1, 300)]
KINDS = ("", "GZIP", "ZLIB")
TENSORS = [
    *(
        np.arange(6).reshape(2, 3).astype(kind)
        for kind in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
    ),
    np.array([[b"a", b""], [b"\0", b"d"]], dtype=object),
    np.zeros((0, 3), "f4"),
    np.float32(1.5),
    np.int64(-7),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exchange")
    for kind in KINDS:
        write(folder / f"ours{kind}", ROWS, kind)
    (folder / "tensors").write_bytes(pickle.dumps(TENSORS))
    run_python(
        """
        import pickle, sys
        import tensorflow as tf

        spec = {"id": tf.int64, "x": tf.float32, "name": tf.string}
        spec = {key: tf.io.RaggedFeature(dtype) for key, dtype in spec.items()}
        out = {}
        for kind in ("", "GZIP", "ZLIB"):
            records = list(tf.data.TFRecordDataset(f"ours{kind}", kind).as_numpy_iterator())
            out[kind] = {k: v.to_list() for k, v in tf.io.parse_example(records, spec).items()}
            with tf.io.TFRecordWriter(f"theirs{kind}", kind) as writer:
                for record in records:
                    writer.write(tf.train.Example.FromString(record).SerializeToString())
        tensors = pickle.load(open("tensors", "rb"))
        out["raw"] = [tf.io.serialize_tensor(one).numpy() for one in tensors]
        out["listed"] = [
            tf.make_tensor_proto(one.ravel()[-1:], shape=one.shape).SerializeToString()
            for one in tensors[:12]
        ]
        out["bfloat16"] = tf.io.serialize_tensor(tf.constant([1.5, -2], tf.bfloat16)).numpy()
        pickle.dump(out, open("read", "wb"))
        """,
        cwd=folder,
    )
    return folder


@pytest.fixture(scope="module")
def theirs(folder):
    return pickle.loads((folder / "read").read_bytes())


@pytest.mark.parametrize("kind", KINDS)
def test_tensorflow_reads_our_files(theirs, kind):
    assert theirs[kind] == {key: [row[key] for row in ROWS] for key in ROWS[0]}


@pytest.mark.parametrize("kind", KINDS)
def test_we_read_its_files(folder, kind):
    assert plain(list(fl.read_tfrecords(folder / f"theirs{kind}").parse_example())) == ROWS


def test_serialised_tensors(theirs):
    for message, tensor in zip(theirs["raw"], TENSORS, strict=True):
        np.testing.assert_array_equal(fl.ops.DecodeTensor()(message), tensor, strict=True)
    for message, tensor in zip(theirs["listed"], TENSORS, strict=False):
        expected = np.full_like(tensor, tensor.ravel()[-1])
        np.testing.assert_array_equal(
            fl.ops.DecodeTensor(tensor.dtype)(message), expected, strict=True
        )
    assert plain(fl.ops.DecodeTensor("float32")(theirs["bfloat16"])) == [1.5, -2]
    with pytest.raises(fl.errors.InvalidArgumentError, match="holds bool, but int32"):
        fl.ops.DecodeTensor("int32")(theirs["raw"][0])
