"""Ends the writers that are still open when their process does."""

import atexit
import functools
import os
import sys
import traceback
import weakref
from typing import Protocol


class Writer(Protocol):
    def _end_unclosed(self, *, after_crash: bool) -> None: ...


_writers: weakref.WeakSet[Writer] = weakref.WeakSet()


def watch(writer: Writer) -> None:
    _writers.add(writer)
    _register_in(os.getpid())


@functools.cache
def _register_in(process: int) -> None:
    """Late, so that this runs ahead of the hooks of what a writer needs."""
    atexit.register(_end_all)
    if (multiprocessing := sys.modules.get("multiprocessing")) and multiprocessing.parent_process():
        from multiprocessing.util import Finalize  # its children may leave without `atexit`

        Finalize(None, _end_all, exitpriority=0)


def _end_all() -> None:
    if _writers and (event_loop := sys.modules.get("feedline._io.remote.event_loop")):
        event_loop.prepare_for_exit()
    has_raised = hasattr(sys, "last_value") or isinstance(sys.exc_info()[1], Exception)
    is_interactive = hasattr(sys, "ps1")
    for writer in list(_writers):
        try:
            writer._end_unclosed(after_crash=has_raised and not is_interactive)
        except Exception:  # the others must still be closed
            traceback.print_exc()
