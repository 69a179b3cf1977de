"""Teams that stay on a GPU for many rounds, against those that take a launch for each stage."""

import dataclasses
from contextlib import closing

import backends
import numpy as np
import pytest
import walkers
from simulator import NO_ROOM, Simulator

import secateur as sc
from secateur.common.errors import VerificationError
from secateur.heuristics.kernels import layout, replicas, rounds
from secateur.heuristics.runners import replication
from secateur.heuristics.runners.walkers import GpuRunner
from secateur.heuristics.task import HeuristicTask
from secateur.model.scale import UNBOUNDED, Scale
from secateur.targets.device import LARGE_BLOCK, Room

ROOM = Room(blocks=3, threads=8, memory=1 << 20)
SWAPS = walkers.with_deltas(walkers.chain(sc.Permutation(8), top=3))  # with ties, and 8 parts
LONG_SWAPS = walkers.with_deltas(walkers.chain(sc.Permutation(30), top=4))
TABU = sc.Tabu(parallel="iteration")


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(replication, "MOVES_FOR_ONE_BLOCK", 4)
    monkeypatch.setattr(replication, "MOVES_FOR_EACH_BLOCK", 4)


def runner_on(device, problem, method, real=False):
    task = HeuristicTask.of(problem, Scale(problem.maximize, real), method)
    return GpuRunner(task, device, (3, 0), backends.silent)


def simulated(room=ROOM):
    return Simulator(lockstep=4, room=room)


def card(has_room=True):
    device = backends.device("gpu")
    if not has_room:
        device.room = lambda: NO_ROOM
    return device


def walk(device, problem, method, iterations, real=False):
    """Walk with a migration midway. Return whether it had replicas, and its whole state."""
    with closing(runner_on(device, problem, method, real)) as runner:
        for until in (iterations // 2, iterations):
            while runner.stats["iterations"].min() < until:
                runner.advance(1, until, UNBOUNDED)
            runner.receive(np.roll(runner.send(layout.SEND_BEST), 1), layout.REPLACE_IF_BETTER)
        states, memories = (device.download(array) for array in runner._arrays[1:3])
        kept = [states[name].tolist() for name in ("cost", "random", "solution", "best")]
        kept += [memories[name].tolist() for name in runner._task.method_kernels.memory]
        return replicas.run_replicas in runner._kernels, (runner.stats.tolist(), kept)


def assert_same_walk(new, old, *arguments):
    (is_new, outcome), (is_also_new, expected) = (walk(each, *arguments) for each in (new, old))
    assert (is_new, is_also_new) == (True, False)
    assert outcome == expected


def sevenths(chain, bits) -> float:
    return sc.INFEASIBLE if bits.sum() > 6 else 0.5 - (chain.price[:, 1] * bits).sum() / 7


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("problem", "method", "iterations"),
    [
        (SWAPS, TABU, 12),
        (SWAPS, dataclasses.replace(TABU, walks=3), 4),
        (SWAPS, sc.Annealing(parallel="iteration"), 12),
        (SWAPS, sc.VNS(parallel="iteration"), 2),
        (SWAPS, sc.Genetic(parallel="iteration", population=3, local_search=False), 8),
        (walkers.chain(sc.Tour(7), maximize=True), sc.ILS(parallel="iteration"), 2),
        (sc.perceptron(9, 7), sc.Tabu(neighbourhood="3-flip", parallel="iteration"), 8),
    ],
    ids=["tabu", "a block a walk", "annealing", "vns", "genetic", "no deltas", "one part"],
)
def test_replicas_take_the_walk_of_separate_kernels(problem, method, iterations):
    assert_same_walk(simulated(), simulated(NO_ROOM), problem, method, iterations)


@pytest.mark.usefixtures("small_blocks")
def test_walks_of_several_blocks_pass_negative_floats_beyond_the_last_stamp(monkeypatch):
    monkeypatch.setattr(replicas, "_STAMP", 3)
    problem = dataclasses.replace(walkers.chain(sc.Binary(9)), cost=sevenths)
    new, method = simulated(ROOM._replace(blocks=4)), dataclasses.replace(TABU, walks=2)
    assert_same_walk(new, simulated(NO_ROOM), problem, method, 30, True)


def test_groups_may_have_64_threads(monkeypatch):
    monkeypatch.setattr(replication, "MOVES_FOR_EACH_BLOCK", 256)
    new = Simulator(lockstep=64, room=Room(2, 128, 1 << 20))
    assert_same_walk(new, simulated(NO_ROOM), LONG_SWAPS, TABU, 2)


@pytest.mark.parametrize(
    ("room", "problem", "method"),
    [
        (ROOM._replace(memory=1000), SWAPS, TABU),
        (ROOM._replace(threads=4), SWAPS, TABU),
        (ROOM, SWAPS, dataclasses.replace(TABU, walks=4)),
        (ROOM, walkers.chain(sc.Permutation(30)), TABU),
        (ROOM, SWAPS, sc.Tabu(parallel="solution")),
        (Room(99, 16, 1 << 20), walkers.chain(sc.Permutation(33)), sc.Tabu()),
    ],
    ids=["memory", "parts", "walks", "moves", "terms", "as many walks as fit"],
)
def test_teams_that_do_not_fit_keep_their_separate_kernels(room, problem, method):
    kernels = runner_on(simulated(room), problem, method)._kernels
    assert rounds.run_teams in kernels
    assert replicas.run_replicas not in kernels


def failing(moves):
    """Build a neighbourhood whose delta raises if a swap's first position is below `moves`."""

    def delta(chain, solution, move, state):
        if move[0] < moves:
            raise ValueError
        return walkers.swap_delta(chain, solution, move, state)

    return [sc.Neighbourhood("swap", delta=delta, update=walkers.relink)]


def failing_update(chain, solution, move, state, part):
    if part == 0:
        raise ValueError


FAULTS = {
    "a few moves": failing(1),
    "all moves": failing(99),
    "the leader": [sc.Neighbourhood("swap", delta=walkers.swap_delta, update=failing_update)],
}


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("fault", FAULTS)
def test_a_raise_holds_up_no_block(fault):
    runner = runner_on(simulated(), dataclasses.replace(SWAPS, neighbourhoods=FAULTS[fault]), TABU)
    with pytest.raises(ValueError):  # noqa: PT011
        runner.advance(60, 9, UNBOUNDED)
    assert not runner._arrays.stats["iterations"].any(), "nothing is written back"


@pytest.mark.usefixtures("small_blocks")
def test_the_wait_for_a_block_that_has_ended_as_a_whole_is_bounded(monkeypatch):
    best_of_group = replicas._best_of_group

    def ending(cost, place, wants_first):
        if replicas.block_index() == 1:
            raise ValueError
        return best_of_group(cost, place, wants_first)

    monkeypatch.setattr(replicas, "_best_of_group", ending)
    monkeypatch.setattr(replicas, "_PATIENCE", 20)
    runner = runner_on(simulated(), SWAPS, TABU)
    with pytest.raises((ValueError, RuntimeError)):  # the other blocks may give up first
        runner.advance(60, 9, UNBOUNDED)
    assert not runner._arrays.stats["iterations"].any(), "nothing is written back"


def test_the_kernel_compiles_without_a_card_and_keeps_the_walker_in_shared_memory():
    task = HeuristicTask.of(SWAPS, Scale(), TABU)
    device = Simulator(lockstep=32, room=Room(2, LARGE_BLOCK, 1 << 20))
    source = replication.Replication.of(task, device, 1, 64, 1 << 30).source(task)
    ptx = backends.assembled(source, "sm_70")[0]
    assert f".maxntid {LARGE_BLOCK}" in ptx
    assert ptx.count("bar.red.popc") == 7, "a copy of a barrier could split a warp"
    assert "ld.b64" not in ptx, "every address is known to be shared, local or global"


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("problem", "method", "iterations"),
    [
        (LONG_SWAPS, TABU, 70_000),
        (LONG_SWAPS, dataclasses.replace(TABU, walks=20), 2000),
        (LONG_SWAPS, sc.Annealing(parallel="iteration"), 2000),
        (LONG_SWAPS, sc.VNS(parallel="iteration", walks=3), 20),
    ],
    ids=["tabu", "20 walks", "annealing", "vns"],
)
def test_replicas_take_the_walk_of_separate_kernels_on_a_card(problem, method, iterations):
    assert_same_walk(card(), card(has_room=False), problem, method, iterations)


@pytest.mark.gpu
@pytest.mark.parametrize("fault", FAULTS)
def test_a_raise_on_a_card_is_reported(fault):
    problem = dataclasses.replace(LONG_SWAPS, neighbourhoods=FAULTS[fault])
    with closing(runner_on(card(), problem, TABU)) as runner, pytest.raises(VerificationError):
        runner.advance(60, 9, UNBOUNDED)


@pytest.mark.gpu
def test_two_workers_that_each_fill_the_card_share_it():
    method = sc.Tabu(neighbourhood="3-flip", parallel="iteration", islands="none")
    result = sc.solve(sc.perceptron(201, 217), method, device="gpu:0,gpu:0", iterations=500)
    assert [worker.iterations for worker in result.workers] == [500, 500]
