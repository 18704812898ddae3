"""The passes that make ranks, lanes and branches draw apart, though their seeds are equal."""

import collections
from collections.abc import Iterator

from feedline import _native
from feedline._plan import tree
from feedline._plan.node import Node
from feedline._plan.site import Site
from feedline._plan.stage import Role, ValueStage
from feedline._plan.stages.batches import SplitBatches
from feedline._plan.stages.joins import Concatenate, Lanes, Zip, twins_among
from feedline._plan.stages.mix import Mix
from feedline._plan.stages.order import Shard, divides

_LANES, _SHARDS, _SHARED = 1, 2, 3  # what a salt is for


def salt_lanes(root: Site) -> None:
    """All that lies ahead of a shard stays alike in all lanes, or their shards would overlap."""
    for lanes in root.walk():
        for index, lane in enumerate(lanes.inputs) if isinstance(lanes.stage, Lanes) else ():
            salt = _native.derive_seed(_LANES, index)
            for site in tree.descend(lane, lambda one: not divides(one.stage)):
                if divides(site.stage) or not site.inputs:
                    site.element_salts.insert(0, salt)
                    site.seed_salts.insert(0, salt)
                elif isinstance(site.stage, Mix):
                    site.own_salt = _native.derive_seed(site.own_salt, salt)


def salt_shards(root: Site) -> None:
    """Makes the pools and mixes after a shard draw apart from those of the other ranks."""
    salts: dict[Site, int] = {}
    for site in root.walk():
        if isinstance(site.stage, Shard) and divides(site.stage):
            salts[site] = _native.derive_seed(_SHARDS, site.stage.index)
        elif isinstance(site.stage, Zip):  # whose streams must stay in one order
            for first, *others in zip(*map(_last_shards, site.inputs), strict=False):
                salts.update(dict.fromkeys(others, salts[first]))
    for shard, salt in salts.items():
        shard.seed_salts.append(salt)
    for site in root.walk():
        if isinstance(site.stage, Mix | Concatenate) and site.node.traits.sharded:
            for shard in _last_shards(site):
                site.own_salt = _native.derive_seed(site.own_salt, salts[shard])
            for replicated in (one for one in site.inputs if not one.node.traits.sharded):
                _salt_sources(replicated, site.own_salt)


def count_callables(root: Site) -> None:
    """So a stage such as `with_source` can be added, and callables draw as they did."""
    for site in root.walk():
        site.depth = max((one.depth for one in site.inputs), default=0) + site.stage.runs_python()


def fix_draws_that_ranks_share(root: Site) -> None:
    """Ranks must agree on the elements that they divide, though a callable's draws may choose them.

    Whether it draws shows only as it runs, which is too late to ask for a seed.
    """
    for site in root.walk():
        is_division = divides(site.stage) or isinstance(site.stage, SplitBatches)
        for chooser in site.walk() if is_division else ():
            chooses = isinstance(chooser.stage, ValueStage) or chooser.stage.role is Role.SUPPLIER
            if chooses and any(stage.runs_python() for stage in chooser.node.stages()):
                for one in chooser.walk():
                    one.has_fixed_draws = not one.inputs and one.seed_slot is not None


def _last_shards(root: Site) -> Iterator[Site]:
    def goes_below(site: Site) -> bool:
        return site.node.traits.sharded and not divides(site.stage)

    return (site for site in tree.descend(root, goes_below) if divides(site.stage))


def _salt_sources(root: Site, salt: int) -> None:
    for site in root.walk():
        if not site.inputs:
            site.element_salts.append(salt)


def salt_branches(site: Site, salt: int = 0) -> None:
    """Makes the sources in each branch of a mix, a concatenation or a zip draw apart."""
    if not site.inputs and salt:
        site.element_salts.insert(0, salt)
    has_branches = isinstance(site.stage, Mix | Concatenate | Zip)
    for index, branch in enumerate(site.inputs):
        salt_branches(branch, _native.derive_seed(salt, index) if has_branches else salt)


def share_draws_in_zips(root: Site) -> None:
    """Where the branches of a zip are different views of one stream, gives each its elements alike.

    What they do to those still draws apart. So do two branches that are the very same.
    """
    for site in root.walk():
        for (_, first), *others in _shared_in(site) if isinstance(site.stage, Zip) else ():
            for branch, other in others:
                for model, copy in zip(first.walk(), other.walk(), strict=True):
                    copy.element_salts, copy.later_salt = model.element_salts, model.later_salt
                    copy.seed_slot, copy.own_salt = model.seed_slot, model.own_salt
                other.later_salt = _native.derive_seed(other.later_salt or _SHARED, branch)


def _shared_in(zipped: Site) -> list[list[tuple[int, Site]]]:
    """For each last node that some branches have in common and that may draw, its site in each."""
    groups: dict[Node, list[tuple[int, Site]]] = collections.defaultdict(list)
    for branch, chain in enumerate(_chains(zipped)):
        for site in chain:
            groups[site.node].append((branch, site))
    inner = {(len(some), one) for some in groups.values() for one in some[0][1].inputs}
    last = (some for some in groups.values() if (len(some), some[0][1]) not in inner)
    shared = [some for some in last if len(some) > 1 and _may_draw(some[0][1].node)]
    return sorted(shared, key=lambda some: some[0][1].node.depth)


def _chains(zipped: Site) -> Iterator[list[Site]]:
    """The sites of each branch that is no twin, down to a source or a join; in further zips too."""
    twins = twins_among(zipped.node.inputs)
    for index, branch in enumerate(zipped.inputs):
        if index not in twins:
            yield (chain := list(tree.descend(branch, lambda site: len(site.inputs) == 1)))
            yield from _chains(chain[-1]) if isinstance(chain[-1].stage, Zip) else ()


def _may_draw(node: Node) -> bool:
    return node.traits.draws or any(stage.runs_python() for stage in node.stages())
