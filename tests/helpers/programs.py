"""Runs Python programs in processes of their own, with everything they start kept on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def environment(**extra):
    search_path = [os.path.abspath(p) for p in os.environ.get("PYTHONPATH", "").split(":") if p]
    return {
        **os.environ,
        "PYTHONPATH": ":".join(search_path),
        "GLOO_SOCKET_IFNAME": "lo",
        "JAX_PLATFORMS": "cpu",
        "OMP_NUM_THREADS": "1",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this keeps Ray on loopback.
        "RAY_USAGE_STATS_ENABLED": "0",
        "TF_CPP_MIN_LOG_LEVEL": "3",
        **extra,
    }


def start(*args, cwd=None, **env):
    return subprocess.Popen(
        [sys.executable, *map(str, args)],
        cwd=cwd,
        env=environment(**env),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, timeout=240):
    """The lines that `process` printed. It must succeed."""
    try:
        out, err = process.communicate(timeout=timeout)
    finally:
        process.terminate()
    assert process.returncode == 0, out + err
    return out.splitlines()


def run(*args, cwd=None, **env):
    return finish(start(*args, cwd=cwd, **env))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
