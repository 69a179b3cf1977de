"""Filling the cache with the general code of the built-in problems, for this processor."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from secateur.common import limits
from secateur.model.problem import Problem
from secateur.problems.registry import KINDS
from secateur.runtime.monitor import Monitor
from secateur.solver.request import Request
from secateur.solver.run import run


def compile_built_ins() -> Iterator[str]:
    """Start a search of a sample of each problem, side by side. Yield each kind when it is done."""
    chance = np.random.default_rng(0)
    with ThreadPoolExecutor(limits.available_cores()) as threads:
        started = {
            kind.noun: [threads.submit(_start, each) for each in kind.samples(chance)]
            for kind in KINDS.values()
        }
        for noun, searches in started.items():
            for search in searches:
                search.result()
            if searches:
                yield noun


def _start(problem: Problem) -> None:
    run(Request(problem=problem, device="cpu", threads=1, time_limit=0), Monitor())
