"""Checks what a file says of a solution against the instance."""

import functools
from dataclasses import dataclass
from decimal import Decimal

from secateur.common.wording import counted
from secateur.model.problem import Problem
from secateur.model.scale import INFEASIBLE
from secateur.results.claims import Claim, Stated, readings
from secateur.results.figures import Figure, agrees, is_rounding, written
from secateur.results.names import Names
from secateur.results.report import ProblemView
from secateur.tables.calendar import Moment

_MOST_FAULTS = 10


@dataclass(frozen=True)
class Verdict:
    """The outcome of verifying a complete solution."""

    measure: str
    total: Figure | None
    broken_rules: list[str]
    misstatements: list[str]
    checked: int
    """The number of figures that the file states."""
    notes: list[str]

    @property
    def is_sound(self) -> bool:
        """Whether the solution is feasible, and all that is said of it true."""
        return not (self.broken_rules or self.misstatements)

    def lines(self) -> list[tuple[str, str]]:
        """Return a heading and a text for each line that `verify` prints."""
        faults = self.broken_rules + self.misstatements
        if len(faults) > _MOST_FAULTS:
            faults[_MOST_FAULTS:] = [f"and {len(faults) - _MOST_FAULTS:,} more"]
        if self.is_sound:
            figures = counted(self.checked, "stated figure agrees", "stated figures agree")
            verdict = "valid: complete and feasible" + f"; {figures}" * bool(self.checked)
        elif self.broken_rules:
            verdict = "wrong: complete, but not feasible"
        else:
            verdict = "wrong: complete and feasible, but the file misstates it"
        return [
            ("verdict", verdict),
            *(("reason", fault) for fault in faults),
            *([] if self.total is None else [(self.measure, written(self.total))]),
            *(("note", note) for note in [*self.notes, "optimality is not checked"]),
        ]


def verdict_on(problem: Problem, view: ProblemView, claim: Claim) -> Verdict:
    """Verify a claim. The problem's cost is called only if its table gives no total."""
    table, notes = view.table(claim.solution), [*claim.notes]
    total, broken = table.total, [*table.faults]
    if total is None and not broken:
        notes.append("the cost is the problem's own function, run as plain Python")
        if (total := problem.evaluate(claim.solution)) == INFEASIBLE:
            total, broken = None, ["the problem's cost calls it infeasible"]
    stated = [claim.objective] if claim.objective and total is not None else []
    stated += claim.figures
    if table.total is None and table.faults:
        stated = []  # as a forbidden leg has no length
    wrong, rounded = [*claim.faults], 0
    decimals = functools.cache(functools.partial(_decimals, stated))
    for where, text, row, column in stated:
        true = table.rows[row][view.report.columns.index(column)] if column else total or 0
        if isinstance(true, str):
            is_alike = (
                true.is_written_as(text)
                if isinstance(true, Moment)
                else Names([true]).may_be(text, 0)
            )
            wrong += [f"{where}: the {column} is {true}, not {text[:40]}"] * (not is_alike)
            continue
        if text == written(true) or any(agrees(each, true) for each in readings(where, text)):
            continue
        if column and is_rounding(readings(where, text)[-1], true, decimals(column)):
            rounded += 1
        else:
            what = column or view.report.measure
            wrong.append(f"{where}: the {what} is {written(true)}, not {text[:40]}")
    if rounded:
        notes.append(f"{counted(rounded, 'figure agrees', 'figures agree')} only as rounded")
    return Verdict(view.report.measure, total, broken, wrong, len(stated), notes)


def _decimals(stated: list[Stated], column: str) -> int:
    """Return the most decimals that any figure in a column shows."""
    shown = (readings(each.where, each.text)[-1] for each in stated if each.column == column)
    return max(-int(Decimal(figure).as_tuple().exponent) for figure in shown)
