"""The images of a folder that `pack` takes, each checked by its header."""

import itertools
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from feedline._io.class_folders import IMAGE_SUFFIXES, ClassFolders
from feedline.cli._console import note, progress_bar
from feedline.cli._images import Header, read_header
from feedline.cli._media_kinds import KINDS


@dataclass
class CheckedImages:
    passed_over: Counter[str]  # by reason
    classes: list[str] = field(default_factory=list)  # in the order of their labels
    images: list[tuple[Path, int]] = field(default_factory=list)  # each with its label
    rotated: int = 0  # of the images


def list_images(root: Path) -> CheckedImages:
    walk = ClassFolders(root)
    folder = CheckedImages(walk.passed_over)
    with progress_bar(None, " files") as bar:
        for label, (name, images) in enumerate(walk.classes()):
            folder.classes.append(name)
            for path in map(Path, images):
                if header := _header_of(path):
                    folder.images.append((path, label))
                    folder.rotated += header.rotated
                else:
                    folder.passed_over["unreadable"] += 1
                bar.update()
    return folder


def sample_images(root: Path, count: int) -> list[Path]:
    """Up to `count` files that are named like images or media, from each subfolder in turn."""
    walk = ClassFolders(root, IMAGE_SUFFIXES.union(*(kind.suffixes for kind in KINDS)))
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*walk.groups()))
    return list(map(Path, itertools.islice(filter(None, in_turn), count)))


def _header_of(path: Path) -> Header | None:
    try:
        if not path.is_file():
            raise ValueError("it is a broken link, or no regular file")
        with path.open("rb") as file:
            return read_header(file)
    except ValueError as error:
        note(f"passed over {path}: {error}")
        return None
