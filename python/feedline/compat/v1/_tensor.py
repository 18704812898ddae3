"""Lazy tensors, and the operations that make them."""

import enum
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array, DType, as_dtype, to_array
from feedline.compat.v1._graph import get_default_graph, given_or_default
from feedline.compat.v1._shapes import TensorShape, broadcast
from feedline.errors import InvalidArgumentError

if TYPE_CHECKING:
    from feedline.compat.v1._session import Session


class Kind(enum.Enum):
    PURE = enum.auto()  # fn(*inputs), which need not be run twice on the same inputs
    STATEFUL = enum.auto()  # fn(session, *inputs)


class Operation:
    """A step of a graph. `fn` takes NumPy arrays, and returns a value for each output."""

    def __init__(
        self,
        name: str,
        fn: Callable[..., Any],
        inputs: Sequence["Tensor"] = (),
        outputs: Sequence[tuple[DType, Any]] = (),
        kind: Kind = Kind.PURE,
        control_inputs: Sequence["Operation"] = (),
    ) -> None:
        self.name = name
        self.inputs = tuple(inputs)
        self.control_inputs = tuple(control_inputs)
        self.outputs = [Tensor(self, dtype, shape) for dtype, shape in outputs]
        self._fn = fn
        self._kind = kind

    def run(self, feed_dict: Any = None, session: "Session | None" = None) -> None:
        given_or_default(session).run(self, feed_dict)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}'>"


def _operator(fn: np.ufunc) -> tuple[Callable[..., "Tensor"], Callable[..., "Tensor"]]:
    return (lambda x, y: elementwise(fn, x, y)), (lambda y, x: elementwise(fn, x, y))


class Tensor:
    """A value that is worked out when a `Session` runs it."""

    __array_ufunc__ = None  # Makes `array + tensor` come here.

    def __init__(self, op: Operation, dtype: DType, shape: Any) -> None:
        self.op = op
        self.dtype = dtype
        self.shape = TensorShape(shape)
        self._constant: Array | None = None

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.op.outputs.index(self)}"

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        self.shape = self.shape.merge_with(shape)

    def eval(self, feed_dict: Any = None, session: "Session | None" = None) -> Any:
        return given_or_default(session).run(self, feed_dict)

    __add__, __radd__ = _operator(np.add)
    __sub__, __rsub__ = _operator(np.subtract)
    __mul__, __rmul__ = _operator(np.multiply)
    __truediv__, __rtruediv__ = _operator(np.true_divide)
    __floordiv__, __rfloordiv__ = _operator(np.floor_divide)
    __mod__, __rmod__ = _operator(np.mod)
    __pow__, __rpow__ = _operator(np.power)
    __lt__, __gt__ = _operator(np.less)
    __le__, __ge__ = _operator(np.less_equal)

    def __neg__(self) -> "Tensor":
        return apply("neg", np.negative, [self], self.dtype, self.shape)

    def __abs__(self) -> "Tensor":
        return apply("abs", np.abs, [self], self.dtype, self.shape)

    def __getitem__(self, key: Any) -> "Tensor":
        from feedline.compat.v1._indexing import index

        return index(self, key)

    def __iter__(self) -> Iterator["Tensor"]:
        if not self.shape.dims or self.shape[0] is None:
            raise TypeError(f"cannot iterate over a tensor of shape {self.shape}")
        return (self[i] for i in range(self.shape[0]))

    def __bool__(self) -> bool:
        raise TypeError("a tensor has no truth value until it is run")

    def __array__(self, *args: Any, **kwargs: Any) -> Array:
        raise TypeError("a tensor has no value until it is run: use Session.run or tf.py_func")

    def __repr__(self) -> str:
        return f"<tf.Tensor '{self.name}' shape={self.shape} dtype={self.dtype.name}>"


def apply(
    name: str,
    fn: Callable[..., Any],
    inputs: Sequence[Tensor],
    dtype: DType,
    shape: Any,
    kind: Kind = Kind.PURE,
) -> Tensor:
    """The one output of a new operation."""
    return Operation(name, lambda *args: (fn(*args),), inputs, [(dtype, shape)], kind).outputs[0]


def apply_random(
    name: str,
    fn: Callable[..., Any],
    inputs: Sequence[Tensor],
    dtype: DType,
    shape: Any,
    seed: int | None,
) -> Tensor:
    """Like `apply`, with `fn(rng, *inputs)`. A seeded generator starts afresh in each session."""
    full_seed = get_default_graph()._seed_for(seed)

    def new_generator() -> np.random.Generator:
        return np.random.default_rng(full_seed)

    def draw(session: "Session", *args: Array) -> Any:
        return fn(session._resource(new_generator), *args)

    return apply(name, draw, inputs, dtype, shape, Kind.STATEFUL)


def constant(
    value: Any,
    dtype: Any = None,
    shape: Any = None,
    name: str | None = "Const",
    verify_shape: bool = False,
) -> Tensor:
    array = to_array(value, None if dtype is None else as_dtype(dtype))
    if shape is not None and TensorShape(shape) != array.shape:
        if verify_shape:
            raise TypeError(f"expected a value of shape {shape}, not {array.shape}")
        array = _filled_with_last(array, shape)
    array.flags.writeable = False
    tensor = apply(name or "Const", lambda: array, [], as_dtype(array.dtype), array.shape)
    tensor._constant = array
    return tensor


def _filled_with_last(array: Array, shape: Any) -> Array:
    size = int(np.prod(list(shape)))
    if array.size > size:
        raise ValueError(f"{array.size} values are too many for the shape {shape}")
    return array.ravel()[np.minimum(np.arange(size), array.size - 1)].reshape(list(shape))


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    def unfed(session: "Session") -> None:
        raise InvalidArgumentError(f"feed_dict must hold a value for {tensor!r}")

    tensor = apply(name or "Placeholder", unfed, [], as_dtype(dtype), shape, Kind.STATEFUL)
    return tensor


def convert_to_tensor(value: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    if isinstance(value, Tensor):
        if dtype is not None and as_dtype(dtype) is not value.dtype:
            raise ValueError(f"expected a tensor of {as_dtype(dtype)!r}, not {value!r}")
        return value
    if isinstance(value, TensorShape):
        return constant(value.as_list(), dtype or _dtypes.int32)
    return stacked(value, 0, dtype) if _holds_tensors(value) else constant(value, dtype, name=name)


def _holds_tensors(value: Any) -> bool:
    is_list = isinstance(value, list | tuple)
    return any(map(_holds_tensors, value)) if is_list else isinstance(value, Tensor)


def of_one_dtype(values: Sequence[Any], dtype: Any = None) -> list[Tensor]:
    """Converts values to the dtype of the tensors among them."""
    values = [convert_to_tensor(v, dtype) if _holds_tensors(v) else v for v in values]
    dtypes = list(dict.fromkeys(value.dtype for value in values if isinstance(value, Tensor)))
    if len(dtypes) > 1:
        raise TypeError(f"the dtypes {dtypes} must be the same; use tf.cast")
    if dtype is None:
        dtype = dtypes[0] if dtypes else convert_to_tensor(values[0]).dtype
    return [convert_to_tensor(value, dtype) for value in values]


def stacked(values: Sequence[Any], axis: int, dtype: Any = None) -> Tensor:
    tensors = of_one_dtype(values, dtype)
    shape = TensorShape(None)
    for tensor in tensors:
        shape = shape.merge_with(tensor.shape)
    if shape.dims is not None:
        at = axis % (len(shape) + 1)
        shape = TensorShape([*shape.dims[:at], len(tensors), *shape.dims[at:]])
    return apply("stack", lambda *parts: np.stack(parts, axis), tensors, tensors[0].dtype, shape)


def elementwise(fn: np.ufunc, x: Any, y: Any) -> Tensor:
    a, b = of_one_dtype([x, y])
    dtype = a.dtype
    if fn in (np.less, np.less_equal):
        dtype = _dtypes.bool
    elif fn is np.true_divide and dtype.is_integer:
        dtype = _dtypes.float32 if dtype.size <= 2 else _dtypes.float64
    return apply(fn.__name__, fn, [a, b], dtype, broadcast(a.shape, b.shape))


def known_sizes(vector: Tensor) -> list[int | None] | None:
    """As much of an integer vector as is known while the graph is built."""
    if vector._constant is not None:
        return [int(size) for size in vector._constant.ravel()]
    if vector.op.name == "stack":
        return [None if t._constant is None else int(t._constant) for t in vector.op.inputs]
    return None if vector.shape.ndims != 1 or vector.shape[0] is None else [None] * vector.shape[0]


def as_indices(value: Any) -> Tensor:
    """Converts a shape, a size or an offset, even an empty one, to integers."""
    tensor = convert_to_tensor(value, None if _holds_tensors(value) else _dtypes.int64)
    if not tensor.dtype.is_integer:
        raise TypeError(f"expected integers, not {tensor!r}")
    return tensor
