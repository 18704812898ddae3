"""`split` of a row set: which rows each part has, and the memory that this takes."""

import numpy as np
import pytest
from growth import MB, measures_memory, restart_the_peak, status_mb

import feedline as fl

SIZE = 8_000_000


def test_the_parts_and_their_identities_never_change():
    parts = fl.split(np.arange(200_000), [0.7, 0, 0.3], seed=3)
    parts += fl.split(parts[0][::-2], [0.5, 0.5], seed=3)
    parts.append(parts[2][::3])
    assert [(list(part[:3]), part._identity()) for part in parts] == [
        ([1, 3, 4], "rows chosen by baba3532dc0357fe"),
        ([], "rows chosen by e3b0c44298fc1c14"),
        ([0, 2, 9], "rows chosen by 3d16b1c83335ef48"),
        ([199994, 199988, 199984], "rows chosen by 50ae3e83f96a7579"),
        ([199998, 199996, 199981], "rows chosen by f6295c52df78c0e5"),
        ([0, 11, 24], "rows chosen by 48e5b71f328313dd"),
    ]


@pytest.fixture
def windows(tmp_path):
    with open(tmp_path / "tokens", "wb") as file:
        file.truncate(2 * SIZE)
    return fl.TokenArray(tmp_path / "tokens", 1, dtype="uint16")


@measures_memory
@pytest.mark.parametrize("of_a_part", [False, True])
def test_a_split_takes_eight_bytes_a_row(windows, of_a_part):
    rows = fl.split(windows, [1], seed=0)[0] if of_a_part else windows
    before = restart_the_peak()
    parts = fl.split(rows, [0.999, 0.001], seed=0)
    assert status_mb("VmHWM") - before < 8 * SIZE / MB + 8
    assert sum(map(len, parts)) == SIZE


@measures_memory
def test_feeds_and_lanes_share_the_numbers_of_a_part(windows):
    rows = fl.from_rows(fl.split(windows, [0.999, 0.001], seed=0)[0])
    before = restart_the_peak()
    with fl.lanes(lambda i, n: rows.shard(i, n).batch(8), 32).start(num_threads=2) as feed:
        next(feed)
        feed.state_dict()
    assert status_mb("VmHWM") - before < 4 * SIZE / MB
