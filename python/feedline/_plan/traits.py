"""What is known of a stream's output without running it."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


def _mixed_by(combine: Callable[[list[Any]], Any], default: Any) -> Any:
    """A trait whose value for a `mix` is `combine` of those of its branches."""
    return dataclasses.field(default=default, metadata={"mix": combine})


def _sum_if_all(counts: list[int]) -> int:
    return sum(counts) if all(counts) else 0


@dataclass(frozen=True)
class Traits:
    """A trait that does not say how it is mixed has its default after a `mix`.

    Attributes:
        length: How many elements there are.
        endless: Whether they go on for ever.
        period: After how many the same elements come again, in the same order.
        repeating_sources: How many endless sources there are, if each epoch of each gives the same
            elements in some order; otherwise 0. A barren epoch then proves that all will be.
        pooled: How many elements the pools upstream hold.
        seeded: Whether a shuffle's draws are fixed. In a `mix`, one seed is enough for that.
        all_seeded: Whether every source has a seed, so that the draws of a random map are fixed.
        same_values: Whether each element has the same value at every start.
        draws: Whether a random op or map lies upstream.
        repeatable: Whether the order is the same at every start.
        reshuffled: Whether the order is another in each epoch.
        has_origins: Whether each element comes from one record or row, which it is known by.
        live: Whether elements come from outside, when they will.
        has_state: Whether they can be replayed, which those of a queue cannot.
        file_names: How many there are in an epoch, if the elements are file names.
        batched: Whether the elements are batches.
        full_batches: The rows of every element, if that is fixed.
        rows_divisor: A number that divides the rows of every element, even if they vary.
        sharded: Whether other ranks get other elements.
        split: Whether `split_batches` lies upstream.
        paired: Whether the rows of each batch belong together in pairs.
        laned: Whether `lanes` lie upstream.
        collated: Whether the elements are what a `collate` gave, and so are not converted.
    """

    length: int | None = None
    endless: bool = False
    period: int | None = None
    repeating_sources: int = _mixed_by(_sum_if_all, 0)
    pooled: int = _mixed_by(sum, 0)
    seeded: bool = False
    all_seeded: bool = _mixed_by(all, False)
    same_values: bool = _mixed_by(all, True)
    draws: bool = _mixed_by(any, False)
    repeatable: bool = _mixed_by(all, True)
    reshuffled: bool = _mixed_by(any, False)
    has_origins: bool = _mixed_by(all, False)
    live: bool = _mixed_by(any, False)
    has_state: bool = _mixed_by(all, True)
    file_names: int | None = None
    batched: bool = _mixed_by(all, False)
    full_batches: int | None = None
    rows_divisor: int | None = None
    sharded: bool = _mixed_by(any, False)
    split: bool = False
    paired: bool = _mixed_by(any, False)
    laned: bool = _mixed_by(any, False)
    collated: bool = _mixed_by(all, False)

    @staticmethod
    def mixed(branches: Sequence["Traits"]) -> "Traits":
        combined = {
            field.name: field.metadata["mix"]([getattr(one, field.name) for one in branches])
            for field in dataclasses.fields(Traits)
            if "mix" in field.metadata
        }
        return Traits(**combined)

    def but(self, **changes: Any) -> "Traits":
        return dataclasses.replace(self, **changes)

    def by_values(self) -> "Traits":
        """After a stage that lets the values decide how many elements come, and which."""
        return self.but(repeatable=self.repeatable and self.same_values, length=None, period=None)

    def regrouped(self) -> "Traits":
        """After such a stage that also makes new elements out of the old."""
        return self.by_values().but(
            file_names=None,
            batched=False,
            full_batches=None,
            rows_divisor=None,
            paired=False,
            collated=False,
        )

    def differs_by_epoch(self) -> "Traits":
        """After a stage that makes one epoch's elements differ from the next one's."""
        return self.but(period=None, repeating_sources=0)

    def joined(self) -> "Traits":
        """After a stage that makes one element of several."""
        return self.differs_by_epoch().but(has_origins=False)

    def randomised(self) -> "Traits":
        """After a map that draws."""
        return self.differs_by_epoch().but(
            draws=True, same_values=self.same_values and self.all_seeded
        )
