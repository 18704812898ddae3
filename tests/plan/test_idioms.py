"""The names of other loaders get errors that say what to write here."""

import inspect

import pytest

import feedline as fl

STREAM = fl.from_rows([1, 2])
ADVICE = {
    "drop_last": "remainder='drop'",
    "collate_fn": "collate=",
    "num_workers": "num_processes=",
    "repeat": "num_epochs=",
    "cache": r"collect\(\)",
}


@pytest.mark.parametrize("name", ADVICE)
@pytest.mark.parametrize("method", ["batch", "shuffle_batch", "bucket_by_length", "start"])
def test_an_argument(method, name):
    with pytest.raises(TypeError, match=f"{method} takes no {name}; .*{ADVICE[name]}"):
        getattr(STREAM, method)(**{name: 1})


@pytest.mark.parametrize("name", ["repeat", "cache"])
def test_a_method(name):
    with pytest.raises(AttributeError, match=ADVICE[name]):
        getattr(STREAM, name)()


def test_every_argument_of_a_data_loader():
    torch = pytest.importorskip("torch")
    from feedline.torch import Loader

    for name in inspect.signature(torch.utils.data.DataLoader).parameters:
        with pytest.raises(TypeError, match=f"takes no {name}; "):
            Loader(STREAM, **{name: 1})
    with pytest.raises(TypeError, match="from_rows"):
        Loader([1, 2])


def test_other_names_are_as_ever():
    assert len(STREAM.batch(batch_size=2)) == 1
    assert "kwargs" not in inspect.signature(STREAM.batch).parameters
    with pytest.raises(TypeError, match="unexpected keyword"):
        STREAM.batch(2, sizes=1)
    with pytest.raises(AttributeError, match="has no attribute 'bach'"):
        STREAM.bach(2)
