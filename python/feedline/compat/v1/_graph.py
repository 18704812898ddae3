"""Graphs, and the defaults that building and running code finds without being told."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Runner(Protocol):
    """What tensors and operations need of a `Session`, which is built on top of them."""

    def run(self, fetches: Any, feed_dict: Any = None) -> Any: ...

    def _resource(self, make: Callable[[], T]) -> T: ...


class GraphKeys:
    """The names of a graph's standard collections."""

    QUEUE_RUNNERS = "queue_runners"
    SUMMARIES = "summaries"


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
        self.get_collection_ref(name).append(value)

    def get_collection(self, name: str) -> list[Any]:
        return list(self.get_collection_ref(name))

    def get_collection_ref(self, name: str) -> list[Any]:
        return self._collections.setdefault(name, [])

    def device(self, device_name_or_function: object) -> contextlib.AbstractContextManager[None]:
        return device(device_name_or_function)

    def name_scope(self, name: str | None) -> contextlib.AbstractContextManager[str]:
        return name_scope(name)

    def control_dependencies(self, control_inputs: Any) -> contextlib.AbstractContextManager[None]:
        return control_dependencies(control_inputs)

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
        self.sessions: list[Runner] = []
        self.scope = ""
        self.control_inputs: tuple[Any, ...] = ()  # the operations that new ones wait for


defaults = _ThreadDefaults()
_global_graph = Graph()


def get_default_graph() -> Graph:
    return defaults.graphs[-1] if defaults.graphs else _global_graph


def reset_default_graph() -> None:
    global _global_graph
    if defaults.graphs:
        raise AssertionError("reset_default_graph cannot be called inside a graph's `with` block")
    _global_graph = Graph()


def get_default_session() -> Runner | None:
    return defaults.sessions[-1] if defaults.sessions else None


def given_or_default(session: Runner | None) -> Runner:
    session = session or get_default_session()
    if session is None:
        raise ValueError("there is no default session: pass one, or use `with tf.Session():`")
    return session


def get_collection(key: str) -> list[Any]:
    return get_default_graph().get_collection(key)


def get_collection_ref(key: str) -> list[Any]:
    return get_default_graph().get_collection_ref(key)


def add_to_collection(name: str, value: Any) -> None:
    get_default_graph().add_to_collection(name, value)


def add_to_collections(names: Iterable[str] | str, value: Any) -> None:
    for name in {names} if isinstance(names, str) else set(names):
        add_to_collection(name, value)


@contextlib.contextmanager
def control_dependencies(control_inputs: Iterable[Any] | None) -> Iterator[None]:
    """Operations made in the block run only after `control_inputs`. None lifts the outer ones."""
    outer = defaults.control_inputs
    ops = [getattr(node, "op", node) for node in control_inputs or ()]
    if not all(hasattr(op, "control_inputs") for op in ops):
        raise TypeError(f"control_inputs must list tensors and operations, not {ops}")
    defaults.control_inputs = () if control_inputs is None else (*outer, *ops)
    try:
        yield
    finally:
        defaults.control_inputs = outer


def set_random_seed(seed: int | None) -> None:
    get_default_graph().seed = seed


@contextlib.contextmanager
def name_scope(
    name: str | None, default_name: str | None = None, values: object = None
) -> Iterator[str]:
    """Shows only in the names of queues, since nothing is looked up by name."""
    outer, own = defaults.scope, name or default_name or ""
    defaults.scope = own if not own or own.endswith("/") else f"{outer}{own}/"
    try:
        yield defaults.scope
    finally:
        defaults.scope = outer


def op_scope(
    values: object, name: str | None, default_name: str | None = None
) -> contextlib.AbstractContextManager[str]:
    return name_scope(name, default_name)


def variable_scope(
    name_or_scope: str | None, default_name: str | None = None, values: object = None
) -> contextlib.AbstractContextManager[str]:
    """Input code uses it as it does `name_scope`."""
    return name_scope(name_or_scope, default_name)


def device(device_name_or_function: object) -> contextlib.AbstractContextManager[None]:
    """Has no effect, since everything runs on the CPU."""
    return contextlib.nullcontext()


def disable_eager_execution() -> None:
    """Does nothing: tensors here are always lazy."""
