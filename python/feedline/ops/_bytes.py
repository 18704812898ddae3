"""Ops that turn bytes into something else. Each also takes an array of strings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from feedline import _native
from feedline._base import arguments as check
from feedline._io.storage import Storage, StorageOptions
from feedline.ops._base import Op, numeric_dtype, shape_with_unknown


@dataclass(frozen=True)
class DecodeRaw(Op):
    """Reads bytes as little-endian numbers, in one axis or in a `shape` that may hold one -1.

    Args:
        dtype: That of the numbers.
        shape: By default they have one axis.

    Examples:
        >>> ops.DecodeRaw("uint8", [2, -1])(b"abcd").tolist()
        [[97, 98], [99, 100]]
    """

    dtype: Any
    shape: Sequence[int] | None = None

    def _to_native(self) -> _native.Op:
        shape = (-1,) if self.shape is None else shape_with_unknown(self.shape)
        return _native.decode_raw(numeric_dtype(self.dtype), shape)


@dataclass(frozen=True)
class DecodeTensor(Op):
    """Reads a serialised `TensorProto`. Given `dtype`, a tensor of another is an error.

    Args:
        dtype: The one that is expected.

    Examples:
        >>> ops.DecodeTensor("uint8")(bytes.fromhex("0804 120412020802 2202 0709"))
        array([7, 9], dtype=uint8)
    """

    dtype: Any = None

    def _to_native(self) -> _native.Op:
        return _native.decode_tensor(None if self.dtype is None else check.dtype_name(self.dtype))


@dataclass(frozen=True)
class ReadFile(Op):
    """The contents of the file that a path or URL names.

    Args:
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Examples:
        >>> _ = Path("note").write_text("all of it")
        >>> ops.ReadFile()("note")
        b'all of it'
    """

    storage_options: StorageOptions = field(default=None, kw_only=True, repr=False, hash=False)

    def _to_native(self) -> _native.Op:
        return self._to_native_in(None)

    def _to_native_in(self, folder: str | None) -> _native.Op:
        return _native.read_file(Storage(self.storage_options, folder))
