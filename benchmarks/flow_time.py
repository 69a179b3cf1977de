"""Solves Taillard's shops for the total flow time, from nothing and by `auto`.

    python benchmarks/flow_time.py TABLE 1 10 --threads 2
    python benchmarks/flow_time.py TABLE 11 20 --device gpu
    python benchmarks/flow_time.py TABLE 31 60 --threads 1

TABLE is a CSV file with the columns `instance` and `upper`, the best known flow time.
"""

import argparse
import csv
import statistics
from pathlib import Path

import secateur as sc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--device", default="cpu")
    options, gaps = parser.parse_args(), []
    rows = csv.DictReader(options.table.read_text().splitlines())
    known = {row["instance"]: int(row["upper"]) for row in rows}
    hardware = {"device": options.device, "threads": options.threads}
    for name in map("ta{:03}".format, range(options.first, options.last + 1)):
        result = sc.solve(
            sc.read(name, objective="flow-time"), time_limit=options.seconds, **hardware
        )
        assert result.bound is None or result.bound <= known[name], f"{name}: the bound is wrong"
        gaps.append(result.objective / known[name] - 1)
        found = f"{result.objective:>7} {gaps[-1]:7.3%} {result.status:9}"
        print(name, found, f"{result.search_seconds:5.2f} s {result.nodes:>12,} nodes", flush=True)
    print(f"above the best known: {statistics.mean(gaps):.3%} on average, {max(gaps):.3%} at most")


if __name__ == "__main__":
    main()
