"""A heuristic's part on one Dask worker: a runner for each of its devices, kept between calls.

No call waits for long. One whose job goes on says so, and is repeated. So the coordinator can tell
a worker that compiles, or that evaluates a slow cost, from one that is frozen.
"""

import dataclasses
import threading
import time
from collections import deque
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from secateur.cluster import shipping
from secateur.energy.meter import Meter
from secateur.energy.reading import Reading
from secateur.errors import GpuError
from secateur.heuristics.course import Course
from secateur.runtime.host import Host
from secateur.runtime.plan import Hardware, choose_hardware
from secateur.runtime.recruiting import Seed, in_python, recruits
from secateur.runtime.runner import Runner
from secateur.targets.device import Notify

LONGEST_CALL = 2.0  # seconds
CLOSES_AFTER = 300.0  # seconds without a call: the coordinator may be dead

_CAMPS: dict[str, "_Camp"] = {}


class StruckError(Exception):
    """The runner has been closed, as nothing was heard of the coordinator."""


@dataclass(frozen=True)
class Kit:
    """What the runners of a worker are built from."""

    device: str
    threads: int | None
    cores: int
    adds_cards: bool
    """Whether `auto` uses the worker's GPUs."""
    suits_gpu: bool
    is_plain: bool

    def hardware(self, notify: Notify = lambda notice: None) -> Hardware:
        """Of the worker that this runs on."""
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


class Answer(NamedTuple):
    """A job's value, and the runner as the job has left it."""

    value: Any
    name: str
    threads: int
    marks: np.ndarray
    readings: dict[str, Reading]
    notices: tuple[str, ...]


def count_devices(kit: Kit) -> int:
    """The runners that this worker has."""
    hardware = kit.hardware()
    return len(hardware.cards) + hardware.uses_cpu


def pitch(key: str, kit: Kit, course: bytes, number: int, seed: Seed) -> Answer | None:
    """Start the runner of a device. See `wait_for`."""
    _CAMPS[key] = _Camp(key, kit, course, number, seed)
    return wait_for(key)


def request(key: str, method: str, arguments: tuple[Any, ...]) -> Answer | None:
    """Call a method of a runner. See `wait_for`."""
    _find(key).start(method, arguments)
    return wait_for(key)


def wait_for(key: str) -> Answer | None:
    """The answer to the last job, or None if that is still under way."""
    camp = _find(key)
    camp.heard_at = time.monotonic()
    return camp.job.result() if wait([camp.job], LONGEST_CALL).done else None


def interrupt(key: str) -> None:
    """See `Runner`."""
    if (camp := _CAMPS.get(key)) and camp.host.ready.done() and not camp.host.ready.exception():
        camp.host.squad.interrupt()


def strike(key: str) -> None:
    """Give back the device."""
    interrupt(key)
    if camp := _CAMPS.pop(key, None):
        camp.is_struck.set()


def _find(key: str) -> "_Camp":
    if (camp := _CAMPS.get(key)) is None:
        raise StruckError
    return camp


class _Camp:
    def __init__(self, key: str, kit: Kit, packed: bytes, number: int, seed: Seed) -> None:
        self._notices: deque[str] = deque()
        self._meter, self.heard_at, self.is_struck = Meter(), time.monotonic(), threading.Event()

        def recruit() -> Runner:
            course, hardware = Course(*shipping.unpack(packed)), kit.hardware(self._notices.append)
            if kit.is_plain:
                runner = in_python(course, hardware.threads, (*seed, 0), self._notices.append)
            else:
                runner = recruits(course, hardware, seed, self._notices.append)[number]()
            self._meter.watch(runner.name)
            return runner

        self.host = Host(recruit, seed)
        self.job: Future[Answer] = self.host.do(lambda runner: self._answer(runner, None))
        threading.Thread(target=self._watch, args=(key,), name="secateur-camp", daemon=True).start()

    def start(self, method: str, arguments: tuple[Any, ...]) -> None:
        if method == "advance":
            self._meter.start()
        self.job = self.host.do(
            lambda runner: self._answer(runner, getattr(runner, method)(*arguments))
        )

    def _answer(self, runner: Runner, value: Any) -> Answer:
        notices = tuple(self._notices.popleft() for _ in range(len(self._notices)))
        readings = self._meter.readings()
        return Answer(value, runner.name, runner.threads, runner.marks, readings, notices)

    def _watch(self, key: str) -> None:
        while not self.is_struck.wait(CLOSES_AFTER / 10):
            if time.monotonic() - self.heard_at > CLOSES_AFTER:
                strike(key)
        self.host.close()
        self._meter.close()
