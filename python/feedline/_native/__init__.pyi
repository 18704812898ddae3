"""The extension module. It is private: use the classes and functions of `feedline`.

The module is flat; only its stub is in parts. A test holds the stub to the module.
"""

from feedline._native.arrow import *  # noqa: F403
from feedline._native.engine import *  # noqa: F403
from feedline._native.formats import *  # noqa: F403
from feedline._native.ops import *  # noqa: F403
from feedline._native.processes import *  # noqa: F403

WAIT_SLICE_SECONDS: float

def limit_cpu_level(most: int, /) -> None: ...
def refuse_further_entry() -> None: ...
def derive_seed(seed: int, index: int, /) -> int: ...
