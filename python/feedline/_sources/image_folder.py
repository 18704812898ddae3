"""Random access to a folder of images."""

import contextlib
import functools
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._base.digest import hex_digest
from feedline._base.sharing import shared
from feedline._io import files
from feedline._io.class_folders import ClassFolders, is_regular_file
from feedline._sources.row_set import RowSet
from feedline.errors import NotFoundError

_FILES_MEASURED = 16


class ImageFolder(RowSet[dict[str, Any]]):
    """Rows `{"image": a file's bytes, "label"}`, from a folder with a subfolder for each class.

    It finds the files as `feedline pack` does, by their extensions, and opens none until its row
    is read.

    Args:
        root: The folder.

    Attributes:
        classes: The sorted names of the subfolders. A label is a place in this list.

    Examples:
        >>> for name in "cats", "dogs":
        ...     Path("pets", name).mkdir(parents=True)
        ...     Image.new("RGB", (8, 8)).save(f"pets/{name}/1.png")
        >>> pets = fl.ImageFolder("pets")
        >>> len(pets), pets.classes
        (2, ['cats', 'dogs'])
    """

    _noun = "image"

    def __init__(self, root: files.Path) -> None:
        name = files.path_name("root", root)
        if "://" in name:
            raise ValueError("root must be a local folder; for a store, use `feedline pack`")
        folder = Path(name).absolute()
        self._listing = shared(lambda: _list(folder), folder)
        self.classes = list(self._listing.classes)
        super().__init__()

    @functools.cached_property
    def paths(self) -> list[str]:
        """The absolute path of each row's file."""
        return [self._listing.paths[number] for number in self._numbers]

    def _open(self) -> _native.RowSet:
        listing = self._listing
        images = shared(lambda: _native.file_rows(listing.paths, listing.file_bytes), id(listing))
        labels = _native.rows_of(listing.labels)
        return _native.zipped_rows({"image": b"", "label": b""}, [images, labels])

    def _view(self, numbers: Any) -> "ImageFolder":
        view = super()._view(numbers)
        vars(view).pop("paths", None)
        return view

    def _identity(self) -> str:
        return f"{super()._identity()} of the listing {self._listing.digest}"


class _Listing(NamedTuple):
    """What a folder held when it was opened.

    Attributes:
        digest: Of the classes and the paths below the root. It spares a state a look at each file.
        file_bytes: The mean size of a few files.
    """

    classes: list[str]
    paths: list[str]
    labels: NDArray[np.int64]
    digest: str
    file_bytes: int


def _list(root: Path) -> _Listing:
    if not root.is_dir():
        raise NotFoundError("there is no such folder", path=str(root))
    paths_by_class = {
        name: [image.path for image in images if is_regular_file(image)]
        for name, images in ClassFolders(root).classes()
    }
    paths = [path for some in paths_by_class.values() for path in some]
    if not paths:
        raise NotFoundError(
            "there are no images here; each class needs a subfolder of them", path=str(root)
        )
    counts = list(map(len, paths_by_class.values()))
    labels = np.repeat(np.arange(len(counts), dtype=np.int64), counts)
    start = len(str(root))
    text = "\0".join([*paths_by_class, *(path[start:] for path in paths)])
    digest = hex_digest(os.fsencode(text), 16)
    return _Listing(list(paths_by_class), paths, labels, digest, _mean_size(paths))


def _mean_size(paths: list[str]) -> int:
    some, total = paths[:: -(-len(paths) // _FILES_MEASURED)], 0
    for path in some:
        with contextlib.suppress(OSError):  # its row will fail in its turn
            total += os.path.getsize(path)
    return total // len(some)
