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

from secateur.cluster.heuristics import session
from secateur.cluster.transport import shipping
from secateur.cluster.transport.dask_workers import DaskWorkers, Lost, Member
from secateur.common.errors import InputError, VerificationError
from secateur.heuristics.runner_group import TICK, RunnerPlan
from secateur.heuristics.runners.factories import RunnerFactory, Seed
from secateur.heuristics.runners.runner import RunnerLostError
from secateur.heuristics.task import HeuristicTask
from secateur.model.solution import Solution
from secateur.runtime.monitor import Monitor

SLICE = 1.0  # seconds: a round trip takes a hundredth of that
PATIENCE = 15.0  # seconds, with a call that takes two at most
FAREWELL = 5.0  # the same, once the run is to stop
TRIES = 2  # workers that may die in their first slice before any has survived one


class RemoteRunnerFactory:
    """Finds the devices of a fleet's workers, also of those that come later."""

    def __init__(
        self,
        dask_workers: DaskWorkers,
        task: HeuristicTask,
        config: session.HeuristicSessionConfig,
        seed: Seed,
        monitor: Monitor,
    ) -> None:
        self.dask_workers, self.monitor, self.is_over = dask_workers, monitor, threading.Event()
        self.probation = Probation()
        self.task = shipping.pack((task.problem, task.scale, task.method, task.own))
        self.takes_readings, self.time_limit = True, math.inf
        self._config, self._seed, self._numbers = config, seed, itertools.count()
        self._known: set[Member] = set()
        self._asked: dict[Member, Future[int]] = {}
        self._returning: list[RunnerFactory] = []
        self._is_deserted = False

    def runner_plan(self) -> RunnerPlan:
        """The workers that are there now are numbered by name, so that a run repeats."""
        self._ask()
        deadline = time.monotonic() + PATIENCE
        while wait(self._asked.values(), TICK).not_done and time.monotonic() < deadline:
            if self.monitor.interrupted:
                break
        return RunnerPlan(
            self._factories(is_first=True), self._newcomers, True, SLICE, self.is_over.set
        )

    def expect_back(
        self, member: Member, config: session.HeuristicSessionConfig, number: int
    ) -> None:
        """A worker that has fallen silent starts afresh if it answers again."""
        seed = *self._seed, next(self._numbers)
        self._returning.append(
            functools.partial(RemoteRunner, self, member, config, number, seed, math.inf)
        )

    def _newcomers(self) -> list[RunnerFactory]:
        if self.dask_workers.failure:
            raise self.dask_workers.failure
        self._ask()
        returning = [self._returning.pop() for _ in range(len(self._returning))]
        return self._factories(is_first=False) + returning

    def _ask(self) -> None:
        members = self.dask_workers.members()
        if not members and not self._is_deserted:
            self.monitor.notice("the cluster has no workers; waiting for one to join")
        self._is_deserted = not members
        for member in sorted(set(members) - self._known, key=lambda member: member.name):
            self._known.add(member)
            self._asked[member] = self.dask_workers.call(
                member, session.count_devices, self._config_for(member)
            )

    def _factories(self, is_first: bool) -> list[RunnerFactory]:
        factories: list[RunnerFactory] = []
        for member in [member for member, answer in self._asked.items() if answer.done()]:
            answer, seed = self._asked.pop(member), (*self._seed, next(self._numbers))
            error = answer.exception()
            if is_first and isinstance(error, InputError):
                raise InputError(f"on the worker {member.name}: {error}") from error
            if error:
                self.monitor.notice(f"going on without the worker {member.name}: {error}")
                continue
            factories += [
                functools.partial(
                    RemoteRunner, self, member, self._config_for(member), number, seed, PATIENCE
                )
                for number in range(answer.result())
            ]
        return factories

    def _config_for(self, member: Member) -> session.HeuristicSessionConfig:
        return dataclasses.replace(self._config, cores=member.threads)


class Probation:
    """All workers run the same code, so one tries it first: a crash must not end them all."""

    def __init__(self) -> None:
        self._turn, self._is_passed = threading.Lock(), False
        self._deaths: list[str] = []
        self.present: set[RemoteRunner] = set()

    def attempt(self, remote_runner: "RemoteRunner", run: Callable[[], None]) -> None:
        """Run a slice."""
        with self._turn:
            if not self._is_passed:
                self._judge()
                self._attempt(remote_runner, run)
                self._is_passed = True
                return
        self._attempt(remote_runner, run)

    def _attempt(self, remote_runner: "RemoteRunner", run: Callable[[], None]) -> None:
        try:
            run()
        except RunnerLostError as loss:
            if isinstance(loss.__cause__, Lost):
                self._deaths.append(remote_runner.name)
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


class RemoteRunner:
    """See `Runner`. Any call may raise `RunnerLostError`."""

    def __init__(
        self,
        remote_factory: RemoteRunnerFactory,
        member: Member,
        config: session.HeuristicSessionConfig,
        number: int,
        seed: Seed,
        patience: float,
    ) -> None:
        self._remote_factory, self._member, self._key = remote_factory, member, uuid.uuid4().hex
        self._return = functools.partial(remote_factory.expect_back, member, config, number)
        try:
            self._call(patience, session.open_session, config, remote_factory.task, number, seed)
        except BaseException:
            self.close()
            raise
        remote_factory.probation.present.add(self)

    def advance(self, seconds: float, until: int, target: int) -> None:
        run = functools.partial(self._request, "advance", seconds, until, target)
        self._remote_factory.probation.attempt(self, run)

    def interrupt(self) -> None:
        self._tell(session.interrupt)

    def restart(self, seed: Seed) -> None:
        self._request("restart", seed)

    def best(self) -> Solution | None:
        return self._request("best")  # type: ignore[no-any-return]

    def send(self, policy: int) -> np.ndarray:
        return self._request("send", policy)  # type: ignore[no-any-return]

    def receive(self, migrants: np.ndarray, policy: int) -> None:
        self._request("receive", migrants, policy)

    def tell(self, solution: Solution | None) -> None:
        if solution is not None:
            self._request("tell", solution)

    def close(self) -> None:
        self._remote_factory.probation.present.discard(self)
        self._tell(session.close_session)

    def _tell(self, function: Callable[[str], None]) -> None:
        self._remote_factory.dask_workers.call(self._member, function, self._key)

    def _request(self, method: str, *arguments: Any) -> Any:
        return self._call(PATIENCE, session.request, method, arguments)

    def _call(self, patience: float, function: Callable[..., Any], *arguments: Any) -> Any:
        remote_factory, member = self._remote_factory, self._member
        answer = self._await(
            remote_factory.dask_workers.call(member, function, self._key, *arguments), patience
        )
        while answer is None:
            answer = self._await(
                remote_factory.dask_workers.call(member, session.wait_for, self._key), PATIENCE
            )
        self.name, self.threads = f"{member.name}/{answer.name}", answer.threads
        self.stats, self.walks = answer.stats, len(answer.stats)
        for text in answer.notices:
            remote_factory.monitor.notice(text)
        for reading in answer.readings.values() if remote_factory.takes_readings else ():
            remote_factory.monitor.metered(self.name, reading)
        return answer.value

    def _await(self, call: Future[session.Answer | None], patience: float) -> session.Answer | None:
        """Time is counted in ticks, so a pause of this process is not held against the worker."""
        remote_factory, name, waited = self._remote_factory, self._member.name, 0.0
        while not wait([call], 5 * TICK).done:
            waited += 5 * TICK
            is_late = (
                remote_factory.monitor.interrupted
                or remote_factory.monitor.searched > remote_factory.time_limit
            )
            allowed = FAREWELL if is_late else patience
            if waited > allowed or remote_factory.is_over.is_set():
                call.cancel()
                remote_factory.probation.present.discard(self)
                self._return()
                raise RunnerLostError(f"the worker {name} does not answer")
        try:
            return call.result()
        except Lost as error:
            remote_factory.probation.present.discard(self)
            raise RunnerLostError(f"the worker {name} was lost") from error
        except session.SessionClosedError:
            self._return()
            raise RunnerLostError(f"the worker {name} had given up on this search") from None
        except Exception as error:
            error.add_note(f"This happened on the worker {name}.")
            raise
