"""The quadratic assignment problem as a `Problem`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from secateur import Incremental, Neighbourhood, Permutation, Problem
from secateur.problems.arguments import check_lists, names
from secateur.problems.decimals import Scaled, as_floats
from secateur.problems.qap import data, gilmore_lawler, real, swaps, table
from secateur.problems.qap.report import Assignment
from secateur.toolkit import LeftOut, built_in
from secateur.toolkit.tables import described, frame_grid, is_frame, read_matrix


def qap(
    a: Any,
    b: Any,
    *,
    labels: Sequence[Any] | None = None,
    facilities: Sequence[Any] | None = None,
    name: str = "",
) -> Problem:
    """Build a quadratic assignment problem, which places each facility at its own location.

    The cost of a permutation `p` is the sum of `a[i][j] * b[p[i]][p[j]]` over all `i` and `j`.

    Parameters
    ----------
    a, b
        Square tables of numbers, of one size up to 256. Either may be the flows. They may be
        asymmetric, and have negative entries and non-zero diagonals. Decimals are exact.
        Computed ones are rounded if that moves no cost by more than the tolerance of floats, and
        the name says so. If the digits are still too many for 64 bits, costs are added as floats.
        A DataFrame gives the names, by which its columns are matched to its rows.
    labels, facilities
        A name for each row of `b`, and of `a`. By default they are numbered from 1.
    name
        What to call the instance in messages.

    Raises
    ------
    InputError
        If the tables do not fit each other, or a sum of integers could pass 64 bits.
    """
    check_lists(labels=labels, facilities=facilities)
    a, facilities, of_a, out_of_a = _matrix("a", a, facilities)
    b, labels, of_b, out_of_b = _matrix("b", b, labels)
    account, exact = of_a + of_b, data.in_decimals(a, b)
    instance: Any
    parts: dict[str, Any]
    if exact:
        a, b = exact
        account += a.account("the entries of a") + b.account("the entries of b")
        instance = data.build(a.whole, b.whole)
        a = a._replace(whole=instance.a, computed=None)
        b = b._replace(whole=instance.b, computed=None)
        parts = {
            "neighbourhoods": [swaps.neighbourhood(instance.size)],
            "summary": swaps.summary(instance),
        }
    else:
        instance = real.build(as_floats("a", a), as_floats("b", b))
        a, b = Scaled(instance.real_a, 0), Scaled(instance.real_b, 0)
        parts = {"neighbourhoods": [Neighbourhood("swap", delta=real.delta)]}
    size = instance.size
    search: Any = gilmore_lawler if exact else real
    return built_in(
        Permutation(size),
        data=instance,
        cost=search.cost,
        incremental=Incremental(
            state=(size + 3, np.int64),
            root=gilmore_lawler.root,
            extend=gilmore_lawler.extend,
            branch=search.brancher(instance),
            bounds=search.bounds,
            screened=True,
            tree="orbits",
            scratch=(table.scratch_shape(size), instance.a.dtype),
        ),
        heuristic="tabu",
        **parts,
        labels=range(1, size + 1) if labels is None else labels,
        left_out=tuple(dict.fromkeys(out_of_a + out_of_b)),
        name=described(f"{name}: " * bool(name) + f"QAP of size {size}", account),
        decimals=a.decimals + b.decimals,
        report=Assignment(a.whole, b.whole, names("facilities", facilities, size)),
        is_rounded=bool(a.rounded_to or b.rounded_to),
    )


def _matrix(name: str, given: Any, labels: Any) -> tuple[Any, Any, list[str], list[LeftOut]]:
    if not is_frame(given):
        return given, labels, [], []
    values, own, account, left_out = read_matrix(frame_grid(name, given), of_distances=False)
    remarks = [f"in {name}, {each}" for each in account]
    return values, own if labels is None else labels, remarks, left_out
