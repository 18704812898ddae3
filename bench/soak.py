"""Whether memory, threads and descriptors stay flat: python bench/soak.py [MINUTES]

Feeds of images, sound, video and a data set in worker processes run throughout, while others like
them are started and dropped. The counts include the workers'. It exits with 1 if one of them in the
last quarter is 5% above that in the second.
"""

import contextlib
import io
import logging
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import feedline as fl
from feedline import ops

ENDLESS = {"shuffle": True, "num_epochs": None}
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


def images(folder: Path) -> fl.Stream:
    write_images(folder)
    return (
        fl.read_tfrecords(folder / "*", num_epochs=None, shuffle=True)
        .parse_example(FEATURES)
        .shuffle(100)
        .map(ops.DecodeImage(), ops.RandomResizedCrop(128), np.flipud, key="image")
        .skip_errors(None)
        .batch(16)
    )


def media(files: list[bytes], *decoding: ops.Op) -> fl.Stream:
    cut = [file[: len(file) // 2] for file in files[:2]]
    rows = fl.from_rows(files + cut, **ENDLESS)
    return rows.map(*decoding).skip_errors(None).batch(2, dynamic_pad=True)


class Noise:
    def __len__(self) -> int:
        return 1000

    def __getitem__(self, index: int) -> dict[str, object]:
        return {"x": np.random.rand(100 * index), "about": {index}}


def streams(folder: Path) -> list[fl.Stream]:
    sys.path.append(str(Path(__file__).parent.parent / "tests/helpers"))
    import sounds
    import videos

    voices = [sounds.encode(sounds.voice(2, 48000), 48000, kind) for kind in sounds.KINDS]
    clips = [videos.encode(count) for count in (10, 40, 90)]
    return [
        images(folder),
        media(voices, ops.DecodeAudio(), ops.RandomSpeed(), ops.LogMel.kaldi(), ops.SpecAugment()),
        media(clips, ops.DecodeVideo(ops.RandomClip(8, 2)), ops.RandomResizedCrop(32)),
        fl.from_rows(Noise(), **ENDLESS).batch(8, collate=list),
    ]


def counts() -> dict[str, float]:
    totals: Counter[str] = Counter()
    for process in psutil.Process(), *psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):  # it has just ended
            totals.update(
                {
                    "resident MB": process.memory_info().rss / 1e6,
                    "threads": process.num_threads(),
                    "descriptors": process.num_fds(),
                    "processes": 1,
                }
            )
    return totals


def main(folder: Path, minutes: float) -> bool:
    kinds, samples = streams(folder), []
    end = time.monotonic() + 60 * minutes
    with contextlib.ExitStack() as stack:
        lasting = [stack.enter_context(stream.start()) for stream in kinds]
        while time.monotonic() < end:
            for stream in kinds:
                next(iter(stream))
            for feed in 5 * lasting:
                next(feed)
            samples.append(counts())
    quarter = len(samples) // 4
    print(f"{len(kinds) * len(samples):,} feeds started and dropped")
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
