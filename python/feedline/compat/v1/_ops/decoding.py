"""From strings to values: files, raw bytes and lines of CSV."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

import feedline as fl
from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array, DType, as_dtype
from feedline.compat.v1._files import glob
from feedline.compat.v1._graph import Runner
from feedline.compat.v1._ops.strings import parse_number
from feedline.compat.v1._tensor import Kind, Operation, Tensor, apply, convert_to_tensor

_QUOTED_FIELD = re.compile(rb'"([^"]*(?:""[^"]*)*)"')


def read_file(filename: Any, name: str | None = None) -> Tensor:
    op = fl.ops.ReadFile()

    def read(session: Runner, path: Array) -> Any:
        return op(path[()])

    inputs = [convert_to_tensor(filename, _dtypes.string)]
    return apply("read_file", read, inputs, _dtypes.string, [], Kind.STATEFUL)


def matching_files(pattern: Any, name: str | None = None) -> Tensor:
    """The sorted names that match, looked up in each run."""

    def match(session: Runner, patterns: Array) -> list[bytes]:
        return sorted(map(os.fsencode, glob(patterns.ravel().tolist())))

    inputs = [convert_to_tensor(pattern, _dtypes.string)]
    return apply("matching_files", match, inputs, _dtypes.string, [None], Kind.STATEFUL)


def decode_raw(
    input_bytes: Any, out_type: Any, little_endian: bool = True, name: str | None = None
) -> Tensor:
    strings, dtype = convert_to_tensor(input_bytes, _dtypes.string), as_dtype(out_type)
    op = fl.ops.DecodeRaw(dtype.name)

    def decode(array: Array) -> Any:
        values = op(array[()])
        return values if little_endian else values.byteswap()

    return apply("decode_raw", decode, [strings], dtype, strings.shape.concatenate([None]))


def decode_csv(
    records: Any,
    record_defaults: Sequence[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    name: str | None = None,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
) -> list[Tensor]:
    """A tensor for each column. Its default gives its dtype; an empty one makes it required."""
    lines = convert_to_tensor(records, _dtypes.string)
    defaults = [convert_to_tensor(default) for default in record_defaults]
    if len(field_delim) != 1:
        raise ValueError(f"field_delim must be one character, not {field_delim!r}")
    if select_cols is not None and len(select_cols) != len(defaults):
        raise ValueError("select_cols and record_defaults must be equally long")
    delimiter = field_delim.encode("latin-1")
    missing = {b"", na_value.encode()}

    def split(line: bytes) -> list[bytes]:
        fields = _fields(line.rstrip(b"\r\n"), delimiter, use_quote_delim)
        if select_cols is not None:
            fields = [fields[column] for column in select_cols if column < len(fields)]
        if len(fields) != len(defaults):
            raise ValueError(f"expected {len(defaults)} fields, but found {len(fields)}")
        return fields

    def parse(line: bytes, fallbacks: Sequence[Array]) -> list[Any]:
        try:
            return [
                _default(i, fallbacks[i]) if text in missing else _value(i, text, defaults[i].dtype)
                for i, text in enumerate(split(line))
            ]
        except ValueError as error:
            raise ValueError(f"{error}, in the line {line[:200]!r}") from None

    def decode(array: Array, *fallbacks: Array) -> list[Array]:
        table = np.array([parse(line, fallbacks) for line in array.ravel()], dtype=object)
        return [column.reshape(array.shape) for column in table.reshape(-1, len(defaults)).T]

    outputs = [(default.dtype, lines.shape) for default in defaults]
    return list(Operation("decode_csv", decode, [lines, *defaults], outputs).outputs)


def _fields(line: bytes, delimiter: bytes, has_quotes: bool) -> list[bytes]:
    """The module `csv` limits the length of a field, with one setting for the whole process."""
    if not has_quotes or b'"' not in line:
        return line.split(delimiter) if line else []
    fields: list[bytes] = []
    start = 0
    while start <= len(line):
        if line.startswith(b'"', start):
            quoted = _QUOTED_FIELD.match(line, start)
            if not quoted or line[quoted.end() : quoted.end() + 1] not in (b"", delimiter):
                raise ValueError(
                    f"field {len(fields)} starts with a quote, but does not end in one"
                )
            fields.append(quoted[1].replace(b'""', b'"'))
            start = quoted.end() + 1
        else:
            end = line.find(delimiter, start)
            fields.append(line[start : None if end < 0 else end])
            start += len(fields[-1]) + 1
    return fields


def _default(column: int, default: Array) -> Any:
    if default.size == 0:
        raise ValueError(f"field {column} is empty and has no default")
    return default.item()


def _value(column: int, text: bytes, dtype: DType) -> Any:
    if dtype is _dtypes.string:
        return text
    try:
        return parse_number(text, dtype)
    except ValueError:
        raise ValueError(f"field {column} is no valid {dtype.name}: {text[:80]!r}") from None
