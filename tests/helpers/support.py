"""Small files, comparisons and subprocesses for the tests."""

import hashlib
import json
import struct
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import feedline as fl

ROOT = Path(__file__).resolve().parents[2]
GOLDEN = ROOT / "tests" / "data" / "golden"
REAL = ROOT.parent / "shared" / "reference" / "real"
CONTAINERS = REAL.parent / "containers"
ID = {"id": fl.FixedLenFeature([], "int64")}


def masked_crc(data):
    """CRC-32C bit by bit, so that it shares nothing with the code under test."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def header(length):
    return struct.pack("<Q", length) + masked_crc(struct.pack("<Q", length))


def framed(*payloads):
    return b"".join(header(len(one)) + one + masked_crc(one) for one in payloads)


def write(path, records, compression=None):
    with fl.TFRecordWriter(path, compression) as writer:
        for record in records:
            writer.write(record)
    return str(path)


def write_shards(folder, sizes, compression=None):
    """Files of Examples with consecutive ids, each with up to four tokens."""
    ids = iter(range(sum(sizes)))
    return [
        write(
            Path(folder) / f"shard-{number:03}",
            [
                {"id": i, "tokens": np.full(i % 5, i)}
                for _, i in zip(range(size), ids, strict=False)
            ],
            compression,
        )
        for number, size in enumerate(sizes)
    ]


def flip(path, offset, bit=0):
    data = bytearray(Path(path).read_bytes())
    data[offset] ^= 1 << bit
    Path(path).write_bytes(data)


def numbers(count, **options):
    """0 to count - 1, by default once and in order."""
    return fl.slice_input_producer(
        np.arange(count), **{"num_epochs": 1, "shuffle": False, **options}
    )


def plain(value):
    """Lists, dicts and numbers, which `==` compares whole."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, fl.Ragged):
        return value.to_list()
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def run(stream, **options):
    with stream.start(**options) as feed:
        return [plain(element) for element in feed]


def until_error(stream, **options):
    """What a stream gives, and the error that ends it, if one does."""
    elements = []
    try:
        with stream.start(**options) as feed:
            for element in feed:
                elements.append(plain(element))
    except Exception as error:
        return elements, error
    return elements, None


def assert_resumes(stream, every=1, **options):
    """Restores the state of every step, and of every restored feed, and compares the rest."""
    with stream.start(num_threads=2, **options) as feed:
        states, expected = [feed.state_dict()], []
        for element in feed:
            expected.append(plain(element))
            states.append(feed.state_dict())
        assert feed.state_dict() == states[-1]
    for step in range(0, len(states), every):
        with stream.start(
            state=json.loads(json.dumps(states[step])), num_threads=3, **options
        ) as feed:
            assert feed.state_dict() == states[step]
            rest = []
            for element in feed:
                rest.append(plain(element))
                if len(rest) == 1:
                    assert feed.state_dict() == states[step + 1]
        assert rest == expected[step:], f"after {step} elements"
    return expected


def assert_resumes_on_any_ranks(make_lane, lanes=4, steps=3):
    """Goes on with another number of ranks every few steps, and compares with a single run."""
    sizes = [lanes, 1, 2, lanes, 2]
    stream = fl.lanes(make_lane, lanes).take(steps * len(sizes))
    expected, batches, state = run(stream), [], None
    for size in sizes:
        shares, states = [], []
        for rank in range(size):
            with stream.split_batches(rank, size).start(state=state) as feed:
                shares.append([plain(next(feed)) for _ in range(steps)])
                states.append(json.loads(json.dumps(feed.state_dict())))
        state = fl.merge_states(states)
        for step in zip(*shares, strict=True):
            batches.append({key: [row for one in step for row in one[key]] for key in step[0]})
    assert batches == expected
    return batches


def run_python(source, *arguments, timeout=120, **options):
    """Runs a program that must end cleanly, and returns what it printed."""
    command = [sys.executable, "-c", textwrap.dedent(source), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def oracle_digest(records):
    """The hash that the manifest of the real containers gives for their values."""

    def encoded(value):
        if isinstance(value, str | bytes):
            data = value.encode() if isinstance(value, str) else value
            return b"B" + struct.pack("<Q", len(data)) + data
        if isinstance(value, float):
            return b"F" + struct.pack("<d", value)
        if isinstance(value, int):
            return b"I" + struct.pack("<q", value)
        if isinstance(value, dict):
            items = [encoded(key) + encoded(value[key]) for key in sorted(value, key=str.encode)]
            return b"D" + struct.pack("<Q", len(items)) + b"".join(items)
        return b"L" + struct.pack("<Q", len(value)) + b"".join(map(encoded, value))

    return hashlib.sha256(b"".join(encoded(plain(one)) for one in records)).hexdigest()


def real_container(name):
    """The path of a real file, and what its own library read in it. Skips if it is not here."""
    if not CONTAINERS.exists():
        pytest.skip("needs the real files")
    items = json.loads((CONTAINERS / "manifest.json").read_text())["items"]
    (entry,) = (file for item in items for file in item["files"] if file["file"] == name)
    return CONTAINERS / name, entry["oracle"]
