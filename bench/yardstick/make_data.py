"""Write the yardstick's data sets with TensorFlow's own writer.

    python make_data.py DIR [--seed N] [--jpegs FOLDER]

Needs tensorflow-cpu, pillow and scikit-image (for its sample photographs).
"""

import argparse
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import skimage.data
import tensorflow as tf
from PIL import Image

SHARDS = 8
PHOTOS = ("astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry", "hubble_deep_field")

Row = dict[str, bytes | np.ndarray]


def feature(value: bytes | np.ndarray) -> tf.train.Feature:
    if isinstance(value, bytes):
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=[value]))
    if value.dtype.kind == "f":
        return tf.train.Feature(float_list=tf.train.FloatList(value=value.tolist()))
    return tf.train.Feature(int64_list=tf.train.Int64List(value=value.tolist()))


def serialise(row: Row) -> bytes:
    features = tf.train.Features(feature={key: feature(value) for key, value in row.items()})
    return tf.train.Example(features=features).SerializeToString()


def in_any_order(rows: Iterator[Row], rng: np.random.Generator) -> Iterator[bytes]:
    """Each record lists its keys in an order of its own. Protobuf's maps cannot be told to."""
    for row in rows:
        entries = [tf.train.Features(feature={key: feature(row[key])}) for key in row]
        body = b"".join(entries[i].SerializeToString() for i in rng.permutation(len(entries)))
        yield bytes([0x0A, len(body) & 0x7F | 0x80, len(body) >> 7]) + body


def write(folder: Path, rows: Iterator[Row | bytes], compression: str = "") -> None:
    folder.mkdir(parents=True, exist_ok=True)
    names = [folder / f"data.tfrecords-{i:05d}-of-{SHARDS:05d}" for i in range(SHARDS)]
    writers = [tf.io.TFRecordWriter(str(name), compression) for name in names]
    for i, row in enumerate(rows):
        writers[i % SHARDS].write(row if isinstance(row, bytes) else serialise(row))
    for writer in writers:
        writer.close()


def clicks(rng: np.random.Generator, count: int = 200_000) -> Iterator[Row]:
    """Click-log rows: a label, 13 float and 26 hashed integer features."""
    for _ in range(count):
        dense, sparse = rng.random((13, 1)), rng.integers(0, 1 << 24, (26, 1))
        yield {
            "label": rng.integers(0, 2, 1),
            **{f"dense_{i}": value for i, value in enumerate(dense)},
            **{f"sparse_{i}": value for i, value in enumerate(sparse)},
        }


def tokens(rng: np.random.Generator, count: int = 40_000) -> Iterator[Row]:
    """512 token ids a row, Zipf-distributed over 50,000, so varints are 1 to 3 bytes long."""
    for _ in range(count):
        yield {"input_ids": rng.zipf(1.1, 512) % 50_000, "label": rng.integers(0, 2, 1)}


def raw_images(rng: np.random.Generator, count: int = 50_000) -> Iterator[Row]:
    for _ in range(count):
        yield {"image": rng.bytes(32 * 32 * 3), "label": rng.integers(0, 10, 1)}


def megabytes(rng: np.random.Generator, count: int = 200) -> Iterator[Row]:
    for _ in range(count):
        yield {"signal": rng.random(262_144, np.float32), "label": rng.integers(0, 10, 1)}


def imagenet_like(rng: np.random.Generator, count: int = 1000) -> Iterator[bytes]:
    """JPEGs like ImageNet's: about 500x375 and 110 KB, three quarters without subsampling."""
    photos = [Image.fromarray(getattr(skimage.data, name)()) for name in PHOTOS]
    for _ in range(count):
        size = [(500, 375), (500, 333), (375, 500), (640, 480)][
            rng.choice(4, p=[0.45, 0.2, 0.2, 0.15])
        ]
        pixels = np.asarray(photos[rng.integers(len(photos))].resize(size), np.float32)
        noisy = (pixels + rng.normal(0, 1.2, pixels.shape)).clip(0, 255).astype(np.uint8)
        out = io.BytesIO()
        Image.fromarray(noisy).save(
            out, "JPEG", quality=96, subsampling=0 if rng.random() < 0.77 else 2
        )
        yield out.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--jpegs", type=Path, help="use these photographs instead of generated ones"
    )
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    jpegs = (
        (p.read_bytes() for p in sorted(args.jpegs.glob("*.JPEG")))
        if args.jpegs
        else imagenet_like(rng)
    )
    write(args.dir / "jpeg", ({"image": data, "label": rng.integers(0, 1000, 1)} for data in jpegs))
    write(args.dir / "clicks", clicks(rng))
    write(args.dir / "tokens", tokens(rng))
    write(args.dir / "tokens_gzip", tokens(rng), "GZIP")
    write(args.dir / "raw", raw_images(rng))
    write(args.dir / "clicks_any_order", in_any_order(clicks(rng), rng))
    write(args.dir / "megabyte", megabytes(rng))


if __name__ == "__main__":
    main()
