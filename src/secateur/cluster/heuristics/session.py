"""A heuristic's part on one Dask worker: a runner for each of its devices, kept between calls.

No call waits for long. One whose job goes on says so, and is repeated. So the coordinator can tell
a worker that compiles, or that evaluates a slow cost, from one that is frozen.
"""

import dataclasses
import operator
import threading
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from secateur.cluster.session import SessionMonitor
from secateur.cluster.transport import shipping
from secateur.common.errors import GpuError
from secateur.heuristics.runner_thread import RunnerThread
from secateur.heuristics.runners.factories import Seed, factories, in_python
from secateur.heuristics.runners.runner import Runner
from secateur.heuristics.task import HeuristicTask
from secateur.runtime.energy.reading import Reading
from secateur.runtime.hardware import Hardware, choose_hardware
from secateur.targets.device import Notify

LONGEST_CALL = 2.0  # seconds
CLOSES_AFTER = 300.0  # seconds without a call: the coordinator may be dead

_SESSIONS: dict[str, "_HeuristicSession"] = {}


class SessionClosedError(Exception):
    """The runner has been closed, as nothing was heard of the coordinator."""


@dataclass(frozen=True)
class HeuristicSessionConfig:
    device: str
    threads: int | None
    cores: int
    adds_cards: bool
    """Whether `auto` uses the worker's GPUs."""
    suits_gpu: bool
    is_plain: bool

    def hardware(self, notify: Notify = lambda notice: None) -> Hardware:
        """Choose the hardware of the worker that this runs on."""
        hardware = choose_hardware(self.device, self.threads, self.cores)
        if self.is_plain or not self.suits_gpu:
            return dataclasses.replace(hardware.without_spare_cards(), cards=[], uses_cpu=True)
        try:
            spare = hardware.spare_cards() if self.adds_cards else []
        except GpuError as error:
            notify(f"going on without a GPU: {error}")
            spare = []
        if not spare:
            return hardware.without_spare_cards()
        return dataclasses.replace(hardware, cards=hardware.cards + spare)


class RunnerReply(NamedTuple):
    """A job's return value, and the state in which the job has left the runner."""

    value: Any
    name: str
    threads: int
    stats: np.ndarray
    readings: dict[str, Reading]
    notices: tuple[str, ...]


def count_devices(config: HeuristicSessionConfig) -> int:
    hardware = config.hardware()
    return len(hardware.cards) + hardware.uses_cpu


def open_session(
    key: str, config: HeuristicSessionConfig, task: bytes, number: int, seed: Seed
) -> RunnerReply | None:
    """Start the runner of a device. See `wait_for`."""
    _SESSIONS[key] = _HeuristicSession(key, config, task, number, seed)
    return wait_for(key)


def request(key: str, method: str, arguments: tuple[Any, ...]) -> RunnerReply | None:
    """Call a method of a runner. See `wait_for`."""
    _find(key).start(method, arguments)
    return wait_for(key)


def wait_for(key: str) -> RunnerReply | None:
    """Return the reply to the last job, or None if that is still under way."""
    session = _find(key)
    session.monitor.heard_at = time.monotonic()
    return session.job.result() if wait([session.job], LONGEST_CALL).done else None


def interrupt(key: str) -> None:
    session = _SESSIONS.get(key)
    if session and session.thread.ready.done() and not session.thread.ready.exception():
        session.thread.runner.interrupt()


def close_session(key: str) -> None:
    interrupt(key)
    if session := _SESSIONS.pop(key, None):
        session.is_closed.set()


def _find(key: str) -> "_HeuristicSession":
    if (session := _SESSIONS.get(key)) is None:
        raise SessionClosedError
    return session


class _HeuristicSession:
    def __init__(
        self, key: str, config: HeuristicSessionConfig, packed: bytes, number: int, seed: Seed
    ) -> None:
        self.monitor, self.is_closed = SessionMonitor(), threading.Event()

        def factory() -> Runner:
            task = HeuristicTask(*shipping.unpack(packed))
            hardware = config.hardware(self.monitor.notice)
            if config.is_plain:
                runner = in_python(task, hardware.threads, (*seed, 0), self.monitor.notice)
            else:
                runner = factories(task, hardware, seed, self.monitor.notice)[number]()
            self.monitor.meter.watch(runner.name)
            return runner

        self.thread = RunnerThread(factory, seed)
        self.job: Future[RunnerReply] = self.thread.do(lambda runner: self._reply(runner, None))

        def stays_open() -> bool:
            if self.monitor.silence > CLOSES_AFTER:
                close_session(key)
            return not self.is_closed.wait(CLOSES_AFTER / 10)

        self.monitor.watch(stays_open, self.thread.close)

    def start(self, method: str, arguments: tuple[Any, ...]) -> None:
        if method == "advance":
            self.monitor.meter.start()
        call = operator.methodcaller(method, *arguments)
        self.job = self.thread.do(lambda runner: self._reply(runner, call(runner)))

    def _reply(self, runner: Runner, value: Any) -> RunnerReply:
        notices = self.monitor.take_notices()
        readings = self.monitor.meter.readings()
        return RunnerReply(value, runner.name, runner.threads, runner.stats, readings, notices)
