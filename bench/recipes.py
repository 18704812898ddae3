"""Runs the whole recipes on feedline and its peers, and prints the ratios.

    python bench/recipes.py DATA [RECIPE...]

DATA is the yardstick's folder. The systems alternate, and each figure is a median.
"""

import argparse
import functools
import json
import subprocess
import sys
from pathlib import Path

from compare import YARDSTICK
from timing import medians

# Each script of the yardstick, with the folder that its `make` writes last, and its recipes.
SCRIPTS = {
    "recipes.py": ("text", ("deit", "dino", "detection", "tar", "parquet", "text", "dataset")),
    "tabular.py": ("chat", ("criteo", "chat")),
    "media.py": ("robot", ("speech", "video", "robot")),
}
SCRIPT_OF = {recipe: script for script, (_, recipes) in SCRIPTS.items() for recipe in recipes}
SECOND_PEERS = {"deit": "spdl", "dataset": "grain"}


def make_missing_data(recipes: list[str], data: Path) -> None:
    for script, (folder, own) in SCRIPTS.items():
        if set(own) & set(recipes) and not (data / folder).exists():
            subprocess.run([sys.executable, YARDSTICK / script, "make", data], check=True)


def rate(system: str, recipe: str, args: argparse.Namespace) -> float:
    command = [sys.executable, YARDSTICK / SCRIPT_OF[recipe], system, recipe, args.data]
    # Through a file, because the DataLoader's workers may hold a pipe open.
    with (args.data / "result").open("w") as result:
        subprocess.run([*command, f"--seconds={args.seconds}"], stdout=result, check=True)
    return json.loads((args.data / "result").read_text().splitlines()[-1])["examples_per_s"]


def chart(ratios: dict[str, float]) -> str:
    """An SVG with a bar for each workload, and a line at the best peer."""
    left, unit, height = 140, 420 / max(ratios.values()), 26 * len(ratios) + 40
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{height}" '
        'font-family="sans-serif" font-size="14">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="20">Speed, in multiples of the fastest peer (the line)</text>',
    ]
    for row, (name, value) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        top = 32 + 26 * row
        parts += [
            f'<text x="{left - 8}" y="{top + 15}" text-anchor="end">{name}</text>',
            f'<rect x="{left}" y="{top}" width="{value * unit:.0f}" height="20" fill="#3b7dd8"/>',
            f'<text x="{left + value * unit + 6:.0f}" y="{top + 15}">{value:.1f}</text>',
        ]
    parts.append(f'<path d="M{left + unit:.0f} 28V{height - 8}" stroke="black"/></svg>\n')
    return "\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("recipes", nargs="*", default=list(SCRIPT_OF))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=8)
    parser.add_argument("--chart", type=Path, help="also draw the ratios, as an SVG file")
    args = parser.parse_args()
    if unknown := [recipe for recipe in args.recipes if recipe not in SCRIPT_OF]:
        parser.error(f"there is no recipe {unknown[0]}; choose from {', '.join(SCRIPT_OF)}")
    make_missing_data(args.recipes, args.data)

    print("| Recipe | Ratio | feedline | DataLoader | Second peer |\n|---|---|---|---|---|")
    ratios = {}
    for recipe in args.recipes:
        second = SECOND_PEERS.get(recipe)
        systems = filter(None, ("feedline", "torch", second))
        measures = (functools.partial(rate, one, recipe, args) for one in systems)
        ours, *peers = medians(*measures, rounds=args.rounds)
        ratios[recipe] = ours / max(peers)
        cells = f"{ours:,.0f} | {peers[0]:,.0f} | " + (
            f"{second}: {peers[1]:,.0f}" if second else ""
        )
        print(f"| `{recipe}` | **{ratios[recipe]:.2f}** | {cells} |", flush=True)
    if args.chart:
        args.chart.write_text(chart(ratios))


if __name__ == "__main__":
    main()
