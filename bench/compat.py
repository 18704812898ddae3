"""The classic programs on `feedline.compat.v1` against TensorFlow, imports not counted.

The two programs are short, so their loops are also timed by themselves, once they are running.
"""

import contextlib
import io
import os
import statistics
import tempfile
import time
from pathlib import Path

import tensorflow.compat.v1

import feedline.compat.v1

PROGRAMS = Path(__file__).resolve().parent.parent / "examples" / "tf1"
ROUNDS = 5


def whole_program(name):
    def run(tf, module):
        source = (PROGRAMS / name).read_text().replace("feedline.compat.v1", module)
        # TensorFlow's `join` polls once a second, which says nothing about its pipeline.
        source = source.replace("coord.join(threads)", "[thread.join() for thread in threads]")
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            exec(source, {})
        return time.perf_counter() - start

    return run


def loop(name, fetch, steps):
    def run(tf, module):
        source = (PROGRAMS / name).read_text().replace("feedline.compat.v1", module)
        graph = source.partition("with tf.Session()")[0].replace("num_epochs=2", "num_epochs=None")
        exec(graph, names := {})
        with tf.Session() as sess:
            sess.run(tf.local_variables_initializer())
            coord = tf.train.Coordinator()
            threads = tf.train.start_queue_runners(sess, coord)
            sess.run(names[fetch])
            start = time.perf_counter()
            for _ in range(steps):
                sess.run(names[fetch])
            elapsed = time.perf_counter() - start
            coord.request_stop()
            for thread in threads:
                thread.join()
        return elapsed

    return run


def compare(name, run):
    def seconds(tf, module):
        with tf.Graph().as_default():
            return run(tf, module)

    sides = (
        (feedline.compat.v1, "feedline.compat.v1"),
        (tensorflow.compat.v1, "tensorflow.compat.v1"),
    )
    rounds = [[seconds(*side) for side in sides] for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"{name}: {ours * 1000:.0f} ms against {theirs * 1000:.0f} ms, {theirs / ours:.1f}x")


if __name__ == "__main__":
    tensorflow.compat.v1.disable_v2_behavior()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        compare("shards.py", whole_program("shards.py"))
        compare("shards.py, 2,000 reads", loop("shards.py", "example", 2000))
        compare("batches.py", whole_program("batches.py"))
        compare("batches.py, 200 batches", loop("batches.py", "shuffled", 200))
