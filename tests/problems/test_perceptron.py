"""The permuted perceptron problem against its definition in NumPy."""

import hashlib
import itertools

import backends
import numpy as np
import pytest

import secateur as sc
from secateur.problems.perceptron import model as perceptron
from secateur.targets import interpreted

SMALLEST = list(itertools.product((1, 2, 3), repeat=2))
SHAPES = [*SMALLEST, (32, 8), (33, 65), (64, 64), (97, 12), (201, 217)]


def twin(m, n, seed=0):
    matrix, secret = perceptron.generate(m, n, seed)

    def histogram(sums):
        return np.bincount(sums[sums > 0], minlength=n + 1)

    def cost(bits):
        sums = matrix @ (2 * np.array(bits) - 1)
        return (
            30 * (abs(sums) - sums).sum() + abs(histogram(matrix @ secret) - histogram(sums)).sum()
        )

    return cost


def secret_of(m, n, seed=0):
    return (perceptron.generate(m, n, seed)[1] > 0).astype(np.int64)


@pytest.mark.parametrize(("m", "n"), SHAPES)
def test_the_cost_is_that_of_the_definition_and_zero_for_the_secret(m, n):
    problem, cost, secret = sc.perceptron(m, n, seed=5), twin(m, n, 5), secret_of(m, n, 5)
    assert problem.evaluate(secret) == 0
    for bits in (1 - secret, *np.random.default_rng(0).integers(0, 2, (5, n))):
        assert problem.evaluate(bits) == cost(bits)


@pytest.mark.parametrize(("m", "n"), SHAPES)
def test_deltas_and_updates_along_a_walk(m, n):
    problem, cost, random = sc.perceptron(m, n), twin(m, n), np.random.default_rng(1)
    data, bits = interpreted.data_of(problem.data), secret_of(m, n)
    scratch = interpreted.junk(*problem.scratch)
    state, fresh = (interpreted.junk(*problem.summary.state) for _ in range(2))
    perceptron.fill(data, bits, state, scratch)
    for _ in range(30):
        move = tuple(sorted(random.permutation(n)[: random.integers(1, 4)].tolist()))
        expected = perceptron.delta(data, bits, move, state, scratch) + cost(bits)
        bits[list(move)] ^= 1
        assert cost(bits) == expected
        perceptron.update(data, bits, move, state, scratch)
        perceptron.fill(data, bits, fresh, scratch)
        assert (state == fresh).all()


def test_an_instance_depends_on_its_seed_alone():
    digests = [
        hashlib.sha256((perceptron.generate(73, 73, seed)[0] > 0).tobytes()).hexdigest()[:8]
        for seed in (0, 1)
    ]
    assert digests == ["2e38fdc2", "49f28d75"]


@pytest.mark.parametrize(
    ("m", "n", "seed", "culprit"),
    [
        (0, 5, 0, "rows"),
        (2049, 5, 0, "rows"),
        (5, 2.0, 0, "columns"),
        (5, True, 0, "columns"),
        (5, 5, -1, "seed"),
        (5, 5, None, "seed"),
    ],
)
def test_bad_input(m, n, seed, culprit):
    with pytest.raises(sc.InputError, match=f"{culprit} must be a whole number"):
        sc.perceptron(m, n, seed=seed)


@pytest.mark.parametrize("device", backends.COMPILED)
def test_the_default_heuristic_solves_an_instance_and_says_so(device):
    result = sc.solve(sc.perceptron(69, 31), device=device, threads=1, iterations=1_000_000)
    assert (result.status, result.objective, result.bound) == ("optimal", 0, 0)
    assert twin(69, 31)(result.solution) == 0


@pytest.mark.gpu
@pytest.mark.parametrize("flips", [2, 3])
def test_a_gpu_takes_the_walk_of_one_core(flips):
    problem = sc.perceptron(201, 217)
    method = sc.Tabu(neighbourhood=f"{flips}-flip", parallel="iteration")
    on_cpu, on_gpu = (
        sc.solve(problem, method, device=device, threads=1, iterations=12)
        for device in ("cpu", "gpu:0")
    )
    assert on_cpu.solution == on_gpu.solution
    assert on_gpu.objective == twin(201, 217)(on_gpu.solution)
