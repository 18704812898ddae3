"""Lazy tensors, and the operations that make them."""

import contextlib
import enum
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from feedline.compat.v1 import _arithmetic, _dtypes, _keys
from feedline.compat.v1._arithmetic import Rule, require_kind
from feedline.compat.v1._dtypes import Array, DType, as_dtype, to_array
from feedline.compat.v1._graph import Runner, defaults, get_default_graph, given_or_default
from feedline.compat.v1._shapes import Sizes, TensorShape, broadcast, insert_axis, merged
from feedline.errors import InvalidArgumentError

_MOST_KNOWN_ITEMS = 64  # enough for any shape, and too few to slow the building of a graph

serial_numbers = itertools.count()


class Kind(enum.Enum):
    PURE = enum.auto()  # fn(*inputs), which need not be run twice on the same inputs
    MOVING = enum.auto()  # the same, and it only moves items about, so they may be unknown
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
        self.control_inputs = (*control_inputs, *defaults.control_inputs)
        self.graph = get_default_graph()
        self.outputs = [Tensor(self, dtype, shape) for dtype, shape in outputs]
        self._fn = fn
        self._kind = kind
        self._serial_number = next(serial_numbers)
        if kind is not Kind.STATEFUL and self.inputs and self.outputs:
            self._work_out_early()

    def _work_out_early(self) -> None:
        """Finds what can be known of small results now, since static shapes depend on them."""
        if not all(tensor._is_small() for tensor in (*self.inputs, *self.outputs)):
            return
        inputs = [tensor._items() for tensor in self.inputs]
        if self._kind is Kind.PURE and any(array.dtype == object for array in inputs):
            return
        # An unknown index raises TypeError. A real error comes again when the graph is run.
        with contextlib.suppress(TypeError, ValueError, IndexError):
            for tensor, result in zip(self.outputs, self._fn(*inputs), strict=True):
                tensor._learn(result)

    def run(self, feed_dict: Any = None, session: Runner | None = None) -> None:
        given_or_default(session).run(self, feed_dict)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}'>"


def _operator(rule: Rule) -> tuple[Callable[..., "Tensor"], Callable[..., "Tensor"]]:
    return (lambda x, y: elementwise(rule, x, y)), (lambda y, x: elementwise(rule, x, y))


class Tensor:
    """A value that is worked out when a `Session` runs it."""

    __array_ufunc__ = None  # Makes `array + tensor` come here.

    def __init__(self, op: Operation, dtype: DType, shape: Any) -> None:
        self.op = op
        self.graph = op.graph
        self.dtype = dtype
        self.shape = TensorShape(shape)
        self._constant: Array | None = None  # its value, if that is known before it is run
        self._partly_known: Array | None = None  # or else objects, with None for unknown items

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.op.outputs.index(self)}"

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        self.shape = self.shape.merge_with(shape)

    def eval(self, feed_dict: Any = None, session: Runner | None = None) -> Any:
        return given_or_default(session).run(self, feed_dict)

    def _is_small(self) -> bool:
        count = self.shape.num_elements()
        return count is not None and count <= _MOST_KNOWN_ITEMS and self.dtype is not _dtypes.string

    def _learn(self, items: Any) -> None:
        array = np.asarray(items)
        if array.dtype == object and None in array.ravel().tolist():
            self._partly_known = array
        else:
            self._constant = array.astype(self.dtype._numpy)

    def _items(self) -> Array:
        """Its value, with None for each item that is unknown. Its shape must be known."""
        known = self._partly_known if self._constant is None else self._constant
        return np.full(self.shape._sizes, None) if known is None else known  # type: ignore[arg-type]

    __add__, __radd__ = _operator(_arithmetic.ADD)
    __sub__, __rsub__ = _operator(_arithmetic.SUBTRACT)
    __mul__, __rmul__ = _operator(_arithmetic.MULTIPLY)
    __truediv__, __rtruediv__ = _operator(_arithmetic.DIVIDE)
    __floordiv__, __rfloordiv__ = _operator(_arithmetic.FLOOR_DIVIDE)
    __mod__, __rmod__ = _operator(_arithmetic.MOD)
    __pow__, __rpow__ = _operator(_arithmetic.POW)
    __lt__, __gt__ = _operator(_arithmetic.LESS)
    __le__, __ge__ = _operator(_arithmetic.LESS_EQUAL)
    __and__, __rand__ = _operator(_arithmetic.AND)
    __or__, __ror__ = _operator(_arithmetic.OR)
    __xor__, __rxor__ = _operator(_arithmetic.XOR)

    def __invert__(self) -> "Tensor":
        return elementwise(_arithmetic.NOT, self)

    def __neg__(self) -> "Tensor":
        return elementwise(_arithmetic.NEGATIVE, self)

    def __abs__(self) -> "Tensor":
        return elementwise(_arithmetic.ABS, self)

    def __getitem__(self, key: Any) -> "Tensor":
        """NumPy's basic indexing, in which any number may be a scalar tensor."""
        lazy: list[Tensor] = []

        def note(number: Any) -> Any:
            index = as_indices(number)
            if index.shape.ndims not in (0, None):
                raise TypeError("a tensor's index is made of integers, slices, `...` and None")
            if isinstance(number, Tensor):
                lazy.append(index)
            return _keys.UNKNOWN if index._constant is None else int(index._constant)

        def pick(array: Array, *numbers: Array) -> Any:
            given = map(int, numbers)
            return array[
                _keys.map_numbers(parts, lambda n: next(given) if isinstance(n, Tensor) else n)
                if numbers
                else parts
            ]

        parts = key if isinstance(key, tuple) else (key,)
        shape = _keys.indexed_shape(self.shape, _keys.map_numbers(parts, note))
        return apply("index", pick, [self, *lazy], self.dtype, shape, Kind.MOVING)

    def __iter__(self) -> Iterator["Tensor"]:
        if not self.shape.ndims or self.shape._dim(0).value is None:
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
    """Like `apply`, with `fn(rng, *inputs)`."""
    op = random_operation(name, lambda *args: (fn(*args),), inputs, [(dtype, shape)], seed)
    return op.outputs[0]


def random_operation(
    name: str,
    fn: Callable[..., Any],
    inputs: Sequence[Tensor],
    outputs: Sequence[tuple[DType, Any]],
    seed: int | None,
) -> Operation:
    """`fn` takes a generator first. A seeded one starts afresh in each session."""
    full_seed = get_default_graph()._seed_for(seed)

    def new_generator() -> np.random.Generator:
        return np.random.default_rng(full_seed)

    def draw(session: Runner, *args: Array) -> Any:
        return fn(session._resource(new_generator), *args)

    return Operation(name, draw, inputs, outputs, Kind.STATEFUL)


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
    def unfed(session: Runner) -> None:
        raise InvalidArgumentError(f"feed_dict must hold a value for {tensor!r}")

    tensor = apply(name or "Placeholder", unfed, [], as_dtype(dtype), shape, Kind.STATEFUL)
    return tensor


def placeholder_with_default(input: Any, shape: Any, name: str | None = None) -> Tensor:
    default = convert_to_tensor(input)
    default.shape.assert_is_compatible_with(shape)
    # It counts as stateful so that nothing is concluded from the default.
    return apply(
        name or "Placeholder",
        lambda _, array: array,
        [default],
        default.dtype,
        shape,
        Kind.STATEFUL,
    )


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
    shape = insert_axis(merged(tensor.shape for tensor in tensors), axis, len(tensors))
    return apply(
        "stack", lambda *parts: np.stack(parts, axis), tensors, tensors[0].dtype, shape, Kind.MOVING
    )


def elementwise(rule: Rule, *operands: Any) -> Tensor:
    tensors = of_one_dtype(operands)
    require_kind(rule.name, tensors[0].dtype, rule.kinds)
    shape = functools.reduce(broadcast, (tensor.shape for tensor in tensors))
    return apply(rule.name, rule.compute, tensors, rule.result(tensors[0].dtype), shape)


def known_sizes(vector: Tensor) -> Sizes | None:
    """As much of an integer vector as is known while the graph is built."""
    if vector._constant is None and not vector._is_small():
        return None
    return [None if size is None else int(size) for size in vector._items().ravel()]


def known_size(scalar: Tensor) -> int | None:
    return None if scalar._constant is None else int(scalar._constant.item())


def as_axis(axis: Any) -> int:
    """An axis, which may be given as a constant tensor."""
    number = known_size(as_indices(axis))
    if number is None:
        raise ValueError(f"an axis must be known while the graph is built, but is {axis!r}")
    return number


def as_indices(value: Any) -> Tensor:
    """Converts a shape, a size or an offset, even an empty one, to integers."""
    tensor = convert_to_tensor(value, None if _holds_tensors(value) else _dtypes.int64)
    if not tensor.dtype.is_integer:
        raise TypeError(f"expected integers, not {tensor!r}")
    return tensor
