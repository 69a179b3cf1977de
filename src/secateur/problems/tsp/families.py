"""Generated asymmetric instances, of the three kinds that the active-set GPU search was tried on.

`flow` and `coin` are our reconstruction from the descriptions of two families by Cirasella,
Johnson, McGeoch and Zhang (2001). They are not those authors' instances, and their optima and
search times cannot be compared with published ones.

The random numbers are SHAKE-128 of the family, size and seed, so no library's version changes them.
"""

import hashlib
import math

import numpy as np

from secateur.problems.tsp.cities import check_size

LARGEST_DRAW = 1000  # of a random cost, and of a job's time on a machine
MACHINES = 50
BLOCK = 100  # the length of a street between two crossings
HEADINGS = ((1, 0), (0, 1), (-1, 0), (0, -1))


def generate(family: str, size: int, seed: int) -> np.ndarray:
    """Generate the distances, as [from, to], of an instance of one of the `FAMILIES`."""
    check_size(size)
    table = FAMILIES[family](size, f"{family}:{size}:{seed}")
    np.fill_diagonal(table, 0)
    return table


def no_wait_delays(times: np.ndarray) -> np.ndarray:
    """Return how soon each job can start after another if none waits. Times are [job, machine]."""
    leaves = np.cumsum(times, axis=1, dtype=np.int32)
    arrives = np.ascontiguousarray((leaves - times).T, np.int32)
    return np.array([(own[:, None] - arrives).max(axis=0) for own in leaves])


def driving_distances(crossings: np.ndarray, headings: np.ndarray, along: np.ndarray) -> np.ndarray:
    """Return the distances between stops on an unbounded grid of two-way streets with no U-turns.

    A stop lies `along` the street from a crossing (x, y), on the kerb that one of the `HEADINGS`
    passes. A drive goes on to the next crossing, from there to the crossing before the other stop,
    and on to that stop. The middle part is a Manhattan path, unless each of those needs a U-turn.
    """
    table = np.empty((len(along), len(along)), np.int64)
    for stop, heading in enumerate(headings):
        way = crossings - (crossings[stop] + heading)
        blocks, ahead, alike = abs(way).sum(axis=1), way @ heading, headings @ heading
        sets_off_away, arrives_against = ahead < 0, (way * headings).sum(axis=1) < 0
        is_straight = (way == 0).any(axis=1)
        is_next_street = blocks - abs(ahead) == 1
        detour = 4 * ((blocks == 0) & (alike == -1))
        detour += 2 * (is_straight & (sets_off_away | arrives_against))
        detour += 2 * (is_next_street & sets_off_away & (alike == 1))
        further = along - along[stop]
        is_passed = (crossings == crossings[stop]).all(axis=1) & (alike == 1) & (further >= 0)
        table[stop] = further + BLOCK * (1 + blocks + detour) * ~is_passed
    return table


def _random(size: int, key: str) -> np.ndarray:
    return _uniform(key, size, size, LARGEST_DRAW + 1)


def _flow(size: int, key: str) -> np.ndarray:
    return no_wait_delays(_uniform(key, size, MACHINES, LARGEST_DRAW + 1))


def _coin(size: int, key: str) -> np.ndarray:
    side = math.isqrt(100 * size)
    stops = _uniform(key, size, 4, (side, side, len(HEADINGS), BLOCK - 1))
    return driving_distances(stops[:, :2], np.array(HEADINGS)[stops[:, 2]], 1 + stops[:, 3])


def _uniform(key: str, rows: int, columns: int, limits: int | tuple[int, ...]) -> np.ndarray:
    """Draw whole numbers from 0 to below a limit, which may differ from column to column."""
    words = np.frombuffer(hashlib.shake_128(key.encode()).digest(8 * rows * columns), "<u8")
    return np.array(words.reshape(rows, columns) % np.array(limits, np.uint64), np.int64)


FAMILIES = {"atsp-random": _random, "atsp-flow": _flow, "atsp-coin": _coin}
