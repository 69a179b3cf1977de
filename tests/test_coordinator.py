"""The coordinator and the subtraction, against the set of solutions, with sites that fail."""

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
from test_work import covered

import secateur as sc
from secateur.cluster.appraisal import Appraisal, Wealth
from secateur.cluster.coordinator import Coordinator
from secateur.cluster.messages import NO_TRIAL, Amendment, Reply, Snapshot, Trial
from secateur.cluster.ranking import Ranking
from secateur.cluster.subtraction import Remainder, subtract
from secateur.exact.parcel import Parcel
from secateur.exact.task import Task
from secateur.exact.work import Work
from secateur.model.scale import WORST
from secateur.runtime.pool import Pool
from secateur.runtime.proof import Contribution, Tally
from secateur.runtime.stepper import Stepper

SIZE = 5
SPACE = sc.Permutation(SIZE)
SOLUTIONS = sorted(itertools.permutations(range(SIZE)))
NODES = sum(math.perm(SIZE, depth) for depth in range(SIZE))


# A tree without pruning, in plain Python. A subproblem is a prefix, and its bound is its length.


def children(prefix):
    return [(*prefix, item) for item in range(SIZE) if item not in prefix]


def parcel(prefixes):
    work = Work.blank(SPACE, len(prefixes))
    work.units["positions"][:, 1:] = range(SIZE)
    for unit, prefix in zip(work.units, prefixes, strict=True):
        *path, last = 0, *prefix
        row = len(path)
        unit["rows"], unit["items"][:row] = row + 1, path
        unit["open"][row], unit["bounds"][row] = 1 << last, row
    return Parcel.of(work)


def prefixes(work):
    return [tuple(item for _, item in decisions) for decisions in work.unpack().subproblems()]


def expand(singles):
    return parcel([child for each in prefixes(singles) for child in children(each)]), len(singles)


def below(work):
    """Its solutions and its nodes."""
    held = prefixes(work)
    solutions = [order for each in held for order in SOLUTIONS if order[: len(each)] == each]
    nodes = sum(math.perm(SIZE - len(p), depth) for p in held for depth in range(SIZE - len(p)))
    return solutions, nodes


class Died(Exception):  # noqa: N818
    pass


class Site:
    def __init__(self, choose, poison):
        self.choose, self.poison, self.explorers = choose, poison, choose.choice([1, 3, 1000])
        self.stack, self.tally, self.nodes, self.order, self.reply = [], Tally(), 0, None, None

    def receive(self, message):
        if not isinstance(message, Amendment):
            assert self.order is self.reply is None
            assert not (message.work and self.stack)
            self.order, self.wishes = message, message.wishes
            self.stack += prefixes(message.work) if message.work else []
        elif self.order and self.choose.random() < 0.8:
            self.wishes = message.wishes

    def answer(self):
        for _ in range(self.choose.randint(1, 8)):
            if self.stack:
                prefix = self.stack.pop()
                if self.poison(prefix):
                    raise Died
                is_leaf = len(prefix) == SIZE
                self.tally += Tally(0, 1, (prefix,)) if is_leaf else Tally(1)
                self.nodes += not is_leaf
                self.stack += children(prefix)
        count = min(self.wishes.give, len(self.stack) // 2)
        gift = [self.stack.pop(self.choose.randrange(len(self.stack))) for _ in range(count)]
        snapshot = None
        if self.wishes.snapshot or not self.stack or self.choose.random() < 0.1:
            snapshot, self.tally = Snapshot(parcel(self.stack), self.tally), Tally()
        self.order, self.reply = None, Reply(
            (Contribution("cpu", self.explorers, self.nodes),),
            bound=min(map(len, self.stack), default=WORST),
            gift=parcel(gift) if gift else None,
            snapshot=snapshot,
            nodes=self.tally.nodes,
            outlook=self.choose.expovariate(0.1),
            trial=Trial(self.order.serial, self.order.serial / 10),
            worth=self.choose.choice([0, 0.001, 1]),
            share=self.choose.choice([0, 0.1]),
            has_stopped=self.wishes.stop,
        )  # fmt: skip


class World:
    """Events happen in a random order. A site that is lost is replaced."""

    def __init__(self, seed, sites, poison=lambda prefix: False):
        self.choose, self.now, self.poison, self.deaths = random.Random(seed), 0, poison, 0
        pool = Pool(SPACE)
        pool.add(parcel([()]))
        self.coordinator = Coordinator(pool, Tally(), lambda: self.now)
        self.coordinator.is_open = self.coordinator.is_counting = True
        self.leases, self.sites, self.frozen = self.coordinator.leases, {}, set()
        for _ in range(sites):
            self.join()

    def join(self):
        post = self.coordinator.join(f"w{len(self.sites)}", patience=5)
        self.sites[post] = Site(self.choose, self.poison)

    def lose(self, post, has_died, replace=True):
        self.coordinator.lose(post, has_died)
        self.deaths += has_died
        self.frozen.discard(post)  # its late answer is still to come
        if replace:
            self.join()

    def step(self, failures=0.0, replace=True):
        coordinator, choose = self.coordinator, self.choose
        self.now += choose.expovariate(50)
        for post in list(iter(coordinator.overdue, None)):
            self.lose(post, False, replace)
        if coordinator.lost and choose.random() < 0.3:
            post = coordinator.lost.popleft()
            gifts = Parcel.join(SPACE, post.lease.gifts)
            coordinator.restore(post, subtract(post.lease.base, gifts, expand))
        for post, message in coordinator.orders():
            self.sites[post].receive(message)
        active = [(p, s) for p, s in self.sites.items() if s.order or s.reply]
        post, site = choose.choice(active or [(None, None)])
        if post is None or post in self.frozen:
            self.now += 0.1
        elif choose.random() < failures and not post.is_gone:
            if choose.random() < 0.3 or post.suspicion.strikes > 3:  # or it would pass for a crash
                self.frozen.add(post)
            else:
                self.lose(post, True, replace)
        elif site.reply:
            reply, site.reply = site.reply, None
            coordinator.accept(post, reply)
        else:
            try:
                site.answer()
            except Died:
                site.order = None
                self.lose(post, True)

    def finish(self, **options):
        while self.leases.bound < WORST:
            self.step(**options)
            assert self.now < 3000


def assert_partitions(tally, work):
    solutions, nodes = below(work)
    assert sorted([*tally.listed, *solutions]) == SOLUTIONS
    assert (tally.counted, tally.nodes + nodes) == (len(tally.listed), NODES)


@pytest.mark.parametrize("seeds", [range(start, start + 12) for start in (0, 12)])
def test_all_is_counted_once_and_every_cut_is_whole_whatever_fails(seeds):
    cuts = deaths = 0
    for seed in seeds:
        world, cut = World(seed, sites=1 + seed % 6), None
        while world.leases.bound < WORST:
            world.step(failures=0.02)
            held = [p for post, s in world.sites.items() if not post.is_gone for p in s.stack]
            assert world.leases.bound <= min(map(len, held), default=WORST), f"seed {seed}"
            if cut is None and world.choose.random() < 0.02:
                cut = world.coordinator.begin_cut()
            if cut is not None and not cut.awaited:
                assert_partitions(cut.tally, cut.work())
                cut, cuts = None, cuts + 1
        assert_partitions(world.leases.tally, parcel([]))
        assert sum(d.nodes for post in world.sites for d in post.devices) == NODES, f"seed {seed}"
        assert world.leases.provisional == 0
        deaths += world.deaths
    assert min(cuts, deaths) > len(seeds)


def test_a_stop_keeps_all_work_within_a_bounded_time_though_sites_fail():
    for seed in range(30):
        world = World(seed, sites=4)
        for _ in range(world.choose.randrange(80)):
            world.step(failures=0.02)
        world.coordinator.stop(keeps_work=True)
        stopped = world.now
        while world.coordinator.lost or any(post.lease for post in world.coordinator.posts):
            world.step(failures=0.1, replace=False)
            assert world.now < stopped + 20, f"seed {seed}"
        cut = world.coordinator.begin_cut()
        assert not cut.awaited
        assert_partitions(cut.tally, cut.work())


@pytest.mark.parametrize(
    ("poison", "most"), [(lambda prefix: not prefix, 3), (lambda prefix: prefix == (2, 0, 3), 10)]
)
def test_work_that_kills_its_sites_fails_the_search_after_a_few_tries(poison, most):
    for seed in range(10):
        world = World(seed, sites=20, poison=poison)
        with pytest.raises(sc.VerificationError, match="seems to crash its workers"):
            world.finish()
        assert 3 <= world.deaths <= most, f"seed {seed}"


def test_a_wave_of_preemptions_is_not_taken_for_a_crash():
    for seed in range(10):
        world = World(seed, sites=12)
        for _ in range(60):
            world.step()
        for _ in range(11):
            posts = sorted(world.coordinator.posts, key=lambda post: -post.suspicion.strikes)
            world.lose(posts[0], has_died=True, replace=False)
            for _ in range(3):
                world.step()
        world.finish()
        assert_partitions(world.leases.tally, parcel([]))


def test_a_site_may_compile_for_as_long_as_it_likes():
    world = World(0, sites=1)
    world.coordinator.orders()
    world.now += 3600
    assert world.coordinator.overdue() is None


@pytest.mark.parametrize(("sites", "is_given_up"), [(3, False), (20, True)])
def test_a_late_site_is_given_up_sooner_if_many_wait_for_it(sites, is_given_up):
    world = World(0, sites)
    coordinator = world.coordinator
    for post, _ in coordinator.orders():
        coordinator.accept(post, Reply(devices=(Contribution("cpu", 1, 0),)))
    ((post, order),) = (each for each in coordinator.orders() if each[0].lease)
    world.now += order.seconds + post.patience / 2
    assert coordinator.overdue() is (post if is_given_up else None)
    world.now += post.patience
    assert coordinator.overdue() is (None if is_given_up else post)


def test_a_count_fails_if_a_lost_sites_gifts_cannot_be_found_again():
    world = World(0, sites=1)
    (post,) = world.sites
    while not post.lease:
        world.step()
    world.coordinator.lose(post, has_died=True)
    with pytest.raises(sc.VerificationError, match="counted just once"):
        world.coordinator.restore(post, Remainder(parcel([()]), 0, is_exact=False))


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
        pool.add(parcel(new))
        held += new
        urgent, taken = choose.randint(1, len(held)), choose.randrange(10)
        pool.hasten(urgent)
        held = held[-urgent:] + held[:-urgent]
        assert prefixes(pool.take(taken)) == held[:taken]
        held = held[taken:]
        assert (len(pool), pool.bound) == (len(held), min(map(len, held), default=WORST))


def test_a_gpus_wealth_is_what_its_gifts_last_over_their_share():
    gift, wealth = Appraisal(guess=1e-6), Wealth()
    wealth.split(gift, units=1000, share=0.1, now=7)
    assert wealth.finish() == -math.inf
    gift.revise(NO_TRIAL, Trial(10, 5))
    gift.revise(Trial(10, 5), Trial(100, 2))
    assert wealth.finish() == pytest.approx(7 + 180)
    wealth.split(Appraisal(guess=1), units=1000, share=0.5, now=7)
    assert wealth.finish() == pytest.approx(7 + 90)


def history(worker, size, limits, choose):
    """A base, and the gifts that a real worker made after it. Each phase has its own limit."""
    worker.load(Work.whole(sc.Permutation(size)))
    gifts = []
    for limit, steps in zip(limits, (choose.randrange(4), choose.randrange(1, 12)), strict=True):
        base, gifts = worker.copy(), []
        worker.tighten(limit)
        for _ in range(steps):
            if len(worker.copy()):
                worker.explore(0, choose.choice([0, size + 1]))
                gifts.append(Parcel.of(worker.donate(choose.randrange(3))))
    return base, Parcel.join(base.space, gifts)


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


def test_under_a_fixed_limit_the_remainder_and_the_gifts_make_up_the_base():
    expanded = 0
    for seed in range(25):
        times, choose = oracles.random_table(6, 4, seed), random.Random(seed)
        costs = oracles.all_makespans(times)
        limit, task = sorted(costs.values())[200], Task(sc.flowshop(times)).to_count(0)
        with closing(backends.worker("stepped", task)) as worker:
            base, gifts = history(worker, 6, (limit, limit), choose)
        with closing(Stepper(task, backends.silent)) as stepper:
            rest = subtract(base, gifts, lambda work: stepper.expand(work, limit))  # noqa: B023
        parts, whole = covered(rest.work.unpack() + gifts.unpack()), covered(base.unpack())
        assert rest.is_exact, f"seed {seed}"
        assert not Counter(parts) - Counter(whole), f"seed {seed}"
        assert all(costs[order] >= limit for order in set(whole) - set(parts)), f"seed {seed}"
        nodes = [nodes_in(task, work, limit) for work in (base, rest.work, gifts)]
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
            base, gifts = history(worker, 6, limits, choose)
        with closing(Stepper(task, backends.silent)) as stepper:
            rest = subtract(base, gifts, lambda work: stepper.expand(work, limit))  # noqa: B023
        missing = set(covered(base.unpack())) - set(covered(rest.work.unpack() + gifts.unpack()))
        assert all(costs[order] >= limit for order in missing), f"seed {seed}"
        inexact += not rest.is_exact
    assert inexact


def test_subtraction_follows_items_beyond_the_first_word():
    price = np.ones((70, 70), int)
    price[range(69), range(69, 0, -1)] = price[:4, 66:] = 0
    task = Task(toy.assignment(price))
    with closing(backends.worker("stepped", task)) as worker:
        base, gifts = history(worker, 70, (1, 1), random.Random(2))
    with closing(Stepper(task, backends.silent)) as stepper:
        rest = subtract(base, gifts, lambda work: stepper.expand(work, 1))
    nodes = [nodes_in(task, work, 1) for work in (base, rest.work, gifts)]
    assert rest.is_exact
    assert nodes[0] == rest.nodes + nodes[1] + nodes[2] > nodes[2] > 0
