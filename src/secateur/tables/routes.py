"""Reads the table of a TSP, which holds either coordinates or distances."""

from secateur.tables import words
from secateur.tables.grid import Grid
from secateur.tables.matrix import Matrix, is_square, looks_like_matrix, read_matrix
from secateur.tables.points import Points, has_axes, has_degrees, read_points

_ENDS = (
    frozenset({"from", "origin", "source", "von", "depart", "origen", "desde"}),
    frozenset({"to", "destination", "target", "nach", "arrivee", "destino", "hasta"}),
)


def check_no_legs(grid: Grid) -> None:
    """Refuse a table that has a row for each pair of places."""
    starts, ends = ([c for c in grid.columns if words.says(c.heading, end)] for end in _ENDS)
    if starts and ends and not (has_degrees(grid) or has_axes(grid) or looks_like_matrix(grid)):
        raise grid.error(
            "this lists pairs of places, which is not supported; give a square table of distances, "
            "with a row and a column for each place"
        )


def read_route(grid: Grid) -> Matrix | Points:
    """Read a table as distances or as coordinates, as its headings or else its shape show."""
    check_no_legs(grid)
    if looks_like_matrix(grid) or not (has_degrees(grid) or has_axes(grid) or not is_square(grid)):
        return read_matrix(grid, of_distances=True)
    return read_points(grid)
