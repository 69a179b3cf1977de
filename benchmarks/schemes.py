"""Compare the parallel schemes on equal terms: one tree, and one setting changed at a time.

    python benchmarks/schemes.py FOLDER [--studies NAME ...] [--save FILE] [--plots FOLDER]
    python benchmarks/schemes.py --load FILE --plots FOLDER

The first FOLDER holds the instances and `optima.csv`. The cutoff is the optimum, so all cases of an
instance have the same tree, and the script fails if two that finish disagree. A case that does not
finish in `--seconds` is stopped, and its speed until then is given. Cases for a GPU are left out
if there is none. Whatever has been measured is saved at once.
"""

import argparse
import contextlib
import csv
import dataclasses
import functools
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from scheme_studies import STUDIES

import secateur as sc
from secateur.common import limits
from secateur.common.errors import GpuError
from secateur.targets import cpu_code, gpu


@functools.cache
def instance(folder, name):
    """The problem, and its optimum unless it is one to count. Options follow the name."""
    name, *options = name.split()
    options = dict(option.split("=") for option in options)
    if name.startswith("queens:"):
        plain = {"symmetry": False, "granularity": int(options["g"])} if options else {}
        return sc.queens(int(name.partition(":")[2]), **plain), None
    with open(folder / "optima.csv") as file:
        row = next((row for row in csv.DictReader(file) if row["instance"] == name), None)
    if row is None:
        return sc.read(name, **options), sc.solve(sc.read(name), "exact", device="cpu").objective
    is_generated = name.removeprefix("ta").isdigit()
    return sc.read(name if is_generated else folder / row["file"], **options), int(
        row["best_known"]
    )


@functools.cache
def any_solution(folder, name):
    board = dataclasses.replace(sc.queens(instance(folder, name)[0].space.size), counted=False)
    return sc.solve(board, "exact", device="cpu").solution


def solve(folder, case, seconds):
    problem, optimum = instance(folder, case.instance)
    method = "enumerate" if case.goal == "enumerate" else sc.Exact(**case.settings)
    cutoff = optimum if case.goal == "prove" else None
    where = {"device": case.device, "threads": case.threads}
    if problem.counted:  # so that only the counting is timed
        where["initial"] = any_solution(folder, case.instance)
    result = sc.solve(problem, method, cutoff=cutoff, time_limit=seconds, **where)
    if result.stop_reason == "completed" and optimum is not None and result.bound != optimum:
        raise sc.VerificationError(f"proves {result.bound}, but the optimum is {optimum}")
    return result


def warm_up(folder, case):
    with contextlib.suppress(Exception):  # it is reported when the case is measured
        solve(folder, case, 0)


def measure(folder, case, seconds, repeat):
    """Measure a case by its fastest run. Only short runs are repeated."""
    results = [solve(folder, case, seconds * case.patience)]
    while len(results) < repeat and sum(each.search_seconds for each in results) < seconds / 2:
        results.append(solve(folder, case, seconds * case.patience))
    result = min(results, key=lambda each: each.search_seconds)
    workers, took = result.workers, result.search_seconds
    loads = [thread.nodes for worker in workers for thread in worker.threads] or [1]
    return {
        **case._asdict(),
        "finished": result.stop_reason == "completed",
        "seconds": took,
        "nodes": result.count_nodes or result.nodes,
        "steals": sum(worker.steals for worker in workers),
        "idle": sum(worker.idle_seconds for worker in workers) / max(len(workers), 1) / took,
        "imbalance": max(loads) * len(loads) / max(sum(loads), 1),  # busiest thread / mean
    }


def check_trees(rows):
    trees = {}
    for row in rows:
        if row["finished"] and row["goal"] == "prove":
            first = trees.setdefault(row["instance"], row)
            if first["nodes"] != row["nodes"]:
                raise SystemExit(f"two trees of one instance:\n{first}\n{row}")


def show(row):
    seconds = f"{row['seconds']:7.3f} s" if row["finished"] else "  stopped"
    print(
        f"  {row['panel']:<30} {row['label']!s:<22} {seconds} {row['nodes'] / row['seconds']:9.3g}"
        f" nodes/s {row['steals']:>11,} steals, idle {row['idle']:4.0%},"
        f" busiest {row['imbalance']:4.1f} x mean",
        flush=True,
    )


def card():
    try:
        return gpu.cards()[0].model
    except GpuError:
        return None


def run(options):
    cores, gpu = limits.available_cores(), card()
    studies = {
        name: [case for case in STUDIES[name](cores) if gpu or case.device == "cpu"]
        for name in options.studies
    }
    kernels = {case.kernels(): case for cases in studies.values() for case in cases}
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(functools.partial(warm_up, options.folder), kernels.values()))
    report = {
        "cpu": cpu_code.model_name(),
        "cores": cores,
        "gpu": gpu,
        "studies": {},
        "failures": 0,
    }
    for name, cases in studies.items():
        print(name)
        rows = report["studies"][name] = []
        for case in cases:
            try:
                rows.append(measure(options.folder, case, options.seconds, options.repeat))
            except Exception as error:
                print(f"  FAILED: {case}: {error!r}", flush=True)
                report["failures"] += 1
                continue
            show(rows[-1])
            if options.save:
                options.save.write_text(json.dumps(report, indent=1))
    check_trees([row for rows in report["studies"].values() for row in rows])
    return report


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", type=Path, nargs="?")
    source.add_argument("--load", type=Path, help="measure nothing, and draw what was saved")
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--save", type=Path)
    parser.add_argument("--plots", type=Path)
    options = parser.parse_args()
    report = json.loads(options.load.read_text()) if options.load else run(options)
    if options.plots:
        from scheme_plots import draw

        draw(report, options.plots)
    if report["failures"]:
        raise SystemExit(f"{report['failures']} of the cases failed")


if __name__ == "__main__":
    main()
