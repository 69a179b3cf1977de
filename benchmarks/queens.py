"""Count queens, and fail if a count is not the published one.

python benchmarks/queens.py 15 16 --threads 1 --c
python benchmarks/queens.py 17 18 19 20 --device gpu
python benchmarks/queens.py 18 19 20 --device gpu --cuda --repeat 3

`--cuda` needs nvcc. It also fails if queens.cu searches another number of nodes.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from explorers import run_in_cuda

import secateur as sc

# OEIS A000170
COUNTS = {
    14: 365_596,
    15: 2_279_184,
    16: 14_772_512,
    17: 95_815_104,
    18: 666_090_624,
    19: 4_968_057_848,
    20: 39_029_188_884,
    21: 314_666_222_712,
}


def in_c(size):
    """Return the count and the seconds of `queens.c`."""
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder) / "queens", Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-O3", "-march=native", source, "-o", program], check=True)
        began = time.perf_counter()
        count = int(subprocess.check_output([program, str(size)]))
        return count, time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="+", choices=COUNTS)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--c", action="store_true", help="also run the baseline in C")
    parser.add_argument("--cuda", action="store_true", help="also run the same search in CUDA C")
    parser.add_argument("--repeat", type=int, default=1, help="report the best of so many runs")
    options = parser.parse_args()
    where = {"device": options.device, "threads": options.threads}
    for size in options.sizes:
        results = [sc.solve(sc.queens(size), "exact", **where) for _ in range(options.repeat)]
        result = min(results, key=lambda each: each.search_seconds)
        counts, line = {each.count for each in results}, f"{result.count_nodes:>17,} nodes"
        line += f" {result.search_seconds:7.3f} s"
        if options.c:
            count, seconds = min(in_c(size) for _ in range(options.repeat))
            counts, line = counts | {count}, f"{line}   C {seconds:7.3f} s"
        nodes = {each.count_nodes for each in results}
        if options.cuda:
            count, its_nodes, times = run_in_cuda("queens", {"SIZE": size}, options.repeat)
            counts, nodes, seconds = counts | {count}, nodes | {its_nodes}, min(times)
            line += (
                f"   CUDA C {seconds:7.3f} s   {seconds / result.search_seconds:.0%} of its speed"
            )
        print(size, line, flush=True)
        if len(nodes) > 1:
            raise SystemExit(f"the trees differ: {nodes} nodes")
        if counts != {COUNTS[size]}:
            raise SystemExit(f"{counts} contradicts the published {COUNTS[size]}")


if __name__ == "__main__":
    main()
