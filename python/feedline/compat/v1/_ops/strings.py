"""Operations on strings, which are bytes."""

import builtins
import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._arithmetic import (
    NUMBERS,
    Rule,
    require_kind,
)
from feedline.compat.v1._dtypes import Array, DType, as_dtype
from feedline.compat.v1._names import either
from feedline.compat.v1._ops.reductions import reduce
from feedline.compat.v1._shapes import (
    broadcast,
    merged,
)
from feedline.compat.v1._sparse import SparseTensor, sparse_outputs
from feedline.compat.v1._tensor import (
    Operation,
    Tensor,
    apply,
    as_indices,
    convert_to_tensor,
    of_one_dtype,
)


def _each(name: str, fn: Callable[..., Any], dtype: DType, text: Any, *others: Tensor) -> Tensor:
    """`fn` of each string, and of the items of `others` that broadcasting pairs it with."""
    inputs = [convert_to_tensor(text, _dtypes.string), *others]
    shape = functools.reduce(broadcast, (tensor.shape for tensor in inputs))
    return apply(name, np.frompyfunc(fn, len(inputs), 1), inputs, dtype, shape)


def _encoded(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def string_join(inputs: Sequence[Any], separator: str = "", name: str | None = None) -> Tensor:
    parts, between = of_one_dtype(inputs, _dtypes.string), _encoded(separator)
    merged(part.shape for part in parts if part.shape.ndims != 0)
    return _each("string_join", lambda *items: between.join(items), _dtypes.string, *parts)


def reduce_join(
    inputs: Any,
    axis: Any = None,
    keep_dims: bool | None = None,
    separator: str = "",
    name: str | None = None,
    reduction_indices: Any = None,
    keepdims: bool | None = None,
) -> Tensor:
    def join(array: Array, axes: tuple[int, ...], keepdims: bool) -> Array:
        order = axes if given is None else axes[::-1]  # The first that is listed is joined first.
        moved = np.moveaxis(array, order, range(-len(axes), 0))
        joined = np.empty(moved.shape[: array.ndim - len(axes)], object)
        for place in np.ndindex(joined.shape):
            joined[place] = _encoded(separator).join(moved[(*place, ...)].ravel())
        return np.expand_dims(joined, axes) if keepdims else joined

    given = either(axis=axis, reduction_indices=reduction_indices)
    keep = bool(either(keepdims=keepdims, keep_dims=keep_dims))
    return reduce(Rule("reduce_join", join, "O"), inputs, given, keep)


def string_split(
    source: Any,
    sep: Any = None,
    skip_empty: bool = True,
    delimiter: Any = None,
    *,
    name: str | None = None,
) -> SparseTensor:
    """Splits at each of the bytes of `sep`, by default a space. "" splits into single bytes."""

    def pieces(text: bytes, separators: bytes) -> list[bytes]:
        if not separators:
            return [text[i : i + 1] for i in range(len(text))]
        found = re.split(b"[%s]" % re.escape(separators), text) if text else []
        return [piece for piece in found if piece or not skip_empty]

    given = either(sep=sep, delimiter=delimiter)
    return _split(pieces, source, " " if given is None else given)


def split(
    input: Any = None,
    sep: Any = None,
    maxsplit: int = -1,
    *,
    source: Any = None,
    name: str | None = None,
) -> SparseTensor:
    """Splits as Python does."""
    texts = convert_to_tensor(either(input=input, source=source), _dtypes.string)
    return _split(
        lambda text, separator: text.split(separator or None, maxsplit),
        texts[None] if texts.shape.ndims == 0 else texts,
        "" if sep is None else sep,
    )


def _split(pieces: Callable[[bytes, bytes], list[bytes]], source: Any, sep: Any) -> SparseTensor:
    def run(texts: Array, separator: Array) -> tuple[Any, Any, Any]:
        if texts.ndim != 1:
            raise ValueError(f"expected a vector of strings, not the shape {texts.shape}")
        rows = [pieces(text, separator.item()) for text in texts]
        places = [(i, j) for i, row in enumerate(rows) for j in range(len(row))]
        values = [piece for row in rows for piece in row]
        return np.reshape(places, (-1, 2)), values, [len(rows), max(map(len, rows), default=0)]

    inputs = of_one_dtype([source, sep], _dtypes.string)
    inputs[0].shape.assert_has_rank(1)
    return SparseTensor(
        *Operation("string_split", run, inputs, sparse_outputs(_dtypes.string, 2)).outputs
    )


def substr(input: Any, pos: Any, len: Any, name: str | None = None) -> Tensor:
    """A negative `pos` counts from the end, and a negative `len` takes all that is left."""

    def cut(text: bytes, start: int, count: int) -> bytes:
        if abs(start) > builtins.len(text):
            raise ValueError(f"pos {start} lies outside {text[:80]!r}")
        return text[start:] if count < 0 else text[start:][:count]

    starts, counts = as_indices(pos), as_indices(len)
    starts.shape.assert_is_compatible_with(counts.shape)
    return _each("substr", cut, _dtypes.string, input, starts, counts)


def string_to_number(
    string_tensor: Any = None,
    out_type: Any = _dtypes.float32,
    name: str | None = None,
    input: Any = None,
) -> Tensor:
    dtype, texts = as_dtype(out_type), either(string_tensor=string_tensor, input=input)
    require_kind("string_to_number", dtype, NUMBERS)
    return _each("string_to_number", lambda text: parse_number(text, dtype), dtype, texts)


def parse_number(text: bytes, dtype: DType) -> float:
    try:
        number = float(text) if dtype.is_floating else int(text)
        if b"_" not in text and (dtype.is_floating or dtype.min <= number <= dtype.max):
            return number
    except ValueError:
        pass
    raise ValueError(f"{text[:80]!r} is no valid {dtype.name}")


def as_string(
    input: Any,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Tensor:
    tensor = convert_to_tensor(input)
    if tensor.dtype.is_floating:
        letter = "g" if shortest else "e" if scientific else "f"
    else:
        letter = "d" if tensor.dtype.is_integer else "s"
    form = (
        f"%{fill}{width if width >= 0 else ''}{f'.{precision}' if precision >= 0 else ''}{letter}"
    )

    def written(item: Any) -> bytes:
        return bytes(
            form.encode() % ((b"false", b"true")[item] if isinstance(item, bool) else item)
        )

    return apply("as_string", np.frompyfunc(written, 1, 1), [tensor], _dtypes.string, tensor.shape)


def string_strip(input: Any, name: str | None = None) -> Tensor:
    return _each("string_strip", bytes.strip, _dtypes.string, input)


def length(input: Any, name: str | None = None) -> Tensor:
    return _each("length", len, _dtypes.int32, input)


def lower(input: Any, *, name: str | None = None) -> Tensor:
    return _each("lower", bytes.lower, _dtypes.string, input)


def upper(input: Any, *, name: str | None = None) -> Tensor:
    return _each("upper", bytes.upper, _dtypes.string, input)


def regex_replace(
    input: Any, pattern: Any, rewrite: Any, replace_global: bool = True, name: str | None = None
) -> Tensor:
    def replace(text: bytes, pattern: bytes, rewrite: bytes) -> bytes:
        template = _decoded(rewrite).replace(r"\0", r"\g<0>")
        replaced = _compiled(pattern).sub(template, _decoded(text), 0 if replace_global else 1)
        return replaced.encode(errors="surrogateescape")

    others = of_one_dtype([pattern, rewrite], _dtypes.string)
    return _each("regex_replace", replace, _dtypes.string, input, *others)


def regex_full_match(input: Any, pattern: Any, name: str | None = None) -> Tensor:
    def matches(text: bytes, pattern: bytes) -> bool:
        return _compiled(pattern).fullmatch(_decoded(text)) is not None

    return _each(
        "regex_full_match", matches, _dtypes.bool, input, convert_to_tensor(pattern, _dtypes.string)
    )


def _decoded(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def _compiled(pattern: bytes) -> re.Pattern[str]:
    try:
        return re.compile(_decoded(pattern), re.ASCII)
    except re.error as error:
        raise ValueError(f"the pattern {pattern!r} is invalid: {error}") from None
