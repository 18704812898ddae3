"""What a `features.json` says, in any of its three forms."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from feedline._base import arguments as check
from feedline.errors import InvalidArgumentError

UNKNOWN = -1
_MOST_AXES = 8
_MOST_DEPTH = 64
_MOST_VALUES = 2**40
_MOST_OPTIONAL_VALUES = 2**24  # these are made up, so no data bounds them

Dims = tuple[int, ...]


@dataclass(frozen=True)
class Leaf:
    key: str
    sequences: Dims  # the lengths of those around it, outermost first
    dtype: str
    shape: Dims = ()
    encoding: str = "none"
    optional: bool = False
    sequence_keys: tuple[str, ...] = ()  # of the sequences that other leaves may lie in too


@dataclass(frozen=True)
class Unreadable:
    """A feature that is an error only if it is selected."""

    key: str
    reason: str


Tree = dict[str, "Tree | Leaf | Unreadable"]


def parse_features(description: Any, path: str) -> Tree:
    tree = _feature(description, (), ())
    if isinstance(tree, dict):
        return tree
    reason = tree.reason if isinstance(tree, Unreadable) else "it describes no dict of features"
    raise InvalidArgumentError(reason, path=path)


def leaves(tree: Tree) -> Iterator[Leaf | Unreadable]:
    for child in tree.values():
        if isinstance(child, dict):
            yield from leaves(child)
        else:
            yield child


def selected(tree: Tree, wanted: Sequence[str]) -> Tree:
    """The subtrees at these key paths, in their places."""
    found: set[str] = set()

    def prune(branch: Tree, prefix: str, inside: bool) -> Tree:
        kept: Tree = {}
        for name, child in branch.items():
            key = prefix + name
            found.add(key)
            chosen = inside or key in wanted
            part = prune(child, key + "/", chosen) if isinstance(child, dict) else None
            if chosen or part:
                kept[name] = part or child
        return kept

    pruned = prune(tree, "", False)
    if unknown := [key for key in wanted if key not in found]:
        keys = [leaf.key for leaf in leaves(tree)]
        raise ValueError(f"select names {unknown}, which the data set lacks; it has {keys}")
    return pruned


def _feature(description: Any, names: tuple[str, ...], sequences: Dims) -> Tree | Leaf | Unreadable:
    key = "/".join(names)
    try:
        if len(names) > _MOST_DEPTH or len(sequences) > _MOST_AXES:
            raise ValueError("the features nest too deeply")
        class_path, content, is_proto = _unwrap(description)
        name = (
            class_path.rpartition(".")[2] if class_path.startswith("tensorflow_datasets.") else ""
        )
        if "use_encoder" in content:
            raise ValueError("the text was stored through an encoder")
        if name == "FeaturesDict":
            children = content.get("features", {}) if is_proto else content
            return {k: _feature(one, (*names, k), sequences) for k, one in sorted(children.items())}
        if name in ("Sequence", "Dataset"):
            length = _size(content.get("length", 0))
            return _in_sequence(key, _feature(content["feature"], names, (*sequences, length)))
        if name == "Translation":
            return _texts(sorted(content["languages"]), names, sequences)
        if name == "TranslationVariableLanguages":
            pairs = _texts(["language", "translation"], names, (*sequences, UNKNOWN))
            return _in_sequence(key, pairs)
        if (leaf := _leaf(name, content, key, sequences)) is None:
            raise ValueError(f"the feature class {class_path!r} is unknown")
        return _checked(leaf)
    except KeyError as error:
        return Unreadable(key, f"the feature's description lacks {error}")
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        return Unreadable(key, str(error))


def _in_sequence(key: str, inner: Tree | Leaf | Unreadable) -> Tree | Leaf | Unreadable:
    if isinstance(inner, dict):
        return {name: _in_sequence(key, child) for name, child in inner.items()}
    if isinstance(inner, Leaf):
        return replace(inner, sequence_keys=(key, *inner.sequence_keys))
    return inner


def _unwrap(description: Any) -> tuple[str, dict[str, Any], bool]:
    """The feature's class, its fields, and whether these are a protocol buffer's."""
    if not isinstance(description, dict):
        raise TypeError(f"expected the description of a feature, got {type(description).__name__}")
    if "type" in description:
        content = description["content"]
        fields = json.loads(content) if isinstance(content, str) else content
        return description["type"], fields, "proto_cls" in description
    class_path = description["pythonClassName"]
    if "jsonFeature" in description:
        return class_path, json.loads(description["jsonFeature"]["json"]), False
    return (
        class_path,
        next((one for one in description.values() if isinstance(one, dict)), {}),
        True,
    )


def _texts(keys: Sequence[str], names: tuple[str, ...], sequences: Dims) -> Tree:
    return {key: Leaf("/".join((*names, key)), sequences, "string") for key in keys}


def _leaf(name: str, content: dict[str, Any], key: str, sequences: Dims) -> Leaf | None:
    if name == "Text" or (
        name == "Audio" and content.get("lazyDecode", content.get("lazy_decode"))
    ):
        return Leaf(key, sequences, "string")
    if name == "ClassLabel":
        return Leaf(key, sequences, "int64")
    if name == "BBoxFeature":
        return Leaf(key, sequences, "float32", (4,))
    if name in ("Tensor", "Scalar", "Audio"):
        encoding = str(content.get("encoding") or "none").lower()
        return Leaf(
            key,
            sequences,
            check.dtype_name(content["dtype"], "the feature's dtype"),
            _shape(content),
            check.choice("the feature's encoding", encoding, ("none", "bytes", "zlib")),
            bool(content.get("optional")) and not sequences,
        )
    if name in ("Image", "LabeledImage", "Video"):
        dtype = content.get("dtype", "uint8")
        check.choice("an image's dtype", dtype, ("uint8", "uint16", "float32"))
        shape = _shape(content)
        frames = 1 if name == "Video" else 0
        return Leaf(key, sequences + shape[:frames], dtype, shape[frames:], "image")
    return None


def _shape(content: dict[str, Any]) -> Dims:
    shape = content.get("shape", ())
    return tuple(map(_size, shape.get("dimensions", ()) if isinstance(shape, dict) else shape))


def _size(size: Any) -> int:
    number = UNKNOWN if size is None else int(size) if isinstance(size, str) else size
    return check.integer("each size", number, UNKNOWN, _MOST_VALUES)


def _checked(leaf: Leaf) -> Leaf:
    axes = leaf.sequences + leaf.shape
    if len(axes) > _MOST_AXES:
        raise ValueError(f"the feature has {len(axes)} axes, and the limit is {_MOST_AXES}")
    most = _MOST_OPTIONAL_VALUES if leaf.optional else _MOST_VALUES
    if math.prod(max(size, 1) for size in axes) > most:
        raise ValueError(f"the shape {axes} holds more than {most} values, which is the limit")
    stored = (leaf.sequences if len(leaf.sequences) < 2 else (UNKNOWN,)) + leaf.shape
    if leaf.encoding == "none" and stored.count(UNKNOWN) > 1:
        raise ValueError(f"the shape {axes} has several unknown sizes, but no encoding")
    if leaf.dtype.startswith("complex") and (leaf.encoding == "none" or leaf.optional):
        raise ValueError(f"TFDS stores {leaf.dtype} only with an encoding, and never as optional")
    if leaf.encoding != "none" and leaf.dtype == "string":
        raise ValueError(f"strings cannot have the encoding {leaf.encoding!r}")
    if leaf.encoding == "image" and (len(leaf.shape) != 3 or leaf.shape[2] > 4):
        raise ValueError(f"an image cannot have the shape {leaf.shape}")
    return leaf
