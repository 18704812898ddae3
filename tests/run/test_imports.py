"""What is imported when. The time to a job's first batch is mostly that of its imports."""

import pytest
from support import run_python

import feedline as fl

NEEDLESS = {
    *("PIL", "cloudpickle", "difflib", "logging", "pathlib", "socket", "subprocess", "tqdm"),
    *("feedline._state.resuming", "feedline._sources.parquet", "feedline.ops._augment"),
}


def test_a_tfrecord_job_imports_nothing_that_it_does_not_use(tmp_path):
    with fl.TFRecordWriter(tmp_path / "data") as writer:
        writer.write({"image": b"ab"})
    imported = run_python(f"""
import sys, numpy
before = set(sys.modules)
import feedline as fl
records = fl.read_tfrecords({str(tmp_path / "data")!r}, shuffle=True, seed=0)
rows = records.parse_example({{"image": fl.FixedLenFeature([], "string")}})
next(iter(rows.map(fl.ops.DecodeRaw("uint8"), key="image").shuffle(2).batch(1)))
print(*set(sys.modules) - before)
""").split()
    assert "feedline.ops._bytes" in imported
    assert not NEEDLESS.intersection(imported)


@pytest.mark.parametrize("package", ["feedline", "feedline.ops"])
def test_names_that_are_imported_on_demand_act_like_the_others(package):
    run_python(f"""
import {package} as package
assert set(package.__all__) <= set(dir(package))
assert not hasattr(package, "dataclass")
from {package} import *
for name in package.__all__:
    assert globals()[name].__name__.endswith(name)
""")


def test_a_first_state_and_statistics_can_be_had_when_nothing_can_be_imported():
    run_python("""
import sys
import feedline as fl
feed = fl.from_rows(list(range(9))).start()
sys.meta_path = None  # as while Python exits
assert feed.state_dict()["digest"] and str(feed.stats())
""")
