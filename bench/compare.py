"""Runs the yardstick on feedline and its peers, and prints the table of ratios.

    python bench/compare.py FOLDER

FOLDER, outside the checkout, gets the data and an environment for each peer on the first run:
about 25 GB. The systems alternate, and each figure is a median.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from yardstick.measure import WORKLOADS

YARDSTICK = Path(__file__).parent / "yardstick"
PACKAGES = {
    "tensorflow": ["tensorflow-cpu", "pillow", "scikit-image"],
    "torch": ["torch", "torchvision", "tfrecord"],
    "dali": ["nvidia-dali-cuda120", "numpy"],
    "litdata": ["litdata", "torchvision", "tfrecord"],
    "ray": ["ray[data]", "torchvision", "tfrecord"],
}
PEERS = {
    "tf.data": "tensorflow",
    "tf.queues": "tensorflow",
    **{name: name for name in ("torch", "dali", "litdata", "ray")},
}
# The peers that run only some of the workloads.
ONLY = {
    "dali": set(WORKLOADS) - {"tokens_gzip", "slices"},
    "litdata": {"jpeg", "tokens"},
    "ray": {"jpeg"},
}


def python_of(environment: str, folder: Path) -> Path:
    python = folder / environment / "bin" / "python"
    if not (ready := folder / environment / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder / environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES[environment]], check=True)
        ready.touch()
    return python


def measure(system: str, workload: str, folder: Path, seconds: float) -> dict[str, float]:
    python = python_of(PEERS[system], folder) if system in PEERS else sys.executable
    command = [python, YARDSTICK / "measure.py", system, workload, folder / "data"]
    # Through a file, because some peers leave workers behind that would hold a pipe open.
    with (folder / "result").open("w") as result, (folder / "log").open("w") as log:
        if subprocess.run([*command, f"--seconds={seconds}"], stdout=result, stderr=log).returncode:
            sys.exit(f"{system} failed on {workload}; see {folder / 'log'}")
    return json.loads((folder / "result").read_text().splitlines()[-1])


def compare(workload: str, args: argparse.Namespace) -> dict[str, dict[str, float]]:
    systems = ["feedline", *(peer for peer in args.peers if workload in ONLY.get(peer, WORKLOADS))]
    rounds = [
        {system: measure(system, workload, args.folder, args.seconds) for system in systems}
        for _ in range(args.rounds)
    ]
    return {
        system: {
            figure: statistics.median(one[system][figure] for one in rounds)
            for figure in ("examples_per_s", "first_batch_s", "peak_mb")
        }
        for system in systems
    }


def ratio(medians: dict[str, dict[str, float]]) -> float:
    best = max(one["examples_per_s"] for system, one in medians.items() if system in PEERS)
    return medians["feedline"]["examples_per_s"] / best


def table_row(workload: str, medians: dict[str, dict[str, float]], peers: list[str]) -> str:
    rates = [
        f"{medians[system]['examples_per_s']:,.0f}" if system in medians else ""
        for system in ("feedline", *peers)
    ]
    starts = [
        "{first_batch_s:.2f} s, {peak_mb:.0f} MB".format(**medians[system])
        for system in ("feedline", peers[0])
    ]
    return f"| `{workload}` | **{ratio(medians):.1f}** | {' | '.join(rates + starts)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4)
    args = parser.parse_args()
    if not (ready := args.folder / "data" / "ready").exists():
        python = python_of("tensorflow", args.folder)
        subprocess.run([python, YARDSTICK / "make_data.py", args.folder / "data"], check=True)
        ready.touch()

    starts = [f"{system}: first batch, peak" for system in ("feedline", args.peers[0])]
    columns = ["Workload", "Ratio", "feedline", *args.peers, *starts]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for workload in args.workloads:
        print(table_row(workload, compare(workload, args), args.peers), flush=True)


if __name__ == "__main__":
    main()
