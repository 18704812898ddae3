"""`tf.gfile`: local files through the standard library, and URLs through fsspec."""

import contextlib
import glob as local_glob
import os
import shutil
from collections.abc import Iterator
from typing import Any

from feedline import errors
from feedline._base.text import without_credentials


class AlreadyExistsError(errors.Error, FileExistsError):
    """The file to be made is there, and may not be replaced."""


class _LocalFiles:
    """The few methods of an fsspec file system that are needed, which saves installing it."""

    exists = staticmethod(os.path.exists)
    isdir = staticmethod(os.path.isdir)
    size = staticmethod(os.path.getsize)
    open = staticmethod(open)
    makedirs = staticmethod(os.makedirs)
    rm_file = staticmethod(os.remove)
    mv = staticmethod(os.replace)

    def glob(self, pattern: str) -> list[str]:
        return local_glob.glob(pattern)

    def ls(self, path: str, detail: bool) -> list[str]:
        return os.listdir(path)

    def rm(self, path: str, recursive: bool) -> None:
        shutil.rmtree(path)

    def unstrip_protocol(self, path: str) -> str:
        return path


@contextlib.contextmanager
def _at(path: Any) -> Iterator[tuple[Any, str]]:
    """The path's file system and its name. System errors in the block become TensorFlow's."""
    name = os.fsdecode(path)
    try:
        if "://" in name:
            from feedline._io.remote.chains import connect

            yield connect(name)
        else:
            yield _LocalFiles(), name
    except errors.Error:
        raise
    except OSError as error:
        kinds = {
            FileNotFoundError: errors.NotFoundError,
            FileExistsError: AlreadyExistsError,
            PermissionError: errors._PermissionError,
        }
        kind = next(
            (ours for k, ours in kinds.items() if isinstance(error, k)), errors._SystemError
        )
        raise kind(error.strerror or type(error).__name__, path=without_credentials(name)) from None


class GFile:
    """A file of bytes. Without "b" in `mode`, what is read is decoded as UTF-8."""

    def __init__(self, name: Any, mode: str = "r") -> None:
        self.name, self.mode = name, mode
        if mode.replace("b", "") not in ("r", "w", "a", "r+", "w+", "a+"):
            raise errors.InvalidArgumentError(f"{mode!r} is no mode of a file")
        with _at(name) as (files, path):
            self._file = files.open(path, mode[0] + "b" + "+" * ("+" in mode))

    def read(self, n: int = -1) -> Any:
        return self._decoded(self._file.read(n))

    def readline(self) -> Any:
        return self._decoded(self._file.readline().replace(b"\r", b""))

    def readlines(self) -> list[Any]:
        return list(self)

    def write(self, file_content: str | bytes) -> None:
        self._file.write(file_content.encode() if isinstance(file_content, str) else file_content)

    def seek(self, offset: int, whence: int = 0) -> None:
        self._file.seek(offset, whence)

    def tell(self) -> int:
        return int(self._file.tell())

    def size(self) -> int:
        with _at(self.name) as (files, path):
            return int(files.size(path))

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def __iter__(self) -> "GFile":
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    def __enter__(self) -> "GFile":
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _decoded(self, data: bytes) -> Any:
        return data if "b" in self.mode else data.decode()


def exists(path: Any) -> bool:
    with _at(path) as (files, name):
        return bool(files.exists(name))


def isdir(path: Any) -> bool:
    with _at(path) as (files, name):
        return bool(files.isdir(name))


def glob(pattern: Any) -> list[str]:
    """The sorted names of the files and folders that match a pattern, or any of a list."""
    if isinstance(pattern, list | tuple):
        return [name for one in pattern for name in glob(one)]
    with _at(pattern) as (files, name):
        return sorted(map(files.unstrip_protocol, files.glob(name)))


def listdir(path: Any) -> list[str]:
    with _at(path) as (files, name):
        return sorted(os.path.basename(one.rstrip("/")) for one in files.ls(name, detail=False))


def walk(top: Any, topdown: bool = True) -> Iterator[tuple[str, list[str], list[str]]]:
    folder = os.fsdecode(top)
    if not isdir(folder):
        return
    names = listdir(folder)
    folders = [name for name in names if isdir(os.path.join(folder, name))]
    here = folder, folders, sorted(set(names) - set(folders))
    if topdown:
        yield here
    for name in folders:
        yield from walk(os.path.join(folder, name), topdown)
    if not topdown:
        yield here


def makedirs(path: Any) -> None:
    with _at(path) as (files, name):
        files.makedirs(name, exist_ok=True)


def remove(path: Any) -> None:
    with _at(path) as (files, name):
        files.rm_file(name)


def rmtree(path: Any) -> None:
    with _at(path) as (files, name):
        files.rm(name, recursive=True)


def copy(src: Any, dst: Any, overwrite: bool = False) -> None:
    _require_free(dst, overwrite)
    if os.path.realpath(src) == os.path.realpath(dst):
        return  # Opening it to write would empty it.
    with GFile(src, "rb") as source, GFile(dst, "wb") as target:
        shutil.copyfileobj(source._file, target._file)


def rename(src: Any, dst: Any, overwrite: bool = False) -> None:
    _require_free(dst, overwrite)
    with _at(dst) as (_, target), _at(src) as (files, name):
        files.mv(name, target)


def _require_free(path: Any, overwrite: bool) -> None:
    if not overwrite and exists(path):
        shown = without_credentials(os.fsdecode(path))
        raise AlreadyExistsError("the file is there already; set overwrite=True", path=shown)
