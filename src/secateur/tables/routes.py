"""The table of a TSP: coordinates or distances."""

from secateur.tables.grid import Grid
from secateur.tables.matrix import Matrix, is_square, looks_like_matrix, read_matrix
from secateur.tables.places import Points, has_axes, has_degrees, read_points


def read_route(grid: Grid) -> Matrix | Points:
    """Whichever its headings, or else its shape, say it is."""
    if looks_like_matrix(grid) or not (has_degrees(grid) or has_axes(grid) or not is_square(grid)):
        return read_matrix(grid, of_distances=True)
    return read_points(grid)
