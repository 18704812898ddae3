"""`head`, which prints records."""

import argparse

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
    records = inputs.format.read(inputs.files, cycle_length=1)
    with (records if options.all else records.take(options.n)).start() as feed:
        for line in inputs.format.json_lines(feed):
            print(line)
    return 0
