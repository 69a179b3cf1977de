"""Builds and runs a baseline in CUDA C that is written on explorers.cuh."""

import functools
import subprocess
import tempfile
from pathlib import Path


@functools.cache
def built(name, *flags):
    """Compile the program, and return the temporary folder that holds it."""
    source, folder = Path(__file__).with_name(f"{name}.cu"), tempfile.TemporaryDirectory()
    command = ["nvcc", "-O3", "-std=c++17", "-arch=native", *flags, source, "-o", name]
    subprocess.run(command, cwd=folder.name, check=True)
    return folder


def run_in_cuda(name, sizes, repeat, given=""):
    """Run a baseline, and return its solutions, its nodes, and the seconds of each repeat.

    `sizes` are the macros of the file `name`.cu, and `given` is its standard input.
    """
    program = Path(built(name, *(f"-D{macro}={size}" for macro, size in sizes.items())).name, name)
    output = subprocess.check_output([program, str(repeat)], input=given, text=True)
    runs = [line.split() for line in output.splitlines()]
    trees = {(int(solutions), int(nodes)) for solutions, nodes, *_ in runs}
    if len(trees) > 1:
        raise SystemExit(f"{name}.cu does not repeat its solutions and nodes: {trees}")
    return *trees.pop(), [float(seconds) for _, _, seconds, *_ in runs]
