"""How much this process grows while a feed runs."""

import os
import time

import pytest

MB = 1 << 20

measures_memory = pytest.mark.skipif(
    "asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitizer needs memory of its own"
)


def status_mb(field):
    with open("/proc/self/status") as lines:
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) // 1024


def restart_the_peak():
    """Returns what the process holds now, from which `status_mb("VmHWM")` starts again."""
    with open("/proc/self/clear_refs", "w") as reset:
        reset.write("5")
    return status_mb("VmRSS")


def assert_stays_within(stream, steps, limit_mb=40, allowed_mb=0, **options):
    """Takes `steps` elements, and lets the feed run ahead. `allowed_mb` is what may always pass."""
    before = restart_the_peak()
    with stream.start(memory_limit=limit_mb * MB, **options) as feed:
        for _ in range(steps):
            next(feed)
        time.sleep(0.2)
    grown = status_mb("VmHWM") - before
    assert grown <= 1.25 * limit_mb + 50 + allowed_mb, f"grew by {grown} MB"
