"""The trainer's feed, which only receives."""

import atexit
import copy
import weakref
from typing import Any

import ray

from feedline import _native
from feedline._base import arguments as check
from feedline._plan.builder import MeterLabel
from feedline._plan.padding import native_pad_values
from feedline._plan.passes import lanes_at_the_end, lower
from feedline._plan.site import Site
from feedline._plan.stage import Role
from feedline._run import resources
from feedline._run.actors.actor import Order, Position
from feedline._run.actors.division import Division, Team
from feedline._run.actors.hiring import Hiring
from feedline._run.actors.member import Member
from feedline._run.actors.receiver import Receiver
from feedline._run.actors.shipping import Shipment
from feedline._run.actors.stats import joined_stats, repeated_work
from feedline._run.feed import Feed
from feedline._run.launch import Launcher, Run
from feedline._run.processes import WorkerPool
from feedline._run.stats import FeedStats
from feedline._state import lanes
from feedline._state.fingerprint import Fingerprint
from feedline.ray import Workers

_live_feeds: "weakref.WeakSet[Feed]" = weakref.WeakSet()


class ActorFeed(Feed):
    """Half of `memory_limit` is for what it holds, and half for what is on its way."""

    def __init__(self, workers: Workers, threads: int | None, *arguments: Any) -> None:
        self._workers, self._threads = workers, threads
        super().__init__(*arguments)

    def _launch(self, run: Run, launcher: Launcher, lent: WorkerPool | None) -> None:
        if not all(node.traits.has_state for node in run.node.walk()):
            raise ValueError("a stream from a queue cannot run on workers: the queue is here")
        root, seed_count = lower(run.node, run.rules)
        self._run = run._replace(seeds=_with_all_drawn(run, root, seed_count))
        self._data = Fingerprint(run.node)
        division = Division.of(root, run.rules, self._workers.count)
        self._repeated = repeated_work(root, division)
        half = (self._options.memory_limit or resources.default_memory_limit()) // 2 or 1
        self._receiver = Receiver(self._teams(root, division, Hiring(self._workers, lent)), half)
        self._stop = weakref.finalize(self, self._receiver.stop)
        try:
            start = self._receiver.start()
        except BaseException:
            self._stop()
            raise
        self._python = receive = self._receiver.receive
        runtime = _native.Runtime(1, self._options.prefetch, half, None, False, None, None)
        setup = _native.StageSetup(runtime, runtime.add_meter(), 0, False, None, False)
        value, side = division.padding or (None, "right")
        padding = None if value is None else native_pad_values(value), _native.PadSide[side]
        last = _native.received_stage(setup, receive, start, *padding)
        self._labels = [MeterLabel("the workers", Role.SUPPLIER, False)]
        self._start_threads(runtime, last, None)
        _live_feeds.add(self)

    def _teams(self, root: Site, division: Division, hiring: Hiring) -> list[list[Member]]:
        shipment, data = ray.put(Shipment.of(self._run)), self._data.saved()
        options = self._options._replace(num_threads=self._threads or hiring.cpus_of_each())
        shares_cores = self._threads is None

        def members(team: Team) -> list[Member]:
            position = _position_of(team, root, self._run.position)
            orders = (
                Order(options, team.lanes, position, turn, team.size - 1, shares_cores, data)
                for turn in range(team.size)
            )
            return [Member(hiring, shipment, order, order.ahead == 0) for order in orders]

        return list(map(members, division.teams))

    def _position(self) -> Position:
        position: Position = super()._position()["input"]
        return position

    def stats(self) -> FeedStats:
        teams = [list(filter(None, map(Member.stats, team))) for team in self._receiver.teams]
        return joined_stats(super().stats(), teams, self._repeated)

    def close(self) -> None:
        self._stop()
        super().close()


def _with_all_drawn(run: Run, root: Site, count: int) -> list[int | None]:
    """Every actor must have the same."""
    seeds = [*run.seeds, *[None] * count][:count]
    for site in (one for some in root.walk() for one in (some, *some.late)):
        if site.seed_slot is not None:
            seeds[site.seed_slot] = check.seed_or_random(seeds[site.seed_slot])
    return seeds


def _position_of(team: Team, root: Site, position: Position | None) -> Position | None:
    if position is None or team.lanes == slice(None):
        return position
    site = lanes_at_the_end(root)
    assert site
    lanes.keep_lanes(position := copy.deepcopy(position), site.stage.own(site.share)[team.lanes])  # type: ignore[attr-defined]
    return position


@atexit.register
def _close_ahead_of_ray() -> None:
    for feed in list(_live_feeds):
        feed.close()
