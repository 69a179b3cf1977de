"""The study of Llanes and others: Ant System on unequal devices, under each policy in one budget.

    python benchmarks/policies.py FOLDER [--device gpu,cpu] [--seconds 2] [--seeds 5]

FOLDER holds the instances and `optima.csv`. A first run finds the iterations that the slowest
device does in so many seconds. Every policy is then asked for that many.
"""

import argparse
import csv
from pathlib import Path
from statistics import mean

import secateur as sc

INSTANCES = "d198", "a280", "lin318", "pcb442", "rat783", "pr1002"
POLICIES = "equal", "deep-search", "deep-search-restart", "save-energy"


def describe(results, optimum):
    """Format the means over the seeds, and the largest idle share of any worker in any run."""
    if min(result.objective for result in results) < optimum:
        raise SystemExit(f"a result beats the published optimum {optimum}")
    fastest = [max(result.workers, key=lambda worker: worker.speed) for result in results]
    idle = max(w.idle_seconds / result.search_seconds for result in results for w in result.workers)
    joules = [result.energy["joules"] for result in results]
    gaps = [100 * (result.objective / optimum - 1) for result in results]
    return (
        f"gap {mean(gaps):5.2f}% ({min(gaps):.2f} to {max(gaps):.2f})  "
        f"{mean(result.search_seconds for result in results):.2f} s  "
        f"{'unavailable' if None in joules else format(mean(joules), '4.0f') + ' J'}  "
        f"idle {idle:5.1%}  {fastest[0].device}: "
        f"{mean(worker.iterations for worker in fastest):,.0f} iterations, "
        f"{mean(worker.restarts for worker in fastest):.0f} restarts"
        + f", clock {fastest[0].suggested_clock_mhz} MHz"
        * bool(fastest[0].suggested_clock_mhz)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--instances", nargs="+", default=INSTANCES)
    parser.add_argument("--method", default="ant-system")
    parser.add_argument("--device", default="gpu,cpu")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    with open(options.folder / "optima.csv") as file:
        rows = {row["instance"]: row for row in csv.DictReader(file)}
    where = {"method": options.method, "device": options.device, "threads": options.threads}
    for name in options.instances:
        problem = sc.read(options.folder / rows[name]["file"])
        trial = sc.solve(problem, time_limit=options.seconds / 2, **where)
        iterations = max(1, round(options.seconds * min(w.speed for w in trial.workers)))
        print(f"{name}: {iterations:,} iterations", flush=True)
        for policy in POLICIES if options.seeds else ():
            results = [
                sc.solve(problem, iterations=iterations, policy=policy, seed=seed, **where)
                for seed in range(options.seeds)
            ]
            print(f"  {policy:<20}{describe(results, int(rows[name]['best_known']))}", flush=True)


if __name__ == "__main__":
    main()
