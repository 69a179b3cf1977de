"""Reads a flow shop's table of processing times, with a row for each job or for each machine."""

import itertools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from secateur.common.wording import abridged
from secateur.model.left_out import LeftOut
from secateur.tables import evidence, machines, numbers, roles, totals, units, words
from secateur.tables.grid import Grid, shown
from secateur.tables.headers import check_first_row
from secateur.tables.rows import check_no_footer, check_no_operations, check_no_parameters

_MOST = 2000  # rows or columns; the problem has the exact limits
_NUMBERED_JOB = re.compile(r"(j|job|order|task|auftrag)[ _-]?\d+")
_LISTED = 8  # machines that the problem's name lists
_SURELY_IDS = 4  # numbers from 1 in a row
_MOST_ENUMERATED = 8  # jobs whose orders are all tried


class Times(NamedTuple):
    """The arguments of `flowshop` that a table gives."""

    times: np.ndarray
    jobs: list[Any] | None
    machines: list[Any] | None
    account: list[str]
    left_out: list[LeftOut]


def looks_like_times(grid: Grid) -> bool:
    """Whether a table's headings name jobs or machines."""
    headings = [column.heading for column in grid.columns]
    named = [h for h in headings if words.heads_names(h)]
    return (
        any(words.mentions(heading, words.JOB | words.MACHINE) for heading in named)
        or _are_all(machines.NUMBERED, headings[1:])
        or _are_all(_NUMBERED_JOB, headings[1:])
    )


def read_times(grid: Grid, rows: str | None = None, *, is_declared: bool = True) -> Times:
    """Read the processing times of a flow shop.

    Parameters
    ----------
    rows
        ``"jobs"`` or ``"machines"``. By default the names tell, or else a row is a job.
    is_declared
        Whether the user has said that this is a flow shop.
    """
    roles.check_given(grid, roles.OF_TIMES)
    check_no_operations(grid)
    roles.refuse_unmodelled(grid, grid.columns, machines.unmodelled_role)
    columns = grid.columns
    machines.take_job_names(grid)
    sums = totals.take_total_columns(grid)
    if not 1 <= len(grid.columns) <= _MOST:
        raise grid.error(f"there are {len(grid.columns):,} columns of times")
    if len(grid.columns) > 1 and not grid.columns[0].role:
        _take_ids(grid)
    for column in grid.columns if grid.header is not None else ():
        if not column.heading:
            raise grid.error(f"the column {column.name} has no heading; name it or delete it")
    is_turned = rows == "machines" or (rows is None and _has_machines_for_rows(grid))
    if is_turned and any(column.role == "machine" for column in grid.columns):
        raise grid.error("the rows are machines, so no column can be one; give --rows jobs")
    if not is_turned:
        machines.keep_machines(grid, is_declared=is_declared)
        check_no_parameters(grid, "a job", evidence.names_no_job)
    lines = grid.lines
    totals.drop_total_rows(grid, grid.columns)
    grid.check_size("rows of times", _MOST)

    names = [str(cell) for cell in grid.names.cells] if grid.names else []
    stated = _stated_unit(grid, names if is_turned else [c.heading for c in grid.columns])
    if is_turned:
        machines.check_machine_rows(grid, [c for c in columns if c not in grid.columns])
    elif rows is None and len(names) > 1 and _are_all(machines.NUMBERED, names):
        raise grid.error("the rows are named like machines; give --rows jobs or --rows machines")
    times = grid.numbers(grid.columns, "job" if is_turned else "machine")
    units.check_formats(grid, grid.columns, stated)
    grid.check_not_negative(times, grid.columns)
    check_first_row(grid)
    if not grid.machines and not any(each.reason == "ignored" for each in grid.left_out):
        totals.check_total_columns(grid, sums, lines)  # otherwise it may count what was left out
    totals.check_no_unnamed_sums(grid, grid.columns, times)
    totals.check_no_unnamed_sum_column(grid, times)
    check_no_footer(grid, "a machine" if is_turned else "a job")
    jobs, stages = grid.labels(), grid.headings()
    if is_turned:
        times, jobs, stages = times.T, stages, jobs
    if grid.header is not None:
        _check_no_skipped_stages(grid, times, is_turned=is_turned)
    if is_turned or grid.names is None:
        grid.remarks.append("a row is a machine" if is_turned else "a row is a job")
    if stages is not None:
        grid.remarks.insert(0, f"through {abridged([*map(shown, stages)], _LISTED)}")
    return Times(times, jobs, stages, grid.remarks, grid.left_out)


def _take_ids(grid: Grid) -> None:
    """Take the first column for ids if it plainly numbers the rows. Refuse it if in doubt."""
    first, *others = grid.columns
    cells = [cell for cell in first.cells[: _MOST + 1] if not totals.is_summary(cell)]
    has_names = grid.names is not None and grid.names.is_text
    is_series = numbers.counts_up(cells, (0, 1))
    is_before_names = grid.names is None or first.place < grid.names.place
    if grid.header is None and len(cells) >= _SURELY_IDS and is_series and is_before_names:
        grid.names, grid.columns = grid.names or first, others
        grid.remarks.append("the first column numbers the rows")
        return
    ids = {number for number in map(numbers.whole, cells) if number is not None}
    if len(ids) < max(len(cells), 2) or _are_all(machines.NUMBERED, [first.heading]):
        return
    if grid.names is not None and not has_names and not grid.names.is_index:
        return
    if is_before_names or not has_names:
        is_series = numbers.counts_up(cells, None if len(cells) > 2 else (1,))
    else:
        is_series = len(cells) > _SURELY_IDS and numbers.counts_up(cells)
    digits = (re.split("[.,]", str(cell))[0] for c in others for cell in c.cells[: len(ids)])
    are_long = len(str(min(ids))) >= max(4, max(map(len, digits)) + 2)
    if is_series or are_long or any(re.fullmatch(r"0\d+", str(cell)) for cell in cells):
        raise grid.error(
            f"the column {first.name} may hold ids or times; give "
            f"{roles.assigning([first.heading or first.name], 'name')}, or =machine"
        )


def _stated_unit(grid: Grid, names: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in names:
        own = words.words_of(name, brackets=True)
        is_bracketed = len(own) > len(words.words_of(name))
        if len(own) > 1 and own[-1] in words.TIME_UNITS and (is_bracketed or len(own[-1]) > 1):
            found.setdefault(words.TIME_UNITS[own[-1]], shown(name))
    if len(found) > 1:
        listed = " and ".join(f"{name} in {unit}" for unit, name in found.items())
        raise grid.error(f"the times must have one unit, not {listed}")
    return found


def _has_machines_for_rows(grid: Grid) -> bool:
    corner = words.words_of(grid.names.heading) if grid.names else []
    if corner[:1] and corner[0] in words.JOB | words.MACHINE:
        return corner[0] in words.MACHINE
    return _are_all(_NUMBERED_JOB, [column.heading for column in grid.columns]) or (
        grid.names is not None and _are_all(machines.NUMBERED, grid.names.cells)
    )


def _are_all(pattern: re.Pattern[str], names: Sequence[object]) -> bool:
    return bool(names) and all(pattern.fullmatch(words.folded(name)) for name in names)


def _check_no_skipped_stages(grid: Grid, times: np.ndarray, *, is_turned: bool) -> None:
    """Refuse zeros in `times`, which is [job, machine], unless they leave the optimum as it is.

    A time of 0 in a table means that a job skips a machine, but the model has it wait its turn.
    """
    is_used = times != 0
    if not is_turned:
        is_used |= [column.is_never_skipped for column in grid.columns]
    steps = np.diff(is_used[:, is_used.any(axis=0)].astype(np.int8), axis=1)
    if not (steps > 0).any() or not (steps < 0).any():  # jobs only leave early, or only join late
        return
    if len(times) <= _MOST_ENUMERATED:
        waiting = _least_makespan(times.astype(float), np.zeros_like(is_used))
        if waiting <= _least_makespan(times.astype(float), ~is_used) * (1 + 1e-12):
            return
    row, place = np.argwhere(~(is_used.T if is_turned else is_used))[0]
    advice = "write a small time such as 0.01"
    if not is_turned:
        headings = [grid.columns[at].heading for at in np.flatnonzero(~is_used.all(axis=0))]
        advice = f"give {roles.assigning(headings, 'no-skip')}"
    cause = (
        "0 means a skipped stage, and those are not supported: the job would still wait for its "
        f"turn there, which can lengthen the plan; to accept that, {advice}"
    )
    raise grid.error_at(int(row), grid.columns[place], cause)


def _least_makespan(times: np.ndarray, skipped: np.ndarray) -> float:
    """Find the least makespan by enumeration, if jobs bypass the machines marked in `skipped`."""
    orders = np.array(list(itertools.permutations(range(len(times))))).T
    done = np.zeros(orders.shape)
    for own, passes in zip(times.T, skipped.T, strict=True):
        free = np.zeros(orders.shape[1])
        for position, jobs in enumerate(orders):
            end, skips = np.maximum(free, done[position]) + own[jobs], passes[jobs]
            done[position], free = np.where(skips, done[position], end), np.where(skips, free, end)
    return float(done.max(axis=0).min())
