"""The passes that a device makes over the layers below some roots.

The *frontier* is the deepest layer from which nothing has been dropped, so it holds all that is
left to search. It moves down a layer at a time. A *dive* starts from it and keeps only the best
states of each layer, which gives a solution and a bound, and leaves the frontier where it was.

All that takes time is a generator, which yields between launches and may be abandoned there.
"""

from collections.abc import Generator, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from secateur.common.errors import VerificationError
from secateur.exact.layers import kernels, layout
from secateur.exact.layers.crowding import Crowding
from secateur.exact.layers.launcher import Launcher
from secateur.exact.layers.paths import Paths
from secateur.model.scale import WORST
from secateur.model.solution import Solution
from secateur.model.task import Task

Outcome = TypeVar("Outcome")
Resumable = Generator[None, None, Outcome]

_SLACK = 1.25  # the room for a dive's layer, in widths, since its threshold comes from a sample
_CHILDREN = 2  # nodes for each of a layer, that a dive needs at its end
_KEPT_DRAWS = 512  # the draws that should fall within the threshold: it is then right to about 5%


class Layer(NamedTuple):
    """A stretch of nodes of one depth."""

    depth: int
    start: int
    size: int
    alive: int
    """At most so many are worth going on from. The others are dead, or no better than the limit."""
    spread: int = 0
    """The difference between the keys of their greatest and least costs so far."""
    saving: float = 1.0
    """How many times wider it might be if no states had merged since the roots."""
    lineage: int = layout.NO_LAYER
    """Where its origins start, once it has been kept."""


class Passes:
    """The layers on one device, and the best solution that they have led to."""

    def __init__(self, launcher: Launcher, task: Task) -> None:
        self._launcher, self._size, self.capacity = launcher, task.space.size, launcher.capacity
        self._device, self._arrays, self._control = (
            launcher.device,
            launcher.arrays,
            launcher.control,
        )
        self._roots = Paths(np.zeros((0, 0), np.int16), WORST)
        self._last_tie = task.scale.last_tie
        self._crowding = Crowding()
        self._clean_heads, self._fan_out = 0, 1.0
        self.limit, self.bound = WORST, WORST
        """Only what beats the limit is sought, and nothing under the roots beats the bound."""
        self.best: Solution | None = None
        self.chain: list[Layer] = []
        """The layers from the roots down to the frontier."""
        self.deepest = 0
        """The depth that a dive has reached."""
        self.saving = 1.0
        """The greatest of any layer so far."""

    @property
    def expanded(self) -> int:
        """The nodes that have been expanded so far."""
        return int(self._control[layout.EXPANDED])

    @property
    def depth(self) -> int:
        """The depth of the frontier."""
        return self._roots.depth + max(0, len(self.chain) - 1)

    @property
    def widest(self) -> int:
        """The width of the widest dive that there is room for."""
        frontier, room = self.chain[-1], self.capacity
        depths = max(1, (self.deepest or self._size) - frontier.depth)
        free = room.end(_end(frontier)) - room.layer - frontier.size
        return max(1, int(min(room.layer, free / (depths / room.words + _CHILDREN)) / _SLACK))

    def begin(self, roots: Paths) -> Resumable[None]:
        """Make these nodes the frontier. They must fit in a layer."""
        self._roots, self.bound, self.chain = roots, roots.bound, []
        control, start = self._control, self.capacity.layer
        control[layout.DEPTH], control[layout.TARGET] = roots.depth, start
        for first, stop in self._pieces(len(roots)):
            rows = np.zeros((stop - first, self._size + 1), np.int32)
            rows[:, 1 : roots.depth + 1] = roots.choices[first:stop]
            self._device.upload(self._arrays.paths, rows.ravel())
            yield from self._launcher.launches(kernels.plant, first, stop)
        planted, least = yield from self._rate(Layer(roots.depth, start, len(roots), 0), [])
        layer, _ = yield from self._keep(planted, planted.alive, 0, 0)
        self.chain, self.bound = [layer], max(self.bound, least)

    def advance(self) -> Resumable[bool]:
        """Move the frontier down a layer. Return False, and leave it, if there is no room."""
        frontier, room = self.chain[-1], self.capacity
        children, dropped = yield from self._expand(frontier, room.layer, is_whole=True)
        if dropped < WORST:
            return False
        children, least = yield from self._rate(children, self.chain)
        self.bound = max(self.bound, least)
        if children.alive > room.layer:
            return False
        layer, dropped = yield from self._keep(children, children.alive, 0, _end(frontier))
        assert dropped == WORST
        self.chain.append(layer)
        return True

    def dive(self, width: int) -> Resumable[None]:
        """Search on from the frontier with about so many nodes in a layer, at most `widest`."""
        *chain, candidates = self.chain
        start, lineage, least = candidates.size, _end(candidates), WORST
        beyond = max(self.capacity.layer, start + int(_SLACK * width))
        while candidates.alive:
            fitting = (self.capacity.end(lineage) - beyond) / self._fan_out / _SLACK**2
            wanted = min(width, max(1, int(fitting)))
            layer, cut = yield from self._keep(candidates, wanted, start, lineage)
            chain.append(layer)
            children, dropped = yield from self._expand(layer, beyond, is_whole=False)
            candidates, _ = yield from self._rate(children, chain)
            lineage, least = _end(layer), min(least, cut, dropped)
            self.deepest = max(self.deepest, candidates.depth)
        self.bound = max(self.bound, least)

    def paths(self, most: int) -> Paths:
        """Return the deepest layer of the chain that has so few nodes, or else the roots."""
        fitting = [at for at, layer in enumerate(self.chain) if layer.size <= most]
        if not fitting:
            return Paths(self._roots.choices, self.bound)
        return Paths(self._trace(self.chain[: fitting[-1] + 1]), self.bound)

    def close(self) -> None:
        self._launcher.close()

    def _expand(self, layer: Layer, start: int, is_whole: bool) -> Resumable[tuple[Layer, int]]:
        """Make the children from `start` on, and return with them a bound for any that do not fit.

        If the layer is wanted whole, the first of those ends the work.
        """
        control, room = self._control, self.capacity
        buckets = min(1 << int(2 * self._fan_out * layer.size).bit_length(), room.heads)
        yield from self._launcher.launches(kernels.clear, self._clean_heads, buckets)
        self._clean_heads = max(self._clean_heads, buckets)
        self._read(layer)
        control[layout.BUCKETS], control[layout.FILLED] = buckets, start
        end = control[layout.END] = max(start, room.end(_end(layer)))
        control[layout.BASE] += room.nodes
        control[layout.CELL] = self._crowding.cell_bits(layer.spread)
        control[layout.MADE] = control[layout.COMPARED] = made = compared = 0
        for _ in self._launcher.launches(kernels.expand, 0, layer.size):
            if is_whole and control[layout.DROPPED] < WORST:
                break
            self._crowding.narrow(control[layout.MADE] - made, control[layout.COMPARED] - compared)
            made, compared = int(control[layout.MADE]), int(control[layout.COMPARED])
            control[layout.CELL] = self._crowding.cell_bits(layer.spread)
            yield
        size = min(int(control[layout.FILLED]), end) - start
        self._crowding.widen(made, compared)
        self._fan_out = max(1.0, size / max(1, layer.size))
        return Layer(layer.depth + 1, start, size, size), int(control[layout.DROPPED])

    def _rate(self, new: Layer, chain: list[Layer]) -> Resumable[tuple[Layer, int]]:
        """Bound the children of a chain's last layer. Return the least bound that is left, too."""
        control = self._control
        self._read(new)
        control[layout.UNDOMINATED] = control[layout.ALIVE] = 0
        control[layout.LEAST : layout.FINDER + 1] = WORST
        yield from self._launcher.launches(kernels.rate, 0, new.size)
        if (cost := int(control[layout.FOUND])) < self.limit:
            self._launcher.run(kernels.find, 0, new.size)
            last = new._replace(size=1, lineage=layout.FOUND_LAYER)
            (choices,) = self._trace([*chain, last]).tolist()
            if self._last_tie(cost) < self.bound:
                raise VerificationError(
                    f"the problem has a wrong bound: {choices} is better than a bound above it; "
                    "check(problem) looks for a small counterexample"
                )
            self.best = Solution(cost, (*choices, *[0] * (self._size - len(choices))))
            self.limit = cost
        alive, least, cheapest, dearest = control[layout.ALIVE : layout.DEAREST + 1].tolist()
        merging = int(control[layout.MADE]) / max(1, int(control[layout.UNDOMINATED]))
        saving = min(merging * chain[-1].saving, WORST) if chain else 1.0
        self.saving = max(self.saving, saving)
        return new._replace(alive=alive, spread=max(0, ~dearest - cheapest), saving=saving), least

    def _keep(
        self, candidates: Layer, width: int, start: int, lineage: int
    ) -> Resumable[tuple[Layer, int]]:
        """Pack the best candidates from `start` on. Return with them a bound for the others."""
        control, room = self._control, min(int(_SLACK * width), self.capacity.layer)
        in_use = max(candidates.start + candidates.size, start + room)
        room = min(room, self.capacity.origins(lineage, in_use))
        self._read(candidates)
        threshold = self._threshold(candidates, width) if candidates.alive > width else WORST
        control[layout.THRESHOLD : layout.THRESHOLD + 3] = threshold
        control[layout.TARGET], control[layout.ROOM], control[layout.LINEAGE] = start, room, lineage
        control[layout.FILLED] = 0
        yield from self._launcher.launches(kernels.keep, 0, candidates.size)
        size = min(int(control[layout.FILLED]), room)
        layer = candidates._replace(start=start, size=size, alive=size, lineage=lineage)
        return layer, int(control[layout.DROPPED])

    def _threshold(self, layer: Layer, width: int) -> list[int]:
        """Return the standing of the last of the best nodes, exactly if they are few."""
        draws = min(layer.size, layer.size * _KEPT_DRAWS // width, self.capacity.draws)
        self._control[layout.DRAWS] = draws
        self._launcher.run(kernels.draw, 0, draws)
        sample = self._device.download(self._arrays.sample, 0, 3 * draws).reshape(3, -1)
        place, standing = max(0, width * draws // layer.size - 1), []
        for part in range(3):
            values = sample[part]
            standing.append(np.partition(values, place)[place])
            place -= int(np.count_nonzero(values < standing[-1]))
            sample = sample[:, values == standing[-1]]
        return standing

    def _trace(self, chain: list[Layer]) -> np.ndarray:
        """Return the choices that lead to each node of the chain's last layer."""
        control, last, known = self._control, chain[-1], self._roots.depth
        control[layout.LINEAGES :], control[layout.TRACED] = layout.NO_LAYER, last.depth
        control[layout.LINEAGES + known :][: len(chain)] = [layer.lineage for layer in chain]
        choices = np.empty((last.size, last.depth), np.int16)
        for first, stop in self._pieces(last.size):
            self._launcher.run(kernels.trace, first, stop)
            words = self._device.download(self._arrays.paths, 0, (stop - first) * (self._size + 1))
            rows = words.reshape(stop - first, -1)
            choices[first:stop] = rows[:, 1 : last.depth + 1]
            choices[first:stop, :known] = self._roots.choices[rows[:, 0]]
        return choices

    def _pieces(self, count: int) -> Iterator[tuple[int, int]]:
        """Yield the ranges in which so many paths pass to or from the device."""
        for first in range(0, count, self.capacity.paths):
            self._control[layout.PIECE] = first
            yield first, min(first + self.capacity.paths, count)

    def _read(self, layer: Layer) -> None:
        """Direct the next kernel at a layer."""
        control = self._control
        control[layout.DEPTH], control[layout.LIMIT] = layer.depth, self.limit
        control[layout.START], control[layout.COUNT] = layer.start, layer.size
        control[layout.DROPPED] = WORST


def _end(layer: Layer) -> int:
    """Return the place in the lineage that follows a layer's origins."""
    return layer.lineage + layer.size
