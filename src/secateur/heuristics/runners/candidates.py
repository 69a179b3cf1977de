"""The ants' candidate lists: the nearest items of each row, and their desirabilities."""

import math
import sys
import threading
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from secateur.common.errors import VerificationError
from secateur.heuristics.colony import measures
from secateur.heuristics.colony.layout import CLOSE, RESERVE
from secateur.heuristics.colony.settings import FAINTEST, ColonySettings
from secateur.heuristics.task import HeuristicTask
from secateur.model.spaces import Tour
from secateur.targets.capture import hooks
from secateur.targets.cpu import Cpu
from secateur.targets.device import Device, Notify, Source
from secateur.targets.primitives import unpack
from secateur.targets.python import Python, failure_of

_PLAIN_SIZE = 50  # up to here, plain Python is done before compiled code has loaded
_CELLS = 1 << 20  # at a time
_LEAST_STEPS = 2.0**16  # of the price of a typical arc, even if the longest must then be capped

_locks: WeakKeyDictionary[HeuristicTask, threading.Lock] = WeakKeyDictionary()
_lists: WeakKeyDictionary[HeuristicTask, "CandidateLists"] = WeakKeyDictionary()
# A fall is the logarithm of the ratio of two desirabilities.
_DEEPEST = -math.log(FAINTEST)
_DECISIVE = math.log(1e6)  # between neighbours in rank: more changes no choice that matters
_BELOW_DEMANDED = math.log(1e12)  # from an item that is demanded to the nearest other


def candidate_lists(task: HeuristicTask, may_compile: bool, notify: Notify) -> "CandidateLists":
    """Return the task's lists. The first device to need them builds them, and the others wait."""
    assert task.colony is not None
    with _locks.setdefault(task, threading.Lock()):
        if task not in _lists:
            _lists[task] = CandidateLists(task.colony, task.packed, may_compile, notify)
        return _lists[task]


class CandidateLists:
    """The nearest items of each row. It takes quadratic time, but keeps no table of all pairs.

    Attributes
    ----------
    items, values
        [row]: the nearest items, the nearest first, and their remoteness.
    is_symmetric
        Whether an arc is as good as the one back.
    scale
        The factor that turns a remoteness into an integer price.
    adds_up
        Whether the distances along a tour, added as floats in any order, can stand for its cost.
    """

    def __init__(
        self, config: ColonySettings, packed: np.ndarray, may_compile: bool, notify: Notify
    ) -> None:
        self._config, size, space = config, config.size, config.problem.space
        listed = min(size, max(config.near, RESERVE))
        self.items, self.values = np.empty((size, listed), np.int64), np.empty((size, listed))
        self._packed, self._longest = packed, 0.0
        host: Device = Cpu() if may_compile and size > _PLAIN_SIZE else Python()
        kinds = packed.dtype, np.dtype(np.float64), np.dtype(np.int64), int, int
        hooks = {"remoteness": measures.remoteness_of(config.problem), "size": size}
        self._measure = host.compile(Source({_measure: kinds}, hooks), notify)[_measure]
        is_unchanged_back = self._look()
        self.is_symmetric = isinstance(space, Tour) and (
            is_unchanged_back if config.problem.distance else space.reversible
        )

        finite = self.values[np.isfinite(self.values)]
        self._shift = min(0.0, finite.min(initial=0.0))
        gaps = finite[finite > self._shift] - self._shift
        self._shortest = max(gaps.min() / 2, math.ulp(0)) if len(gaps) else 1.0
        sizes = np.abs(finite[finite != 0])
        largest = self._longest or 1.0
        typical = np.quantile(sizes, 0.1) if len(sizes) else largest
        power = max(
            math.log2(measures.CAP / 2) - math.log2(largest),
            math.log2(_LEAST_STEPS) - math.log2(typical),
        )
        self.scale = 2.0 ** min(math.floor(power), sys.float_info.max_exp - 1)

        demanded = self.items[self.values == -math.inf]
        self._is_taken = np.bincount(demanded, minlength=size) > self.is_symmetric
        is_exact = size > 2 and not len(demanded) and size * largest < 2**53
        self.adds_up = config.problem.distance is not None and is_exact

    def blocks(self) -> list[slice]:
        """Split the rows into blocks that take little memory."""
        size = self._config.size
        rows = max(1, _CELLS // size)
        return [slice(first, min(size, first + rows)) for first in range(0, size, rows)]

    def splits_ties(self, count: int) -> bool:
        """Return whether a list of `count` items would leave out one as near as its last."""
        last, left_out = self.values[:, count - 1], self.values[:, count]
        return bool(((left_out == last) & (left_out < math.inf)).any())

    def near_desirabilities(self, rows: slice, count: int) -> np.ndarray:
        """Return the desirabilities of the `count` nearest items, where no other is a candidate."""
        is_taken = self._is_taken[self.items[rows, :count]]
        return self._desirabilities(self.values[rows, :count], is_taken)

    def all_desirabilities(self, rows: slice) -> np.ndarray:
        """Return all, by [row, item]. The rows are measured again, as a table would be large."""
        values = self._rows(rows, is_symmetric=np.zeros(1, np.int64))
        for line, row in zip(values, range(rows.start, rows.stop), strict=True):
            line[:] = np.roll(line, row)
        return self._desirabilities(values, self._is_taken)

    def close_arcs(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the ends and the prices of the cheapest arcs from each item, for local search."""
        size, space = self._config.size, self._config.problem.space
        items, prices = self.items[:, :CLOSE], measures.prices(self.values[:, :CLOSE], self.scale)
        prices[items == np.arange(size)[:, None]] = measures.FAR
        closing = np.full(size, measures.FAR)
        if isinstance(space, Tour) and space.open:
            ends = space.end, space.start if self.is_symmetric else None
            closing[:] = 0
            closing[[end for end in ends if end is not None]] = -measures.TIE
        items = np.column_stack([items, np.full(size, size)])
        prices = np.column_stack([prices, closing])
        order = np.argsort(prices, axis=1, kind="stable")[:, :CLOSE]
        return np.take_along_axis(items, order, 1), np.take_along_axis(prices, order, 1)

    def _rows(self, rows: slice, is_symmetric: np.ndarray) -> np.ndarray:
        """Return the remotenesses of these rows, laid out as `_measure` does."""
        values = np.full((rows.stop - rows.start, self._config.size), math.inf)
        skipped = int(isinstance(self._config.problem.space, Tour))
        arguments = self._packed, values.reshape(-1), is_symmetric, rows.start, skipped
        try:
            self._measure.bind(1, *arguments)()
        except VerificationError:
            raise
        except Exception as error:
            raise failure_of(error) from None
        return values

    def _look(self) -> bool:
        """Fill the lists, and say whether each arc is as remote as the one back."""
        problem, size, listed = self._config.problem, self._config.size, self.items.shape[1]
        is_symmetric = np.array([problem.distance is not None], np.int64)
        for block in self.blocks():
            first, values = block.start, self._rows(block, is_symmetric)
            own = np.arange(first, block.stop)[:, None]
            for row, column in np.argwhere(np.isnan(values))[:1] + np.array([first, 0]):
                name = "distance" if problem.distance else "desirability"
                wanted = "a number" if problem.distance else "a number of at least 0"
                raise VerificationError(
                    f"{name}(data, {row}, {(row + column) % size}) must be {wanted}"
                )
            longest = np.abs(values).max(where=np.isfinite(values), initial=0)
            self._longest = max(self._longest, float(longest))
            columns = np.sort(np.argpartition(values, listed - 1, axis=1)[:, :listed], axis=1)
            order = np.argsort(np.take_along_axis(values, columns, 1), axis=1, kind="stable")
            columns = np.take_along_axis(columns, order, 1)
            self.items[block] = (own + columns) % size
            self.values[block] = np.take_along_axis(values, columns, 1)
        return bool(is_symmetric[0])

    def _desirabilities(self, values: np.ndarray, is_taken: np.ndarray) -> np.ndarray:
        """Turn remotenesses into desirabilities. A distance of 0 counts as half the shortest."""
        lengths = np.clip(values - self._shift, self._shortest, sys.float_info.max)
        lengths[(values == math.inf) | is_taken] = math.inf
        return desirabilities(lengths, values == -math.inf, self._config.method.beta)


def _measure(packed: Any, values: Any, is_symmetric: Any, first: int, skipped: int) -> None:
    """Compute the remotenesses of some rows. Each starts at its own item, so ties favour none."""
    data = unpack(packed)
    for line in range(len(values) // hooks.size):
        row = first + line
        for column in range(skipped, hooks.size):
            item = row + column - (hooks.size if row + column >= hooks.size else 0)
            value = values[line * hooks.size + column] = hooks.remoteness(data, row, item)
            if item > row and is_symmetric[0] and value != hooks.remoteness(data, item, row):
                is_symmetric[0] = False


def desirabilities(lengths: np.ndarray, is_demanded: np.ndarray, beta: float) -> np.ndarray:
    """Turn positive lengths [row, item] into desirabilities: 1 for a row's best, 0 for infinity."""
    is_ordinary = (lengths < math.inf) & ~is_demanded
    falls = np.log(lengths)
    falls -= falls.min(axis=1, where=is_ordinary, initial=1e9, keepdims=True)
    falls[~is_ordinary] = 0
    falls *= beta
    np.add(falls, _BELOW_DEMANDED, out=falls, where=is_ordinary & is_demanded.any(1, keepdims=True))
    is_steep = falls.max(axis=1) > _DEEPEST
    falls[is_steep] = _narrowed(falls[is_steep])
    return np.asarray(np.where(is_ordinary, np.exp(-falls), is_demanded), np.float32)


def _narrowed(falls: np.ndarray) -> np.ndarray:
    """Cut each row's widest gaps to one width, at which it just fits, or else to a decisive one."""
    order = np.argsort(falls, axis=1)
    gaps = np.diff(np.take_along_axis(falls, order, 1), axis=1, prepend=0)
    widest = np.sort(gaps, axis=1)[:, ::-1][:, : int(_DEEPEST / _DECISIVE)]
    others = gaps.sum(axis=1, keepdims=True) - widest.cumsum(axis=1)
    widths = (_DEEPEST - others) / np.arange(1, widest.shape[1] + 1)
    width = widths.max(axis=1, initial=_DECISIVE, keepdims=True)
    narrowed = np.empty_like(falls)
    np.put_along_axis(narrowed, order, np.minimum(gaps, width).cumsum(axis=1), 1)
    return np.asarray(np.minimum(narrowed, _DEEPEST))
