"""The ledger of a site. Its devices share work as on any machine, but only an order ends it."""

import dataclasses
import functools
import math
import time
from collections import defaultdict
from dataclasses import dataclass, field

from secateur.cluster.market import MOST_GIVEN
from secateur.cluster.messages import NO_TRIAL, Amendment, Order, Reply, Snapshot, Trial, Wishes
from secateur.cluster.portions import Portions
from secateur.cluster.snapshots import SMALL
from secateur.exact.parcel import Parcel
from secateur.model.solution import Solution
from secateur.runtime.ledger import Account, Ledger
from secateur.runtime.proof import Cut, Tally
from secateur.runtime.worker import Report


@dataclass(eq=False, kw_only=True)
class Outpost(Ledger):
    """One thread at a time may `receive` an order and then `reply`. Any may `amend` it."""

    expected: float = math.inf
    """The site is ready once it has so many devices."""
    ranked_rows: int = 0
    _order: Order | None = None
    _wishes: Wishes | None = None  # while the order waits for news
    _early: Amendment | None = None
    _wanted: int = 0  # units, until a gift has been made
    _gifts: list[Parcel] = field(default_factory=list)
    _worth: float = 0  # this and the share are those of the last gift
    _share: float = 0
    _sent: Tally = field(default_factory=Tally)  # in snapshots
    _busy: dict[Account, int] = field(default_factory=dict)
    _portions: dict[Account, Portions] = field(default_factory=lambda: defaultdict(Portions))

    def receive(self, order: Order) -> Wishes:
        """Take in an order and wait until its reply is due. Return what that has to meet."""
        with self._changed:
            self._order, self.ranked_rows = order, order.ranked_rows
            if order.limit < self.limit:
                self.limit = order.limit
                self._tighten()
            if order.work is not None:
                self.pool.add(order.work)
                self._portions.clear()
            early = self._early
            self._heed(early.wishes if early and early.serial == order.serial else order.wishes)
            has_news = self._changed.wait_for(self._has_news, order.seconds)
            wishes, self._wishes, self._wanted = self._wishes, None, 0
            assert wishes is not None
            units = len(self.pool) + sum(self._busy.get(each, 0) for each in self._holders())
            is_cheap = not has_news and units <= SMALL
            return dataclasses.replace(wishes, snapshot=True) if is_cheap else wishes

    def amend(self, amendment: Amendment) -> None:
        """Change the wishes of the order that is waiting, or of the next."""
        with self._changed:
            if self._order is None or amendment.serial > self._order.serial:
                self._early = amendment
            elif amendment.serial == self._order.serial and self._wishes is not None:
                self._heed(amendment.wishes)

    def reply(self, with_snapshot: bool) -> Reply:
        """Account for all work. A site that is dry always sends its snapshot, which is empty.

        A gift is split off on its device's thread, as is the copy for a cut, and none is asked for
        by now. So no gift is also in the snapshot.
        """
        began = time.perf_counter()
        cut = self.cut() if with_snapshot else None
        seconds = time.perf_counter() - began
        with self._changed:
            if self.failure:
                raise self.failure
            if not self._is_ready():
                return Reply()
            if self._is_dry():
                cut = Cut(self.pool, self.tally)
            finished = cut.tally - self._sent if cut else Tally()
            self._sent += finished
            gifts, self._gifts = self._gifts, []
            reply = Reply(
                devices=tuple(self.contributions()),
                best=self._improvement(),
                bound=self._outstanding(),
                gift=Parcel.join(self.pool.space, gifts) if gifts else None,
                nodes=self.tally.nodes - self._sent.nodes,
                listed=len(self.tally.listed) - len(self._sent.listed),
                outlook=self._outlook(),
                trial=self._trial(),
                worth=self._worth,
                share=self._share,
            )
        snapshot = Snapshot(cut.work(), finished, seconds) if cut else None
        return dataclasses.replace(reply, snapshot=snapshot)

    def rest(self) -> None:
        """Pause until the next order."""
        self._paused = True

    def settle(self, account: Account, report: Report) -> None:
        with self._changed:
            super().settle(account, report)
            self._busy[account] = report.busy
            portions, now = self._portions[account], time.monotonic()
            if not report.busy:
                portions.finish(now)
            is_donor = account is self._largest_holder() or not (report.busy or self._holders())
            if self._wanted and is_donor and portions.may_give(now):
                spare = portions.spare(len(self.pool), now)
                spare = min(spare, len(self.pool) - (not report.busy), MOST_GIVEN)
                if report.busy and not len(self.pool):
                    account.errands.append(functools.partial(self._donate, account))
                elif spare > 0:
                    self._hand_in(self.pool.take(spare), worth=portions.pace(now))

    def _portion(self, account: Account) -> int:
        explorers = account.worker.explorers
        least = explorers if explorers <= SMALL else 1  # a few threads shred nothing
        return self._portions[account].take(len(self.pool), least, explorers, time.monotonic())

    def _outlook(self) -> float:
        holder = self._largest_holder()
        return self._portions[holder].outlook(len(self.pool), time.monotonic()) if holder else 0

    def _trial(self) -> Trial:
        largest = max(self.accounts, key=lambda each: each.worker.explorers, default=None)
        return self._portions[largest].trial(time.monotonic()) if largest else NO_TRIAL

    def _heed(self, wishes: Wishes) -> None:
        self._wishes, self._paused = wishes, wishes.pause
        self._wanted = 0 if self._gifts else wishes.give
        if self._wanted and (donor := self._largest_holder()):
            donor.worker.interrupt()
        self._changed.notify_all()

    def _donate(self, account: Account) -> None:
        if units := self._wanted:
            gift = Parcel.of(account.worker.donate(units))
            with self._changed:
                portions, explorers = self._portions[account], account.worker.explorers
                self._hand_in(gift, share=portions.split(len(gift), explorers, time.monotonic()))

    def _hand_in(self, gift: Parcel, worth: float = 0, share: float = 0) -> None:
        if len(gift):
            self._gifts.append(gift)
            self._wanted, self._worth, self._share = 0, worth, share
            self._changed.notify_all()

    def _has_news(self) -> bool:
        is_urgent = self.stopping or (self._wishes is not None and self._wishes.are_urgent)
        is_idle = self._is_ready() and self._is_dry()
        if is_urgent or is_idle or self._gifts or self._improvement():
            return True
        holder = self._largest_holder()
        return bool(holder and self._portions[holder].has_news(len(self.pool), time.monotonic()))

    def _improvement(self) -> Solution | None:
        is_new = self.incumbent and self._order and self.incumbent.cost < self._order.limit
        return self.incumbent if is_new else None

    def _is_ready(self) -> bool:
        return len(self.accounts) >= self.expected

    def _is_dry(self) -> bool:
        return not len(self.pool) and not self._holders()

    def _holders(self) -> list[Account]:
        return [account for account in self.accounts if account.holds_work]

    def _largest_holder(self) -> Account | None:
        return max(self._holders(), key=lambda account: account.worker.explorers, default=None)

    def _take_stock(self) -> None:
        """Only the coordinator knows when the search is over."""
        self._changed.notify_all()
