"""The oldest releases of the trainers that the loaders are known to resume exactly under."""

import re
from types import ModuleType


def require_at_least(package: ModuleType, oldest: tuple[int, int]) -> None:
    if tuple(map(int, re.findall(r"\d+", package.__version__)[:2])) < oldest:
        raise ImportError(
            f"feedline needs {package.__name__} {oldest[0]}.{oldest[1]} or later, "
            f"and this is {package.__version__}"
        )
