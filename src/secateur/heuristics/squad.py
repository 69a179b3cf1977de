"""A device's walkers, as the host sees them."""

from random import Random

import numpy as np

from secateur.heuristics import layout, rounds
from secateur.heuristics.course import Course
from secateur.heuristics.layout import Bank
from secateur.model import spaces
from secateur.model.scale import UNBOUNDED, WORST
from secateur.model.solution import Solution
from secateur.targets import random, records
from secateur.targets.device import Device, Notify, Source


class Squad:
    """Use it from the thread that made it."""

    def __init__(self, course: Course, device: Device, code: Source, notify: Notify) -> None:
        self.name = device.name
        self._course, self._device, self._types = course, device, course.bank_type()
        self._kernels = device.compile(code, notify)
        self.agrees_with_host = self._kernels[rounds.migrate].agrees_with_host

    def _bytes_each(self, team: int) -> int:
        sizes = {name: dtype.itemsize for name, dtype in self._types._asdict().items()}
        return int(sum(sizes.values()) + (team - 1) * (sizes["desks"] + sizes["offers"]))

    def _allocate(self, walks: int, team: int, seed: tuple[int, ...], chunk: int) -> None:
        self.walks, self.team = walks, team
        course, device = self._course, self._device
        self._data = device.allocate(1, course.packed.dtype)
        device.upload(self._data, course.packed)
        counts = layout.CONTROL_WORDS, walks, walks, walks, walks, walks * team, walks * team
        self._bank = Bank(*map(device.allocate, counts, self._types))

        self._control = np.zeros(layout.CONTROL_WORDS, np.int64)
        self._control[[layout.UNTIL, layout.TARGET]] = WORST, UNBOUNDED
        self._control[[layout.TEAM, layout.CHUNK]] = team, chunk
        self._migrate = self._kernels[rounds.migrate].bind(walks, self._bank)
        self.restart(seed)

    def restart(self, seed: tuple[int, ...]) -> None:
        """Forget everything. Walk `k` gets the same random numbers on any device, for one seed."""
        course, device, walks = self._course, self._device, self.walks
        walkers, memories = (records.zeros(walks, kind) for kind in self._types[1:3])
        walkers["cost"] = walkers["best_cost"] = WORST
        walkers["solution"] = spaces.random_solution(course.problem.space, Random(0))
        walkers["random"][:, 0] = random.streams(walks, *seed)
        for name, value in course.recipe.settings.items():
            memories[name] = value
        self.marks = np.zeros(walks, layout.MARK)
        """Each walker's best cost and its iterations, as of the last call."""
        self.marks["cost"] = WORST
        for array, values in zip(self._bank[1:4], (walkers, memories, self.marks), strict=True):
            device.upload(array, values)
        self._control[layout.STAGE] = 0

    def is_resting(self) -> bool:
        """Whether every walker has reached its iterations or the target."""
        until, target = self._control[[layout.UNTIL, layout.TARGET]]
        return bool(((self.marks["iterations"] >= until) | (self.marks["cost"] <= target)).all())

    def best(self) -> Solution | None:
        """Of the first walker with the least cost."""
        course, index = self._course, int(self.marks["cost"].argmin())
        if self.marks["cost"][index] == WORST:
            return None
        walker = self._device.download(self._bank.walkers, index, 1)[0]
        order = spaces.canonical(course.problem.space, tuple(walker["best"].tolist()))
        return Solution(int(walker["best_cost"]), order)

    def send(self, policy: int) -> np.ndarray:
        """A migrant from each walker."""
        self._run_migration(policy)
        return self._device.download(self._bank.posts)

    def receive(self, posts: np.ndarray, policy: int) -> None:
        """A migrant for each walker, or none where the cost is WORST."""
        self._device.upload(self._bank.posts, posts)
        self._run_migration(policy)

    def tell(self, solution: Solution | None) -> None:
        """Let every walker go on from this solution, if it beats all of theirs."""
        if (
            solution is not None
            and self._course.scale.last_tie(solution.cost) < self.marks["cost"].min()
        ):
            posts = np.zeros(self.walks, self._types.posts)
            posts["cost"], posts["solution"] = solution.cost, solution.order
            self.receive(posts, layout.REPLACE_IF_BETTER)

    def close(self) -> None:
        """Give back the device."""
        self._device.close()

    def _run_migration(self, policy: int) -> None:
        self._control[layout.POLICY] = policy
        self._device.upload(self._bank.control, self._control)
        self._migrate()
        self._read_marks()

    def _read_marks(self) -> None:
        self.marks = self._device.download(self._bank.marks)
