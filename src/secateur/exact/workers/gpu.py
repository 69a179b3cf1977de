"""A GPU as one worker. The search and the stealing are on the device; the host sets the pace."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from secateur.common.errors import InputError
from secateur.exact.kernels import layout, rounds
from secateur.exact.workers.explorers import ExplorerWorker, source
from secateur.exact.workers.worker import Effort
from secateur.model.task import Task
from secateur.runtime.hardware import LONGEST_ROUND, MEMORY_SHARE
from secateur.targets.device import Device, Notify, Source


@dataclass(frozen=True)
class Tuning:
    """The user's settings for explorers that are run in rounds. See `Exact`."""

    explorers: int | None = None
    stealing: str = "global"
    trigger: float | None = None
    sharers: int = 1
    """The workers that take their memory from the device at the same time."""

    def sharing(self) -> dict[Any, Any]:
        """Return the kernel that shares out work, with the types of its parameters."""
        return {rounds.share if self.stealing == "global" else rounds.share_nearby: ("arrays", int)}


USUAL = Tuning()


def gpu_source(task: Task, tuning: Tuning = USUAL) -> Source:
    """Return every kernel that a GPU runs for this problem."""
    kernels = {rounds.run_explorers: ("data", "arrays"), **tuning.sharing()}
    return source(task, kernels, rounds.HOOKS)


class Pace:
    """Tunes when a round ends, and who gives work first, from what the last round did.

    If a share `r` of the explorers runs dry each second and a round ends at a share `f`, then `f/2`
    of the device is idle on average, and a pause of `c` seconds takes another `c r / f`. The sum is
    least at `f = sqrt(2 c r)`. The shortest round so far stands in for `c`.
    """

    def __init__(self, explorers: int, size: int, fixed: float | None = None) -> None:
        """`fixed` is a share `f` to keep to, whatever happens."""
        self._explorers, self._size, self._fixed = explorers, size, fixed
        self._pause, self._share, self._still_idle = math.inf, 1 / 16, explorers
        self.steps, self.trigger, self.favoured_row = 1, explorers, 0
        if fixed is not None:  # one that always fires would else keep a round below one look at it
            self.steps = rounds.POLL
        self.working = 0.0
        """The share of the explorers that had work in the last round, on average."""

    def update(
        self, seconds: float, idle: int, served: int, favoured: int, deferred: int = 0
    ) -> None:
        """Learn from a round at whose end `served` of `idle` explorers were given work.

        If most explorers stopped early, the round says nothing of how long its steps can take.
        """
        explorers = self._explorers
        is_cut_short = idle >= self.trigger or 2 * deferred > explorers - idle
        self.working = 1 - (self._still_idle + idle) / 2 / explorers
        self._pause = min(self._pause, seconds)
        rate = max(0, idle - self._still_idle) / explorers / max(seconds, 1e-9)
        wanted = min(max(math.sqrt(2 * self._pause * rate), 1 / 512), 1 / 4)
        self._share += (wanted - self._share) / 4
        self._still_idle = idle - served
        more = math.ceil(self._share * explorers)
        self.trigger = min(explorers, self._still_idle + more)

        # While work is scarce the trigger is no use: what counts is to spread it again soon.
        longest = LONGEST_ROUND
        if self._fixed is not None:
            self.trigger = math.ceil(self._fixed * explorers)
        elif self._still_idle > explorers / 8:
            longest = min(longest, 3 * self._pause)
        if seconds > longest:
            self.steps = max(1, int(self.steps * min(1 / 2, 2 * LONGEST_ROUND / seconds)))
        elif seconds < longest / 2 and not is_cut_short:
            self.steps = min(2 * self.steps, 1 << 20)

        if favoured < idle:
            self.favoured_row = min(self.favoured_row + 1, self._size)
        elif favoured > 2 * idle:
            self.favoured_row = max(self.favoured_row - 1, 0)


class RoundWorker(ExplorerWorker):
    """A worker whose explorers all run for a while, and then all stop to share out their work."""

    _resident: list[int] | None = None
    """The threads that the card ran of each kernel, if they settled the number of explorers."""

    def is_outdated(self) -> bool:
        """Exact code has taken over, and the card holds another number of its threads."""
        return self._resident not in (None, self._resident_now())

    def _resident_now(self) -> list[int]:
        return [kernel.resident_threads for kernel in self._kernels.values()]

    def _fit(self, tuning: Tuning, usual: int, extra: int = 0) -> int:
        """Return how many explorers to make, if each takes `extra` bytes outside the arrays."""
        device, each = (
            self._device,
            layout.bytes_per_explorer(self._types, self._tree_depth) + extra,
        )
        self._resident = None if tuning.explorers else self._resident_now()
        wanted, share = tuning.explorers, MEMORY_SHARE * min(1, 2 / tuning.sharers)
        fit = int(share * (device.free_memory() - self._task.packed.nbytes)) // each
        if fit < (wanted or 1):
            raise InputError(
                f"{device.name} has room for {max(fit, 0):,} explorers of {each:,} bytes, "
                f"not {wanted or 1:,}; free some of its memory, or use the CPU"
            )
        return wanted or min(usual, fit)

    def _arrange(self, tuning: Tuning, *steps: Callable[[], None]) -> None:
        """Define a round as these steps, followed by the sharing of work."""
        count, (kernel,) = self.explorers, tuning.sharing()
        bits = [1 << dimension for dimension in range((count - 1).bit_length())]
        launches = {"global": [1, 0], "ring": [0], "hypercube": bits[::-1]}[tuning.stealing]
        sharing = (self._kernels[kernel].bind(count, self._arrays, each) for each in launches)
        self._round, self._pace = (*steps, *sharing), Pace(count, self._tree_depth, tuning.trigger)

    def _run(self, seconds: float) -> None:
        control, pace = self._control, self._pace
        now = time.perf_counter()
        deadline, steals, working = now + seconds, 0, 0.0
        while True:
            control[layout.STEPS], control[layout.TRIGGER] = pace.steps, pace.trigger
            control[layout.FAVOURED_ROW] = pace.favoured_row
            control[layout.IDLE : layout.FAVOURED + 1] = 0
            control[layout.DEFERRED : layout.OWN + 1] = 0
            self._launch(*self._round)
            idle, taken, favoured = control[layout.IDLE : layout.FAVOURED + 1].tolist()
            started, now = now, time.perf_counter()
            took, served = now - started, min(idle, taken)
            pace.update(took, idle, served, favoured, int(control[layout.DEFERRED]))
            steals, working = steals + served, working + pace.working * took
            if idle == self.explorers or now >= deadline or self._interrupted.is_set():
                self._effort += Effort(0, steals, working)
                return


class GpuWorker(RoundWorker):
    """A GPU's worker. By default it has as many explorers as run at once and fit in memory."""

    def __init__(self, task: Task, device: Device, notify: Notify, tuning: Tuning = USUAL) -> None:
        super().__init__(task, device, gpu_source(task, tuning), notify)
        run = self._kernels[rounds.run_explorers]
        count = self._fit(tuning, run.resident_threads)
        self._allocate(count, words=count)
        self._arrange(tuning, run.bind(count, self._data, self._arrays))
