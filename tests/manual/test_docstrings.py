"""Each public name says what its arguments are, and has an example that runs."""

import doctest
import importlib
import importlib.util
import inspect
import re
import shutil
import wave

import pytest
from support import ROOT

import feedline as fl

NEEDS = {
    "feedline": "numpy",
    "feedline.ops": "numpy",
    "feedline.errors": "numpy",
    "feedline.torch": "torch",
    "feedline.jax": "jax",
    "feedline.accelerate": "accelerate",
    "feedline.transformers": "transformers",
    "feedline.ray": "ray",
}
IMPORTS = re.search(
    r"```python\n(.*?)```", (ROOT / "docs/reference/feedline.md").read_text(), re.S
)[1]


def has_example(thing):
    return ">>> " in (thing.__doc__ or "") and thing.__module__.startswith("feedline")


def named(module):
    pytest.importorskip(NEEDS[module])
    found = importlib.import_module(module)
    things = {name: getattr(found, name) for name in found.__all__}
    return {name: thing for name, thing in things.items() if not inspect.ismodule(thing)}


def methods(things):
    """Those of `Stream`, and all others that have an example."""
    found = {}
    for kind in filter(inspect.isclass, things.values()):
        for name, method in inspect.getmembers(kind, inspect.isroutine):
            if name[0] != "_" and (kind is fl.Stream or has_example(method)):
                found[method.__qualname__] = method
    return found


def arguments(thing):
    is_error = inspect.isclass(thing) and issubclass(thing, Exception)
    if is_error or thing in (fl.Feed, fl.RowSet):  # only feedline makes these
        return []
    return [name for name in inspect.signature(thing).parameters if name != "self"]


@pytest.mark.parametrize("module", NEEDS)
def test_each_name_has_an_example_and_each_argument_is_named(module):
    things = named(module)
    things |= methods(things)
    assert [name for name, thing in things.items() if not has_example(thing)] == []
    unnamed = [
        f"{name}({argument})"
        for name, thing in things.items()
        for argument in arguments(thing)
        if argument[0] != "_" and not re.search(rf"\b{argument}\b", inspect.getdoc(thing) or "")
    ]
    assert unnamed == []


def prepare(folder, example):
    shutil.copytree(ROOT / "tests/data/tfds/numbers", folder / "numbers")
    with wave.open(str(folder / "second.wav"), "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(bytes(32000))
    if "second.mp4" in example:
        (folder / "second.mp4").write_bytes(importlib.import_module("videos").plain_video(30))


def can_run(example):
    needs = {"second.mp4": "av", "pyarrow": "pyarrow", "import torch": "torch"}
    return all(importlib.util.find_spec(one) for sign, one in needs.items() if sign in example)


@pytest.mark.parametrize("module", NEEDS)
def test_the_examples_give_what_they_show(module, tmp_path, monkeypatch):
    things = named(module)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for name, thing in (things | methods(things)).items():
        if can_run(text := thing.__doc__):
            prepare(tmp_path / name, text)
            monkeypatch.chdir(tmp_path / name)
            exec(IMPORTS, names := {"__name__": "__main__"})
            runner.run(doctest.DocTestParser().get_doctest(text, names, name, None, 0))
    assert runner.tries >= len(things)
    assert runner.failures == 0
