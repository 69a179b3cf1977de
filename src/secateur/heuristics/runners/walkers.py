"""Walkers on CPU threads and on a GPU, and how a method is spread over their threads."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait

from secateur.common.errors import InputError
from secateur.heuristics.kernels import layout, rounds, threads
from secateur.heuristics.runners.batch import HOST_MEMORY
from secateur.heuristics.runners.replication import Replication
from secateur.heuristics.runners.walker_batch import ALONE, WalkerBatch
from secateur.heuristics.task import HeuristicTask, Seed
from secateur.model.moves import terms_of
from secateur.runtime.background import DaemonPool
from secateur.runtime.hardware import LONGEST_ROUND, MEMORY_SHARE
from secateur.targets.cpu import Cpu
from secateur.targets.device import Device, Notify

MANY_TERMS = 100_000  # of a cost, from which on threads share them
MUCH_WORK = 1_000_000  # moves times their cost in positions, from which on CPU threads share them
MOVES_FOR_A_GPU = 16_384  # from which on one walk takes a whole card,
MOVES_FOR_A_TEAM = 512  # and from which on each takes a team
TEAM = 128
MOST_ALONE = 16_896  # walks on a GPU: more would only slow each one down
_TURN = 1024  # rounds, where walkers take turns on a thread


def level_of(task: HeuristicTask, has_teams: Callable[[int], bool]) -> str:
    """Choose what threads share: as the method's `parallel` says, or else by the problem's size."""
    wanted, terms = task.parallel, terms_of(task.problem.cost)
    if wanted == "solution" and terms is None:
        raise InputError('parallel="solution" needs a cost from sum_of')
    if not task.method_kernels.scans or wanted:
        return wanted if wanted and task.method_kernels.scans else "algorithm"
    if terms is not None and terms.count >= MANY_TERMS and not task.has_deltas:
        return "solution"
    return "iteration" if has_teams(task.searched[0][1].size) else "algorithm"


def _few_walks(task: HeuristicTask, level: str) -> int | None:
    """Return the number of a GPU's teams, or None for as many as it can run."""
    is_one = task.parallel or level == "solution" or task.most_moves >= MOVES_FOR_A_GPU
    return task.method.walks or (1 if is_one else None)


class ThreadRunner(WalkerBatch):
    """Walkers on CPU threads. Each thread has walkers of its own, or all are one team."""

    def __init__(self, task: HeuristicTask, count: int, seed: Seed, notify: Notify) -> None:
        each, wanted = 1 if task.has_deltas else task.problem.space.size, task.method.walks
        may_share = task.method_kernels.scans_all and count > (wanted or 1)
        level = level_of(task, lambda moves: may_share and moves * each >= MUCH_WORK)
        kernels = ALONE if level == "algorithm" else {threads.run_member: ("data", "arrays", int)}
        super().__init__(task, Cpu(), task.source(kernels, True, level == "solution"), notify)
        self._is_team = level != "algorithm"
        team = count if self._is_team else 1
        walks = self._fitting(wanted, count // team, team, HOST_MEMORY)
        self._allocate(walks, team, seed, task.cpu_chunk)

        kernel = self._kernels[threads.run_member if self._is_team else rounds.walk]
        calls = team if self._is_team else walks
        self._calls = [kernel.bind(1, self._data, self._arrays, k) for k in range(calls)]
        self.threads = count if self._is_team else min(count, walks)
        self._turns = [list(range(k, walks, count)) for k in range(self.threads)]
        self._control[layout.ROUNDS] = _TURN if walks > count else 1 << 62
        self._pool = DaemonPool(self.threads, "secateur-walker")

    def close(self) -> None:
        self._pool.shutdown()
        super().close()

    def _run(self, seconds: float) -> None:
        control = self._arrays.control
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
        self._read_stats()

    def _run_thread(self, thread: int) -> None:
        try:
            self._calls[thread]() if self._is_team else self._take_turns(self._turns[thread])
        except BaseException:
            self._arrays.control[[layout.STOP, layout.FAILED]] = 1
            raise

    def _take_turns(self, turns: list[int]) -> None:
        """Run a thread's walkers in turn. The order outlasts the slice, so each gets its time."""
        control, stats, resting = self._arrays.control, self._arrays.stats, 0
        while resting < len(turns):
            turns.append(turns.pop(0))
            self._calls[turns[-1]]()
            if control[layout.STOP]:
                return
            latest = stats[turns[-1]]
            if latest["cost"] <= control[layout.TARGET]:
                self.interrupt()
                return
            resting = resting + 1 if latest["iterations"] >= control[layout.UNTIL] else 0


class GpuRunner(WalkerBatch):
    """Walkers on a GPU, each with a thread or a team. The host only counts out the rounds."""

    def __init__(self, task: HeuristicTask, device: Device, seed: Seed, notify: Notify) -> None:
        task = task.for_gpu()
        wanted, scans_all = task.method.walks, task.method_kernels.scans_all
        level = level_of(task, lambda moves: scans_all and moves >= MOVES_FOR_A_TEAM)
        stages = [rounds.run_leaders, rounds.run_summary_updates, rounds.run_teams]
        if task.summary_parts == 1 or level == "solution":
            del stages[1]
        kernels = ALONE if level == "algorithm" else dict.fromkeys(stages, ("data", "arrays"))
        memory = MEMORY_SHARE * device.free_memory() - task.packed.nbytes
        memory = min(memory, 2 * HOST_MEMORY)  # the host writes out their first state
        chunk = 64 if task.has_deltas else 8 if level == "algorithm" else 4
        few = _few_walks(task, level) if level == "iteration" else None
        replication = Replication.of(task, device, few, chunk, memory) if few else None
        if replication:
            code = replication.source(task)
        else:
            code = task.source(kernels, False, level == "solution")
        super().__init__(task, device, code, notify)
        self._rounds = 1

        self._round: Sequence[Callable[[], None]]
        if level == "algorithm":
            walks = self._fitting(wanted, min(device.usual_threads, MOST_ALONE), 1, memory)
            self._allocate(walks, 1, seed, chunk)
            self._round = [self._kernels[rounds.walk].bind(walks, self._data, self._arrays, 0)]
        elif replication:
            self._allocate(replication.walks, replication.team, seed, chunk)
            self._round = [replication.bind(self._kernels, self._data, self._arrays)]
        else:
            walks, team = self._teams(level, memory)
            self._allocate(walks, team, seed, chunk)
            sizes = [walks] + [walks * team] * (len(stages) - 1)
            self._round = [
                self._kernels[stage].bind(size, self._data, self._arrays)
                for stage, size in zip(stages, sizes, strict=True)
            ]
        self.threads = self.walks * self.team

    def _teams(self, level: str, memory: float) -> tuple[int, int]:
        """Return the walks and the team. What a seed finds depends on the first, so no code may."""
        task, unit = self._task, self._device.lockstep
        resident = self._kernels[rounds.run_teams].resident_threads
        terms = terms_of(task.problem.cost)
        work = terms.parts if terms and level == "solution" else task.most_moves
        walks = _few_walks(task, level) or max(1, self._device.usual_threads // TEAM)
        fit = int(memory) // walks // (self._bytes_each(2) - self._bytes_each(1)) // 2
        team = unit * max(1, min(-(-work // unit), min(resident // walks, fit) // unit))
        return self._fitting(task.method.walks, walks, team, memory), team

    def _run(self, seconds: float) -> None:
        now = time.perf_counter()
        deadline, loops = now + seconds, len(self._round) == 1
        while True:
            self._control[layout.ROUNDS] = self._rounds
            self._device.upload(self._arrays.control, self._control)
            for kernel in list(self._round) * (1 if loops else self._rounds):
                kernel()
            self._read_stats()
            began, now = now, time.perf_counter()
            if self.is_resting() or self.stats["cost"].min() <= self._control[layout.TARGET]:
                return
            ratio = LONGEST_ROUND / (1 if loops else 2) / max(now - began, 1e-6)
            self._rounds = max(1, min(2 * self._rounds, int(self._rounds * ratio)))
            if now >= deadline or self._interrupted.is_set():
                return
