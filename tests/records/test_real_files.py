"""Public files, against the digests of what TensorFlow reads from them."""

import hashlib
import json

import numpy as np
import pytest
from support import REAL

import feedline as fl

if not REAL.is_dir():
    pytest.skip("the public sample files are not beside this checkout", allow_module_level=True)

FILES = json.loads((REAL / "manifest.json").read_text())["files"]
DTYPES = {"bytes": "string", "float": "float32", "int64": "int64", "none": "int64"}


def digest(arrays):
    parts = (b"".join(one) if one.dtype == object else one.tobytes() for one in arrays)
    return hashlib.sha256(b"".join(parts)).hexdigest()


def varlen(described):
    return {key: fl.VarLenFeature(DTYPES[one["kind"]]) for key, one in described.items()}


def name(entry):
    return entry["file"]


@pytest.mark.parametrize("entry", FILES, ids=name)
def test_payloads(entry):
    records = list(fl.read_tfrecords(REAL / entry["file"]))
    assert len(records) == entry["record_count"]
    assert hashlib.sha256(b"".join(records)).hexdigest() == entry["payload_sha256"]
    assert digest([np.array([len(one) for one in records])]) == entry["record_lengths_sha256"]


@pytest.mark.parametrize("entry", [one for one in FILES if "features" in one], ids=name)
def test_features(entry):
    records = fl.read_tfrecords(REAL / entry["file"])
    batches = list(records.parse_example(varlen(entry["features"])).batch(7))
    rows = list(records.parse_example())
    for key, expected in entry["features"].items():
        assert digest(batch[key].values for batch in batches) == expected["sha256"]
        assert digest(batch[key].lengths for batch in batches) == expected["counts_sha256"]
        assert digest(row[key] for row in rows if key in row) == expected["sha256"]
        assert sum(key not in row for row in rows) == expected["absent"]


@pytest.mark.parametrize("with_spec", [True, False])
@pytest.mark.parametrize("entry", [one for one in FILES if "feature_lists" in one], ids=name)
def test_feature_lists(entry, with_spec):
    spec = varlen(entry["feature_lists"]) if with_spec else None
    rows = list(fl.read_tfrecords(REAL / entry["file"]).parse_sequence_example(None, spec))
    for key, expected in entry["feature_lists"].items():
        assert digest(row[key].values for row in rows) == expected["sha256"]
        assert digest(row[key].lengths for row in rows) == expected["counts_sha256"]
        assert digest([np.array([len(row[key]) for row in rows])]) == expected["steps_sha256"]
