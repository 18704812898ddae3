"""Measure one system on one workload and print a JSON line.

    python measure.py SYSTEM WORKLOAD DIR [--seconds S]

Every system checks CRCs where it can, shuffles, batches and hands arrays to Python.
Each is set up as its own performance guide advises. docs/performance.md describes the work.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Workload:
    features: dict[str, tuple[list[int], str]]
    batch: int
    shuffle: int


LABEL = {"label": ([], "int64")}
IMAGE = {"image": ([], "string"), **LABEL}
CLICKS = {
    **{f"dense_{i}": ([], "float32") for i in range(13)},
    **{f"sparse_{i}": ([], "int64") for i in range(26)},
    **LABEL,
}
TOKENS = {"input_ids": ([512], "int64"), **LABEL}
WORKLOADS = {
    "jpeg": Workload(IMAGE, 64, 500),
    "clicks": Workload(CLICKS, 1024, 10_000),
    "tokens": Workload(TOKENS, 256, 10_000),
    "tokens_gzip": Workload(TOKENS, 256, 10_000),
    "raw": Workload(IMAGE, 256, 10_000),
    "slices": Workload({}, 256, 0),
    "clicks_any_order": Workload(CLICKS, 1024, 10_000),
    "megabyte": Workload({"signal": ([262_144], "float32"), **LABEL}, 8, 32),
}


def arrays() -> dict[str, Any]:
    import numpy as np

    rng = np.random.default_rng(0)
    return {"image": rng.random((60_000, 784), np.float32), "label": rng.integers(0, 10, 60_000)}


def feedline(name: str, work: Workload, files: list[str]) -> Iterable[Any]:
    import feedline as fl

    if name == "slices":
        return fl.slice_input_producer(arrays(), seed=0).batch(work.batch)
    spec = {key: fl.FixedLenFeature(shape, dtype) for key, (shape, dtype) in work.features.items()}
    stream = fl.string_input_producer(files, seed=0).read(fl.TFRecordReader(), cycle_length=4)
    stream = stream.parse_example(spec)
    if name == "raw":
        stream = stream.map(fl.ops.DecodeRaw("uint8", (32, 32, 3)), key="image")
    if name == "jpeg":
        ops = (
            fl.ops.DecodeImage(channels=3),
            fl.ops.RandomResizedCrop((224, 224)),
            fl.ops.RandomFlip(),
        )
        stream = stream.map(*ops, key="image")
    return stream.shuffle_batch(work.batch, min_after_dequeue=work.shuffle)


def tf_augment(tf: Any, data: Any) -> Any:
    begin, size, _ = tf.image.sample_distorted_bounding_box(
        tf.io.extract_jpeg_shape(data),
        tf.zeros([0, 0, 4]),
        min_object_covered=0,
        area_range=(0.08, 1.0),
        use_image_if_no_bounding_boxes=True,
    )
    image = tf.io.decode_and_crop_jpeg(data, tf.concat([begin[:2], size[:2]], 0), channels=3)
    return tf.image.random_flip_left_right(tf.cast(tf.image.resize(image, (224, 224)), tf.uint8))


def tf_data(name: str, work: Workload, files: list[str]) -> Iterable[Any]:
    import tensorflow as tf

    auto = tf.data.AUTOTUNE
    if name == "slices":
        data = {key: tf.constant(value) for key, value in arrays().items()}
        order = tf.data.Dataset.range(60_000).shuffle(60_000).repeat().batch(work.batch)
        rows = order.map(lambda i: {key: tf.gather(value, i) for key, value in data.items()}, auto)
        return rows.prefetch(auto).as_numpy_iterator()
    spec = {
        key: tf.io.FixedLenFeature(shape, dtype) for key, (shape, dtype) in work.features.items()
    }
    compression = "GZIP" if name.endswith("gzip") else ""

    def parse(records: Any) -> Any:
        row = tf.io.parse_example(records, spec)
        if name == "raw":
            row["image"] = tf.reshape(tf.io.decode_raw(row["image"], tf.uint8), (-1, 32, 32, 3))
        if name == "jpeg":
            row["image"] = tf_augment(tf, row["image"])
        return row

    # Sequential interleave beats parallel interleave on small records when cores are few.
    names = tf.data.Dataset.from_tensor_slices(files).shuffle(len(files)).repeat()
    records = names.interleave(lambda f: tf.data.TFRecordDataset(f, compression), 4).shuffle(
        work.shuffle
    )
    rows = (
        records.map(parse, auto).batch(work.batch)
        if name == "jpeg"
        else records.batch(work.batch).map(parse, auto)
    )
    return rows.prefetch(auto).as_numpy_iterator()


def tf_queues(name: str, work: Workload, files: list[str]) -> Iterator[Any]:
    import tensorflow.compat.v1 as tf

    tf.disable_v2_behavior()
    if name == "slices":
        row = dict(
            zip(
                ("image", "label"),
                tf.train.slice_input_producer(list(arrays().values())),
                strict=False,
            )
        )
        batch = tf.train.batch(row, work.batch, CORES, 4 * work.batch)
    else:
        spec = {
            key: tf.FixedLenFeature(shape, dtype) for key, (shape, dtype) in work.features.items()
        }
        reader = tf.TFRecordReader(
            options=tf.io.TFRecordOptions("GZIP" if name.endswith("gzip") else "")
        )
        names, many = tf.train.string_input_producer(files), name != "jpeg"
        if many:
            row = tf.parse_example(reader.read_up_to(names, work.batch)[1], spec)
        else:
            row = tf.parse_single_example(reader.read(names)[1], spec)
            row["image"] = tf_augment(tf, row["image"])
        if name == "raw":
            row["image"] = tf.reshape(tf.decode_raw(row["image"], tf.uint8), (-1, 32, 32, 3))
        capacity = work.shuffle + 4 * work.batch
        batch = tf.train.shuffle_batch(
            row, work.batch, capacity, work.shuffle, CORES, enqueue_many=many
        )
    session = tf.Session()
    tf.train.start_queue_runners(session, tf.train.Coordinator())
    while True:
        yield session.run(batch)


def torch_loader(name: str, work: Workload, files: list[str]) -> Iterator[Any]:
    """DataLoader over the `tfrecord` package, which checks no CRC."""
    import torch
    from tfrecord.torch.dataset import TFRecordDataset
    from torch.utils.data import DataLoader, IterableDataset, TensorDataset, get_worker_info
    from torchvision.io import ImageReadMode, decode_jpeg
    from torchvision.transforms import v2

    augment = v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()])
    kinds = {"string": "byte", "int64": "int", "float32": "float"}
    spec = {key: kinds[dtype] for key, (_, dtype) in work.features.items()}

    class Shards(IterableDataset):
        def __iter__(self) -> Iterator[Any]:
            compression = "gzip" if name.endswith("gzip") else None
            while True:
                for file in files[get_worker_info().id :: CORES]:
                    shuffle = work.shuffle // len(files)
                    for row in TFRecordDataset(
                        file, None, spec, shuffle, compression_type=compression
                    ):
                        if "image" in row:
                            data = torch.frombuffer(bytearray(row["image"]), dtype=torch.uint8)
                            is_jpeg = name == "jpeg"
                            row["image"] = (
                                augment(decode_jpeg(data, ImageReadMode.RGB)) if is_jpeg else data
                            )
                        yield row

    if name == "slices":
        tensors = TensorDataset(*map(torch.from_numpy, arrays().values()))
        while True:
            for image, label in DataLoader(tensors, work.batch, shuffle=True, drop_last=True):
                yield {"image": image, "label": label}
    yield from DataLoader(Shards(), work.batch, num_workers=CORES)


def dali(name: str, work: Workload, files: list[str]) -> Iterator[Any]:
    """DALI's CPU operators. Its reader needs an index file per shard and checks no CRC."""
    from nvidia.dali import fn, pipeline_def, tfrecord

    indexes = [f"{Path(file).parent}/index-{i}" for i, file in enumerate(files)]
    for file, index in zip(files, indexes, strict=False):
        if not Path(index).exists():
            subprocess.run(
                [sys.executable, Path(sys.executable).with_name("tfrecord2idx"), file, index],
                check=True,
            )
    kinds = {
        "string": (tfrecord.string, ""),
        "int64": (tfrecord.int64, 0),
        "float32": (tfrecord.float32, 0.0),
    }
    spec = {
        key: tfrecord.FixedLenFeature(shape, *kinds[dtype])
        for key, (shape, dtype) in work.features.items()
    }

    @pipeline_def(batch_size=work.batch, num_threads=CORES, device_id=None)
    def graph() -> Any:
        row = fn.readers.tfrecord(
            path=files,
            index_path=indexes,
            features=spec,
            random_shuffle=True,
            initial_fill=work.shuffle,
        )
        if name == "jpeg":
            crop = fn.decoders.image_random_crop(
                row["image"], device="cpu", random_area=[0.08, 1.0]
            )
            row["image"] = fn.flip(
                fn.resize(crop, size=(224, 224)), horizontal=fn.random.coin_flip()
            )
        return tuple(row[key] for key in spec)

    pipeline = graph()
    pipeline.build()
    while True:
        yield {key: value.as_array() for key, value in zip(spec, pipeline.run(), strict=False)}


def rows_in(files: list[str], work: Workload) -> Iterator[dict[str, Any]]:
    """For peers that get a copy of the data in a format of their own."""
    from tfrecord.reader import tfrecord_loader

    for file in files:
        yield from tfrecord_loader(file, None, list(work.features))


def torchvision_augment(data: bytes) -> Any:
    import torch
    from torchvision.io import ImageReadMode, decode_jpeg
    from torchvision.transforms import v2

    image = decode_jpeg(torch.frombuffer(bytearray(data), dtype=torch.uint8), ImageReadMode.RGB)
    return v2.RandomHorizontalFlip()(v2.RandomResizedCrop(224)(image))


def litdata(name: str, work: Workload, files: list[str]) -> Iterator[Any]:
    """From its own chunks, which have no CRC. Tokens are stored without their labels."""
    os.environ["LITDATA_DISABLE_VERSION_CHECK"] = "1"
    import litdata as ld
    import torch
    from litdata.streaming import Cache, TokensLoader

    is_jpeg, folder = name == "jpeg", Path(files[0]).parent / "litdata"
    loader = None if is_jpeg else TokensLoader(block_size=512)
    if not (folder / "index.json").exists():
        folder.mkdir(exist_ok=True)
        cache = Cache(str(folder), chunk_bytes="8MB", item_loader=loader)
        for number, row in enumerate(rows_in(files, work)):
            cache[number] = (
                {"image": bytes(row["image"]), "label": int(row["label"][0])}
                if is_jpeg
                else torch.tensor(row["input_ids"])
            )
        cache.done()
        cache.merge()

    def prepare(row: Any) -> Any:
        return {**row, "image": torchvision_augment(row["image"])} if is_jpeg else row

    rows = ld.StreamingDataset(str(folder), shuffle=True, item_loader=loader, transform=prepare)
    # Workers pay only for decoding: tokens come faster without them.
    workers = {"num_workers": CORES, "persistent_workers": True} if is_jpeg else {}
    batches = ld.StreamingDataLoader(rows, batch_size=work.batch, **workers)
    while True:
        yield from (batch if is_jpeg else {"label": batch} for batch in batches)


def ray_data(name: str, work: Workload, files: list[str]) -> Iterator[Any]:
    """From a copy in Parquet, which it reads faster than TFRecords, on a cluster of one node."""
    sys.path.append(str(Path(__file__).parents[2] / "tests/helpers"))
    import local_ray
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet
    import ray.data

    copies = [f"{Path(file).parent}/parquet-{i}" for i, file in enumerate(files)]
    for file, copy in zip(files, copies, strict=True):
        if not Path(copy).exists():
            rows = rows_in([file], work)
            plain = [{"image": bytes(row["image"]), "label": row["label"][0]} for row in rows]
            pa.parquet.write_table(pa.Table.from_pylist(plain), copy, compression="none")

    def prepare(rows: dict[str, Any]) -> dict[str, Any]:
        return {**rows, "image": np.stack([torchvision_augment(one) for one in rows["image"]])}

    with local_ray.cluster(num_cpus=CORES, object_store_memory=10**9):
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = False
        context.target_max_block_size = 8 << 20  # or batches come in bursts longer than the timing
        epochs = ray.data.read_parquet(copies * 50, shuffle="files", file_extensions=None)
        images = epochs.map_batches(prepare, batch_size=work.batch)
        yield from images.iter_batches(
            batch_size=work.batch, local_shuffle_buffer_size=work.shuffle
        )


SYSTEMS = {
    "feedline": feedline,
    "tf.data": tf_data,
    "tf.queues": tf_queues,
    "torch": torch_loader,
    "dali": dali,
    "litdata": litdata,
    "ray": ray_data,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", choices=SYSTEMS)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--seconds", type=float, default=4)
    args = parser.parse_args()
    files = sorted(map(str, (args.dir / args.workload).glob("data.*")))

    launched = time.perf_counter()
    batches = iter(SYSTEMS[args.system](args.workload, WORKLOADS[args.workload], files))
    next(batches)
    first_batch = time.perf_counter() - launched

    def rate(seconds: float) -> float:
        start, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < seconds:
            count += len(next(batches)["label"])
        return count / elapsed

    rate(args.seconds / 2)  # Drain what was prefetched and let autotuning settle.
    result = {
        "system": args.system,
        "workload": args.workload,
        "examples_per_s": round(rate(args.seconds)),
        "first_batch_s": round(first_batch, 2),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }
    print(json.dumps(result), flush=True)
    if args.system == "ray":
        batches.close()  # stops its cluster
    os._exit(0)  # Some peers' endless pipelines never let the interpreter exit.


if __name__ == "__main__":
    main()
