"""`storage_options` reach every request of their own source, and no message or state."""

import io
import json
import pickle
import tarfile
import traceback

import fsspec
import numpy as np
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from support import ROOT, plain, run, write

import feedline as fl

KEY = {"key": "SECRET-ONE"}


class Vault(MemoryFileSystem):
    """Has other files for each key, and none without one."""

    protocol = "vault"
    stores = {}  # noqa: RUF012

    def __init__(self, key=None):
        if not key or key.startswith("WRONG"):
            raise PermissionError(f"the key {key} is not known")
        super().__init__()
        self.store, self.pseudo_dirs = self.stores.setdefault(key, ({}, [""]))

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("vault://"))


@pytest.fixture(scope="module", autouse=True)
def _vault():
    fsspec.register_implementation("vault", Vault, clobber=True)
    vault, tar = Vault(**KEY), io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w") as archive:
        member = tarfile.TarInfo("a.cls")
        member.size = 1
        archive.addfile(member, io.BytesIO(b"7"))
    vault.pipe({"/d/tar": tar.getvalue(), "/d/lines": b"a\nb", "/d/tokens": bytes([1, 2, 3, 4])})
    for path in (ROOT / "tests/data/tfds/numbers/1.0.0").iterdir():
        vault.pipe(f"/numbers/{path.name}", path.read_bytes())
    for options, record in (KEY, b"one"), ({"key": "SECRET-TWO"}, b"two"):
        with fl.TFRecordWriter("vault://d/records", storage_options=options) as writer:
            writer.write(record)


def names(url, **options):
    return fl.string_input_producer(url, num_epochs=1, **options)


SAMPLE = {"__key__": "a", "cls": 7}
SOURCES = {
    "read_tfrecords": (lambda **o: fl.read_tfrecords("vault://d/rec*", **o), [b"one"]),
    "read": (lambda **o: names("vault://d/lines", **o).read(fl.TextLineReader()), [b"a", b"b"]),
    "ReadFile": (lambda **o: names("vault://d/lines", **o).map(fl.ops.ReadFile(**o)), [b"a\nb"]),
    "read_lines": (lambda **o: fl.read_lines("vault://d/lines", **o), ["a", "b"]),
    "read_webdataset": (lambda **o: fl.read_webdataset("vault://d/tar", **o), [SAMPLE]),
    "TFRecordArray": (
        lambda **o: fl.from_rows(fl.TFRecordArray("vault://d/records", **o)),
        [b"one"],
    ),
    "WebDatasetArray": (
        lambda **o: fl.from_rows(fl.WebDatasetArray("vault://d/tar", **o)),
        [SAMPLE],
    ),
    "TokenArray": (
        lambda **o: fl.from_rows(fl.TokenArray("vault://d/tokens", 2, dtype="uint8", **o)),
        [[1, 2], [3, 4]],
    ),
}


@pytest.mark.parametrize("name", SOURCES)
def test_every_source_takes_them(name):
    make, expected = SOURCES[name]
    stream = make(storage_options=KEY)
    assert run(stream) == run(pickle.loads(pickle.dumps(stream))) == expected
    with stream.start() as feed:
        next(feed)
        assert "SECRET" not in json.dumps([feed.state_dict(), str(feed.stats()), repr(stream)])
    with pytest.raises(PermissionError):
        make()


def test_tfds_folders_and_parquet_files_take_them():
    local = fl.read_tfds(ROOT / "tests/data/tfds/numbers/1.0.0", "train")
    assert run(fl.read_tfds("vault://numbers", "train", storage_options=KEY)) == run(local)
    parquet = pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pytest.importorskip("pyarrow").table({"n": [1, 2]}), file := io.BytesIO())
    Vault(**KEY).pipe("/d/table", file.getvalue())
    assert run(fl.read_parquet("vault://d/table", storage_options=KEY)) == [{"n": 1}, {"n": 2}]


@pytest.mark.parametrize("layout", [{"num_shards": 2}, {"shard_bytes": 1}])
def test_the_sharded_writer_takes_them(layout):
    prefix = f"vault://out/{next(iter(layout))}"
    with fl.ShardedWriter(prefix, storage_options=KEY, **layout) as writer:
        writer.write_batch({"n": np.arange(2)})
    assert fl.match_filenames_once(f"{prefix}*", storage_options=KEY) == writer.paths
    assert list(fl.infer_features(writer.paths, storage_options=KEY)) == ["n"]


def test_names_stay_plain_and_bring_their_options_to_a_reader():
    assert run(names("vault://d/lines", storage_options=KEY)) == [b"vault://d/lines"]
    with names("vault://d/lines", storage_options=KEY).start() as feed:
        assert plain(fl.TextLineReader().read(feed)) == [b"vault://d/lines:1", b"a"]


def test_each_source_keeps_its_own():
    one, two = (
        fl.read_tfrecords("vault://d/records", storage_options={"key": f"SECRET-{key}"})
        for key in ("ONE", "TWO")
    )
    assert (run(one), run(two)) == ([b"one"], [b"two"])
    both = [
        names("vault://d/records", storage_options=KEY),
        names(write("memory://other", [b"x"])),
    ]
    assert run(fl.concatenate(both).read(fl.TFRecordReader())) == [b"one", b"x"]


def test_errors_do_not_show_them():
    with pytest.raises(PermissionError, match=r"the key \*\*\* is not known") as caught:
        fl.read_tfrecords("vault://d/records", storage_options={"key": "WRONG-SECRET"})
    assert "SECRET" not in "".join(traceback.format_exception(caught.value, limit=0))
    with pytest.raises(TypeError, match=r"storage_options must be a dict, got str$"):
        fl.read_tfrecords("vault://d/records", storage_options="SECRET")
    with pytest.raises(ValueError, match="no_such_option"):
        fl.read_tfrecords("vault://d/records", storage_options={"no_such_option": 1})
    assert "SECRET" not in repr(fl.ops.ReadFile(storage_options=KEY))
