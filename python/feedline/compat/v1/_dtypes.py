"""TensorFlow's dtypes. Strings are held as object arrays of `bytes`."""

import builtins
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class DType:
    """The type of a tensor's elements. There is one instance for each."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._numpy = np.dtype(object if name == "string" else name)
        self.as_numpy_dtype = self._numpy.type
        self.is_floating = self._numpy.kind == "f"
        self.is_integer = self._numpy.kind in "iu"
        self.is_unsigned = self._numpy.kind == "u"
        self.is_bool = self._numpy.kind == "b"
        self.base_dtype = self  # There are no reference types, since there are no variables.
        self.size = self._numpy.itemsize
        _BY_NAME[name] = self

    @property
    def min(self) -> Any:
        return np.finfo(self.name).min if self.is_floating else np.iinfo(self.name).min

    @property
    def max(self) -> Any:
        return np.finfo(self.name).max if self.is_floating else np.iinfo(self.name).max

    def is_compatible_with(self, other: Any) -> builtins.bool:
        return self is as_dtype(other)

    def __eq__(self, other: object) -> builtins.bool:
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"


_BY_NAME: dict[str, DType] = {}

bool, string = DType("bool"), DType("string")
int8, int16, int32, int64 = (DType(f"int{bits}") for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (DType(f"uint{bits}") for bits in (8, 16, 32, 64))
float16, float32, float64 = (DType(f"float{bits}") for bits in (16, 32, 64))
half, double = float16, float64
_BY_NAME["float"] = float32


def as_dtype(type_value: Any) -> DType:
    """Reads a `DType`, a NumPy type or a name. `"float"` and `float` are float32."""
    if isinstance(type_value, DType):
        return type_value
    if type_value is float:
        return float32
    if isinstance(type_value, str) and type_value in _BY_NAME:
        return _BY_NAME[type_value]
    if type_value is not None:
        numpy_type = np.dtype(type_value)
        if numpy_type.kind in "OSU":
            return string
        if numpy_type.name in _BY_NAME:
            return _BY_NAME[numpy_type.name]
    raise TypeError(f"{type_value!r} is not a supported dtype")


def to_array(value: Any, dtype: DType | None = None) -> Array:
    """A new array of `value`. Python's numbers become 32-bit; a lossy conversion is refused."""
    first = _first_item(value)
    # NumPy's own string types would pad every string to the longest.
    array = np.array(value, dtype=object if isinstance(first, str | bytes) else None)
    if array.dtype.kind in "OSU" or (dtype is string and array.size == 0):
        if dtype not in (None, string):
            raise TypeError(f"expected {dtype!r} values, not strings or objects")
        return _to_strings(value)
    if dtype is None:
        return array if hasattr(first, "__array__") else _narrowed(array)
    if dtype is string:
        raise TypeError(f"expected strings, not {array.dtype} values")
    with np.errstate(all="ignore"):
        converted = array.astype(dtype._numpy, copy=False)
    if not dtype.is_floating and not np.array_equal(converted, array):
        raise TypeError(f"these {array.dtype} values would change as {dtype!r}; use tf.cast")
    return converted


def _first_item(value: Any) -> Any:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return value


def _narrowed(array: Array) -> Array:
    if array.dtype.kind == "f":
        return array.astype(np.float32)
    if array.dtype.kind == "i" and np.array_equal(array.astype(np.int32), array):
        return array.astype(np.int32)
    return array


def _to_strings(value: Any) -> Array:
    strings = np.array(value, dtype=object)  # NumPy's own string types drop trailing zeros.
    for index, item in np.ndenumerate(strings):
        if not isinstance(item, str | bytes):
            raise TypeError(f"cannot make a tensor of {type(item).__name__}")
        strings[index] = item.encode(errors="surrogateescape") if isinstance(item, str) else item
    return strings
