"""Where the core looks for libsndfile."""

import importlib.util
import sys
from pathlib import Path


def library_names() -> list[str]:
    """The copy in soundfile's wheel, then the environment's, then the system's."""
    wheel = importlib.util.find_spec("_soundfile_data")
    folders = (wheel and wheel.submodule_search_locations) or []
    bundled = [str(path) for folder in folders for path in sorted(Path(folder).glob("libsndfile*"))]
    name = "libsndfile.1.dylib" if sys.platform == "darwin" else "libsndfile.so.1"
    return [*bundled, str(Path(sys.prefix, "lib", name)), name]
