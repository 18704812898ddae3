"""The images in a folder that has a subfolder for each class."""

import itertools
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from feedline.cli._console import note, progress_bar
from feedline.cli._images import SUFFIXES, Header, read_header

_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}


@dataclass
class ImageFolder:
    classes: list[str] = field(default_factory=list)  # in the order of their labels
    images: list[tuple[Path, int]] = field(default_factory=list)  # each with its label
    passed_over: Counter[str] = field(default_factory=Counter)  # by reason
    rotated: int = 0  # of the images


def list_images(root: Path) -> ImageFolder:
    """A class without images keeps its label, so that the splits of a data set agree."""
    folder = ImageFolder()
    with progress_bar(None, " files") as bar:
        for entry in _visible(root, folder):
            if not entry.is_dir():
                folder.passed_over["outside the class folders"] += 1
                continue
            for path in _files_under(entry, {root.resolve()}, folder):
                if (suffix := path.suffix.lower()) not in SUFFIXES:
                    folder.passed_over[f"named *{suffix}" if suffix else "with no extension"] += 1
                elif header := _header_of(path):
                    folder.images.append((path, len(folder.classes)))
                    folder.rotated += header.rotated
                else:
                    folder.passed_over["unreadable"] += 1
                bar.update()
            folder.classes.append(entry.name)
    if len(_SPLITS.intersection(map(str.lower, folder.classes))) > 1:
        note(
            f"the subfolders of {root} become the classes; if they are splits, pack each by itself"
        )
    return folder


def sample_images(root: Path, count: int) -> list[Path]:
    """Up to `count` files that are named like images, from each subfolder in turn."""
    unused = ImageFolder()
    groups = [
        _files_under(entry, {root.resolve()}, unused) if entry.is_dir() else [entry]
        for entry in _visible(root, unused)
    ]
    images = [(path for path in group if path.suffix.lower() in SUFFIXES) for group in groups]
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*images))
    return list(itertools.islice(filter(None, in_turn), count))


def _visible(directory: Path, folder: ImageFolder) -> Iterator[Path]:
    for name in sorted(os.listdir(directory)):
        if name.startswith(".") or name in ("__MACOSX", "@eaDir"):  # from Finder, and from a NAS
            folder.passed_over["hidden"] += 1
        else:
            yield directory / name


def _files_under(directory: Path, above: set[Path], folder: ImageFolder) -> Iterator[Path]:
    """Follows links, except those that lead back up."""
    if (actual := directory.resolve()) in above:
        return
    for entry in _visible(directory, folder):
        yield from _files_under(entry, above | {actual}, folder) if entry.is_dir() else [entry]


def _header_of(path: Path) -> Header | None:
    try:
        if not path.is_file():
            raise ValueError("it is a broken link, or no regular file")
        with path.open("rb") as file:
            return read_header(file)
    except ValueError as error:
        note(f"passed over {path}: {error}")
        return None
