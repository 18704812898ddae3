"""`tf.logging`, which writes to the logger "feedline.compat.v1"."""

import collections
import logging
import sys
from logging import DEBUG, ERROR, FATAL, INFO, WARN
from typing import Any

from feedline.compat.v1._names import refuse_other_names

__all__ = [
    "DEBUG",
    "ERROR",
    "FATAL",
    "INFO",
    "WARN",
    "debug",
    "error",
    "fatal",
    "get_verbosity",
    "info",
    "log",
    "log_every_n",
    "log_first_n",
    "log_if",
    "set_verbosity",
    "warn",
    "warning",
]

_logger = logging.getLogger("feedline.compat.v1")
_calls: collections.Counter[tuple[str, int]] = collections.Counter()  # from each line of code

debug, info, error, log = _logger.debug, _logger.info, _logger.error, _logger.log
warn = warning = _logger.warning
fatal = _logger.critical
get_verbosity = _logger.getEffectiveLevel


class _Console(logging.Handler):
    """Writes to standard error, unless the program has set up logging itself."""

    def emit(self, record: logging.LogRecord) -> None:
        if not logging.root.handlers:
            print(f"{record.levelname}:{record.name}:{self.format(record)}", file=sys.stderr)


_logger.addHandler(_Console())


def set_verbosity(v: int | str) -> None:
    _logger.setLevel(v)


def log_if(level: int, msg: str, condition: Any, *args: Any) -> None:
    if condition:
        log(level, msg, *args)


def log_every_n(level: int, msg: str, n: int, *args: Any) -> None:
    log_if(level, msg, _earlier_calls() % n == 0, *args)


def log_first_n(level: int, msg: str, n: int, *args: Any) -> None:
    log_if(level, msg, _earlier_calls() < n, *args)


def _earlier_calls() -> int:
    frame = sys._getframe(2)
    line = frame.f_code.co_filename, frame.f_lineno
    _calls[line] += 1
    return _calls[line] - 1


__getattr__ = refuse_other_names("tf.logging")
