"""Writing and reading TFRecord files outside a graph."""

import os
from collections.abc import Iterator
from typing import Any

import feedline as fl


class TFRecordCompressionType:
    NONE = 0
    ZLIB = 1
    GZIP = 2


_COMPRESSION_NAMES = {0: "", 1: "ZLIB", 2: "GZIP"}


class TFRecordOptions:
    """Names a compression, as `"GZIP"`, `"ZLIB"` or a `TFRecordCompressionType`."""

    def __init__(self, compression_type: str | int | None = None) -> None:
        self.compression_type = compression_type


def compression_of(options: Any) -> str:
    kind: Any = options.compression_type if isinstance(options, TFRecordOptions) else options
    return _COMPRESSION_NAMES.get(kind) or kind or ""


class TFRecordWriter(fl.TFRecordWriter):
    """Writes in place, as TensorFlow does, so that a file can be read after `flush`."""

    def __init__(self, path: Any, options: Any = None) -> None:
        name = os.fsdecode(path)
        super().__init__(name, compression_of(options), atomic="://" in name)


def tf_record_iterator(path: Any, options: Any = None) -> Iterator[bytes]:
    """The records of one file."""
    compression = compression_of(options) or "auto"
    return iter(fl.read_tfrecords(os.fsdecode(path), compression=compression))
