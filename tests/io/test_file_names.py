"""Ranges, `@N`, markers and missing shards."""

import os

import pytest
from command import feedline
from support import run, write, write_shards

import feedline as fl
from feedline._io.files import match_files, with_markers


@pytest.fixture(params=["", "file://"])
def names(request, tmp_path):
    """Makes files, and gives the base names that a pattern matches, in their order."""

    def names(pattern, *files):
        for file in files:
            write(tmp_path / file, [b"x"])
        return [
            os.path.basename(one.name)
            for one in match_files(f"{request.param}{tmp_path}/{pattern}")
        ]

    return names


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("a-{008..011}.tar", ["a-008.tar", "a-009.tar", "a-010.tar", "a-011.tar"]),
        ("{10..9}", ["10", "9"]),
        ("{val,train}-{0..1}", ["val-0", "val-1", "train-0", "train-1"]),
        ("x{,.gz}", ["x", "x.gz"]),
        ("pairs@2", ["pairs-00000-of-00002", "pairs-00001-of-00002"]),
        ("{b,a}@1", ["b-00000-of-00001", "a-00000-of-00001"]),
        ("{b,a}-*", ["b-1", "b-2", "a-1"]),
    ],
)
def test_patterns_expand_in_their_own_order(names, pattern, expected):
    assert names(pattern, *expected, "other") == expected


def test_a_name_that_exists_is_not_expanded(names):
    assert names("{a,b}", "{a,b}", "a", "b") == ["{a,b}"]
    assert names("icon@2", "icon@2") == ["icon@2"]


def test_every_named_file_must_exist(names):
    with pytest.raises(fl.errors.NotFoundError, match=r"/a-1', which '.*a-\{0\.\.2\}' names"):
        names("a-{0..2}", "a-0", "a-2")
    with pytest.raises(fl.errors.NotFoundError):
        names("b@1.tar", "b-00000-of-00001.tar")
    with pytest.raises(ValueError, match="limit"):
        names("{0..999999999999}")


def test_only_a_leading_wildcard_passes_over_markers(names):
    files = ["A", "_SUCCESS", "_committed_1", "_other", "_started_1", "part-0"]
    assert names("*", *files) == ["A", "_other", "part-0"]
    assert names("_*") == files[1:5]
    assert names("_SUCCESS") == ["_SUCCESS"]


@pytest.mark.parametrize("files", [["A", "_SUCCESS", "_started_1", "b"], ["_SUCCESS", "a"]])
def test_the_markers_can_be_put_back(tmp_path, files):
    for name in files:
        write(tmp_path / name, [])
    matches = match_files([tmp_path / "*", tmp_path / "?"])
    singles = [name for name in files if len(name) == 1]
    assert [os.path.basename(one.name) for one in with_markers(matches)] == files + singles


def test_a_marker_takes_no_rank_s_share(tmp_path):
    for part in range(2):
        write(tmp_path / f"part-r-0000{part}", [b"a", b"b", b"c"])
    (tmp_path / "_SUCCESS").touch()
    assert [len(run(fl.read_tfrecords(tmp_path / "*", shard=(i, 3)))) for i in range(3)] == [
        2,
        2,
        2,
    ]


def test_a_glob_that_lacks_a_shard_is_refused(names):
    files = [f"x-{i:05}-of-00012.gz" for i in range(12) if i != 10]
    assert names("x-0000*", *files, "y-1-of-2", "y-2-of-2", "z_0-of-2") == files[:10]
    assert names(files[0]) == files[:1]
    assert names("y-*") == ["y-1-of-2", "y-2-of-2"]
    for pattern in "x-*", "{x,y}-*":
        with pytest.raises(fl.errors.NotFoundError, match=r"lacks 1 .*/x-00010-of-00012\.gz"):
            names(pattern)
    with pytest.raises(fl.errors.NotFoundError, match="z_1-of-2"):
        names("z*")


def test_a_set_may_be_spread_over_folders_but_each_copy_must_be_whole(tmp_path):
    for rank in "01":
        (tmp_path / rank).mkdir()
        write(tmp_path / rank / f"x-{rank}-of-2", [b"x"])
    assert len(run(fl.read_tfrecords(tmp_path / "*/x-*"))) == 2
    write(tmp_path / "0/x-1-of-2", [b"x"])
    with pytest.raises(fl.errors.NotFoundError, match="1/x-0-of-2"):
        fl.read_tfrecords(tmp_path / "*/x-*")


def test_verify_fails_on_a_missing_shard(tmp_path):
    for index in 0, 2:
        write(tmp_path / f"pairs-{index:05}-of-00003", [b"x"])
    code, out, _ = feedline("verify", tmp_path / "pairs-*")
    assert (code, "pairs-00001-of-00003" in out) == (1, True)
    for command in "count", "head", "inspect":
        code, _, err = feedline(command, tmp_path / "pairs-*")
        assert (code, "pairs-00001-of-00003" in err) == (2, True)


@pytest.mark.parametrize("indexed", [False, True])
def test_a_state_that_had_a_marker_among_its_files_resumes(tmp_path, indexed):
    def records(files):
        if indexed:
            return fl.from_rows(fl.TFRecordArray(files), shuffle=True, seed=0)
        return fl.read_tfrecords(files, shuffle=True, seed=0, num_epochs=3)

    (tmp_path / "_SUCCESS").touch()
    as_it_was = records([tmp_path / "_SUCCESS", *write_shards(tmp_path, [3, 4, 5])])
    state, seen = as_it_was.start().state_dict(), []
    for _ in range(3):
        with records(tmp_path / "*").start(state=state) as feed:
            seen += [next(feed) for _ in range(4)]
            state = feed.state_dict()
    assert seen == list(as_it_was.take(12))
