"""Graphs, and the defaults that building and running code finds without being told."""

import contextlib
import itertools
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from feedline.compat.v1._session import Session


class GraphKeys:
    """The names of a graph's standard collections."""

    QUEUE_RUNNERS = "queue_runners"


class Graph:
    """Holds collections and a random seed. Tensors themselves know what they are made from."""

    def __init__(self) -> None:
        self.seed: int | None = None
        self._collections: dict[str, list[Any]] = {}
        self._random_ops = itertools.count()

    @contextlib.contextmanager
    def as_default(self) -> Iterator["Graph"]:
        defaults.graphs.append(self)
        try:
            yield self
        finally:
            defaults.graphs.pop()

    def add_to_collection(self, name: str, value: Any) -> None:
        self._collections.setdefault(name, []).append(value)

    def get_collection(self, name: str) -> list[Any]:
        return list(self._collections.get(name, ()))

    def finalize(self) -> None:
        """Does nothing: a graph that grows costs nothing here."""

    def _seed_for(self, op_seed: int | None) -> int | None:
        """A random op's seed, from its own and the graph's, or None if neither is set."""
        if self.seed is None and op_seed is None:
            return None
        own = next(self._random_ops) if op_seed is None else op_seed
        return (self.seed or 0) % 2**31 << 32 | own % 2**32


class _ThreadDefaults(threading.local):
    def __init__(self) -> None:
        self.graphs: list[Graph] = []
        self.sessions: list[Session] = []


defaults = _ThreadDefaults()
_global_graph = Graph()


def get_default_graph() -> Graph:
    return defaults.graphs[-1] if defaults.graphs else _global_graph


def reset_default_graph() -> None:
    global _global_graph
    if defaults.graphs:
        raise AssertionError("reset_default_graph cannot be called inside a graph's `with` block")
    _global_graph = Graph()


def get_default_session() -> "Session | None":
    return defaults.sessions[-1] if defaults.sessions else None


def given_or_default(session: "Session | None") -> "Session":
    session = session or get_default_session()
    if session is None:
        raise ValueError("there is no default session: pass one, or use `with tf.Session():`")
    return session


def get_collection(key: str) -> list[Any]:
    return get_default_graph().get_collection(key)


def set_random_seed(seed: int | None) -> None:
    get_default_graph().seed = seed


@contextlib.contextmanager
def name_scope(
    name: str | None, default_name: str | None = None, values: object = None
) -> Iterator[str]:
    """Has no effect, since nothing is looked up by name."""
    yield f"{name or default_name}/"


def disable_v2_behavior() -> None:
    """Does nothing: tensors here are always lazy."""
