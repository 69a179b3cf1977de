"""Refuses rows that do not stand for one job or one item."""

import re
from collections.abc import Callable

from secateur.tables import evidence, roles, words
from secateur.tables.grid import Column, Grid, text_of
from secateur.tables.totals import statistic_of

_KEYS = 12  # first columns, among which a list of operations has its jobs and steps
_STEPS = evidence.STATIONS | {"seq", "sequence", "resource", "activity", "task", "department"}
_OF_STEPS = _STEPS | words.NUMBER | words.NAME | {"work"}
_FOOTER = 3  # rows at most
_LIMITS = words.CAPACITY | {"shift", "available", "availability", "limit", "schicht"}
_ABOUT_LIMITS = _LIMITS | {"length", "time", "per", "machine", "max", *words.UNITS}


def check_no_parameters(grid: Grid, noun: str, is_stray: Callable[[str], bool]) -> None:
    """Refuse a row like `Setup,10,15` or `Machines,1,2`, which describes the columns."""
    if grid.names is None or grid.has_given_names:
        return
    for row, name in enumerate(grid.names.cells):
        if not isinstance(name, str):
            continue
        if evidence.names_parameter(name) or (is_stray(name) and not _may_be_total(name)):
            cause = (
                "seems to state a limit, a setup or the like, which is not supported; to solve "
                f"without, give {roles.ignoring([name])}, or rename it if it is {noun}"
            )
            raise grid.error_at(row, None, cause)


def _may_be_total(name: str) -> bool:
    return statistic_of(name) is not None or words.mentions(name, words.TOTAL)


def _is_timed(column: Column) -> bool:
    role = column.role or evidence.of_shop(column.heading)
    has_unit = words.unit_of(column.heading) in words.TIME_UNITS.values()
    return role == "machine" or (not role and (has_unit or evidence.speaks_of_time(column.heading)))


def check_no_operations(grid: Grid) -> None:
    """Refuse a row for each operation, which would be taken for a job of its own."""
    named = [c for c in grid.columns if words.heads_names(c.heading)]
    jobs = [c for c in named if words.mentions(c.heading, words.JOB)]
    machines = [c for c in named if words.mentions(c.heading, words.MACHINE)]
    is_list = bool(jobs and machines) and jobs != machines
    keys = [c for c in grid.columns[:_KEYS] if repeats(c) and c.role != "machine"]
    times = [c for c in grid.columns if not c.is_text and _is_timed(c)]
    for job in (c for c in keys if c in named or c.is_text or c.is_index):
        for step in (c for c in grid.columns[:_KEYS] if c is not job and c.role != "machine"):
            is_step = words.mentions(step.heading, _STEPS) and words.says(step.heading, _OF_STEPS)
            is_crossed = step in keys and step.is_text and len(times) == 1
            if is_step or is_crossed:
                pairs = {*zip(job.cells, step.cells, strict=True)}
                is_list |= len(pairs) == len(grid.lines) and (is_crossed or len(times) < 4)
    if is_list:
        raise grid.error(
            "this lists operations, which is not supported; give a row to each job and a column "
            "to each machine"
        )


def repeats(column: Column) -> bool:
    """Whether a column's values come at least one and a half times each, on average."""
    return 3 * len({*column.cells}) <= 2 * len(column.cells)


def check_no_footer(grid: Grid, noun: str) -> None:
    """Refuse last rows that are set apart, or named, like `Shift length,480,480`."""
    if grid.names is None:
        return
    names = [text_of(cell) for cell in grid.names.cells]
    starts = [row for row, line in enumerate(grid.lines) if row and line in grid.breaks]
    last = starts[-1] if starts else len(names)
    for row in range(min(last, len(names) - 1), len(names)):
        if words.mentions(names[row], _LIMITS) and words.says(names[row], _ABOUT_LIMITS):
            cause = f"seems to state a limit; delete it, or rename it if it is {noun}"
            raise grid.error_at(row, None, cause)
    if not starts:
        return
    shortest = min(end - start for start, end in zip([0, *starts], starts, strict=False))
    forms = [re.sub(r"\d+|\b\w\b", "0", name) for name in names]  # Job 7 belongs with Job 6
    if len(names) - last <= min(_FOOTER, shortest - 1) and {*forms[last:]} - {*forms[:last]}:
        cause = (
            f"follows a blank row, and may be {noun} or a footnote; delete the blank row if it "
            "counts, or else this one"
        )
        raise grid.error_at(last, None, cause)
