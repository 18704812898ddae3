"""What a program has set at run time, and a fresh interpreter would lack."""

import contextlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple

# Each library would otherwise start a thread for each core, in each process.
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "ARROW_IO_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)
_VARIABLES = {"PIL.Image": "MAX_IMAGE_PIXELS", "PIL.ImageFile": "LOAD_TRUNCATED_IMAGES"}


def interpreter_options() -> list[str]:
    return [*["-b"] * sys.flags.bytes_warning, *(f"-W{option}" for option in sys.warnoptions)]


def module_path() -> list[str]:
    return [entry for entry in sys.path if isinstance(entry, str)]


def environment() -> dict[str, str]:
    return {
        "PYTHONHASHSEED": "0",  # or each run would go through a set in another order
        **os.environ,
        **dict.fromkeys(_THREAD_COUNTS, "1"),
        "TOKENIZERS_PARALLELISM": "false",
    }


class Settings(NamedTuple):
    path: list[str]
    folder: str | None  # None if it has been deleted
    environment: dict[str, str]
    of_libraries: dict[str, Any]  # one for each module, by its name

    @staticmethod
    def current() -> "Settings":
        of_libraries = {
            module: getattr(sys.modules[module], variable)
            for module, variable in _VARIABLES.items()
            if hasattr(sys.modules.get(module), variable)
        }
        if get_dtype := getattr(sys.modules.get("torch"), "get_default_dtype", None):
            of_libraries["torch"] = str(get_dtype()).removeprefix("torch.")
        folder = None
        with contextlib.suppress(OSError):
            folder = os.getcwd()
        return Settings(module_path(), folder, environment(), of_libraries)

    def apply_to_process(self) -> None:
        """All that an import may depend on."""
        sys.path[:] = self.path
        if self.folder is not None:
            with contextlib.suppress(OSError):
                os.chdir(self.folder)
        os.environ.clear()
        os.environ.update(self.environment)
        importlib.invalidate_caches()

    def apply_to_libraries(self) -> None:
        """It imports none of them: one that is imported later gets its setting then."""
        pending = {}
        for name, value in self.of_libraries.items():
            if module := sys.modules.get(name):
                _set(module, value)
            else:
                pending[name] = value
        sys.meta_path.insert(0, _SetOnImport(pending))


def _set(module: ModuleType, value: Any) -> None:
    if module.__name__ == "torch":
        module.set_default_dtype(getattr(module, value))
    else:
        setattr(module, _VARIABLES[module.__name__], value)


class _SetOnImport:
    def __init__(self, pending: dict[str, Any]) -> None:
        self._pending = pending

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in self._pending:
            return None
        value = self._pending.pop(name)  # which leaves the search below to the other finders
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._pending[name] = value
        if spec is not None and spec.loader is not None:
            run_module = spec.loader.exec_module

            def run_and_set(module: ModuleType) -> None:
                run_module(module)
                _set(module, value)

            spec.loader.exec_module = run_and_set  # type: ignore[method-assign]
        return spec
