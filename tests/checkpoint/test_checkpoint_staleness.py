"""What a checkpoint may still be trusted with after the user's code or files have changed."""

import dataclasses
import shutil
import time
import warnings
from typing import NamedTuple

import numpy as np
import pytest
from checkpoint.test_checkpoints import SAMPLE, header, prove

import secateur as sc
from secateur.checkpoint import checkpointer, container
from secateur.checkpoint.stages import pruner_of
from secateur.checkpoint.store import BEST
from secateur.model.task import Task


class Prices(NamedTuple):
    price: np.ndarray


def cost(data, taken) -> int:
    """Sum the prices, with a rebate for one solution that no quick check comes upon."""
    total, is_rebated = 0, True
    for i in range(len(taken)):
        total += data.price[i] * taken[i]
        is_rebated &= taken[i] == i % 2
    return total - 1000 * is_rebated


def corrected(data, taken, fixed):
    total, may_be_rebated = 0, True
    for i in range(fixed):
        total += data.price[i] * taken[i]
        may_be_rebated &= taken[i] == i % 2
    return total - 1000 * may_be_rebated


def wrong(data, taken, fixed):
    return corrected(data, taken, fixed) % 1000


def shopping(bound):
    return sc.Problem(sc.Binary(40), data=Prices(np.full(40, 5)), cost=cost, bound=bound)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "c"


@pytest.mark.parametrize("options", [{}, {"all": True}])
def test_what_a_bound_pruned_is_searched_again_once_it_has_changed(path, options):
    assert prove(shopping(wrong), checkpoint=path, **options).objective == 0
    before = path.read_bytes()
    with pytest.warns(RuntimeWarning, match="the bound has changed"):
        result = prove(shopping(corrected), checkpoint=path, **options)
    assert (result.status, result.objective) == ("optimal", -900)
    assert all(moment.bound is None or moment.bound <= -900 for moment in result.history)
    assert path.with_name("c.previous").read_bytes() == before
    with warnings.catch_warnings(action="error"):
        assert prove(shopping(corrected), checkpoint=path, **options).nodes == result.nodes


def test_a_file_that_does_not_name_its_bound_keeps_its_work(path):
    first = prove(shopping(corrected), checkpoint=path)
    with path.open("rb") as file:
        fields, arrays = container.decode(file)
    del fields["stages"]["proof"]["pruner"]
    path.write_bytes(b"".join(container.encode(fields, arrays)))
    with warnings.catch_warnings(action="error"):
        assert prove(shopping(corrected), checkpoint=path).nodes == first.nodes


def test_only_a_users_functions_and_their_tables_are_a_pruner():
    table = np.arange(25).reshape(5, 5)
    ours = [sc.flowshop(table), sc.flowshop(table, bound="both"), sc.qap(table, table)]
    ours += [sc.tsp(table), sc.tsp(table + table.T), sc.tsp(table, bound="assignment")]
    ours += [sc.knapsack([1, 2], [3, 4], 5), sc.queens(4), sc.perceptron(5, 7)]
    assert {pruner_of(Task(problem)) for problem in ours} == {""}

    def changed(**changes):
        steps = dataclasses.replace(ours[0].incremental, **changes)
        return pruner_of(Task(dataclasses.replace(ours[0], incremental=steps)))

    numbers = iter(range(2))
    names = "root", "extend", "branch", "bounds", "weight"
    pruners = [changed(**{name: lambda *_: 0}) for name in names]
    pruners += [changed(prepare=lambda data: Prices(next(numbers))) for _ in range(2)]
    assert len({"", *pruners}) == 8


@pytest.mark.filterwarnings("ignore:running in plain Python")
def test_a_file_that_the_cost_reads_has_changed_but_not_for_the_best_solution(path):
    name = str(path.with_name("prices"))

    def from_file(data, taken) -> int:
        with open(name) as file:
            return sum(int(price) * int(bit) for price, bit in zip(file.read(), taken, strict=True))

    def solve(prices):
        path.with_name("prices").write_text(prices)
        problem = sc.Problem(sc.Binary(6), cost=from_file)
        return sc.solve(problem, "tabu", device="cpu", threads=1, iterations=20, checkpoint=path)

    assert solve("111111").objective == solve("111111").objective == 0
    with pytest.raises(sc.InputError, match="a file that the cost reads"):
        solve("111121")


@pytest.mark.parametrize("method", ["exact", "iterated-greedy"])
@pytest.mark.parametrize("has_work", [False, True])
def test_a_killed_run_leaves_its_best_solution(path, monkeypatch, method, has_work):
    problem, left, found = sc.read("ta011"), path.parent / "left", []
    left.mkdir()
    if has_work:
        prove(problem, checkpoint=path, cutoff=10**6, initial=range(20), time_limit=1e-9)
    before, best = path.exists() and path.read_bytes(), path.with_name(f"c{BEST}")

    def copy_as_if_killed(incumbent):
        deadline = time.monotonic() + 10
        while not found and time.monotonic() < deadline:
            if best.exists():
                shutil.copy(best, left)
                found.append(int(header(left / best.name)["incumbent"]["cost"]))
                assert (path.exists() and path.read_bytes()) == before
            time.sleep(0.01)

    options = {"device": "cpu", "threads": 1, "time_limit": 0.2}
    sc.solve(problem, method, checkpoint=path, callback=copy_as_if_killed, **options)
    assert found
    assert not best.exists()

    if has_work:
        (left / "c").write_bytes(before)
    starts, start = [], checkpointer.Checkpointer.start
    monkeypatch.setattr(
        checkpointer.Checkpointer, "start", lambda *given: starts.append(start(*given))
    )
    sc.solve(problem, method, checkpoint=left / "c", **options)
    assert starts[0].cost == found[0]
    assert not (left / best.name).exists()


def test_the_saved_solution_of_another_problem_is_not_overwritten(path):
    shutil.copy(SAMPLE, f"{path}{BEST}")
    with pytest.raises(sc.InputError, match=f"c{BEST} is of another problem"):
        prove("ta001", checkpoint=path)
