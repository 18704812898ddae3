"""From a URL to fsspec's file system. Chains, such as `zip://a::s3://b`, are told from names that
hold "::"."""

import inspect
import os
import re
import threading
from typing import Any

from fsspec import get_filesystem_class
from fsspec.core import url_to_fs
from fsspec.utils import tokenize

_FIRST_PROTOCOL = re.compile(r"[\w+.-]*")
_HIDDEN_COLONS = "\0"  # which no name holds

_connecting: dict[str, threading.Lock] = {}  # these two by process, driver and options
_file_systems: dict[str, Any] = {}


def first_protocol(url: str) -> str:
    return str(_FIRST_PROTOCOL.findall(url)[0])


def is_chain(url: str) -> bool:
    """Whether its first driver is one that reads through another, as a cache or an archive does."""
    return "::" in url.partition("://")[0] or has_chained_path(url)


def connect(url: str, **options: Any) -> tuple[Any, str]:
    """The file system of a URL, and its name there."""
    protocols, separator, rest = url.partition("://")
    if not has_chained_path(url):
        url = protocols + separator + rest.replace("::", _HIDDEN_COLONS)
    fs, path = url_to_fs(url, **options)
    return fs, path.replace(_HIDDEN_COLONS, "::")


def connect_for_all_threads(driver: Any, url: str, options: dict[str, Any]) -> tuple[Any, str]:
    """As `connect`, for no chain. fsspec may make a client for each thread, with its own keys."""
    hidden = url.replace("::", _HIDDEN_COLONS)
    key = tokenize(os.getpid(), driver, driver._get_kwargs_from_urls(hidden), options)
    with _connecting.setdefault(key, threading.Lock()):
        fs: Any = _file_systems.get(key)
        if not any(fs is one for one in [*driver._cache.values()]):  # which a program may clear
            fs = _file_systems[key] = connect(url, **options)[0]
    return fs, fs._strip_protocol(hidden).replace(_HIDDEN_COLONS, "::")


def has_chained_path(url: str) -> bool:
    """As in `zip://member::s3://bucket/archive.zip`."""
    protocols, _, rest = url.partition("://")
    if "::" not in rest:
        return False
    driver = get_filesystem_class(protocols.rpartition("::")[2])
    signatures = (inspect.signature(kind.__init__) for kind in driver.__mro__)
    return any({"fo", "target_protocol"} & one.parameters.keys() for one in signatures)
