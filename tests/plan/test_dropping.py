"""What `skip_errors` may drop, and when a stream that drops everything gives up."""

import errno
import logging

import fsspec
import pytest
from support import ID, assert_resumes, numbers, run, run_python, until_error, write

import feedline as fl


@pytest.fixture(autouse=True)
def _quiet(caplog):
    caplog.set_level(logging.ERROR, "feedline")


def wrapped(cause):
    error = RuntimeError("a library's own error")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        ImportError("decoder"),
        ConnectionResetError(),
        TimeoutError(),
        PermissionError(),
        OSError(errno.EMFILE, "Too many open files"),
        OSError(errno.EIO, "Input/output error"),
        wrapped(ConnectionRefusedError()),
    ],
    ids=repr,
)
def test_trouble_with_the_machine_is_not_skipped(error):
    def fail(_):
        raise error

    assert until_error(numbers(3).map(fail).skip_errors(None))[1] is error


@pytest.mark.parametrize(
    "error", [OSError("cannot identify image"), FileNotFoundError(), KeyError()], ids=repr
)
def test_a_fault_of_the_data_is(error):
    def fail(number):
        if number:
            raise error
        return number

    assert until_error(numbers(3).map(fail).skip_errors(None)) == ([0], None)


READERS = {
    "stream": fl.read_tfrecords,
    "array": lambda files: fl.slice_input_producer(fl.TFRecordArray(files), num_epochs=1),
    "op": lambda files: fl.string_input_producer(files, num_epochs=1).map(fl.ops.ReadFile()),
}


@pytest.mark.parametrize("failure", [ConnectionError, PermissionError, NotImplementedError])
@pytest.mark.parametrize("reader", READERS)
def test_a_failing_server_loses_no_file(tmp_path, monkeypatch, reader, failure):
    stream = READERS[reader](write(f"memory://{tmp_path.name}/a", [b"x"] * 3))

    def cat_file(*arguments, **options):
        raise failure("down")

    monkeypatch.setenv("FEEDLINE_RETRY_SECONDS", "0")
    monkeypatch.setattr(type(fsspec.filesystem("memory")), "cat_file", cat_file)
    assert "down" in str(until_error(stream.skip_errors(None))[1])


def test_running_out_of_descriptors_loses_no_file(tmp_path):
    program = """
        import resource, sys, feedline as fl
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
        try:
            list(fl.read_tfrecords(sys.argv[1]).skip_errors())
        except fl.errors.ResourceExhaustedError as error:
            print(error)
        """
    assert "Too many open files" in run_python(program, write(tmp_path / "a", [b"x"]))


def with_bad(path, sound, bad, num_epochs):
    records = [{"id": i} for i in range(sound)] + [b"\xff"] * bad
    return fl.read_tfrecords(write(path, records), num_epochs=num_epochs, seed=0).parse_example(ID)


def test_the_limit_is_for_each_epoch_of_each_source(tmp_path):
    small, large = with_bad(tmp_path / "a", 2, 2, 90), with_bad(tmp_path / "b", 500, 2, 1)
    both = fl.mix([small, large], stop="all")
    assert len(run(small.skip_errors(2))) == 180
    assert len(run(both.shuffle(5).skip_errors(2))) == 680
    assert len(run(small.batch(1).skip_errors(2))) == 180
    delivered, error = until_error(small.skip_errors(1))
    assert (len(delivered), error.record) == (2, 3)


def test_the_count_of_an_epoch_survives_a_resume():
    stream = numbers(3000, num_epochs=2).map(lambda x: 1 // int(x % 1000 != 500)).skip_errors(2)
    with stream.start() as feed:
        for _ in range(2300):
            next(feed)
        rest, error = until_error(stream, state=feed.state_dict())
    assert (len(rest), type(error)) == (198, ZeroDivisionError)


def test_skipped_rows_resume(tmp_path):
    assert assert_resumes(with_bad(tmp_path / "a", 700, 3, 3).skip_errors(3).shuffle(9).batch(100))


def never(_):
    return False


@pytest.mark.parametrize(
    "make",
    [
        lambda s: s.filter(never),
        lambda s: s.shuffle(50).filter(never),
        lambda s: s.flat_map(lambda _: []),
        lambda s: fl.mix([s, s], [1, 20]).filter(never),
        lambda s: numbers(40, num_epochs=None).shard(1, 4).filter(never),
        lambda s: s.map(lambda _: 1 // 0).skip_errors(None),
    ],
)
def test_a_stream_that_is_sure_to_stay_barren_raises(make):
    _, error = until_error(make(numbers(40, num_epochs=None, shuffle=True, seed=0)))
    assert "a whole epoch gave no element" in str(error)


def test_a_stream_that_only_seems_barren_raises_at_the_stated_number():
    empty_rows = fl.slice_input_producer({"t": [[]] * 9}, seed=0).shard(0, 2)
    assert "2000000 elements in a row" in str(until_error(empty_rows.unbatch())[1])


def test_barren_epochs_are_no_error_where_epochs_differ(tmp_path):
    files = [write(tmp_path / f"class-{label}", [{"id": label}] * 600) for label in range(4)]
    shard = fl.read_tfrecords(files, shuffle=True, seed=0, num_epochs=None, shard=(0, 4))
    assert len(run(shard.parse_example(ID).filter(lambda row: row["id"] == 0).take(5000))) == 5000
    drawn = numbers(3, num_epochs=None, seed=0).random_map(lambda _, rng: rng.random())
    assert len(run(drawn.filter(lambda x: x < 5e-4).take(10))) == 10
    rare = fl.mix([numbers(1, num_epochs=None), numbers(2, num_epochs=None)], [3000, 1], seed=0)
    assert len(run(rare.filter(bool).take(5))) == 5


def test_an_endless_stream_that_ends_in_take_has_a_length():
    endless = fl.slice_input_producer({"t": [[1, 2]]})
    for stream in endless.pack("t", 4), endless.filter(len), endless.skip_errors().batch(2):
        assert len(stream.take(10)) == len(run(stream.take(10))) == 10
