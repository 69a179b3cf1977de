"""Ant colonies: the time of an iteration without local search, and gaps with it.

python benchmarks/colonies.py speed --device gpu
python benchmarks/colonies.py gaps pr1002 --device gpu --seconds 1
python benchmarks/colonies.py speed --acotsp PATH
python benchmarks/colonies.py gaps --acotsp PATH

The CPU runs on one thread. PATH is a build of ACOTSP 1.03, which then runs after each of our runs,
with the same settings for `speed` and with its own for `gaps`. Times are wall times of the whole
search, from the first iteration on.
"""

import argparse
import csv
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

import secateur as sc

INSTANCES = {"speed": ["d198", "pcb442", "pr1002"], "gaps": ["pcb442", "rat783", "pr1002"]}
PEER_MS = {  # GPU-based-MMAS by Skinderowicz on an H100, kernels only, by the number of candidates
    32: {"d198": 0.177, "pcb442": 0.312, "pr1002": 0.736},
    0: {"d198": 0.181, "pcb442": 0.453, "pr1002": 1.566},
}


def acotsp(options, file, *arguments):
    """Run one try of ACOTSP's MMAS. Return its best length and its CPU seconds."""
    command = [options.acotsp.resolve(), "-i", file.resolve(), "--mmas", "-r", "1", *arguments]
    with tempfile.TemporaryDirectory() as folder:  # it leaves reports where it runs
        subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, check=True)
        report = next(Path(folder).glob("best.*")).read_text()
    return int(re.search(r"Best: (\d+)", report)[1]), float(re.search(r"Tot.time (\S+)", report)[1])


def solve(problem, method, options, **limits):
    return sc.solve(problem, method, device=options.device, threads=1, **limits)


def speed(name, file, optimum, options):
    """Print the time of an iteration, with an ant for each city."""
    problem, on_gpu = sc.read(file), options.device != "cpu"
    size = problem.space.size
    iterations = options.iterations or (1000 if on_gpu else max(20, 20_000_000 // size**2))
    methods = [sc.MMAS(local_search=False, candidates=k) for k in ((32, 0) if on_gpu else (20,))]
    for method in [*methods, sc.AntSystem()]:
        ours, theirs, is_mmas = [], [], isinstance(method, sc.MMAS)
        for seed in range(options.seeds):
            result = solve(problem, method, options, iterations=iterations, seed=seed)
            ours.append(result.search_seconds / result.iterations)
            if options.acotsp and is_mmas:
                limits = "-l", 0, "-t", 0, "-s", iterations * size, "--seed", seed + 1
                theirs.append(acotsp(options, file, *limits)[1] / iterations)
        each = statistics.median(ours)
        line = f"{name} {method.name}, {method.candidates or 'all'} candidates, {iterations} "
        line += f"iterations: {1000 * each:.3f} ms each, {size / each:,.0f} tours/s"
        if on_gpu and name in PEER_MS[0]:
            line += f", {1000 * each / PEER_MS[method.candidates][name]:.2f} of the peer's time"
        if theirs:
            peer = statistics.median(theirs)
            line += f"; ACOTSP {size / peer:,.0f} tours/s, so {peer / each:.1f} times as many"
        print(line, flush=True)


def gaps(name, file, optimum, options):
    """Print the gaps to the optimum of MMAS with its defaults."""
    problem, ours, theirs = sc.read(file), [], []
    for seed in range(options.seeds):
        limits = {"time_limit": options.seconds, "target": optimum, "seed": seed}
        ours.append(solve(problem, "mmas", options, **limits).objective)
        if options.acotsp:
            limits = "-t", options.seconds, "-o", optimum, "--seed", seed + 1
            theirs.append(acotsp(options, file, *limits)[0])
    for who, lengths in (("mmas", ours), ("ACOTSP", theirs))[: 1 + bool(theirs)]:
        each = [100 * (length / optimum - 1) for length in lengths]
        shown = " ".join(f"{gap:.3f}" for gap in each)
        print(
            f"{name} {who}, {options.seconds:g} s: mean gap {statistics.mean(each):.3f}% ({shown})"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure", choices=INSTANCES)
    parser.add_argument("instances", nargs="*")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--iterations", type=int)
    parser.add_argument("--acotsp", type=Path)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    options = parser.parse_args()
    with open(options.data / "optima.csv") as file:
        rows = {row["instance"]: row for row in csv.DictReader(file)}
    measure = speed if options.figure == "speed" else gaps
    for name in options.instances or INSTANCES[options.figure]:
        measure(name, options.data / rows[name]["file"], int(rows[name]["best_known"]), options)


if __name__ == "__main__":
    main()
