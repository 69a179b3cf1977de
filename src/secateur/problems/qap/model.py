"""The quadratic assignment problem as a `Problem`."""

from collections.abc import Sequence
from typing import Any

from secateur import Incremental, InputError, Neighbourhood, Permutation, Problem
from secateur.problems.arguments import check_lists, names
from secateur.problems.decimals import Scaled, as_floats
from secateur.problems.qap import data, gilmore_lawler, overall, real, state, swaps
from secateur.problems.qap.quadratic import branching, tables
from secateur.problems.qap.report import Assignment
from secateur.toolkit import LeftOut, built_in, one_of
from secateur.toolkit.tables import described, frame_grid, is_frame, read_matrix

BOUNDS = ("auto", "gilmore-lawler", "quadratic")
_SAMPLED_SIZES = range(13, 41)  # smaller proofs take no time, and larger samples too much


def qap(
    a: Any,
    b: Any,
    *,
    bound: str = "auto",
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
    bound
        `gilmore-lawler` is cheap. `quadratic` is the far stronger and costlier bound of Anstreicher
        and Brixius, for which one matrix must be symmetric. With `auto`, a long proof of up to 40
        facilities samples both trees, and goes on in the faster one.
    labels, facilities
        A name for each row of `b`, and of `a`. By default they are numbered from 1.
    name
        What to call the instance in messages.

    Raises
    ------
    InputError
        If the tables do not fit each other, a sum of integers could pass 64 bits, or the bound
        does not apply.
    """
    one_of("bound", bound, BOUNDS)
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
    searches = _searches(instance, bound)
    first, *others = searches if exact else map(real.incremental, searches)
    return built_in(
        Permutation(size),
        data=instance,
        cost=state.cost if exact else real.cost,
        incremental=first,
        alternatives=tuple(others),
        overall_bound=overall.bound if exact else real.overall_bound,
        heuristic="tabu",
        **parts,
        labels=range(1, size + 1) if labels is None else labels,
        left_out=tuple(dict.fromkeys(out_of_a + out_of_b)),
        name=described(f"{name}: " * bool(name) + f"QAP of size {size}", account),
        decimals=a.decimals + b.decimals,
        report=Assignment(a.whole, b.whole, names("facilities", facilities, size)),
        is_rounded=bool(a.rounded_to or b.rounded_to),
    )


def _searches(instance: data.QapData, bound: str) -> list[Incremental]:
    if bound == "quadratic":
        if not tables.applies_to(instance):
            raise InputError(
                "the bound quadratic needs a symmetric matrix, and neither is; use gilmore-lawler"
            )
        return [branching.incremental(instance.size)]
    searches = [gilmore_lawler.incremental(instance)]
    if bound == "auto" and instance.size in _SAMPLED_SIZES and tables.applies_to(instance):
        searches.append(branching.incremental(instance.size))
    return searches


def _matrix(name: str, given: Any, labels: Any) -> tuple[Any, Any, list[str], list[LeftOut]]:
    if not is_frame(given):
        return given, labels, [], []
    values, own, account, left_out = read_matrix(frame_grid(name, given), of_distances=False)
    remarks = [f"in {name}, {each}" for each in account]
    return values, own if labels is None else labels, remarks, left_out
