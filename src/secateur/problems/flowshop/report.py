"""A flow shop's solution as a schedule: a row for each operation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from secateur import Permutation, Report
from secateur.problems.flowshop import plot
from secateur.toolkit.plots import Drawing
from secateur.toolkit.reports import Claim, Label, ProblemView, RowReader, Table, complete, distinct


@dataclass(frozen=True, eq=False)
class ScheduleReport(Report):
    """The report of a flow shop. The times are in the units of the cost."""

    times: np.ndarray
    machines: tuple[Label, ...]

    name, measure, optional = "schedule", "makespan", ("machine",)
    columns = "position", "job", "machine", "start", "end", "duration"

    def names(self, labels: Sequence[Label]) -> Mapping[str, Sequence[Label]]:
        return {"job": labels, "machine": self.machines}

    def fits(self, space: object) -> bool:
        return space == Permutation(len(self.times))

    def table(self, view: ProblemView, solution: Sequence[int]) -> Table:
        """List the operations, each starting as early as it can."""
        times, rows = self.times.tolist(), []
        free = [0] * len(self.machines)
        for position, job in enumerate(solution, 1):
            ready = 0
            for machine, duration in enumerate(times[job]):
                start = max(ready, free[machine])
                ready = free[machine] = start + duration
                figures = (view.figure(time) for time in (start, ready, duration))
                rows.append((position, job, machine, *figures))
        return Table(rows, view.figure(free[-1]))

    def read(self, reader: RowReader) -> Claim:
        if not reader.has("machine"):
            return Claim(reader.permutation(reader.sorted_by("position"), "job"))
        rows, machines = reader.sorted_by("position", may_repeat=True), self.machines
        jobs, stages = reader.items(rows, "job"), reader.items(rows, "machine")
        order = complete(f"{reader.path}:", list(dict.fromkeys(jobs)), reader.labels, "job")
        ranks = {job: rank for rank, job in enumerate(order)}
        places = [ranks[job] * len(machines) + at for job, at in zip(jobs, stages, strict=True)]
        operations = [f"{reader.labels[job]} on {each}" for job in order for each in machines]
        wheres = (row.where for row in rows)
        found = distinct(zip(wheres, places, strict=True), operations, "operation")
        complete(f"{reader.path}:", found, operations, "operation")
        figures = reader.figures(rows, places, "position", "start", "end", "duration")
        return Claim(order, None, figures)

    def plot(self, view: ProblemView, table: Table) -> Drawing:
        jobs = [view.labels[job] for job in self.column(table, "job")[:: len(self.machines)]]
        starts, ends = (np.array(self.column(table, name), float) for name in ("start", "end"))
        return plot.gantt(jobs, self.machines, starts, ends)
