"""Time 10,000 tabu iterations on the permuted perceptron problem, and recover secrets.

python benchmarks/perceptron.py                       # the whole table; needs a GPU and nvcc
python benchmarks/perceptron.py --sizes 201x217 --flips 2 3 --on gpu cuda
python benchmarks/perceptron.py --secrets 10 --on gpu

The sizes are those of the ParadisEO-MO-GPU paper. `cpu` is one core, and `cuda` is perceptron.cu.
A time with a * is extrapolated from 100 iterations.
"""

import argparse
import dataclasses
import itertools
import math
import multiprocessing
import statistics
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import secateur as sc
from secateur.heuristics.methods import tabu
from secateur.problems.perceptron.model import generate

SIZES = ["73x73", "81x81", "101x117", "121x137", "151x167", "171x187", "201x217"]
ITERATIONS, FEW_ITERATIONS = 10_000, 100
SLOW = 10_000  # moves, from which on a core does only a few iterations
CORES_AT_ONCE = 4  # few enough that each has its core's full speed


def shape(size):
    m, n = size.split("x")
    return int(m), int(n)


def search(size, flips, device, iterations, seed=0):
    """Run tabu search without the problem's bound, so that cost 0 does not end it."""
    problem = dataclasses.replace(sc.perceptron(*shape(size)), overall_bound=None)
    parallel = "iteration" if device == "gpu" else "algorithm"
    method = sc.Tabu(neighbourhood=f"{flips}-flip", parallel=parallel, walks=1)
    device = "gpu:0" if device == "gpu" else device
    result = sc.solve(problem, method, device=device, threads=1, iterations=iterations, seed=seed)
    assert result.iterations == iterations
    return result


def prepare(size, flips, device, folder):
    """Compile the search for one device, before anything is timed."""
    if device != "cuda":
        search(size, flips, device, 1)
        return
    m, n = shape(size)
    options = ["-O3", "-arch=native", f"-DM={m}", f"-DN={n}", f"-DFLIPS={flips}"]
    source = Path(__file__).with_suffix(".cu")
    subprocess.run(["nvcc", *options, source, "-o", f"{folder}/{size}-{flips}"], check=True)


def on_cpu(size, flips):
    """Return the seconds on one core, and a star if they are extrapolated."""
    is_slow = math.comb(shape(size)[1], flips) >= SLOW
    iterations = FEW_ITERATIONS if is_slow else ITERATIONS
    seconds = search(size, flips, "cpu", iterations).search_seconds
    return seconds * ITERATIONS / iterations, "*" * is_slow


def on_gpu(size, flips, repeats):
    """Return the mean seconds and the mean cost on the GPU."""
    results = [search(size, flips, "gpu", ITERATIONS, seed) for seed in range(repeats)]
    seconds, costs = zip(*((r.search_seconds, r.objective) for r in results), strict=True)
    return statistics.mean(seconds), statistics.mean(costs)


def in_cuda(size, flips, folder):
    """Run perceptron.cu. Return the seconds and the cost, checked against the solution."""
    problem, (matrix, secret) = sc.perceptron(*shape(size)), generate(*shape(size), 0)
    settings = tabu.method_kernels(sc.Tabu(neighbourhood=f"{flips}-flip"), problem.space).settings
    arguments = map(str, (ITERATIONS, settings["shortest"], settings["longest"]))
    instance = " ".join(map(str, [*matrix.flat, *sorted(matrix @ secret)]))
    output = subprocess.check_output(
        [f"{folder}/{size}-{flips}", *arguments], input=instance, text=True
    )
    cost, seconds, *bits = output.split()
    if problem.evaluate(list(map(int, bits))) != int(cost):
        raise SystemExit(f"perceptron.cu has a wrong cost for {size} with {flips} flips")
    return float(seconds), int(cost)


def table(sizes, orders, devices, repeats, folder):
    cells = list(itertools.product(sizes, orders))
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(mp_context=context) as pool:
        for job in [pool.submit(prepare, *cell, on, folder) for on in devices for cell in cells]:
            job.result()
    with ProcessPoolExecutor(CORES_AT_ONCE, context) as pool:
        slowest_first = sorted(cells, key=lambda cell: -math.comb(shape(cell[0])[1], cell[1]))
        cores = {cell: pool.submit(on_cpu, *cell) for cell in slowest_first if "cpu" in devices}
        gpu = {cell: on_gpu(*cell, repeats) for cell in cells if "gpu" in devices}
        cuda = {cell: in_cuda(*cell, folder) for cell in cells if "cuda" in devices}
    for flips, size in itertools.product(orders, sizes):
        cell, line = (size, flips), f"{flips}-flip {size:>8}"
        if cores:
            line += "   cpu {:9.3f} s{:1}".format(*cores[cell].result())
        for name, times in ("gpu", gpu), ("cuda", cuda):
            line += "   {} {:6.3f} s, cost {:3.0f}".format(name, *times[cell]) if times else ""
        if gpu and cuda:
            line += f"   {cuda[cell][0] / gpu[cell][0]:4.0%} of its speed"
        print(line, flush=True)


def secrets(count, device, seconds):
    """Try to recover the secrets of 73 x 73 instances with the problem's own heuristic."""
    for seed in range(count):
        problem, secret = sc.perceptron(73, 73, seed=seed), generate(73, 73, seed)[1]
        threads = 1 if device == "cpu" else None
        result = sc.solve(problem, "tabu", device=device, threads=threads, time_limit=seconds)
        wrong = (result.solution != (secret > 0)).sum()
        found = f"{wrong} bits from the secret" if wrong else "the secret"
        print(
            f"instance {seed} on {device}: cost {result.objective}, {found}, "
            f"{result.search_seconds:.2f} s",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=SIZES)
    parser.add_argument("--flips", nargs="+", type=int, choices=(1, 2, 3), default=[1, 2, 3])
    devices = ["gpu", "cpu", "cuda"]
    parser.add_argument("--on", nargs="+", choices=devices, default=devices)
    parser.add_argument("--repeats", type=int, default=3, help="seeds on the GPU")
    parser.add_argument("--secrets", type=int, help="instead, solve so many instances of 73x73")
    parser.add_argument("--time-limit", type=float, default=5, help="for each of those")
    options = parser.parse_args()
    if options.secrets:
        for device in [device for device in options.on if device != "cuda"]:
            secrets(options.secrets, device, options.time_limit)
        return
    with tempfile.TemporaryDirectory() as folder:
        table(options.sizes, options.flips, options.on, options.repeats, folder)


if __name__ == "__main__":
    main()
