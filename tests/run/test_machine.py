"""What the operating system can do to a feed."""

import errno
import gzip
import os
import signal
import subprocess
import sys
import threading

import pytest
from support import framed, header, masked_crc, run, run_python, until_error, write

import feedline as fl
from feedline._run import resources

RECORDS = [i.to_bytes(4, "little") * 246 for i in range(20_000)]  # 1000 bytes each, when framed


@pytest.fixture
def running(tmp_path):
    with fl.read_tfrecords(write(tmp_path / "a", RECORDS), num_epochs=2).start(
        num_threads=1
    ) as feed:
        assert next(feed) == RECORDS[0]
        yield feed


def test_a_file_deleted_while_it_is_read(tmp_path, running):
    os.remove(tmp_path / "a")
    assert [next(running) for _ in RECORDS[1:]] == RECORDS[1:]
    rest = []
    try:  # the next epoch's file may have been opened already
        rest.extend(running)
    except fl.errors.NotFoundError as error:
        rest.append(error.path)
    assert rest in (RECORDS, [str(tmp_path / "a")])


def test_a_file_replaced_while_it_is_read(tmp_path, running):
    write(tmp_path / "a", [b"new"])
    assert list(running) in (RECORDS[1:] + RECORDS, [*RECORDS[1:], b"new"])


def test_a_file_cut_between_records_while_it_is_read(tmp_path, running):
    os.truncate(tmp_path / "a", 15_000_000)
    assert [next(running) for _ in range(1, 15_000)] == RECORDS[1:15_000]
    with pytest.raises(
        fl.errors.DataLossError, match=r"record 15000.* cut short while it was read"
    ):
        next(running)


def test_no_permission(tmp_path):
    os.chmod(write(tmp_path / "a", [b"x"]), 0)
    os.chmod(tmp_path, 0o555)
    printed = run_python(
        """
        import os, feedline as fl
        if os.getuid() == 0:
            os.setuid(65534)
        for use in (lambda: list(fl.read_tfrecords("a")), lambda: fl.TFRecordWriter("b")):
            try:
                use()
            except PermissionError as error:
                print(isinstance(error, fl.errors.Error), error)
        """,
        cwd=tmp_path,
    )
    assert printed.splitlines() == [
        f"True {name}: cannot open the file: Permission denied" for name in "ab"
    ]


def test_no_descriptor_left(tmp_path):
    printed = run_python(
        """
        import resource, sys, feedline as fl
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
        try:
            list(fl.read_tfrecords(sys.argv[1]))
        except fl.errors.ResourceExhaustedError as error:
            print(error)
        """,
        write(tmp_path / "a", [b"x"]),
    )
    assert printed == f"{tmp_path / 'a'}: cannot open the file: Too many open files\n"


def test_a_full_disk_leaves_the_old_file(tmp_path):
    with pytest.raises(fl.errors.ResourceExhaustedError, match="/dev/full") as caught:
        write("/dev/full", RECORDS)
    assert caught.value.errno == errno.ENOSPC
    printed = run_python(
        """
        import resource, sys, feedline as fl
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        writer = fl.TFRecordWriter(sys.argv[1])
        for use in (lambda: writer.write(bytes(500_000)), writer.close):
            try:
                use()
            except fl.errors.Error as error:
                print(error)
        """,
        write(tmp_path / "a", [b"old"]),
    )
    assert "File too large" in printed
    assert "an earlier write failed" in printed
    assert run(fl.read_tfrecords(tmp_path / "*")) == [b"old"]
    assert os.listdir(tmp_path) == ["a"]


def test_a_kill_during_a_write_leaves_the_old_file(tmp_path):
    program = """
import os, sys, feedline as fl
writer = fl.TFRecordWriter(sys.argv[1])
writer.write(bytes(500_000))
os.kill(os.getpid(), 9)
"""
    done = subprocess.run([sys.executable, "-c", program, write(tmp_path / "a", [b"old"])])
    assert done.returncode == -signal.SIGKILL
    assert run(fl.read_tfrecords(tmp_path / "*")) == [b"old"]


def test_many_shards_under_few_descriptors(tmp_path):
    for shard in range(20_000):
        (tmp_path / f"{shard:05}").write_bytes(framed(b"%d" % shard))
    run_python(
        """
        import resource, feedline as fl
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        for stream in (
            fl.read_tfrecords("*", shuffle=True),
            fl.slice_input_producer(fl.TFRecordArray("*", cache_dir="/proc/none"), num_epochs=1),
        ):
            assert sorted(map(int, stream.start(num_threads=16))) == list(range(20_000))
        """,
        cwd=tmp_path,
    )


@pytest.mark.parametrize("name", [b"a b", b"[x]*?", "データ".encode(), b"\xff\xfe", b"-\n"])
def test_odd_names(tmp_path, name):
    path = os.fsdecode(os.fsencode(tmp_path) + b"/" + name)
    write(path, [b"x", b"y"])
    for files in (path, os.fsencode(path), tmp_path / "*"):
        assert run(fl.read_tfrecords(files)) == list(fl.TFRecordArray(files)) == [b"x", b"y"]
    with fl.read_tfrecords(path).start() as feed:
        assert run(fl.read_tfrecords(path), state=feed.state_dict()) == [b"x", b"y"]
    _, error = until_error(fl.read_tfrecords(path).parse_example())
    assert error.path == path
    assert str(error).isprintable()


def test_named_pipes_that_are_filled_in_turn(tmp_path):
    pipes = [tmp_path / "a", tmp_path / "b"]
    for pipe in pipes:
        os.mkfifo(pipe)

    def fill():
        write(pipes[0], RECORDS[:500])
        pipes[1].write_bytes(gzip.compress(framed(b"last")))

    threading.Thread(target=fill, daemon=True).start()
    assert run(fl.read_tfrecords(pipes).map(bytes), num_threads=1) == [*RECORDS[:500], b"last"]


def test_a_silent_pipe_neither_holds_back_a_record_nor_a_close(tmp_path):
    os.mkfifo(tmp_path / "a")
    with fl.read_tfrecords(tmp_path / "a").start() as feed, open(tmp_path / "a", "wb", 0) as pipe:
        for record in RECORDS[:5]:
            pipe.write(framed(record))
            assert feed.get(timeout=20) == record
        feed.close()
        with pytest.raises(BrokenPipeError):
            pipe.write(b"x")


def test_offsets_beyond_four_gigabytes(tmp_path):
    write(tmp_path / "one", [bytes(1 << 26)])
    footer = (tmp_path / "one").read_bytes()[-4:]
    with open(tmp_path / "a", "wb") as file:  # sparse, so it takes no room
        for _ in range(65):
            file.write(header(1 << 26))
            file.seek(1 << 26, os.SEEK_CUR)
            file.write(footer)
        file.write(framed(b"far") + header(1) + b"x" + masked_crc(b"y"))
    assert fl.TFRecordArray(tmp_path / "a")[65] == b"far"
    records, error = until_error(fl.read_tfrecords(tmp_path / "a").skip(65))
    assert (records, error.offset) == ([b"far"], 65 * (2**26 + 16) + 19)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/pod/job",
            {
                "pod/cpu.max": "250000 100000",
                "pod/job/cpu.max": "max 100000",
                "pod/job/memory.max": "123456789",
            },
        ),
        (
            "4:cpu,cpuacct:/docker/x\n3:memory:/docker/x",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "300000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "123456789",
            },
        ),
    ],
)
def test_a_container_s_limits(tmp_path, monkeypatch, membership, files):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64))
    assert (resources.usable_cpus(), resources.usable_memory()) == (3, 123456789)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    assert resources.default_memory_limit() == 123456789 // 4
    with fl.slice_input_producer([1]).start() as feed:
        assert feed.stats().num_threads == 1


def test_a_child_of_a_callable_can_be_ended():
    def start_and_end(_):
        child = subprocess.Popen(["sleep", "30"])
        child.terminate()
        return child.wait()

    for stream in (
        fl.slice_input_producer([1], num_epochs=1).map(start_and_end),
        fl.from_generator(lambda: map(start_and_end, [1])).skip_errors(),
    ):
        assert list(stream) == [-15]
