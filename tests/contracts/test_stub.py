"""The stub of the extension module says what the module has."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_the_stub_is_what_the_script_writes(tmp_path):
    pytest.importorskip("pybind11_stubgen")
    pytest.importorskip("ruff")
    subprocess.run([sys.executable, ROOT / "scripts/stubs", tmp_path / "fresh.pyi"], check=True)
    committed = (ROOT / "python/feedline/_native.pyi").read_text()
    assert committed == (tmp_path / "fresh.pyi").read_text(), "run scripts/stubs"
