"""Shops with every objective and term, against brute force over a schedule written apart."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from backends import GPU

import secateur as sc
from secateur.problems.flowshop.terms import OBJECTIVES
from secateur.results.report import ProblemView
from secateur.results.verify.files import read_claim
from secateur.results.verify.verdict import verdict_on

pytestmark = pytest.mark.usefixtures("general_code")


def ends_of(shop, order):
    """Start each job as early as possible. If it may not wait, put it off until it need not."""
    times = np.array(shop["times"]) * np.array(shop.get("quantities", 1)).reshape(-1, 1)
    free, last, ends = {}, {}, {}
    for job in order:
        route = [k for k, time in enumerate(times[job]) if time or not shop.get("skipped")]
        for start in itertools.count(shop.get("releases", [0] * len(times))[job]):
            time, after = start, {}
            for k in route:
                table = shop.get("changeovers", {}).get(k + 1)
                change = table[last[k]][job] if table is not None and k in last else 0
                time = after[k] = max(time, free.get(k, 0) + change) + times[job, k]
            if not shop.get("no_wait") or time == start + times[job].sum():
                break
        free, last, ends[job] = free | after, last | dict.fromkeys(route, job), int(time)
    return ends


def cost_of(shop, order):
    ends, ones = ends_of(shop, order), [1] * len(order)
    weights, releases = shop.get("weights", ones), shop.get("releases", [0] * len(order))
    dues = shop.get("dues", [None] * len(order))
    late = [(weights[job], ends[job] - due) for job, due in enumerate(dues) if due is not None]
    return {
        "makespan": max(ends.values()),
        "flow-time": sum(weights[job] * (ends[job] - releases[job]) for job in order),
        "tardiness": sum(weight * max(by, 0) for weight, by in late),
        "late-jobs": sum(weight for weight, by in late if by > 0),
        "max-lateness": max((weight * by for weight, by in late), default=None),
    }[shop["objective"]]


def drawn(seed, objective, most_jobs=5):
    """A shop that has each term by chance, with many ties, zeros and detours."""
    chance = np.random.default_rng([seed, OBJECTIVES.index(objective)])
    draw, top = chance.integers, chance.choice([3, 10])
    jobs, machines = draw(1 + 3 * (seed % 8 > 0), most_jobs + 1), draw(1, 5)
    dues = draw(-2, top * (jobs + machines) // 2 + 2, jobs).tolist()
    terms = {
        "releases": (draw(0, 2 * top, jobs) * draw(0, 2, jobs)).tolist(),
        "weights": draw(0, 5, jobs).tolist(),
        "quantities": draw(1, 3, jobs).tolist(),
        "skipped": True,
        "no_wait": True,
        "changeovers": {
            k + 1: draw(0, top, (jobs, jobs)) ** 2 // 2 for k in range(draw(machines), machines)
        },
    }
    return {name: value for name, value in terms.items() if chance.random() < 0.4} | {
        "times": (draw(1, top, (jobs, machines)) * (draw(0, 5, (jobs, machines)) > 0)).tolist(),
        "objective": objective,
        "dues": [dues[0], *(due if draw(6) else None for due in dues[1:])],
    }


def costs_of(shop):
    orders = itertools.permutations(range(len(shop["times"])))
    return {order: cost_of(shop, order) for order in orders}


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("device", ["cpu", GPU])
def test_every_term_agrees_with_brute_force(objective, device):
    for seed in range(48 if device == "cpu" else 12):
        shop = drawn(seed, objective)
        problem, costs = sc.flowshop(**shop), costs_of(shop)
        best, options = min(costs.values()), {"device": device, "threads": 1, "memory": "64M"}
        method = "beam" if isinstance(problem, sc.StateProblem) else "exact"
        proof = sc.solve(problem, method, cutoff=best + 1, **options)
        assert (proof.status, proof.objective, costs[proof.solution]) == ("optimal", best, best)
        counted = sc.solve(problem, "exact", cutoff=best + 1, all=True, **options)
        assert counted.count == [*costs.values()].count(best), seed


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_cost_and_table_agree_with_the_oracle_on_any_order(objective):
    for seed in range(100):
        shop = drawn(seed, objective, most_jobs=9)
        problem = sc.flowshop(**shop)
        order = np.random.default_rng(seed).permutation(len(shop["times"])).tolist()
        table = ProblemView.of(problem).table(order)
        assert problem.evaluate(order) == table.total == cost_of(shop, order), seed


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_overall_bound_is_never_above_the_optimum_and_often_meets_it(objective):
    gaps = []
    for seed in range(120):
        shop = drawn(seed, objective, most_jobs=4)
        problem = sc.flowshop(**shop)
        gaps.append(min(costs_of(shop).values()) - problem.overall_bound(problem.data))
    assert min(gaps) == 0
    assert gaps.count(0) > 30


def test_the_overall_bound_of_a_plain_shop_is_at_least_taillards():
    shops = map(sc.read, ("ta001", "ta021", "ta111"))
    assert [shop.overall_bound(shop.data) for shop in shops] == [1232, 1920, 25922]  # his: 1911


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_annealing_finds_small_optima(objective):
    for seed in range(12):
        shop = drawn(seed, objective)
        shop["releases"] = [1] * len(shop["times"])
        found = sc.solve(sc.flowshop(**shop), "annealing", iterations=20, threads=1, device="cpu")
        assert found.objective == min(costs_of(shop).values()), seed


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_checker_finds_no_fault_in_larger_shops(objective):
    for seed in range(2):
        shop = drawn(seed + 1, objective, most_jobs=10)
        shop |= {"no_wait": seed == 0, "releases": range(len(shop["times"]))}
        sc.check(sc.flowshop(**shop), time_limit=1.5)


def test_published_flow_times():
    proof = sc.solve(sc.read("ta002", objective="flow-time"), "beam", cutoff=15152, device="cpu")
    assert (proof.status, proof.objective) == ("optimal", 15151)
    problem = sc.read("ta041", objective="flow-time")
    found = sc.solve(problem, "annealing", iterations=5000, threads=1, device="cpu")
    assert 87114 <= found.objective <= 1.005 * 87114


TIMES = [[30, 50, 20], [60, 0, 40], [20, 40, 60], [50, 30, 30]]
NAMES = {"labels": ["Gate", "Rail", "Shelf", "Bench"], "machines": ["Cut", "Weld", "Paint"]}


def test_the_result_gives_the_makespan_and_each_late_job():
    problem = sc.flowshop(TIMES, dues=[100, 100, None, 400], weights=[2, 0.5, 1, 1], **NAMES)
    result = sc.solve(problem, initial=[0, 1, 2, 3])
    assert (result.status, result.objective, result.labels[:2]) == ("optimal", 20, ("Gate", "Rail"))
    assert result.facts["late"] == "Rail by 40"
    assert int(result.facts["makespan"]) == max(ends_of({"times": TIMES}, result.solution).values())
    assert "one order of jobs on all machines" in str(result)
    assert json.loads(result.to_json())["facts"] == result.facts


@pytest.mark.parametrize("suffix", ["csv", "json"])
@pytest.mark.parametrize("begin", [None, "22:30", "2027-01-04 08:00"])
def test_a_schedule_is_saved_verified_and_drawn(tmp_path, begin, suffix):
    terms = {"dues": [90, None, 240, 170], "releases": [0, 0, 15.5, 0], "skipped": True}
    problem = sc.flowshop(
        TIMES, **terms, changeovers={"paint": [[5] * 4] * 4}, begin=begin, **NAMES
    )
    result, path = sc.solve(problem), tmp_path / f"plan.{suffix}"
    result.write(path)
    view = ProblemView.of(problem)
    verdict = verdict_on(problem, view, claim := read_claim(path, view))
    assert (tuple(claim.solution), verdict.is_sound) == (result.solution, True)
    assert verdict.checked > 11 * 5
    assert (begin or "240") in path.read_text()
    rows = [label.get_text() for label in result.plot(only="solution").axes[0].get_yticklabels()]
    assert rows == ["Cut", "Weld", "Paint", "Released", "Due", "Due, but late"]


def test_thirds_that_add_up_to_a_due_time_are_not_late():
    result = sc.solve(sc.flowshop([[2 / 3]] * 3, dues=[2] * 3, objective="late-jobs"))
    assert (result.objective, result.facts["late"]) == (0, "no job")


def test_terms_that_change_no_makespan_keep_the_classic_search():
    plain = sc.flowshop([[3, 4, 0], [2, 5, 1]])
    terms = {"dues": [1, 2], "releases": [0, 0], "skipped": True, "objective": "makespan"}
    assert sc.flowshop([[3, 4, 0], [2, 5, 1]], **terms).space == plain.space


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"objective": "tardiness"}, "needs due times"),
        ({"objective": "speed"}, "objective must be one of"),
        ({"dues": [1, 2]}, "dues must have 4 numbers"),
        ({"releases": [0, -1, 0, 0]}, r"releases\[1\] is negative"),
        ({"changeovers": [[1]]}, "a row and a column for each of 4 jobs"),
        ({"changeovers": {"Oven": [[1] * 4] * 4}}, "name each machine once"),
        ({"skipped": [[True] * 3] * 4}, "that time must be 0"),
        ({"no_wait": True, "bound": "johnson"}, "bound and branching are for the makespan"),
        ({"objective": "flow-time", "weights": [10**17] * 4}, "too large"),
    ],
)
def test_terms_that_make_no_sense_are_refused(terms, cause):
    with pytest.raises(sc.InputError, match=cause):
        sc.flowshop(TIMES, **terms)


def test_rounded_weights_excuse_no_lateness():
    result = sc.solve(
        sc.flowshop([[5]] * 3, dues=[5, 6, 7], weights=[1 / 3] * 3, objective="late-jobs")
    )
    assert result.objective == pytest.approx(2 / 3)


def test_terms_beside_a_data_frame_go_by_name_and_keep_its_weights():
    frame = pd.DataFrame(
        {"Cut": [5, 6, 7], "Weight": [1, 10, 100]}, index=pd.Index([*"abc"], name="Job")
    )
    dues = pd.Series({"c": 1, "a": 3, "b": 2})
    assert sc.flowshop(frame, dues=dues).evaluate([0, 1, 2]) == 2 + 90 + 1700
    with pytest.raises(sc.InputError, match="the index of dues must name each job"):
        sc.flowshop(frame, dues=dues.rename({"c": "d"}))


def test_a_harmless_skip_leaves_computed_times_as_they_are():
    times = [[1 / 3, 20, 0], [2, 50, 1]]
    assert (sc.flowshop(times, skipped=True).data.times == sc.flowshop(times).data.times).all()
