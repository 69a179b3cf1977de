"""The policies for workers of unequal speed, on simulated clocks and in real runs."""

import heapq
import math
import time

import numpy as np
import pytest

import secateur as sc
from secateur.heuristics.kernels import layout
from secateur.heuristics.runner_group import RunnerPlan
from secateur.heuristics.runners.runner import RunnerLostError
from secateur.heuristics.schedule import Schedule, Throughput
from secateur.heuristics.search import HeuristicSearch, Stops
from secateur.heuristics.task import HeuristicTask
from secateur.model.scale import WORST, Scale
from secateur.model.solution import Solution
from secateur.runtime.monitor import Monitor
from secateur.runtime.status import SearchStatus
from secateur.solver.heuristic_run import supervise

PAPER = [100.0, 165.4, 194.6, 410.2]  # iterations a second: C2050, K20c, K40c and GTX 980


def play(policy, speeds, iterations=WORST, seconds=math.inf, factor=lambda worker, now: 1):
    """Simulate slices of 0.1 s. Return each worker's iterations, runs and idle share."""
    schedule, throughputs = Schedule(policy, iterations, seconds), [Throughput() for _ in speeds]
    now, running, busy = 0.0, [], [0.0] * len(speeds)
    while True:
        for worker, throughput in enumerate(throughputs):
            if (
                throughput.running_since is None
                and min(each.done for each in throughputs) < iterations
            ):
                until, restarts = schedule.allot(throughput, throughputs, iterations, now)
                speed = speeds[worker] * factor(worker, now)
                steps = min(until - throughput.done, math.ceil(min(0.1, seconds - now) * speed))
                if steps > 0:
                    throughput.running_since = now
                    heapq.heappush(running, (now + steps / speed, worker, steps))
                    if restarts:
                        throughput.restart()
        if not running:
            idle = [1 - each / now for each in busy]
            return (
                [throughput.done for throughput in throughputs],
                [throughput.runs for throughput in throughputs],
                idle,
            )
        now, worker, steps = heapq.heappop(running)
        took = now - throughputs[worker].running_since
        busy[worker] += took
        throughputs[worker].record(throughputs[worker].done + steps, took)


@pytest.mark.parametrize(
    ("policy", "iterations", "runs"),
    [
        ("equal", [1000] * 4, [1] * 4),
        ("save-energy", [1000] * 4, [1] * 4),
        ("deep-search", [1000, 1654, 1946, 4102], [1] * 4),
        ("deep-search-restart", [1000, 1654, 1946, 4102], [1, 1, 1, 4]),
    ],
)
def test_the_papers_worked_example(policy, iterations, runs):
    assert play(policy, PAPER, iterations=1000)[:2] == (iterations, runs)


@pytest.mark.parametrize(
    ("policy", "iterations", "runs"),
    [
        ("equal", [1000] * 4, [1] * 4),
        ("deep-search", [1000, 1654, 1946, 4102], [1] * 4),
        ("deep-search-restart", [1000, 1654, 1946, 4102], [1, 1, 1, 4]),
    ],
)
def test_a_time_limit_stands_for_what_the_slowest_does_in_it(policy, iterations, runs):
    done, made, _ = play(policy, PAPER, seconds=10)
    assert (done, made) == (pytest.approx(iterations, abs=1), runs)


@pytest.mark.parametrize("limit", [{"iterations": 1000}, {"seconds": 10}])
@pytest.mark.parametrize("policy", ["deep-search", "deep-search-restart"])
@pytest.mark.parametrize("change", [0.4, 3])
def test_nobody_idles_when_a_speed_changes_after_the_warm_up(policy, limit, change):
    _, _, idle = play(
        policy, PAPER, **limit, factor=lambda worker, now: change if worker == 0 < now - 2 else 1
    )
    assert max(idle) < 0.02


def test_workers_are_level_when_the_time_ends_before_the_iterations():
    assert play("equal", PAPER, iterations=5000, seconds=10)[0] == pytest.approx([1000] * 4, abs=1)


def test_slow_first_slices_cause_no_early_restart():
    def factor(worker, now):
        return 0.05 if worker == 0 and now < 0.1 else 1

    assert play("deep-search-restart", [100, 410], seconds=10, factor=factor)[1] == [1, 4]


def test_workers_that_are_held_level_never_wait_for_each_other():
    done, _, _ = play("equal", [4, 3, 100], seconds=60)
    assert done == pytest.approx([180] * 3, abs=1)


def test_a_worker_that_needs_several_slices_for_an_iteration_still_sets_the_budget():
    throughputs = fast, slow = Throughput(), Throughput()
    fast.record(100, 0.1)
    for done in (0, 0, 1, 1, 1, 2):
        slow.record(done, 0.1)
    assert Schedule("deep-search", 10).allot(fast, throughputs, 10, 0.6).until == 100 + 2400


def cost(data, bits):
    return int(bits[0])


class Sleeper:
    """A runner whose iterations only take time. It finds its one solution in its first run."""

    threads = walks = 1

    def __init__(self, name, pause, lasts=math.inf):
        self.name, self._pause, self._lasts, self.seeds = name, pause, lasts, []
        self.stats = np.array([(1, 0, 0)], layout.STATS)

    def advance(self, seconds, until, target):
        done, self._lasts = self.stats["iterations"][0], self._lasts - 1
        if self._lasts < 0:
            raise RunnerLostError(f"{self.name} is gone")
        steps = min(until - done, 1 + int(seconds / self._pause))
        time.sleep(steps * self._pause)
        self.stats = np.array([(self.stats["cost"][0], done + steps, 0)], layout.STATS)

    def restart(self, seed):
        self.seeds.append(seed)
        self.stats = np.array([(WORST, 0, 0)], layout.STATS)

    def best(self):
        return Solution(1, (1,)) if self.stats["cost"][0] == 1 else None

    def interrupt(self, *_):
        pass

    tell = close = interrupt


def run(runners, monitor=None, **limits):
    task = HeuristicTask.of(sc.Problem(sc.Binary(1), cost=cost), Scale(), sc.Tabu())
    stops, monitor = Stops(**limits), monitor or Monitor()
    plan = RunnerPlan([lambda runner=runner: runner for runner in runners])
    search = HeuristicSearch(task, plan, stops, (0,), monitor)
    return supervise(task, search, SearchStatus(), None, stops.seconds, 0, monitor)


def test_the_result_accounts_for_each_worker_through_its_restarts():
    runners = Sleeper("fast", 1e-5), Sleeper("slow", 1e-2)
    result = run(runners, iterations=40, policy="deep-search-restart")
    fast, slow = result.workers
    assert (result.stop_reason, result.objective) == ("iteration_limit", 1)
    assert (slow.iterations, slow.restarts) == (40, 0)
    assert fast.restarts == 1 + len(set(runners[0].seeds)) > 1
    assert result.iterations == fast.iterations > 40 * (fast.restarts - 1)
    assert fast.objective == slow.objective == 1
    assert fast.speed > slow.speed
    assert f"{fast.restarts:,} restarts, idle" in str(result)


def test_saving_energy_names_the_clock_for_the_share_of_the_budget_that_was_used(monkeypatch):
    monitor = Monitor()
    monkeypatch.setattr(monitor.meter, "filling_clock", lambda name, share: round(1000 * share))
    runners = Sleeper("fast", 1e-5), Sleeper("slow", 1e-2)
    result = run(runners, monitor, iterations=20, policy="save-energy")
    fast, slow = result.workers
    assert fast.iterations == slow.iterations == 20
    assert fast.idle_seconds > slow.idle_seconds
    assert fast.suggested_clock_mhz < slow.suggested_clock_mhz <= 1000
    assert f"would fill the budget at {fast.suggested_clock_mhz} MHz" in str(result)


def test_a_run_goes_on_without_a_worker_that_departs():
    result = run([Sleeper("leaving", 1e-3, lasts=2), Sleeper("staying", 1e-3)], iterations=50)
    staying, leaving = result.workers
    assert (result.stop_reason, staying.iterations) == ("iteration_limit", 50)
    assert 0 < leaving.iterations < 50


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("tabu", {"policy": "fair"}, "policy must be"),
        ("exact", {"policy": "equal"}, "policy is for heuristics"),
        ("tabu", {"policy": "deep-search-restart"}, "needs iterations or a time limit"),
        ("tabu", {"energy_limit": 0}, "energy_limit must be"),
    ],
)
def test_what_cannot_be_scheduled_is_refused(method, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.solve(sc.read("ta001"), method, **options)
