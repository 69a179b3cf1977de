"""A solution as a table, worked out in plain Python from the instance as it was given."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from secateur.model.spaces import Binary, Space, Tour, pinned
from secateur.problems.given import GivenBoard, GivenCities, GivenItems, GivenPlant, GivenShop
from secateur.reports.distances import BETWEEN
from secateur.reports.figures import Figure, agrees, of_fraction, written
from secateur.reports.subject import Subject
from secateur.wording import Label, quoted

Rows = list[tuple[Any, ...]]


class Worked(NamedTuple):
    """The rows of a table, their cost if they tell it, and the rules that they break."""

    rows: Rows
    total: Figure | None = None
    faults: Sequence[str] = ()


@dataclass(frozen=True)
class Form:
    """What the table of a solution looks like."""

    kind: str
    measure: str
    """What the objective is called."""
    columns: tuple[str, ...]
    work_out: Callable[[Subject, Sequence[int]], Worked]
    names: Mapping[str, Sequence[Label]] = field(default_factory=dict)
    """The columns that hold indices, and the names that those stand for."""

    @property
    def header(self) -> tuple[str, ...]:
        """Names may repeat or get damaged, so a file has their indices too."""
        return (*self.columns, *(f"{column}_index" for column in self.names))


@dataclass(frozen=True)
class Table:
    """A solution. `total` is None if only the problem's own function knows the cost."""

    form: Form
    rows: Rows
    total: Figure | None
    faults: Sequence[str]

    def column(self, name: str) -> list[Any]:
        """Its figures or indices."""
        place = self.form.columns.index(name)
        return [row[place] for row in self.rows]

    def named(self, row: tuple[Any, ...]) -> list[Any]:
        """A row under `Form.header`."""
        cells, names = dict(zip(self.form.columns, row, strict=True)), self.form.names
        shown = [names[key][cell] if key in names else cell for key, cell in cells.items()]
        return shown + [cells[key] for key in names]


def form_of(subject: Subject) -> Form:
    """A plain listing, unless the problem is a built-in one."""
    given, labels = subject.given, subject.labels
    if isinstance(given, GivenShop):
        columns = "position", "job", "machine", "start", "end", "duration"
        names = {"job": labels, "machine": given.machines}
        return Form("schedule", "makespan", columns, _schedule, names)
    if isinstance(given, GivenCities):
        return Form(
            "route", "length", ("position", "city", "leg", "total"), _route, {"city": labels}
        )
    if isinstance(given, GivenPlant):
        names = {"facility": given.facilities, "location": labels}
        return Form("assignment", "cost", (*names, "cost", "total"), _assignment, names)
    if isinstance(given, GivenItems):
        figures = "profit", "weight", "total_profit", "total_weight"
        return Form("items", "profit", ("item", *figures), _items, {"item": labels})
    if isinstance(given, GivenBoard):
        return Form("board", "cost", ("row", "column"), _board)
    if isinstance(subject.space, Binary):
        return Form("listing", "objective", ("item", "value"), _values, {"item": labels})
    return Form("listing", "objective", ("position", "item"), _order, {"item": labels})


def tabulate(subject: Subject, solution: Sequence[int]) -> Table:
    """The solution must be complete, but need not be feasible."""
    form = form_of(subject)
    return Table(form, *form.work_out(subject, solution))


def table_of(subject: Subject, solution: Sequence[int], objective: float) -> Table:
    """For a result. If the problem was changed after it was built, only a listing is true."""
    table = tabulate(subject, solution)
    if table.total is None or (not table.faults and agrees(objective, table.total)):
        return table
    return tabulate(dataclasses.replace(subject, given=None), solution)


def wrong_ends(space: Space, labels: Sequence[Label], order: Sequence[int]) -> Iterator[str]:
    """A round trip may be written from any city, but an open route may not."""
    for position, city in pinned(space).items() if isinstance(space, Tour) and space.open else ():
        if order[position] != city:
            wanted, found = quoted(labels[city]), quoted(labels[order[position]])
            yield f"the route must {'end' if position else 'start'} at city {wanted}, not {found}"


def _schedule(subject: Subject, order: Sequence[int]) -> Worked:
    """Each operation starts as early as it can."""
    times, rows = subject.given.times.tolist(), []
    free = [0] * len(subject.given.machines)
    for position, job in enumerate(order, 1):
        ready = 0
        for machine, duration in enumerate(times[job]):
            start = max(ready, free[machine])
            ready = free[machine] = start + duration
            figures = (subject.figure(time) for time in (start, ready, duration))
            rows.append((position, job, machine, *figures))
    return Worked(rows, subject.figure(free[-1]))


def _route(subject: Subject, order: Sequence[int]) -> Worked:
    """A row for each stop, with the leg that leads there. A round trip ends where it began."""
    given, space, labels = subject.given, subject.space, subject.labels
    assert isinstance(space, Tour)
    stops = [*order] if space.open or space.size == 1 else [*order, order[0]]
    arcs = list(itertools.pairwise(stops))
    if given.points is None:
        legs = [0, *(given.distances[arc].item() for arc in arcs)]
    else:
        points, between = given.points.tolist(), BETWEEN[given.metric]
        legs = [0, *(between(points[one], points[other]) for one, other in arcs)]
    columns = [
        [subject.figure(length) for length in lengths]
        for lengths in (legs, itertools.accumulate(legs))
    ]

    def described(arc: tuple[int, int]) -> str:
        return f"from {quoted(labels[arc[0]])} to {quoted(labels[arc[1]])}"

    barred = [] if given.forbidden is None else [arc for arc in arcs if given.forbidden[arc]]
    taken = {*arcs, *(arc[::-1] for arc in arcs if given.is_symmetric)} if given.fixed else set()
    faults = [
        *wrong_ends(space, labels, order),
        *(f"the leg {described(arc)} is forbidden" for arc in barred),
        *(f"the fixed leg {described(arc)} is missing" for arc in given.fixed if arc not in taken),
    ]
    return Worked(list(zip(itertools.count(1), stops, *columns)), columns[1][-1], faults)


def _assignment(subject: Subject, locations: Sequence[int]) -> Worked:
    """A facility bears the terms of its row of the first matrix."""
    a, b = subject.given.a.whole.tolist(), subject.given.b.whole.tolist()
    rows, total = [], 0
    for facility, here in enumerate(locations):
        cost = sum(a[facility][other] * b[here][there] for other, there in enumerate(locations))
        total += cost
        rows.append((facility, here, *(subject.figure(each) for each in (cost, total))))
    return Worked(rows, rows[-1][-1])


def _items(subject: Subject, taken: Sequence[int]) -> Worked:
    """Only those that are taken."""
    given, rows = subject.given, []
    profits, gained, load = given.profits.tolist(), 0, Fraction(0)
    for item in itertools.compress(itertools.count(), taken):
        gained, load = gained + profits[item], load + given.weights[item]
        own = subject.figure(profits[item]), of_fraction(given.weights[item])
        rows.append((item, *own, subject.figure(gained), of_fraction(load)))
    weight, capacity = (written(of_fraction(each)) for each in (load, given.capacity))
    fault = f"the items weigh {weight}, but the capacity is {capacity}"
    return Worked(rows, subject.figure(gained), [fault] * (load > given.capacity))


def _board(subject: Subject, columns: Sequence[int]) -> Worked:
    queens = [(row, column + 1) for row, column in enumerate(columns, 1)]
    faults = [
        f"the queens in rows {one[0]} and {other[0]} share a diagonal"
        for one, other in itertools.combinations(queens, 2)
        if other[0] - one[0] == abs(other[1] - one[1])
    ]
    return Worked(list(queens), 0, faults)


def _values(subject: Subject, bits: Sequence[int]) -> Worked:
    return Worked(list(enumerate(bits)))


def _order(subject: Subject, items: Sequence[int]) -> Worked:
    faults = list(wrong_ends(subject.space, subject.labels, items))
    return Worked(list(enumerate(items, 1)), None, faults)
