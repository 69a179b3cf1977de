"""A simulated GPU of no vendor, for tests without a card. Its threads are Python threads."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur.targets import blocks, lockstep, primitives, records
from secateur.targets.capture import capture
from secateur.targets.cpu import HostMemory
from secateur.targets.device import Notify, Room, Source
from secateur.targets.lanes import Width, either
from secateur.targets.python import PLAIN, with_attributes

BLOCK = 4
NO_ROOM = Room(0, 0, 0)
_adding = threading.Lock()
_own = threading.local()  # of a simulated thread


class _Group:
    """Threads in lockstep. One that raises no longer holds the others up, as on a card.

    None may return while others have yet to meet: an AMD card would take that for an error.
    Once they have met they take turns, which is far quicker than contending for the interpreter.
    """

    def __init__(self, size: int) -> None:
        self._lock, self._running, self._expected = threading.Lock(), size, size
        self._offers: dict[int, Any] = {}
        self._heard: list[Any] = []
        self._waiting: list[threading.Lock] = []
        self._due: list[threading.Lock] = []

    def exchange(self, offer: Any) -> list[Any]:
        """Wait for the group, and return what each thread has offered, in their order."""
        with self._lock:
            self._offers[_own.index] = offer
            self._waiting.append(_own.turn)
            self._pass_on()
        _own.turn.acquire()
        assert len(self._heard) >= self._expected, "a thread has returned before its group met"
        return self._heard

    def step_aside(self) -> None:
        """Let the group's next thread run. Call this before waiting for anything else."""
        with self._lock:
            self._pass_on()

    def leave(self, has_raised: bool) -> None:
        with self._lock:
            self._running -= 1
            self._expected -= has_raised
            self._pass_on()

    def _pass_on(self) -> None:
        if len(self._waiting) == self._running:
            self._heard = [offer for _, offer in sorted(self._offers.items())]
            self._offers, self._waiting, self._due = {}, [], self._waiting
        if self._due:
            self._due.pop().release()  # so the order is reversed at each meeting


class _Block:
    """The shared memory and the barrier of a simulated block."""

    def __init__(self, size: int, memory: int) -> None:
        self.size, self.memory = size, _junk(memory, np.dtype(np.uint8))
        self._change, self._running = threading.Condition(), size
        self._votes: list[bool] = []
        self._outcomes: list[bool] = []

    def meet(self, is_well: bool) -> bool:
        _own.group.step_aside()
        with self._change:
            meeting = len(self._outcomes)
            self._votes.append(is_well)
            self._open()
            self._change.wait_for(lambda: len(self._outcomes) > meeting)
            return self._outcomes[meeting]

    def leave(self) -> None:
        with self._change:
            self._running -= 1
            self._open()

    def _open(self) -> None:
        if len(self._votes) == self._running:
            self._outcomes.append(sum(self._votes) == self.size)
            self._votes = []
            self._change.notify_all()


class SimulatedKernel:
    """A kernel that has ended by the time its launch returns."""

    agrees_with_host = True

    def __init__(self, function: Callable[..., None], resident_threads: int, group: int) -> None:
        self._function = np.errstate(over="ignore")(function)  # as random numbers need
        self.resident_threads, self._group = resident_threads, group

    def bind(self, threads: int, *arguments: Any) -> Callable[[], None]:
        """Return a launch that runs one block at a time."""
        views = [with_attributes(argument) for argument in arguments]
        block = math.lcm(BLOCK, self._group)
        count = -(-threads // block) * block

        def launch() -> None:
            for first in range(0, count, block):
                self._run(range(first, first + block), count, Room(1, block, 0), views)

        return launch

    def bind_blocks(self, needs: Room, *arguments: Any) -> Callable[[], None]:
        """Return a launch that runs all blocks at once."""
        views, count = list(map(with_attributes, arguments)), needs.blocks * needs.threads
        return lambda: self._run(range(count), count, needs, views)

    def _run(self, indices: range, count: int, needs: Room, views: list[Any]) -> None:
        running = [_Block(needs.threads, needs.memory) for _ in range(needs.blocks)]
        groups, failures = [_Group(self._group) for _ in indices[:: self._group]], []

        def run(index: int) -> None:
            _own.index, _own.count, _own.turn = index, count, threading.Lock()
            _own.group = groups[(index - indices.start) // self._group]
            _own.block = running[(index - indices.start) // needs.threads]
            _own.turn.acquire()
            has_raised = False
            try:
                self._function(*views)
            except Exception as failure:
                failures.append(failure)
                has_raised = True
            finally:
                _own.group.leave(has_raised)
                _own.block.leave()

        threads = [threading.Thread(target=run, args=(index,), daemon=True) for index in indices]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if failures:
            raise failures[0]


class Simulator(HostMemory):
    """A simulated `Device`. New memory is filled with junk, as it may be on a card.

    `lanes` is its choice for every `lanes.width`, and `room` what it has as a `Cooperative`.
    """

    name = "simulator"

    def __init__(
        self,
        threads: int = 8,
        memory: int = 1 << 30,
        lockstep: int = 1,
        lanes: int = 8,
        room: Room = NO_ROOM,
    ) -> None:
        self._threads, self._memory, self.lockstep, self._lanes = threads, memory, lockstep, lanes
        self._room, self.usual_threads = room, threads

    def compile(self, source: Source, notify: Notify) -> dict[Callable[..., None], SimulatedKernel]:
        functions = capture(source).rebuild(lambda f: f, self._substitute)
        kernels = (SimulatedKernel(each, self._threads, self.lockstep) for each in functions)
        return dict(zip(source.kernels, kernels, strict=True))

    def room(self) -> Room:
        return self._room

    def bind_blocks(self, kernel: Any, needs: Room, *arguments: Any) -> Callable[[], None]:
        assert all(0 < need <= most for need, most in zip(needs, self._room, strict=True))
        assert needs.threads % self.lockstep == 0
        return SimulatedKernel.bind_blocks(kernel, needs, *arguments)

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


def _copy_in_block(destination: Any, source: Any) -> None:
    to, origin = (np.asarray(each).reshape(1).view(np.uint8) for each in (destination, source))
    share = slice(_own.index % _own.block.size, None, _own.block.size)
    to[share] = origin[share]


_ON_GPU: dict[Any, Any] = {
    blocks.block_size: lambda: _own.block.size,
    blocks.block_index: lambda: _own.index // _own.block.size,
    blocks.thread_in_block: lambda: _own.index % _own.block.size,
    blocks.block_memory: lambda like: with_attributes(_own.block.memory.view(like.dtype))[0],
    blocks.meet_block: lambda is_well: _own.block.meet(bool(is_well)),
    blocks.copy_in_block: _copy_in_block,
    primitives.relax: lambda: time.sleep(1e-4),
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
