"""Training batches from a weighted mix of RLDS robot data sets, such as Open X-Embodiment's.

python robot.py DIRECTORY [DIRECTORY ...] [--weights 3 1] [--camera image]
"""

import argparse

import numpy as np

import feedline as fl
from feedline import ops

HISTORY = 2  # observations that the policy sees
HORIZON = 4  # actions that it predicts


def standardise(actions: np.ndarray) -> np.ndarray:
    """Takes an episode's actions, [T, 7]: clips the arm's, and makes the gripper's 0 or 1."""
    return np.concatenate([actions[:, :-1].clip(-1, 1), actions[:, -1:] > 0.5], axis=1)


def steps(directory: str, cameras: list[str], seed: int) -> fl.Stream:
    keys = ["action", "observation/state", *(f"observation/{camera}" for camera in cameras)]
    select = [f"steps/{key}" for key in keys]
    return (
        fl.read_tfds(directory, "train", select=select, num_epochs=None, shuffle=True, seed=seed)
        .map(standardise, ops.Window(after=HORIZON - 1), key="steps/action")
        # A frame that is in several windows is held once.
        .map(ops.Window(before=HISTORY - 1), key="steps/observation")
        .unbatch("steps")
    )


def batches(
    directories: list[str], weights: list[float] | None, cameras: list[str], pool: int, size: int
) -> fl.Stream:
    sources = [steps(directory, cameras, seed) for seed, directory in enumerate(directories)]
    return (
        fl.mix(sources, weights)
        .shuffle(pool)
        .map(ops.DecodeImage(), ops.Resize((128, 128)), key=[f"observation/{c}" for c in cameras])
        .batch(size)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", nargs="+")
    parser.add_argument("--weights", nargs="+", type=float)
    parser.add_argument("--camera", default="image")
    parser.add_argument("--pool", type=int, default=100_000)
    parser.add_argument("--batch-size", type=int, default=256)
    args = parser.parse_args()

    stream = batches(args.directories, args.weights, [args.camera], args.pool, args.batch_size)
    for batch in stream.take(2):
        print(f"frames {batch['observation'][args.camera].shape}, actions {batch['action'].shape}")


if __name__ == "__main__":
    main()
