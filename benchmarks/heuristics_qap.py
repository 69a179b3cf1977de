"""Tabu search on QAPLIB instances: the gap to the best known cost, and iterations a second.

python benchmarks/heuristics_qap.py DATA tai50a --seconds 8
python benchmarks/heuristics_qap.py DATA tai100a --seconds 30 --device gpu

DATA is a folder with optima.csv and the files that it lists.
"""

import argparse
import csv
import statistics
from pathlib import Path

import secateur as sc


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("instances", nargs="+")
    parser.add_argument("--seconds", type=float, default=8)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--walks", type=int)
    parser.add_argument("--gap", type=float, help="in percent; end a run once it is reached")
    options = parser.parse_args()
    with open(options.data / "optima.csv") as file:
        rows = {row["instance"]: row for row in csv.DictReader(file) if row["problem"] == "qap"}
    if unknown := set(options.instances) - set(rows):
        parser.error(f"optima.csv has no QAP called {', '.join(sorted(unknown))}")

    for name in options.instances:
        problem, best = sc.read(options.data / rows[name]["file"]), int(rows[name]["best_known"])
        gaps, rates, seconds = [], [], []
        for seed in range(options.seeds):
            result = sc.solve(
                problem,
                sc.Tabu(walks=options.walks),
                device=options.device,
                threads=options.threads,
                time_limit=options.seconds,
                target=None if options.gap is None else best * (1 + options.gap / 100),
                seed=seed,
            )
            seconds.append(result.search_seconds)
            gaps.append(100 * (result.objective - best) / max(1, best))
            rates.append(
                sum(w.iterations * w.walks for w in result.workers) / result.search_seconds
            )
        each = ", ".join(f"{gap:.2f}" for gap in gaps)
        walks = sum(share.walks for share in result.workers)
        print(
            f"{name}: {statistics.mean(gaps):.2f}% above the best known ({each}) "
            f"within {max(seconds):.1f} s; "
            f"{statistics.mean(rates):,.0f} iterations a second; walks: {walks:,}",
            flush=True,
        )


if __name__ == "__main__":
    main()
