"""Measures the processor time that a node of a search takes."""

import time
from collections.abc import Callable
from contextlib import closing

from secateur.exact.packed_work import PackedWork
from secateur.exact.worker_group import rows_to_rank
from secateur.exact.workers.threads import ThreadWorker
from secateur.model.task import Task
from secateur.targets.device import Notify

_SLICE = 0.02  # seconds
_SLICES = 5  # that are measured
_MOST_SLICES = 50  # with those of the first descent, whose nodes are the costliest and the rarest


def seconds_per_node(
    task: Task, work: PackedWork, limit: int, notify: Notify, cancelled: Callable[[], bool] = bool
) -> float:
    """Search the start of some work on one thread. Other threads' share of the core is left out."""
    slices: list[tuple[int, float]] = []
    with closing(_TimedWorker(task, 1, notify)) as worker:
        worker.tighten(limit)
        worker.accept(work[:1])
        while len(slices) < _MOST_SLICES:
            report = worker.explore(_SLICE, rows_to_rank(task.depth, sort_children=False))
            slices.append((report.nodes, worker.seconds))
            has_descended = sum(nodes for nodes, _ in slices[:-_SLICES]) > task.space.size
            if has_descended or not report.busy or cancelled():
                break
    nodes, seconds = map(sum, zip(*slices[-_SLICES:], strict=True))
    return seconds / max(1, nodes)


class _TimedWorker(ThreadWorker):
    seconds = 0.0
    """The processor time of the last slice."""

    def _run_thread(self, index: int) -> None:
        began = time.thread_time()
        super()._run_thread(index)
        self.seconds = time.thread_time() - began
