"""Real trainers on two ranks over gloo, killed in mid-epoch and resumed. See helpers/jobs."""

import contextlib
import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import programs
import pytest
from jobs import job

pytestmark = pytest.mark.slow

JOBS = Path(job.__file__).parent
MPIRUN = [
    *("mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "2", "--host", "localhost:2"),
    *("--mca", "plm", "isolated", "--mca", "btl", "self", "--mca", "oob_tcp_if_include", "lo"),
]


def needs(package):
    return pytest.mark.skipif(importlib.util.find_spec(package) is None, reason=f"needs {package}")


def launch(folder, script, *arguments, launcher=(), fails=False, **variables):
    """Runs a job in a session of its own, so that no rank outlives the test."""
    variables |= {"HF_HUB_OFFLINE": "1", "MASTER_ADDR": "127.0.0.1"}
    environment = programs.environment(MASTER_PORT=str(programs.free_port()), **variables)
    environment["PYTHONPATH"] += f":{JOBS.parent}"
    command = [*launcher, sys.executable, JOBS / script, *arguments]
    with (
        open(folder / "output", "w") as output,
        subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process,
    ):
        try:
            process.wait(240)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert (process.returncode != 0) == fails, (folder / "output").read_text()[-5000:]


def assert_checks_pass(folder, script):
    launch(folder, script)
    assert list(folder.glob("*-2")), "nothing ran on two ranks"


def notes(folder, name):
    """The list of each rank."""
    return [
        list(map(json.loads, path.read_text().splitlines()))
        for path in sorted(folder.glob(f"{name}-*"))
    ]


def global_steps(folder, run):
    steps = zip(*notes(folder, run), strict=run == "resumed")
    return [[row for share in step for row in share] for step in steps]


def assert_each_row_once(folder, division):
    killed = global_steps(folder, "killed")
    assert job.SAVE_AFTER < len(killed) <= job.KILL_AFTER
    steps = killed[: job.SAVE_AFTER] + global_steps(folder, "resumed")
    streams = [job.training(division, rank, 2) for rank in range(2)]
    assert steps == [
        [*first["labels"], *second["labels"]]
        for epoch in range(job.EPOCHS)
        for first, second in zip(*(one.from_epoch(epoch) for one in streams), strict=True)
    ]
    seen = [row for step in steps for row in step]
    assert sorted(seen[: job.ROWS]) == sorted(seen[job.ROWS :]) == list(range(job.ROWS))
    evaluated = [row for rank in notes(folder, "evaluated") for step in rank for row in step]
    assert sorted(evaluated) == list(range(job.VALIDATION_ROWS))


@needs("accelerate")
def test_accelerate(tmp_path):
    cases = {"undivided": "split", "skipping": "split", "shard": "shard"}
    launch(tmp_path, "with_accelerate.py", *cases)
    for case, division in cases.items():
        assert_each_row_once(tmp_path / case, division)
        # Four batches are left of the epoch, and two have been accumulated.
        assert notes(tmp_path / case, "synced") == [[False, True, False, True]] * 2


@needs("transformers")
def test_the_trainer_of_transformers(tmp_path):
    cases = {"undivided": "split", "lanes": "lanes", "no-length": "split", "state-lost": "split"}
    # Older releases would call the device "cpu:0", onto which PyTorch cannot load an optimizer.
    launch(tmp_path, "with_trainer.py", *cases, ACCELERATE_TORCH_DEVICE="cpu")
    for case, division in cases.items():
        assert_each_row_once(tmp_path / case, division)


@needs("lightning")
@pytest.mark.parametrize(
    ("strategy", "division"), [("ddp", "shard-without-length"), ("ddp_fork", "lanes")]
)
def test_lightning(tmp_path, strategy, division):
    launch(tmp_path, "with_lightning.py", strategy, division, RUN="killed", fails=True)
    launch(tmp_path, "with_lightning.py", strategy, division, RUN="resumed")
    assert_each_row_once(tmp_path, division)
    assert ([1, 2] in notes(tmp_path, "early")[0]) == (strategy == "ddp")


@needs("accelerate")
def test_the_schedulers_and_metrics_of_accelerate(tmp_path):
    assert_checks_pass(tmp_path, "accelerate_checks.py")


@needs("transformers")
def test_the_evaluation_of_transformers(tmp_path):
    assert_checks_pass(tmp_path, "trainer_checks.py")


@needs("lightning")
def test_ranks_that_hold_parts_of_one_model(tmp_path):
    assert_checks_pass(tmp_path, "model_parallel_checks.py")


@needs("torch")
@pytest.mark.parametrize(("ranks", "divisions"), [(2, ["shard", "lanes"]), (4, ["split", "lanes"])])
def test_distributed_checkpoint(tmp_path, ranks, divisions):
    launch(tmp_path, "with_checkpoint.py", *divisions, RESUMED_RANKS=str(ranks))
    for division in divisions:
        assert len(notes(tmp_path / division, "resumed")) == ranks
        assert_each_row_once(tmp_path / division, division)


@needs("torch")
@pytest.mark.skipif(shutil.which("mpirun") is None, reason="needs Open MPI")
def test_mpirun(tmp_path):
    launch(tmp_path, "with_checkpoint.py", "split", launcher=MPIRUN, RUN="killed", fails=True)
    launch(tmp_path, "with_checkpoint.py", "split", launcher=MPIRUN, RUN="resumed")
    assert_each_row_once(tmp_path, "split")
