"""A device's walkers, as the host sees them."""

from random import Random

import numpy as np

from secateur.common.errors import InputError
from secateur.common.wording import counted
from secateur.heuristics.kernels import layout, rounds
from secateur.heuristics.kernels.layout import WalkerMemory
from secateur.heuristics.runners.batch import Batch
from secateur.heuristics.task import HeuristicTask, Seed
from secateur.model import spaces
from secateur.model.scale import WORST
from secateur.targets import random, records
from secateur.targets.device import Device, Notify, Source

ALONE = {rounds.walk: ("data", "arrays", int)}


class WalkerBatch(Batch):
    """The memory and the migrations of a device's walkers. Use it from the thread that made it."""

    def __init__(self, task: HeuristicTask, device: Device, code: Source, notify: Notify) -> None:
        super().__init__(task, device, layout.CONTROL_WORDS)
        self._types = task.memory_type()
        self._kernels = device.compile(code, notify)
        self.agrees_with_host = self._kernels[rounds.migrate].agrees_with_host

    def _bytes_each(self, team: int) -> int:
        sizes = {name: dtype.itemsize for name, dtype in self._types._asdict().items()}
        return int(sum(sizes.values()) + (team - 1) * (sizes["scratches"] + sizes["offers"]))

    def _fitting(self, wanted: int | None, usual: int, team: int, memory: float) -> int:
        fit = int(memory) // self._bytes_each(team)
        if fit < (wanted or 1):
            raise InputError(
                f"{self.name} has room for {counted(fit, 'walk')}, not {wanted or 1:,}"
            )
        return wanted or max(1, min(usual, fit))

    def _allocate(self, walks: int, team: int, seed: Seed, chunk: int) -> None:
        self.walks, self.team = walks, team
        device, self._data = self._device, self._uploaded_data()
        counts = layout.CONTROL_WORDS, walks, walks, walks, walks, walks * team, walks * team
        self._arrays = WalkerMemory(*map(device.allocate, counts, self._types))

        self._control[[layout.TEAM, layout.CHUNK]] = team, chunk
        self._migrate = self._kernels[rounds.migrate].bind(walks, self._arrays)
        self.restart(seed)

    def restart(self, seed: Seed) -> None:
        """Forget everything. Walk `k` gets the same random numbers on any device, for one seed."""
        task, device, walks = self._task, self._device, self.walks
        walkers, memories = (records.zeros(walks, kind) for kind in self._types[1:3])
        walkers["cost"] = walkers["best_cost"] = WORST
        walkers["solution"] = spaces.random_solution(task.problem.space, Random(0))
        walkers["random"][:, 0] = random.streams(walks, *seed)
        for name, value in task.method_kernels.settings.items():
            memories[name] = value
        self.stats = np.zeros(walks, layout.STATS)
        self.stats["cost"] = WORST
        for array, values in zip(self._arrays[1:4], (walkers, memories, self.stats), strict=True):
            device.upload(array, values)
        self._control[layout.STAGE] = 0

    def send(self, policy: int) -> np.ndarray:
        self._run_migration(policy)
        return self._device.download(self._arrays.migrants)

    def receive(self, migrants: np.ndarray, policy: int) -> None:
        self._device.upload(self._arrays.migrants, migrants)
        self._run_migration(policy)

    def _best_of(self, walk: int) -> tuple[int, np.ndarray]:
        walker = self._device.download(self._arrays.walkers, walk, 1)[0]
        return int(walker["best_cost"]), walker["best"]

    def _run_migration(self, policy: int) -> None:
        self._control[layout.POLICY] = policy
        self._device.upload(self._arrays.control, self._control)
        self._migrate()
        self._read_stats()

    def _read_stats(self) -> None:
        self.stats = self._device.download(self._arrays.stats)
