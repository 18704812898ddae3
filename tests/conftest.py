import pytest

from feedline import _native


@pytest.fixture(autouse=True)
def _own_cache_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(params=["portable", "vector"])
def each_cpu_level(request):
    _native.limit_cpu_level(0 if request.param == "portable" else 2)
    yield
    _native.limit_cpu_level(2)
