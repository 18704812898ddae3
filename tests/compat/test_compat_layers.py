"""compat.v1's modules lie in layers, and only its flags need another package."""

import ast
import graphlib
from pathlib import Path

import programs

import feedline.compat.v1

PACKAGE = Path(feedline.compat.v1.__file__).parent


def imported_by(path):
    """Also inside functions, and under TYPE_CHECKING."""
    nodes = [
        one for one in ast.walk(ast.parse(path.read_text())) if isinstance(one, ast.ImportFrom)
    ]
    return {one.module for one in nodes} | {f"{n.module}.{a.name}" for n in nodes for a in n.names}


def test_no_import_leads_in_a_circle():
    imports = {
        ".".join(
            ["feedline.compat.v1", *path.relative_to(PACKAGE).with_suffix("").parts]
        ): imported_by(path)
        for path in PACKAGE.rglob("*.py")
    }
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("feedline.compat.v1._tensor") < order.index("feedline.compat.v1._session")


WITHOUT_ABSL = """
import sys
sys.modules["absl"] = None
import feedline.compat.v1 as tf
try:
    tf.app
except ImportError as error:
    print(error)
"""


def test_without_absl_only_the_flags_fail_and_say_what_to_install():
    assert "pip install absl-py" in programs.run("-c", WITHOUT_ABSL)[0]
