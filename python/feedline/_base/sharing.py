"""Lets the lanes of one stream share what each would otherwise look up for itself."""

import contextlib
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

_made: ContextVar[dict[Hashable, Any] | None] = ContextVar("made", default=None)


@contextlib.contextmanager
def sharing() -> Iterator[None]:
    outer = _made.get()
    token = _made.set({} if outer is None else outer)
    try:
        yield
    finally:
        _made.reset(token)


def shared(make: Callable[[], T], *key: Hashable) -> T:
    """Inside `sharing`, what the same code first made for `key`.

    A key may hold the `id` of anything that `make` refers to, since that is kept too.
    """
    made = _made.get()
    if made is None:
        return make()
    if (whole_key := (make.__code__, *key)) not in made:
        made[whole_key] = make(), make
    return made[whole_key][0]  # type: ignore[no-any-return]
