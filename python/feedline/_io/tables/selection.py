"""Key paths into Arrow's types, and what is left of a type that only some are selected of."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from feedline import errors


class Selection:
    """Key paths. None at all select everything."""

    def __init__(self, keys: Sequence[str] = ()) -> None:
        self._keys = frozenset(keys)
        self._on_the_way = frozenset(path for key in keys for path in paths_to(key))

    def __contains__(self, key: str) -> bool:
        """Whether it is selected, lies under a key that is, or leads to one."""
        return not self._keys or key in self._on_the_way or not self._keys.isdisjoint(paths_to(key))


def paths_to(key: str) -> Iterator[str]:
    """For "a/b", those are "a" and "a/b"."""
    parts = key.split("/")
    return ("/".join(parts[: i + 1]) for i in range(len(parts)))


def key_of(parent: str, name: str) -> str:
    return f"{parent}/{name}" if parent else name


def is_list(kind: Any) -> bool:
    """Of any layout. A map is none."""
    return kind.num_fields == 1 and not (
        pa.types.is_struct(kind) or pa.types.is_map(kind) or pa.types.is_union(kind)
    )


def is_encoded(kind: Any) -> bool:
    """Whether it stores a value of its `value_type` once for many rows."""
    return bool(pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind))


def has_encoded_part(kind: Any) -> bool:
    kind = getattr(kind, "storage_type", kind)
    inner = (kind.field(i).type for i in range(kind.num_fields))
    return is_encoded(kind) or any(map(has_encoded_part, inner))


def leaves(kind: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """The key path and the type of each leaf of the values that a type gives."""
    kind = getattr(kind, "storage_type", kind)
    if is_encoded(kind) or is_list(kind):
        yield from leaves(kind.value_type, key)
    elif pa.types.is_map(kind):
        yield from leaves(kind.key_type, f"{key}/key")
        yield from leaves(kind.item_type, f"{key}/value")
    elif pa.types.is_struct(kind):
        for field in kind:
            yield from leaves(field.type, key_of(key, field.name))
    else:
        yield key, kind


class Tensor(NamedTuple):
    shape: list[int | None]  # of a row; None where it varies
    axes: list[int] | None  # which stored axis each is, if the items are stored in one flat list


def tensor_of(field: Any) -> Tensor | None:
    """A type that no imported package has registered shows only in the field's metadata."""
    kind, metadata = field.type, field.metadata or {}
    name = (
        getattr(kind, "extension_name", None) or metadata.get(b"ARROW:extension:name", b"").decode()
    )
    if isinstance(kind, pa.FixedShapeTensorType):
        axes = list(kind.permutation or range(len(kind.shape)))
        return Tensor([kind.shape[axis] for axis in axes], axes)
    if not (name.startswith("datasets.") and name.endswith("DExtensionType")):
        return None
    is_registered = isinstance(kind, pa.ExtensionType)
    text = (
        kind.__arrow_ext_serialize__()
        if is_registered
        else metadata.get(b"ARROW:extension:metadata", b"")
    )
    try:
        return Tensor([size if size is None else int(size) for size in json.loads(text)[0]], None)
    except (LookupError, TypeError, ValueError):
        return None  # its lists hold all the values none the less


def selected_type(field: Any, key: str, selection: Selection) -> Any:
    """The field's type without the parts that are not selected. All of it may be null.

    A tensor becomes lists of fixed sizes, one inside the other.
    """
    kind = getattr(field.type, "storage_type", field.type)
    if tensor := tensor_of(field):
        return _nested_lists(kind, tensor)
    if pa.types.is_struct(kind):
        fields: dict[str, Any] = {}
        for inner in kind:
            if (path := key_of(key, inner.name)) in selection:
                if inner.name in fields:
                    raise errors.InvalidArgumentError("two columns have this name", key=path)
                fields[inner.name] = selected_type(inner, path, selection)
        return pa.struct(fields)
    if pa.types.is_map(kind):
        halves = (
            selected_type(half, key, Selection()) for half in (kind.key_field, kind.item_field)
        )
        return pa.map_(*halves)
    if is_list(kind):
        item = selected_type(kind.value_field, key, selection)
        if pa.types.is_fixed_size_list(kind):
            return pa.list_(item, kind.list_size)
        return pa.list_(item) if pa.types.is_list(kind) else pa.large_list(item)
    if is_encoded(kind):
        values = selected_type(pa.field("", kind.value_type), key, selection)
        return kind if values == kind.value_type else values
    # Arrow's own extensions, such as UUIDs, make objects of their own.
    return kind if isinstance(field.type, pa.ExtensionType) else field.type


def _nested_lists(stored: Any, tensor: Tensor) -> Any:
    if tensor.axes is not None:
        kind = selected_type(stored.value_field, "", Selection())
        for size in reversed(tensor.shape):
            kind = pa.list_(kind, size)
        return kind
    if not tensor.shape or not is_list(stored):
        return selected_type(pa.field("", stored), "", Selection())
    size, *rest = tensor.shape
    return pa.list_(
        _nested_lists(stored.value_type, Tensor(rest, None)), -1 if size is None else size
    )
