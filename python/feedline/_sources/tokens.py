"""Random access to files of token ids."""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._base import arguments as check
from feedline._base.sharing import shared
from feedline._base.text import without_credentials
from feedline._io.files import Files, Match, match_files, storage_of
from feedline._io.indexes import index_each
from feedline._io.storage import StorageOptions
from feedline._sources.row_set import RowSet
from feedline.errors import NotFoundError


class TokenArray(RowSet[NDArray[np.integer[Any]]]):
    """Windows of token files, or the sequences that their indexes list, by number.

    The files of llm.c, lit-gpt, Megatron, fairseq and NumPy are told by their headers. Of a pair,
    name the ".bin", the ".idx" or both. Nothing is read but the headers, until a row is.

    Args:
        files: A path, glob or URL, or a list of them.
        length: The tokens in a window. Without it, the rows are the sequences of the ".idx".
        dtype: The type of the tokens, which a file without a header needs. Rows have it too.
        overlap: How many tokens a window shares with the next. 1 makes every token a target once.
        join_files: Lets windows run across files. Otherwise each file's tail is left out, and it is
            an error if those are more than a window and 1% of the tokens.
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Examples:
        >>> np.arange(7, dtype=np.uint16).tofile("tokens.bin")
        >>> fl.TokenArray("tokens.bin", 4, dtype="uint16", overlap=1)[1]
        array([3, 4, 5, 6], dtype=uint16)
    """

    def __init__(
        self,
        files: Files,
        length: int | None = None,
        *,
        dtype: Any = None,
        overlap: int = 0,
        join_files: bool = False,
        storage_options: StorageOptions = None,
    ) -> None:
        self._length = check.optional_integer("length", length, 1, 2**31)
        self._overlap = check.integer("overlap", overlap)
        if self._overlap and self._overlap >= (self._length or 0):
            raise ValueError(f"overlap needs a length above it, got {overlap} and {length}")
        self._join_files = bool(join_files)
        if self._join_files and self._length is None:
            raise ValueError("join_files needs a length")
        self._dtype = None if dtype is None else check.dtype_name(dtype)
        if self._dtype is not None and not self._dtype.startswith(("int", "uint")):
            raise ValueError(f"dtype must be a type of integers, got {self._dtype}")
        matches = match_files(files, storage_options)
        self._pairs, all_files = shared(lambda: _pairs_and_files(matches), id(matches))
        super().__init__(all_files)

    def _open(self) -> _native.RowSet:
        storage = storage_of(self._files)

        def describe(pair: _Pair) -> _native.TokenFile:
            index = pair.idx and pair.idx.name
            return _native.TokenFile(pair.data.name, index, self._dtype, storage)

        files = shared(lambda: index_each(describe, self._pairs), id(self._pairs), self._dtype)
        if self._length is None:
            return _native.token_sequences(files)
        step = self._length - self._overlap
        return _native.token_windows(files, self._length, step, self._join_files)

    def _identity(self) -> str:
        windows = f"length={self._length}, overlap={self._overlap}"
        return f"{super()._identity()} of tokens({windows}{', joined' * self._join_files})"


class _Pair(NamedTuple):
    data: Match
    idx: Match | None


def _pairs_and_files(matches: Sequence[Match]) -> tuple[list[_Pair], tuple[Match, ...]]:
    pairs = _pairs(matches)
    return pairs, tuple(file for pair in pairs for file in pair if file)


def _pairs(matches: Sequence[Match]) -> list[_Pair]:
    """Finds the other half of each pair. A pair of which both are named counts once."""
    named = {match.name: match for match in matches}

    def beside(file: Match, suffix: str) -> Match | None:
        name = file.name[: -len(suffix)] + suffix
        # A store that may not be listed denies a name that it lacks.
        with contextlib.suppress(NotFoundError, *([PermissionError] if "://" in name else [])):
            return named.get(name) or match_files(name, file.storage)[0]
        return None

    def pair(file: Match) -> _Pair:
        if not file.name.endswith(".idx"):
            return _Pair(file, beside(file, ".idx") if file.name.endswith(".bin") else None)
        if data := beside(file, ".bin"):
            return _Pair(data, file)
        raise NotFoundError("the index has no .bin beside it", path=without_credentials(file.name))

    def is_second_half(file: Match) -> bool:
        return file.name.endswith(".idx") and file.name[:-4] + ".bin" in named

    return index_each(pair, [file for file in matches if not is_second_half(file)])
