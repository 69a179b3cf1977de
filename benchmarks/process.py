"""The command as a whole process: start-up, the time that a stop takes, and peak memory.

python benchmarks/process.py [--device cpu] [--seconds 60]
"""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np


def run(*arguments, stop=None, after=0.0):
    """Seconds to the end, from the start or else from the signal; and the peak memory in MB."""
    command = [sys.executable, "-m", "secateur", *arguments]
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    if stop:
        time.sleep(after)
        began = time.perf_counter()
        process.send_signal(stop)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != (128 + stop if stop else 0):
        raise SystemExit(f"{command} ended with status {process.returncode}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def median(*arguments):
    return map(statistics.median, zip(*(run(*arguments) for _ in range(5)), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--seconds", type=float, default=60, help="of the long searches")
    options = parser.parse_args()
    solve = ["solve", "--device", options.device]

    def show(name, seconds, megabytes):
        print(f"{name:<40} {seconds:6.2f} s {megabytes:6.0f} MB", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        os.environ["SECATEUR_CACHE"] = folder
        show("ta001, cold", *run(*solve, "ta001"))
        show("ta001, warm (median of 5)", *median(*solve, "ta001"))
        show("Ctrl-C while compiling", *run(*solve, "ta051", stop=signal.SIGINT, after=3))

        show("--help (median of 5)", *median("--help"))

        places, chance = os.path.join(folder, "places.csv"), np.random.default_rng(0)
        timings = []
        for _ in range(11):  # the first compiles
            rows = (
                f"Place {k},{chance.uniform(45, 55)},{chance.uniform(0, 15)}" for k in range(40)
            )
            with open(places, "w") as file:
                print("Name,Latitude,Longitude", *rows, sep="\n", file=file)
            timings.append(run(*solve, places, "--method", "exact"))
        show("40 places, proved (slowest of 10)", *max(timings[1:]))

        large = os.path.join(folder, "800x60.txt")
        times = np.random.default_rng(0).integers(1, 100, (800, 60))
        np.savetxt(large, times, "%d", header="800 60", comments="")
        for name, instance, stop in (
            ("ta051", "ta051", signal.SIGINT),
            ("800x60", large, signal.SIGTERM),
        ):
            show(f"{name}, cold, time limit 3 s", *run(*solve, instance, "--time-limit", "3"))
            long = run(*solve, instance, "--method", "exact", stop=stop, after=options.seconds)
            show(f"{name}, {stop.name} after {options.seconds:g} s", *long)


if __name__ == "__main__":
    main()
