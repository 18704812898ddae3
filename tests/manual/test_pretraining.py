"""Runs the pretraining example under torchrun, kills it, and resumes it on fewer ranks."""

import gzip
import json
import runpy

import numpy as np
import programs
import pytest

pytestmark = pytest.mark.slow

PRETRAIN = programs.EXAMPLES / "text" / "pretrain.py"
PROGRAM = """
import os, runpy, signal, sys, time
from pathlib import Path
import numpy as np

example = runpy.run_path(sys.argv[1])
folder, rank, size = Path(sys.argv[2]), os.environ["RANK"], os.environ["WORLD_SIZE"]
tokenize = example["gpt2_tokenizer"]()

def counting(row):
    with open(folder / f"tokenised-{size}-{rank}", "a") as log:
        print(row["text"].split()[0], file=log)
    return tokenize(row)

def train_step(step, inputs, targets):
    np.save(folder / f"batch-{size}-{step:02}-{rank}.npy", inputs)
    if (size, step, rank) == ("4", 15, "3"):
        os.kill(os.getpid(), signal.SIGKILL)

example["train"](example["batches"](folder, counting), folder / "checkpoints", 25, train_step)
"""


@pytest.mark.timeout(900)
def test_four_ranks_are_killed_and_two_go_on_with_the_same_batches(tmp_path):
    pytest.importorskip("torch")
    pytest.importorskip("tokenizers")
    rng = np.random.default_rng(0)
    for name in [f"{kind}-{number}" for kind in ("web", "code") for number in range(8)]:
        with gzip.open(tmp_path / f"{name}.jsonl.gz", "wt") as file:
            for line in range(4000):
                words = " ".join(map(str, rng.integers(1000, size=rng.integers(60))))
                print(json.dumps({"text": f"{name}-{line} {words}"}), file=file)
    (tmp_path / "program.py").write_text(PROGRAM)

    def torchrun(size):
        address = ["--master-addr=127.0.0.1", f"--master-port={programs.free_port()}"]
        launcher = ["-m", "torch.distributed.run", f"--nproc-per-node={size}", *address]
        return programs.start(*launcher, tmp_path / "program.py", PRETRAIN, tmp_path)

    killed = torchrun(4)
    assert "SIGKILL" in killed.communicate(timeout=400)[1]
    programs.finish(torchrun(2), timeout=400)

    example = runpy.run_path(str(PRETRAIN))
    expected = example["batches"](tmp_path, example["gpt2_tokenizer"]()).take(25)
    assert not list(tmp_path.glob("batch-2-10-*"))
    for step, batch in enumerate(expected, 1):
        shares = sorted(tmp_path.glob(f"batch-{4 if step <= 10 else 2}-{step:02}-*"))
        assert (np.concatenate(list(map(np.load, shares))) == batch["tokens"][:, :-1]).all()
    for size in 4, 2:
        logs = [path.read_text().split() for path in tmp_path.glob(f"tokenised-{size}-*")]
        assert len(logs) == size
        assert sum(len(set(log)) for log in logs) == len(set().union(*logs)) > 0
