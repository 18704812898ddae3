"""A process's rank, and its share of the machine, by the variables that launchers set."""

import logging
import os
import pty
import subprocess
import sys

import programs
import pytest

from feedline._run import cluster, resources

MPI = {"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "16", "OMPI_COMM_WORLD_LOCAL_SIZE": "8"}
STEP = {
    "SLURM_PROCID": "17",
    "SLURM_STEP_NUM_TASKS": "20",
    "SLURM_STEP_TASKS_PER_NODE": "8(x2),4",
    "SLURM_NODEID": "2",
}
LIGHTNING = {"LOCAL_RANK": "1", "NODE_RANK": "0", "WORLD_SIZE": "4", "MASTER_ADDR": "127.0.0.1"}
TORCHRUN = {"RANK": "5", "WORLD_SIZE": "16", "LOCAL_WORLD_SIZE": "8", "TORCHELASTIC_RUN_ID": "a"}


@pytest.mark.parametrize(
    ("variables", "rank_and_size", "local_ranks"),
    [
        ({}, None, 1),
        ({"RANK": "2", "WORLD_SIZE": "3"}, (2, 3), 1),
        (MPI, (3, 16), 8),
        ({"PMI_RANK": "1", "PMI_SIZE": "4", "MPI_LOCALNRANKS": "2"}, (1, 4), 2),
        (STEP, (17, 20), 4),
        (STEP | {"SLURM_NODEID": "1", "WORLD_SIZE": "20", "LOCAL_RANK": "1"}, (17, 20), 8),
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8", "SLURM_TASKS_PER_NODE": "8"}, None, 1),
        (STEP | MPI, (3, 16), 8),
        (STEP | TORCHRUN, (5, 16), 8),
        (STEP | {"RANK": "0", "WORLD_SIZE": "1"}, (0, 1), 4),
        (LIGHTNING, (1, 4), 4),
    ],
)
def test_the_rank_and_the_ranks_on_this_machine(monkeypatch, variables, rank_and_size, local_ranks):
    monkeypatch.setattr(os, "environ", variables)
    found = cluster.launch()
    assert (found and (found.rank, found.size)) == rank_and_size
    assert cluster.local_ranks() == local_ranks


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"WORLD_SIZE": "3"}, "RANK=None"),
        ({"RANK": "3", "WORLD_SIZE": "3"}, "WORLD_SIZE='3'"),
        (MPI | {"OMPI_COMM_WORLD_RANK": "x"}, "OMPI_COMM_WORLD_RANK='x'"),
        (LIGHTNING | {"NODE_RANK": "1"}, "train_dataloader"),
    ],
)
def test_variables_that_tell_no_rank_are_named(monkeypatch, variables, words):
    monkeypatch.setattr(os, "environ", variables)
    with pytest.raises(ValueError, match=words):
        cluster.launch()


@pytest.mark.skipif(sys.platform != "linux", reason="Slurm runs on Linux")
@pytest.mark.parametrize(
    ("task", "has_terminal", "variables", "expected"),
    [
        ("-i", True, {}, "None 1"),
        ("-i", True, {"PMI_RANK": "0", "PMI_SIZE": "8"}, "None 1"),
        ("-i", True, {"PMI_RANK": "1", "PMI_SIZE": "2", "MPI_LOCALNRANKS": "2"}, "mpirun 2"),
        ("+m", True, {}, "srun 8"),  # srun --pty with a script, which all tasks run
        ("-m", False, {}, "srun 8"),  # a further srun from the shell
    ],
)
def test_what_is_typed_into_a_shell_of_srun_runs_alone(task, has_terminal, variables, expected):
    step = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "8", "SLURM_STEP_TASKS_PER_NODE": "8"}
    program = "from feedline._run.cluster import *; print((launch() or [None])[0], local_ranks())"
    script = f'SLURM_TASK_PID=$$ "$0" -c "{program}" </dev/null; true'
    master, terminal = pty.openpty()
    with open(master), open(terminal):
        done = subprocess.run(
            [
                "setsid",
                *["--ctty"] * has_terminal,
                "bash",
                "--norc",
                task,
                "-c",
                script,
                sys.executable,
            ],
            env=programs.environment(SLURM_PTY_PORT="1", **step, **variables),
            stdin=terminal if has_terminal else subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    assert done.stdout.strip() == expected, done.stderr


def test_the_launcher_that_was_followed_is_logged(monkeypatch, caplog):
    rank_and_size = pytest.importorskip("feedline.torch").rank_and_size
    monkeypatch.setattr(os, "environ", dict(MPI))
    with caplog.at_level(logging.INFO, "feedline"):
        assert rank_and_size() == (3, 16)
    assert caplog.messages == ["rank 3 of 16, by mpirun"]


@pytest.mark.parametrize(
    ("variables", "own", "parent", "threads"),
    [
        (MPI, 64, 64, 8),
        (MPI, 8, 8, 8),  # bound to cores, under a shell that is bound too
        (MPI, 32, 64, 8),  # bound to a socket
        (MPI, 1, 64, 1),
        (STEP | {"SLURM_CPUS_ON_NODE": "16"}, 16, 64, 4),
        (STEP | {"SLURM_CPUS_ON_NODE": "16"}, 4, 64, 4),
        (TORCHRUN, 16, 16, 2),  # all under one taskset
        (TORCHRUN, 8, 64, 8),
        (LIGHTNING, 64, 64, 16),
    ],
)
def test_the_cpus_are_divided_once(tmp_path, monkeypatch, variables, own, parent, threads):
    (tmp_path / "membership").write_text("0::/job")
    (tmp_path / "cpuset.cpus.effective").write_text("0-31,64-94,96\n")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(parent if pid else own))
    monkeypatch.setattr(os, "getppid", lambda: 1)
    monkeypatch.setattr(os, "environ", variables)
    assert resources.usable_cpus() == threads
    assert (
        resources.default_memory_limit() == resources.usable_memory() // 2 // cluster.local_ranks()
    )
