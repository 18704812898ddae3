"""Past a limit the refusal is quick and small; below it, memory stays in proportion."""

import gzip

import pytest
from growth import measures_memory
from support import header, run_python, write

pytestmark = measures_memory

PRELUDE = """
import resource, numpy as np, feedline as fl

def status(field):
    return next(int(line.split()[1]) << 10 for line in open("/proc/self/status") if field in line)

def allow(megabytes):
    resource.setrlimit(resource.RLIMIT_DATA, (status("VmData") + (megabytes << 20),) * 2)

before = status("VmHWM")
"""


def refusal(expression, folder):
    """The error of an expression that may take only 100 MB."""
    handler = "except fl.errors.Error as error:\n print(type(error).__name__, error)"
    program = f"allow(100)\ntry:\n {expression}\n{handler}"
    return run_python(PRELUDE + program, cwd=folder)


def growth_mb(statements, folder):
    return int(
        run_python(f"{PRELUDE}{statements}\nprint((status('VmHWM') - before) >> 20)", cwd=folder)
    )


@pytest.mark.parametrize(
    ("start", "words"),
    [
        (
            header(2**34),
            "ResourceExhaustedError bomb, record 0, offset 0: the record has 17179869184",
        ),
        (b"", "DataLossError bomb, record 0"),
    ],
)
def test_a_gzip_bomb(tmp_path, start, words):
    (tmp_path / "bomb").write_bytes(gzip.compress(start) + gzip.compress(bytes(2**24)) * 1024)
    assert words in refusal("fl.read_tfrecords('bomb').start(num_threads=1).get()", tmp_path)


@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
def test_a_length_that_the_file_does_not_hold(tmp_path, wrap):
    (tmp_path / "a").write_bytes(wrap(header(2**31) + bytes(10**6)))
    assert "cut short" in refusal("fl.read_tfrecords('a').start(num_threads=1).get()", tmp_path)


def test_a_declared_tensor_size(tmp_path):
    tensor = b"\x08\x01\x12\x09\x12\x07\x08" + b"\x80" * 5 + b"\x01"  # 2**35 floats, none listed
    assert "at most 1073741824 bytes" in refusal(f"fl.ops.DecodeTensor()({tensor!r})", tmp_path)


def test_nested_groups(tmp_path):
    assert "nest more than 100" in refusal(r"fl.parse_single_example(b'\x1b' * 10**6)", tmp_path)


def test_running_out_of_memory_is_an_error(tmp_path):
    stream = "fl.slice_input_producer([[1]]).map(fl.ops.PadOrTrim(10**9)).batch(2)"
    assert "out of memory" in refusal(f"{stream}.start(num_threads=1).get()", tmp_path)
    assert "out of memory" in refusal("fl.ops.PadOrTrim(10**9)([1])", tmp_path)


def test_a_pool_shares_repeated_bytes(tmp_path):
    windows = """
frames = lambda n: {"frames": [bytes([i]) * 10**5 for i in range(50)]}
rows = fl.slice_input_producer([0]).map(frames, fl.ops.Window(9)).unbatch().shuffle(500)
all(rows.take(2000).start(num_threads=2, memory_limit=200 << 20))
"""
    assert growth_mb(windows, tmp_path) < 250  # 500 windows are 500 MB, of 50 MB of frames
    same = "big = bytes(10**5); all(fl.from_generator(lambda: [big] * 5000).shuffle(5000))"
    assert growth_mb(same, tmp_path) < 30


def test_a_pooled_row_does_not_keep_its_parent(tmp_path):
    write(tmp_path / "a", [{"large": bytes(10**6), "steps/name": ["x"], "steps/n": [1]}] * 4)
    rows = """
parents = fl.read_tfrecords("a", num_epochs=150).parse_example()
all(parents.unbatch(only="steps/name").shuffle(600).start(num_threads=2))
"""
    assert growth_mb(rows, tmp_path) < 60
