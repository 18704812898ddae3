import pytest

from feedline import _native
from feedline._run.processes import WorkerPool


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
    """Lends a stream two processes that outlive its feeds, as a loader does."""
    pool = WorkerPool()

    def lend(stream):
        stream._workers = pool
        return stream

    yield lend
    pool = None
