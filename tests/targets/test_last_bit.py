"""A GPU's maths library may differ from the CPU's in the last bit. That never decides a proof."""

import math
from contextlib import closing
from typing import NamedTuple

import backends
import numpy as np
import pytest
import walkers
from simulator import SimulatedKernel, Simulator

import secateur as sc
from secateur.common.errors import LastBitError
from secateur.heuristics.kernels import layout, rounds
from secateur.heuristics.runners import factories
from secateur.heuristics.task import HeuristicTask
from secateur.model.scale import UNBOUNDED, Scale
from secateur.targets import gpu, self_test
from secateur.targets.device import Card, Source
from secateur.targets.gpu_code import GpuCode

FLOAT, INTEGER = np.dtype(float), np.dtype(np.int64)


class Pair(NamedTuple):
    value: float
    number: int


def decayed(x):
    return x * math.exp(-x)


def is_large(x):
    return x > 1.5


def keep(array, value):
    array[1] = value


def twice(value):
    yield value
    yield value


SUMMED = sc.sum_of(lambda x, n, term: math.log(x[term]), 2)


def decision(body):
    scope = dict(globals())
    exec("def kernel(x, n):\n    a = n[0] / 2\n    " + body.replace("\n", "\n    "), scope)
    return backends.gpu_program(Source({scope["kernel"]: (FLOAT, INTEGER)}, {})).inexact_decision


@pytest.mark.parametrize(
    "body",
    [
        "n[0] = int(math.log(a))",
        "n[0] = math.sin(a)",
        "n[0] = round(math.sqrt(1 + max(0.0, a**0.3)))",
        "x[0] = 1.0 if np.exp(a) > 2 else 0.0",
        "x[0] = math.log(a, 2) // 1",
        "x[0] = round(math.cos(a), 2)",
        "x[0] = math.fmod(math.gamma(a), 1.0)",
        "x[0] = np.float32(math.tanh(a))",
        "n[0] = decayed(a) > 1",
        "n[0] = is_large(x=math.log(a))",
        "keep(x, math.log(a))\nfor each in x:\n    n[0] += each < 0",
        "t = 0.0\nwhile t < 9:\n    t += a**3\n    n[0] += 1",
        "n[0] = math.floor(Pair(math.atan2(a, 2.0), 1).value)",
        "x[0] = math.erf(a)\nn[0] = x.argmax()",
        "for each in twice(math.log(a)):\n    n[0] += each > 1",
        "n[0] = min(((math.log(a), 0), (1.0, 1)))[1]",
        "n[0] = int(SUMMED(x, n))",
        "x[0] = math.acos(min(1.0, math.sin(a) * math.cos(a)))",
        "x[0] = math.sqrt(1 - math.sin(a) ** 2)",
        "x[0] = 1 / (math.exp(a) - 2)",
        "x[0] = math.atan2(math.sin(a) - x[1], -1.0)",
        "keep(x, math.log(a) - 1)\nx[0] = x[1] ** 0.3",
        "n[0] = math.isclose(math.cbrt(a), 2.0)",
    ],
)
def test_a_decision_is_found_however_the_value_gets_there(body):
    assert decision(body).startswith("in ")


@pytest.mark.parametrize(
    "body",
    [
        "x[0] = max(0.0, 3 * math.log(a) - a) + abs(decayed(a)) / math.sqrt(a**-0.3)",
        "x[0] = math.exp(a) if a > 1 and n[1] else math.hypot(math.sin(a), a)",
        "keep(x, math.log(a))\nfor i, each in enumerate(x):\n    x[i] = min(each, x.sum())",
        "n[0] = int(math.sqrt(a**2 + math.pow(a, 2.0)) + math.hypot(a, a) % 2) + n[1] ** n[2]",
        "x[0] = math.acos(a) + (math.log(a) - 1) ** 2 / a**0.3 + 2.0 ** (1 + math.sin(a))",
        "n[0] = int(a * 2.0 ** n[1])",
        "n[0] = np.round(a, 2) < round(a, n[1]) > math.fmod(a, 0.1)",
    ],
)
def test_sums_products_and_exact_functions_decide_nothing(body):
    assert decision(body) is None


def fill(chain, solution, state):
    state[0] = math.log(1 + solution[0])


def delta(chain, solution, move, state):
    return int(state[0])


def test_a_decision_is_found_in_a_summary_that_one_kernel_writes_and_another_reads():
    summary = sc.Summary(state=(1, np.float64), fill=fill)
    problem = walkers.chain(sc.Permutation(6), delta=delta, summary=summary)
    stages = dict.fromkeys([rounds.run_summary_updates, rounds.run_teams], ("data", "arrays"))
    source = HeuristicTask.of(problem, Scale(), sc.Tabu()).source(stages, on_cpu=False)
    assert (
        "and then, in delta, `return int(state[0])`"
        in backends.gpu_program(source).inexact_decision
    )


class Table(NamedTuple):
    angle: np.ndarray
    sine: np.ndarray


def misses(table, order) -> int:
    """Count the sines that differ from the table. The best order has none on the CPU."""
    count = 0
    for position, item in enumerate(order):
        for k in range(table.angle.shape[1]):
            count += math.sin(table.angle[item, k]) != table.sine[position, k]
    return count


def sines():
    angles = np.random.default_rng(0).uniform(0, 9, (5, 200))
    table = Table(angles, np.vectorize(math.sin)(angles)[::-1])
    return sc.Problem(sc.Permutation(5), data=table, cost=misses)


def test_a_proof_is_refused_with_the_line_and_a_remedy():
    with pytest.raises(LastBitError, match=r"in misses, `count \+= math.sin.*values in data"):
        backends.explorers_ptx(sines())


class CardThatCompiles(Simulator):
    """A simulator that refuses the code that a real card would refuse."""

    def compile(self, source, notify):
        GpuCode(source, "sm_90").program(notify)
        return super().compile(source, notify)


def test_a_proof_that_was_asked_of_a_gpu_goes_to_the_cpu(monkeypatch):
    card = Card(**dict.fromkeys(Card.__annotations__, 0))
    monkeypatch.setattr(gpu, "cards", lambda: [card])
    monkeypatch.setattr(gpu, "Gpu", lambda card: CardThatCompiles())
    monkeypatch.setattr(self_test, "require_agreement", lambda *_: None)
    monkeypatch.setattr(gpu, "_tested", set())
    assert_proved_on_the_cpu("enumerate")


@pytest.mark.gpu
@pytest.mark.parametrize("method", ["enumerate", "auto", sc.Exact(scheme="multi-pool")], ids=str)
def test_a_proof_that_was_asked_of_a_real_card_goes_to_the_cpu(method):
    assert_proved_on_the_cpu(method)


def assert_proved_on_the_cpu(method):
    with pytest.warns(RuntimeWarning, match="proving on the CPU, since a GPU could prove a wrong"):
        result = sc.solve(sines(), method, device="gpu")
    assert (result.status, result.objective, result.workers[0].device) == ("optimal", 0, "cpu")


def test_what_leaves_a_device_that_may_disagree_has_the_hosts_cost(monkeypatch):
    monkeypatch.setattr(SimulatedKernel, "agrees_with_host", False)
    problem = walkers.chain(sc.Permutation(6))
    task = HeuristicTask.of(problem, Scale(), sc.Tabu(walks=2))
    with closing(factories.on_device(task, Simulator(), (0,), backends.silent)) as runner:
        runner.advance(60, 2, UNBOUNDED)
        runner._arrays.walkers["best_cost"] -= 1
        best, migrants = runner.best(), runner.send(layout.SEND_BEST)
    assert best.cost == problem.evaluate(best.order)
    assert migrants["cost"].tolist() == list(map(problem.evaluate, migrants["solution"].tolist()))


@pytest.mark.gpu
@pytest.mark.parametrize("method", ["tabu", "mmas"])
def test_a_heuristic_stays_on_the_card_and_reports_the_true_cost(method):
    result = sc.solve(sines(), method, device="gpu", iterations=50)
    assert (result.objective, result.workers[0].device) == (0, "gpu:0")


def learning(table, order) -> float:
    now = total = 0.0
    for position, job in enumerate(order):
        now += table.angle[job, 0] * (position + 1) ** -0.3
        total += max(0.0, now - table.angle[job, 1]) * math.exp(-0.01 * now)
    return total


@pytest.mark.gpu
def test_a_card_proves_a_cost_that_only_adds_such_values():
    problem = sc.Problem(sc.Permutation(5), data=sines().data, cost=learning)
    result = sc.solve(problem, "enumerate", device="gpu")
    assert (result.status, result.workers[0].device) == ("optimal", "gpu:0")
    assert result.objective == pytest.approx(walkers.optimum(problem), rel=1e-12)
