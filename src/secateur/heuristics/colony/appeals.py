"""Desirability to the power beta, within the range that a weight has."""

import math

import numpy as np

from secateur.heuristics.colony.plan import FAINTEST

# A fall is the logarithm of the ratio of two appeals.
_DEEPEST = -math.log(FAINTEST)
_DECISIVE = math.log(1e6)  # between neighbours in rank: more changes no choice that matters
_BELOW_DEMANDED = math.log(1e12)  # from an item that is demanded to the nearest other


def appeals(lengths: np.ndarray, is_demanded: np.ndarray, beta: float) -> np.ndarray:
    """[row, item], with 1 for each row's best. Lengths are positive, and infinity gets 0."""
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
