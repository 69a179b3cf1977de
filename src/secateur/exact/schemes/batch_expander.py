"""A device that expands batches of nodes for a search that is kept on the host."""

from typing import Any, NamedTuple

import numpy as np

from secateur.common.errors import InputError
from secateur.exact.kernels import layout
from secateur.exact.kernels.expansion import Workspace, expand, rules_of
from secateur.exact.kernels.layout import COUNTED, DEFERRED, FOUND, GIVEN, OWN
from secateur.exact.workers.explorers import bare_source
from secateur.model import bitset
from secateur.model.task import Task
from secateur.targets import records
from secateur.targets.device import Device, Notify, Source
from secateur.targets.primitives import (
    atomic_add,
    atomic_store,
    copy,
    private,
    thread_count,
    thread_index,
    unpack,
)

RANKED = OWN  # 1 if some verdict comes with ranks
_MEMORY = 128 << 20  # for a batch; and again for the working memory of the threads


class NodeBatch(NamedTuple):
    """Nodes to expand and their results. With dtypes for arrays, it is their type for a kernel."""

    queries: Any
    verdicts: Any
    ranks: Any
    """The bounds of the children, set only where the verdict is `ranked`."""


def batch_type(task: Task) -> NodeBatch:
    items = layout.set_type(task)
    return NodeBatch(
        records.record(state=task.steps.state, free=items, bound=np.int64, depth=np.int64),
        records.record(open=items, bound=np.int64, position=np.int32, ranked=np.int32),
        layout.memory_type(task).ranks,
    )


def expander(packed: np.ndarray, control: np.ndarray, batch: NodeBatch, workspaces: Any) -> None:
    """Expand the first DEFERRED nodes of a batch, and add the weights of solutions to COUNTED."""
    count = control[DEFERRED]
    data, thread, threads = unpack(packed), thread_index(), min(thread_count(), len(workspaces))
    if thread >= min(count, threads):
        return
    own, rules, limit = workspaces[thread], rules_of(control), min(control[GIVEN], control[FOUND])
    state, free, children = private(own.state), private(own.free), private(own.open)
    workspace = Workspace(state, free, children, private(own.scratch), private(own.spare))
    for slot in range(thread, count, threads):
        query, verdict = batch.queries[slot], batch.verdicts[slot]
        copy(state, query.state)
        copy(free, query.free)
        position, ranked, bound, weight = expand(
            data, workspace, rules, query.depth, query.bound, limit, batch.ranks[slot].of
        )
        copy(verdict.open, children)
        verdict.position, verdict.bound = position, bound
        verdict.ranked = ranked and bitset.count(children) > 1  # an only child's is the bound
        if verdict.ranked:
            atomic_store(control, RANKED, 1)
        if weight:
            atomic_add(control, COUNTED, weight)


def expander_source(task: Task) -> Source:
    """Return the kernel that the device runs, with its types."""
    workspaces = records.record(**layout.workspace_fields(task))
    parameters = "data", np.dtype(np.int64), batch_type(task), workspaces
    return bare_source(task, {expander: parameters}, {})


class BatchExpander:
    """Expands batches on a device that it owns. Several can share a card, overlapping streams."""

    def __init__(
        self, task: Task, device: Device, notify: Notify, most: int, must: bool, sharers: int
    ) -> None:
        """Make room for `most` nodes in a batch, or for as many as fit unless it `must`."""
        code, types = expander_source(task), batch_type(task)
        self.name, self._device = device.name, device
        kernel, workspace = device.compile(code, notify)[expander], code.kernels[expander][3]
        each, free = sum(kind.itemsize for kind in types), device.free_memory() // (4 * sharers)
        fit = min(free, free if must else _MEMORY) // each
        if fit < (most if must else 1):
            raise InputError(
                f"{device.name} has room for {fit:,} nodes of {each:,} bytes, not {most:,}"
            )
        size = min(most, fit)
        self._copy = NodeBatch(*(device.staging(size, kind) for kind in types))
        self.queries = self._copy.queries
        """The nodes to expand, which the host fills in."""
        self._batch = NodeBatch(*(device.allocate(size, kind) for kind in types))
        room = max(1, min(free, _MEMORY) // workspace.itemsize)
        threads = min(size, kernel.resident_threads, room)
        self._control = device.allocate(layout.CONTROL_WORDS, np.dtype(np.int64))
        data = device.allocate(1, task.packed.dtype)
        workspaces = device.allocate(threads, workspace)
        device.upload(data, task.packed)
        self._run = kernel.bind(threads, data, self._control, self._batch, workspaces)

    def __call__(self, control: np.ndarray, count: int) -> tuple[NodeBatch, int]:
        """Expand `count` queries. Return the batch, valid until the next call, and its weight."""
        device, words = self._device, control[: layout.CONTROL_WORDS].copy()
        words[[COUNTED, RANKED, DEFERRED]] = 0, 0, count
        device.upload(self._control, words)
        device.upload(self._batch.queries, self.queries[:count])
        self._run()
        batch = NodeBatch(*(each[:count] for each in self._copy))
        device.download_to(batch.verdicts, self._batch.verdicts)
        words = device.download(self._control)
        if words[RANKED]:
            device.download_to(batch.ranks, self._batch.ranks)
        return batch, int(words[COUNTED])

    def close(self) -> None:
        self._device.close()
