"""What a loader must know of the Lightning that is calling it.

Lightning gives a loader no reference to itself and no hooks, so this finds it among the callers.
"""

import gc
import sys
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any

from feedline._loaders.division import Share

_PACKAGES = ("lightning.pytorch", "pytorch_lightning")
_FABRICS = ("lightning.fabric", "lightning_fabric")


def data_parallel_share() -> Share | None:
    """What the strategy of the running `Trainer`, or else of a `Fabric`, would give a sampler."""
    if trainer := _caller("trainer.trainer", "_run"):
        return _share_of(trainer.strategy)
    shares = set(map(_share_of, _model_parallel_strategies_of_fabric()))
    if len(shares) > 1:
        raise ValueError("several Fabrics divide the ranks differently; give rank_and_size a group")
    return next(iter(shares), None)


def is_saving() -> bool:
    """If so, all ranks are here. Any other caller of `state_dict` may be one rank alone."""
    return _caller("loops.fit_loop", "on_save_checkpoint") is not None


def is_fetching_ahead() -> bool:
    """Without a length, Lightning holds a batch back, to see which is the last."""
    fetcher = _caller("loops.fetchers", "__next__")
    return bool(getattr(fetcher, "prefetch_batches", 0)) and fetcher.length is None


class EpochStart:
    """A fit loop that is about to begin an epoch, or to go on with one.

    Attributes:
        number: Lightning's for the epoch. It also counts one that a stop has cut short.
        is_fresh: Whether this is the very start of a fit.
        follows_a_whole_epoch: Whether the batches that it last counted had reached their limit.
        is_unlimited: Whether it leaves it to the loaders to end an epoch.
    """

    def __init__(self, loop: Any) -> None:
        batches = loop.epoch_loop.batch_progress
        self._loop = loop
        self.number: int = loop.epoch_progress.current.processed
        self.is_fresh: bool = self.number == 0 and batches.total.ready == 0
        self.follows_a_whole_epoch: bool = batches.current.ready >= loop.max_batches or (
            self._is_restarted_between_epochs() and batches.current.ready == 0
        )
        self.is_unlimited: bool = loop.max_batches == float("inf")

    @staticmethod
    def setting_epoch() -> "EpochStart | None":
        """If it is Lightning that calls `set_epoch`, and not a hook of the user's."""
        loop = _caller("loops.fit_loop", "on_advance_start")
        is_own = any(frame.f_code.co_name == "_set_sampler_epoch" for frame in _frames())
        return EpochStart(loop) if loop and is_own else None

    @staticmethod
    def fetching_early() -> "EpochStart | None":
        """If Lightning wants a batch before it has set the epoch."""
        loop = _caller("loops.fit_loop", "setup_data")
        return EpochStart(loop) if loop and is_fetching_ahead() else None

    def count_batches_anew(self) -> None:
        """Restarted with `max_steps`, Lightning keeps the count of the epoch that had ended.

        It would end this one after a single batch.
        """
        if self.follows_a_whole_epoch and self._is_restarted_between_epochs():
            self._loop.epoch_loop.batch_progress.reset_on_run()

    def _is_restarted_between_epochs(self) -> bool:
        return bool(getattr(self._loop, "restarted_on_epoch_end", False))

    def unloaded_state(self, loader: object) -> dict[str, Any] | None:
        """From a checkpoint that was saved between epochs, Lightning loads no loader's state."""
        states = self._loop._combined_loader_states_to_load
        loaders = [
            one for one in self._loop._combined_loader.flattened if hasattr(one, "state_dict")
        ]
        if self._loop.trainer.reload_dataloaders_every_n_epochs or len(states) != len(loaders):
            return None
        pairs = zip(loaders, states, strict=True)
        return next((state for one, state in pairs if one is loader), None)


def _share_of(strategy: Any) -> Share | None:
    """None for a strategy of one device, which knows nothing of any other ranks."""
    sampler = getattr(strategy, "distributed_sampler_kwargs", None)
    return Share(sampler["rank"], sampler["num_replicas"]) if sampler else None


def _model_parallel_strategies_of_fabric() -> list[Any]:
    """A `Fabric` runs no loop, and so is never among the callers."""
    modules = (sys.modules.get(f"{package}.strategies.model_parallel") for package in _FABRICS)
    kinds = [module.ModelParallelStrategy for module in modules if module]
    kinds += [derived for kind in kinds for derived in kind.__subclasses__()]
    found = gc.get_referrers(*kinds) if kinds else []
    return [one for one in found if type(one) in kinds and one._device_mesh is not None]


def _caller(module: str, method: str) -> Any:
    """The object whose `method`, from this module of Lightning, is running; or None."""
    modules = [f"{package}.{module}" for package in _PACKAGES]
    for frame in _frames():
        if frame.f_code.co_name == method and frame.f_globals.get("__name__") in modules:
            return frame.f_locals["self"]
    return None


def _frames() -> Iterator[FrameType]:
    return (frame for frame, _ in traceback.walk_stack(sys._getframe()))
