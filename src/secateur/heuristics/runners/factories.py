"""The factories that choose and build a heuristic's runner for each device."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from secateur.heuristics.runners.colonies import GpuColonies, PlainColonies, ThreadColonies
from secateur.heuristics.runners.processes import ProcessRunner
from secateur.heuristics.runners.runner import Runner
from secateur.heuristics.runners.walkers import GpuRunner, ThreadRunner
from secateur.heuristics.task import HeuristicTask
from secateur.heuristics.task import Seed as Seed
from secateur.model.probe import Probe
from secateur.model.scale import WORST
from secateur.model.solution import Solution
from secateur.runtime.hardware import Hardware
from secateur.targets import gpu
from secateur.targets.device import Card, Device, Notify

RunnerFactory = Callable[[], Runner]


class Recosted:
    """A `Runner` whose solutions are costed again on the CPU as they leave it.

    On a GPU, the last bit of a logarithm can tip a rounding or a comparison. That may mislead its
    walks, but must not reach a result, a checkpoint or another device.
    """

    def __init__(self, runner: Runner, task: HeuristicTask, notify: Notify) -> None:
        self._runner, self._scale = runner, task.scale
        self._probe = Probe(task.problem, notify)
        self._probe.compile()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._runner, name)

    def best(self) -> Solution | None:
        found = self._runner.best()
        if found is None or (cost := self._key(found.order)) == WORST:
            return None
        return Solution(cost, found.order)

    def send(self, policy: int) -> np.ndarray:
        migrants = self._runner.send(policy)
        for number in np.flatnonzero(migrants["cost"] < WORST):
            migrants["cost"][number] = self._key(migrants["solution"][number])
        return migrants

    def _key(self, order: Sequence[int]) -> int:
        return self._scale.key(self._probe.value(order, len(order)))


def on_threads(task: HeuristicTask, count: int, seed: Seed, notify: Notify) -> Runner:
    """Build the runner for `count` CPU threads."""
    return (ThreadColonies if task.colony else ThreadRunner)(task, count, seed, notify)


def in_python(task: HeuristicTask, count: int, seed: Seed, notify: Notify) -> Runner:
    """Build the runner for an uncompiled cost: `count` processes, or one thread for colonies."""
    if task.colony:
        return PlainColonies(task, seed, notify)
    return ProcessRunner(task, count, seed, notify)


def on_device(task: HeuristicTask, device: Device, seed: Seed, notify: Notify) -> Runner:
    """Build the runner for a GPU or its simulator."""
    runner = (GpuColonies if task.colony else GpuRunner)(task, device, seed, notify)
    return runner if runner.agrees_with_host else Recosted(runner, task, notify)


def factories(
    task: HeuristicTask, hardware: Hardware, seed: Seed, notify: Notify
) -> list[RunnerFactory]:
    """Return a factory for each named device. A problem's own heuristic may suit no GPU."""
    cards = hardware.cards if task.suits_gpu else []
    if hardware.cards and not cards:
        notify("this problem's own heuristic runs on CPU threads only")
    chosen = [_on_card(task, card, (*seed, k), notify) for k, card in enumerate(cards)]
    if hardware.uses_cpu or not cards:
        where = hardware.threads, (*seed, len(cards)), notify
        chosen.append(functools.partial(on_threads, task, *where))
    return chosen


def late_factories(
    task: HeuristicTask, hardware: Hardware, seed: Seed, notify: Notify
) -> list[RunnerFactory]:
    """Return a factory for each GPU that `auto` may add."""
    cards = hardware.spare_cards() if task.suits_gpu else []
    return [_on_card(task, card, (*seed, -1 - k), notify) for k, card in enumerate(cards)]


def _on_card(task: HeuristicTask, card: Card, seed: Seed, notify: Notify) -> RunnerFactory:
    return lambda: gpu.hand_over(card, lambda device: on_device(task, device, seed, notify))
