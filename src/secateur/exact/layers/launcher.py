"""Runs a kernel over a range of indices, in launches that are short enough to stop between."""

import abc
import time
from collections.abc import Callable, Iterator

import numpy as np

from secateur.exact.layers import crew, kernels, layout
from secateur.exact.layers.capacity import Capacity
from secateur.exact.layers.crew import Function
from secateur.model.task import Task
from secateur.runtime.hardware import LONGEST_ROUND
from secateur.targets.device import Device, Notify, Source

_WAKING = 1e-4  # seconds that launches take, from which helpers are woken
_GRAINS = 16  # for each thread in a launch, so that all finish at about the same time
_LARGEST_GRAIN = 256
_THREADS_A_CORE = 512  # of a GPU


class Launcher(abc.ABC):
    """The kernels and the arrays of the layers on one device."""

    cores: float
    """The CPU threads that would be about as fast."""

    def __init__(self, task: Task, device: Device, capacity: Capacity) -> None:
        self.device, self.capacity = device, capacity
        arrays = map(device.allocate, capacity.counts, layout.memory_type(task))
        self.arrays = layout.LayerMemory._make(arrays)
        self.control = device.staging(len(self.arrays.control), np.dtype(np.int64))
        """The control words, which go to the device before each launch and come back after it."""
        self.control[:], self.control[layout.SLAB] = 0, capacity.slab
        self._data = device.allocate(1, task.packed.dtype)
        device.upload(self._data, task.packed)
        self._portions = dict.fromkeys(kernels.KERNELS, capacity.threads)

    def launches(self, kernel: Function, first: int, stop: int) -> Iterator[None]:
        """Run the kernel on these indices, and yield after each launch."""
        control, threads = self.control, self.capacity.threads
        while first < stop:
            count, began = min(stop - first, self._portions[kernel]), time.perf_counter()
            control[layout.FIRST], control[layout.STOP] = first, first + count
            control[layout.GRAIN] = min(1 + count // (_GRAINS * threads), _LARGEST_GRAIN)
            control[layout.CLAIMED] = 0
            self.device.upload(self.arrays.control, control)
            self._launch(kernel)
            self.device.download_to(control, self.arrays.control)
            took = max(time.perf_counter() - began, 1e-9)
            if count == self._portions[kernel] or took > 2 * LONGEST_ROUND:
                self._portions[kernel] = max(threads, int(count * min(16, LONGEST_ROUND / took)))
            first += count
            yield

    def run(self, kernel: Function, first: int, stop: int) -> None:
        for _ in self.launches(kernel, first, stop):
            pass

    def close(self) -> None:  # noqa: B027 (a GPU's memory goes with its device)
        """End the threads, if there are any."""

    @abc.abstractmethod
    def _launch(self, kernel: Function) -> None:
        """Start the kernel on the range in the control words."""


class OnThreads(Launcher):
    """Launches on the calling thread, and on the others once launches are long enough."""

    def __init__(self, task: Task, device: Device, notify: Notify, threads: int) -> None:
        parameters = *_parameters(task), np.dtype(np.int64)
        hooks = {**kernels.hooks_for(task, is_gpu=False), "run": crew.one_of(kernels.KERNELS)}
        compiled = device.compile(Source({crew.serve: parameters}, hooks, proves=True), notify)
        super().__init__(task, device, Capacity.of(task, threads, is_gpu=False))
        self._crew = crew.Crew(compiled[crew.serve], self._data, self.arrays, threads)
        self.cores = threads
        self._seconds = 0.0  # that the last launches took, each time halved

    def close(self) -> None:
        self._crew.close()

    def _launch(self, kernel: Function) -> None:
        if self._seconds > _WAKING:
            self._crew.wake()
        began = time.perf_counter()
        self._crew.launch(kernels.KERNELS.index(kernel))
        self._seconds = self._seconds / 2 + time.perf_counter() - began


class OnGpu(Launcher):
    """Launches on as many of a GPU's threads as it runs at once."""

    def __init__(self, task: Task, device: Device, notify: Notify) -> None:
        compiled = device.compile(gpu_source(task), notify)
        most = max(kernel.resident_threads for kernel in compiled.values())
        super().__init__(task, device, Capacity.of(task, most, is_gpu=True))
        self.cores = 1 + self.capacity.threads // _THREADS_A_CORE
        self._compiled, self._calls = compiled, dict[tuple[Function, int], Callable[[], None]]()

    def _launch(self, kernel: Function) -> None:
        compiled = self._compiled[kernel]
        threads = min(compiled.resident_threads, self.capacity.threads)  # exact code may have more
        if (kernel, threads) not in self._calls:
            self._calls[kernel, threads] = compiled.bind(threads, self._data, self.arrays, 0)
        self._calls[kernel, threads]()


def gpu_source(task: Task) -> Source:
    typed = dict.fromkeys(kernels.KERNELS, _parameters(task))
    return Source(typed, kernels.hooks_for(task, is_gpu=True), proves=True)


def _parameters(task: Task) -> tuple[object, ...]:
    return task.packed.dtype, layout.memory_type(task), int
