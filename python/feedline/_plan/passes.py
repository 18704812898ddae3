"""From a recipe to its physical tree."""

from collections.abc import Sequence

from feedline._plan import calling, pairing, salting, text_checks, tree
from feedline._plan.callables import overlap
from feedline._plan.node import Node
from feedline._plan.normal_form import normal_form
from feedline._plan.rules import Rules
from feedline._plan.site import Share, Site
from feedline._plan.stages.batches import Batch, Bucket, SplitBatches
from feedline._plan.stages.filters import SkipErrors
from feedline._plan.stages.joins import Lanes, Zip
from feedline._plan.stages.maps import Map
from feedline._plan.stages.mix import Mix
from feedline._plan.stages.order import Shard, Shuffle, Slice, is_run
from feedline._plan.stages.reading import Reading
from feedline._plan.stages.steps import MixUp, Steps

_MOST_DEPTH = 250
_SOURCES_IN_A_LANE = 2**16


def require_sane_depth(node: Node) -> None:
    if node.depth > _MOST_DEPTH:
        raise ValueError(
            f"a stream may have {_MOST_DEPTH} stages in a row, and this one has {node.depth}. "
            "Give all the functions to one map, or all the streams to one mix"
        )


def lower(
    node: Node, rules: Rules, gauged: Sequence[int] = (), lanes: slice = slice(None)
) -> tuple[Site, int]:
    """Gives the tree, and how many seeds it draws.

    Args:
        gauged: Places in `node.walk()`.
        lanes: The part of this rank's `lanes_at_the_end` that it is to have.
    """
    require_sane_depth(node)
    root = Site.of(node)
    sites = list(root.walk())
    for number, place in enumerate(gauged):
        sites[place].gauge = number
    unseeded = [site for site in sites if site.stage.draws_seed(site.node.traits)]
    for slot, site in enumerate(unseeded):
        site.seed_slot = slot
    for rewrite in rules.passes:
        rewrite(root)
    if lanes != slice(None) and (last := lanes_at_the_end(root)):
        last.inputs, last.lanes_passed_over = last.inputs[lanes], lanes.start
    calling.plan_calls(root)
    return root, len(unseeded)


def lanes_at_the_end(root: Site) -> Site | None:
    """Those that only `take` and `skip` follow, so that each part of them can run by itself."""
    while is_run(root.stage):
        root = root.inputs[0]
    return root if isinstance(root.stage, Lanes) else None


def number_last_lanes(root: Site) -> None:
    """Makes each one's position the same whichever others run beside it, also on one rank."""
    while is_run(root.stage) or isinstance(root.stage, Steps):
        root = root.inputs[0]
    if isinstance(root.stage, Lanes):
        _number_sources(root)


def _number_sources(lanes: Site) -> None:
    for number, lane in enumerate(lanes.inputs):
        lane.first_source = number * _SOURCES_IN_A_LANE


def cut_batches_early(root: Site) -> None:
    """Moves `split_batches` into the batch or the lanes, so other ranks' rows cost nothing."""
    for split in tree.descend(root):
        if not isinstance(split.stage, SplitBatches):
            continue
        site = split.inputs[0]
        while isinstance(site.stage, Slice | Shuffle | MixUp):
            site = site.inputs[0]
        if isinstance(site.stage, Lanes):
            _number_sources(site)
        elif not isinstance(site.stage, Batch) or site.stage.dynamic_pad:
            return  # with padding, every rank must pad to the longest row of all
        site.share = Share(split.stage.index, split.stage.count)
        return split.give_way()


def tell_inputs(root: Site) -> None:
    """Tells each site what follows it."""
    for site in tree.descend(root):
        for one in site.inputs:
            one.is_tolerant = site.is_tolerant or isinstance(site.stage, SkipErrors)
            one.gives_names = site.gives_names or isinstance(site.stage, Reading)
            # Otherwise there would be a thread for each stream. A live one may wait for good.
            is_one_of_many = site.shares_thread or len(site.node.inputs) > 1
            one.shares_thread = is_one_of_many and not one.node.traits.live


def count_shards(root: Site) -> None:
    """Tells each source how many shards will take its rows in turn."""
    for site in tree.descend(root):
        keeps_turns = site.node.traits.has_origins and not isinstance(site.stage, _REORDERING)
        for one in site.inputs if keeps_turns else ():
            one.shards = site.shards * (site.stage.count if isinstance(site.stage, Shard) else 1)


_REORDERING = Shuffle | Mix | Zip


def put_off_past_buckets(root: Site) -> None:
    """Lets the last maps ahead of a bucket wait for the batch, if they leave its key alone.

    Not ahead of a `skip_errors`, where a failure would cost a batch in place of an element.
    """
    for site in tree.descend(root):
        while isinstance(site.stage, Bucket) and not site.is_tolerant:
            (last,) = site.inputs
            if not _can_wait(last, site.stage.key):
                break
            site.late.insert(0, last)
            site.inputs = last.inputs


def _can_wait(site: Site, key: str) -> bool:
    """Two callables stay together, since what passes between them need not be fit for a pool."""
    if not isinstance(site.stage, Steps) or overlap(site.stage.keys_touched(), [key]):
        return False
    (before,) = site.inputs
    is_joined = site.stage.starts_with_call() and before.stage.ends_with_call()
    return not is_joined or _can_wait(before, key)


def cut_buckets_of_media_early(root: Site) -> None:
    """Moves `split_batches` into buckets that have put off decoding sound or video.

    A rank then pads to the longest of its own rows, since only decoding gives the others' lengths.
    """
    for split in tree.descend(root):
        if not isinstance(split.stage, SplitBatches):
            continue
        site = split.inputs[0]
        while isinstance(site.stage, Slice):
            site = site.inputs[0]
        if any(isinstance(late.stage, Map) and late.stage.decodes_media() for late in site.late):
            site.share = Share(split.stage.index, split.stage.count)
            split.give_way()
        return


def drop_other_lanes(root: Site) -> None:
    for site in tree.descend(root):
        if isinstance(site.stage, Lanes):
            site.inputs = [site.inputs[lane] for lane in site.stage.own(site.share)]


TODAY = Rules(
    version=3,
    normal_form=normal_form,
    passes=(
        salting.count_callables,
        salting.fix_draws_that_ranks_share,
        cut_batches_early,
        number_last_lanes,
        tell_inputs,
        count_shards,
        pairing.pair_zips,
        salting.salt_lanes,
        salting.salt_branches,
        salting.salt_shards,
        salting.share_draws_in_zips,
        put_off_past_buckets,
        cut_buckets_of_media_early,
        drop_other_lanes,
        text_checks.leave_utf8_to_json,
    ),
)
