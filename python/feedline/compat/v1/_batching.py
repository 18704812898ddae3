"""`batch` and its relatives: a queue, a runner that fills it, and a `dequeue_many`."""

from collections.abc import Callable, Sequence
from typing import Any

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._ops.branching import cond
from feedline.compat.v1._ops.control import no_op
from feedline.compat.v1._ops.selecting import boolean_mask
from feedline.compat.v1._ops.serializing import (
    deserialize_many_sparse,
    serialize_many_sparse,
    serialize_sparse,
)
from feedline.compat.v1._queues import FIFOQueue, PaddingFIFOQueue, QueueBase, RandomShuffleQueue
from feedline.compat.v1._runners import add_library_runner
from feedline.compat.v1._shapes import TensorShape, merged
from feedline.compat.v1._sparse import SparseTensor
from feedline.compat.v1._tensor import Tensor, convert_to_tensor


def batch(
    tensors: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    options = capacity, enqueue_many, shapes, dynamic_pad, allow_smaller_final_batch
    return batch_join([tensors] * num_threads, batch_size, *options)


def batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    options = capacity, enqueue_many, shapes, dynamic_pad, allow_smaller_final_batch
    return maybe_batch_join(tensors_list, True, batch_size, *options)


def maybe_batch(
    tensors: Any,
    keep_input: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    options = capacity, enqueue_many, shapes, dynamic_pad, allow_smaller_final_batch
    return maybe_batch_join([tensors] * num_threads, keep_input, batch_size, *options)


def maybe_batch_join(
    tensors_list: Sequence[Any],
    keep_input: Any,
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    def new_queue(dtypes: Any, shapes: list[TensorShape]) -> QueueBase:
        if dynamic_pad:
            return PaddingFIFOQueue(capacity, dtypes, shapes)
        return FIFOQueue(capacity, dtypes, _if_all_known(shapes))

    options = enqueue_many, shapes, allow_smaller_final_batch
    return _batches(new_queue, tensors_list, keep_input, batch_size, *options)


def shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    options = capacity, min_after_dequeue, seed, enqueue_many, shapes, allow_smaller_final_batch
    return shuffle_batch_join([tensors] * num_threads, batch_size, *options)


def shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    options = seed, enqueue_many, shapes, allow_smaller_final_batch
    return maybe_shuffle_batch_join(
        tensors_list, batch_size, capacity, min_after_dequeue, True, *options
    )


def maybe_shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    keep_input: Any,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    options = seed, enqueue_many, shapes, allow_smaller_final_batch
    return maybe_shuffle_batch_join(
        [tensors] * num_threads, batch_size, capacity, min_after_dequeue, keep_input, *options
    )


def maybe_shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    keep_input: Any,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    def new_queue(dtypes: Any, shapes: list[TensorShape]) -> QueueBase:
        known = _if_all_known(shapes)
        return RandomShuffleQueue(capacity, min_after_dequeue, dtypes, known, seed=seed)

    options = enqueue_many, shapes, allow_smaller_final_batch
    return _batches(new_queue, tensors_list, keep_input, batch_size, *options)


def _batches(
    new_queue: Callable[[Any, list[TensorShape]], QueueBase],
    sources: Sequence[Any],
    keep_input: Any,
    batch_size: Any,
    enqueue_many: bool,
    shapes: Any,
    allow_smaller: bool,
) -> Any:
    if not sources:
        raise ValueError("there must be at least one thread, or one entry in tensors_list")
    keys = _keys_of(sources[0])
    if any(_keys_of(source) != keys for source in sources):
        raise ValueError("all entries of tensors_list must have the same keys or length")
    inputs = [[_queueable(source[key], enqueue_many) for key in keys] for source in sources]
    row_shapes = _row_shapes(inputs, enqueue_many, shapes)
    queue = new_queue([tensor.dtype for tensor in inputs[0]], row_shapes)
    queue.shapes = row_shapes
    add_library_runner(queue, [_enqueue(queue, one, keep_input, enqueue_many) for one in inputs])

    dequeued = (queue.dequeue_up_to if allow_smaller else queue.dequeue_many)(batch_size)
    columns = [
        _restored(column, sources[0][key], enqueue_many)
        for key, column in zip(keys, dequeued if len(keys) > 1 else [dequeued], strict=True)
    ]
    if isinstance(sources[0], dict):
        return dict(zip(keys, columns, strict=True))
    return columns if len(columns) > 1 else columns[0]  # Old programs rely on the bare tensor.


def _enqueue(queue: QueueBase, tensors: list[Tensor], keep_input: Any, many: bool) -> Any:
    """`keep_input` is one bool for all of `tensors`, or with `many` one for each row."""
    enqueue = queue.enqueue_many if many else queue.enqueue
    if keep_input is True:
        return enqueue(tensors)
    keep = convert_to_tensor(keep_input, _dtypes.bool)
    if keep.shape.ndims == 0:
        return cond(keep, lambda: enqueue(tensors), no_op)
    if many and keep.shape.ndims == 1:
        return enqueue([boolean_mask(tensor, keep) for tensor in tensors])
    raise ValueError(
        f"keep_input must be a scalar, or with enqueue_many a vector, but its shape is {keep.shape}"
    )


def _keys_of(tensors: Any) -> list[Any]:
    if not isinstance(tensors, dict | list | tuple):
        raise TypeError(f"tensors must be a list or a dict, not {type(tensors).__name__}")
    if not tensors:
        raise ValueError("tensors is empty")
    return sorted(tensors, key=str) if isinstance(tensors, dict) else list(range(len(tensors)))


def _queueable(value: Any, enqueue_many: bool) -> Tensor:
    if isinstance(value, SparseTensor):
        return serialize_many_sparse(value) if enqueue_many else serialize_sparse(value)
    return convert_to_tensor(value)


def _restored(column: Tensor, original: Any, enqueue_many: bool) -> Tensor | SparseTensor:
    if isinstance(original, SparseTensor):
        rank = original._rank if enqueue_many or original._rank is None else original._rank + 1
        return deserialize_many_sparse(column, original.dtype, rank)
    return column


def _row_shapes(inputs: list[list[Tensor]], enqueue_many: bool, given: Any) -> list[TensorShape]:
    if given is not None:
        return [TensorShape(shape) for shape in given]
    first_axis = 1 if enqueue_many else 0
    return [
        merged(tensor.shape[first_axis:] for tensor in column)
        for column in zip(*inputs, strict=True)
    ]


def _if_all_known(shapes: list[TensorShape]) -> list[TensorShape] | None:
    """Without shapes, a queue checks at run time that the rows of a batch agree."""
    return shapes if all(shape.is_fully_defined() for shape in shapes) else None
