"""Streams as PyTorch tensors. Needs the `torch` extra."""

import contextlib
import json
import logging
import weakref
from collections.abc import Generator, Iterator, Mapping
from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh

import feedline as fl
from feedline._loaders import division, lightning
from feedline._loaders.batches import Position
from feedline._loaders.devices import Device, batches_on
from feedline._loaders.epochs import EpochLoader, explains_data_loader_arguments
from feedline._loaders.state_parts import StateParts
from feedline._loaders.tensors import Move
from feedline._plan.stages.batches import SplitBatches
from feedline._plan.stages.order import Shard
from feedline._run import cluster
from feedline.errors import FailedPreconditionError

__all__ = ["Checkpoint", "Loader", "rank_and_size"]

_given_for_groups: set[division.Share] = set()  # by `rank_and_size`


def rank_and_size(
    group: "torch.distributed.ProcessGroup | DeviceMesh | None" = None,
) -> tuple[int, int]:
    """This process's rank and the number of ranks, for `shard` and `split_batches`.

    They come from `torch.distributed` once it is set up, and under Lightning are those of its
    strategy's data-parallel ranks. Until then they come from `RANK` and `WORLD_SIZE`, or else from
    `mpirun`, a step of `srun` or Lightning's launcher. With none of these they are `(0, 1)`.

    Args:
        group: The ranks that are to get different rows, where others hold parts of the same model:
            a process group, or a one-dimensional mesh such as `mesh["dp"]`.

    Examples:
        >>> from feedline.torch import rank_and_size
        >>> rank_and_size()
        (0, 1)
    """
    found: cluster.Launch | None
    if group is not None:
        _given_for_groups.add(share := _share_in(group))
        found = cluster.Launch("the given group", *share)
    elif world := _process_group():
        share = _data_parallel_share(world)
        found = cluster.Launch("torch.distributed" if share == world else "Lightning", *share)
    else:
        found = cluster.launch()
    if found is None:
        return 0, 1
    logging.getLogger("feedline").info(
        "rank %d of %d, by %s", found.rank, found.size, found.launcher
    )
    return found.rank, found.size


def _share_in(group: object) -> division.Share:
    if isinstance(group, DeviceMesh):
        if group.ndim != 1:
            raise ValueError(
                f"the mesh has {group.ndim} dimensions; pass its data-parallel one, as mesh['dp']"
            )
        if (coordinate := group.get_coordinate()) is not None:
            return division.Share(coordinate[0], group.size())
    elif isinstance(group, torch.distributed.ProcessGroup):
        return division.Share(group.rank(), group.size())
    elif group is not torch.distributed.GroupMember.NON_GROUP_MEMBER:
        raise TypeError(
            f"group must be a process group or a DeviceMesh, not {type(group).__name__}"
        )
    raise ValueError("this process is not in the group")


def _data_parallel_share(world: division.Share) -> division.Share:
    return (world.among > 1 and lightning.data_parallel_share()) or world


def _launched_share() -> division.Share | None:
    with contextlib.suppress(ValueError):  # a stray variable does not make several ranks
        if found := cluster.launch():
            return division.Share(found.rank, found.size)
    return None


def _process_group() -> division.Share | None:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return division.Share(torch.distributed.get_rank(), torch.distributed.get_world_size())
    return None


class Loader(EpochLoader):
    """Stands in for a `DataLoader`: a stream's batches as tensors, a new epoch for each `iter`.

    Strings stay on the host as object arrays. A `Ragged` holds tensors and has `to(device)`.

    Args:
        stream: One epoch of batches.
        device: Where the tensors go. On the CPU they share the batch's memory. For a GPU,
            the next batch is copied from pinned memory while this one is in use.
        replicated: Says that all ranks are meant to get the same batches. Otherwise a stream that
            is not divided among several ranks is refused.
        divided: Says that your own code has given each rank other data, such as other files.
        **start_options: For `Stream.start`.

    Examples:
        >>> from feedline.torch import Loader
        >>> list(Loader(fl.from_rows({"label": np.arange(3)}).batch(2)))
        [{'label': tensor([0, 1])}, {'label': tensor([2])}]
    """

    batch_sampler = None  # Lightning looks at it, for validation

    @explains_data_loader_arguments
    def __init__(
        self,
        stream: fl.Stream,
        *,
        device: torch.device | str | int | None = None,
        replicated: bool = False,
        divided: bool = False,
        **start_options: Any,
    ) -> None:
        super().__init__(stream, start_options)
        division.check_claims(replicated, divided)
        self._replicated, self._divided = bool(replicated), bool(divided)
        self._has_own_place = False  # from a state or a pass
        self._streams: Device | None = None
        try:
            self._device = torch.device("cpu" if device is None else device)
        except RuntimeError as error:
            raise ValueError(f"device: {error}") from None
        if self._device.type == "cuda" and not torch.cuda.is_available():
            raise ValueError(f"device is {self._device}, but PyTorch finds no CUDA device")

    def set_epoch(self, epoch: int) -> None:
        if start := lightning.EpochStart.setting_epoch():
            self._follow(start)
        else:
            super().set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        # Lightning asks every rank for its state, but keeps only that of rank 0.
        state = self._state_of_all_ranks() if lightning.is_saving() else super().state_dict()
        return {**state, "has_position": state["position"] is not None}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if isinstance(state, Mapping) and "parts" in state:
            state = self._state_parts().join(state["parts"])
        if isinstance(state, Mapping) and state.get("has_position") and not state.get("position"):
            raise FailedPreconditionError(
                "the state has lost its position. torch.distributed.checkpoint loads only the keys "
                "that a fresh loader has, so save and load Checkpoint(loader) in its place"
            )
        super().load_state_dict(state)
        self._has_own_place = True

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_streams": None}

    def _follow(self, start: lightning.EpochStart) -> None:
        """A loader that knows its place goes by that, since Lightning's count may be one ahead."""
        state = None if self._has_own_place else start.unloaded_state(self)
        if state and state.get("position") and (self._goes_on or start.is_unlimited):
            self.load_state_dict(state)
        if not self._has_own_place or (start.is_fresh and not self._next.is_loaded):
            super().set_epoch(start.number)
        elif start.follows_a_whole_epoch and self._next.is_inside_a_pass():
            super().set_epoch(self._next.epoch + 1)
        start.count_batches_anew()

    def _before_pass(self) -> None:
        if start := lightning.EpochStart.fetching_early():
            self._follow(start)
        if not (self._replicated or self._divided):
            self._check_division()
        self._has_own_place = True

    def _is_fetched_ahead(self) -> bool:
        return lightning.is_fetching_ahead()

    def _check_division(self) -> None:
        world, given = _process_group(), division.shares(self.dataset)
        share = _launched_share() if world is None else _data_parallel_share(world)
        if share and share.among > 1 and not given and not _is_for_a_group_of_one(self.dataset):
            raise division.undivided(
                share.among,
                "End it with split_batches(*rank_and_size()), and build it once the ranks have "
                "started: under Lightning, in train_dataloader()",
            )
        if share and world and share != world:
            division.check_for_model_parts(self.dataset, share, "rank_and_size()")

    def _state_parts(self) -> StateParts:
        return StateParts(self.dataset, None if self._replicated else _process_group())

    def _state_of_all_ranks(self) -> dict[str, Any]:
        """A state that loads on every rank. All must call this together."""
        state, own, group = super().state_dict(), self._state_parts(), _process_group()
        if own.are_shared or group is None or group.among == 1:
            return state
        gathered: list[Any] = [None] * group.among
        torch.distributed.all_gather_object(gathered, own.split(state))
        return {**state, "parts": {name: part for one in gathered for name, part in one.items()}}

    def _batches(self, feed: fl.Feed) -> Iterator[tuple[Any, Position]]:
        is_collated = self.dataset._node.traits.collated
        if self._device.type == "cpu" and is_collated:
            return ((batch, feed.state_dict) for batch in feed)
        if not Device.has_streams(self._device):
            move = Move(lambda tensor: tensor.to(self._device), not is_collated, self._device)
            return ((move(batch), feed.state_dict) for batch in feed)
        self._streams = self._streams or Device(self._device)
        return batches_on(self._streams, feed, not is_collated)


def _is_for_a_group_of_one(stream: fl.Stream) -> bool:
    """Where all ranks hold parts of one model, `rank_and_size(group)` divides nothing."""
    has_share = any(isinstance(one, SplitBatches | Shard) for one in stream._node.stages())
    return has_share and (0, 1) in _given_for_groups


class Checkpoint:
    """Stands for a loader in `torch.distributed.checkpoint.save` and `load`, and in the loop.

    Those flatten dicts, load only the keys that are there already, and keep one rank's copy of each
    key. So this has a string for each lane or shard, under a name that does not depend on the rank.
    It gives the loader's batches too, for a trainer such as torchtitan that wants one object.

    Args:
        loader: The one whose position it saves and loads.

    Examples:
        >>> from feedline.torch import Checkpoint, Loader
        >>> checkpoint = Checkpoint(Loader(fl.from_rows(range(4)).batch(2)))
        >>> first, state = next(iter(checkpoint)), checkpoint.state_dict()
        >>> resumed = Checkpoint(Loader(fl.from_rows(range(4)).batch(2)))
        >>> resumed.load_state_dict(state)
        >>> list(resumed)
        [tensor([2, 3])]
    """

    _WITNESS = "format"  # all ranks have this key, so it tells whether anything was loaded

    def __init__(self, loader: Loader) -> None:
        if not isinstance(loader, Loader):
            raise TypeError(f"loader must be a feedline.torch.Loader, not {type(loader).__name__}")
        self._loader = loader
        self._handed_out: dict[str, str] = {}
        self._passes: weakref.WeakSet[Generator[Any, None, None]] = weakref.WeakSet()

    @property
    def sampler(self) -> Loader:
        """The loader, for code that calls `sampler.set_epoch`."""
        return self._loader

    def __iter__(self) -> Iterator[Any]:
        self._passes.add(batches := self._loader.__iter__())
        return batches

    def __len__(self) -> int:
        return len(self._loader)

    def __bool__(self) -> bool:
        return True

    def set_epoch(self, epoch: int) -> None:
        """As the loader's."""
        self._loader.set_epoch(epoch)

    def close(self) -> None:
        """Ends the passes that are under way, and their threads. The position is kept."""
        for batches in list(self._passes):
            batches.close()

    def state_dict(self) -> dict[str, str]:
        """This rank's parts of the loader's state."""
        parts = self._loader._state_parts().split(self._loader.state_dict())
        contents = {self._WITNESS: {"version": 1}, **parts}
        self._handed_out = {name: json.dumps(part) for name, part in contents.items()}
        return dict(self._handed_out)

    def load_state_dict(self, state: Mapping[str, str]) -> None:
        """Makes the loader go on from `state`, which must have all of this rank's parts."""
        # Under `allow_partial_load`, a key that the checkpoint lacks keeps the very same string.
        loaded = {
            name: text for name, text in state.items() if text is not self._handed_out.get(name)
        }
        texts = loaded if self._WITNESS in loaded else state
        parts = {name: json.loads(text) for name, text in texts.items()}
        self._loader.load_state_dict(self._loader._state_parts().join(parts))
