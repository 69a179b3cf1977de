"""Users' deltas, summaries and neighbourhoods; costs that do not compile; landscapes."""

import dataclasses
import os
import statistics

import numpy as np
import pytest
import walkers

import secateur as sc
from secateur.checking.moves import look_for_wrong_moves
from secateur.heuristics.task import HeuristicTask
from secateur.model.scale import Scale

SOUND = walkers.with_deltas(walkers.chain(sc.Permutation(30), top=999))


def check(problem):
    look_for_wrong_moves(HeuristicTask.of(problem, Scale()), 60, 300, 0)


def with_swap(**parts):
    swap = dataclasses.replace(SOUND.neighbourhoods[0], **parts)
    return dataclasses.replace(SOUND, neighbourhoods=[swap])


def prices_only(chain, solution, move, state):
    (i, j), price = move, chain.price
    before = price[i, solution[i]] + price[j, solution[j]]
    return price[i, solution[j]] + price[j, solution[i]] - before


def forgetful(chain, solution, move, state, part):
    if part in move:
        walkers.links(chain, solution, state, part)


def neighbours(data, number):
    return number, number + 1


def exchange(data, solution, move):
    solution[move[0]], solution[move[1]] = solution[move[1]], solution[move[0]]


def overwrite(data, solution, move):
    solution[move[0]] = solution[move[1]]


def adjacent(size=29, apply=exchange):
    return sc.Neighbourhood("adjacent", size=size, move=neighbours, apply=apply)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (with_swap(delta=prices_only), r"the delta is wrong: delta gives -?\d+ for the swap \(\d+"),
        (with_swap(update=forgetful), "the update is wrong"),
        (dataclasses.replace(SOUND, neighbourhoods=[adjacent(apply=overwrite)]), "exactly once"),
        (
            dataclasses.replace(SOUND, neighbourhoods=[adjacent(30)]),
            r"from 0 to 29, not \(29, 30\)",
        ),
    ],
)
def test_each_kind_of_mistake_is_named(problem, message):
    check(SOUND)
    with pytest.raises(sc.VerificationError, match=message):
        check(problem)


def test_check_and_solve_refuse_a_wrong_delta_and_a_wrong_overall_bound():
    hopeful = dataclasses.replace(SOUND, overall_bound=lambda _: 10**9)
    for call in (sc.check, sc.solve):
        with pytest.raises(sc.VerificationError, match="the delta is wrong"):
            call(with_swap(delta=prices_only))
    with pytest.raises(sc.VerificationError, match="overall_bound is 1000000000, but"):
        sc.solve(hopeful)


def flip_delta(chain, bits, move):
    (position,) = move
    return chain.price[position, 1 - bits[position]] - chain.price[position, bits[position]]


def test_a_bare_delta_belongs_to_the_first_neighbourhood():
    problem = walkers.chain(sc.Binary(8), delta=flip_delta)
    with pytest.raises(sc.VerificationError, match="for the flip"):
        check(problem)
    problem.data.step[:] = 0
    check(problem)
    result, _ = walkers.run("simulator", problem, sc.HillClimbing(walks=1), iterations=1)
    assert result.objective == problem.data.price.min(axis=1).sum()


def fined(chain, bits) -> float:
    return 1e18 * bits[0] + (chain.price[:, 1] * (1 - bits)).sum() / 7


def fined_delta(chain, bits, move):
    return (1 - 2 * bits[move[0]]) * (1e18 * (move[0] == 0) - chain.price[move[0], 1] / 7)


def test_float_deltas_that_drown_the_cost_give_no_false_record():
    problem = dataclasses.replace(walkers.chain(sc.Binary(5)), cost=fined, delta=fined_delta)
    result, _ = walkers.run("simulator", problem, sc.Tabu(walks=1), real=True, iterations=60)
    assert result.objective == walkers.optimum(problem)


@pytest.mark.parametrize("kind", [sc.Tabu, sc.ILS])
def test_a_neighbourhood_of_ones_own(kind):
    problem = walkers.chain(sc.Permutation(5))
    best, method = walkers.optimum(problem), kind(neighbourhood=adjacent(4), walks=1)
    assert (
        walkers.run("simulator", problem, method, target=best, iterations=999)[0].objective == best
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sc.Neighbourhood("mine", size=3), "needs a new name, size, move and apply"),
        (lambda: walkers.chain(sc.Binary(3), delta=len), "delta must be a plain function"),
        (
            lambda: dataclasses.replace(SOUND, summary=None),
            r"called as delta\(data, solution, move\)",
        ),
        (lambda: sc.Tabu(tenure=(5, 2)), "the most tenure"),
        (lambda: sc.GRASP(greed=2), "greed must be a number from 0 to 1"),
        (lambda: sc.ILS(islands="star"), "islands must be one of"),
    ],
)
def test_malformed_settings_are_refused_at_once(build, message):
    with pytest.raises(sc.InputError, match=message):
        build()


def test_a_cost_that_cannot_be_compiled_runs_in_worker_processes(tmp_path):
    wanted = {"north": [3, 0, 4, 1, 2]}

    def simulated(data, order):
        (tmp_path / str(os.getpid())).touch()
        return statistics.fmean(abs(a - b) for a, b in zip(order, wanted["north"], strict=True))

    problem = sc.Problem(sc.Permutation(5), cost=simulated)
    with pytest.warns(RuntimeWarning, match="plain Python.*simulated cannot be compiled"):
        result = sc.solve(problem, threads=2, iterations=300)
    assert (result.objective, list(result.solution)) == (0, wanted["north"])
    assert len({int(file.name) for file in tmp_path.iterdir()} - {os.getpid()}) == 2
    with pytest.raises(sc.InputError, match="cannot be compiled"):
        sc.solve(problem, "exact")


def test_the_landscape_of_a_sum_of_independent_bits():
    """A flip keeps the cost's correlation at 1 - 2 / n. Links between bits add local optima."""
    problem = walkers.chain(sc.Binary(20), top=999)
    rugged = sc.landscape(problem, descents=300)
    problem.data.step[:] = 0
    smooth = sc.landscape(problem, steps=50_000)
    assert smooth.autocorrelation == pytest.approx(1 - 2 / 20, abs=0.01)
    assert smooth.correlation_length == pytest.approx(-1 / np.log(0.9), rel=0.15)
    assert smooth.local_optima == 1
    assert np.isnan(smooth.fitness_distance_correlation)
    assert rugged.local_optima > 3
    assert rugged.fitness_distance_correlation > 0
