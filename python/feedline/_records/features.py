"""What a user asks of each feature of a record."""

import dataclasses
import pickle
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from feedline import _native
from feedline._base import arguments as check

_FEATURE_DTYPES = ("int64", "float32", "float64", "string", "text")


class _Spec:
    """Specs are values: immutable, comparable and hashable, whatever their default."""

    _layout: ClassVar[_native.FeatureLayout]
    _inferred = False  # It changes only the advice in errors, so it is no part of the value.
    dtype: Any

    def __post_init__(self) -> None:
        is_text = isinstance(self.dtype, str) and self.dtype == "text"
        dtype = "text" if is_text else check.dtype_name(self.dtype)
        vars(self)["dtype"] = check.choice("dtype", dtype, _FEATURE_DTYPES)
        if "shape" in vars(self):
            vars(self)["shape"] = check.dimensions("shape", vars(self)["shape"], least=1)
        self._to_native("")

    def _to_native(self, key: str) -> _native.FeatureSpec:
        given = {"shape": (), "default_value": None, "allow_missing": False, **vars(self)}
        return _native.FeatureSpec(
            key,
            self._layout,
            self.dtype,
            given["shape"],
            given["default_value"],
            bool(given["allow_missing"]),
            self._inferred,
        )

    def _mark_as_inferred(self) -> None:
        vars(self)["_inferred"] = True

    def _identity(self) -> tuple[Any, ...]:
        return tuple(
            pickle.dumps(value) if name == "default_value" else value
            for name, value in vars(self).items()
            if name != "_inferred"
        )

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())


@dataclasses.dataclass(frozen=True, eq=False)
class FixedLenFeature(_Spec):
    """A feature with exactly the values that `shape` holds.

    Attributes:
        shape: `[]` for a single value.
        dtype: "int64", "float32", "string" or "text"; for `parse_json` also "float64". Of an
            Example, "string" gives bytes and "text" gives str. JSON's strings are str under both.
        default_value: The whole value of a record that lacks the feature; without it, that is an
            error. An empty list is a wrong count, not a missing feature.

    Examples:
        >>> spec = {"label": fl.FixedLenFeature([], "int64", default_value=-1)}
        >>> print(fl.parse_single_example(b"", spec)["label"])
        -1
    """

    _layout = _native.FeatureLayout.fixed
    shape: Sequence[int]
    dtype: Any
    default_value: Any = None


@dataclasses.dataclass(frozen=True, eq=False)
class VarLenFeature(_Spec):
    """A feature with any number of values: a 1-D array for one record, a `Ragged` for many.

    Args:
        dtype: As for `FixedLenFeature`.

    Examples:
        >>> lines = fl.from_rows(['{"ids": [1]}', '{"ids": [2, 3]}'])
        >>> (batch,) = lines.parse_json({"ids": fl.VarLenFeature("int64")}).batch(2)
        >>> batch["ids"].to_list()
        [[1], [2, 3]]
    """

    _layout = _native.FeatureLayout.var_len
    dtype: Any


@dataclasses.dataclass(frozen=True, eq=False)
class FixedLenSequenceFeature(_Spec):
    """Any number of rows of `shape`: the steps of a feature list, or one feature cut into rows.

    Attributes:
        shape: That of one row.
        dtype: As for `FixedLenFeature`.
        allow_missing: An absent key gives no rows. An Example's feature must set it.
        default_value: The one value that `parse_example` pads the shorter records with.

    Examples:
        >>> spec = {"points": fl.FixedLenSequenceFeature([2], "int64", allow_missing=True)}
        >>> next(iter(fl.from_rows(['{"points": [1, 2, 3, 4]}']).parse_json(spec)))["points"].shape
        (2, 2)
    """

    _layout = _native.FeatureLayout.sequence
    shape: Sequence[int]
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


FeatureSpec = FixedLenFeature | VarLenFeature | FixedLenSequenceFeature
Features = Mapping[str, FeatureSpec]
SpecItems = tuple[tuple[str, FeatureSpec], ...]


def feature_items(argument: str, features: Features) -> SpecItems:
    """Checks the spec of an Example, or of a SequenceExample's context."""
    items = _items(argument, features)
    for key, spec in items:
        if isinstance(spec, FixedLenSequenceFeature) and not spec.allow_missing:
            raise ValueError(f"{argument}[{key!r}]: outside a feature list, set allow_missing=True")
    return items


def feature_list_items(argument: str, features: Features) -> SpecItems:
    """Checks the spec of a SequenceExample's feature lists."""
    items = _items(argument, features)
    for key, spec in items:
        if isinstance(spec, FixedLenFeature):
            raise ValueError(f"{argument}[{key!r}]: a feature list needs FixedLenSequenceFeature")
        if isinstance(spec, FixedLenSequenceFeature) and spec.default_value is not None:
            raise ValueError(f"{argument}[{key!r}]: a feature list takes no default_value")
    return items


def _items(argument: str, features: Features) -> SpecItems:
    if not isinstance(features, Mapping):
        raise TypeError(f"{argument} must be a dict of specs, got {type(features).__name__}")
    for key, spec in features.items():
        if not isinstance(key, str) or not isinstance(spec, _Spec):
            raise TypeError(
                f"{argument} must map each str to a FixedLenFeature, VarLenFeature or "
                f"FixedLenSequenceFeature; got {key!r}: {spec!r}"
            )
    return tuple(features.items())
