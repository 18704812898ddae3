"""What the launcher of a distributed job has told this process, through its environment."""

import contextlib
import os
import re
import sys
from typing import NamedTuple


class Launch(NamedTuple):
    launcher: str
    rank: int
    size: int


# Each with the variables for the rank and the size. mpirun starts its daemons through srun, so it
# comes first. SLURM_NTASKS would not do: it is also set in a batch script that runs one process.
_STARTERS_OF_TASKS = (
    ("mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("mpirun", "PMI_RANK", "PMI_SIZE"),
    ("srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def launch() -> Launch | None:
    """None for a process that runs alone, as far as its environment tells."""
    rank, size = os.environ.get("RANK"), os.environ.get("WORLD_SIZE")
    if rank and size:
        return _from_variables("RANK and WORLD_SIZE", "RANK", "WORLD_SIZE")
    if starter := _starter_of_tasks():
        return _from_variables(*starter)
    if (rank or "0", size or "1") == ("0", "1"):
        return None
    if size and "LOCAL_RANK" in os.environ:
        return _from_lightning()
    return _from_variables("RANK and WORLD_SIZE", "RANK", "WORLD_SIZE")


def local_ranks() -> int:
    """How many ranks run on this machine, this one included."""
    if counted_by_torchrun := _number("LOCAL_WORLD_SIZE"):
        return counted_by_torchrun
    tasks = _number("OMPI_COMM_WORLD_LOCAL_SIZE") or _number("MPI_LOCALNRANKS")
    tasks = tasks or _slurm_tasks_here()
    return tasks if tasks > 1 else _lightning_ranks_here()


def may_bind_to_cores() -> bool:
    """Whether the launcher is one that gives each rank cores of its own."""
    under_torchrun = "TORCHELASTIC_RUN_ID" in os.environ  # which srun may have started
    return not under_torchrun and _starter_of_tasks() is not None


def allotted_cpus() -> int:
    """The CPUs that Slurm gave the job on this machine, or 0."""
    return _number("SLURM_CPUS_ON_NODE")


def _starter_of_tasks() -> tuple[str, str, str] | None:
    inherited = set()
    if _is_under_a_shell_of_srun():
        inherited.add("SLURM_PROCID")
        if "MPI_LOCALNRANKS" not in os.environ:  # or else MPICH has set PMI_RANK anew
            inherited.add("PMI_RANK")
    own = (one for one in _STARTERS_OF_TASKS if one[1] not in inherited)
    return next((one for one in own if _number(one[2]) > 1), None)


def _is_under_a_shell_of_srun() -> bool:
    """`srun -n 8 --pty bash` gives task 0 a terminal, and what is typed there runs only once.

    A further `srun` from that shell passes SLURM_PTY_PORT on, but its tasks have no terminal.
    """
    if "SLURM_PTY_PORT" not in os.environ or _number("SLURM_PROCID"):
        return False
    task = _number("SLURM_TASK_PID")
    if task in (os.getpid(), os.getpgrp()):  # only an interactive shell makes a group for each job
        return False
    with contextlib.suppress(OSError):
        return os.readlink(f"/proc/{task}/fd/0").startswith("/dev/pts/")
    return any(map(os.isatty, range(3)))


def _from_variables(launcher: str, rank_variable: str, size_variable: str) -> Launch:
    rank, size = os.environ.get(rank_variable), os.environ.get(size_variable)
    if not (rank and size and rank.isdecimal() and size.isdecimal() and int(rank) < int(size)):
        raise ValueError(
            f"{rank_variable}={rank!r} and {size_variable}={size!r} do not name one of the ranks"
        )
    return Launch(launcher, int(rank), int(size))


def _from_lightning() -> Launch:
    local = _from_variables("Lightning", "LOCAL_RANK", "WORLD_SIZE")
    if node := _number("NODE_RANK"):
        raise ValueError(
            f"NODE_RANK={node} and LOCAL_RANK={local.rank} do not tell the rank, since Lightning "
            "does not say how many each node has. Build the stream in train_dataloader(), where "
            "torch.distributed knows"
        )
    return local


def _slurm_tasks_here() -> int:
    """The variable is like "8(x3),4": eight tasks on each of three nodes, and four on one."""
    if _is_under_a_shell_of_srun():
        return 1
    node = _number("SLURM_NODEID")
    layout = os.environ.get("SLURM_STEP_TASKS_PER_NODE", "")
    for tasks, nodes in re.findall(r"(\d+)(?:\(x(\d+)\))?", layout):
        if (node := node - int(nodes or 1)) < 0:
            return int(tasks)
    return 0


def _lightning_ranks_here() -> int:
    """Its launchers set LOCAL_RANK but no count. Over several nodes, it takes a rank per GPU."""
    if "LOCAL_RANK" not in os.environ:
        return 1
    torch, size = sys.modules.get("torch"), _number("WORLD_SIZE")
    if torch and torch.distributed.is_available() and torch.distributed.is_initialized():
        size = torch.distributed.get_world_size()
    if size > 1 and os.environ.get("MASTER_ADDR", "localhost") not in _LOOPBACK:
        gpus = torch.cuda.device_count() if torch else 0
        size = min(size, max(gpus, _number("LOCAL_RANK") + 1))
    return max(size, 1)


def _number(variable: str) -> int:
    """0 if it is not set, or is no number."""
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0
