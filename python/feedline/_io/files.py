"""From paths, globs and URLs to the files that they name."""

import copy
import glob
import itertools
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from feedline._base.sharing import shared
from feedline._base.text import without_credentials
from feedline._io import patterns
from feedline._io.storage import Storage, StorageOptions
from feedline.errors import NotFoundError

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Files = Path | Iterable[Path]

_NAMES_AT_ONCE = 1024  # so that a long range with a wrong name fails early
_SHARDS_NAMED = 3


class Match(NamedTuple):
    name: str
    size: int
    markers: tuple["Match", ...] = ()  # next to it, which the same glob passed over
    storage: Storage | None = None  # of a URL or a relative path
    partition: tuple[tuple[str, bytes], ...] = ()  # of a table's file: its key=value folders

    @property
    def is_url(self) -> bool:
        return "://" in self.name

    @property
    def place(self) -> str:
        """Its URL without credentials, or its path from the root."""
        if self.is_url:
            return without_credentials(self.name)
        return os.path.join(self.storage.folder, self.name) if self.storage else self.name

    @property
    def base_name(self) -> str:
        return os.path.basename(without_credentials(self.name))

    def current_size(self) -> int:
        """For a local file that is still there, its size now."""
        status = None if self.is_url else _status(self.place)
        return status.st_size if status else self.size


def match_filenames_once(files: Files, *, storage_options: StorageOptions = None) -> list[str]:
    """The sorted names of the regular files that paths, globs or URLs match.

    One that matches nothing as written may hold `{000..127}` or `{a,b}`, or end in `@128`. Every
    file that these name must exist.

    Args:
        files: A path, glob or URL, or a list of them.
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Raises:
        NotFoundError: If one of them matches nothing, or a glob lacks a shard of an `-of-N` set.

    Examples:
        >>> for name in "b-1", "b-0":
        ...     Path(name).touch()
        >>> fl.match_filenames_once("b-*")
        ['b-0', 'b-1']
    """
    matches = match_files(files, storage_options)
    return sorted((match.name for match in matches), key=os.fsencode)


def match_files(files: Files, options: StorageOptions | Storage = None) -> tuple[Match, ...]:
    """The matches of each pattern in turn, so that a list of names keeps its order."""
    return match_each(files, options, _match_whole)


def match_each(
    files: Files,
    options: StorageOptions | Storage,
    resolve: Callable[[str, list[Match], Storage], Sequence[Match]],
) -> tuple[Match, ...]:
    """`resolve` gives the files of a pattern, from what that has matched as it is written."""
    storage = options if isinstance(options, Storage) else Storage(options)
    given = given_names(files)

    def matches() -> tuple[Match, ...]:
        return tuple(
            match
            for pattern, found in match_as_written(given, storage)
            for match in resolve(pattern, found, storage)
        )

    return shared(matches, storage.folder, repr(storage.options), resolve.__name__, *given)


def _match_whole(pattern: str, found: list[Match], storage: Storage) -> Sequence[Match]:
    return whole_sets(pattern, found) or _match_expanded(pattern, storage)


def given_names(files: Files) -> list[str]:
    several = isinstance(files, Iterable) and not isinstance(files, str | bytes)
    given = [path_name("files", one) for one in (files if several else [files])]  # type: ignore[union-attr]
    if not given:
        raise ValueError("files is empty")
    if isinstance(files, set | frozenset):  # its order differs between processes
        given.sort(key=os.fsencode)
    return given


def match_as_written(names: Iterable[str], storage: Storage) -> Iterator[tuple[str, list[Match]]]:
    """Each name or glob with its matches, if any. URLs are looked up together."""
    rest = iter(names)
    while some := list(itertools.islice(rest, _NAMES_AT_ONCE)):
        remote = _match_urls([name for name in some if "://" in name], storage)
        for name in some:
            found = remote[name] if name in remote else _match_path(name, storage)
            yield name, _without_markers(name, found)


def storage_of(*lists: Iterable[Match]) -> Storage | None:
    """What the core needs to open these files; None if all have paths from the root."""
    by_name = {match.name: match.storage for some in lists for match in some if match.storage}
    first = next(iter(by_name.values()), None)
    if first and (others := {name: one for name, one in by_name.items() if one is not first}):
        first = copy.copy(first)
        first.others = others
    return first


def below_common_folder(matches: Sequence[Match]) -> list[str]:
    """What tells these files apart, wherever that folder is moved."""
    places = [one.place if one.is_url else os.path.normpath(one.place) for one in matches]
    ends = min(places, default=""), max(places, default="")  # what these share, all do
    folders = zip(*(place.split("/")[:-1] for place in ends), strict=False)
    common = itertools.takewhile(lambda names: len(set(names)) == 1, folders)
    start = sum(len(names[0]) + 1 for names in common)
    return [place[start:] for place in places]


def with_markers(matches: Iterable[Match]) -> list[Match]:
    """What a run of version 1 has in their place, which took a marker like `_SUCCESS` for data."""
    return [
        one
        for match in matches
        for one in sorted([match._replace(markers=()), *match.markers], key=_by_name)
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


def fixed_folder(argument: str, path: Any) -> str | None:
    """An optional folder, which a later `chdir` does not move."""
    return None if path is None else os.path.abspath(os.path.expanduser(path_name(argument, path)))


def _match_expanded(pattern: str, storage: Storage) -> list[Match]:
    if (names := patterns.expansions(pattern)) is None:
        is_folder = os.path.isdir(os.path.expanduser(pattern))
        raise _no_match(pattern, "; it is a folder, so add '/*'" if is_folder else "")
    matches = []
    for name, found in match_as_written(names, storage):
        if not found:
            raise _no_match(name, f", which '{without_credentials(pattern)}' names")
        matches += whole_sets(name, found)
    return matches


def _no_match(pattern: str, remark: str) -> NotFoundError:
    shown = without_credentials(pattern)
    return NotFoundError(f"no file matches '{shown}'{remark}", path=shown)


def _match_urls(urls: list[str], storage: Storage) -> dict[str, list[Match]]:
    if not urls:
        return {}
    from feedline._io import remote

    return {
        url: [Match(name, size, storage=storage) for name, size in found]
        for url, found in zip(urls, remote.match_each(urls, storage), strict=True)
    }


def _match_path(pattern: str, storage: Storage) -> list[Match]:
    found = _match_local(pattern) or _match_local(os.path.expanduser(pattern))
    is_relative = found and not os.path.isabs(found[0][0])
    return [Match(name, size, (), storage if is_relative else None) for name, size in found]


def whole_sets(pattern: str, matches: list[Match]) -> list[Match]:
    """The matches, unless they lack a shard of an `-of-N` set."""
    if missing := [without_credentials(name) for name in missing_shards(pattern, matches)]:
        names = ", ".join(missing[:_SHARDS_NAMED]) + ", ..." * (len(missing) > _SHARDS_NAMED)
        raise NotFoundError(
            f"'{without_credentials(pattern)}' lacks {len(missing)} of its shards: {names}. "
            "To read only a part of the set, give a list of the files",
            path=missing[0],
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


def _match_local(pattern: str) -> list[tuple[str, int]]:
    if status := _status(pattern):  # a named pipe will do too
        return [] if stat.S_ISDIR(status.st_mode) else [(pattern, status.st_size)]
    # Nor is the name of an existing folder above it taken for a glob.
    folder = os.path.dirname(pattern)
    while folder != os.path.dirname(folder) and not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    names = glob.glob(glob.escape(folder) + pattern[len(folder) :], recursive=True)
    return [
        (name, status.st_size)
        for name in sorted(set(names), key=os.fsencode)
        if (status := _status(name)) and stat.S_ISREG(status.st_mode)
    ]


def _status(name: str) -> os.stat_result | None:
    try:
        return os.stat(name)
    except OSError:
        return None
