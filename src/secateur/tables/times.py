"""Reads a flow shop's table, which has a row for each job, each machine or each operation."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from secateur.common.wording import abridged
from secateur.tables import (
    durations,
    evidence,
    machines,
    numbers,
    roles,
    routings,
    terms,
    totals,
    words,
)
from secateur.tables.calendar import Begin
from secateur.tables.grid import Column, Grid, shown
from secateur.tables.headers import check_first_row
from secateur.tables.rows import check_no_footer, check_no_parameters
from secateur.tables.scale import Scale, scale_of, take_unit_column

_MOST = 2000  # rows or columns; the problem has the exact limits
_MOST_OPERATIONS = 400_000
_NUMBERED_JOB = re.compile(r"(j|job|order|task|auftrag)[ _-]?\d+")
_LISTED = 8  # machines that the problem's name lists
_SURELY_IDS = 4  # numbers from 1 in a row


class Shop(NamedTuple):
    """What a table says of a flow shop. The remarks on it are in its `Grid`."""

    times: np.ndarray
    skipped: np.ndarray
    """Like the times, this is ``[job, machine]``."""
    jobs: list[Any] | None
    machines: list[Any] | None
    terms: Mapping[str, list[Any]]
    """The jobs' values for each role in `roles.OF_JOBS` that the table has."""
    scale: Scale


class _OfJobs(NamedTuple):
    """The terms, and a table of their own that has a row for each job."""

    grid: Grid
    terms: terms.Terms


def looks_like_times(grid: Grid) -> bool:
    """Whether a table's headings name jobs or machines."""
    headings = [column.heading for column in grid.columns]
    named = [h for h in headings if words.heads_names(h)]
    return (
        any(words.mentions(heading, words.JOB | words.MACHINE) for heading in named)
        or _are_all(machines.NUMBERED, headings[1:])
        or _are_all(_NUMBERED_JOB, headings[1:])
    )


def read_shop(
    grid: Grid,
    rows: str | None = None,
    *,
    is_declared: bool = True,
    objective: str | None = None,
    begin: Begin | None = None,
    units: Mapping[str, str] = MappingProxyType({}),
) -> Shop:
    """Read the processing times of a flow shop, and the terms of its jobs.

    Parameters
    ----------
    rows
        ``"jobs"`` or ``"machines"``. By default the names tell, or else a row is a job.
    is_declared
        Whether the user has said that this is a flow shop.
    objective
        The user's choice, which tells whether weights count.
    begin
        The moment from which dates and times of day count.
    units
        The units of the shop's times in other tables, each with the name of one.
    """
    roles.check_given(replace(grid, row_roles={}), (*roles.OF_TIMES, *roles.OF_JOBS))
    if listing := routings.find_listing(grid):
        routings.take_listing(grid, listing)
        rows, is_declared = "jobs", True
    is_turned, sums, of_jobs = _arrange(grid, rows, is_declared, objective)
    if listing:
        routings.check_one_duration(grid, listing)
    others = {**units, **terms.units_of(*of_jobs, begin)}
    view = grid.turned() if is_turned else grid
    scale = scale_of(view, others, has_begin=begin is not None)
    lines = grid.lines
    times, skipped = _times(grid, sums, scale, is_turned, _MOST_OPERATIONS if listing else _MOST)

    jobs, stages = grid.labels(), grid.headings()
    if is_turned:
        times, skipped, jobs, stages = times.T, skipped.T, stages, jobs
    else:
        of_jobs.grid.drop_rows(np.flatnonzero(~np.isin(lines, grid.lines)).tolist())
    for column in of_jobs.grid.columns if listing else ():
        routings.spread(of_jobs.grid, column)
    shop = Shop(times, skipped, jobs, stages, terms.read_terms(*of_jobs, scale, begin), scale)
    if listing:
        shop = _by_operation(shop, routings.routes_of(grid, listing, np.isin(lines, grid.lines)))
        grid.remarks.append("a row is an operation")
    elif is_turned or grid.names is None:
        grid.remarks.append("a row is a machine" if is_turned else "a row is a job")
    if shop.machines is not None:
        grid.remarks.insert(0, f"through {abridged([*map(shown, shop.machines)], _LISTED)}")
    return shop


def _arrange(
    grid: Grid, rows: str | None, is_declared: bool, objective: str | None
) -> tuple[bool, list[Column], _OfJobs]:
    """Leave only the times. Return whether rows are machines, the totals' columns and the terms."""
    given, columns = terms.take_terms(grid, objective), grid.columns
    of_jobs = _OfJobs(replace(grid, columns=[*given.values()]), given)
    take_unit_column(grid)
    machines.take_job_names(grid)
    sums = totals.take_total_columns(grid)
    if not _settle_machines(grid, rows, is_declared):
        roles.check_given(grid, roles.OF_TIMES)
        check_no_parameters(grid, "a job", evidence.names_no_job)
        of_jobs.grid.names = grid.names and replace(grid.names)
        return False, sums, of_jobs
    for column in given.values():
        raise grid.error(f"the rows are machines, so {column.name} must be a row too")
    of_jobs = _take_term_rows(grid, sums, objective)
    machines.check_machine_rows(grid, [c for c in columns if c not in grid.columns])
    return True, sums, of_jobs


def _times(
    grid: Grid, sums: list[Column], scale: Scale, is_turned: bool, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Drop the rows of totals. Return the times that are left, and which of them are skipped."""
    if len(grid.lines) > 2 * most:  # some may be totals
        grid.check_size("rows of times", most)
    lines, is_dash = grid.lines, _fill_dashes(grid)
    minutes = _convert(grid, sums, scale, is_turned) if scale.is_mixed else None
    totals.drop_total_rows(grid, grid.columns)
    grid.check_size("rows of times", most)
    times, is_kept = _checked_times(grid, sums, lines, is_turned), np.isin(lines, grid.lines)
    if scale.is_minutes and scale.plain != "minutes":
        grid.remarks.append("times are in minutes")
        if minutes is None:
            unheaded = [replace(column, heading="") for column in grid.columns]
            times = durations.in_minutes(grid, unheaded, bare=scale.plain)
    if minutes is not None:
        times = minutes[is_kept]
    by_row = [grid.row_roles.get(line) != "no-skip" for line in grid.lines]
    may_skip = np.outer(by_row, [not column.is_never_skipped for column in grid.columns])
    return times, (is_dash[is_kept] if grid.header is None else times == 0) & may_skip


def _settle_machines(grid: Grid, rows: str | None, is_declared: bool) -> bool:
    """Leave only the columns of times, and return whether the rows are the machines."""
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
        names = [c for c in grid.names.cells if not totals.is_summary(c)] if grid.names else []
        if rows is None and len(names) > 1 and _are_all(machines.NUMBERED, names):
            raise grid.error(
                "the rows are named like machines; give --rows jobs or --rows machines"
            )
    return is_turned


def _take_term_rows(grid: Grid, sums: list[Column], objective: str | None) -> _OfJobs:
    """Where rows are machines, take out those like `Due`, and return them as columns."""
    turned = grid.turned()
    rows = {row: column for row, column in enumerate(turned.columns) if terms.is_term(column)}
    turned.columns = [*rows.values()]
    given = terms.take_terms(turned, objective)
    grid.left_out += [replace(each, kind="row") for each in turned.left_out]
    for column in sums:
        column.cells = [cell for row, cell in enumerate(column.cells) if row not in rows]
    grid.drop_rows(rows)
    turned.columns = [*given.values()]
    return _OfJobs(turned, given)


def _fill_dashes(grid: Grid) -> np.ndarray:
    """Write 0 for each dash, and return where they were. Refuse a blank, which may be a slip."""
    names = grid.names.cells if grid.names else ["job"] * len(grid.lines)
    is_dash = np.zeros((len(grid.lines), len(grid.columns)), bool)
    for place, column in enumerate(grid.columns):
        if numbers.DASHES.isdisjoint(column.cells) and "" not in column.cells:
            continue
        for row, cell in enumerate(column.cells):
            if cell in numbers.DASHES and not totals.is_summary(names[row]):
                column.cells[row], is_dash[row, place] = 0, True
            elif cell == "" and names[row] != "" and not totals.may_be_total(str(names[row])):
                cause = "has an empty cell; for a stage that the job skips, write 0 or a dash"
                raise grid.error_at(row, column, cause, "machine")
    return is_dash


def _convert(grid: Grid, sums: list[Column], scale: Scale, is_turned: bool) -> np.ndarray:
    """Write each time as a float of minutes, for the checks of totals. Return the exact ones."""
    columns = [*grid.columns, *sums]
    view = replace(grid, columns=columns)
    view = view.turned() if is_turned else view
    minutes = durations.where_known(view, view.columns, scale.plain, "machine")
    minutes = minutes.T if is_turned else minutes
    for column, own in zip(columns, minutes.T, strict=True):
        pairs = zip(column.cells, own, strict=True)
        column.cells = [cell if known is None else float(known) for cell, known in pairs]
    return minutes[:, : len(grid.columns)]


def _checked_times(grid: Grid, sums: list[Column], lines: list[int], is_turned: bool) -> np.ndarray:
    """Parse the times, and refuse what seems to be none. The `sums` have a cell for each line."""
    times = grid.numbers(grid.columns, "job" if is_turned else "machine")
    grid.check_not_negative(times, grid.columns)
    check_first_row(grid)
    if not grid.machines and not any(each.reason == "ignored" for each in grid.left_out):
        totals.check_total_columns(grid, sums, lines)  # otherwise it may count what was left out
    totals.check_no_unnamed_sums(grid, grid.columns, times)
    totals.check_no_unnamed_sum_column(grid, times)
    check_no_footer(grid, "a machine" if is_turned else "a job")
    return times


def _by_operation(listed: Shop, routes: routings.Routes) -> Shop:
    """Rearrange what was read as one machine, with a job for each operation."""
    is_absent, some = routes.rows < 0, routes.rows.max(axis=1)
    times = np.where(is_absent, 0, listed.times[routes.rows, 0])
    skipped = is_absent | listed.skipped[routes.rows, 0]
    values = {role: [own[row] for row in some] for role, own in listed.terms.items()}
    return Shop(times, skipped, routes.jobs, routes.machines, values, listed.scale)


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


def _has_machines_for_rows(grid: Grid) -> bool:
    corner = words.words_of(grid.names.heading) if grid.names else []
    if corner[:1] and corner[0] in words.JOB | words.MACHINE:
        return corner[0] in words.MACHINE
    return _are_all(_NUMBERED_JOB, [column.heading for column in grid.columns]) or (
        grid.names is not None and _are_all(machines.NUMBERED, grid.names.cells)
    )


def _are_all(pattern: re.Pattern[str], names: Sequence[object]) -> bool:
    return bool(names) and all(pattern.fullmatch(words.folded(name)) for name in names)
