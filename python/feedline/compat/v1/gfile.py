"""`tf.gfile`, which has the older names of `tf.io.gfile`."""

from collections.abc import Iterator
from typing import Any

from feedline.compat.v1 import _files
from feedline.compat.v1._files import GFile
from feedline.compat.v1._names import refuse_other_names

__all__ = [
    "Copy",
    "DeleteRecursively",
    "Exists",
    "FastGFile",
    "GFile",
    "Glob",
    "IsDirectory",
    "ListDirectory",
    "MakeDirs",
    "MkDir",
    "Open",
    "Remove",
    "Rename",
    "Walk",
]

FastGFile = Open = GFile


def Exists(filename: Any) -> bool:
    return _files.exists(filename)


def IsDirectory(dirname: Any) -> bool:
    return _files.isdir(dirname)


def Glob(filename: Any) -> list[str]:
    return _files.glob(filename)


def ListDirectory(dirname: Any) -> list[str]:
    return _files.listdir(dirname)


def Walk(top: Any, in_order: bool = True) -> Iterator[tuple[str, list[str], list[str]]]:
    return _files.walk(top, in_order)


def MakeDirs(dirname: Any) -> None:
    _files.makedirs(dirname)


def Remove(filename: Any) -> None:
    _files.remove(filename)


def DeleteRecursively(dirname: Any) -> None:
    _files.rmtree(dirname)


def Copy(oldpath: Any, newpath: Any, overwrite: bool = False) -> None:
    _files.copy(oldpath, newpath, overwrite)


def Rename(oldname: Any, newname: Any, overwrite: bool = False) -> None:
    _files.rename(oldname, newname, overwrite)


MkDir = MakeDirs

__getattr__ = refuse_other_names("tf.gfile")
