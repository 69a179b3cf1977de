"""How much memory a worker gets for the states that it remembers, in a table or in layers."""

from secateur.common import limits
from secateur.model.task import Task
from secateur.runtime.hardware import MEMORY_SHARE
from secateur.targets.device import Device

_ON_THREADS, _BESIDE_EXPLORERS = 0.25, 0.2  # shares of the memory
_MOST = 0.5  # whatever the user allows


def on_threads(task: Task, count: int) -> Task:
    """Give memory to the task of so many threads."""
    if not (task.layering or task.steps.dominance):
        return task
    wanted = task.memory or _ON_THREADS * limits.memory_for(count)
    return task.but(state_bytes=int(min(wanted, _MOST * limits.available_memory())))


def on_gpu(task: Task, device: Device, sharers: int) -> Task:
    """Give memory to the task of one of the workers that share a GPU."""
    if not (task.layering or task.steps.dominance):
        return task
    free = device.free_memory()
    usual = (MEMORY_SHARE if task.layering else _BESIDE_EXPLORERS) * free
    return task.but(state_bytes=int(min(task.memory or usual, _MOST * free) / sharers))
