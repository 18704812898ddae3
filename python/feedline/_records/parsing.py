"""Parsing records outside a stream."""

import functools
from collections.abc import Iterable
from typing import Any, cast

from feedline import _native
from feedline._records.features import Features, SpecItems, feature_items, feature_list_items

_Parsed = dict[str, Any]


def parse_single_example(serialized: bytes, features: Features | None = None) -> dict[str, Any]:
    """Parses one Example. Without `features`, each feature is a 1-D array of its own kind.

    Args:
        serialized: The record.
        features: A spec for each key, such as a `FixedLenFeature`.

    Examples:
        >>> fl.parse_single_example(b"", {"ids": fl.VarLenFeature("int64")})["ids"].tolist()
        []
    """
    record = _record(serialized)
    if features is None:
        return cast(_Parsed, _native.parse_without_spec(record))
    return cast(_Parsed, example_parser(feature_items("features", features)).parse(record))


def parse_example(list_of_serialized: Iterable[bytes], features: Features) -> dict[str, Any]:
    """Parses Examples into columns. An error's `record` is the place in the list.

    Args:
        list_of_serialized: The records.
        features: A spec for each key, such as a `FixedLenFeature`.

    Examples:
        >>> fl.parse_example([b"", b""], {"label": fl.FixedLenFeature([], "int64", -1)})
        {'label': array([-1, -1])}
    """
    if isinstance(list_of_serialized, bytes | str):
        raise TypeError("parse_example takes a list of records; use parse_single_example for one")
    parser = example_parser(feature_items("features", features))
    return cast(_Parsed, parser.parse_batch([_record(one) for one in list_of_serialized]))


def parse_single_sequence_example(
    serialized: bytes,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Parses one SequenceExample into its context and its feature lists.

    With neither spec it takes everything: 1-D arrays for the context, and a `Ragged` with a row
    for each step for the lists.

    Args:
        serialized: The record.
        context_features: A spec for each key of the context.
        sequence_features: A `FixedLenSequenceFeature` or `VarLenFeature` for each list.

    Examples:
        >>> episode = fl.SequenceExample()
        >>> episode.feature_lists.feature_list["reward"].feature.add().float_list.value.append(1)
        >>> context, lists = fl.parse_single_sequence_example(episode.SerializeToString())
        >>> lists["reward"].to_list()
        [[1.0]]
    """
    specs = sequence_specs(context_features, sequence_features)
    return cast(tuple[_Parsed, _Parsed], sequence_parser(*specs).parse(_record(serialized)))


def sequence_specs(
    context: Features | None, lists: Features | None
) -> tuple[SpecItems | None, SpecItems | None]:
    return (
        None if context is None else feature_items("context_features", context),
        None if lists is None else feature_list_items("sequence_features", lists),
    )


def example_parser(specs: SpecItems) -> _native.ExampleParser:
    return _example_parser(specs, tuple(spec._inferred for _, spec in specs))


@functools.lru_cache(maxsize=64)
def _example_parser(specs: SpecItems, inferred: tuple[bool, ...]) -> _native.ExampleParser:
    """`inferred` keeps apart, in the cache, specs that are equal but give different advice."""
    return _native.ExampleParser(_of_examples(specs))


@functools.lru_cache(maxsize=64)
def json_parser(specs: SpecItems) -> _native.RecordParser:
    return _native.json_parser(_to_native(specs))


@functools.lru_cache(maxsize=64)
def sequence_parser(context: SpecItems | None, lists: SpecItems | None) -> _native.SequenceParser:
    return _native.SequenceParser(
        None if context is None else _of_examples(context),
        None if lists is None else _of_examples(lists),
    )


def _of_examples(specs: SpecItems) -> list[_native.FeatureSpec]:
    for key, spec in specs:
        if spec.dtype == "float64":
            raise ValueError(f"{key!r}: an Example's floats are float32; float64 is for parse_json")
    return _to_native(specs)


def _to_native(specs: SpecItems) -> list[_native.FeatureSpec]:
    return [spec._to_native(key) for key, spec in specs]


def _record(serialized: Any) -> bytes:
    if not isinstance(serialized, bytes | bytearray | memoryview):
        raise TypeError(f"a serialised record must be bytes, got {type(serialized).__name__}")
    return bytes(serialized)
