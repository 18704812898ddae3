"""What a step away from the plain `clicks` pipeline costs, in CPU time for each record.

python bench/cliffs.py
"""

import logging
import tempfile
import time

import numpy as np

import feedline as fl
from feedline import ops

RECORDS, BATCH, BATCHES, ROUNDS = 8192, 1024, 200, 21
INT = fl.FixedLenFeature([], "int64")


def write_clicks(folder, name, bad_every=None):
    rng = np.random.default_rng(0)
    with fl.TFRecordWriter(path := f"{folder}/{name}") as writer:
        for i, ids in enumerate(rng.integers(0, 1 << 24, (RECORDS, 40))):
            features = {f"id_{k}": one for k, one in enumerate(ids)}
            writer.write(
                {**features, "id_7": b"?"} if bad_every and i % bad_every == 0 else features
            )
    return path


def clicks(path, ragged=False):
    spec = {f"id_{k}": INT for k in range(40)}
    if ragged:
        spec["id_0"] = fl.VarLenFeature("int64")
    return fl.read_tfrecords(path, num_epochs=None, seed=0).parse_example(spec)


def pipelines(folder):
    """Each name's pipeline, and the plain one that it is set against."""
    path, damaged = write_clicks(folder, "sound"), write_clicks(folder, "damaged", 1000)
    fixed, ragged = clicks(path), clicks(path, ragged=True)
    return {
        "skip_errors": (fixed.skip_errors(), fixed),
        "skip_errors, 1 bad in 1,000": (clicks(damaged).skip_errors(None), fixed),
        "skip_errors, then a pool": (fixed.skip_errors().shuffle(10_000), fixed.shuffle(10_000)),
        "Cast on one key": (fixed.map(ops.Cast("int32"), key="id_0"), fixed),
        "Cast on a ragged key": (ragged.map(ops.Cast("int32"), key="id_0"), ragged),
        "PadOrTrim on a ragged key": (ragged.map(ops.PadOrTrim(2), key="id_0"), ragged),
        "Window on a ragged key": (ragged.map(ops.Window(1), key="id_0"), ragged),
        "mix of 2": (fl.mix([fixed] * 2), fixed),
        "mix of 20": (fl.mix([fixed] * 20), fixed),
        "mix of 200": (fl.mix([fixed] * 200), fixed),
        "mix of 2, each with skip_errors": (fl.mix([fixed.skip_errors()] * 2), fixed),
    }


def nanoseconds_for_a_record(feed):
    start = time.process_time_ns()
    for _ in range(BATCHES):
        next(feed)
    time.sleep(0.02)  # until it has refilled, so that no work falls into the other's turn
    return (time.process_time_ns() - start) / (BATCHES * BATCH)


def compare(changed, plain):
    """The two take turns, so that both meet the same noise. Gives both costs and their ratio."""
    with (
        changed.batch(BATCH).start(num_threads=1) as first,
        plain.batch(BATCH).start(num_threads=1) as second,
    ):
        rounds = np.array(
            [list(map(nanoseconds_for_a_record, (first, second))) for _ in range(ROUNDS)]
        )
    return (*np.median(rounds, axis=0), np.median(rounds[:, 0] / rounds[:, 1]))


def scalar_ratio():
    numbers = {str(i): np.float32(i) for i in range(16)}
    rows = fl.slice_input_producer(np.arange(20_000), num_epochs=1)

    def seconds(values):
        start = time.process_time()
        for _ in rows.map(lambda _: values).batch(100).start(num_threads=1):
            pass
        return time.process_time() - start

    floats = {key: float(value) for key, value in numbers.items()}
    return min(seconds(numbers) for _ in range(5)) / min(seconds(floats) for _ in range(5))


def main():
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        for name, pair in pipelines(folder).items():
            changed, plain, ratio = compare(*pair)
            print(f"{name:34} {changed:6.0f} ns against {plain:4.0f}: {ratio:.2f}")
    print(f"{'NumPy scalars against floats':34} {scalar_ratio():.2f}")


if __name__ == "__main__":
    main()
