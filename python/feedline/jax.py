"""Streams as JAX arrays. Needs the `jax` extra."""

import warnings
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

import feedline as fl
from feedline._loaders import division
from feedline._loaders.batches import Position, is_numbers, map_values
from feedline._loaders.epochs import EpochLoader
from feedline.errors import InvalidArgumentError

__all__ = ["Loader", "rank_and_size"]


def rank_and_size(sharding: jax.sharding.Sharding) -> tuple[int, int]:
    """The share of each batch that this process must load, for `split_batches` and `shard`.

    Processes whose devices hold the same rows under `sharding`, as along a model axis, get the same
    index. So the count may be less than `jax.process_count()`.
    """
    _check_sharding(sharding)
    rows = _rows_by_process(sharding)
    if jax.process_index() not in rows:
        raise ValueError(f"the sharding has no device of process {jax.process_index()}")
    shares = sorted(set(rows.values()))
    if len(set(map(len, shares))) > 1 or sum(map(len, shares)) != len(set().union(*shares)):
        raise ValueError(
            "under this sharding the processes hold unequal or partly the same rows, so no "
            "division of the batch fits; order the mesh's devices by process"
        )
    return shares.index(rows[jax.process_index()]), len(shares)


def _rows_by_process(sharding: jax.sharding.Sharding) -> dict[int, tuple[int, ...]]:
    """Which rows each process holds, of a batch with a row for each device."""
    devices = len(sharding.device_set)
    axes = max(len(getattr(sharding, "spec", ())), 1)
    rows: dict[int, set[int]] = {}
    indices: dict[Any, Any] = dict(sharding.devices_indices_map((devices,) * axes))
    for device, index in indices.items():
        rows.setdefault(device.process_index, set()).update(range(devices)[index[0]])
    return {process: tuple(sorted(held)) for process, held in rows.items()}


def _check_sharding(sharding: Any) -> None:
    if not isinstance(sharding, jax.sharding.Sharding):
        raise TypeError(f"sharding must be a jax Sharding, not {type(sharding).__name__}")


def _check_division(stream: fl.Stream, sharding: jax.sharding.Sharding) -> None:
    """JAX takes on trust that replicas were given the same values."""
    share, given = rank_and_size(sharding), division.shares(stream)
    advice = "divide it with split_batches(*feedline.jax.rank_and_size(sharding))"
    if share[1] < len(_rows_by_process(sharding)):
        if given and given != [share]:
            raise ValueError(
                f"the stream gives this process share {given[0].number} of {given[0].among}, but "
                f"the sharding needs share {share[0]} of {share[1]}, the same as on the processes "
                f"that hold the same rows; {advice}"
            )
        traits = stream._node.traits
        if not (traits.repeatable and traits.same_values):
            raise ValueError(
                "several processes hold the same rows under this sharding, but the stream draws "
                "at random without a seed; give each source the same seed in every process"
            )
    if share[1] > 1 and not given:
        warnings.warn(
            f"the sharding spreads the rows over {share[1]} shares, but this stream is not "
            f"divided, so they may all be the same; {advice}",
            stacklevel=3,
        )


class Loader(EpochLoader):
    """Hands out a stream's batches as `jax.Array`s, a new epoch for each `iter`.

    Strings stay on the host as object arrays. Unless JAX's 64-bit mode is on, values become
    32-bit: floats may round, and a value that does not fit is an `InvalidArgumentError`.

    Args:
        stream: One epoch of batches. Over several processes, this process's rows of each, by
            `rank_and_size(sharding)`.
        sharding: How each array is laid out over devices; by default, on the default device.
            If it spans processes, the arrays are global ones.
        **start_options: For `Stream.start`.
    """

    def __init__(
        self,
        stream: fl.Stream,
        *,
        sharding: jax.sharding.Sharding | None = None,
        **start_options: Any,
    ) -> None:
        super().__init__(stream, start_options)
        self._sharding = sharding
        self._shares: int | None = None  # of each batch, if the sharding spans processes
        if sharding is not None:
            _check_sharding(sharding)
            if not sharding.is_fully_addressable:
                _check_division(stream, sharding)
                self._shares = rank_and_size(sharding)[1]

    def _batches(self, feed: fl.Feed) -> Iterator[tuple[Any, Position]]:
        # JAX returns before a transfer ends, so transfers overlap the step as they are.
        return ((map_values(self._put, batch), feed.state_dict) for batch in feed)

    def _put(self, value: Any, key: str) -> Any:
        if isinstance(value, fl.Ragged):
            raise InvalidArgumentError(
                "JAX has no ragged arrays: pad the rows before batching, as with ops.PadOrTrim",
                key=key or None,
            )
        if not (is_numbers(value) or isinstance(value, jax.Array)):
            return value
        array = _narrowed(np.asarray(value), key)
        if self._sharding is None:
            return jax.device_put(array)
        # Without the shape, JAX would take any other axis that spans processes for a share too.
        shape = (
            (len(array) * self._shares, *array.shape[1:]) if self._shares and array.ndim else None
        )
        return jax.make_array_from_process_local_data(self._sharding, array, shape)  # type: ignore[no-untyped-call]


def _narrowed(array: Any, key: str) -> Any:
    """Does the cast to 32 bits that JAX would do without looking."""
    dtype = jax.dtypes.canonicalize_dtype(array.dtype)
    if dtype == array.dtype:
        return array
    with np.errstate(over="ignore"):
        narrow = array.astype(dtype)
    changed = np.isinf(narrow) & np.isfinite(array) if dtype.kind in "fc" else narrow != array
    if changed.any():
        raise InvalidArgumentError(
            f"{array[changed][0]} does not fit in {dtype}, to which JAX narrows {array.dtype}:"
            " turn on jax_enable_x64, or drop the value",
            key=key or None,
        )
    return narrow
