"""All requests run on fsspec's event loop, so any number may be in flight for one thread."""

import asyncio
import concurrent.futures
import contextlib
import functools
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

from fsspec.asyn import get_loop

from feedline import _native
from feedline._base.background import in_background

T = TypeVar("T")


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    """As `run_coroutine_threadsafe`, which would log a failure that comes as it is cancelled."""
    loop, result = get_loop(), Future[T]()

    def begin() -> None:
        task = loop.create_task(work)
        task.add_done_callback(functools.partial(_hand_over, result))
        result.add_done_callback(
            lambda ended: ended.cancelled() and loop.call_soon_threadsafe(task.cancel)
        )

    loop.call_soon_threadsafe(begin)
    return result


def _hand_over(result: Future[T], task: asyncio.Task[T]) -> None:
    if task.cancelled():
        result.cancel()
        return
    error = task.exception()
    if not result.set_running_or_notify_cancel():
        return
    if error is None:
        result.set_result(task.result())
    else:
        result.set_exception(error)


def wait(future: Future[T]) -> T:
    """Its result. Ctrl-C, or closing the feed that this thread belongs to, cancels it."""
    try:
        while not future.done():
            with contextlib.suppress(concurrent.futures.TimeoutError):
                future.exception(_native.WAIT_SLICE_SECONDS)
            if not future.done():
                _native.check_interrupt()
    except BaseException:
        future.cancel()
        raise
    return future.result()


def run(work: Coroutine[Any, Any, T]) -> T:
    return wait(start(work))


def in_thread(fn: Callable[..., T], *args: Any) -> Awaitable[T]:
    """For a call that blocks. If it is cancelled, its thread goes on to the end unheeded."""
    return asyncio.wrap_future(in_background(fn, *args))


class _DaemonExecutor(concurrent.futures.ThreadPoolExecutor):
    def submit(self, fn: Callable[..., T], /, *args: Any, **options: Any) -> Future[T]:
        return in_background(functools.partial(fn, *args, **options))


def prepare_for_exit() -> None:
    """The loop resolves host names in an executor, and those take no work once Python exits."""
    get_loop().set_default_executor(_DaemonExecutor())


async def together(works: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Their results. It raises the first error in their order, and cancels the rest."""
    tasks = [asyncio.ensure_future(work) for work in works]
    try:
        return [await task for task in tasks]
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
