"""A first run on a GPU beside one on the CPU, each a whole process with empty caches.

python benchmarks/cold.py [INSTANCE...] [--repeat 1]
"""

import argparse
import os
import tempfile

from process import run


def cold(instance, device):
    """The search is cut short, so that only the start is timed."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SECATEUR_CACHE"] = os.environ["CUDA_CACHE_PATH"] = folder
        return run("solve", instance, "--device", device, "--time-limit", "0.01")[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", nargs="*", default=["ta030", "queens:20"])
    parser.add_argument("--repeat", type=int, default=1)
    options = parser.parse_args()
    for instance in options.instances:
        cpu, gpu = (
            min(cold(instance, device) for _ in range(options.repeat)) for device in ("cpu", "gpu")
        )
        print(f"{instance}: CPU {cpu:.1f} s, GPU {gpu:.1f} s, so {gpu - cpu:+.1f} s", flush=True)


if __name__ == "__main__":
    main()
