"""Streams as JAX arrays. Needs the `jax` extra."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

import feedline as fl
from feedline._loaders import division
from feedline._loaders.batches import Position, is_numbers, map_values
from feedline._loaders.epochs import EpochLoader, explains_data_loader_arguments
from feedline.errors import InvalidArgumentError

__all__ = ["Loader", "rank_and_size"]

_SOURCE = "feedline.jax.rank_and_size(sharding)"
_ADVICE = f"End it with split_batches(*{_SOURCE})"
_WHOLE = division.Share(0, 1)


def rank_and_size(sharding: Any) -> tuple[int, int]:
    """The share of each batch that this process must load, for `split_batches` and `shard`.

    Processes whose devices hold the same rows under `sharding`, as along a model axis, get the same
    index. So the count may be less than `jax.process_count()`.

    Args:
        sharding: A `jax.sharding.Sharding`, or a tree of them. If those need different rows, each
            process loads all.

    Examples:
        >>> import jax
        >>> from feedline.jax import rank_and_size
        >>> rank_and_size(jax.sharding.SingleDeviceSharding(jax.devices()[0]))
        (0, 1)
    """
    shares = set(map(_share_under, _by_key(sharding).values()))
    index, count = shares.pop() if len(shares) == 1 else _WHOLE
    return index, count


def _share_under(sharding: jax.sharding.Sharding) -> division.Share:
    rows = _rows_by_process(sharding)
    if jax.process_index() not in rows:
        raise ValueError(f"the sharding has no device of process {jax.process_index()}")
    shares = sorted(set(rows.values()))
    if len(set(map(len, shares))) > 1 or sum(map(len, shares)) != len(set().union(*shares)):
        raise ValueError(
            "under this sharding the processes hold unequal or partly the same rows, so no "
            "division of the batch fits; order the mesh's devices by process"
        )
    return division.Share(shares.index(rows[jax.process_index()]), len(shares))


def _rows_by_process(sharding: jax.sharding.Sharding) -> dict[int, tuple[int, ...]]:
    """Which rows each process holds, of a batch with a row for each device."""
    devices = len(sharding.device_set)
    axes = max(len(getattr(sharding, "spec", ())), 1)
    rows: dict[int, set[int]] = {}
    indices: dict[Any, Any] = dict(sharding.devices_indices_map((devices,) * axes))
    for device, index in indices.items():
        rows.setdefault(device.process_index, set()).update(range(devices)[index[0]])
    return {process: tuple(sorted(held)) for process, held in rows.items()}


def _by_key(tree: Any) -> dict[str, jax.sharding.Sharding]:
    """The shardings by their key paths. One that stands alone has the empty path."""
    found = {}

    def add(leaf: Any, key: str) -> None:
        if not isinstance(leaf, jax.sharding.Sharding):
            where = f" at {key!r}" if key else ""
            raise TypeError(f"sharding{where} must be a jax Sharding, not {type(leaf).__name__}")
        found[key] = leaf

    map_values(add, tree)
    if not found:
        raise ValueError("sharding is an empty tree")
    return found


def _loaded_share(
    stream: fl.Stream, shardings: list[jax.sharding.Sharding], replicated: bool, divided: bool
) -> division.Share:
    """Which rows of a global array the stream gives, under shardings that span processes."""
    needed, given = list(map(_share_under, shardings)), division.shares(stream)
    finest = max(needed, key=lambda share: share.among)
    if not given and not divided:
        if not replicated and len(set(needed)) == 1 and finest.among > 1:
            raise division.undivided(finest.among, _ADVICE)
        division.require_repeatable(stream)
        return _WHOLE
    share = given[0] if given and given[0] in needed else finest
    if share.among < len(_rows_by_process(shardings[needed.index(share)])):
        division.check_for_model_parts(stream, share, _SOURCE)
    return share


class Loader(EpochLoader):
    """Hands out a stream's batches as `jax.Array`s, a new epoch for each `iter`.

    Strings stay on the host as object arrays. Unless JAX's 64-bit mode is on, values become
    32-bit: floats may round, and a value that does not fit is an `InvalidArgumentError`.

    Args:
        stream: One epoch of batches. Over several processes, this process's rows of each, by
            `rank_and_size(sharding)`.
        sharding: How each array is laid out over devices; by default, on the default device.
            If it spans processes, the arrays are global ones. In a tree that is shaped like the
            batch, each sharding holds for all arrays below its place.
        replicated: Says that every process is meant to load the same, whole batches. Otherwise a
            stream that is not divided among processes that hold different rows is refused.
        divided: Says that your own code has given each process its share, such as other files.
        **start_options: For `Stream.start`.

    Examples:
        >>> from feedline.jax import Loader
        >>> list(Loader(fl.from_rows(range(2)).batch(2)))
        [Array([0, 1], dtype=int32)]
    """

    @explains_data_loader_arguments
    def __init__(
        self,
        stream: fl.Stream,
        *,
        sharding: Any = None,
        replicated: bool = False,
        divided: bool = False,
        **start_options: Any,
    ) -> None:
        super().__init__(stream, start_options)
        division.check_claims(replicated, divided)
        self._shardings = {} if sharding is None else _by_key(sharding)
        spanning = {
            key: one for key, one in self._shardings.items() if not one.is_fully_addressable
        }
        self._needed = {key: _share_under(one) for key, one in spanning.items()}
        self._loaded = _WHOLE
        if spanning:
            self._loaded = _loaded_share(stream, list(spanning.values()), replicated, divided)
        self._is_for_one_process = not (
            spanning or replicated or divided or division.shares(stream)
        )

    def _before_pass(self) -> None:
        # Not sooner, since asking starts JAX's backend, after which it cannot join other processes.
        if self._is_for_one_process and (count := jax.process_count()) > 1:
            raise division.undivided(
                count, "End it with split_batches(jax.process_index(), jax.process_count())"
            )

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
        if not self._shardings:
            return jax.device_put(array)
        place = self._place_in_tree(key)
        shape = array.shape
        if place in self._needed and array.ndim:
            if self._loaded not in (_WHOLE, self._needed[place]):
                raise InvalidArgumentError(
                    "its sharding needs rows that the stream leaves to other processes; "
                    f"divide the stream with split_batches(*{_SOURCE}), for the whole tree",
                    key=key or None,
                )
            # Without the shape, JAX would take any other axis that spans processes for a share too.
            shape = (len(array) * self._loaded.among, *shape[1:])
        return jax.make_array_from_process_local_data(self._shardings[place], array, shape)  # type: ignore[no-untyped-call]

    def _place_in_tree(self, key: str) -> str:
        place = key
        while place not in self._shardings:
            if not place:
                raise InvalidArgumentError("the tree of shardings has none for it", key=key or None)
            place = place.rpartition("/")[0]
        return place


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
