"""`tf.compat`: between bytes and text, and `v1` for programs that spell it out."""

import sys
from typing import Any

from feedline.compat.v1._names import refuse_other_names

__all__ = ["as_bytes", "as_str", "as_str_any", "as_text", "v1"]

v1: Any = sys.modules["feedline.compat.v1"]


def as_bytes(bytes_or_text: Any, encoding: str = "utf-8") -> bytes:
    if not isinstance(bytes_or_text, str | bytes | bytearray):
        raise TypeError(f"expected bytes or text, not {bytes_or_text!r}")
    return (
        bytes_or_text.encode(encoding) if isinstance(bytes_or_text, str) else bytes(bytes_or_text)
    )


def as_text(bytes_or_text: Any, encoding: str = "utf-8") -> str:
    if isinstance(bytes_or_text, str):
        return bytes_or_text
    return as_bytes(bytes_or_text).decode(encoding)


def as_str_any(value: Any, encoding: str = "utf-8") -> str:
    return as_text(value, encoding) if isinstance(value, bytes) else str(value)


as_str = as_text

__getattr__ = refuse_other_names("tf.compat")
