"""The flow shop's own functions, interpreted, so that every shape is cheap to try."""

import csv
import math
import types
from unittest import mock

import backends
import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

import secateur as sc
from secateur.heuristics.runners.walk import Walk
from secateur.model.incremental import Node
from secateur.model.scale import WORST, Scale
from secateur.model.task import Task
from secateur.problems.flowshop import greedy, insertion, johnson, pairs, taillard
from secateur.targets import interpreted, lanes, records

shops = st.tuples(st.integers(1, 6), st.integers(1, 5)).flatmap(lambda size: oracles.tables(*size))
TWINS = {
    "one-machine": oracles.one_machine_bound,
    "johnson": oracles.johnson_bound,
    "both": oracles.johnson_bound,
}


@pytest.mark.parametrize("bound", TWINS)
@given(
    shops,
    st.sampled_from([1, 3000, 10**15]),
    st.sampled_from(["adaptive", "alternating"]),
    st.data(),
)
def test_bounds_equal_their_naive_twins_along_any_path(bound, times, scale, branching, data):
    times = times * scale
    problem = sc.flowshop(times, bound=bound, branching=branching)
    hooks, shop, size = problem.incremental, Task(problem).data, len(times)
    state, scratch = np.zeros(*hooks.state), np.zeros(*problem.scratch)
    free, out = np.array([2**size - 1], np.uint64), np.zeros(size, np.int64)
    costs, front, back = oracles.all_makespans(times), (), ()
    hooks.root(shop, state, scratch)
    for depth in range(size):
        node = Node(depth, WORST, free, free.copy(), False)
        position = hooks.branch(shop, state, node, scratch)
        hooks.bounds(shop, state, node, position, out, scratch)
        assert node.children == free
        assert position in (len(front), size - 1 - len(back))
        children = {
            job: ((*front, job), back) if position == len(front) else (front, (job, *back))
            for job in range(size)
            if job not in front + back
        }
        for job, child in children.items():
            assert out[job] == TWINS[bound](times, *child)
        job = data.draw(st.sampled_from(list(children)))
        front, back = children[job]
        costs = {order: cost for order, cost in costs.items() if order[position] == job}
        assert out[job] <= min(costs.values())
        hooks.extend(shop, state, job, position, scratch)
        sc.bitset.remove(free, job)
    assert out[job] == problem.evaluate(front + back) == costs[front + back]


@pytest.mark.parametrize("form", [0, 1], ids=["across", "in-turn"])
@pytest.mark.parametrize(
    ("size", "largest", "scale"),
    [
        *(((5, machines), 2, 1) for machines in range(1, 9)),
        ((4, 3), 1, 4681),  # a makespan can reach 32,767
        ((4, 32), 9, 3000),
        ((4, 33), 9, 10**15),
        ((66, 3), 9, 1),
    ],
)
def test_the_screen_keeps_just_the_jobs_below_the_limit(form, size, largest, scale, monkeypatch):
    monkeypatch.setattr(lanes, "either", lambda *forms: forms[form])
    random, jobs = np.random.default_rng(size), size[0]
    for seed in range(max(1, 25 // jobs)):
        times = oracles.random_table(*size, seed, largest) * scale
        problems = [
            sc.flowshop(times, bound="one-machine", branching=name)
            for name in ("forward", "alternating")
        ]
        hooks, shop = problems[0].incremental, interpreted.data_of(problems[0].data)
        state, free = np.zeros(*hooks.state), sc.bitset.from_members(range(jobs), jobs)
        front, back, rest = (), (), random.permutation(jobs).tolist()
        hooks.root(shop, state, None)
        while rest:
            depth = jobs - len(rest)
            for problem, at_back in zip(problems, (0, depth % 2), strict=True):
                if depth % 31 > 4:
                    continue
                sides = {j: (front, (j, *back)) if at_back else ((*front, j), back) for j in rest}
                bounds = {j: oracles.one_machine_bound(times, *sides[j]) for j in rest}
                for limit in (-WORST, bounds[rest[0]], bounds[rest[0]] + 1, WORST):
                    node = Node(depth, limit, free, free.copy(), False)
                    problem.incremental.branch(shop, state, node, None)
                    kept = np.flatnonzero(sc.bitset.to_flags(node.children))
                    assert set(kept) == {job for job in rest if bounds[job] < limit}
            job, at_back = rest.pop(), random.integers(2)
            hooks.extend(shop, state, job, jobs - 1 - len(back) if at_back else len(front), None)
            front, back = (front, (job, *back)) if at_back else ((*front, job), back)
            sc.bitset.remove(free, job)


@pytest.fixture
def always_pairs(monkeypatch):
    monkeypatch.setattr(pairs, "LEAST_JOBS", 1)
    monkeypatch.setattr(pairs, "WORTHWHILE", -1)


def bound_of_pair(times, front, back, first, last):
    """Return a pair's bound from Johnson's order or, with few jobs, from every order."""
    heads, tails, free = oracles.ends(times, front, back)
    rows = times[free].tolist()
    return oracles.pair_finish(rows, first, last, heads, tries_all=len(rows) < 5) + tails[last]


@pytest.mark.parametrize(
    ("size", "largest", "scale"),
    [
        *(((5, machines), 2, 1) for machines in range(2, 8)),
        ((2, 2), 9, 1),
        ((4, 3), 1, 4681),
        ((33, 3), 99, 3000),
        ((64, 4), 9, 1),
        ((64, 3), 9, 10**15),
        ((4, 40), 9, 1),
    ],
)
@pytest.mark.usefixtures("always_pairs")
def test_pairs_rule_out_just_the_nodes_that_reach_the_limit(size, largest, scale, monkeypatch):
    random, (jobs, machines) = np.random.default_rng(size), size
    for seed in range(max(2, 30 // jobs)):
        monkeypatch.setattr(lanes, "either", lambda *forms, form=seed % 2: forms[form])
        times = oracles.random_table(*size, seed, largest) * scale + np.eye(*size, dtype=int)
        problem = sc.flowshop(times)
        hooks, shop = problem.incremental, interpreted.data_of(Task(problem).data)
        branch = pairs.before(problem.data, lambda *_: 0, pairs.PAIRS)
        chosen = [(k // 2, machines - 1 - back // 2) for k, _, back in shop.pair_places.tolist()]
        state, free = interpreted.junk(*hooks.state), sc.bitset.from_members(range(jobs), jobs)
        front, back = (), ()
        hooks.root(shop, state, None)
        for depth, job in enumerate(random.permutation(jobs).tolist()):
            if depth % 15 < 5:
                bound = max(bound_of_pair(times, front, back, *pair) for pair in chosen)
                assert depth or shop.pair_floor == bound
                alone = oracles.one_machine_bound(times, front, back)
                for limit in (bound, bound + 1, WORST):
                    node = Node(depth, limit, free, free.copy(), False)
                    branch(shop, state, node, interpreted.junk(*problem.scratch))
                    if limit > bound or bound > alone:  # the screen sees to the rest
                        assert node.children.any() == (limit > bound)
            at_back = random.integers(2)
            hooks.extend(shop, state, job, jobs - 1 - len(back) if at_back else len(front), None)
            front, back = (front, (job, *back)) if at_back else ((*front, job), back)
            sc.bitset.remove(free, job)


@pytest.mark.parametrize("kind", backends.EVERY)
@pytest.mark.usefixtures("always_pairs")
def test_a_search_with_pairs_agrees_with_brute_force(kind):
    saved = 0
    for seed in range(4 if kind == "simulator" else 60):
        times = oracles.random_table(6, 4, seed, largest=2 + seed % 7)
        times[seed % 6] = times[seed % 6] * (1 + seed % 4) + 1
        problem, costs = sc.flowshop(times), list(oracles.all_makespans(times).values())
        assert backends.search(problem, kind, cutoff=min(costs) + 1, explorers=1).objective == min(
            costs
        ), seed
        closed = backends.search(problem, kind, cutoff=min(costs), explorers=1)
        assert closed.status == "cutoff", seed
        saved += oracles.tree_size(times, min(costs)) - closed.nodes
    assert saved > 0


@pytest.mark.usefixtures("always_pairs")
def test_the_bound_of_the_pairs_holds_for_the_children_of_the_root():
    problem = sc.flowshop([[50, 50, 50], [1, 1, 1], [1, 1, 1]])
    hooks, shop = problem.incremental, interpreted.data_of(Task(problem).data)
    state, free, out = np.zeros(*hooks.state), np.array([7], np.uint64), np.zeros(3, np.int64)
    hooks.root(shop, state, None)
    hooks.bounds(shop, state, Node(0, WORST, free, free, False), 0, out, None)
    assert out.tolist() == [152] * 3
    sc.check(problem)


def test_pairs_are_used_where_the_jobs_differ_in_length():
    times = taillard.times(51)
    uneven = times + 4 * times[:, :1]
    assert sc.flowshop(times).incremental.prepare is pairs.prepare_none
    assert sc.flowshop(uneven).incremental.prepare is pairs.prepare
    assert sc.flowshop(uneven, bound="one-machine").incremental.prepare is None


@pytest.mark.parametrize("size", [(1, 1), (3, 2), (3, 5), (4, 3)])
def test_the_parts_of_both_bounds_make_up_the_whole(size):
    problem = sc.flowshop(oracles.random_table(*size, seed=4), bound="both")
    assert problem.incremental.parts == math.comb(size[1], 2) + 1
    sc.check(problem)


@pytest.mark.parametrize(
    ("time", "dtype"),
    [(8191, np.int16), (8192, np.int32), (2**29 - 1, np.int32), (2**29, np.int64)],
)
def test_lanes_are_as_narrow_as_the_times_allow(time, dtype):
    assert sc.flowshop(np.full((2, 2), time)).incremental.state[1] == dtype


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([], "table"),
        ([1, 2], "table"),
        ([[1, 2], [3]], "same length"),
        ([[1, -2]], r"times\[0\]\[1\] is negative"),
        ([[1], [-2.5]], r"times\[1\]\[0\] is negative: -2.5"),
        ([[float("nan")]], "nan"),
        ([[float("inf")]], "inf"),
        ([["3"]], "not a finite number"),
        ([[2**61], [2**61]], "too large"),
        ([[10**400]], "too large"),
        (np.full((1, 1), 2**64 - 1, np.uint64), "too large"),
        (np.ma.array([[1, 2]], mask=[[0, 1]]), "masked"),
        (np.ones((2001, 1), int), "1 to 2000 jobs"),
    ],
)
def test_bad_times_are_refused_with_the_cause(times, message):
    with pytest.raises(sc.InputError, match=message):
        sc.flowshop(times)


def test_a_problem_does_not_change_with_the_array_it_was_made_from():
    times = np.array([[1, 2], [3, 4]])
    problem = sc.flowshop(times)
    times[:] = 0
    assert problem.evaluate([0, 1]) == 8


def test_the_generator_gives_the_published_first_row():
    assert taillard.times(1)[:6, 0].tolist() == [54, 83, 15, 71, 77, 36]


def test_all_120_generated_instances_have_the_published_sizes_and_sums(data):
    with open(data / "flowshop" / "taillard.csv") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == taillard.COUNT
    for row in rows:
        times = sc.read(row["name"]).data.times
        assert (*times.shape, times.sum()) == tuple(
            int(row[k]) for k in ("jobs", "machines", "checksum")
        )


def memory_of(fields):
    record = records.zeros(1, records.record(**fields))[0]
    return types.SimpleNamespace(**{name: interpreted.widened(record[name]) for name in fields})


def moved(order, source, target):
    rest = [*order[:source], *order[source + 1 :]]
    return (*rest[:target], order[source], *rest[target:])


@pytest.mark.parametrize("width", [2, 4, 16])
@given(
    st.tuples(st.integers(1, 11), st.integers(1, 4)).flatmap(lambda size: oracles.tables(*size, 9)),
    st.sampled_from([1, 3000, 10**15]),
    st.data(),
)
def test_a_move_is_the_best_insertion_of_the_jobs_tried(width, times, scale, data):
    times = times * scale
    shop, (jobs, machines) = interpreted.data_of(sc.flowshop(times).data), times.shape
    memory = memory_of({**insertion.fields(shop, 16), "rows": insertion.rows_field(shop, width)})
    for array in vars(memory).values():
        array[:] = 12345
    start, length = data.draw(st.permutations(range(jobs))), data.draw(st.integers(1, jobs))
    first, stride, chance = (data.draw(st.integers(0, most)) for most in (length - 1, 1, 2**62 - 1))
    order, best_move = np.array(start), insertion.mover(machines, width, data.draw(st.booleans()))
    before, after = best_move(shop, memory, memory.rows, order, length, first, stride, chance)

    tried = {(first + stride * index) % length for index in range(width // 2)}
    trials = {moved(start, slot, to) for slot in tried for to in range(length) if to != slot}
    costs = {trial: oracles.makespan(times, trial[:length]) for trial in trials}
    assert before == oracles.makespan(times, start[:length])
    assert after == min([before, *costs.values()])
    assert tuple(order) in ([each for each in trials if costs[each] == after] or [tuple(start)])


@pytest.mark.parametrize("width", [2, 16])
def test_ties_go_to_the_place_with_the_most_slack(width):
    """Every order takes 6. Only at the back is the path from the idle first machine empty."""
    times = np.array([[0, 1], [0, 2], [0, 1], [0, 1], [0, 1]])
    shop = interpreted.data_of(sc.flowshop(times).data)
    memory = memory_of({**insertion.fields(shop, 16), "rows": insertion.rows_field(shop, width)})
    for chance in range(8):
        order = np.arange(5)
        insertion.mover(2, width, True)(shop, memory, memory.rows, order, 5, 0, 0, chance << 28)
        assert order.tolist() == [1, 2, 3, 4, 0]


class Greedy:
    """The heuristic with a CPU's lanes or a GPU's, and a check of every step."""

    def __init__(self, times, device):
        problem = sc.flowshop(times)
        self.times, self.shop = times, interpreted.data_of(problem.data)
        self.step, self.memory = problem.heuristic.step, memory_of(problem.heuristic.memory)
        self.best, self.cost = np.zeros(len(times), np.int64), WORST
        self.random, self.lanes = np.random.default_rng(0), {"cpu": 8, "gpu": 4}[device]

    def advance(self):
        before, cost, chance = self.best.tolist(), self.cost, int(self.random.integers(2**62))
        with mock.patch.object(greedy, "_FEWEST_LANES", self.lanes):
            self.cost = self.step(self.shop, self.memory, self.best, cost, chance)
        assert sorted(self.best) == list(range(len(self.times)))
        assert self.cost == oracles.makespan(self.times, self.best)
        assert self.cost < cost or self.best.tolist() == before

    def iterate(self, iterations):
        while self.memory.iterations < iterations:
            self.advance()
            current = self.memory.current[: len(self.times)]
            assert self.memory.current_cost in (WORST, oracles.makespan(self.times, current))


each_device = pytest.mark.parametrize("device", ["cpu", "gpu"])


@each_device
def test_the_heuristic_starts_with_neh(device):
    times = oracles.random_table(12, 4, seed=0)
    run, order = Greedy(times, device), []
    run.advance()
    for job in np.argsort(-times.sum(1), kind="stable").tolist():
        trials = [[*order[:place], job, *order[place:]] for place in range(len(order) + 1)]
        least = min(oracles.makespan(times, trial) for trial in trials)
        run.advance()
        order = run.memory.order[: len(order) + 1].tolist()
        assert order in trials
        assert oracles.makespan(times, order) == least
    assert run.cost <= least


@each_device
@pytest.mark.parametrize(
    ("size", "scale"),
    [((1, 1), 1), ((1, 3), 0), ((2, 2), 1), ((3, 1), 1), ((4, 3), 3000), ((5, 3), 10**15)],
)
def test_iterated_greedy_solves_tiny_shops(device, size, scale):
    times = oracles.random_table(*size, seed=1) * scale
    run = Greedy(times, device)
    run.iterate(5)
    assert run.cost == min(oracles.all_makespans(times).values())


@each_device
def test_iterated_greedy_goes_on_from_a_better_schedule_from_elsewhere(device):
    times = oracles.random_table(7, 4, seed=2)
    run, costs = Greedy(times, device), oracles.all_makespans(times)
    run.advance()
    optimum = min(costs, key=costs.get)
    assert costs[optimum] < run.cost
    run.best[:], run.cost = optimum, costs[optimum]
    while run.memory.current_cost == WORST:
        run.advance()
    assert tuple(run.memory.current[:7]) == optimum


def test_iterated_greedy_repeats_itself_and_comes_near_the_optimum():
    times = taillard.times(21)
    first, second = (Walk(sc.flowshop(times), Scale(), (5,), backends.silent) for _ in range(2))
    best = first.advance(30_000, None)
    assert best == second.advance(30_000, None)
    assert 2297 <= best.cost == oracles.makespan(times, best.order) <= 2297 * 1.005


@pytest.mark.parametrize("form", [0, 1], ids=["in lanes", "by subsets"])
@pytest.mark.parametrize(
    ("jobs", "machines", "scale"),
    [(30, 3, 1), (31, 3, 1), (33, 7, 1), (64, 5, 10**5), (40, 6, 10**12)],
)
def test_all_pairs_in_blocks_agree_with_the_two_passes(jobs, machines, scale, form, monkeypatch):
    monkeypatch.setattr(lanes, "either", lambda *forms: forms[form])
    problem = sc.flowshop(oracles.random_table(jobs, machines, seed=jobs) * scale, bound="both")
    hooks, shop = problem.incremental, Task(problem).data
    state, scratch = np.zeros(*hooks.state), np.zeros(*problem.scratch)
    free, (lanewise, passes) = np.array([2**jobs - 1], np.uint64), np.zeros((2, jobs), np.int64)
    hooks.root(shop, state, scratch)
    for depth, job in enumerate(np.random.default_rng(0).permutation(jobs)):
        position = depth // 2 if depth % 2 == 0 else jobs - 1 - depth // 2
        if depth % 8 == 1:
            node = Node(depth, WORST, free, np.array([1 << int(job)], np.uint64), False)
            hooks.bounds(shop, state, node, position, lanewise, scratch)
            johnson.bounds(shop, state, node, position, passes, scratch)
            assert lanewise[job] == passes[job]
        hooks.extend(shop, state, job, position, scratch)
        sc.bitset.remove(free, job)
