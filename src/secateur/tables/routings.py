"""Reads a table with a row for each operation, and finds the one route that suits all its jobs."""

import graphlib
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from secateur.tables import durations, evidence, phrases, roles, totals, words
from secateur.tables.grid import Column, Grid, Guess, as_labels, shown, text_of
from secateur.tables.numbers import Cell
from secateur.tables.rows import repeats

_KEYS = 12  # first columns, among which a list of operations has its jobs and steps
_MOST_TIMES = 3  # columns of times that it may have, such as those of setup and of waiting
_MOST_MACHINES = 2000
_STAGES = words.set_of(
    "stage step operation op process phase seq sequence position pos activity task routing "
    "arbeitsgang schritt stufe vorgang reihenfolge etape etapa operacion proceso paso fase "
    "secuencia"
)
_RESOURCES = phrases.STATIONS - _STAGES | words.set_of("resource department dept equipment wc")
_SPARE = (
    words.NUMBER | words.NAME | words.set_of("work de trabajo travail centro description order")
)
_NUMBERED = re.compile(r"([^\d]{0,12})(\d{1,9})")


class Listing(NamedTuple):
    """The columns that say which operation a row stands for."""

    job: Column
    machine: Column
    stages: list[Column]
    """These name or number the steps of a job. The machine's may be one of them."""


def find_listing(grid: Grid) -> Listing | None:
    """Return the columns of jobs and machines, if a table has a row for each operation."""
    keys = [c for c in grid.columns[:_KEYS] if c.role in (None, "name") or _names_machines(c)]
    times = [c for c in grid.columns if not c.is_text and _is_timed(c)]
    steps = [c for c in keys if _names_machines(c) or _is_headed(c, _STAGES | _RESOURCES)]
    named = [c for c in keys if words.heads_names(c.heading) or c.is_text or c.is_index]
    pairs = [
        (job, step)
        for job, step in itertools.product(named, keys)
        if job is not step and not _names_machines(job) and not _is_headed(job, _RESOURCES)
        if _lists(job, step, is_headed=step in steps, times=len(times))
    ]
    if not pairs:
        return None

    def rank(pair: tuple[Column, Column]) -> tuple[bool, ...]:
        job, step = pair
        is_job = words.mentions(job.heading, words.JOB)
        return job.role != "name", step not in steps, job in steps, not _is_key(*pair), not is_job

    job, step = min(pairs, key=rank)
    steps = [c for c in steps if c is not job] or [step]
    machine = max(steps, key=lambda c: (*_evidence_of_machines(c), len({*c.cells})))
    orders = [c for c in keys if words.words_of(c.heading) == ["order"] and c is not job]
    stages = [c for c in steps if _is_headed(c, _STAGES)]
    return Listing(job, machine, stages + [c for c in orders if _ranks(c) and _is_key(job, c)])


def has_steps(grid: Grid) -> bool:
    """Whether a table lists operations under a heading like `Operation` or `Work center`."""
    listing = find_listing(grid)
    return listing is not None and _is_headed(listing.machine, _STAGES | _RESOURCES)


def take_listing(grid: Grid, listing: Listing) -> None:
    """Make the jobs the names of the rows, and take out the columns that name the steps."""
    job, machine, stages = listing
    if not (_is_headed(machine, _STAGES | _RESOURCES) or any(_evidence_of_machines(machine))):
        raise grid.error(
            f"this may list operations; if {machine.name} names their machines, give "
            f"{roles.assigning([machine.heading], 'machine')}, and if each row is a job, "
            f"{roles.ignoring([machine.heading])}"
        )
    if job.cells[0] == "":
        raise grid.error_at(0, job, "has an empty cell, so the operation belongs to no job")
    if (filled := _filled_down(job, machine)) != job.cells:
        grid.remarks.append(Guess("a row that names no job belongs to the job above"))
    job.cells, job.role, job.is_index = filled, "name", True
    used = machine, _sequence(listing)
    grid.leave_out([column for column in stages if column not in used], "text or ids")
    grid.columns = [column for column in grid.columns if column not in used]
    others = [c for c in grid.columns if _is_headed(c, _RESOURCES)]
    grid.leave_out(others, "text or ids")
    grid.breaks = frozenset()  # blank rows only part the jobs


def check_one_duration(grid: Grid, listing: Listing) -> None:
    """Refuse a list of operations that has several columns of times."""
    if len(grid.columns) > 1:
        first, second, *_ = grid.columns
        raise grid.error(
            f"this lists operations, but both {first.name} and {second.name} could hold their "
            f"times; leave one out, as with {roles.ignoring([second.heading])}, or if each row is "
            f"a job, give {roles.ignoring([listing.machine.heading])}"
        )


def spread(grid: Grid, column: Column) -> None:
    """Give all rows of a job the value that it has in a column, and refuse a job with two."""
    values: dict[str, Cell] = {}
    jobs = _keys(grid.names.cells if grid.names else [])
    for row, (job, cell) in enumerate(zip(jobs, column.cells, strict=True)):
        if cell != "" and values.setdefault(job, cell) != cell:
            cause = f"has {shown(cell)}, but a row above has {shown(values[job])} for the same job"
            advice = f"give each job one value, or give {roles.ignoring([column.heading])}"
            raise grid.error_at(row, column, f"{cause}; {advice}")
    column.cells = [values.get(job, "") for job in jobs]


class Routes(NamedTuple):
    """Where the operations of a list belong in a table with a row for each job."""

    rows: np.ndarray
    """The row of each operation ``[job, machine]``, or -1 where a job has none."""
    jobs: list[Any]
    machines: list[Any]


def routes_of(grid: Grid, listing: Listing, is_kept: np.ndarray) -> Routes:
    """Arrange the rows that are left by job and by machine. Refuse jobs with no common route."""
    for step in {listing.machine, *listing.stages}:
        step.cells = [*itertools.compress(step.cells, is_kept)]
    sequence = _sequence(listing)
    for column in filter(None, (listing.job, listing.machine, sequence)):
        if "" in column.cells:
            raise grid.error_at(column.cells.index(""), column, "has an empty cell")
    jobs: dict[str, list[int]] = {}
    for row, job in enumerate(_keys(listing.job.cells)):
        jobs.setdefault(job, []).append(row)
    for rows in jobs.values():
        _check_once(grid, rows, listing.machine, "a return to a machine makes a job shop, which")
        for column in listing.stages:
            _check_once(grid, rows, column, "a choice of machines")
    ranks = _ranks(sequence) if sequence else None
    routes = [sorted(rows, key=lambda row: ranks[row] if ranks else row) for rows in jobs.values()]
    stations = _keys(listing.machine.cells)
    spelt = dict(zip(stations[::-1], listing.machine.cells[::-1], strict=True))
    if len(spelt) > _MOST_MACHINES or len(spelt) * len(jobs) > _MOST_MACHINES**2:
        raise grid.error(f"there are {len(jobs):,} jobs and {len(spelt):,} machines")
    order = _common_route(grid, listing.machine, routes)
    if ranks and sequence is listing.machine:
        order.sort(key=dict(zip(stations, ranks, strict=True)).__getitem__)
    places = {station: place for place, station in enumerate(order)}
    table = np.full((len(routes), len(order)), -1)
    for own, rows in zip(table, routes, strict=True):
        own[[places[stations[row]] for row in rows]] = rows
    names = as_labels([listing.job.cells[rows[0]] for rows in jobs.values()])
    return Routes(table, names, as_labels([spelt[station] for station in order]))


def _common_route(grid: Grid, machine: Column, routes: list[list[int]]) -> list[str]:
    stations = _keys(machine.cells)
    sorter = graphlib.TopologicalSorter(dict.fromkeys(stations, ()))
    moves: dict[tuple[str, str], tuple[int, int]] = {}
    for one, other in itertools.chain(*map(itertools.pairwise, routes)):
        moves.setdefault((stations[one], stations[other]), (one, other))
        sorter.add(stations[other], stations[one])
    try:
        return list(sorter.static_order())
    except graphlib.CycleError as error:
        circle = sorted(moves[move] for move in itertools.pairwise(error.args[1]))
    names = grid.names.cells if grid.names else []
    told = [
        f"{shown(names[a])} goes from {shown(machine.cells[a])} to {shown(machine.cells[b])}"
        for a, b in circle[:6]
    ]
    cause = f"the jobs' routes differ ({', '.join(told)}), so this is a job shop"
    raise grid.error_at(circle[-1][1], None, f"{cause}, which is not supported")


def _check_once(grid: Grid, rows: list[int], column: Column, what: str) -> None:
    seen: set[str] = set()
    for row, key in zip(rows, _keys(column.cells[row] for row in rows), strict=True):
        if key and key in seen:
            cause = f"{shown(column.cells[row])} comes twice in this job; {what} is not supported"
            raise grid.error_at(row, column, cause)
        seen.add(key)


def _sequence(listing: Listing) -> Column | None:
    """Return the column that numbers each job's steps. Without one, the rows are in order."""
    numbered = [column for column in listing.stages if _ranks(column)]
    return min(numbered, key=lambda column: column is listing.machine, default=None)


def _ranks(column: Column) -> list[int] | None:
    """Return the numbers in cells like `10, 20` or `Op 1, Op 2`, with 0 for a blank."""
    found = [_NUMBERED.fullmatch(key or "0") for key in _keys(column.cells)]
    stems = {
        match and match[1] for match, cell in zip(found, column.cells, strict=True) if cell != ""
    }
    return [int(match[2]) for match in found if match] if len(stems) == 1 and all(found) else None


def _lists(job: Column, step: Column, *, is_headed: bool, times: int) -> bool:
    """Whether two columns may name the jobs and the steps of operations."""
    if not is_headed:
        is_crossed = step.is_text and times == 1 and repeats(job) and repeats(step)
        return is_crossed and _is_key(job, step)
    is_assigned = step.is_text and _is_headed(step, _RESOURCES) and len({*step.cells}) > 1
    if times <= 1 and (_names_machines(step) or (is_assigned and times == 1)):
        return True
    jobs = _keys(_filled_down(job, step))
    is_job = job.role == "name" or words.heads_names(job.heading) or job.place < step.place
    if times <= 1 and is_job and len({*jobs}) < len(jobs) and (times or step.is_text):
        return len({*step.cells}) > 1 and (repeats(job) or repeats(step))
    is_job = words.heads_names(job.heading) and words.mentions(job.heading, words.JOB)
    if is_job and _is_headed(step, words.MACHINE - _STAGES):
        return True
    return times <= _MOST_TIMES and repeats(job) and _is_key(job, step)


def _is_key(job: Column, step: Column) -> bool:
    return len({*zip(_filled_down(job, step), step.cells, strict=True)}) == len(job.cells)


def _filled_down(job: Column, step: Column) -> list[Cell]:
    cells: list[Cell] = []
    for cell, own in zip(job.cells, step.cells, strict=True):
        is_continued = cells and cell == "" and own != ""
        cells.append((own if totals.is_summary(own) else cells[-1]) if is_continued else cell)
    return cells


def _evidence_of_machines(column: Column) -> Sequence[bool]:
    """Tell what speaks for a column's naming the machines, the strongest first."""
    series = evidence.in_series([text_of(cell) for cell in column.cells[:200]])
    return (
        _names_machines(column),
        _is_headed(column, words.MACHINE - _STAGES),
        _is_headed(column, _RESOURCES),
        _is_headed(column, _STAGES) and not _ranks(column),
        column.is_text
        and column.mostly(
            lambda s: evidence.of_shop(s) == "machine" or (s in series and s[0] in "Mm")
        ),
    )


def _names_machines(column: Column) -> bool:
    return column.role == "machine" and column.is_text


def _is_headed(column: Column, known: words.Words) -> bool:
    spare = _STAGES | _RESOURCES | _SPARE
    is_known = words.mentions(column.heading, known) and words.says(column.heading, spare)
    return is_known and (not column.role or _names_machines(column))


def _is_timed(column: Column) -> bool:
    role = column.role or evidence.of_job(column.heading) or evidence.of_shop(column.heading)
    is_time = durations.unit_of(column) or evidence.speaks_of_time(column.heading)
    return role == "machine" or (not role and bool(is_time or durations.has_typed(column)))


def _keys(cells: Iterable[Cell]) -> list[str]:
    return [words.folded(text_of(cell)).rstrip(".") for cell in cells]
