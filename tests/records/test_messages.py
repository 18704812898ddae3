"""The message classes, against the protobuf runtime."""

import copy
import pickle
import random

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf.internal import api_implementation
from google.protobuf.message import DecodeError

import feedline as fl


def protobuf_classes():
    """Example's schema, built with protobuf alone."""
    Field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")

    def add_fields(message, fields, **options):
        for number, (name, kind) in enumerate(fields.items(), 1):
            kind = {"type_name": kind} if isinstance(kind, str) else {"type": kind}
            message.field.add(name=name, number=number, **kind, **options)

    def add(name, fields, **options):
        message = file.message_type.add(name=name)
        add_fields(message, fields, **options)
        return message

    def add_map(name, field, entry_name, value):
        entry = add(name, {field: entry_name}, label=Field.LABEL_REPEATED).nested_type.add()
        entry.name, entry.options.map_entry = entry_name, True
        add_fields(entry, {"key": Field.TYPE_STRING, "value": value})

    add("BytesList", {"value": Field.TYPE_BYTES}, label=Field.LABEL_REPEATED)
    add("FloatList", {"value": Field.TYPE_FLOAT}, label=Field.LABEL_REPEATED)
    add("Int64List", {"value": Field.TYPE_INT64}, label=Field.LABEL_REPEATED)
    kinds = {"bytes_list": "BytesList", "float_list": "FloatList", "int64_list": "Int64List"}
    add("Feature", kinds, oneof_index=0).oneof_decl.add(name="kind")
    add("FeatureList", {"feature": "Feature"}, label=Field.LABEL_REPEATED)
    add_map("Features", "feature", "FeatureEntry", "Feature")
    add_map("FeatureLists", "feature_list", "FeatureListEntry", "FeatureList")
    add("Example", {"features": "Features"})
    add("SequenceExample", {"context": "Features", "feature_lists": "FeatureLists"})
    types = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
    return {n: message_factory.GetMessageClass(t) for n, t in types.message_types_by_name.items()}


PROTOBUF = protobuf_classes()


def random_feature(rng):
    count = rng.randrange(4)
    return rng.choice(
        [
            {},
            {"bytes_list": {"value": [rng.randbytes(rng.randrange(200)) for _ in range(count)]}},
            {"float_list": {"value": [rng.uniform(-1e9, 1e9) for _ in range(count)]}},
            {"int64_list": {"value": [rng.randrange(-(2**63), 2**63) >> 9 * i for i in range(8)]}},
        ]
    )


def random_fields(rng):
    keys = rng.sample(["", "a", "image/encoded", "größe"], rng.randrange(5))
    lists = {key: {"feature": [random_feature(rng) for _ in range(len(key) % 3)]} for key in keys}
    return {
        "context": {"feature": {key: random_feature(rng) for key in keys}},
        "feature_lists": {"feature_list": lists},
    }


def as_protobuf(message):
    return PROTOBUF[type(message).__name__].FromString(message.SerializeToString())


def test_random_messages_go_both_ways():
    rng = random.Random(0)
    for _ in range(200):
        fields = random_fields(rng)
        ours, theirs = fl.SequenceExample(**fields), PROTOBUF["SequenceExample"](**fields)
        assert as_protobuf(ours) == theirs
        assert fl.SequenceExample.FromString(theirs.SerializeToString()) == ours
        assert text_format.Parse(str(ours), PROTOBUF["SequenceExample"]()) == theirs
        assert ours.ByteSize() == theirs.ByteSize()


@pytest.mark.skipif(
    api_implementation.Type() == "python", reason="unlike the native ones, it takes oversized tags"
)
def test_damaged_messages_are_refused_when_protobuf_refuses_them():
    rng = random.Random(1)
    refused = 0
    for _ in range(1000):
        data = bytearray(fl.SequenceExample(**random_fields(rng)).SerializeToString())
        data[rng.randrange(len(data))] = rng.randrange(256)
        try:
            PROTOBUF["SequenceExample"].FromString(bytes(data))
        except DecodeError:
            refused += 1
            with pytest.raises(fl.errors.InvalidArgumentError, match="not a valid protobuf"):
                fl.SequenceExample.FromString(data)
        else:
            fl.SequenceExample.FromString(data)
    assert 100 < refused < 900


@pytest.mark.parametrize(
    "data",
    [
        "1a04 0801 0802",  # unpacked
        "1a05 0801 0a0102",  # unpacked, then packed
        "1a02 0801 1a02 0802",  # the same kind twice
        "1a02 0801 1205 0d0000803f",  # two kinds
        "1a02 0801 4807 5b08015c",  # an unknown field and an unknown group
    ],
)
def test_unusual_encodings_read_as_in_protobuf(data):
    data = bytes.fromhex(data)
    expected = PROTOBUF["Feature"].FromString(data).SerializeToString()
    assert fl.Feature.FromString(data).SerializeToString() == expected


def edit(example):
    feature = example.context.feature
    seen = [example.HasField("context"), "a" in feature, feature.get("a"), len(feature)]
    feature["a"].int64_list.value.append(1)
    feature["a"].int64_list.value.extend(np.arange(3))
    feature["b"].float_list.value[:] = [0.1, 2]
    seen += [list(feature["a"].bytes_list.value), feature["a"].WhichOneof("kind")]
    feature["c"].CopyFrom(feature["a"])
    feature["a"].bytes_list.value.append(b"x")
    feature["empty"].float_list.SetInParent()
    del feature["c"].int64_list.value[0]
    example.feature_lists.feature_list["steps"].feature.add().int64_list.value.append(-5)
    seen += [feature["b"].float_list.value[0], feature["c"].int64_list.value == [0, 1, 2]]
    return [*seen, example.HasField("context"), feature["none"].WhichOneof("kind"), sorted(feature)]


def test_editing_in_place_works_as_in_protobuf():
    ours, theirs = fl.SequenceExample(), PROTOBUF["SequenceExample"]()
    assert edit(ours) == edit(theirs)
    assert as_protobuf(ours) == theirs
    assert str(ours) == text_format.MessageToString(theirs)


def test_a_constructor_copies_and_parsing_replaces():
    values = fl.Int64List(value=[1])
    example = fl.Example(features=fl.Features(feature={"a": fl.Feature(int64_list=values)}))
    values.value.append(2)
    assert example.features.feature["a"].int64_list.value == [1]
    assert pickle.loads(pickle.dumps(example)) == copy.deepcopy(example) == example
    assert example != fl.Example()
    assert example.ParseFromString(b"") == 0
    assert example == fl.Example()


@pytest.mark.parametrize(
    ("name", "fields", "error"),
    [
        ("BytesList", {"value": ["text"]}, TypeError),
        ("BytesList", {"value": b"not in a list"}, TypeError),
        ("Int64List", {"value": [1.5]}, TypeError),
        ("Int64List", {"value": 3}, TypeError),
        ("Int64List", {"value": np.zeros((2, 2), int)}, TypeError),
        ("Int64List", {"value": [2**63]}, ValueError),
        ("FloatList", {"value": [None]}, TypeError),
        ("Feature", {"int64_list": [1]}, TypeError),
        ("Features", {"feature": {1: {}}}, TypeError),
    ],
)
def test_wrong_values_are_refused_as_in_protobuf(name, fields, error):
    for kind in PROTOBUF[name], getattr(fl, name):
        with pytest.raises(error):
            kind(**fields)
