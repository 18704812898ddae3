import os

import pytest

from feedline import _native
from feedline._run.processes import WorkerPool

# The stores' clients are to reach the tests' own servers and nothing else: no metadata service, and
# no usage reports. Some of them read these when they are imported.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    DO_NOT_TRACK="1",
    GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT="false",
    HF_HUB_DISABLE_TELEMETRY="1",
    NO_GCE_CHECK="true",
)


@pytest.fixture(autouse=True)
def _own_cache_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(params=["portable", "vector"])
def each_cpu_level(request):
    _native.limit_cpu_level(0 if request.param == "portable" else 2)
    yield
    _native.limit_cpu_level(2)


@pytest.fixture(scope="module")
def workers():
    """Lends a stream an interpreter to fork workers from, which outlives its feeds."""
    pool = WorkerPool()

    def lend(stream):
        stream._workers = pool
        return stream

    yield lend
    pool = None
