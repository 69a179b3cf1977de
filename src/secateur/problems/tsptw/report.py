"""A route with time windows as a timetable: a row for each stop."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from secateur import Integers, Report
from secateur.problems.tsptw import plot
from secateur.problems.tsptw.conflicts import conflict_in, earliest_end
from secateur.problems.tsptw.ticks import NEVER
from secateur.problems.tsptw.visits import Visits
from secateur.toolkit import DIGITS, quoted
from secateur.toolkit.plots import Drawing
from secateur.toolkit.reports import Claim, Label, ProblemView, RowReader, Table, in_units, written
from secateur.toolkit.tables import calendar

_TIMES = "arrival", "wait", "start", "departure", "opens", "closes"
_COLUMNS = "position", "place", "leg", "distance", *_TIMES
_MOST_DETAILED = 6  # stops of a conflict whose windows are shown


class _Call(NamedTuple):
    """The visit to a stop, in the units of `Visits`."""

    place: int
    leg: int
    arrival: int
    start: int
    departure: int


@dataclass(frozen=True, eq=False)
class Timetable(Report):
    """The report of a route with time windows."""

    visits: Visits
    begin: calendar.Begin | None
    """The moment from which times count in minutes, if they are shown by the clock."""
    measure: str = field()
    columns: tuple[str, ...] = field()

    name = "timetable"

    @classmethod
    def of(cls, visits: Visits, begin: calendar.Begin | None, objective: str) -> "Timetable":
        """Make the report. It lists departures only if they can differ from the starts."""
        has_stays = bool(visits.times.service.any())
        columns = tuple(each for each in _COLUMNS if has_stays or each != "departure")
        return cls(visits, begin, objective, columns)

    def names(self, labels: Sequence[Label]) -> Mapping[str, Sequence[Label]]:
        return {"place": labels}

    def fits(self, space: object) -> bool:
        return space == Integers([len(self.visits.distance)] * len(self.visits.distance))

    def table(self, view: ProblemView, solution: Sequence[int]) -> Table:
        """List each stop with the leg that leads there. A round trip ends with the return."""
        calls, rows, distance = self._calls(solution), [], 0
        for position, (place, leg, arrival, start, departure) in enumerate(calls, 1):
            distance += leg
            lengths = (self._figure(each, self.visits.decimals) for each in (leg, distance))
            wait = start - arrival if self.moment(start) != self.moment(arrival) else 0
            later = start, departure, *self.visits.times.windows[place].tolist()
            times = self.moment(arrival), self._duration(wait), *map(self.moment, later)
            cells = dict(zip(_COLUMNS, (position, place, *lengths, *times), strict=True))
            rows.append(tuple(cells[column] for column in self.columns))
        names = [quoted(label) for label in view.labels]
        if faults := [*self._wrong_stops(names, solution)]:
            return Table(rows, None, faults)
        total = view.figure(distance if self.measure == "distance" else calls[-1].departure)
        return Table(rows, total, [*self._late_stops(names, calls)])

    def facts(self, view: ProblemView, table: Table) -> Mapping[str, str]:
        """Say when a route by the clock leaves, and when it is over."""
        if self.begin is None:
            return {}
        times = self.column(table, "departure" if "departure" in self.columns else "start")
        over = "back" if self.visits.returns else "done"
        return {"timetable": f"leaves at {times[0]}, {over} at {times[-1]}"}

    def obstacle(self, view: ProblemView) -> str | None:
        """Name a few stops that cannot all be served, or else say that all are too many."""
        if not (stops := self._conflict):
            return self._lack_of_time()
        names = [quoted(view.labels[stop]) for stop in stops]
        if len(stops) <= _MOST_DETAILED:
            names = [
                f"{name} ({self._window(stop)})" for name, stop in zip(names, stops, strict=True)
            ]
        *others, last = names
        text = f"{last} cannot be served"
        if others:
            text = (
                f"{', '.join(others)} and {last} cannot {'all' if others[1:] else 'both'} be served"
            )
        depot, end = self.visits.depot, self.visits.end
        text += f" from {quoted(view.labels[depot])} ({self._window(depot)})"
        return text if end is None else f"{text} on the way to {quoted(view.labels[end])}"

    def read(self, reader: RowReader) -> Claim:
        rows = reader.sorted_by("position")
        ends = reader.items(rows[:1] + rows[-1:], "place")
        returns = len(rows) > 1 and ends[0] == ends[1]
        order = reader.permutation(rows[: -1 if returns else None], "place")
        if returns and not self.visits.returns:
            fault = f"{rows[-1].where}: the route returns to its start, but the instance's is open"
            return Claim(order, faults=[fault])
        return Claim(order, None, reader.figures(rows, range(len(rows)), *self.columns[2:]))

    def read_list(self, items: list[int]) -> list[int]:
        """Accept a list without the depot, as published tours are, or with it at both ends."""
        if (depot := self.visits.depot) not in items:
            return [depot, *items]
        returns = self.visits.returns and len(items) > 1 and items[0] == items[-1] == depot
        return items[:-1] if returns else items

    def plot(self, view: ProblemView, table: Table) -> Drawing:
        places = self.column(table, "place")
        calls = self._calls(places[: len(view.labels)])
        times = np.column_stack([[call[2:] for call in calls], self.visits.times.windows[places]])
        names = [view.labels[place] for place in places]
        return plot.timetable(names, times / 10.0**self.visits.times.decimals, self.begin)

    def moment(self, time: int) -> Any:
        """Return a time as a cell: by the clock, as a number, or empty if it never comes."""
        if time >= NEVER:
            return ""
        if self.begin is None:
            return self._duration(time)
        return self.begin.show(Fraction(time, 10**self.visits.times.decimals))

    def _calls(self, solution: Sequence[int]) -> list[_Call]:
        driving, service, windows, *_ = self.visits.times
        stops = [*solution, solution[0]] if self.visits.returns else solution
        calls, time = [], max(int(windows[stops[0], 0]), 0)
        for position, (last, place) in enumerate(itertools.pairwise([stops[0], *stops])):
            arrival = time + int(driving[last, place])
            start = max(arrival, int(windows[place, 0]))
            time = start + int(service[place]) * (position < len(solution))
            calls.append(_Call(place, int(self.visits.distance[last, place]), arrival, start, time))
        return calls

    def _wrong_stops(self, names: list[str], order: Sequence[int]) -> Iterator[str]:
        counts, visits = Counter(order), self.visits
        for verb, wanted, found in (
            ("start", visits.depot, order[0]),
            ("end", visits.end, order[-1]),
        ):
            if wanted is not None and wanted != found:
                yield f"the tour must {verb} at {names[wanted]}, not {names[found]}"
        yield from (f"place {names[place]} comes twice" for place in counts if counts[place] > 1)
        yield from (f"place {name} is missing" for at, name in enumerate(names) if not counts[at])
        for one, other in itertools.pairwise([*order, *order[: visits.returns]]):
            if visits.forbidden[one, other]:
                yield f"the leg from {names[one]} to {names[other]} is forbidden"

    def _late_stops(self, names: list[str], calls: list[_Call]) -> Iterator[str]:
        for place, _, arrival, *_ in calls[1:]:
            closes = int(self.visits.times.windows[place, 1])
            if arrival > closes + int(self.visits.times.grace[place]):
                stop = f"{'the depot' if place == self.visits.depot else 'place'} {names[place]}"
                reached, closed = (written(self.moment(time)) for time in (arrival, closes))
                yield f"{stop} is reached at {reached}, but closes at {closed}"

    @cached_property
    def _conflict(self) -> list[int]:
        """The stops that cannot all be served, in the order of their windows."""
        trip = self.visits.as_round_trip()
        stops = sorted(
            conflict_in(trip) or (), key=lambda stop: (*trip.windows[stop].tolist(), stop)
        )
        return [0 if stop == trip.depot else stop for stop in stops]

    def _lack_of_time(self) -> str | None:
        trip = self.visits.as_round_trip()
        needed, deadline = earliest_end(trip), int(trip.windows[0, 1])
        if needed <= deadline or self.visits.forbidden.any():
            return None
        first, last = (written(self.moment(time)) for time in (needed, deadline))
        return f"all stops together take until {first} at least, but the route must end by {last}"

    def _window(self, place: int) -> str:
        opens, closes = (written(self.moment(t)) for t in self.visits.times.windows[place].tolist())
        is_binding = closes and (self.visits.returns or place != self.visits.depot)
        return f"{opens} to {closes}" if is_binding else f"from {opens}"

    def _duration(self, time: int) -> Any:
        figure = self._figure(time, self.visits.times.decimals)
        return round(figure, 2) if self.begin and self.visits.times.rounded_to else figure

    def _figure(self, amount: int, decimals: int) -> Any:
        """Convert an amount to the user's units, without the digits that come from rounding."""
        figure = in_units(amount, decimals)
        is_long = self.visits.is_rounded and decimals > 0
        return float(format(figure, f".{DIGITS - 1}g")) if is_long else figure
