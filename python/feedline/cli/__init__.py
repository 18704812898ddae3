"""The `feedline` command. Each subcommand has a module, whose `register` adds it."""

import argparse
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

from feedline import __version__, errors
from feedline.cli import _bench, _head, _inspect, _pack, _preview, _scan
from feedline.cli._console import BAD_DATA, BAD_USAGE, Parser, UsageError, note

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit code: 0, 1 for bad data, or 2 for bad usage."""
    options = _parser().parse_args(arguments)
    logging.basicConfig(format="feedline: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code: int = options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough. Python's own last flush must not fail either.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (UsageError, FileNotFoundError, ImportError) as error:
        note(str(error))
        return BAD_USAGE
    except (errors.Error, OSError) as error:
        note(str(error))
        return BAD_DATA
    return code


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="feedline", description="Look into and check training data, and make TFRecord files."
    )
    parser.add_argument("--version", action="version", version=f"feedline {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (_inspect, _head, _scan, _pack, _preview, _bench):
        module.register(commands)
    return parser
