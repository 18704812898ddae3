"""The six classic programs: on compat.v1, in today's style, and on TensorFlow itself."""

import contextlib
import io
import json
import os
import runpy

import numpy as np
import pytest
from compat_support import MODULE, ON_TENSORFLOW, tf
from PIL import Image
from programs import EXAMPLES


@pytest.fixture(params=["tf1"] if ON_TENSORFLOW else ["tf1", "queues"])
def run(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name):
        source = (EXAMPLES / request.param / name).read_text()
        program = tmp_path / "program.py"
        program.write_text(source.replace("feedline.compat.v1", MODULE))
        with tf.Graph().as_default(), contextlib.redirect_stdout(io.StringIO()) as out:
            runpy.run_path(program)
        return out.getvalue().splitlines()

    return run


def test_shuffle_queue(run):
    *values, left = run("shuffle_queue.py")
    pool = [0, 10, 6, 8]
    for value in map(int, values):
        pool[pool.index(value)] += 1
    assert (len(values), left) == (10, "left: 34")


def test_coordinator(run):
    assert run("coordinator.py") == ["stopped: 5"]


@pytest.mark.skipif(ON_TENSORFLOW, reason="there, it is a race")
def test_queue_runner_100_times(run):
    for _ in range(100):
        lines = run("queue_runner.py")
        assert len({float(line.strip("[]")) for line in lines}) == 3


def test_shards(run):
    assert run("shards.py") == ["0 0", "0 1", "0 2", "0 3", "0 4", "1 0"]
    assert os.path.getsize("data.tfrecords-00000-of-00010") == 210


def test_batches(run):
    lines = run("batches.py")
    assert lines[5::6] == ["done", "done"]
    batches = [line.removeprefix("(10, 24, 24, 3) ") for line in lines if line != "done"]
    labels = [label for batch in batches for label in json.loads(batch)]
    assert labels[:50] == list(range(25)) * 2
    assert labels[50:] != labels[:50]
    assert sorted(labels[50:]) == sorted(labels[:50])


def test_jpeg(run):
    Image.fromarray(np.arange(27, dtype=np.uint8).reshape(3, 3, 3) * 9).save("tiny.jpg")
    pixels = np.array(json.loads(*run("jpeg.py")), int)
    assert pixels.shape == (3, 3, 3)
    # TensorFlow's default is the fast, inexact transform.
    assert abs(pixels - np.array(Image.open("tiny.jpg"))).max() <= (6 if ON_TENSORFLOW else 0)
