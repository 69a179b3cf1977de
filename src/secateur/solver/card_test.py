"""The whole self-test of a GPU: its operations, and then proofs beside the CPU."""

import functools
import threading
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from secateur.common.errors import VerificationError
from secateur.exact.packed_work import PackedWork
from secateur.exact.schemes.choice import on_device, on_threads
from secateur.exact.search import ExactSearch
from secateur.exact.search_settings import SearchSettings
from secateur.exact.settings import Exact
from secateur.exact.work import Work
from secateur.exact.worker_group import WorkerFactory, WorkerPlan
from secateur.exact.workers.worker import Worker
from secateur.model.scale import WORST
from secateur.model.task import Layering, Task
from secateur.problems.flowshop.model import flowshop
from secateur.results.result import Result
from secateur.runtime.monitor import Monitor
from secateur.solver.card_test_states import tardiness
from secateur.solver.conclusion import conclude
from secateur.targets import gpu, self_test, vendors
from secateur.targets.device import Card, Notify

_SHOP = 16, 16  # jobs and machines: enough nodes for work to be shared out, and a moment on a CPU
_STATE_JOBS, _STATE_BYTES = 13, 16 << 20

_admitting = threading.Lock()


def admit(cards: Sequence[Card], notify: Notify) -> None:
    """Raise `GpuError` unless each untried card has passed the whole test, now or earlier."""
    with _admitting:
        for card in cards:
            if card.is_untried and not self_test.has_passed(card):
                notify(f"testing gpu:{card.index} against the CPU (once), as {vendors.UNTRIED}")
                self_test.refuse_if_failed(card, _examine_once(card))


def examine(card: Card) -> dict[str, bool]:
    """Return whether each part was passed. A card that fails is unused until it passes all."""
    with closing(gpu.Gpu(card)) as device:
        outcomes = self_test.thorough(device)
    if all(outcomes.values()):
        outcomes |= _proof(card)
    if all(outcomes.values()):
        outcomes |= _states(card)
    self_test.note(card, outcomes)
    return outcomes


_examine_once = functools.cache(examine)  # where the cache cannot be written


def _proof(card: Card) -> dict[str, bool]:
    """Compare a proof with the CPU's. Lost work also refutes a cutoff, so find the optimum too."""
    task = Task(flowshop(np.random.default_rng(0).integers(1, 100, _SHOP)))
    optimum = _search(task, _on_cpu, WORST).objective
    assert optimum is not None
    nodes, on_card = _search(task, _on_cpu, int(optimum)).nodes, functools.partial(_on_card, card)
    try:
        refuted, found = (_search(task, on_card, int(optimum) + above) for above in (0, 1))
        agrees = (refuted.status, refuted.nodes, found.objective) == ("cutoff", nodes, optimum)
    except VerificationError:
        agrees = False
    return {f"a proof of {nodes:,} nodes": agrees}


def _states(card: Card) -> dict[str, bool]:
    """Search states, which threads of different multiprocessors write and compare."""
    task = Task(tardiness(_STATE_JOBS), memory=_STATE_BYTES)
    optimum = _search(task, _on_cpu, WORST).objective

    def finds_optimum(layering: Layering | None) -> bool:
        try:
            found = _search(task.but(layering=layering), functools.partial(_on_card, card), WORST)
        except VerificationError:
            return False
        return (found.status, found.objective) == ("optimal", optimum)

    return {"states in layers": finds_optimum(Layering()), "states in a table": finds_optimum(None)}


def _search(task: Task, worker: WorkerFactory, cutoff: int) -> Result:
    """Search on a device directly, since `solve` would refuse a card that has not passed."""
    plan = WorkerPlan([worker])
    settings = SearchSettings(PackedWork.of(Work.whole(task.space)), limit=cutoff)
    return conclude(task, ExactSearch(task, settings, plan, Monitor()).run(), settings)


def _on_cpu(task: Task, notify: Notify) -> Worker:
    return on_threads(task, 1, notify, Exact())


def _on_card(card: Card, task: Task, notify: Notify) -> Worker:
    return gpu.hand_over(card, lambda device: on_device(task, device, notify, Exact()))
