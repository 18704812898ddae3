"""What the subcommands share: arguments, exit codes, and output that is safe on a terminal."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

from feedline._base.text import printable

BAD_DATA = 1
BAD_USAGE = 2


class UsageError(Exception):
    """A mistake in the command line."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


Commands: TypeAlias = "argparse._SubParsersAction[Any]"


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], int]
) -> argparse.ArgumentParser:
    """The docstring of `run` is the help."""
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=run.__doc__, description=run.__doc__
    )
    parser.set_defaults(run=run)
    return parser


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def integer(least: int, most: int = 2**62) -> Callable[[str], int]:
    """An argument's type."""

    def whole_number(text: str) -> int:
        if not least <= (number := int(text)) <= most:
            limit = f"least {least}" if number < least else f"most {most}"
            raise argparse.ArgumentTypeError(f"must be at {limit}")
        return number

    return whole_number


def say(line: str = "") -> None:
    print(printable(line))


def say_json(result: Any) -> None:
    print(json.dumps(result, allow_nan=False))


def say_table(rows: Sequence[Sequence[str]]) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def note(message: str) -> None:
    print(f"feedline: {printable(message)}", file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def progress_bar(total: float | None, unit: str) -> Any:
    """Shows on a terminal only, and only once the work has taken a moment."""
    from tqdm import tqdm

    return tqdm(total=total, unit=unit, unit_scale=True, disable=None, delay=0.3, leave=False)
