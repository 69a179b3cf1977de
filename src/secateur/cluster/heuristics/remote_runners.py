"""Heuristics on a cluster: a local `Runner` that stands for each device of each Dask worker.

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
from secateur.cluster.heuristics.session import HeuristicSessionConfig, RunnerReply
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
STOP_PATIENCE = 5.0  # seconds, once the run is to stop
TRIES = 2  # workers that may die in their first slice before any has survived one


class RemoteRunnerFactory:
    """Makes runners for the devices of the Dask workers, also of those that join later."""

    def __init__(
        self,
        dask_workers: DaskWorkers,
        task: HeuristicTask,
        config: HeuristicSessionConfig,
        seed: Seed,
        monitor: Monitor,
    ) -> None:
        self.dask_workers, self.monitor, self.is_over = dask_workers, monitor, threading.Event()
        self.probation = Probation()
        self.task = shipping.pack((task.problem, task.scale, task.method, task.own))
        self.takes_readings, self.time_limit = True, math.inf
        self._config, self._seed, self._numbers = config, seed, itertools.count()
        self._known: set[Member] = set()
        self._counts: dict[Member, Future[int]] = {}
        self._returning: list[RunnerFactory] = []
        self._is_empty = False

    def runner_plan(self) -> RunnerPlan:
        """Plan the runners. The workers that are present are numbered by name, so a run repeats."""
        self._count_devices()
        deadline = time.monotonic() + PATIENCE
        while wait(self._counts.values(), TICK).not_done and time.monotonic() < deadline:
            if self.monitor.interrupted:
                break
        first = self._factories(is_first=True)
        return RunnerPlan(first, self._late_factories, True, SLICE, self.is_over.set)

    def expect_back(self, member: Member, config: HeuristicSessionConfig, number: int) -> None:
        """Arrange for a worker that has fallen silent to start afresh if it answers again."""
        seed = *self._seed, next(self._numbers)
        start = functools.partial(RemoteRunner, self, member, config, number, seed, math.inf)
        self._returning.append(start)

    def _late_factories(self) -> list[RunnerFactory]:
        if self.dask_workers.failure:
            raise self.dask_workers.failure
        self._count_devices()
        returning = [self._returning.pop() for _ in range(len(self._returning))]
        return self._factories(is_first=False) + returning

    def _count_devices(self) -> None:
        members = self.dask_workers.members()
        if not members and not self._is_empty:
            self.monitor.notice("the cluster has no workers; waiting for one to join")
        self._is_empty = not members
        for member in sorted(set(members) - self._known, key=lambda member: member.name):
            self._known.add(member)
            config = self._config_for(member)
            self._counts[member] = self.dask_workers.call(member, session.count_devices, config)

    def _factories(self, is_first: bool) -> list[RunnerFactory]:
        factories: list[RunnerFactory] = []
        for member in [member for member, call in self._counts.items() if call.done()]:
            call, seed = self._counts.pop(member), (*self._seed, next(self._numbers))
            error = call.exception()
            if is_first and isinstance(error, InputError):
                raise InputError(f"on the worker {member.name}: {error}") from error
            if error:
                self.monitor.notice(f"going on without the worker {member.name}: {error}")
                continue
            start = functools.partial(RemoteRunner, self, member, self._config_for(member))
            factories += [functools.partial(start, n, seed, PATIENCE) for n in range(call.result())]
        return factories

    def _config_for(self, member: Member) -> HeuristicSessionConfig:
        return dataclasses.replace(self._config, cores=member.threads)


class Probation:
    """Lets one worker run the first slice alone, so that crashing code does not end them all."""

    def __init__(self) -> None:
        self._turn, self._is_passed = threading.Lock(), False
        self._deaths: list[str] = []
        self.present: set[RemoteRunner] = set()

    def attempt(self, runner: "RemoteRunner", run: Callable[[], None]) -> None:
        with self._turn:
            if not self._is_passed:
                self._check_deaths()
                self._attempt(runner, run)
                self._is_passed = True
                return
        self._attempt(runner, run)

    def _attempt(self, runner: "RemoteRunner", run: Callable[[], None]) -> None:
        try:
            run()
        except RunnerLostError as loss:
            if isinstance(loss.__cause__, Lost):
                self._deaths.append(runner.name)
                self._check_deaths()
            raise
        self._deaths.clear()

    def _check_deaths(self) -> None:
        """Raise if workers keep dying. Any good slice resets the count, to allow pre-emption."""
        is_alone = not self.present
        if len(self._deaths) >= TRIES and (is_alone or not self._is_passed):
            raise VerificationError(
                f"workers keep dying as they run the problem ({', '.join(self._deaths[:4])}); if "
                "nothing else ends them, it crashes them, and check(problem) may show where"
            )


class RemoteRunner:
    """A `Runner` that forwards its calls to a session. Any of them may raise `RunnerLostError`."""

    def __init__(
        self,
        factory: RemoteRunnerFactory,
        member: Member,
        config: HeuristicSessionConfig,
        number: int,
        seed: Seed,
        patience: float,
    ) -> None:
        self._factory, self._member, self._key = factory, member, uuid.uuid4().hex
        self._return = functools.partial(factory.expect_back, member, config, number)
        try:
            self._call(patience, session.open_session, config, factory.task, number, seed)
        except BaseException:
            self.close()
            raise
        factory.probation.present.add(self)

    def advance(self, seconds: float, until: int, target: int) -> None:
        run = functools.partial(self._request, "advance", seconds, until, target)
        self._factory.probation.attempt(self, run)

    def interrupt(self) -> None:
        self._send(session.interrupt)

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
        self._factory.probation.present.discard(self)
        self._send(session.close_session)

    def _send(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._factory.dask_workers.call(self._member, function, self._key, *arguments)

    def _request(self, method: str, *arguments: Any) -> Any:
        return self._call(PATIENCE, session.request, method, arguments)

    def _call(self, patience: float, function: Callable[..., Any], *arguments: Any) -> Any:
        factory, member = self._factory, self._member
        reply = self._await(self._send(function, *arguments), patience)
        while reply is None:
            reply = self._await(self._send(session.wait_for), PATIENCE)
        self.name, self.threads = f"{member.name}/{reply.name}", reply.threads
        self.stats, self.walks = reply.stats, len(reply.stats)
        for text in reply.notices:
            factory.monitor.notice(text)
        for reading in reply.readings.values() if factory.takes_readings else ():
            factory.monitor.metered(self.name, reading)
        return reply.value

    def _await(self, call: Future[RunnerReply | None], patience: float) -> RunnerReply | None:
        """Wait for a reply, in ticks, so that a pause here is not held against the worker."""
        factory, name, waited = self._factory, self._member.name, 0.0
        while not wait([call], 5 * TICK).done:
            waited += 5 * TICK
            is_late = factory.monitor.interrupted or factory.monitor.searched > factory.time_limit
            allowed = STOP_PATIENCE if is_late else patience
            if waited > allowed or factory.is_over.is_set():
                call.cancel()
                factory.probation.present.discard(self)
                self._return()
                raise RunnerLostError(f"the worker {name} does not answer")
        try:
            return call.result()
        except Lost as error:
            factory.probation.present.discard(self)
            raise RunnerLostError(f"the worker {name} was lost") from error
        except session.SessionClosedError:
            self._return()
            raise RunnerLostError(f"the worker {name} had given up on this search") from None
        except Exception as error:
            error.add_note(f"This happened on the worker {name}.")
            raise
