"""Runs the image examples on small data sets."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import feedline as fl

pytest.importorskip("PIL")
from images import encode, picture, png_chunk, write_png

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(example, *arguments):
    command = [sys.executable, EXAMPLES / example, *arguments, "--batch-size=4"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def write(path, data):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)


def test_imagenet(tmp_path):
    for name, count in [("train-0", 5), ("train-1", 4), ("validation-0", 6)]:
        with fl.TFRecordWriter(tmp_path / name) as writer:
            for i in range(count):
                image = encode(picture(40 + i, 70 - i), mode=["RGB", "L", "CMYK"][i % 3])
                writer.write({"image/encoded": image, "image/class/label": i})
    assert run("imagenet.py", tmp_path) == [
        "step 0: float32 images of shape (4, 3, 224, 224)",
        "step 1: float32 images of shape (4, 3, 224, 224)",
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
