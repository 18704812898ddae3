"""Example as the protobuf package parses it: the outside truth."""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format


def _field(name, number, kind, more=""):
    typed = f"type: TYPE_{kind}" if kind.isupper() else f"type: TYPE_MESSAGE type_name: '{kind}'"
    return f"field {{ name: '{name}' number: {number} {typed} {more} }}"


def _message(name, *fields):
    return f"message_type {{ name: '{name}' {' '.join(fields)} }}"


_MANY = "label: LABEL_REPEATED"
# The map is a list of entries, because protobuf's runtimes disagree on unknown fields in one.
_SCHEMA = " ".join(
    [
        "name: 'truth.proto' syntax: 'proto3'",
        _message("Strings", _field("value", 1, "BYTES", _MANY)),
        _message("Floats", _field("value", 1, "FLOAT", _MANY)),
        _message("Integers", _field("value", 1, "INT64", _MANY)),
        _message(
            "Feature",
            "oneof_decl { name: 'kind' }",
            _field("string", 1, "Strings", "oneof_index: 0"),
            _field("float32", 2, "Floats", "oneof_index: 0"),
            _field("int64", 3, "Integers", "oneof_index: 0"),
        ),
        _message("Entry", _field("key", 1, "STRING"), _field("value", 2, "Feature")),
        _message("Features", _field("entries", 1, "Entry", _MANY)),
        _message("Example", _field("features", 1, "Features")),
    ]
)
_POOL = descriptor_pool.DescriptorPool()
_POOL.Add(text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto()))
Example = message_factory.GetMessageClass(_POOL.FindMessageTypeByName("Example"))


def parse(record):
    """Each key's kind and values; the kind is None where there is none."""
    parsed = {}
    for entry in Example.FromString(record).features.entries:
        kind = entry.value.WhichOneof("kind")
        parsed[entry.key] = kind, list(getattr(entry.value, kind).value) if kind else []
    return parsed
