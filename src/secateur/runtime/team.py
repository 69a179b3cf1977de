"""The threads that drive a search's workers."""

import functools
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import Protocol

from secateur.errors import InputError
from secateur.exact.parcel import Parcel
from secateur.exact.task import Task
from secateur.runtime.crew import Crew
from secateur.runtime.ledger import Account, Ledger, outclasses
from secateur.runtime.monitor import Monitor
from secateur.runtime.plan import Plan, Recruit
from secateur.runtime.proof import Proof
from secateur.targets.device import Notify

SLICE = 0.1  # seconds between a worker's reports
REINFORCE_AFTER = 0.25  # seconds; most shorter searches would be over before a GPU had started


class Team(Protocol):
    """Workers, and the account that they keep."""

    @property
    def ledger(self) -> Proof:
        """Their work."""

    def muster(self, crew: Crew) -> None:
        """Enlist the threads that the start of the search waits for."""

    def reinforce(self, crew: Crew) -> None:
        """Add those that join a search that lasts. This has a thread of its own."""


class LocalTeam:
    """A host thread for each device of this machine."""

    def __init__(
        self,
        task: Task,
        plan: Plan,
        ledger: Ledger,
        ranked_rows: Callable[[], int],
        monitor: Monitor,
    ) -> None:
        self.ledger = ledger
        self._task, self._plan, self._ranked_rows, self._monitor = task, plan, ranked_rows, monitor

    def muster(self, crew: Crew) -> None:
        """See `Team`."""
        for recruit in self._plan.workers:
            crew.enlist(functools.partial(self._drive, crew, recruit), awaited=True)

    def reinforce(self, crew: Crew) -> None:
        """See `Team`."""
        self.ledger.wait(REINFORCE_AFTER)
        with doing_without("a GPU", self._monitor.notice):
            for recruit in [] if self.ledger.stopping else self._plan.reinforcements():
                crew.enlist(functools.partial(self._drive, crew, recruit, optional=True))

    def _drive(self, crew: Crew, recruit: Recruit, optional: bool = False) -> None:
        worker, ledger, notify = None, self.ledger, self._monitor.notice
        with doing_without("a GPU", notify) if optional else nullcontext():
            try:
                worker = recruit(self._task, notify)
            except MemoryError as error:
                raise InputError(f"the host has no room for so many explorers: {error}") from error
        if worker is None:
            return
        if not (optional and ledger.stopping):
            self._monitor.enlisted(worker.name)
        with crew.on_duty(), closing(worker):
            if not (optional and ledger.stopping):
                account = ledger.join(worker)
                while (work := ledger.lease(account)) is not None:
                    if len(rest := worker.accept(work)):
                        ledger.give(account, rest, emptied=False)
                    self._explore(account)

    def _explore(self, account: Account) -> None:
        """Run slices until the worker has no work or the search stops."""
        ledger, worker = self.ledger, account.worker
        while True:
            ledger.attend(account)
            thief = ledger.hungriest()
            is_wanted = thief is not None and not outclasses(worker, thief) and worker.has_spare()
            brief = ledger.stopping or is_wanted
            report = worker.explore(SLICE / 100 if brief else SLICE, self._ranked_rows())
            ledger.settle(account, report)
            if not report.busy:
                return
            if ledger.stopping:
                if ledger.keeps_work:
                    ledger.give(account, worker.copy(), emptied=True)
                return
            if thief := ledger.hungriest():
                emptied = outclasses(thief, worker)
                takers = max(1, len(ledger.takers()))
                gift = worker.drain() if emptied else worker.donate(thief.width, takers)
                ledger.give(account, Parcel.of(gift), emptied)
                if emptied:
                    return


def rows_to_rank(size: int, sort_children: bool) -> int:
    """The top rows always are: they have few nodes, and their bounds are the global bound."""
    return size + 1 if sort_children else 3 + size // 8


@contextmanager
def doing_without(extra: str, notify: Notify) -> Iterator[None]:
    """For what holds no work and was not asked for: its failure must not end the search."""
    try:
        yield
    except Exception as error:
        notify(f"going on without {extra}: {error}")
