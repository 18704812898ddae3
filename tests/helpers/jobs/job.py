"""What the training jobs share. Each runs in a folder of its own, and notes there what it sees.

A job trains for two epochs, saves after `SAVE_AFTER` batches, and is killed soon after that. Run
again, it finds the checkpoint, finishes, and evaluates.
"""

import itertools
import json
import os
import signal
import sys
import traceback
from pathlib import Path

import numpy as np
from programs import free_port

import feedline as fl

ROWS, VALIDATION_ROWS, BATCH, EPOCHS = 48, 21, 8, 2
SAVE_AFTER, KILL_AFTER = 8, 10  # an epoch has 6 batches
CHECKPOINT = Path("checkpoint")


def rows(count, **options):
    ids = np.arange(count)
    return fl.from_rows({"x": ids.astype(np.float32)[:, None], "labels": ids}, **options)


def global_batches():
    return rows(ROWS, shuffle=True, seed=0).batch(BATCH, remainder="drop")


def training(division, rank, size):
    def part(index, count):
        shuffled = rows(ROWS, shuffle=True, seed=0)
        return shuffled.shard(index, count).batch(BATCH // count, remainder="drop")

    if division == "shard-without-length":
        return part(rank, size).filter(bool)
    if division == "shard":
        return part(rank, size)
    whole = fl.lanes(part, 4) if division == "lanes" else global_batches()
    return whole.split_batches(rank, size)


def validation():
    return rows(VALIDATION_ROWS).batch(BATCH, remainder="pad")


def note(name, rank, value):
    with open(f"{name}-{rank}", "a") as file:
        print(json.dumps(value), file=file)


class Watch:
    """Notes each training batch, and kills the first run."""

    def __init__(self):
        self.is_resumed, self.batches = os.environ["RUN"] == "resumed", 0

    def see(self, rank, ids):
        if not self.is_resumed and self.batches == KILL_AFTER:
            os.kill(os.getpid(), signal.SIGKILL)
        self.batches += 1
        note(os.environ["RUN"], rank, ids.tolist())

    def must_save(self):
        return not self.is_resumed and self.batches == SAVE_AFTER


def fork_both_runs(rank_main, sizes=(2, 2)):
    """Runs `rank_main(division)` on the ranks of both runs, for each division in `sys.argv`.

    They are forked, with torchrun's variables, since importing takes longer than all the rest.
    """
    for division in sys.argv[1:]:
        os.mkdir(division)
        for run, size in zip(("killed", "resumed"), sizes, strict=True):
            codes = fork_ranks(rank_main, division, size, RUN=run)
            assert -signal.SIGKILL in codes if run == "killed" else codes == {0}, (run, codes)


def check_on_ranks(*checks, sizes=(1, 2)):
    """Each check is a function that asserts on every rank."""
    for check, size in itertools.product(checks, sizes):
        os.mkdir(folder := f"{check.__name__}-{size}")
        assert fork_ranks(lambda _, check=check: check(), folder, size) == {0}, folder


def fork_ranks(rank_main, folder, size, **shared):
    """Gives their exit codes."""
    shared |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "GROUP_RANK": 0}
    shared |= {"WORLD_SIZE": size, "LOCAL_WORLD_SIZE": size}
    ranks = [fork(rank_main, folder, RANK=rank, LOCAL_RANK=rank, **shared) for rank in range(size)]
    return {os.waitstatus_to_exitcode(os.waitpid(rank, 0)[1]) for rank in ranks}


def fork(main, division, **variables):
    if process := os.fork():
        return process
    try:
        os.chdir(division)
        os.environ.update({name: str(value) for name, value in variables.items()})
        main(division)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
