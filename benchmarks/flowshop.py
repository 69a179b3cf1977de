"""Flow-shop benchmarks. Each prints a table, and fails if a result is not the known one.

    python benchmarks/flowshop.py proof 21-30 --device gpu
    python benchmarks/flowshop.py proof 28-30 --device cpu --threads 1 --pbb path/to/bb
    python benchmarks/flowshop.py find 21-30 56 --device gpu
    python benchmarks/flowshop.py scratch 1-20 --device cpu

`proof` sets the cutoff at the optimum, `find` one above it, and `scratch` gives none.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
import time

import secateur as sc

# Taillard's list, as completed by J. Gmys (2022).
# fmt: off
OPTIMA = dict(enumerate([
    1278, 1359, 1081, 1293, 1235, 1195, 1234, 1206, 1230, 1108,
    1582, 1659, 1496, 1377, 1419, 1397, 1484, 1538, 1593, 1591,
    2297, 2099, 2326, 2223, 2291, 2226, 2273, 2200, 2237, 2178,
], 1)) | {56: 3679}
# fmt: on


def numbers(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def run_secateur(number, options):
    """Nodes, seconds of search, and seconds of the whole call."""
    optimum = OPTIMA[number]
    cutoff = {"proof": optimum, "find": optimum + 1, "scratch": None}[options.mode]
    problem = sc.read(f"ta{number:03}", bound=options.bound)
    where = {"device": options.device, "threads": options.threads}
    sc.solve(problem, "exact", cutoff=cutoff, time_limit=0, **where)  # compiles
    began = time.perf_counter()
    result = sc.solve(problem, "exact", cutoff=cutoff, **where)
    expected = ("cutoff", None) if options.mode == "proof" else ("optimal", optimum)
    if (result.status, result.objective) != expected:
        raise SystemExit(f"ta{number:03}: expected {expected}, but got\n{result}")
    return result.nodes, result.search_seconds, time.perf_counter() - began


def run_pbb(number, options):
    """Nodes and seconds, by pbb's own count and clock, with the same bound and branching."""
    command = [options.pbb, "-z", f"p=fsp,i=ta{number},o={OPTIMA[number]}"]
    command += ["--bound", "0", "--branch", "2", "-t", str(options.threads)]
    with tempfile.TemporaryDirectory() as folder:  # it leaves a log where it runs
        output = subprocess.check_output(command, cwd=folder, text=True)
    nodes, seconds = (
        re.search(rf"{key}\s*:\s*([\d.]+)", output)[1] for key in ("BRANCHED", "Walltime")
    )
    return int(nodes), float(seconds)


def show(name, nodes, search, call, *peer):
    line = f"{name:<6} {nodes:>17,.0f} {search:>9.3f} {call:>8.3f} {nodes / search / 1e6:>10.1f}"
    if peer:
        line += f" {peer[0]:>13,.0f} {peer[1]:>8.2f} {peer[1] / search:>6.1f}"
    print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("mode", choices=["proof", "find", "scratch"])
    parser.add_argument("instances", nargs="+", type=numbers, help="like 21-30")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--bound", default="one-machine")
    parser.add_argument("--repeat", type=int, default=1, help="report the median of so many runs")
    parser.add_argument("--pbb", help="the absolute path of pbb's multi-core program")
    options = parser.parse_args()
    if options.pbb and (options.mode != "proof" or options.threads is None):
        parser.error("--pbb needs the mode proof and --threads")

    peer = f" {'pbb nodes':>13} {'pbb s':>8} {'ratio':>6}" if options.pbb else ""
    print(f"{'':<6} {'nodes':>17} {'search s':>9} {'call s':>8} {'M nodes/s':>10}{peer}")
    rows = []
    for number in (number for group in options.instances for number in group):
        runs = [
            run_secateur(number, options) + (run_pbb(number, options) if options.pbb else ())
            for _ in range(options.repeat)
        ]
        rows.append([statistics.median(column) for column in zip(*runs, strict=True)])
        show(f"ta{number:03}", *rows[-1])
    show("all", *map(sum, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
