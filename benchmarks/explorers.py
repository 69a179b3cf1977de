"""Builds and runs a baseline in CUDA C that is written on explorers.cuh."""

import subprocess
import tempfile
from pathlib import Path


def run_in_cuda(name, sizes, repeat, given=""):
    """The solutions, the nodes, and the seconds of each repeat.

    `sizes` are the macros of the file `name`.cu, and `given` is its standard input.
    """
    source = Path(__file__).with_name(f"{name}.cu")
    flags = ["-O3", "-std=c++17", "-arch=native"]
    flags += [f"-D{macro}={size}" for macro, size in sizes.items()]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / name
        subprocess.run(["nvcc", *flags, source, "-o", program], check=True)
        output = subprocess.check_output([program, str(repeat)], input=given, text=True)
    runs = [line.split() for line in output.splitlines()]
    trees = {(int(solutions), int(nodes)) for solutions, nodes, *_ in runs}
    if len(trees) > 1:
        raise SystemExit(f"{source.name} does not repeat its solutions and nodes: {trees}")
    return *trees.pop(), [float(seconds) for _, _, seconds, *_ in runs]
