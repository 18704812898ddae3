"""Finding remote files."""

import contextlib
import glob
import re
import urllib.parse
from collections.abc import Sequence

from feedline import errors
from feedline._io.remote import event_loop
from feedline._io.remote.drivers import locate
from feedline._io.remote.location import Info, Location
from feedline._io.storage import Storage

Found = list[tuple[str, int]]


def match_each(patterns: Sequence[str], storage: Storage) -> list[Found]:
    """For each URL or glob, the sorted URLs and sizes of the regular files that it names."""
    return event_loop.run(_match_each([locate(one, storage) for one in patterns], storage))


async def _match_each(locations: list[Location], storage: Storage) -> list[Found]:
    # The first goes alone, so that credentials are fetched and a folder is listed only once.
    exact = [await _exact(locations[0]), *await event_loop.together(map(_exact, locations[1:]))]
    return [
        found or await _listed(location, storage)
        for found, location in zip(exact, locations, strict=True)
    ]


async def _exact(location: Location) -> Found:
    # A store that may not be listed denies a name that it lacks, and a range is most likely none.
    is_range = re.search(r"\{.*\}|@\d+$", urllib.parse.unquote(location.url))
    with contextlib.suppress(errors.NotFoundError, *([PermissionError] if is_range else [])):
        return [
            (
                location.prefix + location.url,
                (await location.version(await location.look_up())).size,
            )
        ]
    return []


async def _listed(location: Location, storage: Storage) -> Found:
    async def with_size(url: str, info: Info) -> tuple[str, int]:
        if info.get("size") is not None:
            return url, int(info["size"])
        file = locate(url, storage)  # an HTTP index page gives names alone
        return url, (await file.version(await file.look_up())).size

    if glob.has_magic(location.path):
        with contextlib.suppress(errors.NotFoundError):
            found = (await location.glob()).items()
            files = (with_size(url, info) for url, info in found if info["type"] == "file")
            return sorted(await event_loop.together(files))
    return []
