"""Measure what benchmarks/cluster_simulation.py charges. It needs no GPU.

    python benchmarks/cluster_costs.py donations  # on real trees: shares, sizes, the subtraction
    python benchmarks/cluster_costs.py dask       # processor time and latency of a call

For `donations`, one CPU thread steps a GPU's 100,000 explorers in turn, sharing as a GPU does.
It takes minutes. Sizes of subtrees are estimates: good on ta021, but far too low on ta056.
"""

import argparse
import copy
import pickle
import statistics
import time
from contextlib import closing

import numpy as np

import secateur as sc
from secateur.cluster.exact.load_balancer import LOT
from secateur.cluster.exact.messages import Demands, Order
from secateur.cluster.exact.subtraction import subtract
from secateur.cluster.transport.connecting import connect
from secateur.exact.forecasting.estimate import Estimator
from secateur.exact.kernels import layout, rounds, stealing
from secateur.exact.kernels.explorer import explore
from secateur.exact.packed_work import PackedWork
from secateur.exact.work import Work
from secateur.exact.workers.explorers import ExplorerWorker, source
from secateur.model.task import Task
from secateur.targets.cpu import Cpu
from secateur.targets.primitives import unpack

EXPLORERS = 100_000
CUTOFFS = {"ta021": 2297, "ta056": 3679}


def step_all(packed, arrays):
    data = unpack(packed)
    for index in range(len(arrays.explorers)):
        if arrays.explorers[index].top > arrays.explorers[index].bottom:
            explore(data, arrays, index, arrays.control[layout.STEPS])
        arrays.explorers[index].offer = stealing.offer(arrays, index)


def share_all(arrays, victims, thieves):
    for pair in range(len(victims)):
        stealing.donate(arrays, int(victims[pair]), int(thieves[pair]), 2)


def never(arrays, index):
    return False


class Emulated(ExplorerWorker):
    def __init__(self, task):
        index = np.dtype(np.int64)
        kernels = {step_all: ("data", "arrays"), share_all: ("arrays", index, index)}
        hooks = rounds.HOOKS | {"must_pause": never, "ran_dry": never}
        super().__init__(task, Cpu(), source(task, kernels, hooks), print)
        self._allocate(EXPLORERS, 0)

    def _run(self, seconds):
        self._control[layout.STEPS] = 8
        self._launch(self._kernels[step_all].bind(1, self._data, self._arrays))
        offers = self._arrays.explorers["offer"]
        idle = np.flatnonzero(~self._holds_work(self._arrays.explorers))
        victims = np.argsort(offers, kind="stable")[: len(idle)]
        victims = victims[offers[victims] != layout.NO_OFFER]
        self._kernels[share_all].bind(1, self._arrays, victims, idle)()


def donations(_):
    for name, cutoff in CUTOFFS.items():
        task = Task(sc.read(name))
        with closing(Emulated(task)) as gpu, closing(Estimator(task, print)) as estimator:
            gpu.tighten(cutoff)
            gpu.load(Work.whole(task.space))
            count = 1
            while gpu.explore(0, 3 + task.space.size // 8).busy < 0.9 * EXPLORERS:
                count += 1
            print(f"{name}: 90% of the explorers are busy after {count} rounds")
            for _ in range(40):
                gpu.explore(0, 3 + task.space.size // 8)

            def nodes(work, estimator=estimator, cutoff=cutoff):
                runs = range(40)
                parts = [work[run :: len(runs)] for run in runs]
                return sum(estimator.nodes_left(p, np.ones(len(p)), cutoff) for p in parts)

            base, given = gpu.copy(), []
            left = nodes(base.unpack())
            began = time.process_time()
            pickle.loads(pickle.dumps(base, 5))
            print(
                f"  snapshot: {base.nbytes / len(base):.0f} bytes a unit, {left:.3g} nodes, "
                f"{time.process_time() - began:.3f} s to pickle and unpickle"
            )
            for number in range(1, 9):
                donation = gpu.donate(LOT)
                given.append(donation)
                size = nodes(donation.unpack())
                began = time.process_time()
                rest = subtract(
                    base,
                    PackedWork.join(task.space, given),
                    lambda work, estimator=estimator, cutoff=cutoff: estimator.expand(work, cutoff),
                )
                assert rest.is_exact
                seconds = time.process_time() - began
                print(
                    f"  donation {number}: {size / left:.1%} of the nodes left, "
                    f"{given[-1].nbytes / len(donation):.0f} bytes a unit; "
                    f"subtracting all so far takes {seconds:.2f} s"
                )
                left -= size
                for _ in range(10):
                    left -= gpu.explore(0, 3 + task.space.size // 8).nodes
            units = [donation[at : at + 1] for at in range(0, len(donation), 8)]
            sizes = [estimator.nodes_left(unit, np.ones(1), cutoff) for unit in units]
            print(
                f"  a donation's units: standard deviation {np.std(sizes) / np.mean(sizes):.1f} "
                f"times the mean, and {np.std(np.log1p(sizes)):.1f} for the logarithms"
            )


def dask(_):
    """Time calls. They go straight to a worker, so the scheduler has no part in them."""
    with connect("local:1", 1) as dask_workers:
        (member,) = dask_workers.members()
        order = Order(1, 0, 0, 0, Demands())
        for payload, count in ((order, 1000), (bytes(16 << 20), 10)):
            seconds, began = [], time.process_time()
            for _ in range(count):
                sent = time.perf_counter()
                dask_workers.call(member, copy.copy, payload).result()
                seconds.append(time.perf_counter() - sent)
            print(
                f"{len(pickle.dumps(payload)):,} bytes each way: "
                f"{(time.process_time() - began) / count * 1e3:.2f} ms of this process a call, "
                f"round trip {statistics.median(seconds) * 1e3:.2f} ms"
            )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["donations", "dask"])
    options = parser.parse_args()
    globals()[options.what](options)


if __name__ == "__main__":
    main()
