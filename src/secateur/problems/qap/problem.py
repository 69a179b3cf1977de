"""The quadratic assignment problem as a `Problem`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from secateur.model.left_out import LeftOut
from secateur.model.problem import Incremental, Problem, built_in
from secateur.model.spaces import Permutation
from secateur.problems.arguments import check_lists
from secateur.problems.decimals import Scaled, scaled
from secateur.problems.given import GivenPlant, names
from secateur.problems.qap import data, gilmore_lawler, swaps, table
from secateur.tables.frames import frame_grid, is_frame
from secateur.tables.grid import described
from secateur.tables.matrix import read_matrix


def qap(
    a: Any,
    b: Any,
    *,
    labels: Sequence[Any] | None = None,
    facilities: Sequence[Any] | None = None,
    name: str = "",
) -> Problem:
    """The permutation `p` with the least sum of `a[i][j] * b[p[i]][p[j]]` over all `i` and `j`.

    Parameters
    ----------
    a, b
        Square tables of numbers, of one size up to 256. Either may be the flows. They may be
        asymmetric, and have negative entries and non-zero diagonals. Decimals are exact.
        Computed ones are rounded by at most 1e-9, relative, and the name says so.
        A DataFrame gives the names, by which its columns are matched to its rows.
    labels, facilities
        A name for each row of `b`, and of `a`. By default they are numbered from 1.
    name
        What to call the instance in messages.

    Raises
    ------
    InputError
        If the tables do not fit each other, or a sum could pass 64 bits.
    """
    check_lists(labels=labels, facilities=facilities)
    a, facilities, of_a, out_of_a = _matrix("a", a, facilities)
    b, labels, of_b, out_of_b = _matrix("b", b, labels)
    a, b = data.checked(scaled("a", a), scaled("b", b))
    account = of_a + of_b + a.account("the entries of a") + b.account("the entries of b")
    plant = data.build(a.whole, b.whole)
    size = len(plant.a)
    return built_in(
        Permutation(size),
        data=plant,
        cost=gilmore_lawler.cost,
        incremental=Incremental(
            state=(size + 3, np.int64),
            root=gilmore_lawler.root,
            extend=gilmore_lawler.extend,
            branch=gilmore_lawler.brancher(plant),
            bounds=gilmore_lawler.bounds,
            screened=True,
            tree="orbits",
            scratch=(table.scratch_shape(size), plant.a.dtype),
        ),
        heuristic="tabu",
        neighbourhoods=[swaps.neighbourhood(size)],
        summary=swaps.summary(plant),
        labels=range(1, size + 1) if labels is None else labels,
        left_out=tuple(dict.fromkeys(out_of_a + out_of_b)),
        name=described(f"{name}: " * bool(name) + f"QAP of size {size}", account),
        decimals=a.decimals + b.decimals,
        _given=GivenPlant(
            Scaled(plant.a, a.decimals),
            Scaled(plant.b, b.decimals),
            names("facilities", facilities, size),
            bool(a.rounded_to or b.rounded_to),
        ),
    )


def _matrix(name: str, given: Any, labels: Any) -> tuple[Any, Any, list[str], list[LeftOut]]:
    if not is_frame(given):
        return given, labels, [], []
    values, own, account, left_out = read_matrix(frame_grid(name, given), of_distances=False)
    return (
        values,
        own if labels is None else labels,
        [f"in {name}, {each}" for each in account],
        left_out,
    )
