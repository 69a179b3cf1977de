"""The whole self-test of a GPU: its operations, and then a proof beside the CPU."""

from contextlib import closing

import numpy as np

from secateur.common.errors import VerificationError
from secateur.exact.packed_work import PackedWork
from secateur.exact.search import ExactSearch
from secateur.exact.search_settings import SearchSettings
from secateur.exact.work import Work
from secateur.exact.worker_group import WorkerPlan
from secateur.exact.workers.gpu import GpuWorker
from secateur.model.problem import Problem
from secateur.model.scale import WORST
from secateur.model.task import Task
from secateur.problems.flowshop.model import flowshop
from secateur.results.result import Result
from secateur.runtime.monitor import Monitor
from secateur.solver.api import solve
from secateur.solver.conclusion import conclude
from secateur.targets import gpu, self_test
from secateur.targets.device import Card

_SHOP = 16, 16  # jobs and machines: enough nodes for work to be shared out, and a moment on a CPU


def examine(card: Card) -> dict[str, bool]:
    """Return whether each part was passed. A card that fails is unused until it passes all."""
    with closing(gpu.Gpu(card)) as device:
        outcomes = self_test.thorough(device)
    if all(outcomes.values()):
        outcomes |= _proof(card)
    self_test.note(card, outcomes)
    return outcomes


def _proof(card: Card) -> dict[str, bool]:
    """Compare a proof with the CPU's. Lost work also refutes a cutoff, so find the optimum too."""
    problem = flowshop(np.random.default_rng(0).integers(1, 100, _SHOP))
    optimum = solve(problem, "exact", device="cpu", cutoff=WORST - 1).objective
    assert optimum is not None
    nodes = solve(problem, "exact", device="cpu", cutoff=optimum).nodes
    try:
        refuted, found = (_search(problem, card, int(optimum) + above) for above in (0, 1))
        agrees = (refuted.status, refuted.nodes, found.objective) == ("cutoff", nodes, optimum)
    except VerificationError:
        agrees = False
    return {f"a proof of {nodes:,} nodes": agrees}


def _search(problem: Problem, card: Card, cutoff: int) -> Result:
    """Search on the card directly, since `solve` would refuse one that has failed before."""
    task = Task(problem)
    settings = SearchSettings(PackedWork.of(Work.whole(problem.space)), limit=cutoff)
    plan = WorkerPlan(
        [lambda task, notify: gpu.hand_over(card, lambda device: GpuWorker(task, device, notify))]
    )
    return conclude(task, ExactSearch(task, settings, plan, Monitor()).run(), settings)
