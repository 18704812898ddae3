"""The rows of Arrow's batches as JSON values, with their nulls."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from feedline.cli._json_values import string_to_json


def rows_to_json(batch: Any) -> Iterator[dict[str, Any]]:
    for row in range(len(batch)):
        columns = zip(batch.schema.names, batch.columns, strict=True)
        yield {name: _to_json(column[row]) for name, column in columns}


def _to_json(scalar: Any) -> Any:
    """A time is a count of its own unit, and a decimal is text, which keeps its digits."""
    if scalar is None or not scalar.is_valid:
        return None
    if isinstance(
        scalar, pa.DictionaryScalar | pa.ExtensionScalar | pa.UnionScalar | pa.RunEndEncodedScalar
    ):
        return _to_json(scalar.value)
    if isinstance(scalar, pa.StructScalar):
        return {field.name: _to_json(scalar[i]) for i, field in enumerate(scalar.type)}
    if isinstance(scalar, pa.ListScalar):  # maps too
        values = scalar.values
        return (
            values.to_pylist() if pa.types.is_integer(values.type) else list(map(_to_json, values))
        )
    if pa.types.is_temporal(scalar.type):
        return scalar.value
    if pa.types.is_floating(scalar.type):
        return float(scalar.as_py())
    if pa.types.is_decimal(scalar.type):
        return str(scalar.as_py())
    if isinstance(scalar, pa.BinaryScalar):  # strings too, which may not be UTF-8
        return string_to_json(scalar.as_buffer().to_pybytes())
    return scalar.as_py()
