"""Tells from its headings which problem a table holds. One that fits two is ambiguous."""

from secateur.tables import evidence, words
from secateur.tables.grid import Grid
from secateur.tables.items import looks_like_items
from secateur.tables.matrix import has_no_diagonal, looks_like_matrix
from secateur.tables.points import has_axes, has_plain_degrees
from secateur.tables.routings import has_steps
from secateur.tables.times import looks_like_times


def holds_places(grid: Grid) -> bool:
    """Whether a table has coordinates or distances. Unlike times, those leave no diagonal."""
    if has_plain_degrees(grid) or has_axes(grid):
        return True
    is_matrix = looks_like_matrix(grid)
    return is_matrix and (not looks_like_times(grid) or has_no_diagonal(grid.columns[1:]))


def holds_times(grid: Grid) -> bool:
    """Whether a table has jobs' times on machines, and no clear sign of places or of items."""
    if has_plain_degrees(grid) or looks_like_items(grid):
        return False
    if not looks_like_times(grid):
        return not holds_places(grid) and _has_work_to_time(grid)
    return not _has_half_a_pair(grid) or holds_places(grid)


def _has_work_to_time(grid: Grid) -> bool:
    """Whether there are machines' times, and beside them due times or the names of operations."""
    has_times = any(evidence.of_shop(column.heading) == "machine" for column in grid.columns)
    return has_times and (_has_dues(grid) or has_steps(grid))


def _has_dues(grid: Grid) -> bool:
    roles = (column.role or evidence.of_job(column.heading) for column in grid.columns)
    return any(role in ("due", "release") for role in roles)


def _has_half_a_pair(grid: Grid) -> bool:
    """Whether a lone coordinate, or a weight or price beside under two machines, casts doubt."""
    known = words.LATITUDE | words.LONGITUDE
    machines = sum(evidence.of_shop(column.heading) == "machine" for column in grid.columns)
    if machines < 2 and not (_has_dues(grid) or has_steps(grid)):
        known |= words.WEIGHT | words.PROFIT | words.WORTH
    return any(words.says(column.heading, known) for column in grid.columns)
