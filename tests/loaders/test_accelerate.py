"""`feedline.accelerate.prepare` in one process. test_trainers.py has it on several."""

import importlib
import sys
from unittest import mock

import pytest
from jobs import job

import feedline as fl

accelerate = pytest.importorskip("accelerate")
from feedline.accelerate import prepare  # noqa: E402


@pytest.fixture
def accelerator():
    return accelerate.Accelerator(cpu=True)


def labels(batches):
    return [batch["labels"].tolist() for batch in batches]


def test_a_state_after_the_last_batch_starts_the_next_epoch(accelerator):
    loader, resumed = (prepare(accelerator, job.global_batches()) for _ in range(2))
    states = [loader.state_dict() for _ in loader]
    assert [state["epoch"] for state in states] == [0] * 5 + [1]
    resumed.load_state_dict(states[-1])
    assert labels(resumed) == labels(job.global_batches().from_epoch(1))
    assert not accelerator.gradient_state.in_dataloader


def test_batches_are_skipped_without_a_state_too(accelerator):
    rest = accelerator.skip_first_batches(prepare(accelerator, job.global_batches()), 4)
    assert (len(rest), labels(rest)) == (2, labels(job.global_batches())[4:])


def test_looking_ahead_leaves_an_error_in_its_place(accelerator):
    batches = iter(prepare(accelerator, fl.from_rows([0, 1, 2]).map(lambda n: [7, 8][n]).batch(1)))
    assert [next(batches).tolist(), next(batches).tolist()] == [[7], [8]]
    with pytest.raises(IndexError):
        next(batches)


def test_a_column_named_valid_is_no_padding(accelerator):
    loader = prepare(accelerator, fl.from_rows({"valid": [True, False]}).batch(2))
    assert [accelerator.gather_for_metrics(b["valid"]).tolist() for b in loader] == [[True, False]]


def test_padding_that_has_lost_its_mask_is_not_gathered(accelerator):
    with pytest.raises(ValueError, match="lost the key 'valid'"):
        [
            accelerator.gather_for_metrics(b)
            for b in prepare(accelerator, job.validation().select("x"))
        ]


def test_a_stream_for_another_rank_is_refused(accelerator):
    with pytest.raises(ValueError, match=r"split_batches\(1, 2\), but this is rank 0 of 1"):
        prepare(accelerator, job.training("split", 1, 2))
    with pytest.raises(TypeError, match="Stream, not list"):
        prepare(accelerator, [])


def test_ranks_that_hold_one_model_get_the_same_rows():
    """On a stand-in, since Accelerate makes such a mesh only of GPUs."""
    mesh = mock.MagicMock(mesh_dim_names=("dp_shard", "tp"))
    mesh["tp"].size.return_value = 2
    for rank in range(4):
        accelerator = mock.MagicMock(process_index=rank, num_processes=4, device_placement=False)
        accelerator._prepare_device_mesh.return_value = mesh
        loader = prepare(accelerator, job.global_batches())
        assert labels(loader) == labels(job.training("split", rank // 2, 2))
        for division in "split", "shard":
            with pytest.raises(ValueError, match=rf"rank {rank // 2} of 2|needs share {rank // 2}"):
                prepare(accelerator, job.training(division, rank, 4))


@pytest.mark.parametrize(("name", "version"), [("accelerate", "1.9.0"), ("transformers", "4.56.2")])
def test_an_older_release_is_refused_on_import(monkeypatch, name, version):
    importlib.import_module(f"feedline.{pytest.importorskip(name).__name__}")
    monkeypatch.setattr(sys.modules[name], "__version__", version)
    monkeypatch.delitem(sys.modules, f"feedline.{name}")
    with pytest.raises(ImportError, match=f"needs {name} .* this is {version}"):
        importlib.import_module(f"feedline.{name}")


def test_one_rank_takes_lanes_as_they_are(accelerator):
    lanes = fl.lanes(lambda *share: job.rows(8).shard(*share).batch(2), 2)
    assert labels(prepare(accelerator, lanes)) == labels(lanes)


def test_stats(accelerator):
    loader = prepare(accelerator, fl.from_rows(range(10)).batch(5))
    list(loader)
    assert loader.stats().steps[0].elements == 10
