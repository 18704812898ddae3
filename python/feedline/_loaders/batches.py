"""What the loaders do with each batch: working one ahead, and converting its values."""

import atexit
import copy
import dataclasses
import itertools
import queue
import threading
import types
from collections import UserDict
from collections.abc import Callable, Generator, MutableMapping
from typing import Any

import numpy as np

import feedline as fl
from feedline._base.arrays import is_number_type
from feedline.errors import Error

# Gives a feed's state as of one batch, or None for the start. Raises if the stream has no state.
Position = Callable[[], dict[str, Any] | None]


def one_ahead(
    feed: fl.Feed, convert: Callable[[Any], Any]
) -> Generator[tuple[Any, Position], None, None]:
    """Takes and converts the next batch on another thread while this one is in use.

    However it ends, even at the interpreter's exit, it closes the feed and joins the thread: a
    thread that is still inside a framework's C++ while Python shuts down aborts the process.
    """
    wanted: queue.SimpleQueue[bool] = queue.SimpleQueue()
    taken: queue.SimpleQueue[tuple[Any, Position] | BaseException] = queue.SimpleQueue()

    def take() -> None:
        try:
            while wanted.get():
                taken.put((convert(next(feed)), fixed(feed.state_dict)))
        except BaseException as error:
            taken.put(error)

    def stop() -> None:
        wanted.put(False)
        feed.close()
        if thread is not threading.current_thread():  # the garbage collector may run on any
            thread.join()

    thread = threading.Thread(target=take, name="feedline-loader", daemon=True)
    thread.start()
    atexit.register(stop)
    try:
        wanted.put(True)
        while not isinstance(result := taken.get(), BaseException):
            wanted.put(True)
            yield result
        if not isinstance(result, StopIteration):
            raise result
    finally:
        atexit.unregister(stop)
        stop()


def fixed(position: Position) -> Position:
    """What `position` gives now, however far its feed goes on."""
    try:
        state = position()
    except Error:
        return position  # A stream without a state says so if it is ever asked for one.
    return lambda: state


def map_values(fn: Callable[[Any, str], Any], element: Any, key: str = "") -> Any:
    """Applies `fn(value, key)` to each value of an element. Containers keep their types."""

    def inner(name: object, value: Any) -> Any:
        return map_values(fn, value, f"{key}/{name}" if key else str(name))

    if type(element) is dict:
        return {name: inner(name, value) for name, value in element.items()}
    if hasattr(type(element), "to") and not isinstance(element, dict | UserDict):
        return fn(element, key)  # it knows best where its parts belong
    if isinstance(element, MutableMapping):
        changed = copy.copy(element)
        for name, value in element.items():
            changed[name] = inner(name, value)
        return changed
    if isinstance(element, tuple | list):
        values = list(itertools.starmap(inner, enumerate(element)))
        return getattr(element, "_make", type(element))(values)
    result = fn(element, key)
    if result is element and _has_attributes(element):
        parts = {name: inner(name, value) for name, value in _attributes_of(element).items()}
        result = copy.copy(element)
        for name, value in parts.items():
            object.__setattr__(result, name, value)
    return result


def _has_attributes(value: Any) -> bool:
    is_record = dataclasses.is_dataclass(value) or isinstance(value, types.SimpleNamespace)
    return is_record and not isinstance(value, type)


def _attributes_of(record: Any) -> dict[str, Any]:
    if isinstance(record, types.SimpleNamespace):
        return vars(record)
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def is_numbers(value: Any) -> bool:
    """Whether it is NumPy's, and of a kind that the frameworks have too."""
    is_numpy = type(value) is np.ndarray or isinstance(value, np.generic)
    return is_numpy and is_number_type(value.dtype)
