"""Whether memory, threads and descriptors stay flat: python bench/soak.py [MINUTES]

One feed runs throughout, on images of mixed sizes with a Python callable, while others are started
and dropped. It exits with 1 if a count in the last quarter is 5% above that in the second.
"""

import io
import logging
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import feedline as fl

FEATURES = {"image": fl.FixedLenFeature([], "string"), "label": fl.FixedLenFeature([], "int64")}


def write_images(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for shard in range(8):
        with fl.TFRecordWriter(folder / str(shard), "gzip" if shard % 2 else None) as writer:
            for label in range(25):
                size = np.exp(rng.uniform(np.log(16), np.log(2000), 2)).astype(int)
                picture = Image.fromarray(rng.integers(0, 256, (9, 9, 3), np.uint8))
                picture.resize(tuple(size)).save(
                    out := io.BytesIO(), "JPEG" if label % 5 else "PNG"
                )
                writer.write({"image": out.getvalue() if label else b"no image", "label": label})


def counts() -> dict[str, float]:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return {
        "resident MB": pages * os.sysconf("SC_PAGE_SIZE") / 1e6,
        "threads": len(os.listdir("/proc/self/task")),
        "descriptors": len(os.listdir("/proc/self/fd")),
    }


def main(folder: Path, minutes: float) -> bool:
    write_images(folder)
    batches = (
        fl.read_tfrecords(folder / "*", num_epochs=None, shuffle=True)
        .parse_example(FEATURES)
        .shuffle(100)
        .map(fl.ops.DecodeImage(), fl.ops.RandomResizedCrop(128), np.flipud, key="image")
        .skip_errors(None)
        .batch(16)
    )
    samples = []
    end = time.monotonic() + 60 * minutes
    with batches.start() as lasting:
        while time.monotonic() < end:
            next(iter(batches))
            for _ in range(5):
                next(lasting)
            samples.append(counts())
    quarter = len(samples) // 4
    print(f"{len(samples):,} feeds started and dropped, and {80 * len(samples):,} images from one")
    flat = True
    for name in samples[0]:
        early, late = (
            statistics.median(sample[name] for sample in part)
            for part in (samples[quarter : 2 * quarter], samples[-quarter:])
        )
        print(f"{name}: {early:.1f} in the second quarter, {late:.1f} in the last")
        flat = flat and late <= 1.05 * early
    return flat


if __name__ == "__main__":
    logging.getLogger("feedline").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 20))
