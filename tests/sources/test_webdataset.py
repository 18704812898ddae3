"""`read_webdataset` and `WebDatasetArray`: values as `webdataset` gives them, and every promise."""

import gzip
import pickle
import subprocess
import tarfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import assert_resumes, oracle_digest, plain, real_container, run
from tars import archive, expected, member, npy, sample

import feedline as fl

SELECT = {"image": "png;jpg", "label": "cls"}


@pytest.fixture
def save(tmp_path):
    def save(data, name="x.tar"):
        (tmp_path / name).write_bytes(data)
        return str(tmp_path / name)

    return save


@pytest.fixture
def shards(save):
    return [
        save(archive(*(sample(i, mtime=0.5) for i in range(start, end))), f"{start:02}.tar")
        for start, end in [(0, 7), (7, 7), (8, 20)]
    ]


def both_ways(path, **options):
    streamed = run(fl.read_webdataset(path, **options))
    assert plain(list(fl.WebDatasetArray(path, **options))) == streamed
    return streamed


def as_webdataset_reads(path):
    samples = pytest.importorskip("webdataset").WebDataset(path, shardshuffle=False)
    return [
        {key: value for key, value in one.items() if key not in ("__url__", "__local_path__")}
        for one in samples
    ]


@pytest.mark.parametrize("name", ["wds/sample.tgz", "wds/nemo_curator/00000.tar"])
def test_real_files(name):
    path, oracle = real_container(name)
    assert oracle_digest(fl.read_webdataset(path, decode=False)) == oracle["values_sha256"]


def test_what_webdataset_writes_and_decodes(tmp_path):
    webdataset = pytest.importorskip("webdataset")
    rng, path = np.random.default_rng(0), str(tmp_path / "x.tar")
    with webdataset.TarWriter(path) as writer:
        for i in range(60):
            writer.write(
                {
                    "__key__": "é" * int(rng.integers(0, 90)) + f"/{i}",
                    "bin": rng.bytes(int(rng.choice([0, 1, 511, 512, 513, 70_000, 300_000]))),
                    "cls": int(rng.integers(-(2**62), 2**62)),
                    "seg.npy": rng.normal(size=rng.integers(0, 4, i % 4)).astype("f4"),
                    "bin.gz": rng.bytes(i),
                }
            )
    assert both_ways(path, decode=False) == as_webdataset_reads(path)
    theirs = webdataset.WebDataset(path, shardshuffle=False).decode()
    for ours, reference in zip(fl.read_webdataset(path), theirs, strict=True):
        assert (ours["cls"], ours["bin.gz"]) == (reference["cls"], reference["bin.gz"])
        assert_array_equal(ours["seg.npy"], reference["seg.npy"], strict=True)


@pytest.mark.parametrize("dialect", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_names_split_as_in_webdataset(save, dialect):
    names = ["a/b.c/d.seg.PNG", "a/b.c/d.txt", "22.05.png", "./x.y", "README", ".hidden", "é.é"]
    names += ["__meta__/a.txt", "dir/" * 30 + "long.jpg", "dir/" * 30 + "long.cls", "trailing."]
    folder = member("a/b.c", dialect=dialect, type=tarfile.DIRTYPE)
    path = save(archive(folder, *(member(name, name.encode(), dialect) for name in names)))
    assert both_ways(path, decode=False) == as_webdataset_reads(path)


@pytest.mark.parametrize("dialect", ["gnu", "pax", "ustar", "v7", "oldgnu"])
def test_what_gnu_tar_writes_of_a_folder_from_macos(tmp_path, dialect):
    (tmp_path / "d").mkdir()
    for name in ("0.cls", "0.jpg", "._0.jpg", ".DS_Store", "1.cls", "1.jpg"):
        (tmp_path / "d" / name).write_text("7\n")
    command = ["tar", f"--format={dialect}", "--sort=name", "-cf", "x.tar", "d"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert both_ways(tmp_path / "x.tar") == [
        {"__key__": key, "cls": 7, "jpg": b"7\n"} for key in ("d/0", "d/1")
    ]


def test_litter_and_global_headers_do_not_divide_a_sample(save):
    overall = tarfile.TarInfo.create_pax_global_header({"comment": "from git archive"})
    litter = member("d/._a.cls", b"x") + member("__MACOSX/d/._a.jpg", b"x")
    path = save(archive(overall, member("d/a.jpg", b"1"), litter, member("d/a.cls", b"2")))
    assert both_ways(path) == [{"__key__": "d/a", "jpg": b"1", "cls": 2}]


@pytest.mark.parametrize("dialect", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_member_of_9_gib_is_hopped_over_or_refused(tmp_path, dialect):
    with open(path := tmp_path / "x.tar", "wb") as file:
        file.write(member("a.mp4", dialect=dialect, size=9 << 30))
        file.seek(9 << 30, 1)
        file.write(archive(member("a.cls", b"3")))
    assert run(fl.read_webdataset(path, select=["cls"])) == [{"__key__": "a", "cls": 3}]
    with pytest.raises(fl.errors.ResourceExhaustedError, match=r"sample 'a'.*limit"):
        run(fl.read_webdataset(path))


def test_joined_and_compressed_archives_are_read_to_the_end(save):
    zstandard = pytest.importorskip("zstandard")
    parts = [archive(sample(0), sample(1)) + bytes(5120), archive(), archive(sample(1), sample(2))]
    samples = list(map(expected, [0, 1, 1, 2]))
    assert both_ways(save(b"".join(parts))) == samples
    for compress in gzip.compress, zstandard.compress:
        path = save(b"".join(map(compress, parts)))
        assert assert_resumes(fl.read_webdataset(path)) == samples
        with pytest.raises(fl.errors.InvalidArgumentError, match="stream it with read_webdataset"):
            fl.WebDatasetArray(path)


def test_select_takes_the_first_field_that_a_sample_has(save):
    first = member("a.jpg", b"j") + member("a.PNG", b"p") + member("a.cls", b" 7\n")
    path = save(archive(first, member("b.jpg", b"k"), member("b.cls", b"+8"), member("b.id", b"?")))
    rows = both_ways(path, select=SELECT)
    assert rows == [
        {"__key__": "a", "image": b"p", "label": 7},
        {"__key__": "b", "image": b"k", "label": 8},
    ]
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    assert run(fl.read_webdataset(path, select=SELECT).batch(2)) == [columns]


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(np.arange(24, dtype=">i2").reshape(2, 3, 4)),
        np.array([1 + 2j], ">c8"),
        np.array([[True, False]]),
        np.float16(1.5),
    ],
    ids=lambda array: str(array.dtype),
)
def test_arrays_in_any_layout(save, array):
    path = save(archive(member("a.npy", npy(array)), member("a.npy.gz", gzip.compress(npy(array)))))
    (got,) = fl.read_webdataset(path)
    for field in "npy", "npy.gz":
        assert (got[field].tolist(), got[field].dtype.name) == (array.tolist(), array.dtype.name)


@pytest.mark.parametrize("remote", [False, True])
def test_chains_resume_at_every_step(shards, remote):
    files = [f"file://{path}" for path in shards] if remote else shards
    samples = fl.read_webdataset(files, select=SELECT, shuffle=True, seed=1, num_epochs=2)
    rows = fl.slice_input_producer(fl.WebDatasetArray(files, select=SELECT), num_epochs=1, seed=2)
    pooled = samples.skip_errors().shuffle(5)
    for stream, epochs in (pooled, 2), (rows, 1):
        labels = [label for batch in assert_resumes(stream.batch(4)) for label in batch["label"]]
        assert sorted(labels) == sorted([*range(7), *range(8, 20)] * epochs)
    assert_resumes(fl.mix([pooled, rows]).batch(4))


def test_shards_are_disjoint_and_streams_pickle(shards):
    parts = [fl.read_webdataset(shards, select=SELECT, shard=(i, 4)) for i in range(4)]
    labels = [one["label"] for part in pickle.loads(pickle.dumps(parts)) for one in part]
    assert sorted(labels) == [*range(7), *range(8, 20)]


def test_the_index_is_cached_and_rebuilt_when_it_is_stale_or_damaged(save, tmp_path):
    path, cache = save(archive(sample(0), sample(1))), tmp_path / "cache"
    view = fl.WebDatasetArray(path, cache_dir=cache)[[1]]
    (index,) = cache.iterdir()
    written, contents = index.stat().st_ino, index.read_bytes()
    assert plain(list(pickle.loads(pickle.dumps(view)))) == [expected(1)]
    assert index.stat().st_ino == written
    index.write_bytes(contents[:-13] + b"?" + contents[-12:])
    assert len(fl.WebDatasetArray(path, cache_dir=cache)) == 2
    assert index.read_bytes() == contents
    save(archive(sample(0), sample(1), sample(2)))
    assert plain(fl.WebDatasetArray(path, cache_dir=cache)[-1]) == expected(2)


@pytest.mark.parametrize("select", [{}, {"a": ["jpg"]}, {"__key__": "cls"}, [1]])
def test_a_bad_select_is_refused(shards, select):
    with pytest.raises((TypeError, ValueError), match="select"):
        fl.read_webdataset(shards, select=select)


def test_a_list_of_fields_holds_no_choices(tmp_path):
    (tmp_path / "x").write_bytes(archive(member("0.a", b"1"), member("0.a;b", b"2")))
    (row,) = fl.read_webdataset(tmp_path / "x", select=["a;b"])
    assert row["a;b"] == b"2"


def test_a_dot_in_a_key_is_named_as_the_cause(tmp_path):
    (tmp_path / "x").write_bytes(archive(member("take 2.0.jpg"), member("take 2.0.cls", b"1")))
    with pytest.raises(fl.errors.InvalidArgumentError, match="first dot"):
        list(fl.read_webdataset(tmp_path / "x", select={"image": "jpg"}))
