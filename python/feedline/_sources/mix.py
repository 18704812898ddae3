"""A stream that draws from several others."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, SupportsFloat

from feedline import _native
from feedline._base import arguments as check
from feedline._plan.node import Builder, Built, Node, Request, Traits
from feedline._stream import Stream


def mix(
    streams: Iterable[Stream],
    weights: Sequence[float] | None = None,
    *,
    seed: int | None = None,
    stop: str = "first",
) -> Stream:
    """Draws each element from one of `streams`, by weight, until the "first" or "all" have ended.

    Without a seed it derives one from those of the streams that have one.
    """
    given = _list_of("streams", streams, Stream, "streams")
    if not given:
        raise ValueError("streams is empty")
    numbers = [1] * len(given) if weights is None else weights
    shares = tuple(map(float, _list_of("weights", numbers, SupportsFloat, "numbers")))
    if len(shares) != len(given):
        raise ValueError(f"weights must have {len(given)} numbers, got {len(shares)}")
    if min(shares) < 0 or not 0 < sum(shares) < math.inf:
        raise ValueError(
            f"weights must be 0 or more, with a finite sum above 0; got {list(shares)}"
        )
    inputs = tuple(one._unsplit("mix")[0] for one in given)
    until = check.choice("stop", stop, ("first", "all"))
    return Stream(Mix(inputs, shares, check.optional_seed(seed), until))


def _list_of(name: str, value: Any, kind: type, plural: str) -> list[Any]:
    """Refuses a set, whose order differs between processes, and a dict, which gives its keys."""
    if isinstance(value, Iterable) and not isinstance(value, Stream | set | frozenset | Mapping):
        items = list(value)
        if all(isinstance(item, kind) for item in items):
            return items
    raise TypeError(f"{name} must be a list of {plural}, got {value!r}")


@dataclass(frozen=True, eq=False, repr=False)
class Mix(Node):
    weights: tuple[float, ...]
    seed: int | None
    stop: str
    first_epoch: int = 0

    def _traits(self, *upstream: Traits) -> Traits:
        drawn = [one for one, weight in zip(upstream, self.weights, strict=True) if weight > 0]
        lengths = [one.length for one in drawn if one.length is not None]
        seeded = self.seed is not None or any(one.seeded for one in upstream)
        return Traits(
            length=sum(lengths) if self.stop == "all" and len(lengths) == len(drawn) else None,
            endless=(any if self.stop == "all" else all)(one.endless for one in drawn),
            certain=all(one.certain for one in drawn),
            pooled=sum(one.pooled for one in drawn),
            seeded=seeded,
            all_seeded=all(one.all_seeded for one in drawn),
            same_values=all(one.same_values for one in drawn),
            repeatable=seeded and all(one.repeatable for one in drawn),
            live=any(one.live for one in drawn),
            sharded=any(one.sharded for one in drawn),
        )

    def label(self) -> str:
        return f"mix(weights={list(self.weights)}, seed={self.seed}, stop={self.stop!r})"

    def from_epoch(self, epoch: int) -> Node:
        inputs = tuple(node.from_epoch(epoch) for node in self.inputs)
        return dataclasses.replace(self, inputs=inputs, first_epoch=epoch)

    def build(self, builder: Builder, request: Request) -> Built:
        built = [node.build(builder, request) for node in self.inputs]
        if self.seed is None and self.traits.seeded:
            seed = 0
            for node, one in zip(self.inputs, built, strict=True):
                seed = _native.derive_seed(seed, one.seed) if node.traits.seeded else seed
        else:
            seed = _native.derive_seed(builder.seed(self.seed), self.first_epoch)
        stages = [one.stage for one in built]
        setup = builder.set_up(self, request, seed)
        return Built(_native.mix_stage(setup, stages, self.weights, self.stop == "first"), seed)
