"""Telling fsspec's chains, such as `simplecache::s3://...`, from names that hold "::"."""

import inspect
import re
from typing import Any

from fsspec import get_filesystem_class
from fsspec.core import url_to_fs

_FIRST_PROTOCOL = re.compile(r"[\w+.-]*")
_HIDDEN_COLONS = "\0"  # which no name holds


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


def has_chained_path(url: str) -> bool:
    """As in `zip://member::s3://bucket/archive.zip`."""
    protocols, _, rest = url.partition("://")
    if "::" not in rest:
        return False
    driver = get_filesystem_class(protocols.rpartition("::")[2])
    signatures = (inspect.signature(kind.__init__) for kind in driver.__mro__)
    return any({"fo", "target_protocol"} & one.parameters.keys() for one in signatures)
