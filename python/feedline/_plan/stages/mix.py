"""The stage that draws from several inputs by weight."""

import dataclasses
import struct
from collections.abc import Mapping
from typing import Any, ClassVar

from feedline import _native
from feedline._base.frozen import frozen
from feedline._plan.builder import Builder
from feedline._plan.changes import Change, ForbiddenChangeError, Freedom, past_the_end
from feedline._plan.site import Site
from feedline._plan.stage import Built, Stage
from feedline._plan.stages.joins import joint_seed
from feedline._plan.traits import Traits

Weights = tuple[float, ...]
_FOR_EVER = 2**64 - 1


@frozen()
class Mix(Stage):
    kind = "mix"
    saved = ("weights", "later", "seed", "stop", "seeded_by", "loader_pass")
    keeps_places = True
    may_change: ClassVar[Mapping[str, Freedom]] = {
        "weights": Freedom.AMOUNTS,
        "later": Freedom.AMOUNTS,
        **dict.fromkeys(("stop", "seeded_by", "loader_pass"), Freedom.NONE),  # see `after`
    }
    is_gauged = True

    weights: Weights
    seed: int | None
    stop: str
    is_stop_given: bool  # by the user
    later: tuple[tuple[int, Weights], ...] = ()  # the weights from each of some draws on
    seeded_by: int | None = None  # how many inputs it had, if more were added during the run
    from_epoch: int = 0
    loader_pass: int = 0  # stands for that in a loader, where a state must hold it

    def traits(self, *inputs: Traits) -> Traits:
        drawn = [one for i, one in enumerate(inputs) if self._is_drawn(i)]
        lasting = [one for one, weight in zip(inputs, self._last_weights, strict=True) if weight]
        lengths = [one.length for one in lasting if one.length is not None]
        seeded = self.seed is not None or any(one.seeded for one in inputs[: self.seeded_by])
        mixed = Traits.mixed(drawn)
        takes_all = self.stop == "all"
        return (mixed.differs_by_epoch() if self.later else mixed).but(
            length=sum(lengths) if takes_all and len(lengths) == len(drawn) else None,
            endless=any(one.endless for one in lasting)
            if takes_all
            else all(one.endless for one in drawn),
            seeded=seeded,
            repeatable=seeded and mixed.repeatable,
        )

    def draws_seed(self, own: Traits) -> bool:
        return not own.seeded

    def starting_at(self, epoch: int, is_loader_pass: bool) -> Stage:
        own, of_loader = (0, epoch) if is_loader_pass else (epoch, 0)
        return dataclasses.replace(self, from_epoch=own, loader_pass=of_loader)

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        if self.seed is None and site.node.traits.seeded:
            seed = joint_seed(site.inputs[: self.seeded_by], inputs)
        else:
            seed = _native.derive_seed(
                builder.seed(site, self.seed), self.loader_pass or self.from_epoch
            )
        seed = _native.derive_seed(seed, site.own_salt) if site.own_salt else seed
        phases = [_native.MixPhase(*phase) for phase in self._phases()]
        options = _native.MixOptions(phases, self.stop == "first", site.gives_names)
        stages = [one.stage for one in inputs]
        return Built(_native.mix_stage(builder.set_up(site, seed), stages, options), seed)

    def input_positions(self, position: Any) -> list[Any]:
        return [one["input"] for one in position["inputs"]]

    def after(self, old: Stage) -> Stage:
        assert isinstance(old, Mix)
        if self.is_stop_given and self.stop != old.stop:
            raise ForbiddenChangeError(f"its mix has stop={old.stop!r}, not {self.stop!r}")
        first = old.seeded_by or len(old.weights)
        seeded_by = first if first < len(self.weights) else None
        kept = dataclasses.replace(
            self, stop=old.stop, seeded_by=seeded_by, loader_pass=old.loader_pass
        )
        return self if vars(kept) == vars(self) else kept

    def gives_more_than(self, old: Stage) -> bool:
        assert isinstance(old, Mix)
        lasted = {i for i, weight in enumerate(old._last_weights) if weight}
        return any(self._is_drawn(i) and i not in lasted for i in range(len(self.weights)))

    def take_over(self, position: Any, change: Change) -> None:
        old, draws, branches = change.old, change.progress.passed, position["inputs"]
        assert isinstance(old, Mix)
        unused = [i >= len(old.weights) or not old._is_drawn(i) for i in range(len(branches))]
        revived = {
            i
            for i, one in enumerate(branches)
            if one["ended"] and change.grown[i] and not unused[i]
        }
        if revived and position["draws"] < draws:
            raise past_the_end("a mix has gone on without it")
        has_stopped = old.stop == "first" and all(one["ended"] for one in branches)
        for i, branch in enumerate(branches):
            if bool(revived) if has_stopped else (unused[i] or i in revived):
                branch["ended"] = 0
        if old._phases() != self._phases():
            old._keep_weights(position, draws)

    def _keep_weights(self, position: Any, draws: int) -> None:
        """Notes in `position` the weights that a replay needs, up to the draw `draws`."""
        earlier = position.get("earlier", [])
        for end, weights in self._phases():
            until = min(end, draws)
            if until > max([position["draws"], *(one["until"] for one in earlier)]):
                earlier.append({"until": until, "weights": list(map(_saved_weight, weights))})
        if earlier:
            position["earlier"] = earlier

    def _phases(self) -> list[tuple[int, Weights]]:
        """Each set of weights, with the draw at which it ends."""
        ends = [*(start for start, _ in self.later), _FOR_EVER]
        return list(zip(ends, [self.weights, *(weights for _, weights in self.later)], strict=True))

    @property
    def _last_weights(self) -> Weights:
        return self.later[-1][1] if self.later else self.weights

    def _is_drawn(self, index: int) -> bool:
        return self.weights[index] > 0 or any(weights[index] > 0 for _, weights in self.later)


def _saved_weight(weight: float) -> dict[str, int]:
    low, high = struct.unpack("<II", struct.pack("<d", abs(weight)))
    return {"high": high, "low": low}
