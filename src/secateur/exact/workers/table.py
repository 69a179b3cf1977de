"""The host's side of a table of states: how much of it is in use, and when it is voided."""

from typing import Any

import numpy as np

from secateur.exact.kernels import layout
from secateur.exact.kernels.table import WAYS, slot_words
from secateur.model.task import Task
from secateur.targets.cpu import Cpu
from secateur.targets.device import Device

_FIRST_BUCKETS = 1 << 15
_CLEARED_AT_ONCE = 1 << 22  # words
_LAST_TAG = 2**31  # an era and a depth share half a word


class StateTable:
    """The part in use doubles as the search grows, so that a short one touches little memory."""

    def __init__(self, task: Task, device: Device) -> None:
        dominance, self._device, self._rows = task.steps.dominance, device, task.space.size + 1
        has_ties = task.scale.real or task.scale.is_rounded  # which a partial cost cannot tell
        is_of_use = dominance and not (has_ties and (task.counting or task.exhaustive))
        self._bucket = WAYS * slot_words(dominance.so_far) if dominance else 1
        fit = task.state_bytes // (8 * self._bucket) if is_of_use else 0
        self._capacity = 1 << fit.bit_length() >> 1
        self.array: Any = device.allocate(self._capacity * self._bucket, np.dtype(np.int64))
        self._buckets = self._nodes = 0
        self._era = 1  # an empty slot is of era 0

    def void(self) -> None:
        """Forget all entries. They are wrong once their work may be handed out again."""
        self._era += 1

    def prepare(self, control: np.ndarray, nodes: int) -> None:
        """Write the table's control words for the next slice, given the nodes of the last."""
        if (self._era + 1) * self._rows > _LAST_TAG:
            self._clear(0, self._buckets)
            self._era = 1
        self._nodes += nodes
        wanted = min(self._capacity, max(_FIRST_BUCKETS, 1 << self._nodes.bit_length() >> 1))
        if not isinstance(self._device, Cpu):  # whose memory starts as zeros
            self._clear(self._buckets, wanted)
        self._buckets = wanted
        control[[layout.TABLE_BUCKETS, layout.ERA]] = wanted, self._era

    def _clear(self, first: int, stop: int) -> None:
        end = stop * self._bucket
        for start in range(first * self._bucket, end, _CLEARED_AT_ONCE):
            zeros = np.zeros(min(_CLEARED_AT_ONCE, end - start), np.int64)
            self._device.upload(self.array, zeros, start)
