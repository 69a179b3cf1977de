"""Whole searches that race each other and share the incumbent. The first to end has the proof."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from secateur.checking.bounds import look_for_contradictions
from secateur.checking.quick import QUICK_CHECK_SECONDS, QUICK_CHECK_SOLUTIONS
from secateur.checkpoint.identity import difference, identity_of
from secateur.errors import InputError, VerificationError
from secateur.exact.task import Task
from secateur.model.problem import Problem, is_trusted
from secateur.model.solution import Solution
from secateur.runtime.crew import Crew
from secateur.runtime.ledger import Ledger
from secateur.runtime.monitor import Monitor
from secateur.runtime.plan import Plan
from secateur.runtime.pool import Pool
from secateur.runtime.proof import Books, Contribution, Cut, Proof, Sample
from secateur.runtime.scoreboard import Standing
from secateur.runtime.team import LocalTeam, rows_to_rank
from secateur.targets.device import Notify


class Rival(NamedTuple):
    """One of the searches."""

    plan: Plan
    sort_children: bool | None
    problem: Problem | None


@dataclass(eq=False, kw_only=True)
class Race(Proof):
    """Each lane accounts for all the work, so the best of their bounds holds."""

    notify: Notify
    lanes: list["Lane"] = field(default_factory=list)

    def add_lane(self) -> "Lane":
        """With a copy of the work."""
        pool = Pool(self.pool.space)
        for parcel in self.pool.contents():
            pool.add(parcel)
        lane = Lane(
            race=self, pool=pool, limit=self.limit, enough=self.enough, _changed=self._changed
        )
        self.lanes.append(lane)
        return lane

    def open(self) -> None:
        for lane in self.lanes:
            lane.open()

    def cut(self) -> Cut | None:
        """There is none: its lanes may have different trees."""
        return None

    def sample(self, units: int, patience: float) -> Sample:
        """Forecasts are for the first lane."""
        return self.lanes[0].sample(units, patience)

    def speed(self, before: Standing, now: Standing) -> float:
        """Of one lane, on average."""
        return super().speed(before, now) / len(self.lanes)

    def contributions(self) -> list[Contribution]:
        return [
            each._replace(name=f"rival {number}/{each.name}")
            for number, lane in enumerate(self.lanes, 1)
            for each in lane.contributions()
        ]

    def take_stock(self) -> None:
        """Solutions are counted by the lane that is furthest on, and nodes by all."""
        leader = max(self.lanes, key=lambda lane: (lane.is_done(), len(lane.tally.listed)))
        self.tally = replace(leader.tally, nodes=sum(lane.tally.nodes for lane in self.lanes))
        if leader.is_done() and not self.stopping:
            self.notify(f"rival {self.lanes.index(leader) + 1} has finished first")
        self._take_stock()

    def _outstanding(self) -> int:
        return max(lane.outstanding() for lane in self.lanes)

    def _tighten(self) -> None:
        for lane in self.lanes:
            lane.follow()

    _halt = _tighten


@dataclass(eq=False, kw_only=True)
class Lane(Ledger):
    """One search's work. It shares the lock of the race, and leaves all decisions to it."""

    race: Race

    def offer(self, solution: Solution | None) -> None:
        self.race.offer(solution)

    def stop(self, failure: BaseException | None = None) -> None:
        self.race.stop(failure)

    def outstanding(self) -> int:
        """A bound for all that this lane has not searched."""
        return self._outstanding()

    def is_done(self) -> bool:
        """Whether none of that is below the limit."""
        return self._outstanding() >= self.limit

    def follow(self) -> None:
        """Take over the limit of the race, and its end."""
        race = self.race
        self.limit, self.stopping, self.failure = race.limit, race.stopping, race.failure
        self._tighten()
        if self.stopping:
            self._reported |= race.standing().closed
            self._halt()

    def _take_stock(self) -> None:
        self.race.take_stock()


class Portfolio:
    """See `Team`."""

    def __init__(
        self,
        rivals: Sequence[Rival],
        task: Task,
        plan: Plan,
        books: Books,
        ranked_rows: Callable[[], int],
        monitor: Monitor,
    ) -> None:
        self.ledger, self._teams = Race(**books, notify=monitor.notice), []
        for number, (own_plan, sorts, problem) in enumerate(rivals, 1):
            own = task if problem is None else _variant(task, problem, number)
            if not (books["is_whole"] or own.counting or own.steps.any_prefix):
                raise InputError(
                    f"rival {number} chooses its own positions, so it has no intervals"
                )
            fixed = functools.partial(rows_to_rank, task.space.size, bool(sorts))
            rows = ranked_rows if sorts is None else fixed
            self._teams.append(LocalTeam(own, own_plan, self.ledger.add_lane(), rows, monitor))

    def muster(self, crew: Crew) -> None:
        """See `Team`."""
        for team in self._teams:
            team.muster(crew)

    def reinforce(self, crew: Crew) -> None:
        """See `Team`."""
        for team in self._teams:
            crew.enlist(functools.partial(team.reinforce, crew))


def _variant(task: Task, problem: Problem, number: int) -> Task:
    """One rival with a wrong bound would end the race with a false proof."""
    if why := difference(identity_of(task.problem, task.scale), identity_of(problem, task.scale)):
        raise InputError(f"rival {number} is not the problem that is being solved: {why}")
    variant = replace(task, problem=problem)
    if not (is_trusted(problem) or task.counting):
        try:
            look_for_contradictions(variant, None, QUICK_CHECK_SECONDS, QUICK_CHECK_SOLUTIONS, 0)
        except VerificationError as error:
            raise VerificationError(f"in rival {number}, {error}") from error
    return variant
