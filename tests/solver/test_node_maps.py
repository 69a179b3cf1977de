"""The map of nodes: its counts are those of separate searches, however long the numbers are."""

import csv
import itertools
import json
import math
import signal
import subprocess
import sys
from decimal import Decimal
from xml.etree import ElementTree

import numpy as np
import oracles
import pytest
import toy

import secateur as sc
from secateur.solver.node_maps import map_nodes
from secateur.solver.request import Request

ONE = {"device": "cpu", "threads": 1}


@pytest.fixture
def shop():
    return sc.flowshop(oracles.random_table(6, 4, 0))


def test_the_counts_are_those_of_separate_searches_under_the_optimum(shop):
    found = sc.node_map(shop, 7, **ONE)
    assert found.cutoff == oracles.optimum(oracles.random_table(6, 4, 0))
    assert found.intervals == tuple(itertools.pairwise([0, 102, 205, 308, 411, 514, 617, 720]))
    runs = (
        sc.solve(shop, sc.Exact(interval=ends), cutoff=found.cutoff, **ONE)
        for ends in found.intervals
    )
    assert found.nodes == tuple(run.nodes for run in runs)
    assert all(found.finished)


def test_whole_subtrees_have_the_nodes_that_brute_force_counts():
    price = np.random.default_rng(2).integers(0, 10, (5, 5))
    found = sc.node_map(toy.assignment(price), 5, **ONE)
    prefixes = (order for size in range(1, 5) for order in itertools.permutations(range(5), size))
    alive = [
        order[0]
        for order in prefixes
        if len(order) == 1 or price[range(len(order)), order].sum() < toy.cheapest(price)
    ]
    assert found.nodes == tuple(np.bincount(alive))


def test_a_solution_in_one_subinterval_does_not_prune_the_next():
    problem = toy.assignment(np.zeros((5, 5), int))
    found = sc.node_map(problem, 5, cutoff=1, **ONE)
    assert found.nodes == (4,) * 5  # the way to the first solution of each


def test_a_time_limit_holds_for_each_subinterval():
    price = np.zeros((70, 70), int)
    price[-1] = 1
    found = sc.node_map(toy.assignment(price, trusted=True), 3, cutoff=1, time_limit=0, **ONE)
    assert (found.intervals[-1][1], found.finished) == (math.factorial(70), (False,) * 3)
    assert min(found.nodes) > 0


def test_a_short_interval_gets_a_part_for_each_solution(shop):
    found = sc.node_map(shop, interval=(717, 720), cutoff=0, **ONE)
    assert found.intervals == ((717, 718), (718, 719), (719, 720))


def test_what_a_signal_leaves_out_is_marked(shop):
    found = map_nodes(Request(problem=shop, cutoff=9, **ONE), 3, [signal.SIGINT], progress=False)
    assert (found.nodes, found.finished) == ((0, 0, 0), (False,) * 3)
    assert "3 unfinished" in str(found)
    assert found.plot().axes[0].get_legend().texts[0].get_text() == "Unfinished"


@pytest.mark.parametrize(
    ("options", "message"),
    [({"parts": 0}, "parts must be"), ({"interval": (0, 721)}, "must stop at or before")],
)
def test_bad_arguments_are_refused(shop, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.node_map(shop, **options, **ONE)


def test_a_problem_without_intervals_is_refused_before_its_proof():
    table = oracles.random_table(40, 40, 0)
    with pytest.raises(sc.InputError, match="has no intervals"):
        sc.node_map(sc.qap(table, table.T), **ONE)


def test_huge_ends_keep_every_digit_and_a_name_stays_text(tmp_path):
    count, name = math.factorial(2000), "$x^$ <b>&\x1b"
    found = sc.NodeMap(name, 5, ((0, count // 4), (count // 4, count)), (1, 9), (True, True))
    for _ in range(2):  # it may replace its own files
        found.write(tmp_path / "map.csv")
        figure = found.plot(tmp_path / "map.svg")
    rows = list(csv.DictReader((tmp_path / "map.csv").read_text("utf-8-sig").splitlines()))
    assert [int(Decimal(row["stop"])) for row in rows] == [count // 4, count]
    assert json.loads(found.to_json())["intervals"][1] == [rows[1]["start"], rows[1]["stop"]]
    bars = figure.axes[0].patches[0].get_data()
    assert (list(bars.values), list(bars.edges)) == ([1, 9], [0, 0.25, 1])
    assert (
        "$x^$ <b>&\\x1b; cutoff 5" in ElementTree.parse(tmp_path / "map.svg").getroot().itertext()
    )
    with pytest.raises(sc.InputError, match=r"must end in \.csv"):
        found.write(tmp_path / "map.txt")


def test_the_command_prints_writes_and_draws_the_same_map(tmp_path):
    times = oracles.random_table(6, 4, 0)
    rows = ["job,M1,M2,M3,M4", *(f"J{job},{','.join(map(str, t))}" for job, t in enumerate(times))]
    (tmp_path / "shop.csv").write_text("\n".join(rows))
    options = "--parts 4 --device cpu --threads 1 --json --output map.csv --plot map.png"
    command = [sys.executable, "-m", "secateur", "map", "shop.csv", *options.split()]
    printed = json.loads(subprocess.check_output(command, cwd=tmp_path))
    table = csv.DictReader((tmp_path / "map.csv").read_text("utf-8-sig").splitlines())
    expected = sc.node_map(sc.flowshop(times), 4, **ONE).nodes
    assert tuple(printed["nodes"]) == tuple(int(row["nodes"]) for row in table) == expected
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
