"""Each scenario runs in a process of its own, so that a hang or a crash is a plain failure.

FEEDLINE_REPEATS sets how many times.
"""

import importlib.util
import itertools
import os
import subprocess
import sys

import lifecycle
import pytest
from support import run_python, write_shards

pytestmark = pytest.mark.slow

REPEATS = int(os.environ.get("FEEDLINE_REPEATS", 3))


def needs(*modules):
    missing = [name for name in modules if importlib.util.find_spec(name) is None]
    return pytest.mark.skipif(bool(missing), reason=f"needs {missing}")


@pytest.mark.timeout(0)
@pytest.mark.parametrize("name", lifecycle.SCENARIOS)
def test_scenario(tmp_path, name):
    command = [sys.executable, lifecycle.__file__, name, *write_shards(tmp_path, [50])]
    for _ in range(REPEATS):
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@needs("torch")
@pytest.mark.timeout(0)
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_streams_inside_data_loader_workers(tmp_path, method):
    (tmp_path / "program.py").write_text(
        """
import sys, torch, feedline as fl

class Shards(torch.utils.data.IterableDataset):
    def __init__(self, stream):
        self.stream = stream

    def __iter__(self):
        worker = torch.utils.data.get_worker_info()
        return iter(self.stream.shard(worker.id, worker.num_workers))

if __name__ == "__main__":
    records = fl.slice_input_producer(fl.TFRecordArray(sys.argv[3]), num_epochs=1, seed=0)
    stream = records.parse_example({"id": fl.FixedLenFeature([], "int64")}).map(dict)
    running = stream.start()
    loader = torch.utils.data.DataLoader(
        Shards(stream), num_workers=2, batch_size=7, multiprocessing_context=sys.argv[1]
    )
    for _ in range(int(sys.argv[2])):
        assert sorted(torch.cat([batch["id"] for batch in loader]).tolist()) == list(range(50))
"""
    )
    repeats = REPEATS if "FEEDLINE_REPEATS" in os.environ else 1
    command = [
        sys.executable,
        tmp_path / "program.py",
        method,
        str(repeats),
        *write_shards(tmp_path, [50]),
    ]
    assert subprocess.run(command, timeout=120 * repeats).returncode == 0


@needs("torch", "tensorflow")
@pytest.mark.parametrize(
    "order",
    list(itertools.permutations(["feedline", "PIL.Image", "tensorflow,torch"])),
    ids="-".join,
)
def test_each_import_order_decodes_the_same(order):
    run_python(
        """
        import importlib, io, sys
        for name in sys.argv[1].split(","):
            importlib.import_module(name)
        import feedline as fl, numpy as np, PIL.Image, tensorflow as tf, torch

        picture = PIL.Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 50, 3), "u1"))
        for kind in ("JPEG", "PNG"):
            picture.save(out := io.BytesIO(), kind)
            ours = fl.ops.DecodeImage()(out.getvalue())
            assert (ours == np.asarray(PIL.Image.open(out))).all()
            theirs = tf.io.decode_jpeg(out.getvalue(), dct_method="INTEGER_ACCURATE")
            assert (ours == theirs.numpy()).all()
            assert torch.from_numpy(ours).sum() == ours.sum()
        """,
        ",".join(order),
    )
