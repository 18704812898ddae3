"""The recipe of examples/data/robot.py against the same in tf.data, and the memory of its pool.

The episodes are made up: 40 steps, each with two 128 x 128 JPEG frames, a state and an action.
"""

import io
import itertools
import json
import multiprocessing
import runpy
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import feedline as fl

RECIPE = runpy.run_path(str(Path(__file__).resolve().parent.parent / "examples/data/robot.py"))
CAMERAS = ["image", "wrist_image"]
WEIGHTS = [0.75, 0.25]
EPISODES, STEPS, SHARDS = 64, 40, 4
BATCH, TIMED_POOL, BATCHES, ROUNDS = 128, 5000, 30, 5
LARGE_POOL = 100_000


def frame(rng):
    coarse = Image.fromarray(rng.integers(0, 256, (12, 12, 3), np.uint8)).resize((128, 128))
    pixels = np.asarray(coarse) + rng.normal(0, 3, (128, 128, 1))
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def write_data_set(folder, rng):
    def feature(name, **content):
        return {"type": f"tensorflow_datasets.{name}", "content": content}

    vector = feature("Tensor", shape=[7], dtype="float32")
    images = dict.fromkeys(CAMERAS, feature("Image", shape=[128, 128, 3], dtype="uint8"))
    observation = feature("FeaturesDict", state=vector, **images)
    step = feature("FeaturesDict", action=vector, observation=observation)
    features = feature("FeaturesDict", steps=feature("Dataset", feature=step, length=None))
    info = {
        "name": "arm",
        "splits": [{"name": "train", "shardLengths": [EPISODES // SHARDS] * SHARDS}],
    }
    folder.mkdir()
    (folder / "features.json").write_text(json.dumps(features))
    (folder / "dataset_info.json").write_text(json.dumps(info))
    frames = np.array([frame(rng) for _ in range(200)], object)
    with fl.ShardedWriter(folder / "arm-train.tfrecord", num_shards=SHARDS) as writer:
        for _ in range(EPISODES):
            seen = {camera: rng.choice(frames, STEPS) for camera in CAMERAS}
            seen["state"] = rng.normal(size=(STEPS, 7))
            writer.write({"steps": {"action": rng.normal(size=(STEPS, 7)), "observation": seen}})
    return str(folder)


def with_tf_data(folders):
    """The frames have the recipe's size already, so this side is spared the resize."""
    import tensorflow as tf

    vector = tf.io.FixedLenSequenceFeature([7], tf.float32, allow_missing=True)
    frames = tf.io.FixedLenSequenceFeature([], tf.string, allow_missing=True)
    seen = {"state": vector, **dict.fromkeys(CAMERAS, frames)}
    spec = {"steps/action": vector, **{f"steps/observation/{k}": v for k, v in seen.items()}}

    def window(values, first, stop):
        length = tf.shape(values)[0]
        at = tf.range(length)[:, None] + tf.range(first, stop)
        return tf.gather(values, tf.clip_by_value(at, 0, length - 1))

    def episode(record):
        parsed = tf.io.parse_single_example(record, spec)
        arm, gripper = tf.split(parsed["steps/action"], [6, 1], axis=1)
        actions = tf.concat([tf.clip_by_value(arm, -1, 1), tf.cast(gripper > 0.5, tf.float32)], 1)
        past = {k: window(parsed[f"steps/observation/{k}"], 1 - RECIPE["HISTORY"], 1) for k in seen}
        return {"action": window(actions, 0, RECIPE["HORIZON"]), "observation": past}

    def decode(step):
        for camera in CAMERAS:
            files = tf.unstack(step["observation"][camera], RECIPE["HISTORY"])
            step["observation"][camera] = tf.stack([tf.io.decode_jpeg(one, 3) for one in files])
        return step

    auto = tf.data.AUTOTUNE
    sources = [
        tf.data.TFRecordDataset(fl.match_filenames_once(f"{one}/*record*"), num_parallel_reads=auto)
        .repeat()
        .map(episode, auto)
        .unbatch()
        for one in folders
    ]
    mixed = tf.data.Dataset.sample_from_datasets(sources, WEIGHTS).shuffle(TIMED_POOL)
    return mixed.map(decode, auto).batch(BATCH).prefetch(auto)


def steps_per_second(batches):
    running = iter(batches)
    for _ in itertools.islice(running, 5):
        pass
    start = time.perf_counter()
    for _ in itertools.islice(running, BATCHES):
        pass
    return BATCHES * BATCH / (time.perf_counter() - start)


def resident_bytes():
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) * 1024


def pool_bytes(folders):
    """The growth of the process once the pool is full, and three pools of steps later."""
    sources = [RECIPE["steps"](folder, CAMERAS, seed) for seed, folder in enumerate(folders)]
    before = resident_bytes()
    with fl.mix(sources, WEIGHTS).shuffle(LARGE_POOL).batch(BATCH).start() as feed:
        next(feed)
        full = resident_bytes() - before
        for _ in itertools.islice(feed, 3 * LARGE_POOL // BATCH):
            pass
        return full, resident_bytes() - before


def report_memory(folders):
    stored = sum(path.stat().st_size for one in folders for path in Path(one).glob("*record*"))
    encoded = LARGE_POOL * stored / (len(folders) * EPISODES * STEPS)
    with multiprocessing.get_context("spawn").Pool(1) as fresh:
        full, later = fresh.apply(pool_bytes, [folders])
    print(f"{LARGE_POOL:,} steps are {encoded / 1e6:.0f} MB in the files")
    print(f"  the pool, once full: {full / 1e6:.0f} MB, {full / encoded:.2f}x")
    # Neighbours leave the pool apart, so in time many steps alone hold the frames of their history.
    windows = encoded * RECIPE["HISTORY"]
    print(
        f"  three pools later: {later / 1e6:.0f} MB, {later / encoded:.2f}x, "
        f"or {later / windows:.2f}x the encoded frames in its windows"
    )


def report_speed(folders):
    sides = RECIPE["batches"](folders, WEIGHTS, CAMERAS, TIMED_POOL, BATCH), with_tf_data(folders)
    rounds = [list(map(steps_per_second, sides)) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"{ours:,.0f} steps/s against {theirs:,.0f} for tf.data, {ours / theirs:.2f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rng = np.random.default_rng(0)
        data_sets = [write_data_set(Path(scratch, name), rng) for name in "ab"]
        report_memory(data_sets)
        report_speed(data_sets)
