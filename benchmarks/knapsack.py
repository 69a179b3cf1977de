"""Knapsacks of Pisinger's families, by secateur and by OR-Tools, on one core.

    python benchmarks/knapsack.py [--seconds 10] [--alone] [FILE ...]

The columns are secateur, OR-Tools' branch-and-bound for knapsacks, and CP-SAT. Building the problem
is not timed for any. Files replace the generated instances.
"""

import time
from collections.abc import Callable, Iterator

import contest
import numpy as np
from contest import Answer

import secateur as sc

Items = tuple[np.ndarray, np.ndarray]  # profits and weights
Draw = Callable[[int, int], np.ndarray]  # a number for each item, between these two


def spanner(draw: Draw, top: int) -> Items:
    """Multiples of two strongly correlated items."""
    weights = draw(1, top)[:2]
    kind, factor = draw(0, 1), draw(1, 10)
    return -(-(weights + top // 10) // 5)[kind] * factor, -(-weights // 5)[kind] * factor


def following(profit: Callable[[np.ndarray, Draw, int], np.ndarray]) -> Callable[..., Items]:
    def family(draw: Draw, top: int) -> Items:
        weights = draw(1, top)
        return profit(weights, draw, top), weights

    return family


strongly = following(lambda w, draw, top: w + top // 10)
FAMILIES = {
    "uncorrelated": following(lambda w, draw, top: draw(1, top)),
    "weakly": following(lambda w, draw, top: np.maximum(1, w + draw(-top // 10, top // 10))),
    "strongly": strongly,
    "inverse": lambda draw, top: strongly(draw, top)[::-1],
    "almost": following(lambda w, draw, top: w + top // 10 + draw(-top // 500, top // 500)),
    "subset sum": following(lambda w, draw, top: w),
    "even-odd": lambda draw, top: (2 * draw(1, top // 2),) * 2,
    "spanner": spanner,
    "two lines": following(lambda w, draw, top: w + np.where(w % 6, 2, 3) * top // 10),
    "ceiling": following(lambda w, draw, top: 3 * -(-w // 3)),
    "circle": following(lambda w, draw, top: (2 / 3 * (w * (4 * top - w)) ** 0.5).astype(int)),
}
SIZES = (100, 10**6), (1000, 1000), (10_000, 1000), (10_000, 10**6)  # items and the most weight


def generated(seed: int) -> Iterator[tuple[str, sc.Problem]]:
    """Yield each family in each size. The capacity is odd, and about half of all weight."""
    for name, family in FAMILIES.items():
        for count, top in SIZES:
            chance = np.random.default_rng(seed)

            def draw(low: int, high: int, chance=chance, count=count) -> np.ndarray:
                return chance.integers(low, high + 1, count)

            profits, weights = family(draw, top)
            capacity = int(weights.sum()) // 2 | 1
            yield f"{name}, {count:,} to {top:,}", sc.knapsack(profits, weights, capacity)


def by_secateur(problem: sc.Problem, seconds: float) -> Answer:
    started = time.perf_counter()
    result = sc.solve(problem, device="cpu", threads=1, time_limit=seconds)
    return Answer(result.objective, result.status == "optimal", time.perf_counter() - started)


def by_branch_and_bound(problem: sc.Problem, seconds: float) -> Answer:
    from ortools.algorithms.python.knapsack_solver import KnapsackSolver, SolverType

    items = problem.data
    solver = KnapsackSolver(SolverType.KNAPSACK_MULTIDIMENSION_BRANCH_AND_BOUND_SOLVER, "")
    solver.init(items.profits.tolist(), [items.weights.tolist()], [items.capacity])
    solver.set_time_limit(seconds)
    started = time.perf_counter()
    return Answer(solver.solve(), solver.is_solution_optimal(), time.perf_counter() - started)


def by_cp_sat(problem: sc.Problem, seconds: float) -> Answer:
    from ortools.sat.python import cp_model

    items, model, solver = problem.data, cp_model.CpModel(), cp_model.CpSolver()
    taken, total = [model.new_bool_var("") for _ in items.profits], cp_model.LinearExpr.weighted_sum
    model.add(total(taken, items.weights.tolist()) <= items.capacity)
    model.maximize(total(taken, items.profits.tolist()))
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = 1, seconds
    status = solver.solve(model)
    profit = solver.objective_value if status in (cp_model.OPTIMAL, cp_model.FEASIBLE) else None
    return Answer(profit, status == cp_model.OPTIMAL, solver.wall_time)


def main() -> None:
    parser = contest.parser_for(__doc__)
    parser.add_argument("files", nargs="*")
    options, answers = parser.parse_args(), {}
    by_secateur(sc.knapsack([1], [1], 1), 1)  # imports the solver
    files = [(file.rpartition("/")[2], sc.read(file)) for file in options.files]
    for name, problem in files or generated(options.seed):
        solvers = [by_secateur, *[by_branch_and_bound, by_cp_sat] * (not options.alone)]
        answers[name] = [solve(problem, options.seconds) for solve in solvers]
        print(f"{name:34}", *answers[name], sep="   ", flush=True)
    names = "secateur", "branch-and-bound", "CP-SAT"
    for name, own in zip(names, zip(*answers.values(), strict=True), strict=False):
        print(f"{name} proves {sum(answer.is_proved for answer in own)} of {len(own)}")


if __name__ == "__main__":
    main()
