"""Rivals race on one problem, with a common incumbent."""

import json
from dataclasses import replace

import numpy as np
import oracles
import pytest
import toy
from schemes import prices

import secateur as sc


def test_rivals_share_the_incumbent_and_the_first_proof_ends_the_race():
    for seed in range(10):
        times = oracles.random_table(6, 4, seed)
        rivals = [sc.Exact(stealing="honest"), sc.flowshop(times, branching="forward")]
        method = sc.Exact(scheme="portfolio", rivals=rivals)
        result = sc.solve(sc.flowshop(times), method, device="cpu", threads=2, cutoff=10**6)
        assert (result.status, result.objective) == ("optimal", oracles.optimum(times))
    assert [worker.device for worker in result.workers] == ["rival 1/cpu", "rival 2/cpu"]
    assert json.loads(result.to_json())["settings"]["rivals"][0] == {"stealing": "honest"}


def test_a_rival_that_would_never_end_does_not_hold_up_the_proof():
    price = 1 - np.eye(70, dtype=int)
    price[-1] += 1
    strong = toy.assignment(price, trusted=True)
    weak = replace(strong, incremental=None)  # it tries all 70! orders
    method = sc.Exact(scheme="portfolio", rivals=[weak, sc.Exact()])
    assert sc.solve(strong, method, device="cpu", threads=2).objective == 1


def test_a_rival_must_be_the_same_problem_and_have_a_true_bound():
    problem = toy.assignment(prices(5, 0))
    method = sc.Exact(scheme="portfolio", rivals=[problem, toy.assignment(prices(5, 1))])
    with pytest.raises(sc.InputError, match=r"rival 2 is not the problem .*: its data differs"):
        sc.solve(problem, method, device="cpu")
    wrong = replace(problem, incremental=None, bound=lambda data, order, fixed: 1000)
    with pytest.raises(sc.VerificationError, match="in rival 2, "):
        sc.solve(problem, sc.Exact(scheme="portfolio", rivals=[problem, wrong]), device="cpu")
