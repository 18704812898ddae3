"""All that is kept of versions 1 and 2: reading their states, and running by their rules.

A run that began under one of them finishes its feed, or its loader's pass, as it would have.
"""

import ast
import dataclasses
import functools
import re
from collections.abc import Callable, Mapping
from typing import Any

from feedline._io.files import with_markers
from feedline._plan import passes, salting
from feedline._plan.callables import children_of
from feedline._plan.node import Node
from feedline._plan.rules import Rules
from feedline._plan.site import Site
from feedline._plan.stage import Arguments, Stage, as_json
from feedline._plan.stages.filters import FlatMap
from feedline._plan.stages.mix import Mix
from feedline._plan.stages.split import Part
from feedline._sources.files import FileNames, name_column
from feedline._sources.row_set import RowSet
from feedline._sources.rows import Rows
from feedline._sources.table import Table
from feedline._state import fingerprint

# The format. A stage was a line of text, much like the call that made it.

_SOURCES = {"string_input_producer", "slice_input_producer", "from_rows"}
_SOURCES |= {"from_generator", "read_parquet", "read_tfds"}
_JOINS = {"concatenate", "lanes", "zip_streams"}
_UNNAMED = {
    **dict.fromkeys(("take", "skip", *_JOINS), ("count",)),
    **dict.fromkeys(("shuffle", "batch"), ("size",)),
    "shard": ("index", "count"),
    "bucket_by_length": ("key", "boundaries", "sizes"),
    "pack": ("keys", "length"),
    "read_tfds": ("split",),
}
_AS_CALL: dict[str, Callable[[re.Match[str]], str]] = {
    r"^(\w+)\((\d+) rows, (.+), (?=num_epochs=)": lambda m: (
        f"{m[1]}(rows={m[2]}, columns={m[3]!r}, "
    ),
    r"^(\w+)\((\d+) rows, ": lambda m: f"{m[1]}(rows={m[2]}, ",
    r"(?<=, )weights=(\w{16})\b": lambda m: f"weights={m[1]!r}",
    r"^read_parquet\((\d+) row groups": lambda m: f"read_parquet(row_groups={m[1]}",
    r"^read\((.*), (?=cycle_length=)": lambda m: f"read(records={m[1]!r}, ",
    r"^map\((.*)\)": lambda m: f"map(names={m[1].split(', ')})",
    r"^split\((\S+) to ": lambda m: f"split(low={m[1]}, high=",
    r"^\w+$": lambda m: f"{m[0]}()",
}


def fields_of(saved: Mapping[str, Any]) -> tuple[str, ...]:
    later = () if saved["version"] == 1 else ("rules", *saved.keys() & {"seeded_by"})
    return ("version", "stages", "files", "seeds", "position", *later)


def migrated(body: dict[str, Any]) -> dict[str, Any]:
    """A state of either version in the format of version 3."""
    is_first = body["version"] == 1
    return {
        "version": 3,
        "rules": 1 if is_first else body["rules"],
        "stages": _stages(body["stages"], list(body.get("seeded_by", ()))),
        "data": {"files": body["files"]["count"], "base_names": body["files"]["checksums"]},
        "seeds": body["seeds"],
        "position": _with_counts(body["position"]) if is_first else body["position"],
    }


def _stages(lines: list[str], seeded_by: list[int]) -> list[dict[str, Any]]:
    stages: list[dict[str, Any]] = []
    unused: list[int] = []
    for kind, arguments in map(_parsed, lines):
        count = 0 if kind in _SOURCES else arguments["count"] if kind in _JOINS else 1
        if kind == "mix":
            count = len(arguments["weights"])
            if seeded_by and (first := seeded_by.pop(0)) < count:
                arguments["seeded_by"] = first
        start = len(unused) - count
        inputs, unused[start:] = unused[start:], [len(stages)]
        stages.append({"kind": kind, "arguments": arguments, "inputs": inputs})
    return stages


def _parsed(line: str) -> tuple[str, Arguments]:
    kind = line.partition("(")[0]
    for pattern, replacement in _AS_CALL.items():
        line = re.sub(pattern, replacement, line)
    call: Any = ast.parse(line, mode="eval").body
    given = [*zip(_UNNAMED.get(kind, ()), call.args, strict=True)]
    given += [(keyword.arg, keyword.value) for keyword in call.keywords]
    arguments = {name: ast.literal_eval(value) for name, value in given}
    if kind == "pack" and isinstance(arguments["keys"], str):
        arguments["keys"] = [arguments["keys"]]
    if kind == "mix" and isinstance(arguments["weights"], dict):
        (_, arguments["weights"]), *arguments["later"] = arguments["weights"].items()
    return kind, {name: as_json(value) for name, value in arguments.items()}


def _with_counts(position: Any) -> Any:
    """Version 1 did not count what `skip_errors` drops in each epoch."""
    if isinstance(position, list):
        return list(map(_with_counts, position))
    if not isinstance(position, dict):
        return position
    fields = {name: _with_counts(value) for name, value in position.items()}
    return {**fields, "counts": []} if "skipped" in fields else fields


# The files. They were known by base name and size, and version 1 took markers for data.


def other_files(saved: dict[str, Any], node: Node) -> str | None:
    files = [file for stage in node.stages() for file in stage.files()]
    listing = functools.cache(lambda file: f"{file.base_name}/{file.current_size()}/")
    own = fingerprint.checksums(list(map(listing, files)))
    return fingerprint.other_files(saved["files"], saved["base_names"], files, own)


def taking_markers(stage: Stage) -> Stage:
    """The stage with files such as `_SUCCESS`, which its glob passed over."""
    if not any(file.markers for file in stage.files()):
        return stage
    if type(stage) is FileNames:
        matches = tuple(with_markers(stage.matches))
        return dataclasses.replace(stage, matches=matches, table=Table.of(name_column(matches)))
    if not isinstance(stage, Rows) or isinstance(stage, FileNames):
        return stage
    columns = tuple(map(_listing_markers, stage.table.columns))
    return dataclasses.replace(stage, table=dataclasses.replace(stage.table, columns=columns))


def _listing_markers(column: Any) -> Any:
    """A marker is empty, so the rows stay as they are."""
    if isinstance(column, RowSet):
        column = column[:]
        column._files = tuple(with_markers(column._files))
    return column


# The rules. Both versions lack most of today's passes.


def _with_old_defaults(stage: Stage) -> Stage:
    if isinstance(stage, Mix) and not stage.is_stop_given and stage.stop != "first":
        return dataclasses.replace(stage, stop="first")
    if isinstance(stage, Part) and stage.longer_names:
        return dataclasses.replace(stage, longer_names={})
    return stage


def _as_written(node: Node) -> Node:
    return node.with_stages(_with_old_defaults)


def _leave_divided_lanes_unseeded(root: Site) -> None:
    for lane in root.walk():
        for site in lane.walk() if lane.first_source is not None else ():
            site.seed_slot = None


def _count_depths(root: Site) -> None:
    """They went by the physical tree, where a salt was a stage."""
    for site in root.walk():
        site.depth = 1 + max((one.depth + len(one.element_salts) for one in site.inputs), default=0)


def _expand_eagerly(root: Site) -> None:
    """Version 1 ran the function of a `flat_map` to its end before it took any child."""
    for site in root.walk():
        if isinstance(site.stage, FlatMap):
            site.stage = FlatMap(_run_to_the_end(site.stage.function))


def _run_to_the_end(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return functools.wraps(function)(lambda element: tuple(children_of(function, element)))


_FIRST = (
    passes.cut_batches_early,
    passes.tell_inputs,
    _leave_divided_lanes_unseeded,
    _count_depths,
)
_SALTS = (salting.salt_lanes, salting.salt_branches)
_VERSION_2 = Rules(
    version=2,
    normal_form=_as_written,
    passes=(*_FIRST, passes.put_off_past_buckets, *_SALTS, _count_depths, passes.drop_other_lanes),
    maps_rows=False,
    checks_twins=False,
    marks_padding=False,
    seeds_generators=False,
)
_VERSION_1 = _VERSION_2._replace(
    version=1,
    passes=(*_FIRST, _expand_eagerly, passes.drop_other_lanes),
    keys_pools=False,
    salts_shares=False,
)
RULES = {1: _VERSION_1, 2: _VERSION_2}
