"""Finding the images in a folder that has a subfolder for each class. No file is opened."""

import operator
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from feedline.errors import InvalidArgumentError

Entry = os.DirEntry[str]

IMAGE_SUFFIXES = frozenset(
    {
        *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif"),
        *(".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm", ".avif"),
    }
)
SPLIT = re.compile(
    r"(?<![a-z])(train(ing)?|val(id(ate|ation)?)?|test(ing)?|dev|eval(uation)?|holdout)"
    r"(?=(set|data)?(?![a-z]))"
)
_MOST_FOLDERS_BESIDE_SPLITS = 10  # among more, "train" and "test" are words like any others


class ClassFolders:
    """One walk through `root`.

    Attributes:
        passed_over: How many entries have been left out so far, by reason.
    """

    def __init__(self, root: Path, suffixes: frozenset[str] = IMAGE_SUFFIXES) -> None:
        self._root = root
        self._suffixes = suffixes
        self.passed_over: Counter[str] = Counter()

    def classes(self) -> Iterator[tuple[str, Iterator[Entry]]]:
        """The name and the images of each class, in the order of their labels.

        A class without images keeps its label, so that the splits of a data set agree.
        """
        folders = []
        for entry in self._visible(self._root):
            if _is_folder(entry):
                folders.append(entry)
            else:
                self.passed_over["outside the class folders"] += 1
        _refuse_splits(self._root, [folder.name for folder in folders])
        return ((folder.name, self._images(folder)) for folder in folders)

    def groups(self) -> list[Iterator[Entry]]:
        """The images of each entry of the root, which may be an image itself."""
        return list(map(self._images, self._visible(self._root)))

    def _images(self, entry: Entry) -> Iterator[Entry]:
        for file in self._files(entry, {os.path.realpath(self._root)}):
            if (suffix := os.path.splitext(file.name)[1].lower()) in self._suffixes:
                yield file
            else:
                self.passed_over[f"named *{suffix}" if suffix else "with no extension"] += 1

    def _files(self, entry: Entry, above: set[str]) -> Iterator[Entry]:
        """Follows links, except those that lead back up."""
        if not _is_folder(entry):
            yield entry
        elif (actual := os.path.realpath(entry)) not in above:
            inside = above | {actual}
            for inner in self._visible(entry):
                yield from self._files(inner, inside)

    def _visible(self, folder: Path | Entry) -> Iterator[Entry]:
        for entry in sorted(os.scandir(folder), key=operator.attrgetter("name")):
            # These two come from Finder, and from a NAS.
            if entry.name.startswith(".") or entry.name in ("__MACOSX", "@eaDir"):
                self.passed_over["hidden"] += 1
            else:
                yield entry


def _refuse_splits(root: Path, folders: Sequence[str]) -> None:
    """Raises if the subfolders are named like "train" and "val", or "seg_train" and "seg_test"."""
    forms = Counter(SPLIT.sub("*", name.lower()) for name in folders)
    is_lone_split = list(forms) == ["*"]
    has_several = any("*" in form and count > 1 for form, count in forms.items())
    if is_lone_split or (has_several and len(folders) <= _MOST_FOLDERS_BESIDE_SPLITS):
        split = next(name for name in folders if SPLIT.search(name.lower()))
        raise InvalidArgumentError(
            f"the subfolders {list(folders)} would become the classes, but they look like splits; "
            f"give each by itself, as in {str(root / split)!r}",
            path=str(root),
        )


def is_regular_file(entry: Entry) -> bool:
    return os.path.isfile(entry) if entry.is_symlink() else entry.is_file()


def _is_folder(entry: Entry) -> bool:
    """An entry knows its own kind without a system call, but raises for a link to itself."""
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
