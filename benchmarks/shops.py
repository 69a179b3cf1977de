"""Compares secateur with PyJobShop's model for CP-SAT on generated shops with due times.

    python benchmarks/shops.py [--seconds 10] [--threads 2] [--seed 1] [--alone]

It needs PyJobShop, unless `--alone`. Times are from 1 to 99. Due times are spread around a share of
a bound on the makespan, as in Potts and Van Wassenhove (1982). Compiling is not timed.
"""

import functools
import itertools
import time
from typing import Any

import numpy as np
from contest import Answer, by_secateur, parser_for, summarise

import secateur as sc

FORMS = [
    (10, 3, "tardiness", ""),
    (10, 8, "tardiness", "weights releases"),
    (15, 4, "tardiness", "changeovers"),
    (20, 5, "tardiness", ""),
    (20, 1, "tardiness", "weights releases"),
    (20, 4, "late-jobs", "weights"),
    (25, 3, "max-lateness", "releases"),
    (30, 5, "tardiness", "no_wait"),
    (40, 1, "late-jobs", "weights"),
    (50, 5, "tardiness", "weights"),
    (50, 3, "late-jobs", ""),
    (60, 1, "max-lateness", "releases"),
    (100, 1, "tardiness", "weights"),
    (100, 5, "tardiness", "releases"),
]
PEERS_NAMES = {
    "tardiness": "total_tardiness",
    "late-jobs": "tardy_jobs",
    "max-lateness": "max_tardiness",
}


def generate(jobs: int, machines: int, objective: str, terms: str, seed: int) -> dict[str, Any]:
    draw = np.random.default_rng([seed, jobs, machines]).integers
    times = draw(1, 100, (jobs, machines))
    length = times.sum(axis=0).max() + 50 * (machines - 1)
    optional = {
        "weights": draw(1, 11, jobs).tolist(),
        "releases": draw(0, length // 2, jobs).tolist(),
        "changeovers": draw(1, 50, (jobs, jobs)).tolist(),
        "no_wait": True,
    }
    dues = draw(3 * length // 10, 9 * length // 10, jobs).tolist()
    shop = {"times": times.tolist(), "dues": dues, "objective": objective}
    return shop | {term: optional[term] for term in terms.split()}


def by_cp_sat(shop: dict[str, Any], seconds: float, threads: int) -> Answer:
    from pyjobshop import Model, SolveStatus

    started, model, count = time.perf_counter(), Model(), len(shop["times"])
    machines, tasks = [model.add_machine() for _ in shop["times"][0]], []
    follow = model.add_end_at_start if shop.get("no_wait") else model.add_end_before_start
    weights, releases = shop.get("weights", [1] * count), shop.get("releases", [0] * count)
    for at, times in enumerate(shop["times"]):
        job = model.add_job(weights[at], releases[at], due_date=shop["dues"][at])
        tasks.append([model.add_task(job) for _ in machines])
        for task, machine, length in zip(tasks[-1], machines, times, strict=True):
            model.add_mode(task, machine, length)
        for pair in itertools.pairwise(tasks[-1]):
            follow(*pair)
    for pair in () if shop.get("no_wait") else itertools.pairwise(machines):  # or it is implied
        model.add_same_sequence(*pair)
    for one, other in itertools.permutations(range(count), 2) if "changeovers" in shop else ():
        for machine, *pair in zip(machines, tasks[one], tasks[other], strict=True):
            model.add_setup_time(machine, *pair, shop["changeovers"][one][other])
    model.set_objective(**{f"weight_{PEERS_NAMES[shop['objective']]}": 1})
    result = model.solve(time_limit=seconds, display=False, num_workers=threads)
    objective = result.objective if np.isfinite(result.objective) else None
    return Answer(objective, result.status == SolveStatus.OPTIMAL, time.perf_counter() - started)


def main() -> None:
    options, answers = parser_for(__doc__).parse_args(), {}
    print(f"{'shop':42}{'secateur':26}{'CP-SAT' * (not options.alone)}")
    for form in FORMS:
        name, shop = "{} x {}, {} {}".format(*form).strip(), generate(*form, options.seed)
        answers[name] = [by_secateur(functools.partial(sc.flowshop, **shop), options)]
        answers[name] += (
            [] if options.alone else [by_cp_sat(shop, options.seconds, options.threads)]
        )
        print(f"{name:40}", *answers[name], sep="  ", flush=True)
    if not options.alone:
        summarise(answers)


if __name__ == "__main__":
    main()
