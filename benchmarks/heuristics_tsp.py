"""The TSP's heuristic on one thread: gaps to the optimum, the bound, and peak memory.

python benchmarks/heuristics_tsp.py pr1002 --seconds 10
python benchmarks/heuristics_tsp.py usa13509 --seconds 60 --cold
python benchmarks/heuristics_tsp.py 100000 --seeds 1

A number stands for so many uniform points in a square. Their gap is to the bound.
"""

import argparse
import csv
import os
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import secateur as sc


def load(name, data):
    """Return the problem, and its optimum if that is known."""
    if name.isdigit():
        return sc.tsp(points=np.random.default_rng(0).random((int(name), 2))), None
    with open(data / "optima.csv") as file:
        row = {row["instance"]: row for row in csv.DictReader(file)}[name]
    return sc.read(data / row["file"]), int(row["best_known"])


def measure(name, options):
    began = time.perf_counter()
    problem, optimum = load(name, options.data)
    print(f"{name}: read in {time.perf_counter() - began:.1f} s", flush=True)
    gaps = []
    for seed in range(options.seeds):
        result = sc.solve(problem, "ils", threads=1, time_limit=options.seconds, seed=seed)
        if optimum is not None and not result.bound <= optimum <= result.objective:
            raise SystemExit(f"{optimum} is not between {result.bound} and {result.objective}")
        gaps.append(100 * (result.objective / (optimum or result.bound) - 1))
        print(
            f"  seed {seed}: {result.objective:.10g}, gap {gaps[-1]:.3f}%, "
            f"bound {result.bound:.10g}, {result.compile_seconds:.1f} s to bound and compile, "
            f"{result.search_seconds:.1f} s to search",
            flush=True,
        )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak /= 2**20 if sys.platform == "darwin" else 2**10
    print(f"  mean gap {statistics.mean(gaps):.3f}%, peak memory so far {peak:.0f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--cold", action="store_true", help="start with an empty cache")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.cold:
            os.environ["SECATEUR_CACHE"] = folder
        for name in options.instances:
            measure(name, options)


if __name__ == "__main__":
    main()
