"""From the arrays of one file to those of the type that all files have in common."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from feedline import errors
from feedline._io.tables.selection import Tensor, is_encoded, is_list, key_of, tensor_of

Converter = Callable[[Any], Any]


class LossError(errors.InvalidArgumentError):
    """A value does not fit the wider type of its column."""


def converter(field: Any, target: Any, key: str) -> Converter | None:
    """For the arrays of `field`; None if they have the layout of `target` as they are.

    `target` is what `common_type` made of the field's type and others.
    """
    kind = field.type
    if kind == target:
        return None
    if pa.types.is_null(kind):
        return lambda array: pa.nulls(len(array), target)
    if (tensor := tensor_of(field)) and tensor.axes is not None:
        return _chained(
            functools.partial(_nested, tensor), _nested(tensor, pa.nulls(0, kind)).type, target, key
        )
    if isinstance(kind, pa.BaseExtensionType):
        return _chained(lambda array: array.storage, kind.storage_type, target, key)
    if is_encoded(kind):
        return functools.partial(_decoded, converter(pa.field("", kind.value_type), target, key))
    if pa.types.is_struct(kind):
        return _struct_converter(kind, target, key)
    if pa.types.is_map(kind):
        keys = converter(kind.key_field, target.key_type, f"{key}/key")
        items = converter(kind.item_field, target.item_type, f"{key}/value")
        return functools.partial(_map, keys, items) if keys or items else None
    if is_list(kind):
        items = converter(kind.value_field, target.value_type, key)
        is_alike = kind.id == target.id and _size(kind) == _size(target)
        return None if is_alike and not items else functools.partial(_list, items, target, key)
    return functools.partial(_leaf, target, key)


def applied(convert: Converter | None, array: Any) -> Any:
    return convert(array) if convert else array


def _chained(first: Converter, between: Any, target: Any, key: str) -> Converter:
    second = converter(pa.field("", between), target, key)
    return lambda array: applied(second, first(array))


def _size(kind: Any) -> int | None:
    return getattr(kind, "list_size", None)


def _with_nulls_of(array: Any, kind: Any, children: list[Any], offsets: Any = None) -> Any:
    validity = array.is_valid().buffers()[1] if array.null_count else None
    buffers = [validity] if offsets is None else [validity, pa.py_buffer(offsets)]
    return pa.Array.from_buffers(kind, len(array), buffers, children=children)


def _leaf(target: Any, key: str, array: Any) -> Any:
    if pa.types.is_float16(target):  # which pyarrow casts only floats to
        array = array.cast(pa.float32())
    elif pa.types.is_decimal(array.type) and pa.types.is_floating(target):
        array = array.cast(pa.string())  # pyarrow's direct way may miss the nearest float
    try:
        return array.cast(target)
    except pa.ArrowInvalid as error:
        raise LossError(str(error), key=key) from None


def _decoded(convert: Converter | None, array: Any) -> Any:
    if pa.types.is_dictionary(array.type):
        return applied(convert, array.dictionary).take(array.indices)
    rows = np.arange(array.offset, array.offset + len(array))
    return applied(convert, array.values).take(np.searchsorted(array.run_ends, rows, "right"))


def _struct_converter(kind: Any, target: Any, key: str) -> Converter | None:
    places = [kind.get_field_index(field.name) for field in target]
    converters = [
        converter(kind[i], field.type, key_of(key, field.name)) if i >= 0 else None
        for i, field in zip(places, target, strict=True)
    ]
    if places == list(range(kind.num_fields)) and not any(converters):
        return None

    def convert(array: Any) -> Any:
        children = [
            applied(own, array.field(i)) if i >= 0 else pa.nulls(len(array), field.type)
            for i, own, field in zip(places, converters, target, strict=True)
        ]
        fields = {field.name: child.type for field, child in zip(target, children, strict=True)}
        return _with_nulls_of(array, pa.struct(fields), children)

    return convert


def _offsets_and_items(array: Any) -> tuple[Any, Any]:
    """The offsets start at 0."""
    if (size := _size(array.type)) is not None:
        items = array.values.slice(array.offset * size, len(array) * size)
        return np.arange(len(array) + 1) * size, items
    if hasattr(array, "sizes"):  # views, which may overlap
        sizes = array.value_lengths().fill_null(0).to_numpy()
        return np.concatenate([[0], np.cumsum(sizes)]), array.flatten()
    offsets = np.asarray(array.offsets) if len(array) else np.zeros(1, int)
    return offsets - offsets[0], array.values[offsets[0] : offsets[-1]]


def _list(convert: Converter | None, target: Any, key: str, array: Any) -> Any:
    offsets, items = _offsets_and_items(array)
    items, size = applied(convert, items), _size(target)
    if size is None:
        is_large = pa.types.is_large_list(target)
        kind = (pa.large_list if is_large else pa.list_)(items.type)
        return _with_nulls_of(array, kind, [items], offsets.astype("i8" if is_large else "i4"))
    lengths = np.diff(offsets)
    if (lengths != size).any():
        is_valid = array.is_valid().to_numpy(zero_copy_only=False)
        if len(wrong := lengths[is_valid & (lengths != size)]):
            reason = f"a list has {wrong[0]} items, but the tensor's shape says {size}"
            raise errors.InvalidArgumentError(reason, key=key)
        places = (offsets[:-1, None] + np.arange(size)).ravel()
        items = items.take(pa.array(places, mask=np.repeat(~is_valid, size)))
    return _with_nulls_of(array, pa.list_(items.type, size), [items])


def _map(convert_keys: Converter | None, convert_items: Converter | None, array: Any) -> Any:
    offsets, entries = _offsets_and_items(array)
    halves = [applied(convert_keys, entries.field(0)), applied(convert_items, entries.field(1))]
    kind = pa.map_(*(half.type for half in halves))
    entries = _with_nulls_of(entries, kind.field(0).type, halves)
    return _with_nulls_of(array, kind, [entries], offsets.astype("i4"))


def _nested(tensor: Tensor, array: Any) -> Any:
    """Arrow's tensors as lists of fixed sizes, with their axes in order."""
    _, items = _offsets_and_items(array.storage)
    shape, axes = [size or 0 for size in tensor.shape], tensor.axes or []
    if axes != sorted(axes):
        order = np.arange(math.prod(shape)).reshape(array.type.shape).transpose(axes).ravel()
        items = items.take((np.arange(len(array))[:, None] * len(order) + order).ravel())
    for axis in reversed(range(1, len(shape))):
        kind, count = pa.list_(items.type, shape[axis]), len(array) * math.prod(shape[:axis])
        items = pa.Array.from_buffers(kind, count, [None], children=[items])
    return _with_nulls_of(array, pa.list_(items.type, shape[0]), [items]) if shape else items
