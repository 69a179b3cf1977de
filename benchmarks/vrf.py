"""Check the schedules in vrf_schedules.csv, and prove again that they are optimal.

    python benchmarks/vrf.py FOLDER [NAME ...] [--device gpu] [--check]

FOLDER holds the flow shops of Vallada, Ruiz and Framinan (2015), as NAME_Gap.txt. The schedules are
those that secateur found, with jobs counted from 1. Each came from this command, with a cutoff one
above the makespan in table v9:

    secateur solve FOLDER/VFR30_20_5_Gap.txt --method exact --device gpu --cutoff 2673
"""

import argparse
import csv
from pathlib import Path

import secateur as sc


def makespan(times, jobs):
    """Work out a schedule's makespan with none of the solver's code."""
    ends = [0] * len(times[0])
    for job in jobs:
        for machine, time in enumerate(times[job - 1]):
            ends[machine] = max(ends[machine], ends[machine - 1] if machine else 0) + time
    return ends[-1]


def check(row, options):
    name, optimum = row["instance"], int(row["makespan"])
    problem = sc.read(options.folder / f"{name}_Gap.txt")
    times, jobs = problem.data.times.tolist(), [int(job) for job in row["jobs"].split()]
    if sorted(jobs) != list(range(1, len(times) + 1)) or makespan(times, jobs) != optimum:
        raise SystemExit(f"{name}: the schedule does not have the makespan {optimum}")
    if options.check:
        return f"{name}: the schedule has the makespan {optimum}"
    result = sc.solve(problem, "exact", cutoff=optimum + 1, device=options.device)
    if (result.status, result.objective) != ("optimal", optimum):
        raise SystemExit(f"{name}: expected the optimum {optimum}, but got\n{result}")
    return (
        f"{name}: {optimum} is optimal, by {result.nodes:,} nodes in {result.search_seconds:.1f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="by default, all")
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--check", action="store_true", help="check the schedules, with no proof")
    options = parser.parse_args()
    with Path(__file__).with_name("vrf_schedules.csv").open() as file:
        rows = {row["instance"]: row for row in csv.DictReader(file)}
    if unknown := set(options.names) - set(rows):
        parser.error(f"there is no schedule for {', '.join(sorted(unknown))}")
    for name in options.names or rows:
        print(check(rows[name], options), flush=True)


if __name__ == "__main__":
    main()
