"""Whole searches that race each other and share the incumbent. The first to end has the proof."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from secateur.common.errors import InputError
from secateur.exact.ledger import Contribution, GlobalSnapshot, LedgerFields, Sample, WorkLedger
from secateur.exact.local_ledger import LocalWorkLedger
from secateur.exact.pool import Pool
from secateur.exact.worker_group import LocalWorkerGroup, WorkerPlan, rows_to_rank
from secateur.model.problem import Problem
from secateur.model.solution import Solution
from secateur.model.task import Task
from secateur.runtime.monitor import Monitor
from secateur.runtime.status import Progress
from secateur.runtime.thread_group import ThreadGroup
from secateur.targets.device import Notify


class RivalPlan(NamedTuple):
    """The workers and the settings of one of the searches."""

    plan: WorkerPlan
    sort_children: bool | None
    problem: Problem | None


@dataclass(eq=False, kw_only=True)
class Race(WorkLedger):
    """The ledger of a portfolio. Each rival covers all the work, so their best bound holds."""

    notify: Notify
    rivals: list["Rival"] = field(default_factory=list)

    def add_rival(self) -> "Rival":
        """Add a rival with its own copy of the work."""
        pool = Pool(self.pool.space)
        for packed in self.pool.contents():
            pool.add(packed)
        rival = Rival(
            race=self, pool=pool, limit=self.limit, enough=self.enough, _changed=self._changed
        )
        self.rivals.append(rival)
        return rival

    def open(self) -> None:
        for rival in self.rivals:
            rival.open()

    def global_snapshot(self) -> GlobalSnapshot | None:
        """Return None, as the rivals may have different trees."""
        return None

    def sample(self, units: int, patience: float) -> Sample:
        """Sample the first rival, which forecasts are for."""
        return self.rivals[0].sample(units, patience)

    def speed(self, before: Progress, now: Progress) -> float:
        """Return the average speed of one rival."""
        return super().speed(before, now) / len(self.rivals)

    def contributions(self) -> list[Contribution]:
        return [
            each._replace(name=f"rival {number}/{each.name}")
            for number, rival in enumerate(self.rivals, 1)
            for each in rival.contributions()
        ]

    def update_bound(self) -> None:
        """Take the solutions from the rival that is furthest on, and the nodes from all."""
        leader = max(self.rivals, key=lambda rival: (rival.is_done(), len(rival.tally.listed)))
        self.tally = replace(leader.tally, nodes=sum(rival.tally.nodes for rival in self.rivals))
        if leader.is_done() and not self.stopping:
            self.notify(f"rival {self.rivals.index(leader) + 1} has finished first")
        self._update_bound()

    def _outstanding(self) -> int:
        return max(rival.outstanding() for rival in self.rivals)

    def _tighten(self) -> None:
        for rival in self.rivals:
            rival.follow()

    _halt = _tighten


@dataclass(eq=False, kw_only=True)
class Rival(LocalWorkLedger):
    """The ledger of one search. It shares the lock of the race, and leaves all decisions to it."""

    race: Race

    def offer(self, solution: Solution | None) -> None:
        self.race.offer(solution)

    def stop(self, failure: BaseException | None = None) -> None:
        self.race.stop(failure)

    def outstanding(self) -> int:
        """Return a bound for all that this rival has not searched."""
        return self._outstanding()

    def is_done(self) -> bool:
        """Whether none of its work is below the limit."""
        return self._outstanding() >= self.limit

    def follow(self) -> None:
        """Take over the limit of the race, and its end."""
        race = self.race
        self.limit, self.stopping, self.failure = race.limit, race.stopping, race.failure
        self._tighten()
        if self.stopping:
            self._reported |= race.progress().closed
            self._halt()

    def _update_bound(self) -> None:
        self.race.update_bound()


class Portfolio:
    """The `WorkerGroup` of a race, made of a local group for each rival."""

    def __init__(
        self,
        rivals: Sequence[RivalPlan],
        task: Task,
        plan: WorkerPlan,
        fields: LedgerFields,
        ranked_rows: Callable[[], int],
        monitor: Monitor,
    ) -> None:
        self.ledger, self._groups = Race(**fields, notify=monitor.notice), []
        for number, (own_plan, sorts, problem) in enumerate(rivals, 1):
            own = task if problem is None else replace(task, problem=problem)
            if not (fields["is_whole"] or own.counting or own.steps.any_prefix):
                raise InputError(
                    f"rival {number} chooses its own positions, so it has no intervals"
                )
            fixed = functools.partial(rows_to_rank, task.depth, bool(sorts))
            rows = ranked_rows if sorts is None else fixed
            rival = self.ledger.add_rival()
            self._groups.append(LocalWorkerGroup(own, own_plan, rival, rows, monitor))

    def turn(self, dial: int) -> None:
        for group in self._groups:
            group.turn(dial)

    def start(self, threads: ThreadGroup) -> None:
        for group in self._groups:
            group.start(threads)

    def add_late_workers(self, threads: ThreadGroup) -> None:
        for group in self._groups:
            threads.spawn(functools.partial(group.add_late_workers, threads))
