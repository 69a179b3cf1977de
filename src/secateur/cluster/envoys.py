"""Heuristics on a fleet: a `Runner` here for each device of each worker.

A worker that is lost takes only its own walks with it, as its best solution came with each slice.
"""

import dataclasses
import functools
import itertools
import math
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

import numpy as np

from secateur.cluster import camp, shipping
from secateur.cluster.fleet import Fleet, Lost, Member
from secateur.errors import InputError, VerificationError
from secateur.heuristics.course import Course
from secateur.model.solution import Solution
from secateur.runtime.monitor import Monitor
from secateur.runtime.recruiting import Recruit, Seed
from secateur.runtime.roster import TICK, Party
from secateur.runtime.runner import Departure

SLICE = 1.0  # seconds: a round trip takes a hundredth of that
PATIENCE = 15.0  # seconds, with a call that takes two at most
FAREWELL = 5.0  # the same, once the run is to stop
TRIES = 2  # workers that may die in their first slice before any has survived one


class Mission:
    """Finds the devices of a fleet's workers, also of those that come later."""

    def __init__(
        self, fleet: Fleet, course: Course, kit: camp.Kit, seed: Seed, monitor: Monitor
    ) -> None:
        self.fleet, self.monitor, self.is_over = fleet, monitor, threading.Event()
        self.probation = Probation()
        self.course = shipping.pack((course.problem, course.scale, course.method, course.own))
        self.takes_readings, self.time_limit = True, math.inf
        self._kit, self._seed, self._numbers = kit, seed, itertools.count()
        self._known: set[Member] = set()
        self._asked: dict[Member, Future[int]] = {}
        self._returning: list[Recruit] = []
        self._is_deserted = False

    def party(self) -> Party:
        """The workers that are there now are numbered by name, so that a run repeats."""
        self._ask()
        deadline = time.monotonic() + PATIENCE
        while wait(self._asked.values(), TICK).not_done and time.monotonic() < deadline:
            if self.monitor.interrupted:
                break
        return Party(self._recruits(is_first=True), self._newcomers, True, SLICE, self.is_over.set)

    def expect_back(self, member: Member, kit: camp.Kit, number: int) -> None:
        """A worker that has fallen silent starts afresh if it answers again."""
        seed = *self._seed, next(self._numbers)
        self._returning.append(functools.partial(Envoy, self, member, kit, number, seed, math.inf))

    def _newcomers(self) -> list[Recruit]:
        if self.fleet.failure:
            raise self.fleet.failure
        self._ask()
        returning = [self._returning.pop() for _ in range(len(self._returning))]
        return self._recruits(is_first=False) + returning

    def _ask(self) -> None:
        members = self.fleet.members()
        if not members and not self._is_deserted:
            self.monitor.notice("the cluster has no workers; waiting for one to join")
        self._is_deserted = not members
        for member in sorted(set(members) - self._known, key=lambda member: member.name):
            self._known.add(member)
            self._asked[member] = self.fleet.call(member, camp.count_devices, self._kit_for(member))

    def _recruits(self, is_first: bool) -> list[Recruit]:
        recruits: list[Recruit] = []
        for member in [member for member, answer in self._asked.items() if answer.done()]:
            answer, seed = self._asked.pop(member), (*self._seed, next(self._numbers))
            error = answer.exception()
            if is_first and isinstance(error, InputError):
                raise InputError(f"on the worker {member.name}: {error}") from error
            if error:
                self.monitor.notice(f"going on without the worker {member.name}: {error}")
                continue
            recruits += [
                functools.partial(
                    Envoy, self, member, self._kit_for(member), number, seed, PATIENCE
                )
                for number in range(answer.result())
            ]
        return recruits

    def _kit_for(self, member: Member) -> camp.Kit:
        return dataclasses.replace(self._kit, cores=member.threads)


class Probation:
    """All workers run the same code, so one tries it first: a crash must not end them all."""

    def __init__(self) -> None:
        self._turn, self._is_passed = threading.Lock(), False
        self._deaths: list[str] = []
        self.present: set[Envoy] = set()

    def attempt(self, envoy: "Envoy", run: Callable[[], None]) -> None:
        """Run a slice."""
        with self._turn:
            if not self._is_passed:
                self._judge()
                self._attempt(envoy, run)
                self._is_passed = True
                return
        self._attempt(envoy, run)

    def _attempt(self, envoy: "Envoy", run: Callable[[], None]) -> None:
        try:
            run()
        except Departure as departure:
            if isinstance(departure.__cause__, Lost):
                self._deaths.append(envoy.name)
                self._judge()
            raise
        self._deaths.clear()

    def _judge(self) -> None:
        """Deaths count only while no slice succeeds, so many may be pre-empted in a long run."""
        is_alone = not self.present
        if len(self._deaths) >= TRIES and (is_alone or not self._is_passed):
            raise VerificationError(
                f"workers keep dying as they run the problem ({', '.join(self._deaths[:4])}); if "
                "nothing else ends them, it crashes them, and check(problem) may show where"
            )


class Envoy:
    """See `Runner`. Any call may raise `Departure`."""

    def __init__(
        self,
        mission: Mission,
        member: Member,
        kit: camp.Kit,
        number: int,
        seed: Seed,
        patience: float,
    ) -> None:
        self._mission, self._member, self._key = mission, member, uuid.uuid4().hex
        self._return = functools.partial(mission.expect_back, member, kit, number)
        try:
            self._call(patience, camp.pitch, kit, mission.course, number, seed)
        except BaseException:
            self.close()
            raise
        mission.probation.present.add(self)

    def advance(self, seconds: float, until: int, target: int) -> None:
        """See `Runner`."""
        run = functools.partial(self._request, "advance", seconds, until, target)
        self._mission.probation.attempt(self, run)

    def interrupt(self) -> None:
        """See `Runner`."""
        self._tell(camp.interrupt)

    def restart(self, seed: Seed) -> None:
        """See `Runner`."""
        self._request("restart", seed)

    def best(self) -> Solution | None:
        """See `Runner`."""
        return self._request("best")  # type: ignore[no-any-return]

    def send(self, policy: int) -> np.ndarray:
        """See `Runner`."""
        return self._request("send", policy)  # type: ignore[no-any-return]

    def receive(self, posts: np.ndarray, policy: int) -> None:
        """See `Runner`."""
        self._request("receive", posts, policy)

    def tell(self, solution: Solution | None) -> None:
        """See `Runner`."""
        if solution is not None:
            self._request("tell", solution)

    def close(self) -> None:
        """See `Runner`."""
        self._mission.probation.present.discard(self)
        self._tell(camp.strike)

    def _tell(self, function: Callable[[str], None]) -> None:
        self._mission.fleet.call(self._member, function, self._key)

    def _request(self, method: str, *arguments: Any) -> Any:
        return self._call(PATIENCE, camp.request, method, arguments)

    def _call(self, patience: float, function: Callable[..., Any], *arguments: Any) -> Any:
        mission, member = self._mission, self._member
        answer = self._await(mission.fleet.call(member, function, self._key, *arguments), patience)
        while answer is None:
            answer = self._await(mission.fleet.call(member, camp.wait_for, self._key), PATIENCE)
        self.name, self.threads = f"{member.name}/{answer.name}", answer.threads
        self.marks, self.walks = answer.marks, len(answer.marks)
        for text in answer.notices:
            mission.monitor.notice(text)
        for reading in answer.readings.values() if mission.takes_readings else ():
            mission.monitor.metered(self.name, reading)
        return answer.value

    def _await(self, call: Future[camp.Answer | None], patience: float) -> camp.Answer | None:
        """Time is counted in ticks, so a pause of this process is not held against the worker."""
        mission, name, waited = self._mission, self._member.name, 0.0
        while not wait([call], 5 * TICK).done:
            waited += 5 * TICK
            is_late = mission.monitor.interrupted or mission.monitor.searched > mission.time_limit
            allowed = FAREWELL if is_late else patience
            if waited > allowed or mission.is_over.is_set():
                call.cancel()
                mission.probation.present.discard(self)
                self._return()
                raise Departure(f"the worker {name} does not answer")
        try:
            return call.result()
        except Lost as error:
            mission.probation.present.discard(self)
            raise Departure(f"the worker {name} was lost") from error
        except camp.StruckError:
            self._return()
            raise Departure(f"the worker {name} had given up on this search") from None
        except Exception as error:
            error.add_note(f"This happened on the worker {name}.")
            raise
