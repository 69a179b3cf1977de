"""The gap of the flow shop's heuristic to the best known makespans, in percent.

python benchmarks/heuristics_flowshop.py 51-60 --processes 10
python benchmarks/heuristics_flowshop.py 51-60 --device gpu
python benchmarks/heuristics_flowshop.py 81-90 --seconds 30 --seeds 1 --threads 8
"""

import argparse
import functools
import itertools
import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor

from flowshop import BEST_KNOWN, numbers

import secateur as sc


def run(options, number, seed):
    """Solve an instance. Return the makespan, and the iterations of all walks."""
    result = sc.solve(
        sc.read(f"ta{number:03}"),
        sc.IteratedGreedy(walks=options.walks),
        device=options.device,
        threads=options.threads,
        time_limit=options.seconds,
        seed=seed,
    )
    return result.objective, sum(worker.iterations * worker.walks for worker in result.workers)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("instances", nargs="+", type=numbers, help="like 51-60")
    parser.add_argument("--seeds", type=int, default=3, help="runs of each instance")
    parser.add_argument("--seconds", type=float, default=15, help="of each run")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1, help="of each run")
    parser.add_argument("--walks", type=int)
    parser.add_argument("--processes", type=int, default=1, help="runs side by side")
    options = parser.parse_args()
    if options.processes > 1 and options.device != "cpu":
        parser.error("--processes needs --device cpu")
    instances, gaps = list(itertools.chain(*options.instances)), []
    runs = list(itertools.product(instances, range(options.seeds)))

    print(f"{'':<6} {'known':>6} {'gap':>6} {'iterations':>13}  makespans")
    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as pool:
        results = pool.map(functools.partial(run, options), *zip(*runs, strict=True))
        for number in instances:
            costs, iterations = zip(*itertools.islice(results, options.seeds), strict=True)
            known = BEST_KNOWN[number]
            gaps.append(100 * (statistics.mean(costs) / known - 1))
            line = f"ta{number:03}  {known:>6} {gaps[-1]:>6.3f}"
            print(line, f"{statistics.mean(iterations):>13,.0f} ", *costs, flush=True)
    print(f"{'mean':<13} {statistics.mean(gaps):>6.3f}")


if __name__ == "__main__":
    main()
