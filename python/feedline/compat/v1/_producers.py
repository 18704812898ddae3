"""Queues that hand out the rows of a tensor, epoch after epoch."""

import collections
import itertools
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import feedline as fl
from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._queues import FIFOQueue
from feedline.compat.v1._runners import add_library_runner
from feedline.compat.v1._session import Session
from feedline.compat.v1._tensor import (
    Kind,
    Tensor,
    apply,
    apply_random,
    as_indices,
    constant,
    convert_to_tensor,
)

_BULK = 32


def match_filenames_once(pattern: Any, name: str | None = None) -> Tensor:
    """The sorted names that match, looked up when a session first needs them."""

    def match(patterns: Array) -> list[bytes]:
        names = fl.match_filenames_once([os.fsdecode(pattern) for pattern in patterns.ravel()])
        return [os.fsencode(name) for name in names]

    patterns = constant(os.fspath(pattern)) if isinstance(pattern, os.PathLike) else pattern
    inputs = [convert_to_tensor(patterns, _dtypes.string)]
    return apply("match_filenames_once", match, inputs, _dtypes.string, [None])


def input_producer(
    input_tensor: Any,
    element_shape: Any = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    summary_name: str | None = None,
    name: str | None = None,
) -> FIFOQueue:
    rows = convert_to_tensor(input_tensor)
    if rows.shape.ndims == 0:
        raise ValueError("a producer's input must be a list, and not a single value")
    shape = rows.shape[1:].merge_with(element_shape)
    epoch = limit_epochs(rows, num_epochs)
    if num_epochs is None:
        epoch = apply("input_producer", _require_rows, [epoch], rows.dtype, rows.shape)
    if shuffle:
        permute = np.random.Generator.permutation
        epoch = apply_random("shuffle", permute, [epoch], rows.dtype, rows.shape, seed)
    queue = FIFOQueue(
        capacity,
        [rows.dtype],
        [shape] if shape.is_fully_defined() else None,
        name=name or "input_producer",
    )
    add_library_runner(queue, [queue.enqueue_many([epoch])])
    return queue


def _require_rows(array: Array) -> Array:
    if len(array) == 0:
        raise fl.errors.InvalidArgumentError("a producer with no num_epochs has no input")
    return array


def limit_epochs(tensor: Any, num_epochs: int | None = None, name: str | None = None) -> Tensor:
    """Gives `tensor` that many times, and then raises `OutOfRangeError`."""
    rows = convert_to_tensor(tensor)
    if num_epochs is not None and num_epochs <= 0:
        raise ValueError(f"num_epochs must be positive or None, but is {num_epochs}")

    def new_counter() -> Iterator[int]:
        return itertools.count()

    def next_epoch(session: Session, array: Array) -> Array:
        if next(session._resource(new_counter)) >= (num_epochs or np.inf):
            raise fl.errors.OutOfRangeError(f"all {num_epochs} epochs are done")
        return array

    return apply("limit_epochs", next_epoch, [rows], rows.dtype, rows.shape, Kind.STATEFUL)


def string_input_producer(
    string_tensor: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> FIFOQueue:
    names = convert_to_tensor(string_tensor, _dtypes.string)
    if names.shape == [0]:
        raise ValueError("string_tensor is empty")
    return input_producer(names, [], num_epochs, shuffle, seed, capacity, name=name)


def range_input_producer(
    limit: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> FIFOQueue:
    numbers = apply(
        "range", lambda n: np.arange(int(n)), [as_indices(limit)], _dtypes.int32, [None]
    )
    return input_producer(numbers, [], num_epochs, shuffle, seed, capacity, name=name)


def slice_input_producer(
    tensor_list: Sequence[Any],
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """One row of each tensor."""
    if not isinstance(tensor_list, list | tuple) or not tensor_list:
        raise ValueError("tensor_list must be a list of at least one tensor")
    tensors = [convert_to_tensor(value) for value in tensor_list]
    _require_equal({size for tensor in tensors if (size := tensor.shape._dim(0).value) is not None})
    count = apply("count", lambda *a: _require_equal(set(map(len, a))), tensors, _dtypes.int32, [])
    row = _dequeue_in_bulk(range_input_producer(count, num_epochs, shuffle, seed, capacity))
    return [
        apply("row", _take, [tensor, row], tensor.dtype, tensor.shape[1:]) for tensor in tensors
    ]


def _dequeue_in_bulk(queue: FIFOQueue) -> Tensor:
    """Like `dequeue` on a queue of numbers, without waking its runner for every one of them."""

    def new_stock() -> tuple[threading.Lock, collections.deque[int]]:
        return threading.Lock(), collections.deque()

    def take(session: Session) -> int:
        lock, numbers = session._resource(new_stock)
        with lock:
            if not numbers:
                numbers.extend(queue._to_read(session).dequeue_up_to(_BULK).tolist())
            return numbers.popleft()

    return apply("dequeue", take, [], _dtypes.int32, [], Kind.STATEFUL)


def _take(array: Array, row: Array) -> Any:
    return array[int(row)]


def _require_equal(lengths: set[int]) -> int:
    if len(lengths) > 1:
        raise ValueError(f"the tensors of tensor_list differ in length: {sorted(lengths)}")
    return max(lengths, default=0)
