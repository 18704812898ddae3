"""Runs the image examples on small data sets."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import REAL
from tars import archive, member

import feedline as fl

pytest.importorskip("PIL")
from images import encode, picture, png_chunk, write_png

EXAMPLES = Path(__file__).parents[2] / "examples" / "vision"


def run(example, *arguments):
    command = [sys.executable, EXAMPLES / example, *arguments, "--batch-size=4"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def write(path, data):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)


def test_imagenet(tmp_path):
    pytest.importorskip("torch")
    for name, count in [("train-0", 5), ("train-1", 4), ("validation-0", 6)]:
        with fl.TFRecordWriter(tmp_path / name) as writer:
            for i in range(count):
                image = encode(picture(40 + i, 70 - i), mode=["RGB", "L", "CMYK"][i % 3])
                writer.write({"image/encoded": image, "image/class/label": i})
    assert run("imagenet.py", tmp_path) == [
        "step 0: torch.uint8 to torch.float32, (4, 3, 224, 224)",
        "step 1: torch.uint8 to torch.float32, (4, 3, 224, 224)",
        "validated on 6 images",
    ]


def test_image_folder(tmp_path):
    write(tmp_path / "cats/a.JPG", encode(picture()))
    write(tmp_path / "cats/b.png", encode(picture(channels=4), "PNG"))
    write(tmp_path / "cats/notes.txt", b"not an image")
    write(tmp_path / "dogs/c.webp", encode(picture(), "WEBP"))
    write(tmp_path / "dogs/cut.jpg", encode(picture())[:900])
    assert run("image_folder.py", tmp_path) == ["'cats': 2 images", "'dogs': 1 images"]


def test_segmentation(tmp_path):
    stripes = np.tile([0, 7, 255], (45, 21))[:, :61]
    mask = write_png(stripes, 3, 8, chunks=png_chunk(b"PLTE", bytes(range(256)) * 3))
    for name in "abc":
        write(tmp_path / f"images/{name}.jpg", encode(picture()))
        write(tmp_path / f"masks/{name}.png", mask)
    assert run("segmentation.py", tmp_path) == [
        "images (3, 256, 256, 3), masks (3, 256, 256, 1), labels [0, 7, 255]"
    ]


def batches_of(example, *files):
    return runpy.run_path(str(EXAMPLES / example))["batches"](list(map(str, files)))


@pytest.fixture
def photos(tmp_path):
    def sample(i):
        height, width = (40, 60) if i % 2 else (60, 40)
        size = json.dumps({"width": width, "height": height}).encode()
        fields = {"jpg": encode(picture(height, width)), "cls": b"%d" % i, "json": size}
        return b"".join(member(f"{i}.{name}", data) for name, data in fields.items())

    write(tmp_path / "photos.tar", archive(*map(sample, range(9))))
    return tmp_path / "photos.tar"


def test_deit(photos):
    batches = list(batches_of("deit.py", photos))
    assert [batch["image"].shape for batch in batches] == [(8, 3, 224, 224)] * 3
    assert batches[0]["label"].sum(axis=1) == pytest.approx(1)


def test_dino(photos):
    views = next(iter(batches_of("dino.py", photos)))["views"]
    assert (views["second"].shape, views["local"].shape) == ((8, 224, 224, 3), (8, 8, 96, 96, 3))


def test_aspect_buckets(photos):
    shapes = [batch["image"].shape for batch in batches_of("aspect_buckets.py", photos)]
    assert sorted(shapes) == [(4, 256, 384, 3), (4, 384, 256, 3)]


def test_detr_s_boxes_stay_on_their_objects(tmp_path):
    image = np.zeros((40, 60, 3), np.uint8)
    image[10:30, :24] = 255
    box = {
        f"image/object/bbox/{side}": [at]
        for side, at in {"xmin": 0.0, "ymin": 0.25, "xmax": 0.4, "ymax": 0.75}.items()
    }
    record = {"image/encoded": encode(image, "PNG"), "image/height": 40, "image/width": 60}
    with fl.TFRecordWriter(tmp_path / "x") as writer:
        for _ in range(8):
            writer.write({**record, **box, "image/object/class/label": [3]})
    for row in batches_of("detr.py", tmp_path / "x").unbatch():
        height, width = row["pixel_mask"].sum(axis=0)[0], row["pixel_mask"].sum(axis=1)[0]
        rows, columns = np.nonzero(row["image"][..., 0] > 127)
        assert len(row["labels"]) == len(row["boxes"]) == (len(rows) > 0)
        for x, y, _, _ in row["boxes"]:
            assert (columns.mean() / width, rows.mean() / height) == pytest.approx((x, y), abs=0.01)


@pytest.mark.skipif(not REAL.exists(), reason="needs the real files")
def test_detr_on_real_records():
    batches = list(batches_of("detr.py", REAL / "anki_cars_detection.record"))
    assert sum(batch["boxes"].lengths.sum() for batch in batches) > 0
    assert all(one["pixel_mask"].shape[1:] == one["image"].shape[1:3] for one in batches)
