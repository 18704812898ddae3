"""The lock that keeps threads and ranks from filling a cache at once."""

import threading

import pytest

from feedline import _native


def test_a_lock_waits_for_its_holder_without_the_gil(tmp_path):
    path, entered = str(tmp_path / "lock"), threading.Event()

    def enter():
        with _native.FileLock(path):
            entered.set()

    with _native.FileLock(path):
        (other := threading.Thread(target=enter)).start()
        assert not entered.wait(0.1)
    other.join()
    assert entered.is_set()


def test_an_error_passes_and_leaves_no_file(tmp_path):
    with pytest.raises(KeyError), _native.FileLock(str(tmp_path / "lock")):
        raise KeyError
    assert list(tmp_path.iterdir()) == []


def test_work_goes_on_where_no_lock_can_be_made(tmp_path):
    with _native.FileLock(str(tmp_path / "missing" / "lock")):
        assert list(tmp_path.iterdir()) == []
