"""What stored results and checkpoints know a built-in problem by. The values are release 0.1's."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest

import secateur as sc
from secateur.checkpoint.identity import instance_id
from secateur.checkpoint.replay import tree_of
from secateur.model.task import Task

TABLE = (np.arange(36).reshape(6, 6) ** 2 * 7 + 3) % 23 + 1
POINTS = np.column_stack([np.arange(2001) * 37 % 1009, np.arange(2001) * 91 % 997])
PINNED = {
    "flowshop": (lambda: sc.flowshop(TABLE[:, :4]), "5eb7e891f096d055", "name:ends"),
    "flowshop-decimals": (
        lambda: sc.flowshop(TABLE[:, :4] / 4, bound="johnson"),
        "74b4e7a1adbfe7d0",
        "name:ends",
    ),
    "qap": (lambda: sc.qap(TABLE, TABLE.T), "a923512ba781e627", "name:orbits"),
    "tsp": (lambda: sc.tsp(TABLE + TABLE.T), "46fe1058223b6723", "name:ends"),
    "tsp-rules": (
        lambda: sc.tsp(TABLE, fixed=[(1, 2)], start=0, end=3, bound="root-assignment"),
        "f1f9f3abf020245e",
        "name:front",
    ),
    "tsp-points": (
        lambda: sc.tsp(points=POINTS, metric="EUC_2D"),
        "961ecfccb7007d71",
        "left-to-right",
    ),
    "knapsack": (lambda: sc.knapsack(TABLE[0], TABLE[1], 30), "048500f18eeee84b", "name:by-rank"),
    "queens": (lambda: sc.queens(6), "0317f40698b81417", "name:centre-lines"),
    "queens-plain": (lambda: sc.queens(6, symmetry=False), "0317f40698b81417", "name:plain-rows"),
    "perceptron": (lambda: sc.perceptron(11, 13, seed=1), "ade881975bf04121", "left-to-right"),
}


@pytest.mark.parametrize("name", PINNED)
def test_a_built_in_problem_keeps_its_id_and_the_name_of_its_tree(name):
    build, problem_id, tree = PINNED[name]
    problem = build()
    assert (instance_id(problem), tree_of(Task(problem))) == (problem_id, tree)


@pytest.mark.parametrize(("name", "best"), [("perceptron", 8), ("tsp-points", 36137)])
def test_a_heuristic_goes_on_from_a_file_of_version_1(name, best, tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "checkpoints" / f"version_1_{name}", tmp_path)
    result = sc.solve(PINNED[name][0](), iterations=2, checkpoint=path, device="cpu", threads=1)
    assert (result.objective, result.iterations, result.workers[0].iterations) == (best, 2, 0)


def test_another_report_leaves_the_id_alone():
    build, problem_id, _ = PINNED["tsp-points"]
    assert instance_id(dataclasses.replace(build(), report=None)) == problem_id
