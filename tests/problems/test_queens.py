"""Queens, and with them the weights of symmetric copies, against brute force and OEIS A000170."""

import dataclasses
import functools
import itertools
import json
import math

import backends
import numpy as np
import pytest
from typer.testing import CliRunner

import secateur as sc
from secateur.checking.bounds import look_for_contradictions
from secateur.checking.plain import Caller, Path
from secateur.checkpoint.stages import for_count
from secateur.cli.app import app
from secateur.exact.search_settings import SearchSettings
from secateur.model import bitset
from secateur.model.incremental import decision
from secateur.model.task import Task
from secateur.problems.queens import model as queens
from secateur.targets import steering

COUNTS = [1, 0, 0, 2, 10, 4, 40, 92, 352, 724, 2680]


def boards(size):
    return [
        columns
        for columns in itertools.permutations(range(size))
        if all(
            abs(a - b) != j - i for (i, a), (j, b) in itertools.combinations(enumerate(columns), 2)
        )
    ]


def check(problem):
    look_for_contradictions(Task(problem), 60, math.inf, 0)


@pytest.mark.parametrize("size", range(1, 12))
def test_the_weights_add_up_to_the_published_count(size):
    call = Caller(Task(sc.queens(size)), math.inf)
    root = Path(call, limit=1, junk=0, dial=lambda: 0, exhaustive=False)
    assert sum(weight for _, weight in root.leaves(1)) == COUNTS[size - 1]


@pytest.mark.parametrize("size", range(1, 6))
def test_the_smallest_boards_in_the_simulator_and_the_checker(size):
    check(sc.queens(size))
    outcome = backends.run_search(Task(sc.queens(size)).to_count(0), "simulator", cutoff=1)
    assert (outcome.progress.closed, outcome.ledger.tally.counted) == (True, len(boards(size)))


@pytest.mark.parametrize("device", backends.COMPILED)
def test_solving_always_counts_and_can_list_every_copy(device):
    every = boards(8)
    counted, some, listed = (sc.solve(sc.queens(8), device=device, keep=k) for k in (0, 3, 999))
    assert {(r.status, r.stop_reason, r.count) for r in (counted, some, listed)} == {
        ("optimal", "completed", 92)
    }
    assert (counted.solutions, listed.solutions) == (None, tuple(every))
    assert len(set(some.solutions) & set(every)) == 3
    assert counted.nodes < listed.nodes / 3


@pytest.mark.parametrize("size", [*range(1, 10), 16, 17, 18, 27])
def test_a_gpu_branches_as_a_cpu_does(size, monkeypatch):
    problem, chance = sc.queens(size), np.random.default_rng(size)

    def branched(state, free, depth, exhaustive, on_gpu):
        monkeypatch.setattr(steering, "in_lockstep", lambda: on_gpu)
        node = sc.Node(depth, 1, free, free.copy(), exhaustive)
        return queens.branch(problem.data, state, node), int(node.children[0])

    for exhaustive in [False, True] * 10:
        state, free = np.zeros(4, np.int64), bitset.from_members(range(size), size)
        queens.root(problem.data, state)
        for depth in range(size):
            branching, children = branched(state, free, depth, exhaustive, False)
            assert branched(state, free, depth, exhaustive, True) == (branching, children)
            if not children:
                break
            child = chance.choice([bit for bit in range(size) if children >> bit & 1])
            row, column = decision(branching, child)
            bitset.remove(free, column)
            queens.extend(problem.data, state, column, row)


@pytest.mark.gpu
def test_a_large_board_has_the_same_tree_on_a_gpu():
    task = Task(sc.queens(15)).to_count(0)
    on_cpu, on_gpu = (
        backends.run_search(task, k, cutoff=1, explorers=n)
        for k, n in (("cpu", 2), ("gpu", 50_000))
    )
    assert on_cpu.ledger.tally.counted == on_gpu.ledger.tally.counted == 2_279_184
    assert on_cpu.progress.nodes == on_gpu.progress.nodes


def safe_placements(size, columns=()):
    """Count the nodes as the literature does: without the root, and with the leaves."""
    row = len(columns)
    return sum(
        1 + safe_placements(size, (*columns, new))
        for new in range(size if row < size else 0)
        if all(abs(new - old) not in (0, row - above) for above, old in enumerate(columns))
    )


@pytest.mark.parametrize("granularity", [1, 3])
@pytest.mark.parametrize("size", range(1, 6))
def test_the_plain_tree_has_every_safe_placement(size, granularity):
    problem = sc.queens(size, symmetry=False, granularity=granularity)
    check(problem)
    outcome = backends.run_search(Task(problem).to_count(0), "simulator", cutoff=1)
    assert outcome.ledger.tally.counted == COUNTS[size - 1]
    assert outcome.progress.nodes - 1 + COUNTS[size - 1] == safe_placements(size)


@pytest.mark.parametrize("device", backends.COMPILED)
def test_a_granularity_changes_neither_the_tree_nor_the_code(device):
    sc.solve(sc.queens(8, symmetry=False), device=device)
    for granularity in ("1", "2", "1000"):
        flags = ["--no-symmetry", "--granularity", granularity, "--device", device, "--json"]
        done = CliRunner().invoke(app, ["solve", "queens:8", *flags])
        result = json.loads(done.stdout)
        assert (result["count"], result["count_nodes"] - 1 + 92) == (92, safe_placements(8))
        assert "compiling" not in done.stderr


def test_a_count_goes_on_at_any_granularity_but_only_in_its_own_tree():
    def stored(problem):
        settings = SearchSettings(backends.whole(problem.space), limit=1)
        return functools.partial(for_count, task=Task(problem).to_count(0), settings=settings)

    usual, plain = stored(sc.queens(8)), stored(sc.queens(8, symmetry=False))
    coarse, notices = stored(sc.queens(8, symmetry=False, granularity=9)), []
    coarse(plain(None, notify=None), notify=notices.append)
    assert not notices
    plain(usual(None, notify=None), notify=notices.append)
    usual(plain(None, notify=None), notify=notices.append)
    assert len(notices) == 2


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("queens:8", {"granularity": 2}, "add --no-symmetry"),
        ("queens:8", {"granularity": 0, "symmetry": False}, "granularity must be .* from 1 to"),
        ("queens:8", {"symmetry": "no"}, "symmetry must be True or False"),
        ("ta001", {"symmetry": False}, "symmetry is for a board for queens"),
    ],
)
def test_options_that_do_not_fit_are_refused(name, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.read(name, **options)


def test_the_checker_finds_a_wrong_weight():
    problem = sc.queens(5)
    steps = dataclasses.replace(problem.incremental, weight=lambda board, state, column, row: 8)
    with pytest.raises(sc.VerificationError, match=r"add up to \d+, but there are 10 optimal"):
        check(dataclasses.replace(problem, incremental=steps))


@pytest.mark.parametrize("size", [0, 28, 2.5])
def test_a_board_beyond_the_limits_is_refused(size):
    with pytest.raises(sc.InputError, match="from 1 to 27"):
        sc.queens(size)
