"""The interface through which a heuristic search drives any method on any device."""

from typing import Protocol

import numpy as np

from secateur.model.solution import Solution


class Runner(Protocol):
    """The walks of one device. A colony is one walk. Use it from the thread that made it."""

    name: str
    threads: int
    walks: int
    stats: np.ndarray
    """A `layout.STATS` for each walk, as of the last call. Calls replace it, and never alter it."""

    def advance(self, seconds: float, until: int, target: int) -> None:
        """Run for about this long, and for at least a round, unless all walks rest.

        A walk rests once it has done `until` iterations. One that reaches `target` ends the call.
        """

    def interrupt(self) -> None:
        """End the current `advance` soon, or the next one if there is none. From any thread."""

    def restart(self, seed: tuple[int, ...]) -> None:
        """Forget everything, the statistics too, and start as a new runner with this seed would."""

    def best(self) -> Solution | None:
        """Return the best solution, of the first walk with the least cost."""

    def send(self, policy: int) -> np.ndarray:
        """Return a migrant from each walk, as a `layout.migrant_type`."""

    def receive(self, migrants: np.ndarray, policy: int) -> None:
        """Give each walk its migrant, or none where the cost is WORST."""

    def tell(self, solution: Solution | None) -> None:
        """Let every walk go on from this solution, if it beats all of theirs."""

    def close(self) -> None:
        """Release the device."""


class RunnerLostError(Exception):
    """A runner's machine has died or fallen silent."""
