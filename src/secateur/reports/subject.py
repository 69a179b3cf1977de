"""What a report needs to know of a problem. It holds no functions, so any pickle takes it."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from secateur.model import spaces
from secateur.model.problem import Problem
from secateur.problems.decimals import DIGITS
from secateur.problems.given import GivenCities, GivenItems, GivenPlant, GivenShop
from secateur.reports.figures import Figure, in_units
from secateur.wording import Label, plain_label


@dataclass(frozen=True, eq=False)
class Subject:
    """The fields that `Problem` has too mean the same."""

    space: spaces.Space
    labels: tuple[Label, ...]
    """The indices, if the problem has no labels."""
    has_labels: bool
    decimals: int
    given: Any
    """One of the records in `problems.given`, or None."""

    @classmethod
    def of(cls, problem: Problem) -> "Subject":
        """A record that a changed problem has outgrown is left behind."""
        space, given = problem.space, problem._given
        count = space.size if isinstance(space, spaces.Binary) else spaces.item_count(space)
        labels = _plain(problem.labels or range(count))
        if isinstance(given, GivenShop):
            given = dataclasses.replace(given, machines=_plain(given.machines))
        elif isinstance(given, GivenPlant):
            given = dataclasses.replace(given, facilities=_plain(given.facilities))
        elif isinstance(given, GivenCities) and given.points is not None:
            given = dataclasses.replace(given, distances=None)
        given = given if _fits(given, space) else None
        return cls(space, labels, problem.labels is not None, problem.decimals, given)

    def figure(self, amount: int | float) -> Figure:
        """An amount in the units of the cost, in the user's."""
        return self.meaningful(in_units(amount, self.decimals))

    def meaningful(self, figure: Figure) -> Figure:
        """Without the digits that come only from rounding the data: 9 times 2/3 is 6."""
        if isinstance(figure, int) or not getattr(self.given, "is_rounded", False):
            return figure
        return float(format(figure, f".{DIGITS - 1}g"))


def _plain(labels: Any) -> tuple[Label, ...]:
    return tuple(map(plain_label, labels))


def _fits(given: Any, space: spaces.Space) -> bool:
    if isinstance(given, GivenItems):
        return space == spaces.Binary(len(given.weights))
    if isinstance(given, GivenCities):
        rows: Any = given.distances if given.points is None else given.points
        return isinstance(space, spaces.Tour) and space.size == len(rows)
    if isinstance(given, GivenShop | GivenPlant):
        rows = given.times if isinstance(given, GivenShop) else given.facilities
        return space == spaces.Permutation(len(rows))
    return spaces.is_distinct(space)
