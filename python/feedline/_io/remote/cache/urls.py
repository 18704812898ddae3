"""`simplecache::` and `filecache::`, by which a URL asks for a disk cache."""

import atexit
import copy
import functools
import os
import shutil
import tempfile
from typing import NamedTuple

import fsspec.config

from feedline import _native
from feedline._io.disk_cache import cache_in
from feedline._io.files import path_name
from feedline._io.remote import chains
from feedline._io.storage import Storage

PROTOCOLS = ("simplecache", "filecache")


class Behind(NamedTuple):
    """What follows the cache in a chain."""

    url: str
    storage: Storage
    cache: _native.DiskCache | None


def behind_cache(url: str, storage: Storage) -> Behind:
    """Takes the options as fsspec does: by protocol, and any others for the cache."""
    protocol, _, inner_url = url.partition("::")
    own = {**fsspec.config.conf.get(protocol, {}), **storage.options}
    own |= storage.options.get(protocol, {})
    inner = copy.copy(storage)
    inner.options = dict(own.get("target_options") or {})
    if chains.is_chain(inner_url):
        links = map(chains.first_protocol, inner_url.split("::"))
        inner.options |= {name: own[name] for name in links if name in own}
    else:
        inner.options |= own.get(chains.first_protocol(inner_url), {})
    folder = own.get("cache_storage", "TMP")
    if isinstance(folder, list | tuple):  # of which fsspec writes to the last
        folder = folder[-1]
    folder = _temporary_folder() if folder == "TMP" else path_name("cache_storage", folder)
    place = os.path.join(storage.folder, os.path.expanduser(folder))
    return Behind(inner_url, inner, cache_in(place))


@functools.cache
def _temporary_folder() -> str:
    """Forked children share it, and it goes with the process that made it."""
    folder, owner = tempfile.mkdtemp(prefix="feedline-"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)

    return folder
