"""The account of a search whose workers are threads of this process.

Each hand-over happens under the lock, and never leaves work without a bound that covers it: a
worker's bound is lowered as it takes work, and raised only by its own next report.
"""

import functools
import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from secateur.exact.parcel import Parcel
from secateur.model.scale import WORST
from secateur.runtime.proof import Contribution, Cut, Proof, Sample, Tally
from secateur.runtime.worker import Effort, Report, Worker

OUTCLASSED = 16  # a worker with this many times the width of another is in a different league


@dataclass(eq=False)
class Account:
    """What is known of one worker."""

    worker: Worker
    nodes: int = 0
    steals: int = 0
    """From other workers."""
    bound: int = WORST
    holds_work: bool = False
    hungry: bool = False
    errands: deque[Callable[[], None]] = field(default_factory=deque)
    """For the worker's own thread to run between slices, while it holds work."""


@dataclass(eq=False, kw_only=True)
class Ledger(Proof):
    """Outstanding work, and who is waiting for what."""

    accounts: list[Account] = field(default_factory=list)
    _reported: bool = False
    _cut: Cut | None = None

    def join(self, worker: Worker) -> Account:
        """Add a worker, at any time."""
        with self._changed:
            worker.tighten(self.limit)
            self.accounts.append(Account(worker))
            self._changed.notify_all()
            return self.accounts[-1]

    def lease(self, account: Account) -> Parcel | None:
        """Wait for work for a worker that has none. None means that the search is over.

        The largest of those waiting is served first, or a donor could take its gift straight back.
        Even a search that is stopped at once bounds its root, so that it has a bound to report.
        """
        with self._changed:
            account.hungry = True
            if self._open and not len(self.pool):
                self._ask_for_work(account)
            self._changed.wait_for(lambda: self._is_over() or self._may_take(account))
            account.hungry = False
            self._changed.notify_all()
            if self._is_over():
                return None
            work = self.pool.take(self._portion(account))
            account.bound, account.holds_work = work.bound, True
            account.steals += self._reported and len(self.accounts) > 1
            return work

    def attend(self, account: Account) -> None:
        """Between slices: run a worker's errands, and wait for the end of a pause."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: account.errands or self.stopping or not self._paused)
                if not account.errands:
                    return
                errand = account.errands.popleft()
            errand()

    def settle(self, account: Account, report: Report) -> None:
        """Accept a slice: its nodes, its best solution and the bound of what it left."""
        tally = Tally(report.nodes, report.counted, report.listed)
        with self._changed:
            self.offer(report.best)
            account.nodes += report.nodes
            account.bound, self._reported = report.bound, True
            self._credit(tally)
            if self._cut:
                self._cut.credit(account, tally)
            if not report.busy:
                self._discharge(account)
            self._take_stock()

    def takers(self) -> list[Worker]:
        """All workers that wait for work."""
        with self._changed:
            return [account.worker for account in self.accounts if account.hungry]

    def hungriest(self) -> Worker | None:
        """The largest worker that waits for work, unless there is some in the pool."""
        with self._changed:
            first = self._first_in_line()
            return first.worker if first and not (self.stopping or len(self.pool)) else None

    def give(self, account: Account, work: Parcel, emptied: bool) -> None:
        """Put work that was taken off a worker into the pool."""
        with self._changed:
            self.pool.add(work)
            if self._cut:
                self._cut.add(account, work)
            if emptied:
                self._discharge(account)
            self._changed.notify_all()

    def cut(self) -> Cut | None:
        with self._changed:
            holders = [account for account in self.accounts if account.holds_work]
            cut = self._cut = Cut(self.pool, self.tally, holders)
            for account in holders:
                account.errands.append(functools.partial(self._leave_copy, account, cut))
                account.worker.interrupt()
            self._changed.notify_all()
            self._changed.wait_for(lambda: self.stopping or not cut.awaited)
            self._cut = None
            return None if self.failure or cut.awaited else cut

    def sample(self, units: int, patience: float) -> Sample:
        samples: dict[Account, Sample] = {}

        def draw(account: Account) -> None:
            sample = account.worker.sample(units)
            with self._changed:
                samples[account] = sample
                self._changed.notify_all()

        with self._changed:
            asked = [each for each in self.accounts if each.holds_work and not each.errands]
            for account in asked:
                account.errands.append(functools.partial(draw, account))
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: self.stopping or all(a in samples or not a.holds_work for a in asked),
                patience,
            )
            drawn = list(samples.values())
        return self._with_pool(units, drawn)

    def contributions(self) -> list[Contribution]:
        """The lanes of a device are listed as one worker, with a thread for each."""
        devices: defaultdict[object, list[Account]] = defaultdict(list)
        for account in list(self.accounts):
            devices[account.worker.name if account.worker.is_lane else account].append(account)
        return list(map(_contribution, devices.values()))

    def _portion(self, account: Account) -> int:
        """The units that a worker takes from the pool at a time: its share among those waiting."""
        width = account.worker.width
        others = sum(each.worker.width for each in self.accounts if each.hungry)
        return min(width, math.ceil(len(self.pool) * width / (width + others)))

    def _leave_copy(self, account: Account, cut: Cut) -> None:
        if cut is self._cut:
            copy = account.worker.copy()
            with self._changed:
                cut.add(account, copy)
                cut.release(account)
                self._changed.notify_all()

    def _discharge(self, account: Account) -> None:
        account.bound, account.holds_work = WORST, False
        account.errands.clear()
        if self._cut:
            self._cut.release(account)
        self._changed.notify_all()

    def _is_over(self) -> bool:
        root_is_taken = self._reported or (self._open and not len(self.pool))
        return self.failure is not None or (self.stopping and root_is_taken)

    def _may_take(self, account: Account) -> bool:
        return self._open and len(self.pool) > 0 and account is self._first_in_line()

    def _first_in_line(self) -> Account | None:
        waiting = (account for account in self.accounts if account.hungry)
        return max(waiting, key=lambda account: account.worker.width, default=None)

    def _ask_for_work(self, thief: Account) -> None:
        """Cut the slices of others short, unless they would lose more than the thief can gain."""
        for account in self.accounts:
            if account.holds_work and not outclasses(account.worker, thief.worker):
                account.worker.interrupt()

    def _outstanding(self) -> int:
        return min([self.pool.bound, *(account.bound for account in self.accounts)])

    def _tighten(self) -> None:
        for account in self.accounts:
            account.worker.tighten(self.limit)

    def _halt(self) -> None:
        self._reported |= self._bound >= self.limit  # then there is no root left to bound
        for account in self.accounts:
            account.worker.interrupt()


def _contribution(accounts: list[Account]) -> Contribution:
    first = accounts[0].worker
    efforts = tuple(
        replace(each.worker.effort(), nodes=each.nodes) + Effort(steals=each.steals)
        for each in accounts
    )
    effort = Effort.of(efforts) if first.is_lane else efforts[0]
    explorers = sum(each.worker.explorers for each in accounts)
    return Contribution(first.name, explorers, effort.nodes, effort)


def outclasses(one: Worker, other: Worker) -> bool:
    """Whether the first worker is so much larger that the second should never keep it waiting."""
    return one.width >= OUTCLASSED * other.width
