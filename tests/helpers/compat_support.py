"""The `tf` of the compat tests: ours, or TensorFlow's when test_compat_on_tensorflow runs them."""

import contextlib
import importlib
import os

import pytest

ON_TENSORFLOW = "FEEDLINE_TEST_ON_TENSORFLOW" in os.environ
MODULE = "tensorflow.compat.v1" if ON_TENSORFLOW else "feedline.compat.v1"

tf = importlib.import_module(MODULE)
tf.disable_v2_behavior()

differs = pytest.mark.skipif(ON_TENSORFLOW, reason="a difference listed in docs/tensorflow.md")


@contextlib.contextmanager
def running():
    """A session whose runners are at work."""
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        try:
            yield sess
        finally:
            coord.request_stop()
            coord.join(threads)


def until_the_end(fetches):
    results = []
    with running() as sess, contextlib.suppress(tf.errors.OutOfRangeError):
        while True:
            results.append(sess.run(fetches))
    return results
