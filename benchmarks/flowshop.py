"""Flow-shop benchmarks. Each prints a table, and fails if a result is not the known one.

    python benchmarks/flowshop.py proof 21-30 --device gpu
    python benchmarks/flowshop.py proof 21-30 56 --device gpu --cuda
    python benchmarks/flowshop.py proof 28-30 --device cpu --threads 1 --pbb path/to/bb
    python benchmarks/flowshop.py find 21-30 56 --device gpu
    python benchmarks/flowshop.py find 21-30 56 --device gpu --method bound
    python benchmarks/flowshop.py scratch 56 --device gpu --method auto --repeat 3
    python benchmarks/flowshop.py scratch 1-20 --device cpu
    python benchmarks/flowshop.py scratch 1-120 --threads 2 --time-limit 10

`proof` sets the cutoff at the optimum, `find` one above it, and `scratch` gives none. With a
time limit, `scratch` counts the instances that are proved.

`--cuda` needs nvcc. It also fails if flowshop.cu searches another number of nodes. A ratio is the
peer's seconds over ours: our share of its speed.
"""

import argparse
import math
import re
import statistics
import subprocess
import tempfile
import time

from explorers import run_in_cuda

import secateur as sc
from secateur.exact.deepening import rehearsal
from secateur.model.task import Task
from secateur.problems.flowshop import pairs

# Taillard's list, as completed by J. Gmys (2022).
# fmt: off
OPTIMA = dict(enumerate([
    1278, 1359, 1081, 1293, 1235, 1195, 1234, 1206, 1230, 1108,
    1582, 1659, 1496, 1377, 1419, 1397, 1484, 1538, 1593, 1591,
    2297, 2099, 2326, 2223, 2291, 2226, 2273, 2200, 2237, 2178,
], 1)) | {56: 3679}
# As continued by J. Gmys and O. Brunner.
BEST_KNOWN = OPTIMA | dict(enumerate([
    2724, 2834, 2621, 2751, 2863, 2829, 2725, 2683, 2552, 2782,
    2991, 2867, 2839, 3063, 2976, 3006, 3093, 3037, 2897, 3065,
    3846, 3699, 3640, 3719, 3610, 3679, 3704, 3691, 3741, 3755,
    5493, 5268, 5175, 5014, 5250, 5135, 5246, 5094, 5448, 5322,
    5770, 5349, 5676, 5781, 5467, 5303, 5595, 5617, 5871, 5845,
    6171, 6183, 6252, 6254, 6277, 6329, 6221, 6357, 6246, 6404,
    10862, 10480, 10922, 10889, 10524, 10329, 10854, 10730, 10438, 10675,
    11158, 11160, 11281, 11275, 11259, 11176, 11337, 11301, 11146, 11284,
    26040, 26500, 26371, 26456, 26334, 26469, 26389, 26560, 26005, 26457,
], 31))
# fmt: on


def numbers(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def run_secateur(number, seed, options):
    """Return the nodes, the seconds of search, and the seconds of the whole call."""
    optimum = OPTIMA[number]
    cutoff = {"proof": optimum, "find": optimum + 1, "scratch": None}[options.mode]
    problem = sc.read(f"ta{number:03}", bound=options.bound)
    where = {"device": options.device, "threads": options.threads}
    sc.solve(problem, "exact", cutoff=cutoff, time_limit=0, **where)  # compiles
    began = time.perf_counter()
    result = sc.solve(problem, options.method, cutoff=cutoff, seed=seed, **where)
    expected = ("cutoff", None) if options.mode == "proof" else ("optimal", optimum)
    if (result.status, result.objective) != expected:
        raise SystemExit(f"ta{number:03}: expected {expected}, but got\n{result}")
    return result.nodes, result.search_seconds, time.perf_counter() - began


def count_proofs(options):
    instances, proved = [number for group in options.instances for number in group], 0
    where = {"device": options.device, "threads": options.threads}
    for number in instances:
        problem, known = sc.read(f"ta{number:03}", bound=options.bound), BEST_KNOWN[number]
        result = sc.solve(problem, options.method, time_limit=options.time_limit, **where)
        if result.bound > known or (result.status == "optimal" and result.objective != known):
            raise SystemExit(f"ta{number:03}: the best known is {known}, but got\n{result}")
        proved += result.status == "optimal"
        line = f"ta{number:03} {result.status:<8} {result.objective - known:>+5}"
        print(f"{line} {result.nodes:>15,} nodes {result.search_seconds:>7.3f} s", flush=True)
    print(f"{proved} of {len(instances)} are proved")


def run_pbb(number, options):
    """Return pbb's own count of nodes and seconds, with the same bound and branching."""
    command = [options.pbb, "-z", f"p=fsp,i=ta{number},o={OPTIMA[number]}"]
    command += ["--bound", "0", "--branch", "2", "-t", str(options.threads)]
    with tempfile.TemporaryDirectory() as folder:  # it leaves a log where it runs
        output = subprocess.check_output(command, cwd=folder, text=True)
    nodes, seconds = (
        re.search(rf"{key}\s*:\s*([\d.]+)", output)[1] for key in ("BRANCHED", "Walltime")
    )
    return int(nodes), float(seconds)


def run_cuda(problem, cutoff, options):
    """Return the schedules below the cutoff, the nodes and the median seconds of `flowshop.cu`."""
    shop, task, chosen, dial = problem.data, Task(problem), [], 0
    jobs, machines = shop.times.shape
    if rehearsal.is_worth_tuning(task):
        dial = rehearsal.rehearse(task, cutoff, math.inf, print, bool)
    if options.bound == "auto" and pairs.pay(shop):
        places = pairs.prepare(shop).pair_places // 2
        chosen = [(k, machines - 1 - mirror) for k, _, mirror in places]
    given = "\n".join(" ".join(map(str, row)) for row in [[cutoff], *shop.times, *chosen])
    sizes = {"JOBS": jobs, "MACHINES": machines, "PAIRS": len(chosen), "DIAL": dial}
    schedules, nodes, times = run_in_cuda("flowshop", sizes, options.repeat, given)
    return schedules, nodes, statistics.median(times)


def check_tree(name, ours, theirs, schedules):
    """Check that, with the cutoff at the optimum, runs have the same nodes and find nothing."""
    if schedules:
        raise SystemExit(f"{name}: flowshop.cu finds {schedules} schedules below the optimum")
    if ours != {theirs}:
        raise SystemExit(f"{name}: the trees differ: {ours} nodes, and {theirs} in flowshop.cu")


def show(name, nodes, search, call, *peer):
    line = f"{name:<6} {nodes:>17,.0f} {search:>9.3f} {call:>8.3f} {nodes / search / 1e6:>10.1f}"
    if peer:
        line += f" {peer[0]:>17,.0f} {peer[1]:>9.3f} {peer[1] / search:>6.2f}"
    print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("mode", choices=["proof", "find", "scratch"])
    parser.add_argument("instances", nargs="+", type=numbers, help="like 21-30")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--bound", default="auto")
    parser.add_argument("--method", choices=["exact", "bound", "auto"], default="exact")
    parser.add_argument("--repeat", type=int, default=1, help="report the median of so many seeds")
    peers = parser.add_mutually_exclusive_group()
    peers.add_argument("--pbb", help="the absolute path of pbb's multi-core program")
    peers.add_argument("--cuda", action="store_true", help="also run the same search in CUDA C")
    parser.add_argument("--time-limit", type=float, help="for each instance, in the mode scratch")
    options = parser.parse_args()
    if options.cuda and (options.mode != "proof" or options.bound not in ("auto", "one-machine")):
        parser.error("--cuda needs the mode proof, and the bound auto or one-machine")
    if (options.cuda or options.pbb) and options.method != "exact":
        parser.error("a peer needs the method exact")
    if options.time_limit is not None:
        if options.mode != "scratch":
            parser.error("--time-limit needs the mode scratch")
        count_proofs(options)
        return
    if options.pbb and (options.mode != "proof" or options.threads is None):
        parser.error("--pbb needs the mode proof and --threads")

    other = "pbb" if options.pbb else "CUDA C" if options.cuda else ""
    peer = f" {other + ' nodes':>17} {other + ' s':>9} {'ratio':>6}" if other else ""
    print(f"{'':<6} {'nodes':>17} {'search s':>9} {'call s':>8} {'M nodes/s':>10}{peer}")
    rows = []
    for number in (number for group in options.instances for number in group):
        runs = [
            run_secateur(number, seed, options) + (run_pbb(number, options) if options.pbb else ())
            for seed in range(options.repeat)
        ]
        rows.append([statistics.median(column) for column in zip(*runs, strict=True)])
        name = f"ta{number:03}"
        if options.cuda:
            schedules, nodes, seconds = run_cuda(sc.read(name), OPTIMA[number], options)
            show(name, *rows[-1], nodes, seconds)
            check_tree(name, {run[0] for run in runs}, nodes, schedules)
            rows[-1] += [nodes, seconds]
        else:
            show(name, *rows[-1])
    show("all", *map(sum, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
