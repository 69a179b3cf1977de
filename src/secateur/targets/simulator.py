"""A GPU of no vendor, for tests without a card: its threads are Python threads."""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur.targets import lockstep, primitives, records
from secateur.targets.capture import capture
from secateur.targets.cpu import HostMemory
from secateur.targets.device import Notify, Source
from secateur.targets.lanes import Width, either
from secateur.targets.python import PLAIN, with_attributes

BLOCK = 4
_adding = threading.Lock()
_own = threading.local()  # of a simulated thread


class _Group:
    """Threads in lockstep. One that ends no longer holds the others up, as on a card.

    Once they have met they take turns, which is far quicker than contending for the interpreter.
    """

    def __init__(self, size: int) -> None:
        self._lock, self._running = threading.Lock(), size
        self._offers: dict[int, Any] = {}
        self._heard: list[Any] = []
        self._waiting: list[threading.Lock] = []
        self._due: list[threading.Lock] = []

    def exchange(self, offer: Any) -> list[Any]:
        """What each thread has offered, in their order."""
        with self._lock:
            self._offers[_own.index] = offer
            self._waiting.append(_own.turn)
            self._pass_on()
        _own.turn.acquire()
        return self._heard

    def leave(self) -> None:
        with self._lock:
            self._running -= 1
            self._pass_on()

    def _pass_on(self) -> None:
        if len(self._waiting) == self._running:
            self._heard = [offer for _, offer in sorted(self._offers.items())]
            self._offers, self._waiting, self._due = {}, [], self._waiting
        if self._due:
            self._due.pop().release()  # so the order is reversed at each meeting


class SimulatedKernel:
    """A kernel that has ended by the time its launch returns. It runs a block at a time."""

    def __init__(self, function: Callable[..., None], resident_threads: int, group: int) -> None:
        self._function = np.errstate(over="ignore")(function)  # as random numbers need
        self.resident_threads, self._group = resident_threads, group

    def bind(self, threads: int, *arguments: Any) -> Callable[[], None]:
        views = [with_attributes(argument) for argument in arguments]
        block = math.lcm(BLOCK, self._group)
        count = -(-threads // block) * block

        def launch() -> None:
            for first in range(0, count, block):
                self._run_block(range(first, first + block), count, views)

        return launch

    def _run_block(self, indices: range, count: int, views: list[Any]) -> None:
        groups, failures = [_Group(self._group) for _ in indices[:: self._group]], []

        def run(index: int) -> None:
            _own.index, _own.count, _own.turn = index, count, threading.Lock()
            _own.group = groups[(index - indices.start) // self._group]
            _own.turn.acquire()
            try:
                self._function(*views)
            except Exception as failure:
                failures.append(failure)
            finally:
                _own.group.leave()

        threads = [threading.Thread(target=run, args=(index,), daemon=True) for index in indices]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if failures:
            raise failures[0]


class Simulator(HostMemory):
    """See `Device`. New memory is filled with junk, as it may be on a card.

    `lanes` is its choice for every `lanes.width`.
    """

    name = "simulator"

    def __init__(
        self, threads: int = 8, memory: int = 1 << 30, lockstep: int = 1, lanes: int = 8
    ) -> None:
        self._threads, self._memory, self.lockstep, self._lanes = threads, memory, lockstep, lanes

    def compile(self, source: Source, notify: Notify) -> dict[Callable[..., None], SimulatedKernel]:
        functions = capture(source).rebuild(lambda f: f, self._substitute)
        kernels = (SimulatedKernel(each, self._threads, self.lockstep) for each in functions)
        return dict(zip(source.kernels, kernels, strict=True))

    def allocate(self, count: int, dtype: np.dtype[Any]) -> np.ndarray:
        return _junk(count, dtype)

    def free_memory(self) -> int:
        return self._memory

    def _substitute(self, value: Any) -> Any:
        return self._lanes if isinstance(value, Width) else _ON_GPU.get(value, value)


def _junk(count: int, dtype: np.dtype[Any]) -> np.ndarray:
    array = records.zeros(count, dtype)
    array.view(np.uint8)[:] = 0xA5
    return array


def _add_in_group(array: np.ndarray, index: int, value: int) -> None:
    with _adding:
        lockstep.add_in_group(array, index, value)


def _is_least_nearby(first: int, second: int) -> bool:
    return bool((first, second) == min(_own.group.exchange((first, second))))


_ON_GPU: dict[Any, Any] = {
    lockstep.in_lockstep: lambda: True,
    either: lambda across, in_turn: in_turn,
    lockstep.meet: lambda: _own.group.exchange(None),
    lockstep.least_of_group: lambda number: int(min(_own.group.exchange(number))),
    lockstep.total_of_group: lambda number: sum(map(float, _own.group.exchange(number))),
    lockstep.add_in_group: _add_in_group,
    primitives.is_least_nearby: _is_least_nearby,
    primitives.thread_index: lambda: _own.index,
    primitives.thread_count: lambda: _own.count,
    **PLAIN,
    primitives.private: lambda field: _junk(field.size, field.dtype).reshape(field.shape),
}
