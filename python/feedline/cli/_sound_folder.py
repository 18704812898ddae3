"""The sounds of a folder that `pack` takes, each checked by its header and framing."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from feedline import errors
from feedline._io.class_folders import IMAGE_SUFFIXES, ClassFolders
from feedline.cli._console import note, progress_bar
from feedline.cli._sounds import SOUND_SUFFIXES, sound_facts


@dataclass
class CheckedSounds:
    classes: list[str]  # in the order of their labels
    columns: dict[str, list[Any]]  # of the records, with paths at "audio"
    passed_over: Counter[str]  # by reason


def holds_sounds(root: Path) -> bool:
    """More of them than images, so that a cover picture does not decide."""

    def count(suffixes: frozenset[str]) -> int:
        return sum(1 for group in ClassFolders(root, suffixes).groups() for _ in group)

    return (sounds := count(SOUND_SUFFIXES)) > 0 and sounds > count(IMAGE_SUFFIXES)


def list_sounds(root: Path) -> CheckedSounds:
    walk = ClassFolders(root, SOUND_SUFFIXES)
    keys = "audio", "seconds", "label", "label_name", "file_name"
    folder = CheckedSounds([], {key: [] for key in keys}, walk.passed_over)
    with progress_bar(None, " files") as bar:
        for label, (name, files) in enumerate(walk.classes()):
            folder.classes.append(name)
            for path in map(Path, files):
                bar.update()
                if (seconds := _seconds_of(path)) is None:
                    folder.passed_over["unreadable"] += 1
                    continue
                names = os.fsencode(name), os.fsencode(path.relative_to(root))
                for key, value in zip(
                    keys, (os.fsencode(path), seconds, label, *names), strict=True
                ):
                    folder.columns[key].append(value)
    return folder


def _seconds_of(path: Path) -> float | None:
    reason = "it is a broken link, or no regular file"
    if path.is_file():
        try:
            if facts := sound_facts(path.read_bytes()):
                return facts.seconds
            reason = "it is named like a sound, but is none"
        except errors.FailedPreconditionError:  # a missing library is no fault of the file
            raise
        except errors.Error as error:
            reason = error.args[0]
    note(f"passed over {path}: {reason}")
    return None
