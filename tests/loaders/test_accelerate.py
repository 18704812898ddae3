"""`feedline.accelerate.prepare` in one process. test_trainers.py has it on several."""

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


def test_padding_in_several_lanes_is_not_cut_off_wrongly(accelerator):
    lanes = fl.lanes(lambda *share: job.rows(6).shard(*share).batch(2, remainder="pad"), 2)
    with pytest.warns(UserWarning, match="mask with"):
        sizes = [
            len(accelerator.gather_for_metrics(b["labels"])) for b in prepare(accelerator, lanes)
        ]
    assert sizes == [4, 4]


def test_a_stream_for_another_rank_is_refused(accelerator):
    with pytest.raises(ValueError, match=r"split_batches\(1, 2\), but this is rank 0 of 1"):
        prepare(accelerator, job.training("split", 1, 2))
    with pytest.raises(TypeError, match="Stream, not list"):
        prepare(accelerator, [])


def test_padding_ahead_of_the_last_batch_is_warned_of(accelerator):
    with pytest.warns(UserWarning, match="after concatenate, batches ahead of the last"):
        prepare(accelerator, fl.concatenate([job.validation(), job.validation()]))


def test_one_rank_takes_lanes_as_they_are(accelerator):
    lanes = fl.lanes(lambda *share: job.rows(8).shard(*share).batch(2), 2)
    assert labels(prepare(accelerator, lanes)) == labels(lanes)


def test_stats(accelerator):
    loader = prepare(accelerator, fl.from_rows(range(10)).batch(5))
    list(loader)
    assert loader.stats().steps[0].elements == 10
