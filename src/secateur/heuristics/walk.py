"""One walker or colony on the calling thread, as it accompanies a proof."""

from secateur.heuristics import layout, rounds
from secateur.heuristics.colony.nest import ThreadNest
from secateur.heuristics.course import Course
from secateur.heuristics.squad import Squad
from secateur.model.problem import Problem
from secateur.model.scale import Scale
from secateur.model.solution import Solution
from secateur.targets.cpu import Cpu
from secateur.targets.device import Notify

ALONE = {rounds.walk: ("data", "bank", int)}


def chunk_for(course: Course) -> int:
    """The moves that a CPU thread tries in a round. A stop waits for them."""
    return 4096 if course.has_deltas else 32


class Walk:
    """The problem's best heuristic. The same seed gives the same steps."""

    def __init__(
        self, problem: Problem, scale: Scale, seed: tuple[int, ...], notify: Notify
    ) -> None:
        course = Course.of(problem, scale)
        self._walker: ThreadNest | _Walker = (
            ThreadNest(course, 1, seed, notify) if course.colony else _Walker(course, seed, notify)
        )
        self.pace = 1
        """The steps to take at a time, for whoever drives the walk to tune."""

    def advance(self, steps: int, incumbent: Solution | None) -> Solution | None:
        """Take some rounds. Return a solution only if it beats both the incumbent and this walk."""
        walker = self._walker
        walker.tell(incumbent)
        before = walker.marks["cost"].min()
        walker.work(steps)
        return walker.best() if walker.marks["cost"].min() < before else None


class _Walker(Squad):
    def __init__(self, course: Course, seed: tuple[int, ...], notify: Notify) -> None:
        super().__init__(course, Cpu(), course.source(ALONE, on_cpu=True), notify)
        self._allocate(1, 1, seed, chunk_for(course))
        self._run = self._kernels[rounds.walk].bind(1, self._data, self._bank, 0)

    def work(self, steps: int) -> None:
        self._control[layout.ROUNDS] = steps
        self._device.upload(self._bank.control, self._control)
        self._run()
        self._read_marks()
