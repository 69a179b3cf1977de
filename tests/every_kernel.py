"""Compiles and links every kernel of every built-in problem and example, for AMD's GPUs.

    python tests/every_kernel.py [--for gfx90a ...] [--code exact|general] [--only flowshop ...]

It needs no card, but takes about an hour of one core. What is in the cache is not compiled again.
"""

import argparse
import contextlib
import itertools
import runpy
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

import secateur as sc
from secateur.common.errors import CompileError
from secateur.model.methods import HEURISTICS
from secateur.problems.registry import KINDS
from secateur.solver.precompile import source_of, sources
from secateur.solver.request import Request
from secateur.targets import rocm, self_test
from secateur.targets.gpu_code import GpuCode

EXAMPLES = Path(__file__).parent.parent / "examples"
PROOFS = [
    sc.Exact(stealing="ring"),
    sc.Exact(scheme="active-set", trigger=0.1),
    *(sc.Exact(scheme=name) for name in ("two-level", "multi-pool", "offload")),
]
TEAMS = [sc.Annealing(parallel=level) for level in ("algorithm", "iteration", "solution")]


def silent(text):
    pass


def problems():
    """Yield a name and a problem for each usual form of a built-in one, and for each example."""
    chance = np.random.default_rng(0)
    for name, kind in KINDS.items():
        yield from ((name, problem) for problem in kind.samples(chance))
    yield from (("flowshop", sc.read(name)) for name in ("ta056", "ta021"))
    yield "perceptron", sc.read("perceptron:73x73")
    for path in sorted(EXAMPLES.rglob("*.py")):
        with (
            mock.patch.multiple(sc, solve=mock.DEFAULT, check=mock.DEFAULT) as calls,
            mock.patch.object(sys, "argv", [str(path)]),
            contextlib.redirect_stdout(None),
            contextlib.suppress(AssertionError),  # the results that it compares are mocks
        ):
            runpy.run_path(str(path), run_name="__main__")
        yield path.stem, calls["solve"].call_args.args[0]


def alone(source):
    """Split a source into one for each kernel, so that methods share those that are alike."""
    return [replace(source, kernels=dict([each])) for each in source.kernels.items()]


def kernels_of(problem, lockstep, methods):
    for method in methods:
        try:
            found = list(sources(Request(problem=problem, method=method), lockstep, silent))
        except CompileError:
            raise
        except sc.InputError:  # the method is not for this problem
            continue
        yield from itertools.chain.from_iterable(map(alone, found))


def compile_all(label, kernels, architectures, kinds, seen):
    """Print a line for each kernel that is new, and return the number that have failed."""
    failures = 0
    for source, kind, architecture in itertools.product(kernels, kinds, architectures):
        code = GpuCode(source, architecture, is_general=kind == "general")
        if code.name in seen or (kind == "general" and not code.serves_sizes):
            continue
        seen.add(code.name or object())
        (kernel,) = source.kernels
        try:
            needs = rocm.resources(code.program().kernels[kernel.__name__])
            outcome = ", ".join(f"{name} {number}" for name, number in needs.items())
        except CompileError as error:
            failures, outcome = failures + 1, f"FAILED: {error}"
        print(label, kernel.__name__, kind, architecture, outcome, flush=True)
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--for", dest="targets", nargs="+", choices=rocm.ARCHITECTURES)
    parser.add_argument("--code", nargs="+", choices=["exact", "general"])
    parser.add_argument("--only", nargs="+", metavar="PROBLEM")
    given = parser.parse_args()
    targets, kinds = given.targets or rocm.ARCHITECTURES, given.code or ["exact", "general"]
    chosen = [each for each in problems() if not given.only or each[0] in given.only]
    # Every form gets the default methods. The last of each problem gets all the others too.
    work = [(*each, ["auto", "exact"]) for each in chosen]
    work += [(*each, [*PROOFS, *TEAMS, *HEURISTICS]) for each in dict(chosen).items()]
    seen, failures = set(), 0
    for lockstep, alike in itertools.groupby(targets, rocm.wavefront):
        settings = list(alike), kinds, seen
        failures += compile_all("self-test", [source_of(self_test.quick, lockstep)], *settings)
        for name, problem, methods in work:
            failures += compile_all(name, kernels_of(problem, lockstep, methods), *settings)
    print(f"{len(seen) - failures} passed, {failures} failed")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
