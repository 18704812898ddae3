"""Random access to ordinary TFRecord files."""

import contextlib
import hashlib
import operator
import os
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any, overload

from feedline import _native
from feedline._base.text import without_credentials
from feedline._io.files import Files, Match, Path, match_files, path_name
from feedline.errors import FailedPreconditionError

_INDEXING_THREADS = 16  # they mostly wait for the disk
_PROGRESS_AFTER_S = 2.0


class TFRecordArray:
    """The records of uncompressed TFRecord files, by number.

    It finds the offsets itself, at 8 bytes a record, and keeps them in a cache folder. A changed
    file or a damaged cache means a rebuild. `slice_input_producer` over it is a global shuffle.

    Args:
        cache_dir: By default `feedline` in `$XDG_CACHE_HOME`, or else in `~/.cache`.
    """

    def __init__(self, files: Files, *, cache_dir: Path | None = None) -> None:
        self._files = tuple(match_files(files))
        self._cache_dir = None if cache_dir is None else path_name("cache_dir", cache_dir)
        self._records = _open(self._files, self._cache_dir)
        self._numbers = range(len(self._records))

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> bytes: ...
    @overload
    def __getitem__(self, index: slice) -> "TFRecordArray": ...

    def __getitem__(self, index: int | slice) -> "bytes | TFRecordArray":
        if isinstance(index, slice):
            part = object.__new__(TFRecordArray)
            vars(part).update(vars(self), _numbers=self._numbers[index])
            return part
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"record {index} is out of range for {len(self)} records")
        record: bytes = self._records.read(self._numbers[index])
        return record

    def __iter__(self) -> Iterator[bytes]:
        return map(self._records.read, self._numbers)

    def __repr__(self) -> str:
        return f"<TFRecordArray of {len(self)} records in {len(self._files)} files>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_records": len(self._records)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _records=_open(state["_files"], state["_cache_dir"]))
        if len(self._records) != state["_records"]:
            raise FailedPreconditionError(
                f"the files held {state['_records']} records when this TFRecordArray was pickled, "
                f"and now hold {len(self._records)}"
            )

    def _row_set(self) -> _native.RowSet:
        step = self._numbers.step if len(self) > 1 else 1
        return _native.strided_rows(self._records, self._numbers.start, step, len(self))


def _open(files: Sequence[Match], cache_dir: str | None) -> _native.RowSet:
    from concurrent.futures import ThreadPoolExecutor

    if cache_dir is None:
        cache_dir = os.path.join(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "feedline")
    cache_dir = os.path.expanduser(cache_dir)
    with contextlib.suppress(OSError):  # without a cache, every start scans the files
        os.makedirs(cache_dir, exist_ok=True)

    def index(file: Match) -> _native.RecordIndex:
        return _native.RecordIndex(file.name, os.path.join(cache_dir, _cache_name(file.name)))

    pool = ThreadPoolExecutor(_INDEXING_THREADS)
    try:
        return _native.record_array(list(_with_progress(pool.map(index, files), len(files))))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _cache_name(name: str) -> str:
    identity = without_credentials(name) if "://" in name else os.path.realpath(name)
    return hashlib.sha256(os.fsencode(identity)).hexdigest()[:32] + ".index"


def _with_progress(
    indexes: Iterator[_native.RecordIndex], total: int
) -> Iterator[_native.RecordIndex]:
    """Reports on standard error every few seconds, in whole lines, which suit a log too."""
    due = time.monotonic() + _PROGRESS_AFTER_S
    for done, index in enumerate(indexes, 1):
        if time.monotonic() >= due:
            print(f"feedline: indexed {done} of {total} files", file=sys.stderr, flush=True)
            due = time.monotonic() + _PROGRESS_AFTER_S
        yield index
