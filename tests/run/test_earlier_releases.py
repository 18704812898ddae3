"""What earlier releases saved goes on with the output that they gave."""

import base64
import json
import pickle

import pytest
import released
from support import ROOT, plain

FIXTURES = [
    json.loads(path.read_text()) for path in (ROOT / "tests/data/states").glob("long-*.json")
]


def cases(section):
    found = [(name, case) for fixtures in FIXTURES for name, case in fixtures[section].items()]
    return pytest.mark.parametrize(("name", "case"), found, ids=[name for name, _ in found])


@pytest.fixture(scope="module")
def streams(tmp_path_factory):
    return released.long_streams(tmp_path_factory.mktemp("shards"))


@cases("streams")
def test_a_feed_keeps_its_rules_through_further_saves(streams, name, case):
    state, got = case["state"], []
    for _ in range(4):
        with streams[name].start(state=state) as feed:
            got += [plain(next(feed)) for _ in range(released.RECORDED // 4)]
            state = json.loads(json.dumps(feed.state_dict()))
    assert got == case["next"]


@cases("loaders")
def test_a_loader_keeps_its_rules_in_later_epochs(name, case):
    state, got = case["state"], []
    for _ in range(3):
        loader = released.PlainLoader(released.loader_stream())
        loader.load_state_dict(state)
        loader = pickle.loads(pickle.dumps(loader))
        got.append([plain(batch) for batch in loader])
        state = json.loads(json.dumps(loader.state_dict()))
    assert got == case["next"]


@cases("pickles")
def test_pickles_load(tmp_path, monkeypatch, name, case):
    monkeypatch.chdir(tmp_path)
    released.picklable_objects()  # for their files
    value = pickle.loads(base64.b64decode(case["pickle"]))
    assert released.contents(name, value) == case["contents"]
