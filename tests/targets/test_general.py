"""General code, which serves every size, against exact code and plain oracles."""

import collections
import dataclasses
import itertools

import numpy as np
import pytest
from backends import assembled, explorers_source, gpu_program, search, silent
from state_models import lengths, solve, tour, trusted

import secateur as sc
from secateur.exact import worker_group
from secateur.exact.workers.gpu import GpuWorker, gpu_source
from secateur.heuristics.runners.walker_batch import ALONE
from secateur.heuristics.task import HeuristicTask
from secateur.model.probe import Probe, declared_scale
from secateur.model.task import Task
from secateur.targets import cpu, cpu_code, gpu, records
from secateur.targets.capture import hooks
from secateur.targets.device import Source
from secateur.targets.gpu_code import GpuCode
from secateur.targets.gpu_program import GpuProgram
from secateur.targets.primitives import copy, new_record, zeros_like


@pytest.fixture
def general(monkeypatch):
    """Make all code general, and collect the names of its entries in the cache."""
    names, load = set(), cpu_code.Code.load
    monkeypatch.setenv("SECATEUR_COMPILE", "general")
    monkeypatch.setattr(
        cpu_code.Code, "load", lambda code, *rest: names.add(code.name) or load(code, *rest)
    )
    return names


def total(data, out):
    """Add up a record's cells through copies on the stack, and a constant."""
    for _ in range(10**5):  # which must not take more stack each time
        own, other = new_record(hooks.kind), zeros_like(data[1].cells)
        copy(own.cells, data[1].cells)
        copy(other, own.cells)
    out[0] = other.sum() + data[1].inner.last[-1] + hooks.more + hooks.table[-1] + hooks.pair[1]


def total_for(size):
    kind = records.record(cells=((size, 50), np.int16), inner=records.record(last=(size, np.int8)))
    data, out = records.zeros(2, kind), np.zeros(1, np.int64)
    data["cells"][1], data["inner"]["last"][1, -1] = 2, 7
    given = {"kind": kind, "more": size, "table": np.arange(size), "pair": (0, -size)}
    source = Source({total: (kind, out.dtype)}, given)
    return cpu.Cpu().compile(source, silent)[total].bind(1, data, out), out


def test_records_and_constants_of_every_size_have_one_code(general):
    for size in (1, 2, 9, 40):
        call, out = total_for(size)
        call()
        assert out[0] == 100 * size + 7 + size - 1
    assert len(general) == 1


def test_exact_code_takes_over_once_general_code_has_run_for_long(monkeypatch, tmp_path):
    monkeypatch.setenv("SECATEUR_COMPILE", "auto")
    monkeypatch.setenv("SECATEUR_CACHE", str(tmp_path))
    monkeypatch.setattr(cpu, "_REPAYS_NOW", 0)
    programs, make = [], cpu._Program
    monkeypatch.setattr(
        cpu, "_Program", lambda *given: programs.append(make(*given)) or programs[-1]
    )
    (call, out), engines = total_for(3), set()
    while len(engines) < 2:
        engines.add(programs[0].engine)
        out[0] = 0
        call()
        assert out[0] == 309
    assert programs[0].is_final
    assert len(list(tmp_path.glob("*.code"))) == 2


def test_flow_shops_share_their_code_and_keep_their_trees(general):
    assert solve(sc.read("ta030"), cutoff=2178).nodes == 2_341_353  # with pairs of machines
    draw = np.random.default_rng(0).integers
    for jobs, machines in (1, 1), (5, 2), (6, 5), (7, 4):
        problem = sc.flowshop(draw(1, 100, (jobs, machines)))
        best = min(map(problem.evaluate, itertools.permutations(range(jobs))))
        assert solve(problem, cutoff=best + 1).objective == best
    assert solve(sc.read("ta061"), cutoff=5494).objective == 5493
    assert len(general) == 1


@pytest.mark.parametrize("name", ["ta011", "ta051"])
def test_a_seeded_heuristic_takes_the_same_steps(monkeypatch, name):
    runs = []
    for mode in ("exact", "general"):
        monkeypatch.setenv("SECATEUR_COMPILE", mode)
        runs.append(solve(sc.read(name), "iterated-greedy", iterations=30).solution)
    assert runs[0] == runs[1]


def test_other_built_in_problems(general):
    assert [solve(sc.queens(size)).count for size in (4, 8, 9)] == [2, 92, 352]
    draw = np.random.default_rng(1).integers
    for size in (5, 7):
        for problem in sc.tsp(draw(1, 99, (size, size))), sc.qap(*draw(0, 9, (2, size, size))):
            best = min(map(problem.evaluate, itertools.permutations(range(size))))
            assert solve(problem, cutoff=best + 1).objective == best


def first(data, solution) -> int:
    return solution[0]


def draw(*shape):
    return np.random.default_rng(0).integers(1, 9, shape)


KINDS = {
    "permutation": lambda size: sc.Problem(sc.Permutation(size), cost=first, trusted=True),
    "binary": lambda size: sc.Problem(sc.Binary(size), cost=first, trusted=True),
    "integers": lambda size: sc.Problem(sc.Integers([size // 3] * size), cost=first, trusted=True),
    "flow shop": lambda size: sc.flowshop(draw(size, size // 4)),
    "route": lambda size: sc.tsp(draw(size, size)),
    "knapsack": lambda size: sc.knapsack(*draw(2, size), 30),
    "load": lambda size: sc.knapsack(draw(size), draw(size // 6, size), [30] * (size // 6)),
    "qap": lambda size: sc.qap(*draw(2, size, size)),
    "queens": sc.queens,
}


@pytest.mark.parametrize("kind", KINDS)
def test_no_heuristic_has_a_size_in_its_general_code(kind):
    names = collections.defaultdict(list)
    for problem in map(KINDS[kind], (17, 20)):
        for method in None, sc.Tabu(), sc.Annealing(), sc.HillClimbing(), sc.Genetic():
            task = HeuristicTask.of(problem, declared_scale(problem), method)
            code = cpu_code.Code(task.source(ALONE, on_cpu=True), is_general=True)
            names[type(method)].append(code.name)
    assert all(small == large is not None for small, large in names.values())


def test_moves_of_a_permutation_are_numbered_alike(monkeypatch):
    runs = []
    for mode in ("exact", "general"):
        monkeypatch.setenv("SECATEUR_COMPILE", mode)
        runs.append(solve(KINDS["qap"](9), "hill-climbing", iterations=30).solution)
    assert runs[0] == runs[1]


def test_stacks_of_whole_nodes_are_shared_between_threads(general):
    method = sc.Exact(scheme="multi-pool")
    nodes = solve(sc.read("ta030"), method, cutoff=2178, threads=2).nodes
    assert nodes == 2_341_353


def test_states_in_layers_and_in_a_table(general):
    entries = []
    for size in (5, 8):
        problem = trusted(tour(3, size=size))
        result = solve(problem, "beam", all=True, threads=2)
        costs = lengths(problem.data)
        assert (result.objective, result.count) == (min(costs), costs.count(min(costs)))
        entries.append(len(general))
    assert entries[0] == entries[1]


def test_a_field_that_overflows_is_found_in_general_code(general):
    problem = tour(3, less={"time": np.int8})
    late = problem.data._replace(opens=problem.data.opens + 200, closes=problem.data.closes + 200)
    probe = Probe(dataclasses.replace(problem, data=late), silent)
    with pytest.raises(sc.VerificationError):
        probe.value(range(1, 8), 7)


def test_general_code_for_a_gpu_has_no_size_in_it():
    small, large = (explorers_source(sc.read(name)) for name in ("ta001", "ta056"))
    assert assembled(small, is_general=True)
    codes = [GpuCode(source, "sm_90", is_general=True) for source in (small, large)]
    assert codes[0].name == codes[1].name
    assert all(code.serves_sizes for code in codes)


def test_a_state_beyond_the_stack_of_a_gpu_needs_exact_code():
    gpu_program(explorers_source(sc.read("ta001")), is_general=True)  # or skip
    wide = explorers_source(sc.flowshop(10**6 * draw(5, 200)))
    assert not GpuCode(wide, "sm_90", is_general=True).serves_sizes


def test_an_outdated_worker_hands_its_work_to_a_new_one(monkeypatch):
    problem = sc.flowshop(np.random.default_rng(3).integers(1, 99, (7, 5)))
    best = min(map(problem.evaluate, itertools.permutations(range(7))))
    nodes, workers = search(problem, "simulator", cutoff=best).nodes, set()
    monkeypatch.setattr(worker_group, "SLICE", 0)
    monkeypatch.setattr(
        GpuWorker, "is_outdated", lambda worker: workers.add(worker) or len(workers) < 3
    )
    assert search(problem, "simulator", cutoff=best).nodes == nodes
    assert len(workers) == 3


@pytest.mark.gpu
def test_a_card_starts_a_new_size_in_general_code_and_ends_in_exact_code(monkeypatch, tmp_path):
    monkeypatch.setenv("SECATEUR_COMPILE", "auto")
    monkeypatch.setenv("SECATEUR_CACHE", str(tmp_path))
    gpu_program(gpu_source(Task(sc.read("ta001"))), gpu.cards()[0].architecture, is_general=True)
    loads, load = [], GpuProgram._load
    monkeypatch.setattr(
        GpuProgram, "_load", lambda own, code, *rest: loads.append(code) or load(own, code, *rest)
    )
    problem = sc.read("ta056")
    cold = search(problem, "gpu", cutoff=3679, explorers=None)
    assert [code.serves_sizes for code in loads[:2]] == [True, False]
    assert cold.nodes == search(problem, "gpu", cutoff=3679, explorers=None).nodes
