"""Prove QAPs from nothing under each bound, and sample the trees of those that take too long.

    python benchmarks/qap.py FOLDER nug20 nug22 nug25 --device gpu
    python benchmarks/qap.py FOLDER nug27 nug28 nug30 --device gpu --sample --bounds quadratic

FOLDER holds QAPLIB's files. With `--sample`, tabu search finds a cutoff, the tree below it is
sampled, and the speed is measured after `--seconds` of search, when all explorers have work.
"""

import argparse
import statistics
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

import secateur as sc
from secateur.exact.forecasting.estimate import Estimator
from secateur.exact.work import Work
from secateur.model.task import Task
from secateur.problems.qap.model import BOUNDS


def prove(file: Path, bound: str, options: argparse.Namespace) -> str:
    hardware = {"device": options.device, "threads": options.threads}
    for each in {bound} if bound != "auto" else BOUNDS[1:]:  # to compile
        for device in {options.device, "cpu"}:
            sc.solve(sc.read(file, bound=each), "exact", time_limit=0, device=device)
    result = sc.solve(sc.read(file, bound=bound), time_limit=options.seconds or 600, **hardware)
    return (
        f"{result.status} {result.objective}: {result.nodes:.3g} nodes in "
        f"{result.search_seconds:.2f} s, and {result.compile_seconds:.2f} s to start"
    )


def sample(file: Path, bound: str, options: argparse.Namespace) -> str:
    problem = sc.read(file, bound=bound)
    cutoff = sc.solve(problem, "tabu", time_limit=1, device="cpu").objective
    with closing(Estimator(Task(problem), lambda notice: None)) as estimator:
        root = Work.whole(problem.space), np.ones(1)
        sizes = [estimator.nodes_left(*root, cutoff) for _ in range(options.samples)]
    nodes, error = statistics.mean(sizes), statistics.stdev(sizes) / len(sizes) ** 0.5

    with tempfile.TemporaryDirectory() as folder:
        settings = {"cutoff": cutoff, "checkpoint": Path(folder) / "proof"}
        settings |= {"device": options.device, "threads": options.threads}
        start, whole = (
            sc.solve(problem, "exact", time_limit=(options.seconds or 60) * share, **settings)
            for share in (1, 1 / 5)
        )
    speed = (whole.nodes - start.nodes) / (whole.search_seconds - start.search_seconds)
    return (
        f"below {cutoff}: {nodes:.2g} nodes (standard error {error / nodes:.0%}) "
        f"at {speed:.3g} a second, or {nodes / speed / 60:,.0f} minutes"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("instances", nargs="+")
    parser.add_argument("--bounds", nargs="+", choices=BOUNDS, default=["auto"])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--sample", action="store_true", help="estimate, and do not prove")
    parser.add_argument("--samples", type=int, default=16)
    options = parser.parse_args()
    if options.sample and "auto" in options.bounds:
        parser.error("--sample needs the --bounds to sample")
    for name in options.instances:
        for bound in options.bounds:
            line = (sample if options.sample else prove)(
                options.folder / f"{name}.dat", bound, options
            )
            print(f"{name:8} {bound:15} {line}", flush=True)


if __name__ == "__main__":
    main()
