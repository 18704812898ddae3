"""Runs the examples in examples/data/."""

import json
import runpy
import sys

import numpy as np
import pytest
from images import encode, picture
from support import ROOT, write

EXAMPLES = ROOT / "examples" / "data"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("table.py", ["tips [2.0, nan, nan, 1.0], companies [1, 2, 1, 0]"]),
        (
            "sequences.py",
            ["speakers [0, 2], frames (2, 5, 2)", "speakers [1, 3], frames (2, 40, 2)"],
        ),
        ("own_format.py", ["times [100, 200, 300], points [5, 0, 2]"]),
    ],
)
def test_output(run, name, expected):
    assert run(name) == expected


def test_every_token_is_packed(run):
    _, packed, _, written, _ = run("tokens.py")[0].split()
    assert int(packed) == int(written) > 8 * 1024


def rlds(folder, mark):
    """One episode of five steps. The state holds the mark, and the action the step's number."""

    def feature(name, **content):
        return {"type": f"tensorflow_datasets.{name}", "content": content}

    vector = feature("Tensor", shape=[7], dtype="float32")
    image = feature("Image", shape=[None, None, 3], dtype="uint8")
    observation = feature("FeaturesDict", state=vector, image=image)
    step = feature("FeaturesDict", action=vector, observation=observation)
    features = feature("FeaturesDict", steps=feature("Dataset", feature=step, length=None))
    folder.mkdir()
    (folder / "features.json").write_text(json.dumps(features))
    info = {"name": "arm", "splits": [{"name": "train", "shardLengths": [1]}]}
    (folder / "dataset_info.json").write_text(json.dumps(info))
    steps = {
        "action": np.repeat(np.arange(5) / 4, 7),
        "observation": {"state": np.full((5, 7), mark), "image": [encode(picture())] * 5},
    }
    write(folder / "arm-train.tfrecord-00000-of-00001", [{"steps": steps}])
    return str(folder)


def test_robot(tmp_path, run):
    folders = [rlds(tmp_path / "a", 0.0), rlds(tmp_path / "b", 1.0)]
    assert run("robot.py", *folders, "--pool=10", "--batch-size=3") == 2 * [
        "frames (3, 2, 128, 128, 3), actions (3, 4, 7)"
    ]
    batches = runpy.run_path(str(EXAMPLES / "robot.py"))["batches"]
    (batch,) = batches(folders, [3, 1], ["image"], 10, 200).take(1)
    assert 0.15 < batch["observation"]["state"].mean() < 0.35
    windows = {tuple(min(t + ahead, 4) / 4 for ahead in range(4)) for t in range(5)}
    assert set(map(tuple, batch["action"][..., 0])) == windows
    assert (batch["action"][..., 6] == (batch["action"][..., 0] > 0.5)).all()
