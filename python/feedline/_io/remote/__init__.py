"""Files behind URLs, through fsspec. Imported only when a name contains "://"."""

try:
    import fsspec  # noqa: F401
except ImportError as missing:
    raise ImportError("URLs need fsspec: pip install fsspec") from missing

from feedline._io.remote.matching import match_each
from feedline._io.remote.reading import open_file, reopen_file, start_reads
from feedline._io.remote.writing import RemoteSink, local_path, names_beside, remove_beside

__all__ = [
    "RemoteSink",
    "local_path",
    "match_each",
    "names_beside",
    "open_file",
    "remove_beside",
    "reopen_file",
    "start_reads",
]
