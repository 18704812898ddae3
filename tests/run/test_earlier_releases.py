"""What earlier releases saved goes on with the output that they gave."""

import json
import pickle

import pytest
import released
import released_kinds as kinds
from support import ROOT, plain

FIXTURES = [
    json.loads(path.read_text()) for path in (ROOT / "tests/data/states").glob("long-*.json")
]
KINDS = [json.loads(path.read_text()) for path in (ROOT / "tests/data/states").glob("kinds-*.json")]


def cases(section, releases=FIXTURES):
    found = [(name, case) for fixtures in releases for name, case in fixtures[section].items()]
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
def test_a_loader_finishes_its_pass_and_then_follows_today_s_rules(name, case):
    loader, today = (released.PlainLoader(released.loader_stream()) for _ in range(2))
    loader.load_state_dict(case["state"])
    loader = pickle.loads(pickle.dumps(loader))
    assert [plain(batch) for batch in loader] == case["next"][0]
    today.set_epoch(case["state"]["epoch"] + 1)
    loader.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    assert released.three_passes(loader) == released.three_passes(today)


@pytest.fixture
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("_in_own_folder")
class TestEveryKind:
    @staticmethod
    def assert_goes_on(stream, case, **options):
        """Also from the state in today's format that the resumed feed gives."""
        assert kinds.following(stream, case["state"], **options) == case["next"]
        again = kinds.state_after(stream, 0, state=case["state"], **options)
        assert kinds.following(stream, again, **{**options, "strict": True}) == case["next"]

    @cases("threads", KINDS)
    def test_on_threads(self, name, case):
        self.assert_goes_on(kinds.ON_THREADS[name](), case)

    @cases("processes", KINDS)
    def test_with_processes(self, name, case):
        self.assert_goes_on(kinds.WITH_PROCESSES[name](), case, **kinds.IN_PROCESSES)

    @cases("changed", KINDS)
    def test_under_a_changed_plan(self, name, case):
        self.assert_goes_on(kinds.CHANGED_PLANS[name](True), case, strict=False)

    @cases("after a change", KINDS)
    def test_saved_after_a_change_of_plan(self, name, case):
        self.assert_goes_on(kinds.CHANGED_PLANS[name](True), case)

    @cases("loaders", KINDS)
    def test_a_loader_finishes_its_pass(self, name, case):
        loader = released.PlainLoader(kinds.LOADERS[name]())
        loader.load_state_dict(case["state"])
        assert kinds.summary(loader) == case["next"]


def test_an_endless_run_starts_anew_under_today_s_rules_and_then_goes_on():
    loader = released.PlainLoader(kinds.LOADERS["endless"]())
    loader.load_state_dict(KINDS[0]["loaders"]["endless"]["state"])
    list(loader)
    rows = [row for one in released.three_passes(loader) for batch in one for row in batch]
    assert sorted(rows[:90]) == list(range(90))
