"""The layout and the launch of teams that run as `replicas` in a GPU's blocks.

All of it is settled before compiling, so that a run compiles one kind of team only.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from secateur.heuristics.kernels import replicas
from secateur.heuristics.kernels.layout import WalkerMemory
from secateur.heuristics.task import HeuristicTask
from secateur.targets.device import Cooperative, Device, Room, Source

MOVES_FOR_ONE_BLOCK = 256  # up to which a second one would cost more time than it saves
MOVES_FOR_EACH_BLOCK = 128  # of several, at least


@dataclass(frozen=True)
class Replication:
    """The GPU blocks that all walks of a device take."""

    device: Device
    walks: int
    needs: Room
    replica: np.dtype[Any]

    @classmethod
    def of(
        cls, task: HeuristicTask, device: Device, walks: int, chunk: int, memory: float
    ) -> "Replication | None":
        """Lay out the blocks, or return None if they do not fit or a request outlasts a round.

        Launches then cost little beside the moves, and separate kernels keep more threads busy.
        """
        if not isinstance(device, Cooperative):
            return None
        room, unit, moves = device.room(), device.lockstep, task.most_moves
        arrays = task.memory_type()
        replica = replicas.replica_type(arrays, unit)
        wanted = 1 if moves <= MOVES_FOR_ONE_BLOCK else -(-moves // MOVES_FOR_EACH_BLOCK)
        blocks = min(wanted, room.blocks // walks, room.threads)
        if blocks == 0 or moves > blocks * room.threads * chunk:
            return None
        if replica.itemsize > room.memory or task.summary_parts > room.threads:
            return None
        # A block has a thread for each part of the summary, and for each block's note.
        threads = min(room.threads, max(-(-moves // blocks), task.summary_parts, blocks))
        needs = Room(walks * blocks, -(-threads // unit) * unit, replica.itemsize)
        each = arrays.scratches.itemsize + arrays.offers.itemsize
        scratches = needs.blocks * needs.threads * each
        return cls(device, walks, needs, replica) if 2 * scratches <= memory else None

    @property
    def team(self) -> int:
        """The number of threads of a walk."""
        return self.needs.blocks // self.walks * self.needs.threads

    def source(self, task: HeuristicTask) -> Source:
        """Return the one kernel that replaces those of leaders, summary updates and teams."""
        parameters = "data", "arrays", np.dtype(np.int64), self.replica
        source = task.source({replicas.run_replicas: parameters}, on_cpu=False)
        return replace(source, hooks={**source.hooks, "lockstep": self.device.lockstep})

    def bind(self, kernels: Any, data: Any, arrays: WalkerMemory) -> Callable[[], None]:
        """Return a call that queues as many rounds as `arrays.control` says."""
        device, blank = self.device, np.zeros(replicas.MAILBOX_WORDS * self.needs.blocks, np.int64)
        assert isinstance(device, Cooperative)
        mailbox = device.allocate(len(blank), blank.dtype)
        likeness = device.allocate(0, self.replica)
        kernel = kernels[replicas.run_replicas]
        start = device.bind_blocks(kernel, self.needs, data, arrays, mailbox, likeness)

        def launch() -> None:
            device.upload(mailbox, blank)
            start()

        return launch
