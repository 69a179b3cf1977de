"""What a problem's own exact method tells the search."""

from typing import Any, NamedTuple


class Finding(NamedTuple):
    """The news from a `presolve` since it last yielded. With no fields, it only lets a run stop."""

    solution: Any = None
    """A feasible solution, as a list or an array. The search works out its cost."""
    bound: Any = None
    """No solution is better than this, in the units of `cost`. `INFEASIBLE` if none exists."""
    nodes: int = 0
    """The subproblems that were bounded, to be added to the result's."""
