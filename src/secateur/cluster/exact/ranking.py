"""A priority queue whose entries can move and leave."""

import heapq
import itertools
import math
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

Entry = TypeVar("Entry", bound=Hashable)


class Ranking(Generic[Entry]):
    """Entries by least rank, then by arrival. Each operation takes amortised logarithmic time."""

    def __init__(self) -> None:
        self._live: dict[Entry, tuple[float, int, Entry]] = {}
        self._heap: list[tuple[float, int, Entry]] = []  # also has places that were given up
        self._tickets = itertools.count()

    def __len__(self) -> int:
        return len(self._live)

    def __contains__(self, entry: Entry) -> bool:
        return entry in self._live

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._live)

    def __getitem__(self, entry: Entry) -> float:
        return self._live[entry][0]

    def __setitem__(self, entry: Entry, rank: float) -> None:
        place = self._live[entry] = rank, next(self._tickets), entry
        heapq.heappush(self._heap, place)
        if len(self._heap) > 2 * len(self._live) + 16:
            self._heap = sorted(self._live.values())

    def discard(self, entry: Entry) -> None:
        self._live.pop(entry, None)

    @property
    def least(self) -> float:
        """The least rank, or infinity if there are no entries."""
        heap = self._heap
        while heap and self._live.get(heap[0][2]) is not heap[0]:
            heapq.heappop(heap)
        return heap[0][0] if heap else math.inf

    def pop(self, up_to: float = math.inf) -> Entry | None:
        """Remove and return the first entry, unless its rank is above `up_to`."""
        if self.least > up_to or not self._live:
            return None
        return self._live.pop(heapq.heappop(self._heap)[2])[2]
