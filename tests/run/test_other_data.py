"""A state is refused on other data, wherever the difference lies."""

import os
import shutil

import numpy as np
import pytest
from support import run, write

import feedline as fl
from feedline.errors import FailedPreconditionError


def state_of(stream):
    with stream.start() as feed:
        next(feed)
        return feed.state_dict()


def text_file(path, lines):
    path.parent.mkdir(exist_ok=True, parents=True)
    path.with_suffix(".new").write_text("".join(f"{line}\n" for line in lines))
    return path.with_suffix(".new").replace(path)


def test_it_is_of_the_file_as_that_was_opened(tmp_path):
    path = text_file(tmp_path / "data", range(9))
    with fl.read_lines(path).start() as feed:
        next(feed)
        text_file(path, reversed(range(9)))
        state = feed.state_dict()
    with pytest.raises(FailedPreconditionError, match=r"'data' has other contents.*strict=False"):
        fl.read_lines(path).start(state=state)
    assert len(run(fl.read_lines(path), state=state, strict=False)) == 8


def test_it_knows_the_paths_below_the_common_folder(tmp_path):
    files = [text_file(tmp_path / "old" / day / "part", range(9)) for day in "12"]
    state = state_of(fl.read_lines(files))
    with pytest.raises(FailedPreconditionError, match="name, size or order"):
        fl.read_lines(files[::-1]).start(state=state, strict=False)
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    for pattern in f"{tmp_path}/new/*/part", f"file://{tmp_path}/new/*/part":
        assert len(run(fl.read_lines(pattern), state=state)) == 17


def test_it_knows_the_contents_behind_a_url(tmp_path):
    path = text_file(tmp_path / "data", range(9))
    state = state_of(fl.read_lines(f"file://{path}"))
    text_file(path, reversed(range(9)))
    with pytest.raises(FailedPreconditionError, match="other contents"):
        fl.read_lines(f"file://{path}").start(state=state)


@pytest.mark.parametrize(
    "rows_of",
    [
        np.array,
        lambda ids: [f"{i}.jpg" for i in ids],
        lambda ids: {"same": np.zeros(len(ids)), "id": ids},
        lambda ids: [{"id": i} for i in ids],
        lambda ids: pytest.importorskip("pyarrow").table({"id": ids}),
        lambda ids: fl.from_rows(ids).collect(),
        lambda ids: fl.split(ids, [0.5, 0.5], seed=0)[0],
        lambda ids: fl.TFRecordArray(write("records", [b"%03d" % i for i in ids])),
    ],
)
def test_it_notices_rows_in_another_order(tmp_path, monkeypatch, rows_of):
    monkeypatch.chdir(tmp_path)
    ids = list(range(500))
    state = state_of(fl.from_rows(rows_of(ids)))
    assert run(fl.from_rows(rows_of(ids)), state=state)
    with pytest.raises(FailedPreconditionError, match="other contents"):
        fl.from_rows(rows_of(ids[::-1])).start(state=state)


def test_split_tells_namesakes_apart_and_leaves_the_others_where_they_were(tmp_path):
    def held_out(*patterns):
        lines = fl.read_lines([tmp_path / one for one in patterns])
        return {int(line) for line in fl.split(lines, [0.5, 0.5], seed=0)[1]}

    text_file(tmp_path / "own", range(-99, 0))
    for folder in range(20):
        text_file(tmp_path / "parts" / str(folder) / "data", range(9 * folder, 9 * folder + 9))
    chosen = held_out("parts/*/data")
    assert {number % 9 for number in chosen} == set(range(9))
    assert held_out("own", "parts/*/data", "parts/3/../3/data") == held_out("own") | chosen
    os.rename(tmp_path / "parts", tmp_path / "moved")
    assert held_out("moved/*/data") == chosen


def test_read_file_starts_from_the_folder_of_its_source(tmp_path, monkeypatch):
    read = fl.ops.ReadFile()
    monkeypatch.chdir(text_file(tmp_path / "data", [7]).parent)
    names = fl.from_rows(["data"])
    monkeypatch.chdir("/")
    assert run(names.map(read)) == [b"7\n"]
