"""Explorers on a host thread, whose nodes a device expands.

In a round each explorer goes on to its next node. These go to the device as one batch.
"""

from typing import Any

import numpy as np

from secateur.exact.kernels import rounds
from secateur.exact.kernels.expansion import Rules, Workspace
from secateur.exact.kernels.layout import DEFERRED, ExplorerMemory, bytes_per_explorer
from secateur.exact.schemes import deferring
from secateur.exact.schemes.batch_expander import BatchExpander, NodeBatch, batch_type
from secateur.exact.workers.explorers import source
from secateur.exact.workers.gpu import RoundWorker, Tuning
from secateur.model.task import Task
from secateur.targets.capture import hooks
from secateur.targets.cpu import Cpu
from secateur.targets.device import Device, Notify
from secateur.targets.primitives import copy

_MEMORY = 256 << 20  # on the host, for the explorers of a thread
_WARPS = 512  # in a batch: enough that the host's calls take less time than its explorers


def leave_all(
    data: Any, local: Workspace, rules: Rules, depth: int, bound: int, limit: int, ranks: np.ndarray
) -> tuple[int, bool, int, int]:
    """Stand in for `expand`, and leave all of its work to the device."""
    copy(local.children, local.free)
    return 0, True, bound, 0


def gather(arrays: ExplorerMemory, queries: Any) -> None:
    """Write down the node that each explorer has stopped at."""
    for slot in range(arrays.control[DEFERRED]):
        query, index = queries[slot], deferring.joined(arrays, slot)
        frame = arrays.frames[deferring.frame_at(arrays, index)]
        copy(query.state, frame.state)
        copy(query.free, frame.free)
        query.depth, query.bound = frame.row - 1, frame.bound


def scatter(arrays: ExplorerMemory, batch: NodeBatch) -> None:
    """Give each explorer that has stopped the children of its node."""
    for slot in range(len(batch.verdicts)):
        index, verdict = deferring.joined(arrays, slot), batch.verdicts[slot]
        frame = arrays.frames[deferring.frame_at(arrays, index)]
        ranks = arrays.ranks[index * hooks.rows + int(frame.row)].of
        copy(frame.open, verdict.open)
        frame.position, frame.ranked, frame.bound = verdict.position, verdict.ranked, verdict.bound
        if verdict.ranked:
            copy(ranks, batch.ranks[slot].of)
        deferring.resume(arrays, index)


class OffloadWorker(RoundWorker):
    """A worker with one host thread's explorers, and a device that expands their nodes."""

    shares_device = True

    def __init__(self, task: Task, device: Device, notify: Notify, tuning: Tuning) -> None:
        batch = batch_type(task)
        kernels = {
            rounds.run_in_turn: ("data", "arrays"),
            gather: ("arrays", batch.queries),
            scatter: ("arrays", batch),
            **tuning.sharing(),
        }
        hooks = {**rounds.HOOKS, "expand": leave_all, "defers": True, "defer": deferring.spawn}
        super().__init__(task, Cpu(), source(task, kernels, hooks), notify)
        fit = max(1, _MEMORY // bytes_per_explorer(self._types, self._tree_depth))
        count = tuning.explorers or min(_WARPS * device.lockstep, fit)
        self._expander = BatchExpander(
            task, device, notify, count, bool(tuning.explorers), tuning.sharers
        )
        self.name, count = device.name, len(self._expander.queries)
        self._allocate(count, deferring.WORDS * count)
        self._arrange(
            tuning,
            self._kernels[rounds.run_in_turn].bind(1, self._data, self._arrays),
            self._kernels[gather].bind(1, self._arrays, self._expander.queries),
            self._expand_batch,
        )

    def close(self) -> None:
        self._expander.close()
        super().close()

    def _expand_batch(self) -> None:
        if count := int(self._arrays.control[DEFERRED]):
            batch, counted = self._expander(self._arrays.control, count)
            self._arrays.explorers["counted"][0] += counted
            self._kernels[scatter].bind(1, self._arrays, batch)()
