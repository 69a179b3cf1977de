"""The flow shop as a `Problem`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from secateur import Incremental, Permutation, Problem
from secateur.problems.arguments import check_lists, names
from secateur.problems.decimals import fitted, scaled
from secateur.problems.flowshop import data, johnson, one_machine, pairs, partial
from secateur.problems.flowshop.heuristic import heuristic
from secateur.problems.flowshop.report import ScheduleReport
from secateur.toolkit import LeftOut, built_in, counted, one_of
from secateur.toolkit.tables import Roles, described, frame_grid, is_frame, read_times

BOUNDS = ("auto", "one-machine", "johnson", "both")


def flowshop(
    times: Any,
    *,
    bound: str = "auto",
    branching: str = "adaptive",
    labels: Sequence[Any] | None = None,
    machines: Sequence[Any] | None = None,
    columns: Mapping[str, str] | None = None,
    ignore: Sequence[str] | None = None,
    name: str = "",
) -> Problem:
    """Build a permutation flow shop: the problem of ordering jobs for the least makespan.

    Parameters
    ----------
    times
        Numbers from zero up, with a row for each job and a column for each machine, in the order
        that jobs pass the machines. Decimals are exact. Computed ones, such as 40 / 60, are
        rounded by at most 1e-9, relative, and the name says so. A DataFrame is read like a
        spreadsheet: it gives the names, and its totals are left out.
    bound
        `one-machine` is the cheapest. `auto` adds the two-machine bound on a few pairs of machines
        where a sample shows that it pays, and is the fastest on most instances. `johnson` adds it
        on all pairs, for every child: fewer nodes, each far dearer. `both` lets the first choose
        the end and screen the children, and the second sees only the survivors.
    branching
        Where the next job is fixed: `forward`, `alternating` between front and back, or `adaptive`,
        at the end that promises the smaller tree.
    labels, machines
        A name for each job, and for each machine. By default they are numbered from 1.
    columns, ignore
        For a DataFrame: the roles of columns by their headings, and what to leave out. See `read`.
    name
        What to call the instance in messages.

    Raises
    ------
    InputError
        If a time is negative, if there are more than 2,000 jobs or 200 machines, or
        if a makespan could reach 2**62 units of the last decimal.
    """
    one_of("bound", bound, BOUNDS)
    choose = partial.BRANCHING[one_of("branching", branching, partial.BRANCHING)]
    check_lists(labels=labels, machines=machines)
    account: list[str] = []
    left_out: list[LeftOut] = []
    roles = Roles.of(columns, ignore)
    if is_frame(times):
        grid = roles.apply(frame_grid("times", times))
        times, job_names, machine_names, account, left_out = read_times(grid)
        labels = job_names if labels is None else labels
        machines = machine_names if machines is None else machines
    else:
        roles.check_none("an array")
    (exact,) = fitted(data.fits, scaled("times", times))
    shop = data.build(data.checked_times(exact), with_johnson=bound in ("johnson", "both"))
    for table in shop:
        if isinstance(table, np.ndarray):
            table.flags.writeable = False  # the tables must go on agreeing with each other
    jobs, stages = shop.times.shape
    branch, bounds = one_machine.screen(shop, choose), one_machine.bounder(shop)
    scratch = max(stages, pairs.PAIRS), pairs.dtype_of(shop)
    prepare = None
    if bound == "auto":
        count = pairs.PAIRS * pairs.pay(shop)
        branch, bounds = pairs.before(shop, branch, count), pairs.floored(bounds, count)
        prepare = pairs.prepare if count else pairs.prepare_none
    elif bound in ("johnson", "both"):
        bounds, scratch = johnson.bounds, (johnson.scratch_size(shop), np.int64)
    if bound == "johnson":
        branch, bounds = johnson.screen(choose), johnson.screened_bounds
    size = f"flow shop, {counted(jobs, 'job')} x {counted(stages, 'machine')}"
    return built_in(
        Permutation(jobs),
        data=shop,
        cost=partial.makespan,
        incremental=Incremental(
            state=(len(shop.start), shop.start.dtype),
            root=partial.root,
            extend=partial.extender(stages),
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
        scratch=scratch,
        labels=range(1, jobs + 1) if labels is None else labels,
        left_out=tuple(left_out),
        name=described(f"{name}: {size}" if name else size, account + exact.account("times")),
        decimals=exact.decimals,
        report=ScheduleReport(shop.times, names("machines", machines, stages)),
        is_rounded=bool(exact.rounded_to),
    )
