"""Teams that run as `replicas`: whether they can, on which blocks, and how they are started.

All of it is settled before compiling, so that a run compiles one kind of team only.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from secateur.heuristics import replicas
from secateur.heuristics.course import Course
from secateur.heuristics.layout import Bank
from secateur.targets.device import Cooperative, Device, Room, Source

MOVES_FOR_ONE_BLOCK = 256  # up to which a second one would cost more time than it saves
MOVES_FOR_EACH_BLOCK = 128  # of several, at least


@dataclass(frozen=True)
class Replication:
    """The blocks of all walks of a device."""

    device: Device
    walks: int
    needs: Room
    replica: np.dtype[Any]

    @classmethod
    def of(
        cls, course: Course, device: Device, walks: int, chunk: int, memory: float
    ) -> "Replication | None":
        """None if they do not fit, or if a question would take them more than a round.

        Launches then cost little beside the moves, and separate kernels keep more threads busy.
        """
        if not isinstance(device, Cooperative):
            return None
        room, unit, moves = device.room(), device.lockstep, course.most_moves
        bank = course.bank_type()
        replica = replicas.replica_type(bank, unit)
        wanted = 1 if moves <= MOVES_FOR_ONE_BLOCK else -(-moves // MOVES_FOR_EACH_BLOCK)
        blocks = min(wanted, room.blocks // walks, room.threads)
        if blocks == 0 or moves > blocks * room.threads * chunk:
            return None
        if replica.itemsize > room.memory or course.summary_parts > room.threads:
            return None
        # A block has a thread for each part that it mends, and for each block that it hears.
        threads = min(room.threads, max(-(-moves // blocks), course.summary_parts, blocks))
        needs = Room(walks * blocks, -(-threads // unit) * unit, replica.itemsize)
        desks = needs.blocks * needs.threads * (bank.desks.itemsize + bank.offers.itemsize)
        return cls(device, walks, needs, replica) if 2 * desks <= memory else None

    @property
    def team(self) -> int:
        """The threads of a walk."""
        return self.needs.blocks // self.walks * self.needs.threads

    def source(self, course: Course) -> Source:
        """In place of the kernels of leaders, menders and teams."""
        parameters = "data", "bank", np.dtype(np.int64), self.replica
        source = course.source({replicas.run_replicas: parameters}, on_cpu=False)
        return replace(source, model={**source.model, "lockstep": self.device.lockstep})

    def bind(self, kernels: Any, data: Any, bank: Bank) -> Callable[[], None]:
        """A call that queues as many rounds as the bank's control says."""
        device, blank = self.device, np.zeros(replicas.BOARD_WORDS * self.needs.blocks, np.int64)
        assert isinstance(device, Cooperative)
        board, likeness = device.allocate(len(blank), blank.dtype), device.allocate(0, self.replica)
        kernel = kernels[replicas.run_replicas]
        start = device.bind_blocks(kernel, self.needs, data, bank, board, likeness)

        def launch() -> None:
            device.upload(board, blank)
            start()

        return launch
