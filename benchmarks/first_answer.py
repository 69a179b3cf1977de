"""Whole processes from an empty cache: the examples, sheets of many sizes, and ta030.

python benchmarks/first_answer.py [examples] [sizes] [ta030]
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent
EXAMPLES = (
    *("bakery.csv", "deliveries.csv", "cargo.csv --capacity 60"),
    *("workshop.csv --begin 2027-01-04T08:00", "visits.csv --speed 40", "van.csv"),
)
PROGRAMS = "README.md", "docs/first-problem.md", "docs/your-problem.md"
FIRST = [(12, 4), (38, 6)], [18, 70], [21, 150]
OTHERS = [(17, 6), (25, 5), (31, 4)], [30, 55], [64, 120]
SETTLING = 12  # seconds, for the compilers that one case leaves behind


@contextmanager
def empty_cache():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["SECATEUR_CACHE"] = folder
        yield Path(folder)
        time.sleep(SETTLING)


def timed(name, *arguments):
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - began
    print(f"{name:<28} {seconds:6.2f} s  {done.stdout.splitlines()[0]}", flush=True)
    return seconds


def solve(name, *arguments):
    return timed(name, "-m", "secateur", "solve", *map(str, arguments))


def sheets(folder, shops, routes, loads):
    """Write a sheet of each size, and yield its name and the arguments that solve it."""
    draw = np.random.default_rng(0).integers

    def written(name, headings, rows):
        lines = [headings, *([f"n{at}", *row] for at, row in enumerate(rows))]
        path = folder / f"{name}.csv"
        path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
        return path

    for jobs, machines in shops:
        headings = ["Job", *(f"M{number + 1}" for number in range(machines))]
        yield written(f"shop-{jobs}x{machines}", headings, draw(1, 100, (jobs, machines))), ()
    for stops in routes:
        yield written(f"route-{stops}", ["Stop", "X", "Y"], draw(0, 1000, (stops, 2))), ()
    for items in loads:
        rows = draw(1, 100, (items, 2))
        yield (
            written(f"load-{items}", ["Item", "Value", "Weight"], rows),
            ("--capacity", 20 * items),
        )


def examples():
    for example in EXAMPLES:
        file, *options = example.split()
        with empty_cache():
            solve(file, ROOT / "examples" / file, *options)
    for page in PROGRAMS:
        program = re.search(
            r"```python\n(.*?)(\n\nresult = sc.solve\(sc.read|```)", (ROOT / page).read_text(), re.S
        )[1]
        with empty_cache() as folder:
            (folder / "program.py").write_text(program)
            timed(page, folder / "program.py")


def sizes():
    with empty_cache() as folder:
        for title, cases in ("from an empty cache", FIRST), ("after those", OTHERS):
            seconds = [
                solve(path.stem, path, "--time-limit", 1, *options)
                for path, options in sheets(folder, *cases)
            ]
            print(f"{title}: {sum(seconds):.1f} s in all, and {max(seconds):.1f} s at most")


def ta030():
    with empty_cache():
        solve("ta030, cold", "ta030")
        time.sleep(SETTLING)
        solve("ta030, warm", "ta030")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("examples", "sizes", "ta030"):
        {"examples": examples, "sizes": sizes, "ta030": ta030}[part]()
