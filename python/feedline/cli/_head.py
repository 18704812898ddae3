"""`head`, which prints records."""

import argparse
import contextlib

from feedline import errors
from feedline.cli import _console as console
from feedline.cli._inputs import add_inputs, present_inputs


def register(commands: console.Commands) -> None:
    parser = console.add_command(commands, "head", head)
    add_inputs(parser)
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument("-n", type=console.integer(0), default=10, help="how many (default: 10)")
    amount.add_argument("--all", action="store_true", help="print every record")


def head(options: argparse.Namespace) -> int:
    """Print the first records as JSON lines, without loss."""
    inputs = present_inputs(options)
    if options.all and inputs.missing:
        raise errors.DataLossError("--all needs every shard; to print a part, name its files")
    with contextlib.closing(
        inputs.format.head(inputs.files, None if options.all else options.n)
    ) as lines:
        for line in lines:
            print(line)
    return 0
