"""The real coordinator with simulated GPUs. Every figure that this prints is simulated.

    python benchmarks/cluster_simulation.py
    python benchmarks/cluster_simulation.py --gpus 256 --scaling strong --seeds 5

Efficiency is the work, in seconds of one GPU at full speed, over the GPUs times the time from the
first lease to the end of the proof. Time lost with a failed GPU counts against it.

Real: the coordinator, whose processor time is measured as it runs; its messages, with packed
work of the real sizes; the rule by which a session feeds its GPU. The constants below are the rest.
Those marked "measured" or "estimated" come from benchmarks/cluster_costs.py; others are assumed.

Left out: compiling, a falling incumbent (this is a proof under a cutoff), checkpoints, forecasts,
GPUs of unequal speed, other traffic, and any growth of Dask's cost a call with the cluster's size.
"""

import argparse
import dataclasses
import functools
import heapq
import itertools
import statistics
import time

import numpy as np

import secateur as sc
from secateur.cluster.exact.lease_feeder import YOUNG, LeaseFeeder
from secateur.cluster.exact.ledger import ClusterWorkLedger
from secateur.cluster.exact.load_balancer import MOST_GIVEN
from secateur.cluster.exact.messages import Amendment, Reply, Snapshot
from secateur.cluster.exact.subtraction import Remainder
from secateur.exact.ledger import Contribution, Tally
from secateur.exact.packed_work import PackedWork
from secateur.exact.pool import Pool
from secateur.exact.worker_group import SLICE

PATIENCE = 10.0
# The tree. All of it starts as one unit.
STRONG, WEAK = 4 * 3600, 600  # seconds of work in all, and for each GPU
SPREAD = 2.5  # of the logarithms of units' sizes; estimated: 2.0 on ta021, 3.8 on ta056
YIELD = 0.65  # a donation from 1% of a GPU's explorers has 0.65% of its work; estimated on ta021
DONATED_UNIT, HELD_UNIT = (10, 1), (19, 5)  # rows, open rows: 68 and 177 bytes, measured on ta056

# A GPU, in seconds.
EXPLORERS = 100_000
TRANSFER = 15_887  # units that can be split off at a time, with 50 jobs
RAMP = 0.010  # lost on each portion; all of ta030, which is nearly all ramp, takes an H100 this
ROUND = 0.020  # until it notices a request
STALL, STALL_A_UNIT = 0.005, 4e-6  # to load, split off or copy units

# The coordinator's process and the network. Calls go straight to workers, past the scheduler.
CLIENT_CALL, CLIENT_BYTE = 1.1e-3, 2.8e-9  # processor seconds; measured
LATENCY, LATENCY_A_BYTE = 0.0015, 7e-9  # each way, beyond those; measured on loopback, plus 0.5 ms
BANDWIDTH = 1.25e9  # bytes a second each way, which all messages share
ENVELOPE = 2000  # bytes
SUBTRACTION, SUBTRACTION_A_UNIT = 0.15, 2e-5  # processor seconds, by units given; measured

# Failures: half are deaths, and half are freezes that never end.
BETWEEN_FAILURES = 2 * 3600  # seconds of one GPU, on average
NOTICE, REPLACEMENT = 0.5, 20.0  # seconds until a death is known, and until another GPU joins

SPACE, NANO = sc.Permutation(50), 1e9
DRY = Snapshot(PackedWork.empty(SPACE), Tally())


def packed(seconds, shape):
    """Units of the real size, which carry their nanoseconds of work in their first masks."""
    count, (rows, opens) = len(seconds), shape
    masks, path = np.zeros((count * opens, 1), np.uint64), np.zeros(count * rows, np.int16)
    masks[::opens, 0] = seconds * NANO + 1
    is_open, bounds = np.tile(np.arange(rows) >= rows - opens, count), np.zeros(len(masks), int)
    return PackedWork(SPACE, np.full(count, rows, np.int16), path, path, is_open, masks, bounds)


def seconds_in(work):
    masks = work.masks.ravel().view(np.int64)
    return masks[masks > 0] / NANO


@functools.cache
def paths():
    return packed(np.zeros(EXPLORERS), HELD_UNIT)


class Queue:
    """Something that serves one job at a time."""

    def __init__(self):
        self.free_at = self.busy = 0.0

    def serve(self, now, seconds):
        self.free_at, self.busy = max(now, self.free_at) + seconds, self.busy + seconds
        return self.free_at


class Session:
    """A simulated GPU, at work on a portion from `runs_at` to `ends_at` while the rest waits."""

    def __init__(self, world, record):
        self.world, self.record, self.is_alive = world, record, True
        self.waiting, self.runs_at, self.ends_at = np.zeros(0), 0, None
        self.order = self.early = None
        self.feeder = LeaseFeeder()
        self.fed_at = self.leased_at = 0

    def receive(self, message):
        world = self.world
        if isinstance(message, Amendment):
            if self.order is None or self.order.serial != message.serial:
                self.early = message
            else:
                self.heed(message.demands, ROUND * world.random.random())
            return
        self.order, delay = message, ROUND * world.random.random()
        if message.work is not None:
            self.waiting, self.feeder, delay = seconds_in(message.work), LeaseFeeder(), SLICE
            self.leased_at = world.now
            self.feed()
        is_amended = self.early and self.early.serial == message.serial
        self.heed((self.early if is_amended else message).demands, delay)
        world.at(world.now + message.seconds * (self.ends_at is not None), self.respond, message)

    def heed(self, demands, delay):
        self.demands = demands
        if demands.give or demands.snapshot:
            when = max(self.world.now, self.runs_at, self.leased_at + YOUNG) + delay
            self.world.at(when, self.respond, self.order)

    def feed(self):
        now = self.world.now
        units = self.feeder.take(len(self.waiting), 1, EXPLORERS, now)
        portion, self.waiting = self.waiting[:units], self.waiting[units:]
        self.run(now + RAMP + STALL + STALL_A_UNIT * units, portion.sum())
        self.look_for_news(self.feeder, now, 3 * SLICE)

    def look_for_news(self, feeder, fed_at, delay):
        """Check for news at growing intervals. A real session does so after each slice."""
        now = self.world.now
        if feeder is self.feeder and self.ends_at:
            self.fed_at = max(fed_at, self.fed_at)
            if feeder.has_news(len(self.waiting), now):
                self.respond(self.order)
            if fed_at == self.fed_at and now + delay < self.ends_at:
                self.world.at(now + delay, self.look_for_news, feeder, fed_at, 1.5 * delay)

    def run(self, start, seconds):
        self.runs_at, self.ends_at = start, start + seconds
        self.world.at(self.ends_at, self.run_dry, self.ends_at)

    def run_dry(self, ends_at):
        if ends_at == self.ends_at:
            self.ends_at = None
            self.feeder.finish(ends_at)
            self.feed() if len(self.waiting) else self.respond(self.order)

    def respond(self, order):
        world, now = self.world, self.world.now
        if order is None or order is not self.order or not self.is_alive:
            return
        self.order, donation, snapshot, ready = None, None, None, now
        worth = claim = 0
        if self.ends_at is None:
            snapshot = DRY
        else:
            left, stall = self.ends_at - max(now, self.runs_at), 0
            if units := self.demands.give:
                spare = self.feeder.spare(len(self.waiting), now)
                given, self.waiting = np.split(self.waiting, [min(spare, MOST_GIVEN)])
                worth = self.feeder.pace(now) if spare else 0
                if not spare and left > ROUND:  # or it is dry before it could split anything
                    units = min(units, TRANSFER)
                    claim = self.feeder.split(units, EXPLORERS, now)
                    share = YIELD * units / EXPLORERS * world.random.lognormal(-0.045, 0.3)
                    given = world.shred(left * share, units)
                    left, stall = left * (1 - share), STALL + STALL_A_UNIT * units
                donation = packed(given, DONATED_UNIT) if len(given) else None
            if self.demands.snapshot:
                seconds = STALL + STALL_A_UNIT * EXPLORERS
                snapshot = Snapshot(dataclasses.replace(paths()), Tally(), seconds)
                vars(snapshot.work)["seconds"], stall = left + self.waiting.sum(), stall + seconds
            if stall:
                ready = max(now, self.runs_at) + stall
                self.run(ready, left)
        outlook = self.feeder.outlook(len(self.waiting), now) if self.ends_at else 0
        devices = (Contribution("gpu:0", EXPLORERS, 0),)
        reply = Reply(
            devices,
            bound=0,
            donation=donation,
            snapshot=snapshot,
            outlook=outlook,
            worth=worth,
            share=claim,
            trial=self.feeder.trial(now),
        )
        size = (donation.nbytes if donation else 0) + (snapshot.work.nbytes if snapshot else 0)
        world.at(ready + LATENCY, world.carry_back, self.record, reply, size + ENVELOPE)


class World:
    """A discrete-event simulation. `pump` does what `ClusterWorkerGroup` does."""

    def __init__(self, gpus, seconds, has_failures, seed):
        self.gpus, self.seconds, self.random = gpus, seconds, np.random.default_rng(seed)
        self.now, self.events, self.tickets = 0.0, [], itertools.count()
        self.client, self.out, self.back = Queue(), Queue(), Queue()
        self.inbox, self.is_awake, self.sessions = [], False, {}
        self.calls = self.bytes = self.failures = 0
        pool = Pool(SPACE)
        pool.add(packed(np.array([float(seconds)]), (1, 1)))
        self.ledger = ClusterWorkLedger(pool=pool, limit=1, clock=lambda: self.now, wake=bool)
        for _ in range(gpus):
            self.join()
        self.has_failures, self.began = has_failures, None
        self.fates = np.random.default_rng([seed, 1])

    def at(self, when, action, *arguments):
        heapq.heappush(self.events, (when, next(self.tickets), action, arguments))

    def shred(self, seconds, units):
        sizes = np.exp(SPREAD * self.random.standard_normal(units, np.float32)).astype(float)
        return sizes * (seconds / sizes.sum())

    def join(self):
        with self.ledger.coordinating() as coordinator:
            record = coordinator.join(f"w{len(self.sessions)}", PATIENCE)
        self.sessions[record] = Session(self, record)

    def fail(self, is_first=False):
        self.at(self.now + self.fates.exponential(BETWEEN_FAILURES / self.gpus), self.fail)
        if not is_first:
            living = [session for session in self.sessions.values() if session.is_alive]
            session = living[self.fates.integers(len(living))]
            session.is_alive, self.failures = False, self.failures + 1
            self.at(self.now + REPLACEMENT, self.join)
            if self.fates.random() < 0.5:
                self.at(self.now + NOTICE, self.deliver, self.lose, session.record)

    def lose(self, record):
        with self.ledger.coordinating() as coordinator:
            coordinator.lose(record, has_died=True)

    def recover(self, record):
        base, given = record.lease.base, record.lease.given
        whole = vars(base).get("seconds") or seconds_in(base).sum()
        left = max(
            0, whole - sum(seconds_in(donation).sum() for donation in record.lease.donations)
        )
        rest = Remainder(packed(self.shred(left, len(base) + given), HELD_UNIT), 0, True)
        done = self.client.serve(self.now, SUBTRACTION * bool(given) + SUBTRACTION_A_UNIT * given)
        self.at(done, self.deliver, self.restore, record, rest)

    def restore(self, record, rest):
        with self.ledger.coordinating() as coordinator:
            coordinator.restore(record, rest)

    def carry_back(self, record, reply, size):
        self.bytes += size
        arrives = self.back.serve(self.now, size / BANDWIDTH)
        self.at(arrives + LATENCY_A_BYTE * size, self.take_in, record, reply, size)

    def take_in(self, record, reply, size):
        done = self.client.serve(self.now, CLIENT_CALL / 2 + CLIENT_BYTE * size)
        self.at(done, self.deliver, *((self.ledger.accept, record, reply) if reply else (bool,)))

    def carry_out(self, record, message, size):
        arrives = self.out.serve(self.now, size / BANDWIDTH) + LATENCY + LATENCY_A_BYTE * size
        self.at(arrives, self.sessions[record].receive, message)
        if isinstance(message, Amendment):
            self.at(arrives + LATENCY, self.carry_back, record, None, ENVELOPE)

    def deliver(self, *event):
        self.inbox.append(event)
        if not self.is_awake:
            self.is_awake = True
            self.at(max(self.now, self.client.free_at), self.pump)

    def tick(self):
        self.deliver(bool)
        self.at(self.now + 0.05, self.tick)
        if self.began is None and all(record.devices for record in self.sessions):
            self.began = self.now
            self.ledger.open()
            if self.has_failures:
                self.fail(is_first=True)

    def pump(self):
        events, self.inbox, self.is_awake = self.inbox, [], False
        began = time.process_time()
        for action, *arguments in events:
            action(*arguments)
        with self.ledger.coordinating() as coordinator:
            for record in list(iter(coordinator.overdue, None)):
                coordinator.lose(record, has_died=False)
            messages = coordinator.orders()
        self.client.serve(self.now, time.process_time() - began)
        for record, message in messages:
            work = getattr(message, "work", None)
            size = ENVELOPE + (work.nbytes if work else 0)
            self.calls, self.bytes = self.calls + 1, self.bytes + size
            sent = self.client.serve(self.now, CLIENT_CALL / 2 + CLIENT_BYTE * size)
            self.at(sent, self.carry_out, record, message, size)
        while coordinator.lost:
            self.recover(coordinator.lost.popleft())

    def run(self):
        """Efficiency, seconds, failures, calls, gigabytes, and the load on the coordinator."""
        self.tick()
        while not self.ledger.stopping:
            self.now, _, action, arguments = heapq.heappop(self.events)
            action(*arguments)
            assert self.now < 3 * self.seconds / self.gpus + 100, "the proof does not end"
        took = self.now - self.began
        efficiency, load = self.seconds / self.gpus / took, self.client.busy / self.now
        return efficiency, took, self.failures, self.calls, self.bytes / 1e9, load


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--gpus", type=int, nargs="+", default=[36, 256, 1024])
    parser.add_argument("--scaling", nargs="+", default=["strong", "weak"])
    parser.add_argument("--failures", nargs="+", choices=["no", "yes"], default=["no", "yes"])
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    print(f"Simulated; means of {options.seeds} runs, with the range of the efficiency")
    print("scaling  GPUs  failures  efficiency        seconds     calls      GB  coordinator busy")
    cases = itertools.product(options.scaling, options.gpus, options.failures)
    for scaling, gpus, failures in cases:
        seconds = STRONG if scaling == "strong" else WEAK * gpus
        runs = [
            World(gpus, seconds, failures == "yes", seed).run() for seed in range(options.seeds)
        ]
        efficiency, took, failed, calls, size, load = map(statistics.mean, zip(*runs, strict=True))
        spread = f"({min(runs)[0]:.0%} to {max(runs)[0]:.0%})"
        print(
            f"{scaling:<7} {gpus:>5} {failed:>9.1f}  {efficiency:>5.1%} {spread:<13} {took:>6.1f} "
            f"{calls:>9,.0f} {size:>7.1f} {load:>9.0%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
