"""The sounds or videos of a folder that `pack` takes, each checked by its header and framing."""

import itertools
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from feedline import errors
from feedline._io.class_folders import IMAGE_SUFFIXES, ClassFolders
from feedline.cli._console import note, progress_bar
from feedline.cli._media_kinds import KINDS, MediaKind


@dataclass
class CheckedMedia:
    classes: list[str]  # in the order of their labels
    columns: dict[str, list[Any]]  # of the records, with paths at the key of their kind
    passed_over: Counter[str]  # by reason


def main_kind_in(root: Path) -> MediaKind | None:
    """The commonest, so that a cover picture does not decide. None stands for images."""
    known = IMAGE_SUFFIXES.union(*(kind.suffixes for kind in KINDS))
    files = itertools.chain(*ClassFolders(root, known).groups())
    found = Counter(os.path.splitext(file.name)[1].lower() for file in files)

    def count(suffixes: frozenset[str]) -> int:
        return sum(found[suffix] for suffix in suffixes)

    counts = {kind: count(kind.suffixes) for kind in KINDS}
    kind = max(counts, key=counts.__getitem__)
    return kind if counts[kind] and counts[kind] > count(IMAGE_SUFFIXES) else None


def list_media(root: Path, kind: MediaKind) -> CheckedMedia:
    walk = ClassFolders(root, kind.suffixes)
    keys = kind.key, "seconds", "label", "label_name", "file_name"
    folder = CheckedMedia([], {key: [] for key in keys}, walk.passed_over)
    with progress_bar(None, " files") as bar:
        for label, (name, files) in enumerate(walk.classes()):
            folder.classes.append(name)
            for path in map(Path, files):
                bar.update()
                if (seconds := _seconds_of(path, kind)) is None:
                    folder.passed_over["unreadable"] += 1
                    continue
                names = os.fsencode(name), os.fsencode(path.relative_to(root))
                for key, value in zip(
                    keys, (os.fsencode(path), seconds, label, *names), strict=True
                ):
                    folder.columns[key].append(value)
    return folder


def _seconds_of(path: Path, kind: MediaKind) -> float | None:
    reason = "it is a broken link, or no regular file"
    if path.is_file():
        try:
            if facts := kind.facts(path.read_bytes()):
                return float(facts.seconds)
            reason = f"it is named like a {kind.noun}, but is none"
        except errors.FailedPreconditionError:  # a missing library is no fault of the file
            raise
        except errors.Error as error:
            reason = error.args[0]
    note(f"passed over {path}: {reason}")
    return None
