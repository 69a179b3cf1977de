"""The flow shop as a `Problem`."""

from collections.abc import Mapping, Sequence
from typing import Any

from secateur import InputError, Problem
from secateur.problems.arguments import names
from secateur.problems.decimals import scaled
from secateur.problems.flowshop import classic, data
from secateur.problems.flowshop.arguments import gathered
from secateur.problems.flowshop.classic import BOUNDS as BOUNDS
from secateur.problems.flowshop.partial import BRANCHING
from secateur.problems.flowshop.report import ScheduleReport
from secateur.problems.flowshop.states.model import by_states
from secateur.problems.flowshop.terms import OBJECTIVES as OBJECTIVES
from secateur.problems.flowshop.terms import terms_of
from secateur.toolkit import counted, one_of
from secateur.toolkit.tables import (
    Guess,
    Roles,
    calendar,
    described,
)


def flowshop(
    times: Any,
    *,
    objective: str | None = None,
    releases: Any = None,
    dues: Any = None,
    weights: Any = None,
    quantities: Any = None,
    skipped: Any = None,
    changeovers: Any = None,
    no_wait: bool = False,
    begin: Any = None,
    bound: str = "auto",
    branching: str = "adaptive",
    labels: Sequence[Any] | None = None,
    machines: Sequence[Any] | None = None,
    columns: Mapping[str, str] | None = None,
    ignore: Sequence[str] | None = None,
    name: str = "",
) -> Problem:
    """Build a permutation flow shop: the problem of finding one order of jobs for all machines.

    Parameters
    ----------
    times
        Numbers from zero up, with a row for each job and a column for each machine, in the order
        that jobs pass the machines. Decimals are exact. Computed ones, such as 40 / 60, are
        rounded by at most 1e-9, relative, and the name says so. A DataFrame is read like a
        spreadsheet: it gives the names and the terms of each job, and its totals are left out.
    objective
        `makespan`, `flow-time`, `tardiness`, `late-jobs` or `max-lateness`. By default it is the
        total tardiness if there are due times, and else the makespan.
    releases, dues
        For each job, when it may start and when it should end. None is no due time. Numbers are
        in the unit of `times`; durations, and with `begin` dates, will do too. A Series or a
        mapping, here and below, is matched with the jobs by name.
    weights
        For each job, what its flow time, its lateness or its being late is multiplied by.
    quantities
        For each job, its pieces. The times are then those of one piece, and lots are not split.
    skipped
        True if jobs pass by the machines where their time is 0, or a table of flags like `times`.
        By default a job waits its turn there, except in a DataFrame.
    changeovers
        A matrix of the time that a machine needs between the job of a row and the job of a column,
        for all machines. Or a mapping from the names of machines to such matrices.
    no_wait
        True if a job that has started may never wait for a machine.
    begin
        When work begins, such as `2027-01-04 08:00`. All times are then minutes, and the schedule
        is shown in dates and times of day.
    bound
        For the makespan with no further terms, as is `branching`. `one-machine` is the cheapest.
        `auto` adds the two-machine bound on a few pairs of machines where a sample shows that it
        pays, and is the fastest on most instances. `johnson` adds it on all pairs, for every child:
        fewer nodes, each far dearer. `both` lets the first choose the end and screen the children,
        and the second sees only the survivors.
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
        if a cost could outgrow 64 bits in units of the last decimal.
    """
    one_of("bound", bound, BOUNDS)
    one_of("branching", branching, BRANCHING)
    begin = None if begin is None else calendar.Begin.of(begin)
    given = {"releases": releases, "dues": dues, "weights": weights, "quantities": quantities}
    given |= {
        "skipped": skipped,
        "changeovers": changeovers,
        "labels": labels,
        "machines": machines,
    }
    shop = gathered(times, given, Roles.of(columns, ignore), objective, begin)
    exact, account = scaled("times", shop.pop("times")), shop.pop("account", [])
    jobs, stages = exact.whole.shape
    data.check_size(jobs, stages)
    machines, labels = (
        names("machines", shop.pop("machines", None), stages),
        shop.pop("labels", None),
    )
    left_out = tuple(shop.pop("left_out", ()))
    terms = terms_of(exact, machines, objective=objective, no_wait=no_wait, **shop)
    size = f"flow shop, {counted(jobs, 'job')} x {counted(stages, 'machine')}"
    fields = {
        "labels": range(1, jobs + 1) if labels is None else labels,
        "left_out": left_out,
        "name": described(f"{name}: {size}" if name else size, account + terms.in_words()),
        "guesses": tuple(remark for remark in account if isinstance(remark, Guess)),
        "decimals": terms.decimals,
        "report": ScheduleReport(terms, machines, begin),
        "is_rounded": terms.is_rounded,
    }
    if terms.is_plain:
        return classic.from_both_ends(terms.times, bound, branching, **fields)
    if (bound, branching) != ("auto", "adaptive"):
        raise InputError(
            "bound and branching are for the makespan without releases, changeovers, no-wait or "
            "jobs that pass each other; leave them out"
        )
    return by_states(terms, **fields)
