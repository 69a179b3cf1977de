"""The arguments of `flowshop` that a table gives, and the changeover times that go with them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from secateur import InputError
from secateur.problems.decimals import scaled
from secateur.toolkit import LeftOut
from secateur.toolkit.tables import (
    Changeovers,
    Grid,
    Guess,
    Scale,
    calendar,
    durations,
    folded,
    read_changeovers,
    read_shop,
    shown,
)

_ARGUMENTS = {"release": "releases", "due": "dues", "weight": "weights", "quantity": "quantities"}
_ALL = None
"""The key of the changeovers that hold for all machines."""


def shop_in(
    grid: Grid,
    *,
    rows: str | None = None,
    is_declared: bool = True,
    objective: str | None = None,
    begin: Any = None,
    changeovers: Any = None,
) -> tuple[dict[str, Any], Scale]:
    """Return the keyword arguments of `flowshop` for a table, with `account` and `left_out`.

    The `objective` and `begin` only guide the reading, and are not among them. The scale
    says how the times are counted.
    """
    tables = _tables(changeovers)
    read = [each for each in tables.values() if isinstance(each, Changeovers)]
    shop = read_shop(
        grid,
        rows,
        is_declared=is_declared,
        objective=objective,
        begin=None if begin is None else calendar.Begin.of(begin),
        units={each.unit: each.source for each in read if each.unit},
    )
    for each in read if shop.jobs else ():
        reason = f"in {each.source}, but no job"
        grid.left_out += [LeftOut("row", name, reason) for name in each.unused(shop.jobs or ())]
    plain = (shop.scale.plain or "minutes") if shop.scale.is_minutes else None
    has_bare = sum(bool(each.unit) for each in read) < len(tables)
    if shop.scale.is_mixed and not shop.scale.plain and has_bare:
        if not shop.scale.is_evident:
            cause = "the changeovers have no unit, unlike the times; write them like 5 min"
            raise grid.error(cause)
        grid.remarks.append(Guess("changeovers without a unit are taken for minutes"))
    return {
        "times": shop.times,
        "labels": shop.jobs,
        "machines": shop.machines,
        "skipped": shop.skipped if shop.skipped.any() else None,
        **{_ARGUMENTS[role]: values for role, values in shop.terms.items()},
        "changeovers": _matched(tables, shop.jobs, shop.machines, plain),
        "account": grid.remarks,
        "left_out": grid.left_out,
    }, shop.scale


def changeovers_for(
    given: Any, labels: Sequence[Any] | None, machines: Sequence[Any] | None
) -> Any:
    """Return changeovers as matrices in the order of the jobs, for times that show no unit.

    Typed durations count in minutes.
    """
    tables = _tables(given)
    for each in tables.values():
        if isinstance(each, Changeovers) and each.unit not in ("", "minutes"):
            raise InputError(f"{each.source}: is in {each.unit}, but the times have no unit")
    return _matched(tables, labels, machines, None)


def _tables(given: Any) -> dict[Any, Any]:
    """Read what is a file or a DataFrame, and leave plain matrices as they are."""
    if given is None:
        return {}
    by_machine = given if isinstance(given, Mapping) else {_ALL: given}
    return {machine: read_changeovers(each) or each for machine, each in by_machine.items()}


def _matched(
    tables: dict[Any, Any],
    jobs: Sequence[Any] | None,
    machines: Sequence[Any] | None,
    plain: str | None,
) -> Any:
    """Match the names. If plain numbers have a unit, `plain`, convert all to minutes."""
    found = {}
    for key, table in tables.items():
        is_read = isinstance(table, Changeovers)
        matrix = table.between(jobs) if is_read else table
        if plain is not None:
            matrix = _in_minutes(matrix, (table.unit or plain) if is_read else plain)
        machine = key if key is _ALL else _machine(key, machines)
        if machine in found:
            raise InputError(f"changeovers names the machine {shown(key)} twice")
        found[machine] = matrix
    return found[_ALL] if [*found] == [_ALL] else found or None


def _in_minutes(matrix: Any, unit: str) -> Any:
    if unit not in durations.MINUTES:
        raise InputError(f"changeovers in {unit} cannot be counted in minutes")
    if unit == "minutes":
        return matrix
    exact = scaled("changeovers", matrix)
    return exact.whole.astype(object) * (durations.MINUTES[unit] / 10**exact.decimals)


def _machine(key: Any, machines: Sequence[Any] | None) -> Any:
    """Complete the name of a machine that is given without the unit in its heading."""
    names = [] if machines is None else list(machines)
    found = [name for name in names if folded(re.split(r"[(\[]", str(name))[0]) == folded(key)]
    return found[0] if len(found) == 1 and folded(key) not in map(folded, names) else key
