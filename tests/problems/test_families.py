"""Instances that are generated from their names."""

import hashlib
import itertools
import random

import numpy as np
import pytest
from tsplib_files import table

import secateur as sc
from secateur.problems.perceptron.model import perceptron
from secateur.problems.tsp import families


@pytest.mark.parametrize(
    ("family", "digest"),
    [("atsp-random", "f0742b7e0e65"), ("atsp-flow", "4ea41987fedd"), ("atsp-coin", "b99b63b5070e")],
)
def test_a_generated_instance_never_changes(family, digest):
    distances = table(sc.read(f"{family}:30"))
    assert hashlib.sha256(str(distances).encode()).hexdigest()[:12] == digest
    assert table(sc.read(f"{family}:30:0")) == distances != table(sc.read(f"{family}:30:1"))
    assert sc.read(f"{family}:1").evaluate([0]) == 0


def test_a_perceptron_is_generated_by_name():
    def columns(problem):
        return problem.data.columns.tolist()

    assert columns(sc.read("perceptron:5x7")) == columns(perceptron(5, 7))
    assert columns(sc.read("Perceptron:5X7:3")) == columns(perceptron(5, 7, seed=3))
    for name, message in (("perceptron:5", "as in perceptron:73x73"), ("perceptron:0x5", "rows")):
        with pytest.raises(sc.InputError, match=message):
            sc.read(name)


def test_random_costs_cover_0_to_1000():
    distances = sc.read("atsp-random:200").data.distance
    assert set(distances[~np.eye(200, dtype=bool)].tolist()) == set(range(1001))


def test_a_delay_is_the_least_with_which_no_job_waits():
    draw = random.Random(1)
    times = [[draw.randint(0, 9) for _ in range(5)] for _ in range(8)]
    delays = families.no_wait_delays(np.array(times))
    for (i, first), (j, second) in itertools.permutations(enumerate(times), 2):
        fits = (
            delay
            for delay in itertools.count()
            if all(delay + sum(second[:k]) >= sum(first[: k + 1]) for k in range(5))
        )
        assert delays[i, j] == next(fits)


def test_a_driving_distance_is_that_of_a_search_through_the_streets():
    streets = list(itertools.product(itertools.product(range(4), repeat=2), families.HEADINGS))
    stops = [(street, along) for street in streets for along in (20, 70)]
    columns = ((crossing, heading, along) for (crossing, heading), along in stops)
    distances = families.driving_distances(*map(np.array, zip(*columns, strict=True)))
    for row, (street, along) in zip(distances.tolist(), stops, strict=True):
        blocks, front = {}, {street}
        for count in range(1, 12):
            front = {
                ((x + dx, y + dy), turn)
                for (x, y), (dx, dy) in front
                for turn in ((dx, dy), (dy, -dx), (-dy, dx))
            } - blocks.keys()
            blocks |= dict.fromkeys(front, count)
        assert row == [
            to - along + (0 if other == street and to >= along else 100 * blocks[other])
            for other, to in stops
        ]
