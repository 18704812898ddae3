"""How much of the machine this process may use, which in a container is less than all of it."""

import contextlib
import math
import os
import re
import resource
import sys
from collections.abc import Iterator

from feedline._run import cluster

_CGROUPS = "/sys/fs/cgroup"
_MEMBERSHIP = "/proc/self/cgroup"


def usable_cpus() -> int:
    """This rank's share of the job's CPUs on this machine, and at most those that it may run on."""
    own, ranks = _cpus_allowed(0), cluster.local_ranks()
    cpus = max(own, _cpus_of_all_ranks()) if ranks > 1 else own
    for folder in _cgroup_folders("cpu"):
        numbers = _numbers(f"{folder}/cpu.max") or (
            _numbers(f"{folder}/cpu.cfs_quota_us") + _numbers(f"{folder}/cpu.cfs_period_us")
        )
        if len(numbers) == 2:
            cpus = min(cpus, math.ceil(numbers[0] / numbers[1]))
    return max(min(cpus // ranks, own), 1)


def _cpus_of_all_ranks() -> int:
    """More than this process's affinity, if the launcher has bound each rank to its own cores."""
    if cluster.may_bind_to_cores():  # a bound shell may stand between it and this process
        return cluster.allotted_cpus() or _cpus_in_cpuset() or os.cpu_count() or 0
    with contextlib.suppress(OSError):
        return _cpus_allowed(os.getppid())
    return 0


def _cpus_allowed(process: int) -> int:
    return len(os.sched_getaffinity(process)) if sys.platform == "linux" else os.cpu_count() or 1


def _cpus_in_cpuset() -> int:
    """The list is like "0-3,8". It gives 0 if there is none."""
    for folder in _cgroup_folders("cpuset"):
        if listed := _text(f"{folder}/cpuset.cpus.effective") or _text(f"{folder}/cpuset.cpus"):
            spans = re.findall(r"(\d+)(?:-(\d+))?", listed)
            return sum(int(last or first) - int(first) + 1 for first, last in spans)
    return 0


def default_memory_limit() -> int:
    """Half of the memory, shared among the ranks on this machine."""
    return usable_memory() // 2 // cluster.local_ranks()


def usable_memory() -> int:
    """The lowest of the machine's memory, the cgroup's limit and the address-space limit."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for folder in _cgroup_folders("memory"):
        limits += _numbers(f"{folder}/memory.max") + _numbers(f"{folder}/memory.limit_in_bytes")
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    return min(limits if address_space == resource.RLIM_INFINITY else [*limits, address_space])


def _cgroup_folders(controller: str) -> Iterator[str]:
    """This process's cgroup and those above it, in version 2 or version 1."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            groups = list(filter(None, name.split("/")))
            for depth in range(len(groups), -1, -1):
                yield os.path.join(_CGROUPS, controllers, *groups[:depth])


def _numbers(file: str) -> list[int]:
    """Leaves out "max" and -1, which both mean no limit."""
    return [int(word) for word in _text(file).split() if word.isdecimal()]


def _text(file: str) -> str:
    with contextlib.suppress(OSError), open(file, "rb") as opened:
        return os.fsdecode(opened.read())
    return ""
