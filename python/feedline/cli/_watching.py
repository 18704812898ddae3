"""Going through whole files on other threads, behind a progress bar that Ctrl-C can end."""

from collections.abc import Callable, Sequence
from concurrent import futures
from typing import TypeVar

from feedline import _native
from feedline.cli._console import progress_bar

T = TypeVar("T")
Result = TypeVar("Result")


def watched(
    work: Callable[[T, _native.ScanProgress], Result], jobs: Sequence[T], size: int, threads: int
) -> list[Result]:
    """Calls `work` for each of `jobs`, which read `size` bytes in all."""
    progress = _native.ScanProgress()
    with futures.ThreadPoolExecutor(threads) as pool, progress_bar(size, "B") as bar:
        try:
            running = [pool.submit(work, job, progress) for job in jobs]
            while futures.wait(running, timeout=0.1).not_done:
                bar.update(progress.bytes_read() - bar.n)
        finally:
            progress.cancel()
            pool.shutdown(cancel_futures=True)
    return [one.result() for one in running]
