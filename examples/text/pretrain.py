"""Pretraining batches from compressed JSON lines, on any number of ranks that divides LANES.

    torchrun --nproc-per-node 4 pretrain.py FOLDER CHECKPOINTS STEPS

FOLDER holds `web-*.jsonl.gz` and `code-*.jsonl.gz`, whose lines have a "text". The run goes on
from the latest checkpoint that every lane has reached. It needs the `tokenizers` package.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import feedline as fl

LANES, ROWS_FOR_A_LANE, CONTEXT = 8, 2, 128
END_OF_TEXT = 50256
TEXT = {"text": fl.FixedLenFeature([], "text")}


def gpt2_tokenizer() -> Callable[[dict], dict]:
    from tokenizers import Tokenizer

    gpt2 = Tokenizer.from_pretrained("openai-community/gpt2")
    return lambda row: {"tokens": [*gpt2.encode(row["text"]).ids, END_OF_TEXT]}


def batches(folder: Path, tokenize: Callable[[dict], dict]) -> fl.Stream:
    def lane(index: int, count: int) -> fl.Stream:
        options = {"shard": (index, count), "shuffle": True, "seed": 0, "num_epochs": None}
        web, code = (
            fl.read_lines(folder / f"{name}-*.jsonl.gz", **options) for name in ("web", "code")
        )
        return (
            fl.mix([web, code], {0: [3, 1], 50_000: [1, 3]})  # by the documents of this lane
            .shuffle(100)  # ahead of the tokenizer, so that a resume does not tokenise the pool
            .parse_json(TEXT)
            .map(tokenize)
            .pack("tokens", CONTEXT + 1, overlap=1)
            .batch(ROWS_FOR_A_LANE, remainder="drop")
        )

    return fl.lanes(lane, LANES)


def latest_checkpoint(checkpoints: Path) -> tuple[int, dict | None]:
    for folder in sorted(checkpoints.glob("step-*"), reverse=True):
        if (folder / "whole").exists():
            size = (folder / "whole").read_text()
            states = [
                json.loads(path.read_text()) for path in folder.glob(f"rank-*-of-{size}.json")
            ]
            return int(folder.name.removeprefix("step-")), fl.merge_states(states)
    return 0, None


def train(stream: fl.Stream, checkpoints: Path, steps: int, train_step: Callable) -> None:
    import torch.distributed as dist

    dist.init_process_group("gloo")
    rank, size = dist.get_rank(), dist.get_world_size()
    done, state = latest_checkpoint(checkpoints)
    dist.barrier()  # all have read before any writes
    share = stream.take(steps).split_batches(rank, size)
    with share.start(state=state, num_processes=1, strict=False) as feed:
        for step, batch in enumerate(feed, done + 1):
            train_step(step, batch["tokens"][:, :-1], batch["tokens"][:, 1:])
            if step % 10 == 0:
                (folder := checkpoints / f"step-{step:09}").mkdir(parents=True, exist_ok=True)
                (folder / f"rank-{rank}-of-{size}.json").write_text(json.dumps(feed.state_dict()))
                dist.barrier()
                if rank == 0:
                    (folder / "size").write_text(str(size))
                    (folder / "size").rename(folder / "whole")
    dist.destroy_process_group()


if __name__ == "__main__":
    train(
        batches(Path(sys.argv[1]), gpt2_tokenizer()),
        Path(sys.argv[2]),
        int(sys.argv[3]),
        lambda step, inputs, targets: print(f"step {step}: inputs {inputs.shape}"),
    )
