"""A use of every source and every stage. A new one must be added here, or a test fails."""

import json
from pathlib import Path

import chains
import fsspec
import numpy as np
import pytest
import tars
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


def put(path, data):
    with fsspec.open(path, "wb") as file:
        file.write(data)
    return path


def tar_files(folder):
    def sample(row):
        return tars.member(f"{row['id']}.cls", b"%d" % row["id"])

    return [
        put(f"{folder}/{i}.tar", tars.archive(*map(sample, part))) for i, part in enumerate(PARTS)
    ]


def json_lines(folder):
    def text(part):
        return "".join(json.dumps({"id": row["id"]}) + "\n" for row in part).encode()

    return [put(f"{folder}/{i}.jsonl", text(part)) for i, part in enumerate(PARTS)]


def csv_files(folder):
    def text(part):
        return "text,id\n" + "".join(f'"two\nlines",{row["id"]}\n' for row in part)

    return [put(f"{folder}/{i}.csv", text(part).encode()) for i, part in enumerate(PARTS)]


def arrow_table(rows):
    return pytest.importorskip("pyarrow").Table.from_pylist(rows)


def table_files(folder, kind):
    pa = pytest.importorskip("pyarrow")
    import pyarrow.parquet as pq

    def encoded(table):
        sink = pa.BufferOutputStream()
        if kind == "parquet":
            pq.write_table(table, sink, row_group_size=5)
        else:
            with pa.ipc.new_stream(sink, table.schema) as writer:
                writer.write_table(table, max_chunksize=5)
        return sink.getvalue().to_pybytes()

    return [put(f"{folder}/{i}.{kind}", encoded(arrow_table(part))) for i, part in enumerate(PARTS)]


def partitioned_table(folder):
    """Its files differ in their columns and in the type of their ids."""
    pa = pytest.importorskip("pyarrow")
    import pyarrow.parquet as pq

    for i, part in enumerate(PARTS):
        ids = pa.array([row["id"] for row in part], pa.int8() if i % 2 else pa.int64())
        table = pa.table({"weight": [0.5] * len(part), "id": ids} if i == 1 else {"id": ids})
        pq.write_table(table, sink := pa.BufferOutputStream(), row_group_size=5)
        put(f"{folder}/table/day={i}/part-0.parquet", sink.getvalue().to_pybytes())
    put(f"{folder}/table/_SUCCESS", b"")
    return fl.read_parquet(f"{folder}/table", defaults={"weight": 1}, **TWICE)


def token_windows(folder):
    path = put(f"{folder}/tokens.bin", np.arange(COUNT, dtype=np.uint16).tobytes())
    windows = fl.from_rows({"id": fl.TokenArray(path, 1, dtype="uint16")}, **TWICE)
    return windows.map(fl.ops.Reshape([]), key="id")


def image_folder(folder):
    """Each row has a class of its own."""
    for number in range(COUNT):
        (path := Path(folder, "images", f"{number:02}", "a.png")).parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_bytes(b"%d" % number)
    return fl.from_rows(fl.ImageFolder(f"{folder}/images"), **TWICE).rename({"id": "label"})


class Dataset:
    def __len__(self):
        return COUNT

    def __getitem__(self, number):
        return ROWS[number]


class DatasetOfMany(Dataset):
    def __getitems__(self, numbers):
        return [ROWS[number] for number in numbers]


def video_clips(folder):
    """Each row has a clip from a random start, which is cropped at random."""
    from videos import plain_video

    path = put(f"{folder}/clip.mp4", plain_video(9))
    rows = fl.from_rows({"id": np.arange(COUNT), "clip": [path] * COUNT}, **TWICE)
    decode = fl.ops.DecodeVideo(fl.ops.RandomClip(2, stride=3))
    return rows.map(fl.ops.ReadFile(), decode, fl.ops.RandomCrop(1), key="clip")


def listed(rows):
    return {"rows": rows}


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
    "read_webdataset": lambda folder: fl.read_webdataset(
        tar_files(folder), select={"id": "cls"}, **TWICE
    ),
    "WebDatasetArray": lambda folder: fl.from_rows(
        fl.WebDatasetArray(tar_files(folder), select={"id": "cls"}), **TWICE
    ),
    "read_lines": lambda folder: fl.read_lines(json_lines(folder), **TWICE).parse_json(
        {"id": SPEC["id"]}
    ),
    "read_parquet": lambda folder: fl.read_parquet(table_files(folder, "parquet"), **TWICE),
    "Parquet as objects": lambda folder: fl.read_parquet(
        table_files(folder, "parquet"), objects=True, **TWICE
    ),
    "partitioned Parquet": partitioned_table,
    "JSON as objects": lambda folder: fl.read_lines(json_lines(folder), **TWICE).parse_json(),
    "read_csv": lambda folder: fl.read_csv(csv_files(folder), cycle_length=3, **TWICE),
    "blocks of records": lambda folder: fl.from_rows(
        fl.TFRecordArray(tfrecords(folder)), block=4, **TWICE
    ).parse_example(SPEC),
    "Arrow streams": lambda folder: fl.read_parquet(table_files(folder, "arrow"), **TWICE),
    "TokenArray": token_windows,
}

# The same without files of records.
OTHER_SOURCES = {
    "slice_input_producer": lambda _: fl.slice_input_producer({"id": np.arange(COUNT)}, **TWICE),
    "from_generator": lambda _: fl.from_generator(lambda: ROWS * 2, seed=0),
    "from_queue": lambda _: fl.from_queue(filled_queue(), seed=0),
    "Arrow table": lambda _: fl.from_rows(arrow_table(ROWS), **TWICE),
    "list of dicts": lambda _: fl.from_rows(ROWS, **TWICE),
    "data set": lambda _: fl.from_rows(Dataset(), **TWICE),
    "data set with __getitems__": lambda _: fl.from_rows(DatasetOfMany(), **TWICE),
    "lazy array": lambda _: fl.from_rows({"id": np.arange(COUNT, dtype=">i8")}, **TWICE),
    "blocks of a data set": lambda _: fl.from_rows(Dataset(), block=5, **TWICE),
    "repeats": lambda _: fl.from_rows(ROWS, shuffle=True, seed=1, repeats=2),
    "collect": lambda _: fl.from_rows(fl.from_rows(ROWS).collect(), **TWICE),
    "video clips": video_clips,
    "read_tfds": lambda _: tfds_numbers(),
}

# These have files, but take no URL.
LOCAL_SOURCES = {"ImageFolder": image_folder}
SOURCES = FILE_SOURCES | OTHER_SOURCES | LOCAL_SOURCES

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
    "split": lambda s: fl.split(s, [0.2, 0.8], seed=0)[1],
    "with_source": lambda s: s.with_source(),
    "mix_up": lambda s: (
        s.map(
            lambda row: {"id": row["id"] % COUNT, "image": np.full((4, 4), row["id"], np.float32)}
        )
        .batch(4, remainder="drop")
        .mix_up("image", "id", num_classes=COUNT)
        .split_batches(1, 2)
    ),
    "buckets of one shape": lambda s: s.map(np.negative, key="tokens").bucket_by_length(
        "id", [20], 3, remainder="pad", pad_value={"tokens": 9}
    ),
    "left padding": lambda s: s.batch(4, dynamic_pad=True, pad_side="left"),
    "buckets by a total": lambda s: s.bucket_by_length(
        "tokens", [2.5], max_total=9, multiple_of=2, remainder="pad", pad_side="left"
    ).split_batches(1, 2),
    "trimmed in pack": lambda s: s.pack("tokens", 3, whole=True, too_long="trim"),
    "dropped in pack": lambda s: s.pack("tokens", 3, whole=True, too_long="drop"),
    "stack": lambda s: s.map(fl.ops.Hash(9), key="id", into="hash").stack(
        {"both": ["hash", "hash"]}
    ),
    "into": lambda s: s.map(fl.ops.Length(), key="tokens", into="length"),
    "collate": lambda s: s.batch(4, remainder="pad", collate=listed).split_batches(1, 2),
    "collated buckets": lambda s: s.bucket_by_length("tokens", [2], 3, collate=listed),
    "lazy flat_map": lambda s: s.flat_map(lambda row: (row for _ in range(row["id"] % 3))),
}

# These drop the failure that the test of errors plants, or may never come to it.
HIDES_ERRORS = {"skip_errors", "skipped_in_pack", "skipped_in_bucket", "skipped_in_whole"}

# The stages that can hand any object on, or their nearest forms that can.
CARRIERS = {
    name: STAGES[name]
    for name in (
        *("map", "random_map", "filter", "flat_map", "lazy flat_map", "skip_errors", "shuffle"),
        *("schedule", "concatenate", "take", "skip", "shard", "mix", "split", "with_source"),
        *("into", "collated buckets"),
    )
} | {
    "keys": lambda s: s.rename({"old": "object"}).select("old", "text").rename({"object": "old"}),
    "zip": lambda s: fl.zip_streams({"a": s, "b": s.skip(3)}),
    "collate": lambda s: s.batch(4, remainder="drop", collate=list).split_batches(1, 2),
    "lanes": lambda s: fl.lanes(lambda i, count: s.shuffle(2).batch(3, collate=list), 2),
}
