"""The life of worker processes: what they share, what they are told, and when they start."""

import os
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from growth import MB, measures_memory, restart_the_peak, status_mb
from support import numbers, run, run_python

import feedline as fl
from feedline._run.processes import FeedWorkers, WorkerPool
from feedline._run.program import Lesson, append_lesson

ONE = {"num_processes": 1}


@pytest.fixture
def program():
    descriptor = os.memfd_create("program")
    yield descriptor
    os.close(descriptor)


def sent(program, value):
    """What a worker would get, and how many bytes went."""
    start = os.fstat(program).st_size
    append_lesson(program, {0: value})
    lesson = Lesson(program, start)
    return lesson.load()[0], lesson.end - start


def children():
    with open(f"/proc/self/task/{os.getpid()}/children") as listing:
        return set(listing.read().split())


def meeting(folder, count):
    """A function that gives its number back once `count` processes have called it.

    A feed works on its first element alone, so 0 does not wait.
    """

    def meet(number):
        (folder / str(os.getpid())).touch()
        time.sleep(0.01)  # or one process would be given many elements at once
        while number > 0 and len(os.listdir(folder)) < count:
            time.sleep(0.002)
        return number

    return meet


def loader_of(stream, **options):
    return pytest.importorskip("feedline.torch", exc_type=ImportError).Loader(stream, **options)


@measures_memory
@pytest.mark.parametrize("kind", ["array", "strided", "strided tensor", "tensor", "bytes"])
def test_workers_share_a_large_data_set_and_sending_copies_nothing(tmp_path, workers, kind):
    data = np.ones((2, 100 * MB), np.uint8)
    if "tensor" in kind:
        data = pytest.importorskip("torch").from_numpy(data)
    if "strided" in kind:
        data = data[:, 1:]
    if kind == "bytes":
        data = [row.tobytes() for row in data]
    meet = meeting(tmp_path, 3)

    def private_mb(number):
        assert all(np.asarray(memoryview(r) if kind == "bytes" else r).min() == 1 for r in data)
        meet(number)
        with open("/proc/self/smaps_rollup") as lines:
            return sum(int(line.split()[1]) for line in lines if line.startswith("Private")) // 1024

    before = restart_the_peak()
    assert max(run(workers(numbers(8).map(private_mb)), num_processes=3)[1:]) < 60
    assert status_mb("VmHWM") - before < 60


def test_arrays_arrive_as_they_were(program):
    grid = np.arange(24.0).reshape(2, 3, 4)
    arrays = [
        *(grid, grid.T, grid[::-1, 1:, ::2], np.broadcast_to(grid, (2, 2, 3, 4))),
        *(np.array(3), np.zeros((0, 2)), np.array(["a", "bc"]), np.array([None, 1])),
        *(np.arange(3).astype("M8[s]"), np.ones(3, "i1,>f4").view(np.recarray)),
        *(np.ma.masked_equal([1, 2], 2), np.arange(3 * MB).reshape(1, -1, 3)[..., :2]),
        np.arange(9)[::2],
    ]
    got, _ = sent(program, arrays)
    for copy, array in zip(got, arrays, strict=True):
        assert (type(copy), copy.dtype, copy.shape) == (type(array), array.dtype, array.shape)
        assert np.array_equal(copy, array)
        assert copy.flags.writeable == array.flags.writeable
    assert got[1].flags.f_contiguous
    assert got[10].mask.tolist() == [False, True]


@pytest.fixture
def npy(tmp_path):
    np.save(tmp_path / "a b.npy", np.arange(MB).reshape(-1, 64))
    return tmp_path / "a b.npy"


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_any_view_of_a_memory_map_goes_by_its_file(program, npy, mode):
    mapped = np.load(npy, mmap_mode=mode)
    views = [mapped, mapped[999:], np.asarray(mapped)[::-3, 5:].T, mapped.view(np.uint8)]
    views.append(np.memmap(npy, np.int64, mode, offset=128 + 80_000))
    got, size = sent(program, views)
    assert size < MB // 10
    assert all(type(a) is type(b) and np.array_equal(a, b) for a, b in zip(got, views, strict=True))
    if mode == "r+":
        got[0][0, 0] = 7
        assert mapped[0, 0] == 0


def test_a_tensor_on_a_memory_map_goes_by_its_file(program, npy):
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(np.load(npy, mmap_mode="r+"))
    got, size = sent(program, [tensor, tensor.T])
    assert size < MB // 10
    assert torch.equal(got[0], tensor)
    assert torch.equal(got[1], tensor.T)


@pytest.mark.parametrize("why", ["copy on write", "deleted", "replaced"])
def test_a_memory_map_is_copied_if_its_file_differs(program, npy, why):
    mapped = np.load(npy, mmap_mode="c" if why == "copy on write" else "r")
    if why == "copy on write":
        mapped[0] = -1
    else:
        npy.unlink()
    if why == "replaced":
        np.save(npy, np.zeros_like(mapped))
    assert np.array_equal(sent(program, mapped)[0], mapped)


def test_workers_read_a_memory_map(npy, workers):
    mapped = np.load(npy, mmap_mode="r")
    assert run(workers(numbers(3).map(lambda i: mapped[i, 1])), **ONE) == [1, 65, 129]


def test_a_lesson_that_cannot_be_pickled_changes_nothing(program):
    _, size = sent(program, "first")
    with pytest.raises(TypeError, match="pickle"):
        append_lesson(program, {1: [bytes(MB), threading.Lock()]})
    assert os.fstat(program).st_size == size
    assert sent(program, "second")[0] == "second"


def test_nothing_starts_until_a_task_is_taught_and_only_tasks_keep_it_alive():
    before = children()
    workers = FeedWorkers(WorkerPool(), 2)
    task = workers.reserve()
    with pytest.raises(TypeError, match="pickle"):
        workers.teach({task: threading.Lock()})
    assert children() == before
    workers.teach({task: None})
    assert len(children() - before) == 1
    del task
    assert children() == before


def test_workers_are_forked_as_the_work_needs_them(tmp_path, workers):
    def siblings(_):
        with open(f"/proc/{os.getppid()}/task/{os.getppid()}/children") as listing:
            return len(listing.read().split())

    assert run(workers(numbers(1).map(siblings)), num_processes=32) == [1]
    meet = meeting(tmp_path, 3)
    assert max(run(workers(numbers(99).map(meet, siblings)), num_processes=3)) == 3


def test_each_pass_has_the_data_set_as_it_is_then_and_imports_nothing_again(tmp_path, monkeypatch):
    (tmp_path / "epochal.py").write_text("""
import os
IMPORTER = os.getpid()
class Data:
    epoch = 0
    def __len__(self): return 2
    def __getitem__(self, _): return self.epoch, IMPORTER
""")
    monkeypatch.syspath_prepend(tmp_path)
    data = __import__("epochal").Data()
    loader = loader_of(fl.from_rows(data), num_processes=2)
    seen = []
    for data.epoch in range(3):
        seen += [tuple(map(int, row)) for row in loader]
    importer = seen[0][1]
    assert seen == [(epoch, importer) for epoch in (0, 0, 1, 1, 2, 2)]
    assert importer != os.getpid()
    del loader
    assert not os.path.exists(f"/proc/{importer}")


def test_a_loader_without_python_starts_no_process():
    before = children()
    loader = loader_of(numbers(3))
    assert len(list(loader)) == 3
    assert children() == before


def test_feeds_can_share_an_interpreter_at_once(workers):
    with workers(numbers(999).map(lambda x: -x)).start(**ONE) as feed:
        assert run(workers(numbers(3).map(lambda x: 2 * x)), **ONE) == [0, 2, 4]
        assert sum(feed) == -sum(range(999))


def test_a_forked_child_leaves_its_parent_s_workers_alone():
    run_python("""
        import os, sys
        import feedline as fl
        from feedline._run.processes import WorkerPool

        stream = fl.from_rows(list(range(9999))).map(lambda x: 1)
        stream._workers = WorkerPool()
        feed = stream.start(num_processes=2)
        next(feed)
        if (child := os.fork()) == 0:
            sys.exit(int(9999 - sum(stream.start(num_processes=1))))
        assert os.waitpid(child, 0)[1] == 0
        assert sum(feed) == 9998
    """)


def test_a_file_that_unpickling_opens_has_a_position_for_each_worker(tmp_path, workers):
    (path := tmp_path / "data").write_bytes(bytes(range(40)))
    (tmp_path / "met").mkdir()
    meet = meeting(tmp_path / "met", 2)

    class Opened:
        def __reduce__(self):
            return open, (path, "rb", 0)

    def read(number, file=Opened()):  # noqa: B008
        file.seek(number)
        meet(number)
        return file.read(1)[0]

    assert run(workers(numbers(40).map(read)), num_processes=2) == list(range(40))


@pytest.mark.parametrize("make", [socket.socketpair, lambda: threading.Timer(99, int).start()])
def test_each_worker_unpickles_what_has_a_connection_or_a_thread(workers, make):
    class Live:
        def __reduce__(self):
            return (lambda: (os.getpid(), make())), ()

    live = Live()
    assert run(workers(numbers(1).map(lambda _: live[0] == os.getpid())), **ONE) == [True]


def test_each_feed_has_the_folder_and_environment_of_its_start(tmp_path, monkeypatch, workers):
    stream = numbers(1).map(lambda _: (os.path.exists("here"), "FEEDLINE_MARK" in os.environ))
    assert list(map(bool, run(workers(stream), **ONE)[0])) == [False, False]
    (tmp_path / "here").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FEEDLINE_MARK", "")
    assert list(map(bool, run(workers(stream), **ONE)[0])) == [True, True]


def test_libraries_settings_are_carried_over_without_importing_them():
    pytest.importorskip("torch")
    run_python("""
        import sys
        import torch
        from PIL import Image, ImageFile
        import feedline as fl

        Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES = None, True
        torch.set_default_dtype(torch.float64)

        def imported_at_loading(_):
            assert Image.MAX_IMAGE_PIXELS is None and ImageFile.LOAD_TRUNCATED_IMAGES
            return torch.ones(1).element_size()

        def imported_late(_):
            assert not {"torch", "PIL.Image"} & set(sys.modules)
            import torch
            from PIL import Image, ImageFile
            assert Image.MAX_IMAGE_PIXELS is None and ImageFile.LOAD_TRUNCATED_IMAGES
            return torch.ones(1).element_size()

        for check in (imported_at_loading, imported_late):
            assert list(fl.from_rows([0]).map(check).start(num_processes=1)) == [8]
    """)


@pytest.mark.parametrize(
    ("option", "code", "fails", "said"),
    [
        ("-b", "b'' == ''", False, "BytesWarning"),
        ("-bb", "b'' == ''", True, "BytesWarning"),
        ("-Werror", "warnings.warn('') or 0", True, "UserWarning"),
    ],
)
def test_the_interpreter_s_warning_options_hold_in_workers(option, code, fails, said):
    source = (
        "import warnings, feedline as fl\n"
        f"list(fl.from_rows([0]).map(lambda _: {code}).start(num_processes=1))"
    )
    done = subprocess.run([sys.executable, option, "-c", source], capture_output=True, text=True)
    assert (done.returncode != 0, said in done.stderr) == (fails, True)
    assert "ResourceWarning" not in done.stderr
