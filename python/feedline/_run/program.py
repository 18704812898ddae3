"""The program: a file in memory that holds a feed's tasks, as one lesson after another.

A lesson is a header, a pickle of tasks, the buffers of that pickle, a list of where those lie, and
a summary. Arrays are written straight from where they are, and a reader maps them, so the file's
copy is the only new one. An array that is a view of a file is not even written.
"""

import copyreg
import functools
import os
import pickle
import struct
import sys
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline._base.pickling import Pickler
from feedline._run.mapped_files import Extent, File, MappedFiles, map_privately
from feedline._run.own_generators import global_generator, global_generators
from feedline._run.settings import Settings

_HEADER = struct.Struct("3Q")  # where the list and the summary start, and where the lesson ends
_ALIGNMENT = 64
_LARGEST_COPY = 4 << 20


class Summary(NamedTuple):
    """What can be read of a lesson without running the user's code."""

    numbers: list[int]  # of its tasks
    modules: list[str]  # that loading them imports
    settings: Settings


def append_lesson(program: int, tasks: dict[int, Any]) -> None:
    """If it fails, the program stays as it was."""
    start = os.lseek(program, 0, os.SEEK_END)
    try:
        with open(program, "wb", closefd=False) as file:
            file.write(bytes(_HEADER.size))
            pickler = TaskPickler(file)
            pickler.dump(tasks)
            extents = pickler.write_buffers()
            places = []
            for part in (extents, Summary([*tasks], [*pickler.modules], Settings.current())):
                places.append(file.tell())
                pickle.dump(part, file)
            places.append(file.tell())
        os.pwrite(program, _HEADER.pack(*places), start)
    except BaseException:
        os.ftruncate(program, start)
        raise


class Lesson:
    """The one at `start`. The next starts at its `end`."""

    def __init__(self, program: int, start: int = 0) -> None:
        self._program = program
        self._start = start
        self._extents_start, summary, self.end = _HEADER.unpack(
            os.pread(program, _HEADER.size, start)
        )
        self.summary: Summary = pickle.loads(os.pread(program, self.end - summary, summary))

    def load(self) -> dict[int, Any]:
        own = map_privately(self._program, self.end)
        mapped = functools.cache(File.map)
        buffers = [
            (mapped(file) if file else own)[start:end]
            for file, start, end in pickle.loads(own[self._extents_start :])
        ]
        return pickle.loads(own[self._start + _HEADER.size :], buffers=buffers)  # type: ignore[no-any-return]


class TaskPickler(Pickler):
    """Keeps every array of numbers out of band. NumPy would copy many kinds into the pickle."""

    def __init__(self, file: BinaryIO) -> None:
        self.buffers: list[memoryview] = []  # for `pickle.loads`, in this order
        super().__init__(file, lambda buffer: self.buffers.append(buffer.raw()))
        self.modules: dict[str, None] = {}  # in the order of their first use
        self._globals = {id(one): i for i, one in enumerate(global_generators())}
        self._file = file
        self._mapped_files = MappedFiles()
        # What each empty buffer stands for, by its place in `buffers`.
        self._stood_for: dict[int, Extent | NDArray[Any]] = {}

    def reducer_override(self, obj: Any) -> Any:
        # A method of one, as after `from random import shuffle`, must not take a copy along.
        if id(obj) in self._globals:
            return global_generator, (self._globals[id(obj)],)
        if _is_plain_array(obj):
            return self._reduced_array(obj)
        if (array := _as_strided_array(obj)) is not None:
            return sys.modules["torch"].from_numpy, (array,)
        reduced = super().reducer_override(obj)
        if isinstance(obj, ModuleType):
            self.modules[obj.__name__] = None
        elif reduced is NotImplemented and isinstance(
            obj, type | FunctionType | BuiltinFunctionType
        ):
            self.modules[obj.__module__ or "builtins"] = None
        return reduced

    def take_contents(self) -> list[Extent | NDArray[Any]]:
        """Call it after `dump`. Gives what each buffer is to hold, and lets go of them."""
        contents = [
            self._stood_for.get(place, np.asarray(buffer))
            for place, buffer in enumerate(self.buffers)
        ]
        # A pickler is in a cycle, and would hold the user's objects until the next collection.
        self.clear_memo()
        self.buffers.clear()
        self._stood_for.clear()
        return contents

    def write_buffers(self) -> list[Extent]:
        """In place of `take_contents`. Gives where each lies."""
        extents = []
        for content in self.take_contents():
            if not isinstance(content, Extent):
                self._file.write(bytes(-self._file.tell() % _ALIGNMENT))
                start = self._file.tell()
                self._write(np.asarray(content))
                content = Extent(None, start, self._file.tell())
            extents.append(content)
        return extents

    def _reduced_array(self, array: NDArray[Any]) -> Any:
        content: Extent | NDArray[Any] = array
        offset, strides = 0, None
        if found := self._mapped_files.find(array):
            (content, offset), strides = found, array.strides
        elif array.flags.fnc:  # in Fortran's order, which it keeps
            content, strides = array.T, array.strides
        # The first argument is pickled first, so its buffer is the next.
        self._stood_for[len(self.buffers)] = content
        layout = array.shape, array.dtype, offset, strides, array.flags.writeable
        return _array, (pickle.PickleBuffer(bytearray()), type(array), *layout)

    def _write(self, array: NDArray[Any]) -> None:
        """In C's order. What is not contiguous is copied a part at a time."""
        if array.flags.c_contiguous or array.nbytes <= _LARGEST_COPY:
            self._file.write(array.ravel().view(np.uint8).data)
        elif len(array) == 1:
            self._write(array[0, ...])
        else:
            for half in np.array_split(array, 2):
                self._write(half)


def _is_plain_array(obj: Any) -> bool:
    """Whether its bytes are all that NumPy would pickle of it."""
    return (
        issubclass(type(obj), np.ndarray)
        and obj.nbytes > 0
        and not obj.dtype.hasobject
        and _pickles_as_ndarray(type(obj))
    )


def _pickles_as_ndarray(kind: type) -> bool:
    methods = "__reduce__", "__reduce_ex__", "__setstate__"
    return kind not in copyreg.dispatch_table and all(
        getattr(kind, name) is getattr(np.ndarray, name) for name in methods
    )


def _as_strided_array(obj: Any) -> NDArray[Any] | None:
    """A view of a tensor that is not contiguous, which `Pickler` would copy. Otherwise None."""
    if type(obj) is not getattr(sys.modules.get("torch"), "Tensor", None) or vars(obj):
        return None
    try:
        return None if obj.is_contiguous() else obj.numpy()
    except (TypeError, RuntimeError):  # NumPy has nothing like it
        return None


def _array(
    buffer: memoryview,
    kind: type[NDArray[Any]],
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    offset: int,
    strides: tuple[int, ...] | None,
    is_writeable: bool,
) -> NDArray[Any]:
    array = np.ndarray.__new__(kind, shape, dtype, buffer, offset, strides)
    array.flags.writeable = is_writeable
    return array
