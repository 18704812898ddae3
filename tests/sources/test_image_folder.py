"""`ImageFolder`. The contracts have its threads, resumes and ranks."""

import os
import pickle
import shutil
import sys
from pathlib import Path

import pytest
from support import run, until_error

import feedline as fl
from feedline.errors import FailedPreconditionError, NotFoundError

Image = pytest.importorskip("PIL.Image")
NAMES = "b/1.jpg", "b/10.PNG", "b/2.jpg", "b/more/1.jpg", "B/1.png", "a b/1.jpg", "é/1.bmp"


@pytest.fixture
def root(tmp_path):
    for shade, name in enumerate(NAMES):
        (path := tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4), (30 * shade, 0, 0)).save(path)
    (tmp_path / "photos/b/notes.txt").touch()
    (tmp_path / "photos/cover.jpg").touch()
    return tmp_path / "photos"


def state_of(rows):
    with fl.from_rows(rows).start() as feed:
        next(feed)
        return feed.state_dict()


def test_it_agrees_with_torchvision(root):
    theirs = pytest.importorskip("torchvision.datasets").ImageFolder(root)
    folder = fl.ImageFolder(root)
    assert (folder.classes, folder.paths) == (theirs.classes, [path for path, _ in theirs.samples])
    rows = [{"image": Path(path).read_bytes(), "label": label} for path, label in theirs.samples]
    assert list(folder) == run(fl.from_rows(folder)) == rows


def test_it_finds_what_pack_does(root, tmp_path):
    from feedline.cli._image_folder import list_images

    (root / "a empty").mkdir()
    shutil.copytree(root / "b", root / ".hidden")
    (root / "linked").symlink_to(root / "b")
    (root / "b/up").symlink_to(root)
    (root / "b/broken.jpg").symlink_to(tmp_path / "nothing")
    (root / "b/loop.jpg").symlink_to("loop.jpg")
    os.mkfifo(root / "b/pipe.jpg")
    if sys.platform == "linux":
        shutil.copy(root / "b/1.jpg", root / os.fsdecode(b"b/\xff.jpg"))
    folder, packed = fl.ImageFolder(root), list_images(root)
    assert folder.classes == packed.classes == ["B", "a b", "a empty", "b", "linked", "é"]
    labels = [row["label"] for row in folder]
    assert list(zip(map(Path, folder.paths), labels, strict=True)) == packed.images


def test_views_and_pickles_outlast_a_chdir(root, monkeypatch):
    monkeypatch.chdir(root.parent)
    folder = fl.ImageFolder("photos")
    everything = folder.paths
    monkeypatch.chdir(root)
    parts = fl.split(folder, [0.5, 0.5], seed=0)
    assert sorted(parts[0].paths + parts[1].paths) == sorted(everything)
    for view in folder[::-2], folder[[5, 0]], *parts:
        copy = pickle.loads(pickle.dumps(view))
        assert copy.classes == folder.classes
        assert [row["image"] for row in copy] == [Path(path).read_bytes() for path in view.paths]


def test_an_error_names_the_file(root):
    folder = fl.ImageFolder(root)
    Path(folder.paths[2]).write_bytes(b"no image")
    os.remove(folder.paths[4])
    images = fl.from_rows(folder[1:]).map(fl.ops.DecodeImage(), key="image")
    for stream, number in (images.batch(2), 2), (images.skip(2), 4):
        assert until_error(stream)[1].path == folder.paths[number]
    assert len(run(images.skip_errors())) == len(NAMES) - 3


def test_a_state_follows_a_move_but_refuses_other_files(root):
    state = state_of(fl.ImageFolder(root))
    moved = root.rename(root.with_name("moved"))
    assert len(run(fl.from_rows(fl.ImageFolder(moved)), state=state)) == len(NAMES) - 1
    shutil.copy(moved / "b/1.jpg", moved / "b/2.jpg")
    with pytest.raises(FailedPreconditionError, match="other contents"):
        run(fl.from_rows(fl.ImageFolder(moved)), state=state)
    (moved / "b/2.jpg").rename(moved / "b/3.jpg")
    with pytest.raises(FailedPreconditionError, match="listing"):
        run(fl.from_rows(fl.ImageFolder(moved)), state=state, strict=False)


def test_a_folder_without_classes_is_refused(root):
    with pytest.raises(NotFoundError, match="each class needs a subfolder"):
        fl.ImageFolder(root / "B")
    with pytest.raises(NotFoundError, match="no such folder"):
        fl.ImageFolder(root / "nothing")
