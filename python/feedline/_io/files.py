"""From paths, globs and URLs to the files that they name."""

import contextlib
import glob
import itertools
import logging
import os
import stat
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from feedline._base.text import printable, without_credentials
from feedline._io import patterns
from feedline.errors import NotFoundError

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Files = Path | Iterable[Path]

_PARALLEL_LOOK_UPS = 16
_SHARDS_NAMED = 3


class Match(NamedTuple):
    name: str
    size: int
    markers: tuple["Match", ...] = ()  # next to it, which the same glob passed over

    def current_size(self) -> int:
        """For a local file that is still there, its size now."""
        with contextlib.suppress(OSError):
            return os.stat(self.name).st_size
        return self.size


def match_filenames_once(files: Files) -> list[str]:
    """The sorted names of the regular files that paths, globs or URLs match.

    One that matches nothing as written may hold `{000..127}` or `{a,b}`, or end in `@128`. Every
    file that these name must exist.

    Raises:
        NotFoundError: If one of them matches nothing.
    """
    return sorted((match.name for match in match_files(files)), key=os.fsencode)


def match_files(files: Files) -> list[Match]:
    """The matches of each pattern in turn, so that a list of names keeps its order."""
    several = isinstance(files, Iterable) and not isinstance(files, str | bytes)
    given = [path_name("files", one) for one in (files if several else [files])]  # type: ignore[union-attr]
    if not given:
        raise ValueError("files is empty")
    if isinstance(files, set | frozenset):  # its order differs between processes
        given.sort(key=os.fsencode)
    return [match for pattern in given for match in _match_or_raise(pattern)]


def with_markers(matches: Iterable[Match]) -> list[Match]:
    """What version 0.1 matched in their place, which took a marker such as `_SUCCESS` for data."""
    return [
        one
        for match in matches
        for one in sorted([Match(match.name, match.size), *match.markers], key=_by_name)
    ]


def missing_shards(pattern: str, matches: Iterable[Match]) -> list[str]:
    """The shards of `-of-N` sets that a glob would match, but did not find."""
    return patterns.missing_shards(
        pattern, [match.name for match in matches if match.name != pattern]
    )


def path_name(argument: str, path: Any) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"{argument} must be a path or a URL, got {type(path).__name__}")
    return os.fsdecode(path)


def _match_or_raise(pattern: str) -> list[Match]:
    if matches := _match_as_written(pattern):
        return matches
    if (names := patterns.expansions(pattern)) is None:
        is_folder = os.path.isdir(os.path.expanduser(pattern))
        raise _no_match(pattern, "; it is a folder, so add '/*'" if is_folder else "")
    for name, found in _match_each(names, remote="://" in pattern):
        if not found:
            raise _no_match(name, f", which '{without_credentials(pattern)}' names")
        matches += found
    return matches


def _no_match(pattern: str, remark: str) -> NotFoundError:
    shown = without_credentials(pattern)
    return NotFoundError(f"no file matches '{shown}'{remark}", path=shown)


def _match_each(names: Iterator[str], remote: bool) -> Iterator[tuple[str, list[Match]]]:
    """Behind a URL each name costs a round trip, so several are looked up at once."""
    if not remote:
        yield from ((name, _match_as_written(name)) for name in names)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_PARALLEL_LOOK_UPS) as pool:
        while some := list(itertools.islice(names, 4 * _PARALLEL_LOOK_UPS)):
            yield from zip(some, pool.map(_match_as_written, some), strict=True)


def _match_as_written(pattern: str) -> list[Match]:
    if "://" in pattern:
        from feedline._io import remote

        found = [Match(name, size) for name, size in remote.match(pattern)]
    else:
        found = _match_local(pattern) or _match_local(os.path.expanduser(pattern))
    matches = _without_markers(pattern, found)
    if missing := missing_shards(pattern, matches):
        names = ", ".join(map(without_credentials, missing[:_SHARDS_NAMED]))
        logging.getLogger("feedline").warning(
            "%s",
            printable(
                f"'{without_credentials(pattern)}' lacks {len(missing)} of its shards: {names}"
            )
            + (", ..." if len(missing) > _SHARDS_NAMED else ""),
        )
    return matches


def _without_markers(pattern: str, found: list[Match]) -> list[Match]:
    """Each marker stays with the file before it, or with the first, for `with_markers`."""
    files: list[Match] = []
    markers: dict[int, list[Match]] = {}
    for match in found:
        if patterns.passes_over(pattern, match.name):
            markers.setdefault(max(len(files) - 1, 0), []).append(match)
        else:
            files.append(match)
    return [
        file._replace(markers=tuple(markers[i])) if i in markers else file
        for i, file in enumerate(files)
    ]


def _by_name(match: Match) -> bytes:
    return os.fsencode(match.name)


def _match_local(pattern: str) -> list[Match]:
    if status := _status(pattern):  # a named pipe will do too
        return [] if stat.S_ISDIR(status.st_mode) else [Match(pattern, status.st_size)]
    # Nor is the name of an existing folder above it taken for a glob.
    folder = os.path.dirname(pattern)
    while folder != os.path.dirname(folder) and not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    names = glob.glob(glob.escape(folder) + pattern[len(folder) :], recursive=True)
    return [
        Match(name, status.st_size)
        for name in sorted(set(names), key=os.fsencode)
        if (status := _status(name)) and stat.S_ISREG(status.st_mode)
    ]


def _status(name: str) -> os.stat_result | None:
    try:
        return os.stat(name)
    except OSError:
        return None
