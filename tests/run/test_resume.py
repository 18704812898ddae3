import copy
import json
import shutil

import numpy as np
import pytest
from chains import SOURCES, STAGES, jitter, random_chain
from support import ID, ROOT, assert_resumes, flip, numbers, run, write, write_shards

import feedline as fl
from feedline.errors import FailedPreconditionError

SIZES = [13, 0, 7, 1, 20]
SAVED_STATES = ROOT / "tests" / "data" / "states"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_shards(tmp_path_factory.mktemp("shards"), SIZES)


def state_after(stream, steps):
    with stream.start() as feed:
        for _ in range(steps):
            next(feed)
        return feed.state_dict()


@pytest.mark.parametrize("stage", STAGES)
def test_each_stage_from_its_own_saved_position(tmp_path, stage):
    # A position is saved once in 512 elements; between those a resume only counts elements.
    source = SOURCES["cycled"](write_shards(tmp_path, [1300, 0, 700, 1, 1000]))
    assert assert_resumes(STAGES[stage](source, 7).batch(97, ragged="tokens"), every=3)


@pytest.mark.parametrize("seed", range(30))
def test_random_chains(files, seed):
    assert assert_resumes(random_chain(seed, files), every=3)


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("pool", [1, 3, 40])
def test_large_records_and_a_pool(tmp_path, compression, pool):
    records = [[bytes([10 * file + i]) * 270_000 for i in range(2 + file)] for file in range(4)]
    files = [write(tmp_path / str(i), some, compression) for i, some in enumerate(records)]
    stream = fl.read_tfrecords(files, num_epochs=4, shuffle=True, seed=0, cycle_length=2)
    assert len(assert_resumes(stream.shuffle(pool).map(lambda record: record[0]), every=2)) == 56


@pytest.mark.parametrize(
    "reader",
    [fl.TextLineReader(1), fl.FixedLengthRecordReader(3, 2, 1, 2), fl.WholeFileReader()],
    ids=repr,
)
def test_the_other_readers(tmp_path, reader):
    for name in "abc":
        (tmp_path / name).write_bytes(
            b"\xef\xbb\xbf" + b"".join(b"%04d\r\n" % i for i in range(900)) + b"end"
        )
    names = fl.string_input_producer(tmp_path / "*", num_epochs=2, seed=0)
    assert assert_resumes(names.read(reader, cycle_length=2, with_origin=True).batch(500))


def test_damage_is_skipped_the_same_way_again(tmp_path):
    files = write_shards(tmp_path, [900, 900])
    for offset in (5, 9000, 9500, 30_000):
        flip(files[0], offset)
    (tmp_path / "shard-001").write_bytes((tmp_path / "shard-001").read_bytes()[:-9000])
    stream = fl.read_tfrecords(files, num_epochs=2, cycle_length=2).parse_example(ID).skip_errors()
    assert assert_resumes(stream.batch(100))


def test_a_drawn_seed_is_saved():
    stream = fl.mix([numbers(30, shuffle=True), numbers(30)]).random_map(jitter).shuffle(5)
    assert assert_resumes(stream)


def test_a_state_does_not_grow_with_the_pool_or_the_run():
    def size(pool, steps):
        stream = numbers(10**6, shuffle=True, seed=0).shuffle(pool).batch(1000)
        return len(json.dumps(state_after(stream, steps)))

    assert size(50_000, 700) < size(10, 1) + 30


def test_a_resume_rereads_about_nine_pools():
    stream = numbers(10**6, seed=0).shuffle(1000).batch(500).take(1002)  # nothing to read ahead
    with stream.start(state=state_after(stream, 1001)) as feed:
        next(feed)
        assert 8000 <= feed.stats().steps[0].elements <= 9500


@pytest.mark.parametrize(
    "thin_out",
    [
        lambda s: s.skip(50_000),
        lambda s: s.shard(0, 20_000),
        lambda s: s.filter(lambda x: x >= 50_000),
    ],
)
def test_a_resume_does_not_replay_what_was_passed_over(thin_out):
    seen = []
    stream = thin_out(numbers(100_000).filter(lambda x: seen.append(x) or True)).batch(4)
    state = state_after(stream, 1)
    seen.clear()
    with stream.start(state=state) as feed:
        next(feed)
    assert min(seen) > 45_000


def test_a_state_loads_in_another_folder(files, tmp_path):
    stream = fl.read_tfrecords(files)
    moved = fl.read_tfrecords([shutil.copy(file, tmp_path) for file in files])
    assert str(tmp_path.parent) not in json.dumps(state_after(stream, 5))
    assert run(moved, state=state_after(stream, 5)) == run(stream)[5:]


def test_a_state_of_other_stages_or_files_is_refused(tmp_path):
    files = write_shards(tmp_path, [3, 3, 3])
    stream = fl.read_tfrecords(files, seed=0).shuffle(4)
    state = state_after(stream, 2)
    for other, words in [
        (stream.batch(2), r"batch\(2.* was added"),
        (
            fl.read_tfrecords(files, seed=0).shuffle(5),
            r"shuffle\(4\) where this one's have shuffle\(5\)",
        ),
        (fl.read_tfrecords(files, seed=1).shuffle(4), "seed=0.*seed=1"),
        (stream.from_epoch(2), "from_epoch=2"),
        (fl.read_tfrecords(files[:2], seed=0).shuffle(4), "3 files, and this one reads 2"),
        (fl.read_tfrecords(files[::-1], seed=0).shuffle(4), "'shard-002' differs"),
    ]:
        with pytest.raises(FailedPreconditionError, match=words):
            other.start(state=state)
    write(files[1], [b"changed"])
    with pytest.raises(FailedPreconditionError, match="'shard-001' differs"):
        stream.start(state=state)


def test_a_damaged_or_newer_state_is_refused():
    state = state_after(numbers(9), 2)
    for key in state:
        for damaged in ({**state, key: None}, {k: v for k, v in state.items() if k != key}):
            with pytest.raises(FailedPreconditionError, match="damaged"):
                numbers(9).start(state=damaged)
    moved_on = copy.deepcopy(state)
    moved_on["position"]["passed"] += 1
    with pytest.raises(FailedPreconditionError, match="damaged"):
        numbers(9).start(state=moved_on)
    with pytest.raises(FailedPreconditionError, match=r"version 4.*upgrade"):
        numbers(9).start(state={**state, "version": 4})
    with pytest.raises(TypeError, match="state must be"):
        numbers(9).start(state=json.dumps(state))


def test_a_generator_that_ends_early_on_replay_is_refused():
    state = state_after(fl.from_generator(lambda: range(900)), 800)
    with pytest.raises(FailedPreconditionError, match="ends before"):
        run(fl.from_generator(lambda: range(300)), state=state)


def test_a_queue_has_no_state():
    with (
        fl.from_queue(fl.FIFOQueue(1, "int64")).start() as feed,
        pytest.raises(FailedPreconditionError, match="queue"),
    ):
        feed.state_dict()


def fixture_streams(folder):
    """The streams whose states are kept. Their recipes must never change."""
    files = write_shards(folder, [1300, 0, 700, 1, 1000])
    streams = {name: make(files) for name, make in SOURCES.items() if name != "generator"}
    streams |= {name: stage(streams["cycled"], 7) for name, stage in STAGES.items()}
    streams["generator"] = fl.from_generator(lambda: ({"id": i} for i in range(900)), seed=0)
    streams["unseeded"] = fl.slice_input_producer({"id": np.arange(900)}).shuffle(9)
    return {name: stream.map(lambda row: row["id"]).batch(5) for name, stream in streams.items()}


@pytest.mark.parametrize(
    "saved", sorted(SAVED_STATES.glob("version-*.json")), ids=lambda path: path.name
)
def test_states_of_every_version_still_resume(tmp_path, saved):
    streams = fixture_streams(tmp_path)
    for name, case in json.loads(saved.read_text()).items():
        with streams[name].start(state=case["state"]) as feed:
            assert [next(feed).tolist() for _ in case["next"]] == case["next"], name
