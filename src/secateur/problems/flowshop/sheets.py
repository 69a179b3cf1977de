"""The arguments of `flowshop` that a table gives, and the changeover times that go with them."""

from collections.abc import Sequence
from typing import Any

from secateur.toolkit.tables import Grid, read_times


def shop_in(
    grid: Grid,
    *,
    rows: str | None = None,
    is_declared: bool = True,
    begin: Any = None,
    changeovers: Any = None,
) -> dict[str, Any]:
    """Return the keyword arguments of `flowshop` for a table, with `account` and `left_out`."""
    found = read_times(grid, rows, is_declared=is_declared)
    return {
        "times": found.times,
        "labels": found.jobs,
        "machines": found.machines,
        "changeovers": changeovers_for(changeovers, found.jobs, found.machines),
        "account": found.account,
        "left_out": found.left_out,
    }


def changeovers_for(
    given: Any, labels: Sequence[Any] | None, machines: Sequence[Any] | None
) -> Any:
    """Return changeover times as `flowshop` takes them."""
    return given
