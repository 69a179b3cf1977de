"""Routes with time windows beside CP-SAT's circuit model, on the same cores for the same time.

pip install ortools
python benchmarks/windows.py
python benchmarks/windows.py 60:wide 100:tight:2 --no-peer

An instance is STOPS:WINDOWS or STOPS:WINDOWS:SEED. Its stops lie in a square of 100, each takes 10,
and distances are rounded. The windows surround the times of a random, locally sensible tour:

tight    up to 6 stops' time wide
wide     up to 20 stops' time wide
shifts   the morning, the afternoon or, for half of the stops, the whole day
few      wide for one stop in ten, and the whole day for the others

The time to build either model counts, and the time to compile does not.
"""

import argparse
import time
from typing import NamedTuple

import numpy as np

import secateur as sc

INSTANCES = [
    f"{stops}:{kind}" for stops in (20, 50, 100) for kind in ("tight", "wide", "shifts", "few")
]
WIDTHS = {"tight": 6, "wide": 20, "few": 20}
SERVICE = 10
WARM_UP_SECONDS = 0.3


class Route(NamedTuple):
    distance: np.ndarray
    service: np.ndarray
    windows: np.ndarray


class Run(NamedTuple):
    objective: float
    bound: float
    is_proved: bool
    seconds: float

    def __str__(self):
        status = "proved" if self.is_proved else f">= {self.bound:.0f}"
        return f"{self.objective:>6.0f} {status:<8} {self.seconds:>5.2f} s"


def generated(name):
    stops, kind, *seed = name.split(":")
    count = int(stops) + 1
    draw = np.random.default_rng([count, *map(int, seed)])
    points = draw.uniform(0, 100, (count, 2))
    distance = np.rint(np.linalg.norm(points[:, None] - points, axis=2)).astype(int)
    service = np.array([0] + [SERVICE] * (count - 1))
    times, left, here = np.zeros(count, int), list(range(1, count)), 0
    while left:
        place = draw.choice(sorted(left, key=distance[here].__getitem__)[:3])
        left.remove(place)
        times[place], here = times[here] + service[here] + distance[here, place], place
    day = int(1.1 * (times[here] + SERVICE + distance[here, 0]))
    if kind == "shifts":
        windows = np.where(times[:, None] <= day // 2, [0, day // 2], [day // 2, day])
        windows[draw.random(count) < 0.5] = 0, day
    else:
        before, after = draw.integers(0, WIDTHS[kind] * day // count // 2, (2, count))
        windows = np.column_stack([times - before, times + after]).clip(0, day)
    if kind == "few":
        windows[draw.random(count) > 0.1] = 0, day
    windows[0] = 0, day
    return Route(distance, service, windows)


def solve(route, seconds, threads):
    def run(limit):
        began = time.perf_counter()
        problem = sc.tsptw(route.distance, route.windows, service=route.service)
        built = time.perf_counter() - began
        left = max(limit - built, WARM_UP_SECONDS)
        result = sc.solve(problem, device="cpu", threads=threads, time_limit=left, seed=1)
        found = np.inf if result.objective is None else result.objective
        took = built + result.search_seconds
        return Run(found, result.bound or 0, result.status == "optimal", took)

    run(WARM_UP_SECONDS)
    return run(seconds)


def circuit_model(route):
    """A literal for each leg that the windows allow, which pushes the start of the next service."""
    from ortools.sat.python import cp_model

    model, (opens, closes) = cp_model.CpModel(), route.windows.T.tolist()
    starts = [model.new_int_var(*window, "") for window in zip(opens, closes, strict=True)]
    legs, lengths = [], []
    for (one, other), length in np.ndenumerate(route.distance):
        takes = int(route.service[one] + length)
        if one != other and opens[one] + takes <= closes[other]:
            is_taken = model.new_bool_var("")
            legs.append((one, other, is_taken))
            lengths.append(int(length) * is_taken)
            leaves = starts[one] if one else opens[0]
            model.add(starts[other] >= leaves + takes).only_enforce_if(is_taken)
    model.add_circuit(legs)
    model.minimize(sum(lengths))
    return model


def solve_with_peer(route, seconds, threads):
    from ortools.sat.python import cp_model

    began = time.perf_counter()
    model, solver = circuit_model(route), cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds - (time.perf_counter() - began)
    solver.parameters.num_workers = threads
    solver.parameters.subsolvers.append("max_lp")  # with two workers, the default has no cuts
    status = solver.solve(model)
    found = solver.objective_value if status in (cp_model.OPTIMAL, cp_model.FEASIBLE) else np.inf
    took = time.perf_counter() - began
    return Run(found, solver.best_objective_bound, status == cp_model.OPTIMAL, took)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("instances", nargs="*", default=INSTANCES)
    parser.add_argument("--seconds", type=float, default=10, help="for each search")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--no-peer", action="store_true", help="do not run CP-SAT")
    options, runs = parser.parse_args(), {}
    for name in options.instances:
        limits = generated(name), options.seconds, options.threads
        line = f"{name:<13} secateur {(ours := solve(*limits))}"
        if not options.no_peer:
            runs[name] = ours, solve_with_peer(*limits)
            line += f"   CP-SAT {runs[name][1]}"
        print(line, flush=True)
    if runs:
        worse = [name for name, (ours, peer) in runs.items() if ours.objective > peer.objective]
        unproved = [name for name, (ours, peer) in runs.items() if peer.is_proved > ours.is_proved]
        proofs = [sum(pair[side].is_proved for pair in runs.values()) for side in (0, 1)]
        print(f"never worse on {len(runs) - len(worse)} of {len(runs)}")
        print("proved: secateur {}, CP-SAT {}".format(*proofs))
        print(f"CP-SAT has the better answer on: {', '.join(worse) or 'none'}")
        print(f"only CP-SAT has a proof on: {', '.join(unproved) or 'none'}")


if __name__ == "__main__":
    main()
