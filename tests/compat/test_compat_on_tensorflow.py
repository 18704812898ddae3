"""Holds the compat tests to the truth, by running them with TensorFlow in place of feedline."""

import importlib.util
from pathlib import Path

import programs
import pytest

pytestmark = pytest.mark.slow

FILES = "compat_session", "compat_input", "compat_ops", "compat_around", "classic_programs"


@pytest.mark.skipif(importlib.util.find_spec("tensorflow") is None, reason="needs TensorFlow")
def test_the_compat_tests_pass_on_tensorflow():
    files = [Path(__file__).with_name(f"test_{name}.py") for name in FILES]
    files.append(Path(__file__).with_name("against_tensorflow.py"))
    options = "-q", "-p", "no:cacheprovider", "--tb=short", "--disable-warnings"
    lines = programs.run("-m", "pytest", *options, *files, FEEDLINE_TEST_ON_TENSORFLOW="1")
    assert " passed" in lines[-1]
