"""Compares what `read_tfds` gives with what tests/data/tfds/make.py describes."""

import json

import numpy as np
from support import plain, run

import feedline as fl


def step_of(steps, t):
    return {k: step_of(v, t) if isinstance(v, dict) else v[t] for k, v in steps.items()}


def assert_same(value, expected, key=""):
    if isinstance(expected, list):
        assert len(value["action"]) == len(expected)
        for t, step in enumerate(expected):
            assert_same(step_of(value, t), step, key)
    elif "dtype" not in expected:
        assert value.keys() == expected.keys()
        for name in expected:
            assert_same(value[name], expected[name], f"{key}/{name}")
    else:
        flat = value
        while isinstance(flat, fl.Ragged):
            flat = flat.values
        is_text = isinstance(flat, bytes) or flat.dtype == object
        assert ("string" if is_text else flat.dtype.name) == expected["dtype"], key
        shape = None if isinstance(value, fl.Ragged) else list(np.shape(value))
        assert shape == expected["shape"], key
        assert json.loads(json.dumps(plain(value), default=bytes.decode)) == expected["values"], key


def ids(stream):
    return [example["id"] for example in run(stream)]
