"""Walkers on CPU threads and on a GPU, and how a method is spread over their threads."""

import abc
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait

from secateur.errors import InputError
from secateur.heuristics import layout, rounds, threads
from secateur.heuristics.course import Course
from secateur.heuristics.squad import Squad
from secateur.heuristics.walk import ALONE, chunk_for
from secateur.model.moves import terms_of
from secateur.runtime.background import DaemonPool
from secateur.runtime.gpu import LONGEST_ROUND, MEMORY_SHARE
from secateur.runtime.replication import Replication
from secateur.targets.cpu import Cpu
from secateur.targets.device import Device, Notify
from secateur.wording import counted

MANY_TERMS = 100_000  # of a cost, from which on threads share them
MUCH_WORK = 1_000_000  # moves times their cost in positions, from which on CPU threads share them
MOVES_FOR_A_GPU = 16_384  # from which on one walk takes a whole card,
MOVES_FOR_A_TEAM = 512  # and from which on each takes a team
TEAM = 128
MOST_ALONE = 16_896  # walks on a GPU: more would only slow each one down
HOST_MEMORY = 2 << 30
_TURN = 1024  # rounds, where walkers take turns on a thread


class SquadRunner(Squad, abc.ABC):
    """A squad as a `Runner`."""

    threads: int
    _interrupted: threading.Event

    def interrupt(self) -> None:
        """End the current slice soon, or the next one if there is none."""
        self._interrupted.set()

    def advance(self, seconds: float, until: int, target: int) -> None:
        """Walk for about this long, and for at least a round, unless all walkers rest."""
        self._control[[layout.UNTIL, layout.TARGET]] = until, target
        if not self.is_resting():
            self._run(seconds)
        self._interrupted.clear()

    @abc.abstractmethod
    def _run(self, seconds: float) -> None:
        """Run the walkers, and read their marks."""

    def _fitting(self, wanted: int | None, usual: int, team: int, memory: float) -> int:
        fit = int(memory) // self._bytes_each(team)
        if fit < (wanted or 1):
            raise InputError(
                f"{self.name} has room for {counted(fit, 'walk')}, not {wanted or 1:,}"
            )
        return wanted or max(1, min(usual, fit))


def level_of(course: Course, has_teams: Callable[[int], bool]) -> str:
    """What threads share: as the method says, or else by the size of the problem."""
    wanted, terms = course.parallel, terms_of(course.problem.cost)
    if wanted == "solution" and terms is None:
        raise InputError('parallel="solution" needs a cost from sum_of')
    if not course.recipe.asks or wanted:
        return wanted if wanted and course.recipe.asks else "algorithm"
    if terms is not None and terms.count >= MANY_TERMS and not course.has_deltas:
        return "solution"
    return "iteration" if has_teams(course.searched[0][1].size) else "algorithm"


def _few_walks(course: Course, level: str) -> int | None:
    """Of a GPU's teams, unless there are to be as many as it can run."""
    is_one = course.parallel or level == "solution" or course.most_moves >= MOVES_FOR_A_GPU
    return course.method.walks or (1 if is_one else None)


class ThreadRunner(SquadRunner):
    """Each thread has walkers of its own, or all are one team."""

    def __init__(self, course: Course, count: int, seed: tuple[int, ...], notify: Notify) -> None:
        each, wanted = 1 if course.has_deltas else course.problem.space.size, course.method.walks
        may_share = course.recipe.scans_all and count > (wanted or 1)
        level = level_of(course, lambda moves: may_share and moves * each >= MUCH_WORK)
        kernels = ALONE if level == "algorithm" else {threads.run_member: ("data", "bank", int)}
        super().__init__(course, Cpu(), course.source(kernels, True, level == "solution"), notify)
        self._is_team, self._interrupted = level != "algorithm", threading.Event()
        team = count if self._is_team else 1
        walks = self._fitting(wanted, count // team, team, HOST_MEMORY)
        self._allocate(walks, team, seed, chunk_for(course))

        kernel = self._kernels[threads.run_member if self._is_team else rounds.walk]
        self._calls = [
            kernel.bind(1, self._data, self._bank, k)
            for k in range(team if self._is_team else walks)
        ]
        self.threads = count if self._is_team else min(count, walks)
        self._turns = [list(range(k, walks, count)) for k in range(self.threads)]
        self._control[layout.ROUNDS] = _TURN if walks > count else 1 << 62
        self._pool = DaemonPool(self.threads, "secateur-walker")

    def close(self) -> None:
        self._pool.shutdown()
        super().close()

    def _run(self, seconds: float) -> None:
        control = self._bank.control
        self._device.upload(control, self._control)
        running = [self._pool.submit(self._run_thread, k) for k in range(self.threads)]
        deadline = time.perf_counter() + seconds
        try:
            while wait(running, min(seconds, LONGEST_ROUND)).not_done:
                if self._interrupted.is_set() or time.perf_counter() >= deadline:
                    break
        finally:
            control[layout.STOP] = 1
        for thread in running:
            thread.result()
        self._control[layout.STAGE] = control[layout.STAGE]  # whose turn it was
        self._read_marks()

    def _run_thread(self, thread: int) -> None:
        try:
            self._calls[thread]() if self._is_team else self._take_turns(self._turns[thread])
        except BaseException:
            self._bank.control[[layout.STOP, layout.FAILED]] = 1
            raise

    def _take_turns(self, turns: list[int]) -> None:
        """The order goes on from slice to slice, so that every walker gets its time."""
        control, marks, resting = self._bank.control, self._bank.marks, 0
        while resting < len(turns):
            turns.append(turns.pop(0))
            self._calls[turns[-1]]()
            if control[layout.STOP]:
                return
            mark = marks[turns[-1]]
            if mark["cost"] <= control[layout.TARGET]:
                self.interrupt()
                return
            resting = resting + 1 if mark["iterations"] >= control[layout.UNTIL] else 0


class GpuRunner(SquadRunner):
    """A walker a thread, or a team of threads for each. The host only counts out the rounds."""

    def __init__(
        self, course: Course, device: Device, seed: tuple[int, ...], notify: Notify
    ) -> None:
        course = course.for_gpu()
        wanted, recipe = course.method.walks, course.recipe
        level = level_of(course, lambda moves: recipe.scans_all and moves >= MOVES_FOR_A_TEAM)
        stages = [rounds.run_leaders, rounds.run_menders, rounds.run_teams]
        if course.summary_parts == 1 or level == "solution":
            del stages[1]
        kernels = ALONE if level == "algorithm" else dict.fromkeys(stages, ("data", "bank"))
        memory = MEMORY_SHARE * device.free_memory() - course.packed.nbytes
        memory = min(memory, 2 * HOST_MEMORY)  # the host writes out their first state
        chunk = 64 if course.has_deltas else 8 if level == "algorithm" else 4
        few = _few_walks(course, level) if level == "iteration" else None
        replication = Replication.of(course, device, few, chunk, memory) if few else None
        if replication:
            code = replication.source(course)
        else:
            code = course.source(kernels, False, level == "solution")
        super().__init__(course, device, code, notify)
        self._interrupted, self._rounds = threading.Event(), 1

        self._round: Sequence[Callable[[], None]]
        if level == "algorithm":
            usual = min(self._kernels[rounds.walk].resident_threads, MOST_ALONE)
            walks = self._fitting(wanted, usual, 1, memory)
            self._allocate(walks, 1, seed, chunk)
            self._round = [self._kernels[rounds.walk].bind(walks, self._data, self._bank, 0)]
        elif replication:
            self._allocate(replication.walks, replication.team, seed, chunk)
            self._round = [replication.bind(self._kernels, self._data, self._bank)]
        else:
            walks, team = self._teams(level, memory)
            self._allocate(walks, team, seed, chunk)
            sizes = [walks] + [walks * team] * (len(stages) - 1)
            self._round = [
                self._kernels[stage].bind(size, self._data, self._bank)
                for stage, size in zip(stages, sizes, strict=True)
            ]
        self.threads = self.walks * self.team

    def _teams(self, level: str, memory: float) -> tuple[int, int]:
        course, unit = self._course, self._device.lockstep
        resident, terms = (
            self._kernels[rounds.run_teams].resident_threads,
            terms_of(course.problem.cost),
        )
        work = terms.parts if terms and level == "solution" else course.most_moves
        walks = _few_walks(course, level) or max(1, resident // TEAM)
        fit = int(memory) // walks // (self._bytes_each(2) - self._bytes_each(1)) // 2
        team = unit * max(1, min(-(-work // unit), min(resident // walks, fit) // unit))
        return self._fitting(course.method.walks, walks, team, memory), team

    def _run(self, seconds: float) -> None:
        now = time.perf_counter()
        deadline, loops = now + seconds, len(self._round) == 1
        while True:
            self._control[layout.ROUNDS] = self._rounds
            self._device.upload(self._bank.control, self._control)
            for kernel in list(self._round) * (1 if loops else self._rounds):
                kernel()
            self._read_marks()
            began, now = now, time.perf_counter()
            if self.is_resting() or self.marks["cost"].min() <= self._control[layout.TARGET]:
                return
            ratio = LONGEST_ROUND / (1 if loops else 2) / max(now - began, 1e-6)
            self._rounds = max(1, min(2 * self._rounds, int(self._rounds * ratio)))
            if now >= deadline or self._interrupted.is_set():
                return
