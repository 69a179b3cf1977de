"""What a checkpoint knows a problem by, and the work that it holds. Nothing here is compiled."""

import dataclasses
import io
import itertools
import random
import runpy
from collections import namedtuple
from enum import IntEnum
from fractions import Fraction
from types import ModuleType, SimpleNamespace

import numpy as np
import oracles
import pytest

import secateur as sc
from secateur.checkpoint import container, record, replay
from secateur.checkpoint.fingerprint import digest
from secateur.checkpoint.identity import difference, identity_of
from secateur.exact.ledger import Tally
from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool
from secateur.exact.work import Work
from secateur.heuristics.search import Stops
from secateur.model import bitset
from secateur.model.scale import Scale
from secateur.model.task import Task

SOURCE = """
from typing import NamedTuple
import numpy as np
import secateur as sc

RATE = 3

class Jobs(NamedTuple):
    hours: np.ndarray

def late(jobs, job):
    return RATE * jobs.hours[job]

def cost(jobs, order):
    return late(jobs, order[0]) + np.abs(order[1])

def bound(jobs, order, fixed):
    return 0

problem = sc.Problem(sc.Permutation(3), data=Jobs(np.array([1, 2, 3])), cost=cost, bound=bound)
"""


def identity(problem):
    return identity_of(problem, Scale(problem.maximize))


def of_source(path, text):
    path.write_text(text)
    return identity(runpy.run_path(str(path))["problem"])


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("return 0", "return fixed", None),
        ("order):\n", 'order) -> int:\n    """Hours."""\n    # a note\n\n', None),
        ("[1, 2, 3])", "[1, 2, 3], np.int16)", None),
        ("RATE = 3", "RATE = 4", "the source of its cost differs"),
        ("RATE * jobs", "RATE + jobs", "the source of its cost differs"),
        ("order[1]", "order[2]", "the source of its cost differs"),
        ("[1, 2, 3]", "[1, 2, 4]", "its data differs"),
        ("bound=bound", "maximize=True", "it has the opposite sense"),
    ],
)
def test_a_users_problem_is_known_by_its_data_and_its_cost_alone(tmp_path, old, new, why):
    assert old in SOURCE
    before = of_source(tmp_path / "one.py", SOURCE)
    assert difference(before, of_source(tmp_path / "two.py", SOURCE.replace(old, new))) == why


def closing_over(value):
    return lambda data, solution: value(solution)


@pytest.mark.parametrize(
    "pair",
    [
        (min, max),
        (np.sin, np.cos),
        (np.int32, np.float64),
        (Fraction(1, 2), Fraction(1, 3)),
        (SimpleNamespace(rate=1), SimpleNamespace(rate=2)),
        (Tally, Stops),
        (type("K", (), {"A": 1}), type("K", (), {"A": 2})),
        (IntEnum("K", {"A": 1}), IntEnum("K", {"A": 2})),
        (namedtuple("P", "a b")(1, 2), namedtuple("P", "b a")(1, 2)),
    ],
)
def test_what_a_cost_refers_to_counts_whatever_its_type(pair):
    assert digest(closing_over(pair[0])) != digest(closing_over(pair[1]))


def test_each_function_that_reads_a_module_has_its_own_attributes_counted(tmp_path):
    config = ModuleType("config")
    vars(config).update(__file__=str(tmp_path / "config.py"), A=1, B=2)

    def helper():
        return config.B

    def cost():
        return config.A + helper()

    digests = {digest(cost)}
    for name in "AB":
        setattr(config, name, 5)
        digests.add(digest(cost))
    assert len(digests) == 3


def test_a_cost_is_known_by_the_code_that_runs_and_not_by_a_file_edited_since(tmp_path):
    path = tmp_path / "own.py"
    path.write_text(SOURCE)
    loaded = runpy.run_path(str(path))["problem"]
    assert of_source(path, SOURCE.replace("order[1]", "order[1] + 1")) != identity(loaded)


def test_a_tree_without_a_name_depends_on_the_tables_that_its_branch_reads():
    problem = sc.read("ta001")
    steps = dataclasses.replace(problem.incremental, tree=None)
    changes = {}, {"bounds": lambda *_: 0}, {"prepare": lambda data: data}
    versions = (dataclasses.replace(steps, **change) for change in changes)
    one, same, other = (
        replay.tree_of(Task(dataclasses.replace(problem, incremental=v))) for v in versions
    )
    assert one == same != other


def test_a_cost_without_source_is_known_by_its_bytecode():
    one, same, other = (
        identity(sc.Problem(sc.Binary(2), cost=eval(f"lambda data, x: x[{at}]")))
        for at in (0, 0, 1)
    )
    assert one == same != other


def test_a_built_in_problem_is_known_by_what_was_given():
    assert identity(sc.read("ta001")) == identity(
        sc.read("ta001", bound="both", branching="forward")
    )
    table = np.arange(16).reshape(4, 4)
    closed = np.where(table == 1, np.inf, table)
    tours = [sc.tsp(table), sc.tsp(table, fixed=[(0, 1)]), sc.tsp(closed), sc.tsp(table, open=True)]
    own = dataclasses.replace(tours[0], cost=lambda cities, order: order[1])
    assert all(
        difference(*pair) for pair in itertools.combinations(map(identity, [*tours, own]), 2)
    )
    assert identity(tours[0]) == identity(sc.tsp(table, bound="assignment"))


def test_no_release_may_change_a_digest(tmp_path):
    table = [[0, 2, 3], [2, 0, 5], [7, 1, 0]]
    problems = [sc.flowshop(table), sc.qap(table, table), sc.tsp(table, fixed=[(0, 1)])]
    problems += [sc.knapsack([1.5, 2], [3, 4.25], 5), sc.queens(4), sc.perceptron(5, 7)]
    problems += [sc.tsp(points=np.arange(4002).reshape(-1, 2), metric="EUC_2D")]
    own = of_source(tmp_path / "own.py", SOURCE)
    digests = [*(identity(problem)["data"] for problem in problems), own["data"], own["cost"]]
    pinned = "4808581e 17adc05c 0e106cbe 501e8898 dc59908c 9982f217 ca64d4e3 41c5ec48 b3e5a547"
    assert [each[:8] for each in digests] == pinned.split()


def random_work(seed, size=5):
    """The open children of a tree that fills positions at random, cut into units by stealing."""
    chance, space, units = random.Random(seed), sc.Permutation(size), []

    def grow(unit, row):
        """The unit's last row, `row`, has just been given its position."""
        free = [item for item in range(size) if item not in unit["items"][0, 1:row]]
        chance.shuffle(free)
        taken = [item for item in free if row < size and chance.random() < 0.5][:2]
        opened = [item for item in free if item not in taken and chance.random() < 0.5]
        unit["open"][0, row], unit["rows"] = bitset.from_members(opened, size), row + 1
        unit["bounds"][0, row] = chance.randrange(100)
        for number, item in enumerate(taken):
            child = Work.blank(space, 1).units
            child[:] = unit
            child["open"] *= number == 0
            empty = [at for at in range(size) if at not in unit["positions"][0, 1 : row + 1]]
            child["items"][0, row] = item
            child["positions"][0, row + 1] = empty[0] if chance.random() < 0.6 else empty[-1]
            grow(child, row + 1)
        if not taken and unit["open"].any():
            unit["rows"] = np.flatnonzero(unit["open"][0].any(axis=1))[-1] + 1
            units.append(PackedWork.of(Work(space, unit)))

    root = Work.blank(space, 1).units
    root["positions"][0, 1] = (size - 1) * (seed % 5 == 0)
    grow(root, 1)
    return PackedWork.join(space, units)


def covered(packed):
    orders = list(itertools.permutations(range(packed.space.size)))
    return sorted(
        order
        for decisions in oracles.subproblems(packed.unpack())
        for order in orders
        if all(order[position] == item for position, item in decisions)
    )


@pytest.mark.parametrize("seed", range(40))
def test_widened_work_covers_the_same_solutions_once_and_under_the_same_bound(seed):
    work = random_work(seed)
    wide = replay.widened(work)
    before, after = covered(work), covered(wide)
    assert replay.is_left_to_right(wide)
    assert len(after) == len(set(after))
    assert set(after) >= set(before)
    assert wide.bound == work.bound
    assert after == before or not replay.is_left_to_right(work)


@pytest.mark.parametrize("seed", range(10))
def test_work_comes_through_a_pool_and_a_file_unchanged(seed):
    work = random_work(seed)
    pool = Pool(work.space)
    for piece in work.pieces(3):
        pool.add(piece)
    again = PackedWork.join(work.space, [pool.take(2) for _ in range(len(work))])
    stage = record.Stage(
        again, Tally(7, 2, ((0, 1, 2, 3, 4),)), 9, (3, 10**80), "t", True, 1, False
    )
    fields = record.to_fields(record.Record({}, stages={"list": stage}))
    file = io.BytesIO(b"".join(map(bytes, container.encode(*fields))))
    read = record.from_fields(*container.decode(file), work.space).stages["list"]
    assert (len(pool), covered(read.work), read.work.bound) == (0, covered(work), work.bound)
    assert dataclasses.replace(read, work=again) == stage


@pytest.mark.parametrize("part", ["rows", "positions", "items", "masks"])
def test_work_that_the_problem_does_not_have_is_not_passed_to_compiled_code(part):
    work = random_work(1)
    stage = record.Stage(work, Tally(), 9, None, "t", False, 0, False)
    header, arrays = record.to_fields(record.Record({}, stages={"proof": stage}))
    arrays[f"proof.{part}"] = arrays[f"proof.{part}"] + 32
    with pytest.raises(ValueError, match="its work"):
        record.from_fields(header, arrays, work.space)
