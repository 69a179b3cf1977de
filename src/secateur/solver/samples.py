"""Filling the cache with the general code of the built-in problems, for this processor."""

import signal
from collections.abc import Iterator

import numpy as np

from secateur.common import limits
from secateur.model.problem import Problem
from secateur.problems.registry import KINDS
from secateur.runtime.background import DaemonPool
from secateur.runtime.monitor import Monitor
from secateur.solver.request import Request
from secateur.solver.run import run


def compile_built_ins() -> Iterator[str]:
    """Start a search of a sample of each problem, side by side. Yield each kind when it is done."""
    chance, threads = (
        np.random.default_rng(0),
        DaemonPool(limits.available_cores(), "secateur-host"),
    )
    is_over: list[int] = []

    def start(problem: Problem) -> None:
        run(Request(problem=problem, device="cpu", threads=1, time_limit=0), Monitor(is_over))

    try:
        started = {
            kind.noun: [threads.submit(start, each) for each in kind.samples(chance)]
            for kind in KINDS.values()
        }
        for noun, searches in started.items():
            for search in searches:
                search.result()
            if searches:
                yield noun
    finally:
        is_over.append(signal.SIGINT)
        threads.shutdown()
