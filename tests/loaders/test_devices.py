"""The copies to a device: on a stand-in whose copies are as late as can be, and on a GPU."""

import contextlib
import ctypes
import pickle
import threading

import numpy as np
import pytest

import feedline as fl

torch = pytest.importorskip("torch")
import feedline.torch  # noqa: E402
from feedline._loaders.devices import Device  # noqa: E402
from feedline.torch import Loader  # noqa: E402

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
MB = 2**20


class LateDevice(Device):
    """The CPU. A copy happens only once something waits for it, and needs pinned memory till then.

    It is its own module of streams, and its own stream.
    """

    has_streams = staticmethod(lambda device: True)

    def __init__(self, device):
        self.module = self.side = self
        self.place = device
        self.pinned, self.staged, self.pins = {}, {}, 0
        self.copies, self.done, self.awaited = [], 0, 0
        self.lock, self.synchronizers = threading.Lock(), set()

    def pin(self, start, size):
        assert start not in self.pinned
        self.pinned[start], self.pins = size, self.pins + 1
        return True

    def unpin(self, start):
        del self.pinned[start]

    def pinned_like(self, tensor):
        staged = torch.empty_like(tensor)
        self.staged[staged.data_ptr()] = staged.nbytes
        return staged

    def copy(self, pinned):
        # It keeps only the address, as a driver does.
        raw = ctypes.c_char * pinned.nbytes
        target = torch.zeros_like(pinned)
        self.copies.append((pinned.data_ptr(), raw, target))
        return target

    def use_on(self, stream, tensor):
        return tensor

    def catch_up(self, count):
        with self.lock:
            for address, raw, target in self.copies[self.done : count]:
                ranges = self.pinned | self.staged
                assert any(0 <= address - start < size for start, size in ranges.items())
                raw.from_address(target.data_ptr()).raw = raw.from_address(address).raw
            self.done = max(self.done, count)

    def set_device(self, device): ...

    def stream(self, stream):
        return contextlib.nullcontext()

    def current_stream(self, device):
        return self

    def wait_event(self, event):
        self.awaited = event.count

    def Event(device):
        class Event:
            def record(self, stream):
                self.count = len(device.copies)

            def synchronize(self):
                device.synchronizers.add(threading.current_thread())
                device.catch_up(self.count)

        return Event()


@pytest.fixture
def late(monkeypatch):
    monkeypatch.setattr(feedline.torch, "Device", LateDevice)


def large_batches(count):
    rows = np.arange(count, dtype=np.float32)[:, None].repeat(MB + 9, 1)
    return fl.from_rows({"large": rows, "small": np.arange(count)}).batch(1)


def test_no_batch_is_overwritten_before_its_copy_and_blocks_are_pinned_once(late):
    loader, batches = Loader(large_batches(40), num_threads=2), []
    for batch in loader:
        assert threading.current_thread() not in loader._streams.synchronizers
        batches.append(batch)
    device = loader._streams
    assert [one["large"].unique().tolist() for one in batches] == [[i] for i in range(40)]
    assert [one["small"].item() for one in batches] == list(range(40))
    assert (device.pinned, max(device.staged.values())) == ({}, 8)
    assert 0 < device.pins < 16


def test_the_step_waits_for_its_own_batch_and_two_are_in_flight(late):
    loader = Loader(large_batches(9))
    for step, batch in enumerate(loader):
        device = loader._streams
        assert device.awaited == 2 * (step + 1)
        assert len(device.copies) - device.done <= 2 * 2
        if step % 3 == 2:
            device.catch_up(device.awaited)
            assert batch["large"][0, -1] == step


def test_a_pass_that_is_left_unpins_all_and_the_loader_can_be_pickled(late):
    loader = Loader(large_batches(9))
    batches = iter(loader)
    next(batches)
    assert loader._streams.pinned
    batches.close()
    assert (loader._streams.pinned, pickle.loads(pickle.dumps(loader))._streams) == ({}, None)


def test_blocks_that_the_core_has_dropped_are_unpinned(late):
    growing = fl.from_rows(range(12)).map(lambda i: np.ones(int(5 * MB * 1.3**i), np.uint8))
    loader = Loader(growing.batch(1), memory_limit=MB)
    assert max(len(loader._streams.pinned) for _ in loader) <= 6 < loader._streams.pins


def test_a_device_that_cannot_pin_blocks_gets_copies(late, monkeypatch):
    monkeypatch.setattr(LateDevice, "pin", lambda *_: False)
    assert [one["large"][0, -1] for one in list(Loader(large_batches(5)))] == list(range(5))


def test_batches_in_flight_count_towards_the_limit(late, monkeypatch):
    counted = []
    monkeypatch.setattr(fl.Feed, "_count_outside", lambda feed, size: counted.append(size // MB))
    list(Loader(large_batches(4)))
    assert counted == [4, 8, 8, 8]


def ends_of(batch):
    return torch.stack([batch["large"].min(), batch["large"].max(), batch["small"][0]])


@needs_cuda
@pytest.mark.parametrize("slow", ["step", "copy"])
def test_on_a_gpu_no_step_sees_another_batch_and_memory_stays_bounded(slow, monkeypatch):
    copy = Device.copy
    if slow == "copy":
        monkeypatch.setattr(Device, "copy", lambda *both: torch.cuda._sleep(10**7) or copy(*both))
    torch.cuda.reset_peak_memory_stats()
    ends = []
    for batch in Loader(large_batches(64), device="cuda"):
        if slow == "step":
            torch.cuda._sleep(10**7)
        ends.append(ends_of(batch))
    assert torch.stack(ends).tolist() == [[i] * 3 for i in range(64)]
    assert slow == "step" or torch.cuda.max_memory_allocated() < 64 * MB


@needs_cuda
def test_on_a_gpu_large_batches_are_copied_from_where_they_were_made(monkeypatch):
    sources, copy = [], Device.copy
    monkeypatch.setattr(
        Device, "copy", lambda self, one: sources.append(one.is_pinned()) or copy(self, one)
    )
    monkeypatch.setattr(Device, "pinned_like", None)
    list(Loader(large_batches(8).select("large"), device="cuda"))
    assert sources == [True] * 8


@needs_cuda
def test_on_a_gpu_loaders_that_run_at_once_share_the_cores_blocks():
    train, validation = (Loader(large_batches(count), device="cuda") for count in (24, 6))
    for step, batch in enumerate(train):
        if step % 4 == 0:
            assert [ends_of(one).tolist() for one in validation] == [[i] * 3 for i in range(6)]
        assert ends_of(batch).tolist() == [step] * 3


@needs_cuda
@pytest.mark.parametrize("size", [0, 3, 5 * MB])
def test_on_a_gpu_each_dtype_arrives_as_on_the_cpu(size):
    from ml_dtypes import bfloat16

    dtypes = bool, np.uint8, np.uint16, np.int32, np.uint64, np.float16, bfloat16, np.float64
    numbers = np.random.default_rng(0).integers(0, 3, (3, size), np.uint8)
    stream = fl.from_rows(tuple(map(numbers.astype, dtypes))).batch(2)
    batches = list(Loader(stream, device="cuda"))
    assert all(one.is_cuda for batch in batches for one in batch)
    torch.testing.assert_close(batches, list(Loader(stream)), check_device=False)


@needs_cuda
def test_on_a_gpu_collated_batches_come_from_workers_that_start_after_cuda():
    def collate(rows):
        grid = torch.arange(2 * MB).view(1024, -1) + rows[0]
        return {"turned": grid.T, "strided": grid[::2, 1::3], "wide": grid[0].expand(5, -1)}

    torch.ones(1, device="cuda")
    stream = fl.from_rows(range(6)).batch(1, collate=collate)
    batches = list(Loader(stream, device="cuda", num_processes=2))
    assert {one.device.type for batch in batches for one in batch.values()} == {"cuda"}
    torch.testing.assert_close(batches, [collate([i]) for i in range(6)], check_device=False)


@needs_cuda
def test_on_a_gpu_a_graph_is_captured_inside_a_pass():
    graph, largest = torch.cuda.CUDAGraph(), []
    for step, batch in enumerate(Loader(large_batches(16), device="cuda")):
        if step == 0:
            given = batch["large"].clone()
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                result = given.max()
        given.copy_(batch["large"])
        graph.replay()
        largest.append(result.item())
    assert largest == list(range(16))
