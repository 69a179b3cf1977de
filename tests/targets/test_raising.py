"""An exception in a kernel is reported, whichever way the kernel was launched."""

import dataclasses

import numpy as np
import pytest
import toy
import walkers

import secateur as sc


def link(chain, solution, position) -> int:
    """Raises for few solutions, so most threads go on."""
    if position == 1 and solution[1] == 3:
        raise ValueError
    return walkers.link(chain, solution, position)


def swap_delta(chain, solution, move, state):
    if move[0] == 7 and move[1] == 20:
        raise ValueError
    return walkers.swap_delta(chain, solution, move, state)


def relink(chain, solution, move, state, part):
    if part == 9:
        raise ValueError
    walkers.relink(chain, solution, move, state, part)


def walking(size, **functions):
    swap = {"delta": walkers.swap_delta, "update": walkers.relink} | functions
    problem = walkers.with_deltas(walkers.chain(sc.Permutation(size), trusted=True))
    return dataclasses.replace(problem, neighbourhoods=[sc.Neighbourhood("swap", **swap)])


def costing(size):
    problem = walkers.chain(sc.Permutation(size), trusted=True)
    return dataclasses.replace(problem, cost=sc.sum_of(link, size))


def bounds(data, state, node, position, out):
    if node.depth == 6 and sc.bitset.has(node.children, 2):
        raise ValueError
    toy.bounds(data, state, node, position, out)


def bounding():
    problem = toy.assignment(np.ones((8, 8)), trusted=True)
    steps = dataclasses.replace(problem.incremental, bounds=bounds)
    return dataclasses.replace(problem, incremental=steps)


LARGE_TEAM = sc.Tabu(parallel="iteration", walks=300)  # more than a card has multiprocessors
HEURISTICS = {
    "alone": (walking(30, delta=swap_delta), sc.Tabu(parallel="algorithm")),
    "replicas": (walking(30, delta=swap_delta), sc.Tabu(parallel="iteration")),
    "a large team": (walking(30, delta=swap_delta), LARGE_TEAM),
    "its summary updates": (walking(30, update=relink), LARGE_TEAM),
    "terms": (costing(8), sc.Tabu(parallel="solution")),
    "ants": (costing(8), sc.AntSystem()),
}


@pytest.mark.gpu
@pytest.mark.parametrize("name", HEURISTICS)
def test_an_exception_in_a_heuristic_is_reported(name):
    with pytest.raises(sc.VerificationError, match="raised an exception"):
        sc.solve(*HEURISTICS[name], device="gpu", iterations=200)


@pytest.mark.gpu
@pytest.mark.parametrize("scheme", ["ivm", "two-level", "active-set", "multi-pool", "offload"])
def test_an_exception_in_a_proof_is_reported_and_the_card_can_be_used_again(scheme):
    with pytest.raises(sc.VerificationError, match="raised an exception"):
        sc.solve(bounding(), sc.Exact(scheme=scheme), device="gpu", cutoff=8)
    assert sc.solve(sc.queens(6), device="gpu").count == 4
