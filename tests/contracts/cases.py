"""A use of every source and every stage. A new one must be added here, or a test fails."""

import chains
import numpy as np
from chains import SPEC
from support import ROOT, write

import feedline as fl

COUNT = 33  # as in the TFDS folder
TWICE = {"num_epochs": 2, "shuffle": True, "seed": 1}
ROWS = [{"id": i, "tokens": np.full(i % 5, i)} for i in range(COUNT)]
PARTS = [ROWS[:13], ROWS[13:20], ROWS[20:21], ROWS[21:]]


def tfrecords(folder):
    return [write(f"{folder}/{i}.tfrecord", part) for i, part in enumerate(PARTS)]


def sequence_examples(folder):
    def encode(row):
        context = fl.Features(
            feature={"id": fl.Feature(int64_list=fl.Int64List(value=[row["id"]]))}
        )
        return fl.SequenceExample(context=context).SerializeToString()

    return write(f"{folder}/sequences", map(encode, ROWS))


def filled_queue():
    queue = fl.FIFOQueue(2 * COUNT, "int64", names=["id"])
    queue.enqueue_many({"id": np.tile(np.arange(COUNT), 2)})
    queue.close()
    return queue


def tfds_numbers():
    return fl.read_tfds(ROOT / "tests/data/tfds/numbers/1.0.0", "all", **TWICE)


# Each writes its files to a folder or a URL, and gives COUNT dicts with an "id", twice each.
FILE_SOURCES = {
    "read_tfrecords": lambda folder: fl.read_tfrecords(
        tfrecords(folder), cycle_length=3, **TWICE
    ).parse_example(SPEC),
    "TFRecordArray": lambda folder: fl.slice_input_producer(
        fl.TFRecordArray(tfrecords(folder)), **TWICE
    ).parse_example(SPEC),
    "parse_sequence_example": lambda folder: fl.read_tfrecords(
        sequence_examples(folder), **TWICE
    ).parse_sequence_example({"id": SPEC["id"]}),
}

# The same without files of their own.
OTHER_SOURCES = {
    "slice_input_producer": lambda _: fl.slice_input_producer({"id": np.arange(COUNT)}, **TWICE),
    "from_generator": lambda _: fl.from_generator(lambda: ROWS * 2, seed=0),
    "from_queue": lambda _: fl.from_queue(filled_queue(), seed=0),
    "read_tfds": lambda _: tfds_numbers(),
}
SOURCES = FILE_SOURCES | OTHER_SOURCES

# A queue is used up by one run, and has no state.
RUNS_ONCE = {"from_queue"}

# Each takes and gives dicts of "id" and "tokens".
STAGES = {name: lambda s, stage=stage: stage(s, 3) for name, stage in chains.STAGES.items()} | {
    "split at the batch": lambda s: s.batch(4, remainder="pad", ragged="tokens").split_batches(
        1, 2
    ),
    "split after padding": lambda s: (
        s.map(np.array, key="tokens")
        .batch(4, remainder="drop", dynamic_pad=True)
        .split_batches(1, 2)
    ),
    "lazy flat_map": lambda s: s.flat_map(lambda row: (row for _ in range(row["id"] % 3))),
}

# These drop the failure that the test of errors plants, or may never come to it.
HIDES_ERRORS = {"skip_errors", "skipped_in_pack", "skipped_in_bucket"}
