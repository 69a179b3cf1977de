"""Proofs of tours from nothing, by secateur and by CP-SAT with its circuit constraint.

    python benchmarks/tour_proofs.py [--threads 1] [--seconds 30] [--alone] INSTANCE ...

An instance is a file of TSPLIB or a name such as atsp-random:1000. Reading it is not timed. All
else is, the root's cutting planes and the heuristic included, once the code is compiled.
"""

import itertools
import time
from pathlib import Path

import contest
import numpy as np
from contest import Answer

import secateur as sc


def by_cp_sat(distance: np.ndarray, options) -> Answer:
    from ortools.sat.python import cp_model

    started, model = time.perf_counter(), cp_model.CpModel()
    pairs = list(itertools.permutations(range(len(distance)), 2))
    taken = [model.new_bool_var("") for _ in pairs]
    model.add_circuit([(*pair, arc) for pair, arc in zip(pairs, taken, strict=True)])
    model.minimize(cp_model.LinearExpr.weighted_sum(taken, [int(distance[p]) for p in pairs]))
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = options.seconds
    solver.parameters.num_workers = options.threads
    solver.parameters.linearization_level = 2  # or few workers would have no subtour cuts
    status = solver.solve(model)
    found = solver.objective_value if status in (cp_model.OPTIMAL, cp_model.FEASIBLE) else None
    return Answer(found, status == cp_model.OPTIMAL, time.perf_counter() - started)


def main():
    parser = contest.parser_for(__doc__)
    parser.add_argument("instances", nargs="+")
    parser.set_defaults(threads=1, seconds=30)
    options, answers = parser.parse_args(), {}
    for instance in options.instances:
        problem, name = sc.read(instance), Path(instance).stem
        answers[name] = [contest.by_secateur(lambda known=problem: known, options)]
        if not options.alone:
            answers[name].append(by_cp_sat(problem.data.distance, options))
        print(f"{name:20}", *answers[name], sep=" | ", flush=True)
    if not options.alone:
        contest.summarise(answers)


if __name__ == "__main__":
    main()
