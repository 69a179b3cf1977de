"""What checkpoints cost a proof: the same one without and with them, and the time to write one.

python benchmarks/checkpoints.py ta056 3679 --device gpu --interval 10
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import secateur as sc


def timed(problem, **options):
    """A result, and the seconds that the call took besides compiling and its time limit."""
    began = time.perf_counter()
    result = sc.solve(problem, **options)
    spent = time.perf_counter() - began - result.compile_seconds
    return result, spent - options.get("time_limit", 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instance")
    parser.add_argument("cutoff", type=int)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--interval", type=float, default=10)
    parser.add_argument("--explorers", type=int, help="only time the writing, with so many")
    options = parser.parse_args()
    problem, common = (
        sc.read(options.instance),
        {"device": options.device, "cutoff": options.cutoff},
    )
    common["method"] = sc.Exact(explorers=options.explorers)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "stopped"
        timed(problem, time_limit=0, **common)
        _, seconds = timed(problem, time_limit=2, checkpoint=path, **common)
        with path.open("rb") as file:
            arrays = json.loads(file.readline() and file.readline())["arrays"]
        (paths,) = next(array["shape"] for array in arrays if array["name"] == "proof.rows")
        size = path.stat().st_size / 1e6
        print(f"from a stop to the return: {seconds:.2f} s for {paths:,} paths in {size:.1f} MB")
        if options.explorers:
            return

        plain, without = timed(problem, **common)
        print(f"without checkpoints: {without:.2f} s, {plain.nodes:,} nodes", flush=True)
        kept = {"checkpoint": Path(folder) / "whole", "checkpoint_interval": options.interval}
        result, seconds = timed(problem, **kept, **common)
        print(f"every {options.interval:g} s: {seconds:.2f} s, {seconds / without - 1:+.2%}")
        if (result.status, result.nodes) != (plain.status, plain.nodes):
            raise SystemExit(f"this differs: {result.status} after {result.nodes:,} nodes")


if __name__ == "__main__":
    main()
