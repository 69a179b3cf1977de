"""Explorers on a host thread, whose nodes a device expands.

In a round each explorer goes on to its next node. These go to the device as one batch.
"""

from typing import Any

import numpy as np

from secateur.exact import rounds
from secateur.exact.expansion import Bench, Rules
from secateur.exact.layout import DEFERRED, Bank, bytes_per_explorer
from secateur.exact.task import Task
from secateur.runtime.gpu import RoundWorker, Tuning
from secateur.runtime.worker import source
from secateur.schemes import deferring
from secateur.schemes.judge import Batch, Judge, batch_type
from secateur.targets.capture import model
from secateur.targets.cpu import Cpu
from secateur.targets.device import Device, Notify
from secateur.targets.primitives import copy

_MEMORY = 256 << 20  # on the host, for the explorers of a thread
_WARPS = 512  # in a batch: enough that the host's calls take less time than its explorers


def leave_all(
    data: Any, bench: Bench, rules: Rules, depth: int, bound: int, limit: int, ranks: np.ndarray
) -> tuple[int, bool, int, int]:
    """In place of `expand`."""
    copy(bench.children, bench.free)
    return 0, True, bound, 0


def gather(bank: Bank, queries: Any) -> None:
    """Write down the node that each explorer has stopped at."""
    for slot in range(bank.control[DEFERRED]):
        query, index = queries[slot], deferring.enlisted(bank, slot)
        frame = bank.frames[deferring.frame_at(bank, index)]
        copy(query.state, frame.state)
        copy(query.free, frame.free)
        query.depth, query.bound = frame.row - 1, frame.bound


def scatter(bank: Bank, batch: Batch) -> None:
    """Give each its children."""
    for slot in range(len(batch.verdicts)):
        index, verdict = deferring.enlisted(bank, slot), batch.verdicts[slot]
        frame = bank.frames[deferring.frame_at(bank, index)]
        ranks = bank.ranks[index * model.rows + int(frame.row)].of
        copy(frame.open, verdict.open)
        frame.position, frame.ranked, frame.bound = verdict.position, verdict.ranked, verdict.bound
        if verdict.ranked:
            copy(ranks, batch.ranks[slot].of)
        deferring.resume(bank, index)


class OffloadWorker(RoundWorker):
    """One host thread's explorers."""

    is_lane = True

    def __init__(self, task: Task, device: Device, notify: Notify, tuning: Tuning) -> None:
        batch = batch_type(task)
        kernels = {
            rounds.run_in_turn: ("data", "bank"),
            gather: ("bank", batch.queries),
            scatter: ("bank", batch),
            **tuning.sharing(),
        }
        hooks = {**rounds.MODEL, "expand": leave_all, "defers": True, "defer": deferring.enlist}
        super().__init__(task, Cpu(), source(task, kernels, hooks), notify)
        fit = max(1, _MEMORY // bytes_per_explorer(self._types, self._size))
        count = tuning.explorers or min(_WARPS * device.lockstep, fit)
        self._judge = Judge(task, device, notify, count, bool(tuning.explorers), tuning.sharers)
        self.name, count = device.name, len(self._judge.queries)
        self._allocate(count, deferring.WORDS * count)
        self._arrange(
            tuning,
            self._kernels[rounds.run_in_turn].bind(1, self._data, self._bank),
            self._kernels[gather].bind(1, self._bank, self._judge.queries),
            self._consult,
        )

    def close(self) -> None:
        self._judge.close()
        super().close()

    def _consult(self) -> None:
        if count := int(self._bank.control[DEFERRED]):
            batch, counted = self._judge(self._bank.control, count)
            self._bank.explorers["counted"][0] += counted
            self._kernels[scatter].bind(1, self._bank, batch)()
