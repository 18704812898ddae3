"""What the loaders do with each batch: working one ahead, and converting its values."""

import atexit
import queue
import threading
from collections.abc import Callable, Generator
from typing import Any

import feedline as fl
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
    """Applies `fn(value, key)` to each value of an element."""
    if isinstance(element, dict):
        return {k: map_values(fn, v, f"{key}/{k}" if key else k) for k, v in element.items()}
    if isinstance(element, tuple):
        return tuple(map_values(fn, {str(i): v for i, v in enumerate(element)}, key).values())
    return fn(element, key)
