"""Streams as JAX arrays. Needs the `jax` extra."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

import feedline as fl
from feedline._loader import EpochLoader, Position, map_values
from feedline.errors import InvalidArgumentError

__all__ = ["Loader"]


class Loader(EpochLoader):
    """Hands out a stream's batches as `jax.Array`s, a new epoch for each `iter`.

    Strings stay on the host as object arrays. Unless JAX's 64-bit mode is on, values become
    32-bit: floats may round, and a value that does not fit is an `InvalidArgumentError`.

    Args:
        stream: One epoch of batches. Over several processes, this process's rows of each.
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
        if not isinstance(sharding, jax.sharding.Sharding | None):
            raise TypeError(f"sharding must be a jax Sharding, not {type(sharding).__name__}")
        super().__init__(stream, start_options)
        self._sharding = sharding

    def _batches(self, feed: fl.Feed) -> Iterator[tuple[Any, Position]]:
        # JAX returns before a transfer ends, so transfers overlap the step as they are.
        return ((map_values(self._put, batch), feed.state_dict) for batch in feed)

    def _put(self, value: Any, key: str) -> Any:
        if isinstance(value, fl.Ragged):
            raise InvalidArgumentError(
                "JAX has no ragged arrays: pad the rows before batching, as with ops.PadOrTrim",
                key=key or None,
            )
        if isinstance(value, bytes) or value.dtype == object:
            return value
        array = _narrowed(np.asarray(value), key)
        if self._sharding is None:
            return jax.device_put(array)
        return jax.make_array_from_process_local_data(self._sharding, array)  # type: ignore[no-untyped-call]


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
