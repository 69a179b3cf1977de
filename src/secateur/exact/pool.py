"""The pool, where work waits for a worker."""

from collections import Counter, deque

from secateur.exact.packed_work import PackedWork
from secateur.model.scale import WORST
from secateur.model.spaces import Space

_PIECE = 4096  # units: taking a few, or finding the bound after that, looks at no more


class Pool:
    """A first-in, first-out queue of units. Taking a few is cheap even if it holds millions."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._pieces: deque[PackedWork] = deque()
        self._bounds: Counter[int] = Counter()  # of the pieces
        self._units = 0

    def __len__(self) -> int:
        return self._units

    @property
    def bound(self) -> int:
        """A cost that no solution in the pool is below."""
        return min(self._bounds, default=WORST)

    def add(self, packed: PackedWork) -> None:
        self._pieces.extend(map(self._enter, packed.pieces(_PIECE)))

    def put_back(self, packed: PackedWork) -> None:
        """Add work at the front."""
        self._pieces.extendleft(map(self._enter, reversed(list(packed.pieces(_PIECE)))))

    def take(self, units: int) -> PackedWork:
        """Take out up to so many units."""
        taken = []
        while units > 0 and self._pieces:
            piece = self._leave(self._pieces.popleft())
            if len(piece) > units:
                self._pieces.appendleft(self._enter(piece[units:]))
                piece = piece[:units]
            taken.append(piece)
            units -= len(piece)
        return taken[0] if len(taken) == 1 else PackedWork.join(self.space, taken)

    def hasten(self, units: int) -> None:
        """Move so many of the last units to the front."""
        while units > 0:
            piece = self._leave(self._pieces.pop())
            if len(piece) > units:
                self._pieces.append(self._enter(piece[:-units]))
                piece = piece[-units:]
            self._pieces.appendleft(self._enter(piece))
            units -= len(piece)

    def contents(self) -> list[PackedWork]:
        """Return all the work, which stays in the pool."""
        return list(self._pieces)

    def _enter(self, piece: PackedWork) -> PackedWork:
        self._units += len(piece)
        self._bounds[piece.bound] += 1
        return piece

    def _leave(self, piece: PackedWork) -> PackedWork:
        self._units -= len(piece)
        self._bounds[piece.bound] -= 1
        if not self._bounds[piece.bound]:
            del self._bounds[piece.bound]
        return piece
