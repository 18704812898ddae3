"""The stub of the extension module says what the module has."""

import ast
import re
from pathlib import Path

from feedline import _native

STUBS = Path(_native.__file__).with_name("_native")


def declarations():
    for path in STUBS.glob("*.pyi"):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.AnnAssign):
                yield node.target.id, node
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                yield node.name, node


def bound_arguments(function):
    """How many it takes, by the signature that pybind11 writes into its docstring."""
    signature = function.__doc__.partition("(")[2].partition(") -> ")[0]
    return len(re.findall(r"(?:^|, )\w+: ", signature))


def test_the_names_are_the_same():
    declared = {name for name, _ in declarations() if not name.startswith("_")}
    assert declared == {name for name in vars(_native) if not name.startswith("_")}


def test_functions_and_methods_take_as_many_arguments():
    wrong = []
    for name, node in declarations():
        bound = getattr(_native, name, None)
        functions = [(node, bound)] if isinstance(node, ast.FunctionDef) else []
        for member in node.body if isinstance(node, ast.ClassDef) else ():
            if isinstance(member, ast.FunctionDef):
                functions.append((member, getattr(bound, member.name)))
        for declared, function in functions:
            arguments = declared.args.posonlyargs + declared.args.args + declared.args.kwonlyargs
            if not isinstance(function, property) and bound_arguments(function) != len(arguments):
                wrong.append(f"{name}.{declared.name}")
    assert wrong == []
