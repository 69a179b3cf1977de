"""Proofs on a fleet: the thread that carries the coordinator's orders, and brings back replies."""

import dataclasses
import functools
import math
import queue
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from secateur.cluster import shipping, site
from secateur.cluster.bulletin import Bulletin
from secateur.cluster.fleet import Fleet, Lost, Member
from secateur.cluster.messages import Amendment, Order, Reply
from secateur.cluster.post import Post
from secateur.cluster.proof import ClusterProof
from secateur.cluster.salvage import Salvager
from secateur.errors import GpuError, InputError, VerificationError
from secateur.exact.settings import Exact
from secateur.exact.task import Task
from secateur.runtime.crew import Crew
from secateur.runtime.monitor import Monitor
from secateur.runtime.plan import Plan
from secateur.runtime.proof import Books

# All in seconds.
PATIENCE = 10.0  # with a late reply; it doubles for a worker each time that it was not enough
GRACE = 2.0  # for other workers to get ready, once one is
FAREWELL = 2.0  # for last replies, unless they bring work that is to be kept
ROLL_CALL = 0.25  # between looks at who is in the fleet
_TICK = 0.05
_STALL = 1.0  # a longer gap in this process's own time is not held against any site

FALSE_STARTS = 3  # deaths of one worker while no worker has got ready


def cluster_plan(fleet: Fleet, device: str, threads: int | None, exact: Exact) -> Plan:
    """Searches on all workers of the fleet, one after another. The options apply on each."""
    bulletin = Bulletin()

    def team(
        task: Task, _: Plan, books: Books, ranked_rows: Callable[[], int], monitor: Monitor
    ) -> ClusterTeam:
        packed = shipping.pack(dataclasses.replace(task))  # without what it has prepared
        brief = site.Brief(packed, task.space, device, threads, exact, cores=1)
        bulletin.begin(monitor)
        return ClusterTeam(task, books, ranked_rows, fleet, brief, bulletin)

    return Plan([], team=team)


@dataclass(eq=False)
class _Seat:
    """A member of the fleet, over all its sites."""

    member: Member
    key: site.Key
    patience: float
    post: Post | None = None
    returns_at: float = -math.inf


class ClusterTeam:
    """See `Team`."""

    def __init__(
        self,
        task: Task,
        books: Books,
        ranked_rows: Callable[[], int],
        fleet: Fleet,
        brief: site.Brief,
        bulletin: Bulletin,
    ) -> None:
        self._fleet, self._brief, self._bulletin = fleet, brief, bulletin
        self._ranked_rows, self._search = ranked_rows, uuid.uuid4().hex
        self._events: queue.SimpleQueue[tuple[Post, Future[Reply | None]] | None]
        self._events = queue.SimpleQueue()
        self.ledger = ClusterProof(**books, clock=lambda: self._now, wake=self._wake)
        with self.ledger.coordinating() as coordinator:
            coordinator.is_counting = task.counting
        self._salvager = Salvager(task, self.ledger, bulletin.notice)
        self._seats: dict[str, _Seat] = {}  # by address
        self._sites: dict[Post, _Seat] = {}
        self._false_starts: Counter[str] = Counter()
        self._now = self._heard_at = 0.0
        self._roll_call_at, self._ready_at, self._stopped_at = -math.inf, math.inf, math.inf
        self._may_start, self._has_ended = threading.Event(), threading.Event()

    def muster(self, crew: Crew) -> None:
        """See `Team`. Sites must hear from the coordinator even before the search starts."""

        def stand_in() -> None:
            self._may_start.wait()
            with crew.on_duty():
                self._has_ended.wait()

        crew.enlist(self._run)
        crew.enlist(self._salvager.run)
        crew.enlist(stand_in, awaited=True)

    def reinforce(self, crew: Crew) -> None:
        """See `Team`. Workers join by themselves, at any time."""

    def _wake(self) -> None:
        self._events.put(None)

    def _run(self) -> None:
        try:
            last = time.monotonic()
            while self._step():
                events = [*self._next_event()]
                events += [self._events.get() for _ in range(self._events.qsize())]
                last, before = time.monotonic(), last
                self._now += min(last - before, _STALL)
                for event in filter(None, events):
                    self._receive(*event)
        except BaseException as error:
            self.ledger.stop(error)
        finally:
            with self.ledger.coordinating():
                self._salvager.close()
            self._may_start.set()
            self._has_ended.set()
            for seat in self._sites.values():
                self._tell(seat, site.abandon)

    def _next_event(self) -> list[tuple[Post, Future[Reply | None]] | None]:
        try:
            return [self._events.get(timeout=_TICK)]
        except queue.Empty:
            return []

    def _step(self) -> bool:
        """Send all that is due, and say whether to go on."""
        ledger = self.ledger
        if self._fleet.failure and not ledger.stopping:
            ledger.stop(self._fleet.failure)
        if self._now >= self._roll_call_at and not ledger.stopping:
            self._call_roll()
        with ledger.coordinating() as coordinator:
            keeps_work = ledger.keeps_work and not ledger.failure
            if ledger.stopping and self._stopped_at == math.inf:
                self._stopped_at = self._now
                coordinator.stop(keeps_work)
            overdue = list(iter(coordinator.overdue, None))
            if self._now > max(self._stopped_at, self._heard_at) + 2 * PATIENCE:
                overdue = list(self._sites)  # a batch scheduler's grace must not run out
        for post in overdue:
            self._sites[post].patience *= 2
            self._lose(post, "does not answer", has_died=False)
        with ledger.coordinating() as coordinator:
            coordinator.ranked_rows = self._ranked_rows()
            messages = coordinator.orders()
            while coordinator.lost and (keeps_work or not ledger.stopping):
                self._salvager.submit(coordinator.lost.popleft())
        for post, message in messages:
            self._send(post, message)
        if not self._may_start.is_set() and self._is_time_to_start():
            self._may_start.set()
        if self._stopped_at == math.inf:
            return True
        if keeps_work and (self._salvager.pending or any(post.lease for post in self._sites)):
            return True
        is_awaited = any(post.devices for post in self._sites) and not ledger.failure
        return is_awaited and self._now < self._stopped_at + FAREWELL

    def _is_time_to_start(self) -> bool:
        """Without workers that answer, the clock runs, so that the time limit holds."""
        is_silent = self._now > self._heard_at + 3 * PATIENCE
        has_waited = self._now > self._ready_at + GRACE
        return is_silent or has_waited or all(post.devices for post in self._sites)

    def _call_roll(self) -> None:
        self._roll_call_at = self._now + ROLL_CALL
        members = {member.address: member for member in self._fleet.members()}
        for address in self._seats.keys() - members.keys():
            if post := self._seats[address].post:
                self._lose(post, "has left", has_died=True)
        for address, member in members.items():
            if address not in self._seats:
                self._seats[address] = _Seat(member, site.Key(self._search, address, 0), PATIENCE)
            seat = self._seats[address]
            if seat.post is None and self._now >= seat.returns_at:
                seat.member, seat.key = member, seat.key._replace(generation=seat.key[-1] + 1)
                with self.ledger.coordinating() as coordinator:
                    seat.post = coordinator.join(member.name, seat.patience)
                self._sites[seat.post] = seat
        self._bulletin.attendance(len(self._sites))

    def _send(self, post: Post, message: Order | Amendment) -> None:
        seat = self._sites[post]
        if isinstance(message, Amendment):
            self._tell(seat, functools.partial(site.amend, amendment=message))
            return
        is_first = message.serial == 1
        brief = dataclasses.replace(self._brief, cores=seat.member.threads) if is_first else None
        future = self._fleet.call(seat.member, site.serve, seat.key, message, brief)
        future.add_done_callback(lambda done: self._events.put((post, done)))

    def _tell(self, seat: _Seat, function: Callable[[site.Key], None]) -> None:
        self._fleet.call(seat.member, function, seat.key)

    def _receive(self, post: Post, future: Future[Reply | None]) -> None:
        if post.is_gone:
            return
        self._heard_at = self._now
        try:
            reply = future.result()
        except Lost:
            self._lose(post, "was lost", has_died=True)
        except Exception as error:
            self._blame(post, error)
        else:
            if reply is None:
                self._lose(post, "had given up on this search", has_died=False)
            else:
                self._accept(post, reply)

    def _accept(self, post: Post, reply: Reply) -> None:
        self._bulletin.relay(post, reply)
        self.ledger.accept(post, reply)
        if reply.devices:
            self._ready_at = min(self._ready_at, self._now)
        if post.is_gone:
            del self._sites[post]

    def _blame(self, post: Post, error: Exception) -> None:
        """A worker's error is the search's, unless it is plainly that worker's own."""
        has_come_late = not post.devices and self._may_start.is_set()
        is_own = has_come_late or isinstance(error, GpuError | MemoryError)
        if is_own and any(other.devices and other is not post for other in self._sites):
            seat = self._sites[post]
            self._lose(post, f"has failed ({error})", has_died=True)
            seat.returns_at = math.inf
        elif type(error) is InputError:
            raise InputError(f"on the worker {post.name}: {error}") from error
        else:
            error.add_note(f"This happened on the worker {post.name}.")
            raise error

    def _lose(self, post: Post, why: str, has_died: bool) -> None:
        seat = self._sites.pop(post)
        seat.post, seat.returns_at = None, self._now + has_died
        self._bulletin.loss(post, why)
        with self.ledger.coordinating() as coordinator:
            coordinator.lose(post, has_died)
        self._tell(seat, site.abandon)
        if has_died and self._ready_at == math.inf:
            name = post.name.partition("#")[0]  # over all its lives
            self._false_starts[name] += 1
            if self._false_starts[name] >= FALSE_STARTS:
                raise VerificationError(
                    f"the worker {name} died {FALSE_STARTS} times while loading or compiling "
                    "the problem; its log may show why"
                )
