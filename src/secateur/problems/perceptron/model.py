"""The permuted perceptron problem: find signs x from a matrix A of signs and the histogram of Ax.

A bit is 1 for the sign +. The *level* of a row counts the columns in which it agrees with x, so it
stands for one value of Ax. The cost is a weighted distance between the number of rows at each level
and the number that is wanted there.

The summary has a set of rows for each level. A flip moves each row one level down if it agreed in
that column, and otherwise one up. So the sets after a move are word operations on those before it.

`scratch` only lends its shape to `bitset.empty_like`, whose sets can stay in registers.
"""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from secateur import Binary, Neighbourhood, Problem, Summary, Tabu, bitset
from secateur.toolkit import built_in, whole_number

MAX_SIZE = 2048  # costs stay within 32 bits
PENALTY = 60  # for each unit by which an entry of Ax is negative

_MOST_FLIPS = 3
# The summary begins with three numbers. No level outside the first two holds or wants a row.
_LOWEST, _HIGHEST, _COST = range(3)
_FLOOR = 3 + _MOST_FLIPS  # the level of a row that agrees nowhere
_TURN = 4  # levels that a sweep advances at once, so that held sets need not change registers
_HEADROOM = 2 * _MOST_FLIPS + _TURN - 1  # empty levels at the top, which a sweep runs into
_NONE, _ALL = np.uint64(0), np.uint64(2**64 - 1)

Move = tuple[int, ...]


class PerceptronData(NamedTuple):
    """A perceptron's data. Compiled code takes sizes from array shapes, which are constants."""

    rows: np.ndarray
    """An entry for each row. Only the length is used."""
    columns: np.ndarray
    """The set of rows that have a +, by word and column."""
    terms: np.ndarray
    """For each level: the rows that a solution has there, and the cost of being one off."""
    span: np.ndarray
    """The lowest and the highest level that wants a row."""

    def identity(self, report: Any) -> tuple[str, tuple[Any, ...]]:
        """Return what checkpoints and results identify the instance by. It must never change."""
        return "perceptron", (self.columns, self.terms[self.terms[:, 0] > 0])


def perceptron(m: int, n: int, *, seed: int = 0) -> Problem:
    """Build a random permuted perceptron problem with `m` rows and `n` columns, up to 2048 each.

    The task is to find a vector x of signs from a matrix A of signs and the histogram of Ax. A
    solution has a 1 for each sign + of x. One that costs 0 exists, and solves the instance.
    """
    matrix, secret = generate(m, n, seed)
    sums = matrix @ secret
    m, n = matrix.shape
    values = 2 * (np.arange(_FLOOR + n + 1 + _HEADROOM) - _FLOOR) - n
    levels = _FLOOR + (sums + n) // 2
    wanted = np.bincount(levels, minlength=len(values))
    weights = np.where(values > 0, 1, -PENALTY * values)
    data = PerceptronData(
        rows=np.zeros(m, np.int8),
        columns=_sets(matrix.T),
        terms=np.column_stack([wanted, weights]).astype(np.int32),
        span=np.array([levels.min(), levels.max()]),
    )
    return built_in(
        Binary(n),
        data=data,
        cost=cost,
        scratch=((max(2 * _MOST_FLIPS, n.bit_length()), bitset.words_for(m)), np.uint64),
        summary=Summary(state=((len(values), bitset.words_for(m)), np.uint64), fill=fill),
        neighbourhoods=[
            Neighbourhood(f"{flips}-flip", delta=delta, update=update)
            for flips in range(1, _MOST_FLIPS + 1)
        ],
        heuristic=Tabu(),
        overall_bound=overall_bound,
        name=f"permuted perceptron of {m} x {n}",
    )


def generate(m: int, n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Generate the matrix and the secret as signs, from a hash, as NumPy's streams may change."""
    m = whole_number("the number of rows", m, 1, MAX_SIZE)
    n = whole_number("the number of columns", n, 1, MAX_SIZE)
    name = f"perceptron {m} {n} {whole_number('seed', seed, 0, 2**64 - 1)}"
    octets = hashlib.shake_128(name.encode()).digest((m + 1) * n // 8 + 1)
    bits = np.unpackbits(np.frombuffer(octets, np.uint8), count=(m + 1) * n)
    signs = 2 * bits.reshape(m + 1, n).astype(np.int16) - 1
    secret, matrix = signs[0], signs[1:]
    matrix[matrix @ secret < 0] *= -1
    return matrix, secret


def _sets(signs: np.ndarray) -> np.ndarray:
    """Pack signs into bit sets, word first, so that GPU threads read neighbouring addresses."""
    flags = np.pad(signs > 0, ((0, 0), (0, -signs.shape[1] % 64)))
    return np.ascontiguousarray(bitset.from_flags(np.ascontiguousarray(flags)).T)


def overall_bound(data: PerceptronData) -> int:
    """Return the cost of the secret, which no solution beats."""
    return 0


def cost(data: PerceptronData, bits: np.ndarray, scratch: np.ndarray) -> int:
    """Return, for S = Ax, 30 times the sum of |S| - S plus the errors in the positive histogram."""
    digits, total = bitset.empty_like(scratch), 0
    _count_agreements(data, bits, digits)
    for agreements in range(len(bits) + 1):
        count = 0
        for word in range(digits.shape[1]):
            count += bitset.popcount(_rows_with(data, digits, agreements, word))
        total += _charge(data, _FLOOR + agreements, count)
    return total


def fill(data: PerceptronData, bits: np.ndarray, state: np.ndarray, scratch: np.ndarray) -> None:
    """Sort the rows into their levels."""
    digits = bitset.empty_like(scratch)
    _count_agreements(data, bits, digits)
    lowest, highest, total = data.span[0], data.span[1], 0
    for level in range(len(state)):
        count, is_level = 0, _FLOOR <= level <= _FLOOR + len(bits)
        for word in range(state.shape[1]):
            rows = _rows_with(data, digits, level - _FLOOR, word) if is_level else _NONE
            state[level, word] = rows
            count += bitset.popcount(rows)
        total += _charge(data, level, count)
        if count:
            lowest, highest = min(lowest, level), max(highest, level)
    state[_LOWEST, 0], state[_HIGHEST, 0], state[_COST, 0] = lowest, highest, total


def delta(
    data: PerceptronData, bits: np.ndarray, move: Move, state: np.ndarray, scratch: np.ndarray
) -> int:
    """Count the rows that each level would have. Even and odd levels do not mix, so each kind has
    its own sweep, which halves the sets that are held at a time."""
    falling, total = bitset.empty_like(scratch), np.int32(0)
    _find_falling(data, bits, move, 0, falling)
    first, last = _ends(state, len(move))
    for parity in range(2):
        held, start = bitset.empty_like(scratch), np.uint32(first + parity)
        while start <= last:
            total = np.int32(total + _price(data, state, int(start), move, falling, held))
            total = np.int32(total + _price(data, state, int(start) + 2, move, falling, held))
            start = np.uint32(start + _TURN)
    return int(total) - int(np.int64(state[_COST, 0]))


def update(
    data: PerceptronData, bits: np.ndarray, move: Move, state: np.ndarray, scratch: np.ndarray
) -> None:
    """Update the summary in place, in one sweep, which writes below the level that it reads."""
    falling, held = bitset.empty_like(scratch), bitset.empty_like(scratch)
    _find_falling(data, bits, move, 1, falling)
    start, last = _ends(state, len(move))
    lowest, highest, total = np.int32(data.span[0]), np.int32(data.span[1]), np.int32(0)
    while start <= last:
        step = 0
        while step < _TURN:  # a GPU unrolls a `while`, and so keeps the sets in registers
            level, count, word = int(start) + step - len(move), 0, 0
            while word < state.shape[1]:
                rows = state[int(start) + step, word]
                rows = _pass(data, rows, word, step % 2, len(move), falling, held)
                state[np.uint64(level), word] = rows
                count += bitset.popcount(rows)
                word += 1
            total = np.int32(total + _charge(data, level, count))
            if np.int32(count):
                lowest, highest = min(lowest, np.int32(level)), max(highest, np.int32(level))
            step += 1
        start = np.uint32(start + _TURN)
    state[_LOWEST, 0], state[_HIGHEST, 0], state[_COST, 0] = lowest, highest, total


def _ends(state: np.ndarray, flips: int) -> tuple[np.uint32, np.uint32]:
    """Return the first and the last level that a sweep must read."""
    return np.uint32(state[_LOWEST, 0]), np.uint32(int(state[_HIGHEST, 0]) + 2 * flips)


def _agreeing(data: PerceptronData, column: int, bit: int, word: int) -> np.uint64:
    return np.uint64(data.columns[word, np.uint64(column)] ^ (_NONE if bit else _ALL))


def _count_agreements(data: PerceptronData, bits: np.ndarray, digits: np.ndarray) -> None:
    """Count each row's agreements in binary: `digits[at]` has the rows with a 1 there."""
    for column in range(len(bits)):
        for word in range(digits.shape[1]):
            carry = _agreeing(data, column, bits[column], word)
            for at in range(len(digits)):
                digits[at, word], carry = digits[at, word] ^ carry, digits[at, word] & carry


def _rows_with(data: PerceptronData, digits: np.ndarray, agreements: int, word: int) -> np.uint64:
    rows = _ALL >> np.uint64(max(0, 64 * word + 64 - len(data.rows)))
    for place in range(len(digits)):
        rows &= digits[place, word] ^ (_NONE if agreements >> place & 1 else _ALL)
    return rows


def _charge(data: PerceptronData, level: int, count: int) -> int:
    wanted, weight = data.terms[np.uint64(level), 0], data.terms[np.uint64(level), 1]
    return int(weight * np.int32(abs(np.int32(count - wanted))))


def _find_falling(
    data: PerceptronData, bits: np.ndarray, move: Move, flipped: int, falling: np.ndarray
) -> None:
    """Find, for each flip, the rows that agree in its column before the move."""
    flip = 0
    while flip < len(move):
        column, word = move[flip], 0
        while word < falling.shape[1]:
            falling[flip, word] = _agreeing(data, column, bits[np.uint64(column)] ^ flipped, word)
            word += 1
        flip += 1


def _pass(
    data: PerceptronData,
    rows: np.uint64,
    word: int,
    parity: int,
    flips: int,
    falling: np.ndarray,
    held: np.ndarray,
) -> np.uint64:
    """Turn a word of a level's rows into that of the level `flips` lower after the move.

    Each flip holds the set that came in from two levels below, and fills the level in between.
    """
    flip = 0
    while flip < flips:
        slot = 2 * flip + parity
        below, held[slot, word] = held[slot, word], rows
        rows = below ^ (rows ^ below) & falling[flip, word]
        flip += 1
    if 64 * word + 32 >= len(data.rows):
        rows &= np.uint64(0xFFFFFFFF)  # a GPU then spares the empty half
    return rows


def _price(
    data: PerceptronData,
    state: np.ndarray,
    level: int,
    move: Move,
    falling: np.ndarray,
    held: np.ndarray,
) -> int:
    """Take one step of a sweep that only counts, and return the cost of its level."""
    count, word, flips = 0, 0, len(move)
    while word < state.shape[1]:
        count += bitset.popcount(_pass(data, state[level, word], word, 0, flips, falling, held))
        word += 1
    return _charge(data, level - flips, count)
