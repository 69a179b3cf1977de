"""Dynamic programming over an expanding core, after Pisinger's minknap (1997).

The greedy load stops at the break. Each step widens the core around it by one bundle of pieces,
which may be added to the load or removed from it. A state is a choice within the core. It is kept
unless another is as light and as profitable, or the bundles outside cannot make it beat the best.
"""

from dataclasses import dataclass

import numpy as np

from secateur.problems.knapsack import ratios
from secateur.problems.knapsack.cardinality import Charge
from secateur.problems.knapsack.kinds import Kinds

# The rows of states, and of bundles, which hold what they change in a state.
_EXCESS = 0  # the weight less the capacity
_PROFIT = 1
_CHARGED = 2  # the profit under the charge, which is what bounds go by
_TRAIL = 3  # a bit for each of the latest steps, and above those the state's place before them
_KIND, _PIECES = 3, 4  # bundles only
_TRAIL_STEPS = 32
_STEP_WORK = 1000  # states that take as long as a step with none
_BYTES = 300  # that a step or a pairing needs for each state, at its peak


@dataclass
class Best:
    """The profit to beat, and the pieces of each kind in the best load, once one has beaten it."""

    profit: int
    counts: np.ndarray | None = None


class Core:
    """The programme under one charge, which decides the order of the kinds and the bounds."""

    def __init__(self, kinds: Kinds, charge: Charge, best: Best) -> None:
        self._best, self._sifted_for, self._is_charged = best, -1, bool(charge.price)
        self._greedy, self._outside = _split(kinds, charge)
        profit, pieces = int(kinds.profits @ self._greedy), int(self._greedy.sum())
        excess = int(kinds.weights @ self._greedy) - kinds.capacity
        charged = profit + charge.price * (charge.pieces - pieces)
        self._root = self._states = np.array([[excess], [profit], [charged], [0]])
        self._break = gain, weight = self._rate(0)
        self._bound = charged + -excess * gain // weight
        self._removable = excess + kinds.capacity
        self._inside: list[np.ndarray] = []
        self._trails: list[np.ndarray] = []
        self._trail_bytes = 0
        self.nodes = 0
        self._pair_at = sum(side.shape[1] for side in self._outside)
        self._keep_best()

    def __len__(self) -> int:
        return int(self._states.shape[1])

    @property
    def work(self) -> int:
        """The time spent so far, in states."""
        return self.nodes + _STEP_WORK * len(self._inside)

    @property
    def bytes(self) -> int:
        """The memory that the next step may need."""
        return _BYTES * len(self) + self._trail_bytes

    @property
    def is_done(self) -> bool:
        return self._bound <= self._best.profit or not len(self)

    def bound(self) -> int:
        """Return a profit that no load exceeds, of those that the charge is for."""
        if self.is_done:
            return self._best.profit
        charged, hopes = self._states[_CHARGED].astype(float), self._hopes()
        most = (charged + hopes + (abs(charged) + abs(hopes)) * 2.0**-50).max()
        return max(self._best.profit, min(self._bound, int(most)))

    def step(self) -> None:
        """Widen the core by one bundle. From time to time, look beyond it for a better load."""
        self._sift()
        left = sum(side.shape[1] for side in self._outside)
        if left <= len(self).bit_length():
            self._pair(left)
            self._states = self._states[:, :0]
            return
        if self.work >= self._pair_at:
            self._pair(max(0, (len(self) // left).bit_length() - 1))
            self._pair_at = 2 * self.work
        self.nodes += len(self)
        self._widen()
        self._keep_best()
        is_hopeful = self._hopes() > self._best.profit - self._states[_CHARGED]
        self._states = self._states.compress(is_hopeful, axis=1)

    def _widen(self) -> None:
        bit = len(self._inside) % _TRAIL_STEPS
        if self._inside and not bit:
            self._trails.append(self._states[_TRAIL].copy())
            self._trail_bytes += self._trails[-1].nbytes
            self._states[_TRAIL] = np.arange(len(self)) << _TRAIL_STEPS
        side = len(self._inside) % 2
        side = side if self._outside[side].size else 1 - side
        self._inside.append(self._outside[side][:, 0].copy())
        self._outside[side] = self._outside[side][:, 1:]
        self._removable += side * int(self._inside[-1][_EXCESS])
        states = _with_or_without(self._states, self._inside[-1], bit, self._is_charged)
        self._states = states[:, : states[_EXCESS].searchsorted(self._removable, "right")]

    def _rate(self, side: int) -> tuple[int, int]:
        """Return the best charged profit per weight to add (side 0), or the least to remove (1)."""
        if not self._outside[side].size:
            return 0, 1
        weight, _, charged = self._outside[side][:_TRAIL, 0].tolist()
        return (max(charged, 0), weight) if side == 0 else (-charged, -weight)

    def _hopes(self) -> np.ndarray:
        """Return the most that each state gains by filling its room, or shedding its excess."""
        rooms, fitting = -self._states[_EXCESS], self._fitting()
        parts = rooms[:fitting], rooms[fitting:]
        return np.concatenate([ratios.worth(parts[side], *self._rate(side)) for side in (0, 1)])

    def _fitting(self) -> int:
        return int(self._states[_EXCESS].searchsorted(0, "right"))

    def _sift(self) -> None:
        """Drop the bundles that no better load changes, by the bound of Dembo and Hammer."""
        if self._sifted_for == self._best.profit:
            return
        self._sifted_for = self._best.profit
        for side, bundles in enumerate(self._outside):
            excess, _, charged = self._root[:_TRAIL] + bundles[:_TRAIL]
            is_hopeful = ratios.worth(-excess, *self._break) > self._best.profit - charged
            self._outside[side] = bundles.compress(is_hopeful, axis=1)
        self._removable = -int(self._outside[1][_EXCESS].sum())

    def _pair(self, near: int) -> None:
        """Complete each state by any of the `near` next bundles, and by one more from further out.

        That finds the loads that fill the capacity exactly long before the core reaches them.
        """
        turns = np.concatenate([np.arange(side.shape[1]) for side in self._outside])
        bundles = np.hstack(self._outside)[:, turns.argsort(kind="stable")]
        singles = np.pad(bundles[:_PIECES, near:], ((0, 0), (0, 1)))
        singles[_TRAIL] = np.arange(near, bundles.shape[1] + 1) << _TRAIL_STEPS
        partners = _undominated(singles)
        for bit in range(near):
            partners = _with_or_without(partners, bundles[:, bit], bit)
        mates = self._states[_EXCESS].searchsorted(-partners[_EXCESS], "right") - 1
        profits = np.where(mates < 0, -1, self._states[_PROFIT, mates] + partners[_PROFIT])
        if profits[best := profits.argmax()] > self._best.profit:
            trail = int(partners[_TRAIL, best])
            chosen = [*_bits(trail), trail >> _TRAIL_STEPS]
            further = [bundles[:, at] for at in chosen if at < bundles.shape[1]]
            self._record(int(profits[best]), int(mates[best]), further)

    def _keep_best(self) -> None:
        state = self._fitting() - 1
        if state >= 0 and self._states[_PROFIT, state] > self._best.profit:
            self._record(int(self._states[_PROFIT, state]), state, [])

    def _record(self, profit: int, state: int, bundles: list[np.ndarray]) -> None:
        """Make a state with these further bundles the best load, by following its trail back."""
        trail, counts = int(self._states[_TRAIL, state]), self._greedy.copy()
        for block in range(len(self._trails), -1, -1):
            bundles += [self._inside[block * _TRAIL_STEPS + bit] for bit in _bits(trail)]
            trail = int(self._trails[block - 1][trail >> _TRAIL_STEPS]) if block else 0
        for bundle in bundles:
            counts[bundle[_KIND]] += bundle[_PIECES]
        self._best.profit, self._best.counts = profit, counts


def _split(kinds: Kinds, charge: Charge) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the greedy load, then the bundles to add and those to remove, from the break out."""
    margins = kinds.profits - charge.price
    order = ratios.falling(kinds.profits, kinds.weights)
    if charge.price:
        order = order[ratios.falling(np.maximum(margins[order], 0), kinds.weights[order])]
    weights, counts = kinds.weights[order], kinds.counts[order]
    greedy = np.empty_like(counts)
    greedy[order] = np.clip(kinds.rooms(order) // weights, 0, counts) * (margins[order] > 0)

    def bundles(order: np.ndarray, counts: np.ndarray, sign: int) -> np.ndarray:
        """Bundles of 1, 2, 4 and so on, and one of the rest, can make up any count."""
        lengths = np.frexp(counts[order])[1]
        kind = order.repeat(lengths)
        powers = 1 << np.arange(len(kind)) - (np.cumsum(lengths) - lengths).repeat(lengths)
        pieces = sign * np.minimum(powers, counts[kind] - powers + 1)
        changes = (pieces * each[kind] for each in (kinds.weights, kinds.profits, margins))
        return np.array([*changes, kind, pieces])

    return greedy, [bundles(order, kinds.counts - greedy, 1), bundles(order[::-1], greedy, -1)]


def _with_or_without(
    states: np.ndarray, bundle: np.ndarray, bit: int, is_charged: bool = False
) -> np.ndarray:
    both = np.concatenate([states, states], axis=1)
    both[:, states.shape[1] :] += np.array([*bundle[:_TRAIL], 1 << bit])[:, None]
    return _undominated(both, is_charged)


def _undominated(states: np.ndarray, is_charged: bool = False) -> np.ndarray:
    """Return the states that are more profitable than all that weigh no more, by rising weight.

    Of two that are equal, the one that gains more by the charge stays. Otherwise two cores with
    opposite charges could each leave the optimum to the other.
    """
    order = states[_EXCESS].argsort(kind="stable")  # which merges sorted runs in linear time
    if is_charged:
        excess, charged = states[_EXCESS].take(order), states[_CHARGED].take(order)
        late = np.flatnonzero((excess[1:] == excess[:-1]) & (charged[1:] > charged[:-1]))
        order[late], order[late + 1] = order[late + 1], order[late]
    records = np.maximum.accumulate(states[_PROFIT].take(order))
    order = order[np.concatenate([[True], records[1:] > records[:-1]])]
    excess = states[_EXCESS].take(order)
    is_last = np.concatenate([excess[:-1] < excess[1:], [True]])
    return np.asarray(states.take(order[is_last], axis=1))


def _bits(trail: int) -> list[int]:
    return [bit for bit in range(_TRAIL_STEPS) if trail >> bit & 1]
