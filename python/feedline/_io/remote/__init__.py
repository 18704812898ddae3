"""Files behind URLs, through fsspec. Imported only when a name contains "://"."""

from feedline._io.remote.reading import RemoteFile, match, read_bytes
from feedline._io.remote.writing import RemoteSink

__all__ = ["RemoteFile", "RemoteSink", "match", "read_bytes"]
