"""TFDS's split strings, such as "train[:90%]+test"."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from feedline._sources.tfds.folder import Shard

_PART = re.compile(r"(?P<name>[\w-]+)(?:\[(?P<slice>[^\]]+)\])?")
_BOUND = re.compile(r"(?:(?P<number>-?[\d_.]+)(?P<unit>%|shard)?)?")
_FORMS = "'train', 'all', 'a+b', 'train[10:-5]', 'train[:12.5%]' and 'train[:4shard]'"


class Slice(NamedTuple):
    """The records [begin, end) of a shard."""

    shard: Shard
    begin: int
    end: int


def resolve(split: str, splits: Mapping[str, Sequence[Shard]]) -> list[Slice]:
    """The parts of shards that a split string names, in order. None of them is empty."""
    if not isinstance(split, str):
        raise TypeError(f"split must be a str such as 'train', got {split!r}")
    slices: list[Slice] = []
    for part in "".join(split.split()).split("+"):
        if not (match := _PART.fullmatch(part)):
            raise ValueError(f"split {split!r} is not understood; the forms are {_FORMS}")
        name = match["name"]
        if name != "all" and name not in splits:
            raise ValueError(f"there is no split {name!r}; the data set has {list(splits)}")
        if name == "all" and match["slice"]:
            raise ValueError(f"split {split!r}: 'all' takes no slice")
        for shards in splits.values() if name == "all" else [splits[name]]:
            try:
                begin, end = _bounds(match["slice"] or ":", [shard.records for shard in shards])
            except (ValueError, OverflowError) as error:
                raise ValueError(f"split {split!r}: {error}") from None
            slices += _cut(shards, begin, end)
    return slices


def _bounds(text: str, lengths: Sequence[int]) -> tuple[int, int]:
    matches = [_BOUND.fullmatch(bound) for bound in text.split(":")]
    numbers = [match["number"] for match in matches if match]
    units = {match["unit"] for match in matches if match and match["unit"]}
    if len(numbers) != len(matches) or len(numbers) not in ((1, 2) if "shard" in units else (2,)):
        raise ValueError(f"the slice is not understood; the forms are {_FORMS}")
    if len(units) > 1:
        raise ValueError("both ends of a slice must have the same unit")
    if units == {"shard"}:
        return _shard_bounds([None if one is None else int(one) for one in numbers], lengths)
    total = sum(lengths)
    begin, end = (
        default if number is None else _position(number, bool(units), total)
        for number, default in zip(numbers, (0, total), strict=True)
    )
    return begin, end


def _position(number: str, is_percent: bool, total: int) -> int:
    position = round(float(number) * total / 100) if is_percent else int(number)
    if abs(position) > total or (is_percent and abs(float(number)) > 100):
        raise ValueError(f"{number}{'%' * is_percent} lies outside its {total} records")
    return position + total if position < 0 else position


def _shard_bounds(numbers: Sequence[int | None], lengths: Sequence[int]) -> tuple[int, int]:
    first = numbers[0] or 0
    stop = first + 1 if len(numbers) == 1 else numbers[1]
    if max(abs(first), abs(stop or 0)) > len(lengths):
        raise ValueError(f"the slice lies outside its {len(lengths)} shards")
    return sum(lengths[:first]), sum(lengths[: stop or None])  # in TFDS, a stop of 0 is the end


def _cut(shards: Sequence[Shard], begin: int, end: int) -> Iterator[Slice]:
    for shard in shards:
        if (first := max(begin, 0)) < (stop := min(end, shard.records)):
            yield Slice(shard, first, stop)
        begin -= shard.records
        end -= shard.records
