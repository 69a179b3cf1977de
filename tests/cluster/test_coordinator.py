"""The coordinator and the subtraction, against the set of solutions, with sessions that fail."""

import itertools
import math
import random
from collections import Counter
from contextlib import closing

import backends
import numpy as np
import oracles
import pytest
import toy
from exact.test_work import covered

import secateur as sc
from secateur.cluster.exact.coordinator import Coordinator
from secateur.cluster.exact.estimates import RemainingWork, WorkEstimate
from secateur.cluster.exact.messages import NO_TRIAL, Amendment, Reply, Snapshot, Trial
from secateur.cluster.exact.ranking import Ranking
from secateur.cluster.exact.subtraction import Remainder, subtract
from secateur.exact.ledger import Contribution, Tally
from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool
from secateur.exact.work import Work
from secateur.exact.workers.node_expander import NodeExpander
from secateur.model.scale import WORST
from secateur.model.task import Task

SIZE = 5
SPACE = sc.Permutation(SIZE)
SOLUTIONS = sorted(itertools.permutations(range(SIZE)))
NODES = sum(math.perm(SIZE, depth) for depth in range(SIZE))


# A tree without pruning, in plain Python. A subproblem is a prefix, and its bound is its length.


def children(prefix):
    return [(*prefix, item) for item in range(SIZE) if item not in prefix]


def packed(prefixes):
    work = Work.blank(SPACE, len(prefixes))
    work.units["positions"][:, 1:] = range(SIZE)
    for unit, prefix in zip(work.units, prefixes, strict=True):
        *path, last = 0, *prefix
        row = len(path)
        unit["rows"], unit["items"][:row] = row + 1, path
        unit["open"][row], unit["bounds"][row] = 1 << last, row
    return PackedWork.of(work)


def prefixes(work):
    return [
        tuple(item for _, item in decisions) for decisions in oracles.subproblems(work.unpack())
    ]


def expand(singles):
    return packed([child for each in prefixes(singles) for child in children(each)]), len(singles)


def below(work):
    """Return the solutions and the number of nodes below some work."""
    held = prefixes(work)
    solutions = [order for each in held for order in SOLUTIONS if order[: len(each)] == each]
    nodes = sum(math.perm(SIZE - len(p), depth) for p in held for depth in range(SIZE - len(p)))
    return solutions, nodes


class Died(Exception):  # noqa: N818
    pass


class FakeSession:
    def __init__(self, choose, poison):
        self.choose, self.poison, self.explorers = choose, poison, choose.choice([1, 3, 1000])
        self.stack, self.tally, self.nodes, self.order, self.reply = [], Tally(), 0, None, None

    def receive(self, message):
        if not isinstance(message, Amendment):
            assert self.order is self.reply is None
            assert not (message.work and self.stack)
            self.order, self.demands = message, message.demands
            self.stack += prefixes(message.work) if message.work else []
        elif self.order and self.choose.random() < 0.8:
            self.demands = message.demands

    def respond(self):
        for _ in range(self.choose.randint(1, 8)):
            if self.stack:
                prefix = self.stack.pop()
                if self.poison(prefix):
                    raise Died
                is_leaf = len(prefix) == SIZE
                self.tally += Tally(0, 1, (prefix,)) if is_leaf else Tally(1)
                self.nodes += not is_leaf
                self.stack += children(prefix)
        count = min(self.demands.give, len(self.stack) // 2)
        donation = [self.stack.pop(self.choose.randrange(len(self.stack))) for _ in range(count)]
        snapshot = None
        if self.demands.snapshot or not self.stack or self.choose.random() < 0.1:
            snapshot, self.tally = Snapshot(packed(self.stack), self.tally), Tally()
        self.order, self.reply = None, Reply(
            (Contribution("cpu", self.explorers, self.nodes),),
            bound=min(map(len, self.stack), default=WORST),
            donation=packed(donation) if donation else None,
            snapshot=snapshot,
            nodes=self.tally.nodes,
            outlook=self.choose.expovariate(0.1),
            trial=Trial(self.order.serial, self.order.serial / 10),
            worth=self.choose.choice([0, 0.001, 1]),
            share=self.choose.choice([0, 0.1]),
            has_stopped=self.demands.stop,
        )  # fmt: skip


class World:
    """Events happen in a random order. A session that is lost is replaced."""

    def __init__(self, seed, sessions, poison=lambda prefix: False):
        self.choose, self.now, self.poison, self.deaths = random.Random(seed), 0, poison, 0
        pool = Pool(SPACE)
        pool.add(packed([()]))
        self.coordinator = Coordinator(pool, Tally(), lambda: self.now)
        self.coordinator.is_open = self.coordinator.is_counting = True
        self.leases, self.sessions, self.frozen = self.coordinator.leases, {}, set()
        for _ in range(sessions):
            self.join()

    def join(self):
        record = self.coordinator.join(f"w{len(self.sessions)}", patience=5)
        self.sessions[record] = FakeSession(self.choose, self.poison)

    def lose(self, record, has_died, replace=True):
        self.coordinator.lose(record, has_died)
        self.deaths += has_died
        self.frozen.discard(record)  # its late reply is still to come
        if replace:
            self.join()

    def step(self, failures=0.0, replace=True):
        coordinator, choose = self.coordinator, self.choose
        self.now += choose.expovariate(50)
        for record in list(iter(coordinator.overdue, None)):
            self.lose(record, False, replace)
        if coordinator.lost and choose.random() < 0.3:
            record = coordinator.lost.popleft()
            donations = PackedWork.join(SPACE, record.lease.donations)
            coordinator.restore(record, subtract(record.lease.base, donations, expand))
        for record, message in coordinator.orders():
            self.sessions[record].receive(message)
        active = [(p, s) for p, s in self.sessions.items() if s.order or s.reply]
        record, session = choose.choice(active or [(None, None)])
        if record is None or record in self.frozen:
            self.now += 0.1
        elif choose.random() < failures and not record.is_gone:
            # Suspect work only freezes its session, or else it would pass for a crash.
            if choose.random() < 0.3 or record.suspicion.strikes > 3:
                self.frozen.add(record)
            else:
                self.lose(record, True, replace)
        elif session.reply:
            reply, session.reply = session.reply, None
            coordinator.accept(record, reply)
        else:
            try:
                session.respond()
            except Died:
                session.order = None
                self.lose(record, True)

    def finish(self, **options):
        while self.leases.bound < WORST:
            self.step(**options)
            assert self.now < 3000


def assert_partitions(tally, work):
    solutions, nodes = below(work)
    assert sorted([*tally.listed, *solutions]) == SOLUTIONS
    assert (tally.counted, tally.nodes + nodes) == (len(tally.listed), NODES)


@pytest.mark.parametrize("seeds", [range(start, start + 12) for start in (0, 12)])
def test_all_is_counted_once_and_every_global_snapshot_is_whole_whatever_fails(seeds):
    snapshots = deaths = 0
    for seed in seeds:
        world, global_snapshot = World(seed, sessions=1 + seed % 6), None
        while world.leases.bound < WORST:
            world.step(failures=0.02)
            held = [
                p for record, s in world.sessions.items() if not record.is_gone for p in s.stack
            ]
            assert world.leases.bound <= min(map(len, held), default=WORST), f"seed {seed}"
            if global_snapshot is None and world.choose.random() < 0.02:
                global_snapshot = world.coordinator.begin_global_snapshot()
            if global_snapshot is not None and not global_snapshot.awaited:
                assert_partitions(global_snapshot.tally, global_snapshot.work())
                global_snapshot, snapshots = None, snapshots + 1
        assert_partitions(world.leases.tally, packed([]))
        assert sum(d.nodes for record in world.sessions for d in record.devices) == NODES, (
            f"seed {seed}"
        )
        assert world.leases.provisional == 0
        deaths += world.deaths
    assert min(snapshots, deaths) > len(seeds)


def test_a_stop_keeps_all_work_within_a_bounded_time_though_sessions_fail():
    for seed in range(30):
        world = World(seed, sessions=4)
        for _ in range(world.choose.randrange(80)):
            world.step(failures=0.02)
        world.coordinator.stop(keeps_work=True)
        stopped = world.now
        while world.coordinator.lost or any(record.lease for record in world.coordinator.records):
            world.step(failures=0.1, replace=False)
            assert world.now < stopped + 20, f"seed {seed}"
        global_snapshot = world.coordinator.begin_global_snapshot()
        assert not global_snapshot.awaited
        assert_partitions(global_snapshot.tally, global_snapshot.work())


@pytest.mark.parametrize(
    ("poison", "most"), [(lambda prefix: not prefix, 3), (lambda prefix: prefix == (2, 0, 3), 10)]
)
def test_work_that_kills_its_sessions_fails_the_search_after_a_few_tries(poison, most):
    for seed in range(10):
        world = World(seed, sessions=20, poison=poison)
        with pytest.raises(sc.VerificationError, match="seems to crash its workers"):
            world.finish()
        assert 3 <= world.deaths <= most, f"seed {seed}"


def test_a_wave_of_preemptions_is_not_taken_for_a_crash():
    for seed in range(10):
        world = World(seed, sessions=12)
        for _ in range(60):
            world.step()
        for _ in range(11):
            records = sorted(
                world.coordinator.records, key=lambda record: -record.suspicion.strikes
            )
            world.lose(records[0], has_died=True, replace=False)
            for _ in range(3):
                world.step()
        world.finish()
        assert_partitions(world.leases.tally, packed([]))


def test_a_session_may_compile_for_as_long_as_it_likes():
    world = World(0, sessions=1)
    world.coordinator.orders()
    world.now += 3600
    assert world.coordinator.overdue() is None


@pytest.mark.parametrize(("sessions", "is_given_up"), [(3, False), (20, True)])
def test_a_late_session_is_given_up_sooner_if_many_wait_for_it(sessions, is_given_up):
    world = World(0, sessions)
    coordinator = world.coordinator
    for record, _ in coordinator.orders():
        coordinator.accept(record, Reply(devices=(Contribution("cpu", 1, 0),)))
    ((record, order),) = (each for each in coordinator.orders() if each[0].lease)
    world.now += order.seconds + record.patience / 2
    assert coordinator.overdue() is (record if is_given_up else None)
    world.now += record.patience
    assert coordinator.overdue() is (None if is_given_up else record)


def test_a_count_fails_if_a_lost_sessions_donations_cannot_be_found_again():
    world = World(0, sessions=1)
    (record,) = world.sessions
    while not record.lease:
        world.step()
    world.coordinator.lose(record, has_died=True)
    with pytest.raises(sc.VerificationError, match="counted just once"):
        world.coordinator.restore(record, Remainder(packed([()]), 0, is_exact=False))


def test_a_ranking_agrees_with_sorting():
    choose, ranking, ranks = random.Random(0), Ranking(), {}
    for _ in range(3000):
        entry, action = choose.randrange(30), choose.random()
        if action < 0.7:
            ranking[entry] = ranks[entry] = choose.random()
        elif action < 0.9:
            ranking.discard(entry)
            ranks.pop(entry, None)
        elif ranks:
            assert ranks.pop(ranking.pop()) <= min(ranks.values(), default=1)
        assert (len(ranking), ranking.least) == (len(ranks), min(ranks.values(), default=math.inf))


def test_a_pool_keeps_its_order_and_bound_when_units_are_hastened():
    choose, pool, held = random.Random(0), Pool(SPACE), []
    for _ in range(300):
        new = [choose.choice(SOLUTIONS)[: choose.randrange(1, SIZE)] for _ in range(4)]
        pool.add(packed(new))
        held += new
        urgent, taken = choose.randint(1, len(held)), choose.randrange(10)
        pool.hasten(urgent)
        held = held[-urgent:] + held[:-urgent]
        assert prefixes(pool.take(taken)) == held[:taken]
        held = held[taken:]
        assert (len(pool), pool.bound) == (len(held), min(map(len, held), default=WORST))


def test_a_gpus_remaining_work_is_what_its_donations_last_over_their_share():
    donation, remaining = WorkEstimate(guess=1e-6), RemainingWork()
    remaining.split(donation, units=1000, share=0.1, now=7)
    assert remaining.finish() == -math.inf
    donation.revise(NO_TRIAL, Trial(10, 5))
    donation.revise(Trial(10, 5), Trial(100, 2))
    assert remaining.finish() == pytest.approx(7 + 180)
    remaining.split(WorkEstimate(guess=1), units=1000, share=0.5, now=7)
    assert remaining.finish() == pytest.approx(7 + 90)


def history(worker, size, limits, choose):
    """Return a base, and the donations that a worker made after it. Each phase has its limit."""
    worker.load(Work.whole(sc.Permutation(size)))
    donations = []
    for limit, steps in zip(limits, (choose.randrange(4), choose.randrange(1, 12)), strict=True):
        base, donations = worker.copy(), []
        worker.tighten(limit)
        for _ in range(steps):
            if len(worker.copy()):
                worker.explore(0, choose.choice([0, size + 1]))
                donations.append(worker.donate(choose.randrange(3)))
    return base, PackedWork.join(base.space, donations)


def nodes_in(task, work, limit):
    if not len(work):
        return 0
    with closing(backends.worker("cpu", task, 1)) as worker:
        worker.tighten(limit)
        total = 0
        for unit in work.pieces(1):
            worker.accept(unit)
            while (report := worker.explore(1, 0)).busy:
                total += report.nodes
            total += report.nodes
        return total


def test_under_a_fixed_limit_the_remainder_and_the_donations_make_up_the_base():
    expanded = 0
    for seed in range(25):
        times, choose = oracles.random_table(6, 4, seed), random.Random(seed)
        costs = oracles.all_makespans(times)
        limit, task = sorted(costs.values())[200], Task(sc.flowshop(times)).to_count(0)
        with closing(backends.worker("stepped", task)) as worker:
            base, donations = history(worker, 6, (limit, limit), choose)
        with closing(NodeExpander(task, backends.silent)) as expander:
            rest = subtract(base, donations, lambda work: expander.expand(work, limit))  # noqa: B023
        parts, whole = covered(rest.work.unpack() + donations.unpack()), covered(base.unpack())
        assert rest.is_exact, f"seed {seed}"
        assert not Counter(parts) - Counter(whole), f"seed {seed}"
        assert all(costs[order] >= limit for order in set(whole) - set(parts)), f"seed {seed}"
        nodes = [nodes_in(task, work, limit) for work in (base, rest.work, donations)]
        assert nodes[0] == rest.nodes + nodes[1] + nodes[2], f"seed {seed}"
        expanded += rest.nodes
    assert expanded > 25


def test_a_limit_that_has_fallen_never_costs_a_better_solution():
    inexact = 0
    for seed in range(40):
        times, choose = oracles.random_table(6, 4, seed), random.Random(seed)
        costs, task = oracles.all_makespans(times), Task(sc.flowshop(times)).to_count(0)
        *limits, limit = sorted(choose.sample(list(costs.values()), 3), reverse=True)
        with closing(backends.worker("stepped", task)) as worker:
            base, donations = history(worker, 6, limits, choose)
        with closing(NodeExpander(task, backends.silent)) as expander:
            rest = subtract(base, donations, lambda work: expander.expand(work, limit))  # noqa: B023
        missing = set(covered(base.unpack())) - set(
            covered(rest.work.unpack() + donations.unpack())
        )
        assert all(costs[order] >= limit for order in missing), f"seed {seed}"
        inexact += not rest.is_exact
    assert inexact


def test_subtraction_follows_items_beyond_the_first_word():
    price = np.ones((70, 70), int)
    price[range(69), range(69, 0, -1)] = price[:4, 66:] = 0
    task = Task(toy.assignment(price))
    with closing(backends.worker("stepped", task)) as worker:
        base, donations = history(worker, 70, (1, 1), random.Random(2))
    with closing(NodeExpander(task, backends.silent)) as expander:
        rest = subtract(base, donations, lambda work: expander.expand(work, 1))
    nodes = [nodes_in(task, work, 1) for work in (base, rest.work, donations)]
    assert rest.is_exact
    assert nodes[0] == rest.nodes + nodes[1] + nodes[2] > nodes[2] > 0
