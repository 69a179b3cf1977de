"""Compares secateur with CP-SAT on generated loads with several limits.

    python benchmarks/loads.py [--seconds 10] [--threads 2] [--seed 1] [--alone]

It needs OR-Tools, unless `--alone`. Weights are from 1 to 1000. Profits are either independent of
them, or their mean plus up to 500, as in Chu and Beasley (1998). Compiling is not timed.
"""

import argparse
import time
from typing import NamedTuple

import numpy as np

import secateur as sc


class Form(NamedTuple):
    items: int
    limits: int
    is_correlated: bool
    tightness: float
    """Each capacity, as a share of the sum of its weights."""


class Answer(NamedTuple):
    profit: int
    is_proved: bool
    seconds: float

    def __str__(self) -> str:
        return f"{self.profit:>8} {'proved' if self.is_proved else '':6} {self.seconds:5.2f} s"


FORMS = [
    Form(50, 5, False, 0.5),
    Form(100, 3, False, 0.25),
    Form(250, 5, False, 0.5),
    Form(500, 2, False, 0.75),
    Form(500, 5, False, 0.25),
    Form(50, 5, True, 0.25),
    Form(100, 2, True, 0.5),
    Form(100, 5, True, 0.5),
    Form(250, 3, True, 0.75),
    Form(250, 5, True, 0.25),
    Form(500, 2, True, 0.25),
    Form(500, 5, True, 0.5),
]

Load = tuple[list[int], list[list[int]], list[int]]  # profits, weights and capacities


def generate(form: Form, seed: int) -> Load:
    chance = np.random.default_rng([seed, form.items, form.limits, form.is_correlated])
    weights = chance.integers(1, 1001, (form.limits, form.items))
    profits = chance.integers(1, 1001, form.items)
    if form.is_correlated:
        profits = weights.sum(axis=0) // form.limits + profits // 2
    capacities = (form.tightness * weights.sum(axis=1)).astype(int)
    return profits.tolist(), weights.tolist(), capacities.tolist()


def by_secateur(load: Load, seconds: float, threads: int) -> Answer:
    sc.solve(sc.knapsack(*load), device="cpu", threads=threads, time_limit=0.1)
    started = time.perf_counter()
    result = sc.solve(sc.knapsack(*load), device="cpu", threads=threads, time_limit=seconds)
    return Answer(result.objective, result.status == "optimal", time.perf_counter() - started)


def by_cp_sat(load: Load, seconds: float, threads: int) -> Answer:
    from ortools.sat.python import cp_model

    profits, weights, capacities = load
    started = time.perf_counter()
    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    taken = [model.new_bool_var(f"item {item}") for item in range(len(profits))]
    for row, capacity in zip(weights, capacities, strict=True):
        model.add(cp_model.LinearExpr.weighted_sum(taken, row) <= capacity)
    model.maximize(cp_model.LinearExpr.weighted_sum(taken, profits))
    solver.parameters.max_time_in_seconds, solver.parameters.num_workers = seconds, threads
    is_proved = solver.solve(model) == cp_model.OPTIMAL
    return Answer(round(solver.objective_value), is_proved, time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--alone", action="store_true", help="leave out CP-SAT")
    options = parser.parse_args()
    solvers = [by_secateur] if options.alone else [by_secateur, by_cp_sat]
    print(f"{'load':28}{'secateur':26}{'CP-SAT' * (not options.alone)}")
    answers = {}
    for form in FORMS:
        name = f"{form.items} x {form.limits}, {'un' * (not form.is_correlated)}correlated"
        load = generate(form, options.seed)
        answers[name] = [solver(load, options.seconds, options.threads) for solver in solvers]
        print(f"{name:26}", *answers[name], sep="  ", flush=True)
    if not options.alone:
        summarise(answers)


def summarise(answers: dict[str, list[Answer]]) -> None:
    ours, theirs = zip(*answers.values(), strict=True)
    never_worse = sum(own.profit >= other.profit for own, other in answers.values())
    ahead = [name for name, (own, other) in answers.items() if other[:2] > own[:2]]
    print(f"secateur is no worse on {never_worse} of {len(answers)}")
    for name, own in ("secateur", ours), ("CP-SAT", theirs):
        print(f"{name} proves {sum(answer.is_proved for answer in own)}")
    print(f"CP-SAT is ahead on: {'; '.join(ahead) or 'none'}")


if __name__ == "__main__":
    main()
