"""The longest paths through the free jobs on a block of pairs of machines, in two forms.

A pair takes the jobs in Johnson's order, from the last, and each turns the longest path `x` so far
into `max(x + surplus, way)`. Starting from zero adds the path that stays on the first machine,
which the last job's way covers.

A CPU gives each pair a lane, and takes one rank at a time. A GPU has no wide lanes, but can look up
a different entry for each thread. Several steps make one of the same form, so a table has the step
for every subset of a run of five ranks, as in the method of the Four Russians. Another turns the
free jobs into their ranks, also five at a time.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from secateur import lanes
from secateur.problems.flowshop.data import Shop
from secateur.toolkit.kernels import as_integer, unrolled

PAIRS = 8  # in a block

_RUN = 5  # a GPU has a bank of memory for each subset of so many
_SUBSETS = 1 << _RUN
_RUNS_A_WORD = 32 // _RUN

_Given = tuple[Any, int, np.uint64]  # the data, a place in it, and the free jobs


class Steps(NamedTuple):
    """The steps of some pairs of machines `k < l`, each array by [rank from the last, pair]."""

    job: np.ndarray
    surplus: np.ndarray
    """The job's time on `k` less that on `l`."""
    way: np.ndarray
    """Its time from its start on `k` until it reaches `l`."""


def dtype_of(shop: Shop) -> Any:
    """Return the integer type of the lanes and of the scratch array."""
    return np.promote_types(shop.start.dtype, np.int32)


def lane_table(shop: Shop, steps: Steps) -> np.ndarray:
    """Return [block and rank, row of lanes]: the surplus, the way, and the words of a job's bit."""
    dtype = dtype_of(shop)
    word, bit = np.divmod(steps.job.astype(np.int64), 8 * dtype.itemsize)
    bits = [(word == each).astype(np.int64) << bit for each in range(_words_of_jobs(shop))]
    rows = np.stack([steps.surplus, steps.way, *bits], axis=1).astype(dtype)  # [rank, row, pair]
    blocks = np.split(rows, rows.shape[2] // PAIRS, axis=2)
    return np.concatenate([block.reshape(len(block), -1) for block in blocks])


def rank_table(steps: Steps) -> np.ndarray:
    """Return [pair, word of ranks, run of jobs, subset], flat: the bits of those jobs' ranks."""
    word, bit = np.divmod(steps.job.argsort(axis=0), _RUN * _RUNS_A_WORD)  # [job, pair]
    bits = np.stack([_in_runs((word == each) << bit) for each in range(word.max() + 1)], axis=1)
    members = np.arange(_SUBSETS) >> np.arange(_RUN)[:, None] & 1
    return np.ravel(bits.astype(np.int32) @ members.astype(np.int32))


def subset_table(shop: Shop, steps: Steps) -> np.ndarray:
    """Return [pair, run of ranks, subset], flat: the surplus and the way of those jobs together.

    The empty subset has zeros, which change nothing, as no path is negative.
    """
    surplus, way = _in_runs(steps.surplus), _in_runs(steps.way)
    table = np.zeros((*way.shape[:2], _SUBSETS, 2), shop.start.dtype)
    for rank in range(_RUN):
        with_it = table[:, :, : 1 << rank] + surplus[:, :, rank, None, None]
        with_it[..., 1] = np.maximum(with_it[..., 1], way[:, :, rank, None])
        table[:, :, 1 << rank : 2 << rank] = with_it
    return table.ravel()


def adder(shop: Shop) -> Callable[..., Any]:
    """Build a function that returns a block's paths plus an array, as lanes. It may alter that."""
    in_lanes, by_subsets = _in_lanes(shop), _by_subsets(shop)

    def plus_paths(shop: Any, block: int, free: np.uint64, terms: np.ndarray) -> Any:
        return lanes.either(in_lanes, by_subsets)(shop, block, free, terms)

    return plus_paths


def _in_lanes(shop: Shop) -> Callable[..., Any]:
    jobs, words = len(shop.times), _words_of_jobs(shop)

    def with_rank(rank: int, longest: Any, given: tuple[Any, int, Any]) -> Any:
        step, free = given[0].pair_lanes[given[1] + rank], given[2]
        is_free = lanes.load(step, 2 * PAIRS, PAIRS) & free
        if words == 2:
            is_free |= lanes.load(step, 3 * PAIRS, PAIRS) & free >> np.uint64(32)
        longer = longest + lanes.load(step, 0, PAIRS)
        return lanes.where(is_free, lanes.maximum(longer, lanes.load(step, PAIRS, PAIRS)), longest)

    def plus_paths(shop: Any, block: int, free: np.uint64, terms: np.ndarray) -> Any:
        longest = lanes.load(shop.pair_lanes[0], 0, PAIRS) & 0
        longest = unrolled(with_rank, jobs, longest, (shop, block * jobs, free))
        return longest + lanes.load(terms, 0, PAIRS)

    return plus_paths


def _by_subsets(shop: Shop) -> Callable[..., Any]:
    runs, narrow = -(-len(shop.times) // _RUN), dtype_of(shop).type
    words = -(-runs // _RUNS_A_WORD)

    def with_jobs(run: int, ranks: np.uint32, given: _Given) -> np.uint32:
        shop, start, free = given
        subset = as_integer(free >> np.uint64(run * _RUN)) & _SUBSETS - 1
        return np.uint32(ranks | shop.pair_ranks[np.uint64(start + run * _SUBSETS + subset)])

    def with_ranks(run: int, so_far: tuple[Any, np.uint32], given: _Given) -> tuple[Any, np.uint32]:
        (shop, pair, free), (longest, ranks) = given, so_far
        if run % _RUNS_A_WORD == 0:
            start = (pair * words + run // _RUNS_A_WORD) * runs * _SUBSETS
            ranks = unrolled(with_jobs, runs, np.uint32(0), (shop, start, free))
        at = 2 * ((pair * runs + run) * _SUBSETS + (as_integer(ranks) & _SUBSETS - 1))
        surplus, way = shop.pair_subsets[np.uint64(at)], shop.pair_subsets[np.uint64(at + 1)]
        return max(narrow(longest + surplus), narrow(way)), np.uint32(ranks >> _RUN)

    def with_pair(index: int, terms: np.ndarray, given: _Given) -> np.ndarray:
        shop, first, free = given
        start = narrow(0), np.uint32(0)
        terms[index] += unrolled(with_ranks, runs, start, (shop, first + index, free))[0]
        return terms

    def plus_paths(shop: Any, block: int, free: np.uint64, terms: np.ndarray) -> Any:
        return lanes.load(unrolled(with_pair, PAIRS, terms, (shop, block * PAIRS, free)), 0, PAIRS)

    return plus_paths


def _words_of_jobs(shop: Shop) -> int:
    return -(-len(shop.times) // (8 * int(dtype_of(shop).itemsize)))


def _in_runs(table: np.ndarray) -> np.ndarray:
    """Turn [job or rank, pair] into [pair, run, place in it], with zeros after the last."""
    padded = np.pad(table.T, ((0, 0), (0, -len(table) % _RUN)))
    return padded.reshape(len(padded), -1, _RUN)
