"""Solve public instances from nothing, and fail if a result contradicts the published value.

    python benchmarks/published.py FOLDER 'nug1[257]|knapPI_2' [--device gpu] [--time-limit 60]

FOLDER holds the instances and `optima.csv`, with the columns file, instance, problem, best_known
and proved.
"""

import argparse
import csv
import re
from pathlib import Path

import secateur as sc


def contradicts(result, known, is_optimum, sign):
    slack = 1e-9 * abs(known) if result.tolerance else 0
    beats_optimum = is_optimum and sign * (result.objective - known) < -slack
    return beats_optimum or sign * (result.bound - known) > slack


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pattern", help="a regular expression for the start of the names")
    parser.add_argument("--optima", default="optima.csv", help="another such file in the folder")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--time-limit", type=float, default=60)
    options = parser.parse_args()
    with open(options.folder / options.optima) as file:
        rows = [row for row in csv.DictReader(file) if re.match(options.pattern, row["instance"])]
    for row in rows:
        path = options.folder / row["file"]
        holds_several = sum(other["file"] == row["file"] for other in rows) > 1
        problem = sc.read(f"{path}:{row['instance']}" if holds_several else path)
        where = {"device": options.device, "threads": options.threads}
        result = sc.solve(problem, time_limit=options.time_limit, **where)
        print(
            f"{row['instance']:<22} {result.status:<9} {result.objective:>12} {result.bound:>12} "
            f"{result.nodes:>15,} nodes {result.search_seconds:>7.2f} s",
            flush=True,
        )
        known, sign = float(row["best_known"]), -1 if problem.maximize else 1
        if contradicts(result, known, row["proved"] == "yes", sign):
            raise SystemExit(f"this contradicts the published {row['best_known']}")


if __name__ == "__main__":
    main()
