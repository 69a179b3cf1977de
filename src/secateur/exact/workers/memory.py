"""How much memory a worker gets for the states that it remembers, in a table or in layers."""

import os

from secateur.model.task import Task
from secateur.runtime import limits
from secateur.runtime.hardware import MEMORY_SHARE
from secateur.targets.device import Device

_ON_THREADS, _BESIDE_EXPLORERS = 0.25, 0.2  # shares of the memory
_MOST = 0.5  # whatever the user allows


def on_threads(task: Task, count: int) -> Task:
    """Give memory to the task of so many threads. Other processes may have the other cores."""
    if not (task.layering or task.steps.dominance):
        return task
    allowed = limits.available_memory()
    usual = _ON_THREADS * allowed * min(1.0, count / (os.cpu_count() or 1))
    return task.but(state_bytes=int(min(task.memory or usual, _MOST * allowed)))


def on_gpu(task: Task, device: Device, sharers: int) -> Task:
    """Give memory to the task of one of the workers that share a GPU."""
    if not (task.layering or task.steps.dominance):
        return task
    free = device.free_memory()
    usual = (MEMORY_SHARE if task.layering else _BESIDE_EXPLORERS) * free
    return task.but(state_bytes=int(min(task.memory or usual, _MOST * free) / sharers))
