"""A TSPLIB file gives exactly its distances, or an error that names the line. Nothing compiles."""

import contextlib
import csv
import itertools
import math
import random
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tsplib_files import POINTS, TOUR, table

import secateur as sc
from secateur.problems.tsp import tsplib
from secateur.problems.tsp.metrics import METRICS
from secateur.results.verify.files import read_solution

INPUTS = Path(__file__).parents[1] / "inputs"
RECTANGLE = [[0, 30, 50, 40], [30, 0, 40, 50], [50, 40, 0, 30], [40, 50, 30, 0]]
MATRIX = (
    "TYPE: ATSP\nDIMENSION: 3\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n"
    "EDGE_WEIGHT_SECTION\n0 1 2\n3 0 4\n5 6 0\n"
)
EDGES = "EDGE_DATA_FORMAT: EDGE_LIST\nEDGE_DATA_SECTION\n1 3\n2 3\n2 4\n4 1\n-1\n"
LISTS = "EDGE_DATA_FORMAT: ADJ_LIST\nEDGE_DATA_SECTION\n2 3 4 -1\n3 -1\n1 3 -1\n4 1 -1\n-1\n"
FIXED = "FIXED_EDGES_SECTION\n1 3\n-1\n"


def round_trips(problem):
    """Return the length of each round trip that keeps the rules."""
    orders = ((0, *rest) for rest in itertools.permutations(range(1, problem.space.size)))
    lengths = {order: problem.evaluate(order) for order in orders}
    return {order: length for order, length in lengths.items() if length != sc.INFEASIBLE}


def shortest(distance):
    """Return the length of the shortest round trip, by brute force."""
    orders = ((0, *rest, 0) for rest in itertools.permutations(range(1, len(distance))))
    return min(sum(distance[a][b] for a, b in itertools.pairwise(order)) for order in orders)


def plain_distance(metric, a, b):
    gaps = [abs(p - q) for p, q in zip(a, b, strict=True)]
    if metric == "GEO":  # the haversine form of the same arc
        (p, x), (q, y) = (
            [3.141592 / 180 * (int(v) + math.modf(v)[0] * 100 / 60) for v in point]
            for point in (a, b)
        )
        half = math.sin((p - q) / 2) ** 2 + math.cos(p) * math.cos(q) * math.sin((x - y) / 2) ** 2
        return int(6378.388 * 2 * math.asin(math.sqrt(half))) + 1
    if metric == "GEOM":
        (p, x), (q, y) = (map(math.radians, point) for point in (a, b))
        half = math.sin((p - q) / 2) ** 2 + math.cos(p) * math.cos(q) * math.sin((x - y) / 2) ** 2
        return int(6378388 * 2 * math.asin(math.sqrt(half))) + 1
    if metric == "ATT":
        return next(k for k in itertools.count() if 10 * k * k >= gaps[0] ** 2 + gaps[1] ** 2)
    if metric == "CEIL_2D":
        return math.ceil(math.dist(a, b))
    if metric.startswith("XRAY"):
        speeds = (1, 1, 1) if metric == "XRAY1" else (1.25, 1.5, 1.15)
        gaps[0] = 360 - gaps[0] if gaps[0] > 180 else gaps[0]
        return int(100 * max(gap / speed for gap, speed in zip(gaps, speeds, strict=True)) + 0.5)
    return int({"EUC": math.dist(a, b), "MAN": sum(gaps), "MAX": max(gaps)}[metric[:3]] + 0.5)


@pytest.mark.parametrize(
    "metric",
    [f"{norm}_{axes}D" for norm in ("EUC", "MAN", "MAX") for axes in (2, 3)]
    + ["CEIL_2D", "GEO", "GEOM", "ATT", "XRAY1", "XRAY2"],
)
def test_a_metric_agrees_with_its_plain_twin_for_arrays_and_for_one_pair(read, metric):
    draw = random.Random(metric)
    limits = (720, 360, 360) if metric[-2:] == "3D" or "XRAY" in metric else (360, 720)
    points = [[draw.randint(-most, most) / 4 for most in limits] for _ in range(40)]
    if metric == "GEO":
        points = [[round(int(v) + math.modf(v)[0] * 0.6, 2) for v in point] for point in points]
    rows = [f"{n} {' '.join(map(str, point))}\n" for n, point in enumerate(points, 1)]
    draw.shuffle(rows)
    header = f"DIMENSION: 40\nEDGE_WEIGHT_TYPE: {metric}\nNODE_COORD_SECTION\n"
    expected = [[0 if a is b else plain_distance(metric, a, b) for b in points] for a in points]
    assert table(read(header + "".join(rows))) == expected
    assert METRICS[metric].between(points[0], points[1]) == expected[0][1]


def listed_cells(form, size):
    for line, place in itertools.product(range(size), repeat=2):
        row, column = (place, line) if form.endswith("COL") else (line, place)
        side = "DIAG" if row == column else "UPPER" if row < column else "LOWER"
        if form == "FULL_MATRIX" or side in form:
            yield row, column


@pytest.mark.parametrize(
    "form",
    [
        "FULL_MATRIX",
        *map(
            "_".join, itertools.product(["UPPER", "LOWER"], ["ROW", "COL", "DIAG_ROW", "DIAG_COL"])
        ),
    ],
)
@pytest.mark.parametrize("size", [1, 2, 7])
def test_a_table_reads_back_from_every_format_however_it_is_wrapped(read, form, size):
    draw = random.Random(size)
    expected = [[0] * size for _ in range(size)]
    for a, b in itertools.combinations(range(size), 2):
        expected[a][b] = expected[b][a] = draw.randint(-99, 9999)
    words = ["1e+30" if a == b else str(expected[a][b]) for a, b in listed_cells(form, size)]
    content = (
        f"TYPE: TSP\nDIMENSION: {size}\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {form}"
    )
    content += "\nEDGE_WEIGHT_SECTION\n" + "".join(word + draw.choice(" \t\n") for word in words)
    assert table(read(content)) == expected


@pytest.mark.parametrize(
    "content",
    [
        POINTS.replace("\n", "\r"),
        POINTS.replace("\n", " \r\n\r\n"),
        POINTS.encode("utf-16"),
        POINTS.replace(" ", "\u00a0"),
        POINTS.replace(":", ""),
        POINTS.replace("TSP", "TSP (A. Person)")
        .replace("30 40", "3.0e+01 +40.")
        .replace("\n2", "\n002"),
        POINTS.replace("SECTION\n", "SECTION: "),
        f"A title, 1991\nCOMMENT: one\nCOMMENT: 2 3\nOPTIMAL: 140\n{POINTS} EOF \nThat is all.",
        POINTS.replace("\n3", " # a corner\n# 9 9 9\n3"),
        f"EDGE_WEIGHT_FORMAT: FUNCTION\n{POINTS}DISPLAY_DATA_SECTION\n1 5 5\n2 6 6\nEOF",
        POINTS[POINTS.index("NODE") :] + POINTS[: POINTS.index("NODE")],
    ],
)
def test_ways_of_writing_one_instance(read, content):
    assert table(read(content)) == RECTANGLE


def test_a_row_is_where_an_arc_starts_and_inf_forbids_it(read):
    assert round_trips(read(MATRIX)) == {(0, 1, 2): 10, (0, 2, 1): 11}
    for word in ("inf", "INF", "Infinity", "+inf"):
        assert round_trips(read(MATRIX.replace("\n5", f"\n{word}"))) == {(0, 2, 1): 11}


def test_integers_keep_all_their_digits_and_fractions_are_not_rounded(read):
    large = 2**53 + 1
    assert table(read(MATRIX.replace("0 1 2", f"{2**63 - 1} {large} 2")))[0] == [0, large, 2]
    assert read(MATRIX.replace("0 1 2", f"0 {large}.0 2")).evaluate([0, 1, 2]) == large + 9
    assert read(MATRIX.replace("0 1 2", "0 1.25 2")).evaluate([0, 1, 2]) == 10.25


@pytest.mark.parametrize("edges", [EDGES, LISTS])
def test_only_listed_edges_exist_and_in_an_atsp_they_are_arcs(read, edges):
    assert round_trips(read(POINTS + edges)) == {(0, 2, 1, 3): 180, (0, 3, 1, 2): 180}
    assert round_trips(read(POINTS.replace("TSP", "ATSP") + edges)) == {}
    arcs = edges.replace("\n2 3\n", "\n3 2\n").replace("\n3 -1", "\n3 2 -1")
    assert round_trips(read(POINTS.replace("TSP", "ATSP") + arcs)) == {(0, 2, 1, 3): 180}


def test_a_fixed_edge_is_an_arc_in_an_atsp_even_if_the_distances_are_symmetric(read):
    directed = POINTS.replace("TSP", "ATSP")
    assert set(round_trips(read(directed + FIXED))) == {(0, 2, 1, 3), (0, 2, 3, 1)}
    assert len(round_trips(read(POINTS + FIXED))) == 4
    assert read(directed).space.reversible


def test_cities_are_named_as_the_file_numbers_them(read, read_start):
    content = POINTS.replace("\n1 ", "\n70 ").replace("\n2 ", "\n0 ")
    problem = read(content + FIXED.replace("1 3", "70 3"), start=70, end="04")
    assert problem.labels == (0, 3, 4, 70)
    assert (problem.space.start, problem.space.end, problem.space.open) == (3, 2, True)
    assert problem.evaluate(read_start("TOUR_SECTION\n70 3 0 4 -1", problem)) == 50 + 40 + 50


@pytest.mark.parametrize(
    ("options", "ends"),
    [
        ({"start": 3}, (2, None, False)),
        ({"start": 3, "end": 3}, (2, None, False)),
        ({"open": True}, (None, None, True)),
        ({"end": "1"}, (None, 0, True)),
    ],
)
def test_a_route_has_the_ends_that_are_asked_for(read, options, ends):
    for problem in (read(POINTS, **options), sc.read("atsp-flow:4", **options)):
        assert (problem.space.start, problem.space.end, problem.space.open) == ends


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (POINTS.replace("TSP", "CVRP") + "DEMAND_SECTION\n1 0", "1: TYPE 'CVRP' is a vehicle"),
        (MATRIX.replace("ATSP", "SOP"), "1: TYPE 'SOP' is a sequential"),
        ("TYPE: HCP\nDIMENSION: 4\n" + EDGES, "1: TYPE 'HCP' is a Hamiltonian"),
        (TOUR, "1: TYPE 'TOUR' .*--initial"),
        (POINTS.replace("TSP", "GTSP"), "1: TYPE 'GTSP' is unknown"),
        (POINTS + "DEMAND_SECTION\n1 0", "9: DEMAND_SECTION is not part of a TSP"),
        ("SALESMEN: 2\n" + POINTS, "1: SALESMEN is not part of a TSP"),
        (POINTS.replace("EUC_2D", "SPECIAL"), "3: .*SPECIAL means a function"),
        (POINTS.replace("EUC_2D", "EUC"), "3: .* one of EXPLICIT, EUC_2D.*'EUC'"),
        (POINTS.replace("DIMENSION: 4\n", ""), "7: the file ends with no DIMENSION"),
        (POINTS.replace(": 4", ": 4.5"), "2: DIMENSION must be a whole number"),
        (POINTS.replace(": 4", ": 0"), "2: .*not 0"),
        (MATRIX.replace(": 3", ": 1000000000"), "2: .*not 1,000,000,000"),
        (POINTS + "DIMENSION: 3", "9: DIMENSION was already given on line 2"),
        (POINTS + POINTS, "12: NODE_COORD_SECTION was already given on line 4"),
        (POINTS + "EOF\n" + FIXED, "10: FIXED_EDGES_SECTION comes after the EOF of line 9"),
        (POINTS + "EOF\n5 1 1", "10: these numbers stand after EOF"),
        ("FIXED_EDGES:\n1 3\n-1\n" + POINTS, "2: these numbers stand outside any section"),
        (POINTS.replace(": 4", ": 3"), "8: NODE_COORD_SECTION has 4 nodes, .* declares 3"),
        (POINTS.replace("3 30 40", "2 30 40"), "7: node 2 is already on line 6"),
        (POINTS.replace("3 30 40", "3.5 30 40"), "7: '3.5' is not a node's number"),
        (POINTS.replace("3 30 40", "3 30 40 7"), "7: has 4 numbers, but EUC_2D needs"),
        (POINTS.replace("3 30 40", "3 30,5 40"), "7: '30,5' .* is not a number; .*point"),
        (POINTS.replace("3 30 40", "3 3_0 40"), "7: '3_0'"),
        (POINTS.replace("3 30 40", "3 nan 40"), "7: 'nan'"),
        (POINTS.replace("3 30 40", "3 30 1e200"), "7: the coordinate 1e200"),
        (POINTS + "EDGE_WEIGHT_SECTION\n1 2", "9: .*line 3 has them computed as EUC_2D"),
        (MATRIX.replace("FULL_MATRIX", "FUNCTION"), "4: .* one of FULL_MATRIX"),
        (MATRIX.replace("6 0", "6"), "8: .*has 8 numbers, but FULL_MATRIX needs 9 for 3 cities"),
        (MATRIX.replace("FULL_MATRIX", "UPPER_ROW"), "7: .*has 9 numbers, but UPPER_ROW needs 3"),
        (MATRIX.replace("\n3", "\nl3"), "7: 'l3'"),
        (MATRIX.replace("ATSP", "TSP"), "7: the distance 3 from 2 to 1 .*TYPE: ATSP"),
        (MATRIX.replace(" 4", f" {2**63 - 1}"), f"7: the distance {2**63 - 1} is too large"),
        (MATRIX.replace(" 4", " -inf"), "7: the distance -inf"),
        (POINTS + "DISPLAY_DATA_SECTION\nFIXED EDGES\n1 3 -1", "10: 'FIXED' in DISPLAY"),
        (POINTS + FIXED.replace("3", "5"), "10: there is no city 5; .* from 1 to 4"),
        (POINTS + FIXED.replace("3", "1"), "10: a fixed edge joins city 1 to itself"),
        (POINTS + FIXED.replace("3", "3 2\n4"), "10: an edge .* is two cities on one line"),
        (POINTS + FIXED.replace("-1", ""), "10: FIXED_EDGES_SECTION must end with -1"),
        (POINTS + FIXED + "2 4\n-1", "11: this -1 ends FIXED_EDGES_SECTION, but more"),
        (POINTS + LISTS.removesuffix("-1\n"), "14: EDGE_DATA_SECTION must end with a second -1"),
        (POINTS + LISTS + "1 2 -1 -1", "15: this -1 ends EDGE_DATA_SECTION, but more"),
        (POINTS + EDGES.partition("\n")[2], "14: the file ends with no EDGE_DATA_FORMAT"),
    ],
)
def test_damage_is_named(read, content, message):
    with pytest.raises(sc.InputError, match=rf"cities\.txt, line {message}"):
        read(content)


def with_points(metric, points):
    rows = "".join(f"{n} {' '.join(map(str, point))}\n" for n, point in enumerate(points, 1))
    return f"DIMENSION: {len(points)}\nEDGE_WEIGHT_TYPE: {metric}\nNODE_COORD_SECTION\n{rows}"


@pytest.mark.parametrize(
    ("metric", "points", "message"),
    [
        ("EUC_2D", [(9, 9), (0.1, 0.2), (0.4, 0.2)], "6: nodes 2 and 3 are 0.3 .* to 0; multiply"),
        ("MAX_3D", [(0, 0, 0), (0.4, 0.4, 0.4), (7, 7, 7)], "5: nodes 1 and 2 are 0.4 apart"),
        ("CEIL_2D", [(0.1, 0.2), (0.2, 0.2), (0.9, 0.5)], "5: .*CEIL_2D rounds to 1"),
        ("GEO", [(52.52, 13.4), (48.14, 11.58), (50.94, 6.96)], "6: 50.94 has 60 minutes .*CSV"),
        ("GEO", [(48.1372, 11.5756), (48.15, 11.5), (48.2, 11.4)], "4: 48.1372 looks like decimal"),
        ("GEO", [(18.25, 33.55), (151.12, -33.52), (0, 0)], "5: 151.12 is not on the globe"),
    ],
)
def test_coordinates_that_a_metric_would_misread_are_refused(read, metric, points, message):
    with pytest.raises(sc.InputError, match=f"line {message}"):
        read(with_points(metric, points))


@pytest.mark.parametrize(
    ("metric", "points"),
    [
        ("EUC_2D", [(0.5, 0.5), (0.5, 0.5), (0.5, 1)]),
        ("EUC_2D", [(0.5, 0.5)] * 3),
        ("MAN_2D", [(0, 0), (0.3, 0.3), (7, 7)]),
        ("EUC_2D", [(0.3, 0), *((10 * n, 0) for n in range(400))]),
        ("GEO", [(12.8, 3.62), *((n % 80 + 0.3, n + 0.59) for n in range(120))]),
        ("GEO", [(n + 0.305, 2 * n + 0.125) for n in range(7)]),
    ],
)
def test_twins_strays_and_plain_minutes_are_read(read, metric, points):
    assert read(with_points(metric, points)).space.size == len(points)


SAMPLES = st.sampled_from([POINTS, MATRIX, POINTS + EDGES, POINTS + LISTS, FIXED + POINTS])


@given(SAMPLES, st.data())
def test_a_file_that_lost_its_last_lines_is_refused(read, content, data):
    lines = content.splitlines()
    kept = "\n".join(lines[: data.draw(st.integers(1, len(lines) - 1))]) + "\n"
    if kept != POINTS:
        with pytest.raises(sc.InputError, match="line"):
            read(kept)


def test_no_edit_gives_anything_but_an_input_error_or_as_many_cities(read, read_start):
    draw, square = random.Random(1), read(POINTS)
    words = ["", " ", "\n", "\r", ":", "#", "-1", "0", "1", "-", ".", "e", "inf", "9" * 400]
    words += ["\u0663", "\u2003", "\x1c", "\x85", "{}", "EOF\n", "\nX_SECTION\n", "1e-400", "\0"]
    for _ in range(1500):
        content = draw.choice(
            [POINTS, MATRIX, POINTS + EDGES, POINTS + LISTS, FIXED + POINTS, TOUR]
        )
        pieces = re.findall(r"\S+|\s", content)
        for _ in range(draw.randint(1, 2)):
            place = draw.randrange(len(pieces))
            pieces[place : place + draw.randint(0, 1)] = [draw.choice(words)]
        with contextlib.suppress(sc.InputError):
            if content is TOUR:
                assert sorted(read_start("".join(pieces), square)) == [0, 1, 2, 3], pieces
            else:
                size = read("".join(pieces), problem="tsp").space.size
                assert size == (3 if content is MATRIX else 4), pieces


def test_a_file_is_taken_for_a_tsp_by_its_ending_if_its_content_does_not_say(tmp_path):
    (tmp_path / "a.TSP").write_text("\n")
    with pytest.raises(sc.InputError, match=r"a\.TSP: is empty"):
        sc.read(tmp_path / "a.TSP")


def test_coordinates_are_read_without_their_distances():
    found = tsplib.read_instance(Path("a"), POINTS)
    assert (found.metric, found.values.tolist()) == ("EUC_2D", [[0, 0], [30, 0], [30, 40], [0, 40]])


@pytest.mark.parametrize(
    ("name", "optimum"),
    [
        ("half_units.tsp", 36),
        ("lower_row_wrapped.tsp", 1372),
        ("geo_south_west.tsp", 8870),
        ("typed_lower_case.tsp", 6208),
        ("closed_roads.atsp", 3478175374),
        ("three_stops.tsp", 487),
    ],
)
def test_a_sample_has_its_known_optimum(name, optimum):
    assert shortest(table(sc.read(INPUTS / name))) == optimum


def test_a_sample_that_is_cut_off_is_not_solved_as_a_smaller_one():
    with pytest.raises(sc.InputError, match=r"line 11: NODE_COORD_SECTION has 6 .* declares 9"):
        sc.read(INPUTS / "cut_off.tsp")


def test_public_files_have_their_sizes_and_published_tours_their_lengths(data):
    with open(data / "optima.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["problem"] in ("tsp", "atsp")]
    in_order, tours = {"pcb442": 221440, "att532": 309636, "gr666": 423710}, 0
    for row in rows:
        problem, tour = sc.read(data / row["file"]), (data / row["file"]).with_suffix(".opt.tour")
        assert problem.space.size == int(row["size"]), row
        assert problem.space.reversible == (row["problem"] == "tsp"), row
        if row["instance"] in in_order:
            assert problem.evaluate(range(problem.space.size)) == in_order.pop(row["instance"])
        if tour.exists():
            assert problem.evaluate(read_solution(tour, problem)) == int(row["best_known"]), row
            tours += 1
    assert (in_order, tours) == ({}, 18)


def test_the_fixed_edge_of_linhp318_is_kept(data):
    problem = sc.read(data / "tsplib" / "linhp318.tsp")
    assert problem.evaluate(range(318)) == sc.INFEASIBLE
    assert problem.evaluate([0, *range(213, 318), *range(1, 213)]) != sc.INFEASIBLE


def test_a_large_file_keeps_its_coordinates_unless_it_needs_a_table(read):
    lines = "".join(f"{city + 1} {3 * city} {4 * city}\n" for city in range(2001))
    content = f"DIMENSION: 2001\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n{lines}"
    problem = read(content, open=True)
    assert sum(np.size(field) for field in problem.data) < 100 * 2001
    assert problem.evaluate(range(2001)) == problem.overall_bound(problem.data) == 10_000
    assert read(content + FIXED).evaluate(range(2001)) == sc.INFEASIBLE
    with pytest.raises(sc.InputError, match="line 1: a table of distances has 1 to 2,000 cities"):
        read(content + EDGES)
