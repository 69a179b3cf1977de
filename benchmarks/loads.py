"""Compares secateur with CP-SAT on generated loads with several limits.

    python benchmarks/loads.py [--seconds 10] [--threads 2] [--seed 1] [--alone]

It needs OR-Tools, unless `--alone`. Weights are from 1 to 1000. Profits are either independent of
them, or their mean plus up to 500, as in Chu and Beasley (1998). Compiling is not timed.
"""

import functools
import time
from typing import NamedTuple

import numpy as np
from contest import Answer, by_secateur, parser_for, summarise

import secateur as sc


class Form(NamedTuple):
    items: int
    limits: int
    is_correlated: bool
    tightness: float
    """Each capacity, as a share of the sum of its weights."""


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
    options, answers = parser_for(__doc__).parse_args(), {}
    print(f"{'load':28}{'secateur':26}{'CP-SAT' * (not options.alone)}")
    for form in FORMS:
        name = f"{form.items} x {form.limits}, {'un' * (not form.is_correlated)}correlated"
        load = generate(form, options.seed)
        answers[name] = [by_secateur(functools.partial(sc.knapsack, *load), options)]
        answers[name] += (
            [] if options.alone else [by_cp_sat(load, options.seconds, options.threads)]
        )
        print(f"{name:26}", *answers[name], sep="  ", flush=True)
    if not options.alone:
        summarise(answers, maximize=True)


if __name__ == "__main__":
    main()
