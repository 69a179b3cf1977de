"""A flow shop's solution as a schedule: a row for each operation."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from secateur import Integers, Permutation, Report
from secateur.problems.flowshop import plot, timing
from secateur.problems.flowshop.terms import Terms
from secateur.toolkit import quoted
from secateur.toolkit.plots import Drawing
from secateur.toolkit.reports import (
    Claim,
    Label,
    ProblemView,
    RowReader,
    Table,
    complete,
    distinct,
    in_units,
    written,
)
from secateur.toolkit.tables import calendar

_USUAL = "position", "job", "machine", "start", "end", "duration"
_SCOPE = "schedules with one order of jobs on all machines; bounds and proofs are for those"


@dataclass(frozen=True, eq=False)
class ScheduleReport(Report):
    """The report of a flow shop. With `begin`, its moments are dates or times of day."""

    terms: Terms
    machines: tuple[Label, ...]
    begin: calendar.Begin | None = None

    name, optional = "schedule", ("machine",)

    @cached_property
    def measure(self) -> str:  # type: ignore[override]
        return self.terms.measure

    @cached_property
    def columns(self) -> tuple[str, ...]:  # type: ignore[override]
        terms = self.terms
        more = ["changeover"] * bool(terms.changeovers) + ["release"] * bool(terms.releases.any())
        return *_USUAL, *more, *["due", "lateness"] * bool(terms.has_due.any())

    def names(self, labels: Sequence[Label]) -> Mapping[str, Sequence[Label]]:
        return {"job": labels, "machine": self.machines}

    def fits(self, space: object) -> bool:
        jobs = len(self.terms.times)
        return space in (Permutation(jobs), Integers([jobs] * jobs))

    def table(self, view: ProblemView, solution: Sequence[int]) -> Table:
        """List the operations, each starting as early as it can."""
        if twice := [job for job, count in Counter(solution).items() if count > 1]:
            return Table([], None, [f"job {quoted(view.labels[job])} comes twice" for job in twice])
        terms, plan, rows = self.terms, timing.schedule(self.terms, solution), []
        ends = timing.ends_of(solution, plan)
        for position, (job, operations) in enumerate(zip(solution, plan, strict=True), 1):
            due, is_due = int(terms.dues[job]), terms.has_due[job]
            cells = {
                "release": self._moment(view, int(terms.releases[job])),
                "due": self._moment(view, due) if is_due else "",
                "lateness": self._span(view, ends[job] - due) if is_due else "",
            }
            for machine, start, end, changeover in operations:
                cells["changeover"] = self._span(view, changeover)
                times = self._moment(view, start), self._moment(view, end)
                more = (cells[column] for column in self.columns[len(_USUAL) :])
                rows.append((position, job, machine, *times, self._span(view, end - start), *more))
        return Table(rows, view.figure(timing.cost(terms, ends)))

    def facts(self, view: ProblemView, table: Table) -> Mapping[str, str]:
        terms, scope = self.terms, {"among": _SCOPE} if len(self.machines) > 1 else {}
        if terms.objective == "makespan" and not (terms.has_due.any() or self.begin):
            return scope
        order = self._order(table)
        ends = timing.ends_of(order, timing.schedule(terms, order))
        last, unit = max(ends.values()), " min" * bool(self.begin)
        until = f", until {self._moment(view, last)}" * bool(self.begin)
        facts = {"makespan": f"{written(self._span(view, last))}{unit}{until}"}
        if terms.has_due.any():
            late = (
                f"{quoted(view.labels[job])} by {written(self._span(view, by))}{unit}"
                for job, by in timing.lateness(terms, ends).items()
                if by > terms.grace
            )
            facts["late"] = ", ".join(late) or "no job"
        return facts | scope

    def read(self, reader: RowReader) -> Claim:
        if not reader.has("machine"):
            return Claim(reader.permutation(reader.sorted_by("position"), "job"))
        rows, labels = reader.sorted_by("position", may_repeat=True), reader.labels
        stated = [*zip(reader.items(rows, "job"), reader.items(rows, "machine"), strict=True)]
        jobs = list(dict.fromkeys(job for job, _ in stated))
        order = complete(f"{reader.path}:", jobs, labels, "job")
        plan = zip(order, timing.schedule(self.terms, order), strict=True)
        true = [(job, operation.machine) for job, own in plan for operation in own]
        place_of = {pair: place for place, pair in enumerate(true)}
        kept = [row for row, pair in zip(rows, stated, strict=True) if pair in place_of]
        places = [place_of[pair] for pair in stated if pair in place_of]  # not skipped stages
        operations = [f"{labels[job]} on {self.machines[machine]}" for job, machine in true]
        wheres = (row.where for row in kept)
        found = distinct(zip(wheres, places, strict=True), operations, "operation")
        complete(f"{reader.path}:", found, operations, "operation")
        return Claim(order, None, reader.figures(kept, places, "position", *self.columns[3:]))

    def plot(self, view: ProblemView, table: Table) -> Drawing:
        order = self._order(table)
        jobs = [view.labels[job] for job in order]
        return plot.gantt(self.terms, order, jobs, self.machines, self.begin)

    def _order(self, table: Table) -> list[int]:
        return list(dict.fromkeys(self.column(table, "job")))

    def _span(self, view: ProblemView, time: int) -> Any:
        return view.meaningful(in_units(time, self.terms.time_decimals))

    def _moment(self, view: ProblemView, time: int) -> Any:
        return self.begin.show(self._span(view, time)) if self.begin else self._span(view, time)
