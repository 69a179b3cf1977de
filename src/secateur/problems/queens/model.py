"""N queens on a board, none attacking another. Rows are the positions and columns the items.

The search keeps bitboards of the taken diagonals, and branches where few squares are safe.

It counts one board for up to eight. Call the two rows and the two columns next to the centre the
lines. Turning and mirroring bring any of their four queens to the left half of the first line, in
just one way. So only boards with the outermost of these queens there are searched, and each has the
weight 8, shared out among ties.
"""

from typing import Any, NamedTuple

import numpy as np

from secateur import INFEASIBLE, Incremental, InputError, Node, Permutation, Problem, bitset
from secateur.problems.queens import plain
from secateur.problems.queens.report import Board
from secateur.toolkit import built_in, whole_number
from secateur.toolkit.kernels import as_integer, sparse_or_dense, unrolled, word

MAX_SIZE = 27  # the largest board whose count is known to fit 64 bits
MAX_GRANULARITY = 100_000  # a stop waits for several nodes

# The state: the taken diagonals by row + column, by column - row and by row - column; and a word
# whose lower half is the empty rows.
_RISING, _BY_COLUMN, _BY_ROW, _NOTES = range(4)
# The upper half has a byte for each line: 1 + how far its queen is from the edge, or 0. Once all
# are known, it has only the weight.
_UPPER_ROW, _LOWER_ROW, _LEFT_COLUMN, _RIGHT_COLUMN = range(32, 64, 8)
_WEIGHED = -(2**63)
_LINES = 4
_WORD = 0xFFFFFFFF

Branching = tuple[int, int]  # what `branch` returns, and the children as a word
# The least rank of a row, and at the top of a word the columns that are safe in one row and in two.
RowScan = tuple[np.uint32, np.uint32, np.uint32]


class QueensData(NamedTuple):
    """The data of N queens. Compiled code takes the size from `len(rows)`, which is a constant."""

    rows: np.ndarray
    granularity: int = 1
    zero: int = 0

    def identity(self, report: Any) -> tuple[str, tuple[Any, ...]]:
        """Return what checkpoints and results identify the instance by. It must never change."""
        return "queens", ()


def queens(size: int, *, symmetry: bool = True, granularity: int = 1) -> Problem:
    """Build the N-Queens problem for a board of size up to 27. Solving it counts all solutions.

    A solution is the column of the queen in each row, and costs 0.

    Parameters
    ----------
    symmetry
        False searches the plain tree: the rows in order, with no symmetry and no look-ahead.
    granularity
        In the plain tree, how often each square is checked for safety, up to 100,000. It only makes
        nodes dearer, for comparing search schemes.
    """
    size = whole_number("the number of queens", size, 1, MAX_SIZE)
    granularity = whole_number("granularity", granularity, 1, MAX_GRANULARITY)
    if symmetry not in (True, False):
        raise InputError(f"symmetry must be True or False, not {symmetry!r}")
    if symmetry and granularity > 1:
        raise InputError("granularity is for the plain tree; add --no-symmetry (symmetry=False)")
    remarks = [] if symmetry else ["the plain tree"]
    remarks += [f"granularity {granularity:,}"] * (granularity > 1)
    return built_in(
        Permutation(size),
        data=QueensData(np.arange(size), granularity),
        cost=cost,
        incremental=_search(symmetry),
        labels=range(1, size + 1),
        name=", ".join([f"queens on a board of {size} x {size}", *remarks]),
        counted=True,
        report=Board(),
    )


def _search(symmetry: bool) -> Incremental:
    return Incremental(
        state=(4, np.int64) if symmetry else plain.STATE,
        root=root if symmetry else plain.root,
        extend=extend if symmetry else plain.extend,
        branch=branch if symmetry else plain.branch,
        bounds=bounds,
        weight=weight if symmetry else plain.weight,
        screened=True,
        tree="centre-lines" if symmetry else "plain-rows",
    )


def cost(board: QueensData, columns: np.ndarray) -> int:
    """Return 0 if no two queens share a diagonal, and `INFEASIBLE` otherwise."""
    rising = falling = 0
    for row, column in enumerate(columns):
        up, down = 1 << (row + column), 1 << (column - row + len(columns) - 1)
        if rising & up or falling & down:
            return INFEASIBLE
        rising, falling = rising | up, falling | down
    return 0


def root(board: QueensData, state: np.ndarray) -> None:
    state[_RISING] = state[_BY_COLUMN] = state[_BY_ROW] = 0
    state[_NOTES] = (1 << len(board.rows)) - 1


def extend(board: QueensData, state: np.ndarray, column: int, row: int) -> None:
    """Place a queen on a safe square. A GPU adds a product to 64 bits in one instruction."""
    last, row, column = len(board.rows) - 1, row & 31, column & 31  # a GPU then works in 32 bits
    down, across = as_integer(word(1 << row)), as_integer(word(1 << column))
    state[_RISING] += down * across
    state[_BY_COLUMN] += across * as_integer(word(1 << last >> row))
    state[_BY_ROW] += down * as_integer(word(1 << last >> column))
    state[_NOTES] = _noted(last, state[_NOTES], row, column) ^ down


def branch(board: QueensData, state: np.ndarray, node: Node) -> int:
    """Branch on the centre lines first, and then wherever there are the fewest safe squares."""
    last, free = len(board.rows) - 1, as_integer(node.free[0]) & _WORD
    branching, children = _tightest(last, state, free)
    lines, wanted = word(0 if node.exhaustive else _LINES), word(-1 if node.limit > 0 else 0)
    if np.uint32(node.depth) < lines and last > 0 and word(children):
        branching, children = _next_line(last, state, free, branching, children)
    node.children[0] = word(children) & wanted
    return branching


def bounds(
    board: QueensData, state: np.ndarray, node: Node, branching: int, out: np.ndarray
) -> None:
    """Bound every child by 0, as every solution costs the same."""
    for child in range(len(out)):
        out[child] = 0


def weight(board: QueensData, state: np.ndarray, column: int, row: int) -> int:
    """Return the number of symmetric boards that this one stands for."""
    last = len(board.rows) - 1
    notes = state[_NOTES] if last >= _LINES else _noted(last, state[_NOTES], row, column)
    return int(notes >> _UPPER_ROW & 0xFF) if last else 1


def _noted(last: int, notes: int, row: int, column: int) -> int:
    """Add a queen to the notes. Of three that tie for outermost, the one facing none takes all."""
    if notes < 0:
        return notes
    near, across, down = (last - 1) // 2, min(column, last - column), min(row, last - row)
    if down == near:
        notes |= across + 1 << (_UPPER_ROW if row == near else _LOWER_ROW)
    if across == near:
        notes |= down + 1 << (_LEFT_COLUMN if column == near else _RIGHT_COLUMN)
    own, lower = notes >> _UPPER_ROW & 0xFF, notes >> _LOWER_ROW & 0xFF
    left, right = notes >> _LEFT_COLUMN & 0xFF, notes >> _RIGHT_COLUMN
    if min(own, lower, left, right) == 0:
        return notes
    others = int(lower == own) + int(left == own) + int(right == own)
    share = 8 * int(lower != own) if others == 2 else 8 >> min(others, 2)
    return _WEIGHED | share << _UPPER_ROW | notes & _WORD


def _safe_columns(last: int, state: np.ndarray, free: int, row: int) -> int:
    return int(free & ~(state[_RISING] >> row | state[_BY_COLUMN] >> (last - row)))


def _safe_rows(last: int, state: np.ndarray, column: int) -> int:
    attacked = state[_RISING] >> column | state[_BY_ROW] >> (last - column)
    return int(state[_NOTES] & _WORD & ~attacked)


def _tightest(last: int, state: np.ndarray, free: int) -> Branching:
    """Choose the best row, the most central among equals, or a column with one safe square."""
    spare, seen = 31 - last, (np.uint32(0xFFFF), np.uint32(0), np.uint32(0))
    columns = np.uint32(free << spare)
    least, once, twice = _with_rows(last, state, free, columns, seen)
    row = as_integer(least) & 31
    if once != columns:
        return row, 0
    if least >> 10 > 1 and twice != columns:
        single = word(once ^ twice)
        column = bitset.popcount(np.uint64(word(~single & single - np.uint64(1)))) - spare & 31
        return ~column, _safe_rows(last, state, column)
    return row, _safe_columns(last, state, free, row)


def _with_row(last: int, row: int, safe: np.uint32, seen: RowScan) -> RowScan:
    least, once, twice = seen
    rank = np.uint32((bitset.popcount(np.uint64(safe)) << 10) + (abs(2 * row - last) << 5) + row)
    twice = np.uint32(twice | once & safe)
    return min(least, rank), np.uint32(once | safe), twice


def _with_empty_rows(
    last: int, state: np.ndarray, free: int, columns: np.uint32, seen: RowScan
) -> RowScan:
    empty = state[_NOTES] & _WORD
    while empty:
        row, empty = bitset.trailing_zeros(np.uint64(empty)), empty & empty - 1
        safe = np.uint32(_safe_columns(last, state, free, row) << 31 - last)
        seen = _with_row(last, row, safe, seen)
    return seen


def _with_all_rows(
    last: int, state: np.ndarray, free: int, columns: np.uint32, seen: RowScan
) -> RowScan:
    """Scan the rows with constant shifts. Some thread of a warp needs almost any but the lines."""
    near = max(last - 1, 0) // 2
    seen = unrolled(_if_no_line, MAX_SIZE, seen, (last, state, columns))
    if state[_NOTES] & (1 << near | 1 << last - near):
        seen = _if_empty(last, state, columns, near, seen)
        if last > 0:
            seen = _if_empty(last, state, columns, last - near, seen)
    return seen


_with_rows = sparse_or_dense(_with_empty_rows, _with_all_rows)


def _if_no_line(row: int, seen: RowScan, given: tuple[int, np.ndarray, np.uint32]) -> RowScan:
    last, state, columns = given
    if row > last or min(row, last - row) == max(last - 1, 0) // 2:
        return seen
    return _if_empty(last, state, columns, row, seen)


def _if_empty(last: int, state: np.ndarray, columns: np.uint32, row: int, seen: RowScan) -> RowScan:
    if not word(state[_NOTES]) & np.uint32(1 << row):
        return seen
    attacked = _at_top(last, state[_RISING], row) | _at_top(last, state[_BY_COLUMN], last - row)
    return _with_row(last, row, np.uint32(columns & ~attacked), seen)


def _at_top(last: int, diagonals: int, by: int) -> np.uint32:
    """Return `diagonals >> by` at the top of a word. A GPU shifts left on a mostly idle unit."""
    left = 31 - last - by
    return np.uint32((int(diagonals) << left if left >= 0 else diagonals >> -left) & _WORD)


def _next_line(last: int, state: np.ndarray, free: int, branching: int, children: int) -> Branching:
    """Return the first empty line and the squares allowed on it, or else the given branching."""
    near, notes = (last - 1) // 2, state[_NOTES]
    if notes >> near & 1:
        return near, _safe_columns(last, state, free, near) & (2 << near) - 1
    if notes < 0:
        return branching, children
    margin = (notes >> _UPPER_ROW & 0xFF) - 1
    inner = (2 << last - margin) - (1 << margin)
    if notes >> last - near & 1:
        return last - near, _safe_columns(last, state, free, last - near) & inner
    column = near if free >> near & 1 else last - near
    return ~column, _safe_rows(last, state, column) & inner
