"""One walker or colony on the calling thread, which finds incumbents beside an exact search."""

from secateur.heuristics.kernels import layout, rounds
from secateur.heuristics.runners.colony_batch import CpuColonyBatch
from secateur.heuristics.runners.walker_batch import ALONE, WalkerBatch
from secateur.heuristics.task import HeuristicTask, Seed
from secateur.model.problem import Problem
from secateur.model.scale import Scale
from secateur.model.solution import Solution
from secateur.targets.cpu import Cpu
from secateur.targets.device import Notify


class Walk:
    """One run of the problem's preferred heuristic. The same seed gives the same steps."""

    def __init__(self, problem: Problem, scale: Scale, seed: Seed, notify: Notify) -> None:
        task = HeuristicTask.of(problem, scale)
        self._walker: CpuColonyBatch | _Walker = (
            CpuColonyBatch(task, 1, seed, notify) if task.colony else _Walker(task, seed, notify)
        )
        self.pace = 1
        """The steps to take at a time, for whoever drives the walk to tune."""

    def advance(self, steps: int, incumbent: Solution | None) -> Solution | None:
        """Take some rounds. Return a solution only if it beats both the incumbent and this walk."""
        walker = self._walker
        walker.tell(incumbent)
        before = walker.stats["cost"].min()
        walker.work(steps)
        return walker.best() if walker.stats["cost"].min() < before else None

    def close(self) -> None:
        self._walker.close()


class _Walker(WalkerBatch):
    def __init__(self, task: HeuristicTask, seed: Seed, notify: Notify) -> None:
        super().__init__(task, Cpu(), task.source(ALONE, on_cpu=True), notify)
        self._allocate(1, 1, seed, task.cpu_chunk)
        self._call = self._kernels[rounds.walk].bind(1, self._data, self._arrays, 0)

    def work(self, steps: int) -> None:
        self._control[layout.ROUNDS] = steps
        self._device.upload(self._arrays.control, self._control)
        self._call()
        self._read_stats()
