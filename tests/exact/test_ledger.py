"""The rules by which workers share one search."""

import threading
import time
from types import SimpleNamespace

import secateur as sc
from secateur.exact.local_ledger import LocalWorkLedger
from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool
from secateur.exact.work import Work
from secateur.exact.workers.worker import SliceReport
from secateur.model.scale import UNBOUNDED, WORST
from secateur.model.solution import Solution
from secateur.runtime import status


def worker(explorers):
    limits = []
    return SimpleNamespace(
        merges_work=False,
        explorers=explorers,
        width=explorers,
        limits=limits,
        tighten=limits.append,
        interrupt=list,
    )


def opened(*workers):
    ledger = LocalWorkLedger(pool=Pool(sc.Permutation(3)))
    ledger.pool.add(bounded(UNBOUNDED))
    ledger.open()
    return ledger, *map(ledger.join, workers)


def bounded(bound):
    work = Work.whole(sc.Permutation(3))
    work.units["bounds"] = bound
    return PackedWork.of(work)


def test_an_incumbent_reaches_every_worker_and_only_a_better_one_replaces_it():
    ledger, first, second = opened(worker(1), worker(1))
    ledger.offer(Solution(9, (0, 1, 2)))
    ledger.offer(Solution(9, (2, 1, 0)))
    assert ledger.incumbent == (9, (0, 1, 2))
    assert (
        first.worker.limits[-1]
        == second.worker.limits[-1]
        == ledger.join(worker(1)).worker.limits[-1]
        == 9
    )


def test_work_in_transit_keeps_the_search_open_and_the_bound_true():
    ledger, donor, thief = opened(worker(1), worker(1))
    ledger.lease(donor)
    ledger.settle(donor, SliceReport(1, Solution(9, (0, 1, 2)), bound=4, busy=1))
    ledger.give(donor, bounded(5), emptied=False)
    ledger.settle(donor, SliceReport(1, None, bound=WORST, busy=0))
    assert (ledger.progress().bound, ledger.progress().closed) == (5, False)
    ledger.lease(thief)
    ledger.offer(Solution(8, (0, 2, 1)))
    assert (ledger.progress().bound, ledger.progress().closed) == (5, False)
    ledger.settle(thief, SliceReport(1, None, bound=WORST, busy=0))
    assert (ledger.progress().bound, ledger.progress().closed) == (8, True)


def test_a_donor_cannot_take_back_what_a_larger_worker_waits_for():
    ledger, small, large = opened(worker(1), worker(1000))
    work, leases = ledger.lease(small), {}

    def lease(record):
        leases[record] = ledger.lease(record)
        ledger.stop()

    waiting = threading.Thread(target=lease, args=(large,))
    waiting.start()
    while not ledger.largest_waiting():
        time.sleep(0.001)
    ledger.give(small, work, emptied=True)
    lease(small)
    waiting.join()
    assert (leases[small], len(leases[large])) == (None, 1)


def test_a_solution_that_beats_a_proved_bound_fails_the_search():
    ledger, record = opened(worker(1))
    ledger.lease(record)
    ledger.settle(record, SliceReport(1, None, bound=100, busy=1))
    ledger.offer(Solution(50, (0, 1, 2)))
    assert isinstance(ledger.failure, sc.VerificationError)


def test_history_stays_bounded_and_keeps_both_ends(monkeypatch):
    monkeypatch.setattr(status, "MAX_HISTORY", 10)
    (ledger,) = opened()
    for cost in range(100, 0, -1):
        ledger.offer(Solution(cost, (0, 1, 2)))
    assert len(ledger.history) <= 10
    assert (ledger.history[0][1], ledger.history[-1][1]) == (100, 1)
