"""The training examples, on real ranks and a real cluster, all on loopback."""

import importlib.util
import json
import re

import numpy as np
import programs
import pytest
from support import ROOT

import feedline as fl

pytestmark = pytest.mark.slow

TRAINING = programs.EXAMPLES / "training"

# Runs torch_ddp.py as it is, noting each step's rows, and dies abruptly at a given step.
WATCHED_RANK = """
import json, os, signal, sys
sys.path.insert(0, os.environ["EXAMPLE"])
import torch_ddp

train_step, steps = torch_ddp.train_step, 0

def watched_step(model, optimizer, batch):
    global steps
    if steps == int(os.environ["KILL_AT"]):
        os.kill(os.getpid(), signal.SIGKILL)
    steps += 1
    with open(f"rows-{os.environ['RANK']}", "a") as log:
        print(json.dumps(batch["id"].tolist()), file=log)
    train_step(model, optimizer, batch)

torch_ddp.train_step = watched_step
torch_ddp.main()
"""

LOCAL_RAY = f"""
import runpy, sys
sys.path.append({str(ROOT / "tests/helpers")!r})
import local_ray, ray

ray.init(address="local", **local_ray.NODE)
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def needs(package):
    return pytest.mark.skipif(importlib.util.find_spec(package) is None, reason=f"needs {package}")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    programs.run(TRAINING / "make_data.py", folder)
    return folder


def torchrun(data, checkpoint, folder, *, ranks, kill_at=-1):
    """What the job printed, and the global batch of each step."""
    folder.mkdir()
    (folder / "rank.py").write_text(WATCHED_RANK)
    address = "--master-addr=127.0.0.1", f"--master-port={programs.free_port()}"
    job = programs.start(
        *("-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *address),
        *("rank.py", data, checkpoint),
        cwd=folder,
        EXAMPLE=str(TRAINING),
        KILL_AT=str(kill_at),
        XDG_CACHE_HOME=str(folder.parent / "cache"),
    )
    try:
        out, err = job.communicate(timeout=240)
    finally:
        job.terminate()
    assert (job.returncode == 0) == (kill_at < 0), err
    logs = [(folder / f"rows-{rank}").read_text().splitlines() for rank in range(ranks)]
    steps = [
        [row for share in step for row in json.loads(share)] for step in zip(*logs, strict=True)
    ]
    return out.splitlines(), steps


@needs("torch")
def test_a_job_killed_on_4_ranks_goes_on_exactly_on_2(data, tmp_path):
    import torch

    whole, resumed = tmp_path / "whole.pt", tmp_path / "resumed.pt"
    report, unbroken = torchrun(data, whole, tmp_path / "unbroken", ranks=1)
    first_report, before = torchrun(data, resumed, tmp_path / "killed", ranks=4, kill_at=16)
    second_report, after = torchrun(data, resumed, tmp_path / "resumed", ranks=2)

    assert sorted(np.ravel(unbroken[:10])) == sorted(np.ravel(unbroken[10:])) == list(range(240))
    assert unbroken[:10] != unbroken[10:]
    assert before == unbroken[:16]
    assert after == unbroken[14:]  # The last checkpoint was 4 steps into the second epoch.
    torch.testing.assert_close(torch.load(resumed)["model"], torch.load(whole)["model"])
    # 101 validation records divide among neither 4 ranks nor 2.
    assert first_report + second_report == report
    assert report[-1] == "epoch 1: 101 of 101 right"


@needs("jax")
def test_the_jax_loop_learns(data):
    lines = programs.run(TRAINING / "jax_train.py", data, JAX_NUM_CPU_DEVICES="4")
    losses = [float(re.search(r"loss (.*)", line)[1]) for line in lines]
    assert len(losses) == 3
    assert losses[2] < losses[0] < np.log(4)


@needs("ray")
def test_ray_workers_share_one_stream(data):
    labels = [
        example["label"][0] for example in fl.read_tfrecords(data / "train-*").parse_example()
    ]
    expected = list(enumerate(np.bincount(labels).tolist()))
    lines = programs.run("-c", LOCAL_RAY, TRAINING / "ray_workers.py", data)
    assert f"records for each label: {expected}" in lines
