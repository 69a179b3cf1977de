"""The classic flow shop, with the makespan for its cost and no further terms, as a `Problem`."""

from typing import Any

import numpy as np

from secateur import Incremental, Permutation, Problem
from secateur.problems.flowshop import data, johnson, one_machine, pair_paths, pairs, partial
from secateur.problems.flowshop.heuristic import heuristic
from secateur.toolkit import built_in

BOUNDS = ("auto", "one-machine", "johnson", "both")


def from_both_ends(times: np.ndarray, bound: str, branching: str, **fields: Any) -> Problem:
    """Build the problem, with these further fields."""
    choose = partial.BRANCHING[branching]
    shop = data.build(times, with_johnson=bound in ("johnson", "both"))
    for table in shop:
        if isinstance(table, np.ndarray):
            table.flags.writeable = False  # the tables must go on agreeing with each other
    jobs, stages = shop.times.shape
    branch, bounds = one_machine.screen(shop, choose), one_machine.bounder(shop)
    scratch = max(stages, pair_paths.PAIRS), pair_paths.dtype_of(shop)
    extend, prepare = partial.extender(stages), None
    if bound == "auto":
        count = pair_paths.PAIRS * pairs.pay(shop)
        branch, bounds = pairs.before(shop, branch, count), pairs.floored(bounds, count)
        prepare = pairs.prepare if count else pairs.prepare_none
    elif bound in ("johnson", "both"):
        bounds, scratch = johnson.bounds, (johnson.scratch_size(shop), pair_paths.dtype_of(shop))
    if bound == "both" and pairs.fit(shop):
        bounds, prepare = pairs.for_children(shop, extend), pairs.prepare_all
    if bound == "johnson":
        branch, bounds = johnson.screen(choose), johnson.screened_bounds
    return built_in(
        Permutation(jobs),
        data=shop,
        cost=partial.makespan,
        incremental=Incremental(
            state=(len(shop.start), shop.start.dtype),
            root=partial.root,
            extend=extend,
            branch=branch,
            bounds=bounds,
            screened=bound != "both",
            part=johnson.part if bound == "both" else None,
            parts=johnson.parts(shop) if bound == "both" else 0,
            prepare=prepare,
            any_prefix=True,
            tree="ends",
            dial=partial.NOTCHES if branching == "adaptive" else 0,
        ),
        heuristic=heuristic(shop),
        overall_bound=overall_bound,
        scratch=scratch,
        **fields,
    )


def overall_bound(shop: data.Shop) -> int:
    """Bound the makespan by the busiest machine (Taillard, 1993), and by the longest job.

    Every other job comes before that one on the first machine, or after it on the last.
    """
    times = shop.times
    heads, tails = times.cumsum(axis=1) - times, times[:, ::-1].cumsum(axis=1)[:, ::-1] - times
    by_machine = heads.min(axis=0) + times.sum(axis=0) + tails.min(axis=0)
    ends = np.minimum(times[:, 0], times[:, -1])
    return int(max(by_machine.max(), (times.sum(axis=1) - ends).max() + ends.sum()))
