"""Dask workers on this machine against the same devices used directly, on proofs under a cutoff.

    python benchmarks/cluster.py threads   # two workers of one thread, against two threads
    python benchmarks/cluster.py gpu       # one worker with the GPU, against the GPU

It fails if the trees differ.
"""

import argparse
import statistics

from flowshop import OPTIMA

import secateur as sc

# The instance, the options without a cluster, and those with one.
CASES = {
    "threads": (23, {"device": "cpu", "threads": 2}, {"threads": 1, "cluster": "local:2"}),
    "gpu": (56, {"device": "gpu:0"}, {"cluster": "local:1"}),
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--instance", type=int, help="the number of one of Taillard's")
    parser.add_argument("--repeat", type=int, default=1, help="report the median of so many runs")
    options = parser.parse_args()
    number, local, remote = CASES[options.case]
    number = options.instance or number
    problem, cutoff = sc.read(f"ta{number:03}"), OPTIMA[number]
    sc.solve(problem, "exact", cutoff=cutoff, time_limit=0, **local)  # compiles

    seconds, trees = {"local": [], "cluster": []}, set()
    for _ in range(options.repeat):
        for name, where in (("local", local), ("cluster", local | remote)):
            result = sc.solve(problem, "exact", cutoff=cutoff, **where)
            trees.add((result.status, result.nodes))
            seconds[name].append(result.search_seconds)
            line = (
                f"ta{number:03} {name:<8} {result.nodes:>17,} nodes {result.search_seconds:8.2f} s"
            )
            print(line, flush=True)
    if trees != {("cutoff", result.nodes)}:
        raise SystemExit(f"the trees differ: {trees}")
    ratio = statistics.median(seconds["local"]) / statistics.median(seconds["cluster"])
    print(f"the cluster has {ratio:.1%} of the local speed")


if __name__ == "__main__":
    main()
