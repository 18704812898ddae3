"""Feature specs with TensorFlow's dtypes, and lazy forms of the parse functions."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

import feedline as fl
from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array, DType, as_dtype
from feedline.compat.v1._shapes import TensorShape
from feedline.compat.v1._sparse import SparseTensor, sparse_outputs
from feedline.compat.v1._tensor import Operation, Tensor, convert_to_tensor


class FixedLenFeature(NamedTuple):
    shape: Any
    dtype: Any
    default_value: Any = None


class VarLenFeature(NamedTuple):
    dtype: Any


class FixedLenSequenceFeature(NamedTuple):
    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


Spec = FixedLenFeature | VarLenFeature | FixedLenSequenceFeature
Specs = Mapping[str, Spec]
Parsed = dict[str, Tensor | SparseTensor]


def parse_single_example(
    serialized: Any, features: Specs, name: str | None = None, example_names: Any = None
) -> Parsed:
    specs = _eager_specs(features)
    return _parse(
        lambda s: [fl.parse_single_example(s.item(), specs)], serialized, [(features, [])]
    )[0]


def parse_example(
    serialized: Any, features: Specs, name: str | None = None, example_names: Any = None
) -> Parsed:
    specs = _eager_specs(features)
    records = convert_to_tensor(serialized, _dtypes.string)
    groups = [(features, [records.shape._dim(0).value])]
    return _parse(lambda s: [fl.parse_example(s.tolist(), specs)], records, groups)[0]


def parse_single_sequence_example(
    serialized: Any,
    context_features: Specs | None = None,
    sequence_features: Specs | None = None,
    example_name: Any = None,
    name: str | None = None,
) -> tuple[Parsed, Parsed]:
    context, lists = context_features or {}, sequence_features or {}
    specs = _eager_specs(context), _eager_specs(lists)

    def parse(record: Array) -> Any:
        return fl.parse_single_sequence_example(record.item(), *specs)

    parsed = _parse(parse, serialized, [(context, []), (lists, None)])
    return parsed[0], parsed[1]


def _parse(parse: Callable[[Array], Any], serialized: Any, groups: list[Any]) -> list[Parsed]:
    """`groups` has, for each dict from `parse`, its specs and its batch axes (None: steps)."""
    layouts = [
        {key: _outputs(spec, axes) for key, spec in features.items()} for features, axes in groups
    ]
    if not any(layouts):
        raise ValueError("features is empty")

    def run(records: Array) -> list[Any]:
        return [
            part
            for layout, parsed in zip(layouts, parse(records), strict=True)
            for key, outputs in layout.items()
            for part in ([parsed[key]] if len(outputs) == 1 else _sparse_parts(parsed[key]))
        ]

    outputs = [output for layout in layouts for parts in layout.values() for output in parts]
    op = Operation("parse", run, [convert_to_tensor(serialized, _dtypes.string)], outputs)
    tensors = iter(op.outputs)
    return [{key: _take(tensors, len(parts)) for key, parts in one.items()} for one in layouts]


def _take(tensors: Iterator[Tensor], count: int) -> Tensor | SparseTensor:
    return next(tensors) if count == 1 else SparseTensor(*(next(tensors) for _ in range(count)))


def _outputs(spec: Spec, batch_axes: list[int | None] | None) -> list[tuple[DType, Any]]:
    dtype = as_dtype(spec.dtype)
    if isinstance(spec, VarLenFeature):
        return sparse_outputs(dtype, 1 if batch_axes == [] else 2)
    steps = [None] if isinstance(spec, FixedLenSequenceFeature) else []
    return [(dtype, [*(batch_axes or []), *steps, *TensorShape(spec.shape).as_list()])]


def _sparse_parts(value: Any) -> tuple[Any, Any, Any]:
    if not isinstance(value, fl.Ragged):
        return np.arange(len(value))[:, None], value, [len(value)]
    rows = np.repeat(np.arange(len(value)), value.lengths)
    columns = np.arange(len(rows)) - value.row_splits[rows]
    return (
        np.column_stack([rows, columns]),
        value.values,
        [len(value), max(value.lengths, default=0)],
    )


def _eager_specs(features: Specs) -> dict[str, Any]:
    return {key: _eager_spec(key, spec) for key, spec in features.items()}


def _eager_spec(key: str, spec: Spec) -> Any:
    if not isinstance(spec, Spec):
        raise TypeError(f"features[{key!r}] must be a feature spec, not {type(spec).__name__}")
    fields = {**spec._asdict(), "dtype": as_dtype(spec.dtype).name}
    if "shape" in fields:
        fields["shape"] = TensorShape(fields["shape"]).as_list()
    if isinstance(fields.get("default_value"), Tensor):
        fields["default_value"] = fields["default_value"]._constant
    return getattr(fl, type(spec).__name__)(**fields)
