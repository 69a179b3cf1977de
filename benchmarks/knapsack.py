"""Knapsacks of Pisinger's families, by secateur and by OR-Tools, on one core.

    python benchmarks/knapsack.py [--seconds 10] [--alone] [FILE ...]

The peer is the better of OR-Tools' branch-and-bound for knapsacks and CP-SAT. Building the problem
is not timed on either side. Files replace the generated instances.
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


def by_peer(problem: sc.Problem, seconds: float) -> Answer:
    from ortools.algorithms.python import knapsack_solver

    kinds, items, answers = knapsack_solver.SolverType, problem.data, []
    for kind in (
        kinds.KNAPSACK_MULTIDIMENSION_BRANCH_AND_BOUND_SOLVER,
        kinds.KNAPSACK_MULTIDIMENSION_CP_SAT_SOLVER,
    ):
        solver = knapsack_solver.KnapsackSolver(kind, "")
        solver.init(items.profits.tolist(), [items.weights.tolist()], [items.capacity])
        solver.set_time_limit(seconds)
        started = time.perf_counter()
        profit = solver.solve()
        answers.append(Answer(profit, solver.is_solution_optimal(), time.perf_counter() - started))
    return min(
        answers, key=lambda answer: (-answer.objective, not answer.is_proved, answer.seconds)
    )


def main() -> None:
    parser = contest.parser_for(__doc__)
    parser.add_argument("files", nargs="*")
    options, answers = parser.parse_args(), {}
    by_secateur(sc.knapsack([1], [1], 1), 1)  # imports the solver
    files = [(file.rpartition("/")[2], sc.read(file)) for file in options.files]
    for name, problem in files or generated(options.seed):
        solvers = [by_secateur] if options.alone else [by_secateur, by_peer]
        answers[name] = [solve(problem, options.seconds) for solve in solvers]
        print(f"{name:34}", *answers[name], sep="   ", flush=True)
    if not options.alone:
        contest.summarise(answers, maximize=True)


if __name__ == "__main__":
    main()
