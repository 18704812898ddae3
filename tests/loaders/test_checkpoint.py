"""`Checkpoint`, and the refusal of undivided streams, in one process."""

import numpy as np
import pytest
from jobs import job

import feedline as fl

torch = pytest.importorskip("torch")
import torch.distributed.checkpoint as checkpoint  # noqa: E402

import feedline.torch  # noqa: E402
from feedline._loaders.division import Share  # noqa: E402
from feedline.torch import Checkpoint, Loader  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:torch.distributed is")


def labels(batches):
    return [batch["labels"].tolist() for batch in batches]


def load_partly(loader, folder):
    planner = checkpoint.DefaultLoadPlanner(allow_partial_load=True)
    checkpoint.load({"loader": Checkpoint(loader)}, checkpoint_id=folder, planner=planner)


@pytest.mark.parametrize("division", ["split", "shard", "lanes"])
@pytest.mark.parametrize("steps", [0, 2, 6])
def test_a_partial_load_keeps_the_position(tmp_path, division, steps):
    first, second = (Loader(job.training(division, 1, 2)) for _ in range(2))
    first.set_epoch(3)
    expected = labels(first.dataset.from_epoch(3))[steps:]
    batches = iter(first)
    for _ in range(steps):
        next(batches)
    checkpoint.save({"loader": Checkpoint(first)}, checkpoint_id=tmp_path)
    load_partly(second, tmp_path)
    assert labels(second) == expected


@pytest.mark.parametrize(("division", "name"), [("shard", "shard_0_of_4"), ("lanes", "lane_0")])
def test_a_partial_load_that_lacks_this_rank_is_refused(tmp_path, division, name):
    checkpoint.save(
        {"loader": Checkpoint(Loader(job.training(division, 1, 2)))}, checkpoint_id=tmp_path
    )
    with pytest.raises(fl.errors.FailedPreconditionError, match=f"no loader state for {name}"):
        load_partly(Loader(job.training(division, 0, 4)), tmp_path)


def test_a_partial_load_of_a_checkpoint_without_a_loader_changes_nothing(tmp_path):
    checkpoint.save({"weight": torch.ones(1)}, checkpoint_id=tmp_path)
    loader = Loader(job.training("lanes", 0, 2))
    load_partly(loader, tmp_path)
    assert labels(loader) == labels(loader.dataset)


def test_a_bare_loader_does_not_lose_its_position_unnoticed(tmp_path):
    first, second = (Loader(job.global_batches()) for _ in range(2))
    next(iter(first))
    checkpoint.save({"loader": first}, checkpoint_id=tmp_path)
    planner = checkpoint.DefaultLoadPlanner(allow_partial_load=True)
    with pytest.raises(fl.errors.FailedPreconditionError, match=r"Checkpoint\(loader\)"):
        checkpoint.load({"loader": second}, checkpoint_id=tmp_path, planner=planner)


def test_only_a_loader_is_taken():
    with pytest.raises(TypeError, match="Loader, not Stream"):
        Checkpoint(job.global_batches())


def test_one_object_gives_the_batches_and_keeps_the_position(tmp_path):
    first, second = (Checkpoint(Loader(job.training("lanes", 1, 2))) for _ in range(2))
    batches = iter(first)
    next(batches)
    first.close()
    assert list(batches) == []
    checkpoint.save({"dataloader": first}, checkpoint_id=tmp_path)
    checkpoint.load({"dataloader": second}, checkpoint_id=tmp_path)
    assert (len(second), labels(second)) == (6, labels(job.training("lanes", 1, 2))[1:])
    assert Checkpoint(Loader(job.rows(4, num_epochs=None)))


@pytest.mark.parametrize("by", ["process group", "launcher"])
def test_an_undivided_stream_on_several_ranks_is_refused(monkeypatch, by):
    if by == "launcher":
        monkeypatch.setenv("RANK", "1")
        monkeypatch.setenv("WORLD_SIZE", "2")
    else:
        monkeypatch.setattr(feedline.torch, "_process_group", lambda: Share(1, 2))
    # The last two were built before the ranks had started.
    for stream in job.global_batches(), job.training("split", 0, 1), job.training("lanes", 0, 1):
        with pytest.raises(ValueError, match=r"same rows.*split_batches.*replicated=True"):
            list(Loader(stream))
        assert labels(Loader(stream, replicated=True)) == labels(stream)
        assert labels(Loader(stream, divided=True)) == labels(stream)
    for division in "split", "shard", "lanes":
        assert len(list(Loader(job.training(division, 1, 2)))) == 6
    with pytest.raises(ValueError, match="contradict"):
        Loader(stream, replicated=True, divided=True)


def test_ranks_whose_streams_may_differ_unseen_save_apart(monkeypatch):
    monkeypatch.setattr(feedline.torch, "_process_group", lambda: Share(1, 2))
    stream = fl.from_rows(np.arange(4))
    assert "rank_1_of_2" in Checkpoint(Loader(stream, divided=True)).state_dict()
    assert "all_ranks" in Checkpoint(Loader(stream, replicated=True)).state_dict()
