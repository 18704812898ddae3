"""What the names of shards say: ranges, `@N`, the markers beside them, and `-of-N` sets."""

import fnmatch
import itertools
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

MOST_EXPANDED = 1_000_000

_BRACES = re.compile(r"\{(\d{1,18}\.\.\d{1,18}|[^{}]*,[^{}]*)\}")
_SHARD_COUNT = re.compile(r"@(\d{1,18})\Z")
_MARKER = re.compile(r"_SUCCESS|_started_.*|_committed_.*")
_SHARD_NAME = re.compile(r"(.*[-_./]|)(\d{1,6})(-of-(\d{1,6}))(\D.*)?")

_Shards = dict[int, re.Match[str]]  # by number


def expansions(pattern: str) -> Iterator[str] | None:
    """The names that `{000..127}`, `{a,b}` and a final `@128` stand for; None if it has none."""
    pieces = _BRACES.split(pattern)  # those at odd places were in braces
    shards = _SHARD_COUNT.search(pieces[-1])
    choices = [_choices(piece) if i % 2 else _literal(piece) for i, piece in enumerate(pieces)]
    if shards and (total := int(shards[1])):
        choices[-1] = _literal(pieces[-1][: shards.start()])
        choices.append((total, (f"-{i:05}-of-{total:05}" for i in range(total))))
    if len(choices) == 1:
        return None
    if (count := math.prod(count for count, _ in choices)) > MOST_EXPANDED:
        raise ValueError(f"a pattern names {count:,} files, and the limit is {MOST_EXPANDED:,}")
    return map("".join, itertools.product(*(texts for _, texts in choices)))


def _literal(text: str) -> tuple[int, Iterable[str]]:
    return 1, [text]


def _choices(braced: str) -> tuple[int, Iterable[str]]:
    """Their number comes first, so that a huge range is refused before it is spelled out."""
    if "," in braced:
        return braced.count(",") + 1, braced.split(",")
    ends = braced.split("..")
    width = max(map(len, ends)) if any(end.startswith("0") and end != "0" for end in ends) else 0
    first, last = map(int, ends)
    numbers = range(first, last + 1) if first <= last else range(first, last - 1, -1)
    return len(numbers), (str(number).zfill(width) for number in numbers)


def passes_over(pattern: str, name: str) -> bool:
    """Whether `name` is a marker of Spark or Hadoop that only a leading wildcard has matched."""
    leads_with_wildcard = os.path.basename(pattern).startswith(("*", "?", "["))
    return leads_with_wildcard and bool(_MARKER.fullmatch(os.path.basename(name)))


def missing_shards(pattern: str, names: Iterable[str]) -> list[str]:
    """The shards that the `-00003-of-00008` in `names` promise and `pattern` would have matched."""
    sets: dict[tuple[str, str], _Shards] = defaultdict(dict)
    for name in names:
        if (shard := _SHARD_NAME.fullmatch(name)) and "/" not in (shard[5] or ""):
            sets[shard[1], shard[3]][int(shard[2])] = shard
    return [
        name
        for present in _joined_across_folders(sets)
        for name in _absent_from(present)
        if fnmatch.fnmatchcase(os.path.basename(name), os.path.basename(pattern))
    ]


def _joined_across_folders(sets: dict[tuple[str, str], _Shards]) -> Iterator[_Shards]:
    """Sets of one name are one if no number comes twice, as with a folder for each rank."""
    by_name: dict[tuple[str, str], list[_Shards]] = defaultdict(list)
    for (before, of_total), present in sets.items():
        by_name[os.path.basename(before), of_total].append(present)
    for parts in by_name.values():
        joined = {number: shard for part in parts for number, shard in part.items()}
        yield from [joined] if len(joined) == sum(map(len, parts)) else parts


def _absent_from(present: _Shards) -> Iterator[str]:
    before, digits, of_total, total, after = next(iter(present.values())).groups("")
    first = 1 if int(total) in present and 0 not in present else 0  # some sets count from 1
    for number in range(first, first + int(total)):
        if number not in present:
            yield f"{before}{number:0{len(digits)}}{of_total}{after}"
