"""Workers that keep stacks of nodes on the host (Helbecque and others, 2024).

With a GPU, a host thread has one stack and sends nodes from its top to be expanded in batches.
Without, each thread expands its own, one at a time, and they steal like explorers.
"""

import ctypes
import time
from typing import Any

import numpy as np

from secateur.common.errors import InputError
from secateur.exact.kernels import layout, threads, transfer
from secateur.exact.kernels.layout import ExplorerMemory, path_type
from secateur.exact.packed_work import PackedWork
from secateur.exact.schemes import stacks
from secateur.exact.schemes.batch_expander import BatchExpander, batch_type
from secateur.exact.work import Work, unit_type
from secateur.exact.workers.explorers import ExplorerWorker, bare_source
from secateur.exact.workers.threads import PARAMETERS, ThreadWorker
from secateur.exact.workers.worker import Effort
from secateur.model import bitset
from secateur.model.task import Task
from secateur.targets import records
from secateur.targets.cpu import Cpu
from secateur.targets.device import Device, Notify, Source

BATCH = 25, 50_000  # the fewest and the most nodes at a time, as in the paper
MEMORY = 256 << 20  # for the nodes that batches add to a stack
_MOST_MEMORY = 4 << 30  # for a stack that is searched one node at a time
_HOST_STEPS = 256  # between looks at the clock


def _source(task: Task, kernels: dict[Any, Any], hooks: dict[str, Any]) -> Source:
    arrays, nodes = stacks.stack_type(task), stacks.reserve(task)
    if (size := nodes * arrays.frames.itemsize) > _MOST_MEMORY:
        raise InputError(
            f"multi-pool would need {size / 2**30:.0f} GB for each stack of this problem; "
            "the scheme ivm keeps no nodes"
        )
    loading = "data", "arrays", unit_type(task.space, task.depth), np.dtype(np.int64)
    everything = {**kernels, transfer.load: loading, transfer.collect_stats: ("arrays",)}
    return bare_source(task, everything, {**stacks.HOOKS, **hooks}, arrays)


class _Stacks(ExplorerWorker):
    """A worker with stacks of nodes. Each node is a unit, known by its index in `frames`."""

    def donate(self, units: int, takers: int = 1) -> PackedWork:
        """Deal out the nodes in turn, from the bottom. Return the takers' shares, in order."""
        hands = takers + 1
        most = min(units * hands, self._most_units())
        places = self._lowest(most)
        places = places[np.argsort(places % self._height, kind="stable")][:most]
        hand = np.arange(len(places)) % hands
        given = places[np.argsort(hand, kind="stable")][(hand == 0).sum() :]
        return PackedWork.of(self._unload(given, remove=True))

    @property
    def _height(self) -> int:
        return len(self._arrays.frames) // self.explorers

    def _held(self) -> tuple[np.ndarray, np.ndarray]:
        places = self._lowest(self._height)
        return places, self._arrays.frames["row"][places]

    def _lowest(self, count: int) -> np.ndarray:
        """Return the places of up to so many nodes from the bottom of each stack."""
        tops = enumerate(np.minimum(self._arrays.explorers["top"], count).tolist())
        return np.concatenate([index * self._height + np.arange(top) for index, top in tops])

    def _unload(self, indices: np.ndarray, remove: bool) -> Work:
        frames, work = (
            self._arrays.frames,
            Work.blank(self._task.space, len(indices), self._tree_depth),
        )
        units, each = work.units, np.arange(len(indices))
        row, rows = frames["row"][indices], np.arange(self._tree_depth + 1)
        path = frames["path"][indices] * (rows <= row[:, None])
        item = path[each, row] & 0xFFFF
        units["rows"], units["positions"] = row + 1, path >> 16
        units["items"] = (path & 0xFFFF) * (rows < row[:, None])
        units["open"][each, row, item >> 6] = np.uint64(1) << (item & 63).astype(np.uint64)
        units["bounds"][each, row] = frames["bound"][indices]
        if remove:
            self._remove(indices)
        return work

    def _remove(self, places: np.ndarray) -> None:
        explorers, frames = self._arrays.explorers, self._arrays.frames
        nodes = frames.view(np.dtype((np.void, frames.itemsize))).reshape(self.explorers, -1)
        owner, level = np.divmod(places, self._height)
        for index in np.unique(owner).tolist():
            stack, gone = nodes[index], level[owner == index]
            end, top = int(gone.max()) + 1, int(explorers["top"][index])
            stack[: end - len(gone)] = np.delete(stack[:end], gone)
            to, origin = stack[end - len(gone) :].ctypes.data, stack[end:].ctypes.data
            ctypes.memmove(to, origin, (top - end) * stack.itemsize)  # NumPy would copy twice
            explorers["top"][index] -= len(gone)


class StackThreads(_Stacks, ThreadWorker):
    """A worker with a stack for each CPU thread."""

    def _source(self, task: Task) -> Source:
        return _source(task, {threads.run_thread: PARAMETERS}, threads.HOOKS)

    def _lay_out(self, count: int) -> None:
        self._allocate(count, threads.MAILBOX_WORDS * count, stacks.reserve(self._task))


class _OneStack(_Stacks):
    """A worker with one stack, which takes as many units as leave room to search them."""

    def accept(self, packed: PackedWork) -> PackedWork:
        nodes = np.cumsum(bitset.to_flags(packed.masks).sum(axis=1))[packed.starts[1][1:] - 1]
        room = self._height - stacks.reserve(self._task)
        fit = int(np.searchsorted(nodes, room, side="right"))
        for piece in packed[:fit].pieces(self._most_units()):
            self._load(piece.unpack(), np.zeros(len(piece), np.int64))
        return packed[fit:]


class LoneStack(_OneStack, StackThreads):
    """A CPU thread's pool in a static deal."""

    def _lay_out(self, count: int) -> None:
        self._allocate(1, threads.MAILBOX_WORDS, 2 * stacks.reserve(self._task))
        self.width = stacks.reserve(self._task)


def _never(arrays: ExplorerMemory, index: int) -> bool:
    return False


class PoolWorker(_OneStack):
    """A worker with one host thread's stack, and a device that expands its batches."""

    shares_device = True

    def __init__(
        self,
        task: Task,
        device: Device,
        notify: Notify,
        batch: tuple[int, int] | None,
        sharers: int,
    ) -> None:
        types, paths = batch_type(task), records.record(of=path_type(task))
        kernels = {
            stacks.take: ("data", "arrays", types.queries, paths, int, int),
            stacks.put: ("data", "arrays", types, paths),
        }
        code = _source(task, kernels, {"must_pause": _never, "ran_dry": _never})
        super().__init__(task, Cpu(), code, notify)
        least, most = batch or BATCH
        self._expander = BatchExpander(task, device, notify, most, batch is not None, sharers)
        queries, reserve = self._expander.queries, stacks.reserve(task)
        self._allocate(1, 0, 2 * reserve + MEMORY // self._types.frames.itemsize)
        self.name, self.width = device.name, len(queries)
        self._paths = records.zeros(len(queries), paths)
        limits = min(least, len(queries)), reserve
        self._take = self._kernels[stacks.take].bind(
            1, self._data, self._arrays, queries, self._paths, *limits
        )

    def close(self) -> None:
        self._expander.close()
        super().close()

    def _run(self, seconds: float) -> None:
        began, explorers = time.perf_counter(), self._arrays.explorers
        self._control[layout.STEPS] = _HOST_STEPS
        while True:
            self._launch(self._take, self._expand_batch)
            spent = time.perf_counter() - began
            if not explorers["top"][0] or spent >= seconds or self._interrupted.is_set():
                self._effort += Effort(seconds=spent)
                return

    def _expand_batch(self) -> None:
        if count := int(self._arrays.control[stacks.TAKEN]):
            batch, counted = self._expander(self._arrays.control, count)
            self._arrays.explorers["counted"][0] += counted
            self._kernels[stacks.put].bind(1, self._data, self._arrays, batch, self._paths)()
