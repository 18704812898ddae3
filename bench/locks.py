"""The locks that are taken for each record, the GIL's included: python bench/locks.py DATA"""

import ctypes
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import SIX, rate_of, stream_of


def report(data: Path) -> None:
    locks = ctypes.c_ulong.in_dll(ctypes.CDLL(None), "locks_taken")
    for workload in SIX:
        with stream_of(workload, data).start() as feed:
            rate_of(feed, 0.5)
            before = locks.value
            records = sum(len(next(feed)["label"]) for _ in range(100))
            print(f"{workload}: {(locks.value - before) / records:.2f} locks for each record")


def run_with_counter() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("count_locks.c"), f"{folder}/count_locks.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        environment = {**os.environ, "LD_PRELOAD": library}
        subprocess.run([sys.executable, *sys.argv], env=environment, check=True)


if __name__ == "__main__":
    if "count_locks" in os.environ.get("LD_PRELOAD", ""):
        report(Path(sys.argv[1]))
    else:
        run_with_counter()
