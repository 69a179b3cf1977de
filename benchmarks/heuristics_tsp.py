"""The TSP's heuristic on one thread: gaps to the optimum, the bound, and peak memory.

python benchmarks/heuristics_tsp.py pr1002 --seconds 10
python benchmarks/heuristics_tsp.py usa13509 --seconds 20 --lkh PYTHON
python benchmarks/heuristics_tsp.py 100000 --seeds 1

A number stands for so many uniform points in a square. Their gap is to the bound. Reading an
instance and bounding it are taken off the seconds, and compiling is not. PYTHON is an interpreter
that has the package elkai, and with it LKH, whose seconds begin after its candidates are chosen.
"""

import argparse
import csv
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import secateur as sc

LKH = """
import sys
from elkai import _elkai
settings = "RUNS = 1\\nCANDIDATE_SET_TYPE = POPMUSIC\\nINITIAL_PERIOD = 100\\n"
settings += f"TIME_LIMIT = {sys.argv[1]}\\nPROBLEM_FILE = :stdin:\\n"
print(*_elkai.solve_problem(settings, sys.stdin.read()))
"""


def load(name, data):
    """Return the problem, and its optimum and its file if it has those."""
    if name.isdigit():
        return sc.tsp(points=np.random.default_rng(0).random((int(name), 2))), None, None
    with open(data / "optima.csv") as file:
        row = {row["instance"]: row for row in csv.DictReader(file)}[name]
    return sc.read(data / row["file"]), int(row["best_known"]), data / row["file"]


def by_lkh(problem, path, options):
    """Return the length of LKH's tour, and the seconds that it took."""
    began, command = time.perf_counter(), [options.lkh, "-c", LKH, str(options.seconds)]
    run = subprocess.run(
        command, input=path.read_text(), capture_output=True, text=True, check=True
    )
    tour = [int(city) - 1 for city in run.stdout.splitlines()[-1].split()]
    first = tour.index(0)
    return problem.evaluate(tour[first:] + tour[:first]), time.perf_counter() - began


def measure(name, options):
    began = time.perf_counter()
    problem, optimum, path = load(name, options.data)
    problem.overall_bound(problem.data)
    set_up = time.perf_counter() - began
    print(f"{name}: read and bounded in {set_up:.1f} s", flush=True)
    seconds = max(options.seconds - set_up, options.seconds / 10)
    gaps = []
    for seed in range(options.seeds):
        result = sc.solve(problem, "ils", threads=1, time_limit=seconds, seed=seed)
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
    if options.lkh and path:
        cost, spent = by_lkh(problem, path, options)
        print(f"  LKH: {cost}, gap {100 * (cost / optimum - 1):.3f}%, {spent:.1f} s in all")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--cold", action="store_true", help="start with an empty cache")
    parser.add_argument("--lkh", metavar="PYTHON", help="run LKH too, in this interpreter")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    options = parser.parse_args()
    os.environ.setdefault("SECATEUR_COMPILE", "exact")
    with tempfile.TemporaryDirectory() as folder:
        if options.cold:
            os.environ["SECATEUR_CACHE"] = folder
        for name in options.instances:
            measure(name, options)


if __name__ == "__main__":
    main()
