"""Runs the whole recipes on feedline and on PyTorch's DataLoader, and prints the ratios.

    python bench/recipes.py DATA [RECIPE...]

DATA is the yardstick's folder. The systems alternate, and each figure is a median.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from compare import YARDSTICK, chart
from timing import medians
from yardstick.recipes import RECIPES, make


def rate(system: str, recipe: str, args: argparse.Namespace) -> float:
    command = [sys.executable, YARDSTICK / "recipes.py", system, recipe, args.data]
    # Through a file, because the DataLoader's workers may hold a pipe open.
    with (args.data / "result").open("w") as result:
        subprocess.run([*command, f"--seconds={args.seconds}"], stdout=result, check=True)
    return json.loads((args.data / "result").read_text().splitlines()[-1])["examples_per_s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("recipes", nargs="*", default=RECIPES)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=8)
    parser.add_argument("--chart", type=Path, help="also draw the ratios, as an SVG file")
    args = parser.parse_args()
    if not (args.data / "text").exists():
        make(args.data)

    print("| Recipe | Ratio | feedline | DataLoader |\n|---|---|---|---|")
    ratios = {}
    for recipe in args.recipes:
        measures = (
            lambda one=one, recipe=recipe: rate(one, recipe, args) for one in ("feedline", "torch")
        )
        ours, theirs = medians(*measures, rounds=args.rounds)
        ratios[recipe] = ours / theirs
        print(f"| `{recipe}` | **{ours / theirs:.2f}** | {ours:,.0f} | {theirs:,.0f} |", flush=True)
    if args.chart:
        args.chart.write_text(chart(ratios))


if __name__ == "__main__":
    main()
