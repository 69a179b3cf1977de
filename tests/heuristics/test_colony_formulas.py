"""The choices and the trails of ant colonies, against the formulas and NumPy twins."""

import itertools
import math

import numpy as np
import pytest
from ants import SIZE, colonies, lengths_of, run, table, tours_of, trails_of
from backends import GPU
from scipy.special import chdtrc

import secateur as sc
from secateur.heuristics.colony import settings
from secateur.heuristics.runners.candidates import desirabilities
from secateur.model.solution import Solution


def fit_of_choices(tours, weights):
    """Return the p-value of the choices after the first city, given the free cities' weights."""
    ants, free = np.arange(len(tours)), np.ones(tours.shape)
    seen, expected, variance = (np.zeros(weights.shape) for _ in range(3))
    for here, there in itertools.pairwise(tours.T):
        free[ants, here] = 0
        chances = weights[here] * free
        has_choice = chances.any(axis=1)
        chances = chances[has_choice] / chances[has_choice].sum(axis=1, keepdims=True)
        rows = np.eye(len(weights))[:, here[has_choice]]
        np.add.at(seen, (here[has_choice], there[has_choice]), 1)
        expected += rows @ chances
        variance += rows @ (chances * (1 - chances))
    assert not seen[weights == 0].any()
    cells = variance > 5
    return chdtrc(cells.sum(), (((seen - expected) ** 2)[cells] / variance[cells]).sum())


@pytest.mark.parametrize(
    ("kind", "candidates"),
    [("cpu", 0), *(pytest.param("gpu", k, marks=pytest.mark.gpu) for k in (0, 8, 35))],
)
def test_the_next_city_follows_the_formula(kind, candidates):
    distances = np.random.default_rng(0).permutation(SIZE**2).reshape(SIZE, SIZE) + 1000
    method = sc.AntSystem(
        ants=4000 if kind == "cpu" else 50_000, alpha=1.5, beta=3, candidates=candidates
    )
    with colonies(kind, sc.tsp(distances, start=0, open=True), method) as runner:
        run(runner, 2)
        trails = np.nan_to_num(trails_of(runner))
        run(runner, 3)
        tours = tours_of(runner)
    assert fit_of_choices(tours, trails**1.5 / distances**3.0) > 0.001
    assert fit_of_choices(tours, trails**1.5 / distances**2.6) < 0.001
    assert fit_of_choices(tours, trails / distances**3.0) < 0.001


def test_the_next_city_follows_the_formula_among_candidates():
    distances = np.array([np.roll([0, 4, 6, 7, 8], row) for row in range(5)])
    problem, method = sc.tsp(distances, start=0, open=True), sc.AntSystem(ants=250, candidates=2)
    with colonies("python", problem, method) as runner:
        run(runner, 1)
        tours = tours_of(runner)
    listed = np.where(np.isin(distances, (4, 6)), distances, math.inf)
    assert fit_of_choices(tours, listed**-2.0) > 0.001
    assert fit_of_choices(tours, 1.0 * (listed < math.inf)) < 0.001


def test_threads_in_lockstep_follow_the_formula(monkeypatch):
    monkeypatch.setattr(settings, "NEAR", 1)
    distances = np.array([[0, 2, 3, 4], [1, 0, 2, 3], [2, 3, 0, 2], [1, 2, 4, 0]])
    problem = sc.tsp(distances, start=0, open=True)
    with colonies("simulator", problem, sc.AntSystem(ants=60)) as runner:
        run(runner, 1)
        tours = tours_of(runner)
    assert fit_of_choices(tours, np.maximum(distances, 1) ** -2.0) > 0.01
    assert fit_of_choices(tours, np.ones((4, 4))) < 0.01


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("kind", ["cpu", "simulator", GPU])
def test_ant_system_updates_its_trails_as_numpy_does(kind, symmetric, monkeypatch):
    size, ants, rho = (SIZE, 70, 0.3) if kind != "simulator" else (5, 3, 0.3)
    monkeypatch.setattr(settings, "NEAR", min(settings.NEAR, size - 3))
    distances, trails, best = table(size, symmetric=symmetric), None, math.inf
    with colonies(kind, sc.tsp(distances), sc.AntSystem(ants=ants, rho=rho)) as runner:
        for iteration in (1, 2, 3):
            run(runner, iteration)
            tours = tours_of(runner)
            lengths = lengths_of(distances, tours)
            best = min(best, lengths.min())
            laid = np.zeros((size, size))
            np.add.at(laid, (tours, np.roll(tours, -1, axis=1)), 1 / lengths[:, None])
            trails = np.full((size, size), ants / best) if trails is None else trails
            trails = (1 - rho) * trails + laid + laid.T * symmetric
            assert trails_of(runner) * ants / (rho * best) == pytest.approx(trails, rel=1e-5)


def follow_mmas(kind, size, method, floor, iterations):
    """Compare each update with NumPy's. Return the wipes, and the trails that only a guide laid."""
    distances, rho, trails, best = table(size), method.rho, math.inf, math.inf
    guide, guide_length, guided_at, wipes, guided = None, math.inf, 0, [0], 0
    with colonies(kind, sc.tsp(distances), method) as runner:
        for iteration in range(1, iterations + 1):
            run(runner, iteration)
            tours = tours_of(runner)
            lengths = lengths_of(distances, tours)
            tour, length = tours[lengths.argmin()], lengths.min()
            period = (iteration - wipes[-1]) // math.ceil(4 / rho)
            every = (
                25 if period < 1 else 5 if period < 3 else 3 if period < 5 else 1 + (period < 10)
            )
            if length < guide_length:
                guide, guide_length, guided_at = tour, length, iteration - 1
            elif iteration % every == 0:
                tour, length, guided = guide, guide_length, guided + (length > guide_length)
            best = min(best, length)
            laid, most = np.zeros((size, size)), 1 / (rho * best)
            laid[tour, np.roll(tour, -1)] = 1 / length
            trails = (1 - rho) * np.minimum(trails, most) + laid + laid.T
            trails = np.clip(trails, most * floor, most)
            if iteration - guided_at > 100:
                trails[:], guide_length, guided_at = most, math.inf, iteration
                wipes.append(iteration)
            assert np.nanmax(abs(trails_of(runner) * most / trails - 1)) < 1e-5
    return wipes[1:], guided


@pytest.mark.parametrize("kind", ["cpu", "simulator", GPU])
def test_mmas_updates_its_trails_as_numpy_does(kind):
    size = SIZE if kind != "simulator" else 6
    follow_mmas(kind, size, sc.MMAS(ants=2, rho=0.8), 1 / (2 * size), 4)


@pytest.mark.parametrize("kind", ["cpu", GPU])
def test_the_guide_of_mmas_lays_ever_more_often_until_the_trails_are_wiped(kind):
    method = sc.MMAS(ants=1, rho=0.8, alpha=0)
    wipes, guided = follow_mmas(kind, SIZE, method, 1 / (2 * SIZE), 400)
    assert wipes
    assert guided > 50


def test_mmas_without_local_search_has_the_floor_of_stuetzle_and_hoos():
    each = 0.05 ** (1 / 6)
    method = sc.MMAS(ants=2, rho=0.8, local_search=False)
    follow_mmas("python", 6, method, (1 - each) / (each * 3.5), 4)


@pytest.mark.parametrize("symmetric", [True, False])
def test_an_ant_without_a_free_candidate_follows_the_guide_or_else_takes_the_nearest(symmetric):
    distances = np.random.default_rng(0).permutation(144).reshape(12, 12) + 1
    distances = np.minimum(distances, distances.T) if symmetric else distances
    problem, guide, ways = sc.tsp(distances, start=0, open=True), tuple(range(12)), set()
    with colonies("python", problem, sc.AntSystem(ants=8, candidates=2)) as runner:
        runner.tell(Solution(problem.evaluate(guide), guide))
        run(runner, 1)
        tours = tours_of(runner).tolist()
    for tour, step in itertools.product(tours, range(1, 12)):
        here, free = tour[step - 1], tour[step:]
        ranked = [city for city in np.argsort(distances[here]) if city != here]
        if not set(ranked[:2]) & set(free):
            left = [city for city in [here + 1, here - symmetric, *ranked] if city in free]
            assert tour[step] == left[0]
            ways.add(left[0] == min(free, key=distances[here].__getitem__))
    assert ways == {True, False}


def desirabilities_of(runner):
    """Return the desirabilities by [row, item]."""
    rows, trails = runner._arrays.rows, runner._arrays.trails
    dense = np.zeros((len(rows), len(rows) + 1))
    if trails["far_desirability"].shape[1] > 1:
        dense[:, :-1] = trails["far_desirability"][:, : len(rows)]
    np.put_along_axis(dense, rows["items"].astype(int), trails["desirability"], axis=1)
    return dense[:, :-1]


@pytest.mark.parametrize(
    ("beta", "apart", "candidates"), [(2, 1e-10, 0), (2, 1e-15, 8), (5, 1e-5, 8), (10, 1e-3, 0)]
)
def test_a_very_near_city_leaves_the_ratios_of_the_others(beta, apart, candidates):
    places = np.indices((3, 6)).reshape(2, -1).T / 6
    places = np.vstack([places, places + apart])
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    method = sc.AntSystem(beta=beta, candidates=candidates)
    with colonies("python", sc.tsp(distances), method) as runner:
        found = desirabilities_of(runner)
    for desirability, row in zip(found, distances, strict=True):
        twin, *others = (city for city in np.argsort(row) if desirability[city])
        assert len(others) == (candidates or 35) - 1
        assert desirability[twin] == 1 > 0.99e6 * desirability[others[0]]
        expected = (row[others[0]] / row[others]) ** beta
        assert desirability[others] / desirability[others[0]] == pytest.approx(
            expected, rel=1e-5, abs=0
        )


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        ([1, 1e8, 1e16, math.inf], [1, 1e-8, 1e-16, 0]),
        ([2, 1e30, 1], [0.5, 1e-17, 1]),
        ([1e-300, 1, 10, 1e300], [1, 1e-8, 1e-9, 1e-17]),
        ([1, 1e9, 1e18, 1e27, 1e36], [1, 1e-6, 1e-12, 1e-17, 1e-17]),
        ([0, 1, 10], [1, 1e-12, 1e-13]),
        ([0, 1e-30, 1, 10], [1, 1e-8, 1e-16, 1e-17]),
        ([math.inf, math.inf], [0, 0]),
    ],
)
def test_only_the_widest_gaps_are_narrowed_and_only_as_far_as_needed(lengths, expected):
    row = np.array([lengths], float)
    is_demanded = row == 0
    found = desirabilities(row + is_demanded, is_demanded, beta=1)
    assert found[0] == pytest.approx(expected, rel=1e-5, abs=0)


@pytest.mark.parametrize("method", [sc.AntSystem(ants=2), sc.MMAS(ants=1)], ids=["as", "mmas"])
@pytest.mark.parametrize("kind", ["python", GPU])
def test_the_scale_of_the_distances_changes_nothing(kind, method):
    def outcome(scale):
        with colonies(kind, sc.tsp((table(9) + 1 / 3) * scale), method) as runner:
            return run(runner, 5).order, tours_of(runner).tolist(), runner.stats["improved_at"][0]

    assert outcome(1) == outcome(2.0**-60) == outcome(2.0**-1000)
