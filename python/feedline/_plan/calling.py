"""The pass that tells each callable what follows it. It changes no output, only its cost."""

import itertools

from feedline import _native
from feedline._plan import tree
from feedline._plan.site import Site
from feedline._plan.stages.order import Shuffle, Slice


def plan_calls(root: Site) -> None:
    if root.node.traits.collated:
        root.form = _native.Form.as_given
    for site in tree.descend(root):
        for later, earlier in itertools.pairwise([site, *reversed(site.late)]):
            _tell(earlier, later)
        for one in site.inputs:
            _tell(one, site.late[0] if site.late else site)
            one.leaves_call_open &= not site.late


def _tell(earlier: Site, later: Site) -> None:
    earlier.form = later.stage.form_of_input(later.form)
    # These move only handles, so the work ahead of them is still to be done after them.
    passes_call = isinstance(later.stage, Shuffle | Slice) and later.leaves_call_open
    is_awaited = passes_call or later.stage.starts_with_call()
    earlier.leaves_call_open = is_awaited and earlier.later_salt is None
