"""What TensorFlow returns for each oracle file, or the better result where it has a quirk."""

import hashlib
import json
import math

import numpy as np
import pytest
from support import GOLDEN, plain, until_error

import feedline as fl

CASES = json.loads((GOLDEN / "cases.json").read_text())


def from_json(value, dtype):
    if isinstance(value, list):
        return [from_json(item, dtype) for item in value]
    return bytes.fromhex(value) if dtype == "string" and value is not None else value


def to_json(value):
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value.hex() if isinstance(value, bytes) else value


def specs(described):
    def spec(one):
        dtype = one["dtype"].replace("bytes", "string")
        if one["type"] == "varlen":
            return fl.VarLenFeature(dtype)
        if one["type"] == "fixed":
            return fl.FixedLenFeature(one["shape"], dtype, from_json(one["default"], dtype))
        return fl.FixedLenSequenceFeature(one["shape"], dtype, one["allow_missing"])

    return {key: spec(one) for key, one in described.items()}


def through_stream(records, features, lists):
    return (
        records.parse_example(features)
        if lists is None
        else records.parse_sequence_example(features, lists)
    )


def through_batches(records, features, lists):
    return through_stream(records, features, lists).batch(1).unbatch()


def through_functions(records, features, lists):
    if lists is None:
        return records.map(lambda record: fl.parse_single_example(record, features))
    return records.map(
        lambda record: fl.parse_single_sequence_example(record, features, lists),
        lambda both: both[0] | both[1],
    )


@pytest.mark.usefixtures("each_cpu_level")
@pytest.mark.parametrize("parse", [through_stream, through_batches, through_functions])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, parse):
    expected = case["quirk"]["better"] if case["quirk"] else case["expect"]
    stream = fl.read_tfrecords(GOLDEN / case["file"], compression=case["compression"])
    if case["kind"] == "records":
        stream = stream.map(lambda record: np.frombuffer(hashlib.sha256(record).digest(), "u1"))
    else:
        lists = specs(case["sequence_spec"]) if case["kind"] == "sequence_example" else None
        stream = parse(stream, specs(case["spec"]), lists)

    elements, error = until_error(stream)

    if case["kind"] == "records":
        elements = [bytes(digest) for digest in elements]
    assert to_json(plain(elements)) == expected["records"]
    assert (error and type(error).__name__) == expected.get("error")
    if error and parse is not through_functions:
        assert (error.path, error.record) == (str(GOLDEN / case["file"]), len(elements))
