"""`tf.app`."""

import sys
from collections.abc import Callable
from typing import Any

from feedline.compat.v1 import flags
from feedline.compat.v1._names import refuse_other_names

__all__ = ["flags", "run"]


def run(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> None:
    """Parses the flags, and exits with what `main` returns. It gets the unknown arguments."""
    from absl import app

    app.run(
        main or sys.modules["__main__"].main,
        argv,
        flags_parser=lambda given: flags.FLAGS(given, known_only=True),
    )


__getattr__ = refuse_other_names("tf.app")
