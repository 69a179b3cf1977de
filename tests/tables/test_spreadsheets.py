"""A table gives exactly its numbers and names, or an error that names the line."""

import csv
import io
import itertools
import math
import re
from decimal import Decimal
from functools import partial
from pathlib import Path

import fuzzing
import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import secateur as sc
from secateur.model.left_out import in_words

INPUTS = Path(__file__).parents[1] / "inputs"
with open(INPUTS / "expected.csv", encoding="utf-8") as listing:
    CASES = {row["file"]: row for row in csv.DictReader(listing)}
MESSAGES = {
    "cut_off.tsp": "NODE_COORD_SECTION has 6 nodes, but DIMENSION declares 9",
    "second_matrix_short.dat": r"size 5 needs 50 numbers, and 40 were found .*has 15 of 25",
    "empty_cell.csv": r"line 4 \(Seed rolls\), machine Bake: has an empty cell",
    "lat_lon_swapped.csv": r"line 4 \(Gum Tree Store\): latitude 151.0712 is outside -90..90.*swap",
    "unquoted_thousands.csv": r"line 3 \(Press\): has 4 fields where the header has 3",
}
SHOP = "Job,Cut,Sand\nShelf,5,0\nChair,7,3\nBench,2,9\n"
TIMES = [[5, 0], [7, 3], [2, 9]]
ITEMS = "name,weight,value\nStove,5,40\nTent,7,75\nRope,2,41\n"
ROADS = ",A,B,C\nA,0,1,2\nB,3,0,4\nC,5,6,0\n"
ARCS = [[0, 1, 2], [3, 0, 4], [5, 6, 0]]


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return sc.read(tmp_path / name, **options)

    return read


def optimum(problem):
    """Find the optimal objective by brute force."""
    size = problem.space.size
    if isinstance(problem.space, sc.Binary):
        values = map(problem.evaluate, itertools.product((0, 1), repeat=size))
        return max(value for value in values if value != sc.INFEASIBLE)
    if isinstance(problem.space, sc.Tour):
        last = [] if problem.space.end is None else [problem.space.end]
        rest = itertools.permutations(set(range(1, size)).difference(last))
        return min(problem.evaluate([0, *order, *last]) for order in rest)
    orders = np.array(list(itertools.permutations(range(size))))
    if hasattr(problem.data, "times"):
        return problem.evaluate(min(orders, key=partial(oracles.makespan, problem.data.times)))
    a, b = problem.data.a.astype(np.int64), problem.data.b.astype(np.int64)
    costs = (a * b[orders[:, :, None], orders[:, None, :]]).sum(axis=(1, 2))
    return problem.evaluate(orders[costs.argmin()])


@pytest.mark.parametrize("file", CASES)
def test_a_sample_has_its_known_result(file):
    case = CASES[file]
    options = {"capacity": case["args"].split()[1]} if case["args"] else {}
    if case["expect"] == "error":
        with pytest.raises(sc.InputError, match=f"{file}.*{MESSAGES[file]}"):
            sc.read(INPUTS / file, **options)
        return
    problem = sc.read(INPUTS / file, **options)
    assert case["problem"] in problem.name.lower().replace(" ", "").partition(":")[2]
    tolerance = 1e-9 if "1e-6" in case["note"] else 0
    assert math.isclose(optimum(problem), float(case["value"]), rel_tol=tolerance)


def test_the_ends_of_a_route_are_named():
    places = INPUTS / "date_line.csv"
    assert optimum(sc.read(places, start="Depot", open=True)) == pytest.approx(402.462402582)
    assert optimum(sc.read(places, start="depot", end="Lighthouse")) == pytest.approx(455.410938305)
    with pytest.raises(sc.InputError, match="no city; the nearest name is Lighthouse"):
        sc.read(places, end="Lihgthouse")


def test_a_number_names_a_city_by_its_id_and_a_name_that_comes_twice_names_none(read):
    assert read("id,x,y\n20,0,0\n1,3,4\n7,9,9", start="7").space.start == 2
    with pytest.raises(sc.InputError, match="names 2 cities"):
        read("name,x,y\nA,0,0\nA,3,4\nB,9,9", start="A")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("sep=|\n" + SHOP.replace(",", "|"), ""),
        (SHOP.replace(",", "\t").encode("utf-16"), ""),
        (SHOP.replace(",", " , "), ""),
        (SHOP.replace(",", "   "), ""),
        ("# planned\n```\n" + SHOP + "```", ""),
        ("\n,,\n" + re.sub("(?m)^(?=.)", ",", SHOP.replace(",", ",,")), ""),
        (SHOP.replace("Sand\n", "Sand\n,h,h\n"), ""),
        (SHOP.replace("Cut,Sand", "10,20"), "line 1, which has numbers, is taken for the header"),
        (SHOP.replace("Sand", "Label"), ""),
        ("Week,14\n\n" + SHOP, "the row Week"),
        (SHOP + "\nChecked by Ann", "the row Checked by Ann"),
        (SHOP + "SUMME,14,12", "the row SUMME"),
        (SHOP + "Min,2,0\nMax,7,9", "the rows Min and Max"),
        (SHOP + ",14,12", "the row on line 5"),
        (
            SHOP.replace("Bench", "Subtotal,12,3\nBench") + "Total hours,14,12\nAverage,4.7,4",
            "the rows Subtotal, Total hours and Average",
        ),
        (
            "No.,Job,Cut,Priority,Sand,Notes\n7,Shelf,5,9,0,\n8,Chair,7,9,3,oak\n9,Bench,2,9,9\n"
            "Total,,14,,12",
            "the row Total and the columns No., Notes and Priority",
        ),
        ("Machine,Shelf,Chair,Bench\nCut,5,7,2\nSand,0,3,9", "a row is a machine"),
    ],
)
def test_ways_of_writing_one_shop(read, content, expected):
    problem = read(content)
    assert (problem.data.times.tolist(), problem.labels) == (TIMES, ("Shelf", "Chair", "Bench"))
    remarks = problem.name.partition("; through ")[2].partition("; ")[2]
    assert remarks + in_words(problem.left_out) == expected


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("Order no,Cut,Sand\n1007,5,0\n1003,7,3\n12,2,9", (1007, 1003, 12)),
        ("ID,Cut,Sand\n007,5,0\n7,7,3\n1,2,9", ("007", "7", "1")),
        (",0,1\n0,5,0\n1,7,3\n2,2,9", (0, 1, 2)),
        ("A,5,0\nB,7,3\nC,2,9", ("A", "B", "C")),
        ("Cut,Sand\n5,0\n7,3\n2,9", (1, 2, 3)),
        ("5,0\n7,3\n2,9", (1, 2, 3)),
    ],
)
def test_ids_are_no_times(read, content, labels):
    problem = read(content, problem="flowshop")
    assert (problem.data.times.tolist(), problem.labels) == (TIMES, labels)


@pytest.mark.parametrize("names", [["", "", "", ""], ["A,", "B,", "C,", "D,"]])
def test_a_column_that_counts_the_rows_needs_no_header(read, names):
    content = "1,{}5,0\n2,{}7,3\n3,{}2,9\n4,{}6,6".format(*names)
    problem = read(content, problem="flowshop")
    assert problem.data.times.tolist() == [*TIMES, [6, 6]]
    assert "the first column numbers the rows" in problem.name


@pytest.mark.parametrize(
    "content",
    [
        ROADS,
        "From/to,c,a,b,Total\nA,2,-,1,3\nB,4,3,-,7\nC,-,5,6,11\nTotal,6,8,7,21",
        "C,B,A,\n2,1,,A\n4,,3,B\n,6,5,C",
        "km,7,8,9\n7,0,1,2\n8,3,0,4\n9,5,6,0",
        ",30,10,20\n10,2,0,1\n20,4,3,0\n30,0,5,6",
        "A,B,C\n0,1,2\n3,0,4\n5,6,0",
        "A,0,1,2\nB,3,0,4\nC,5,6,0",
        "0,1,2\n3,0,4\n5,6,0",
    ],
)
def test_ways_of_writing_one_matrix(read, content):
    assert read(content, problem="tsp").data.distance.tolist() == ARCS


@pytest.mark.parametrize("rows", ["A\nB,3\nC,5,6", "A,0\nB,3,0\nC,5,6,0", "A,,3,5\nB,,,6\nC,,,"])
def test_one_triangle_holds_both_ways(read, rows):
    assert read(f",A,B,C\n{rows}").data.distance.tolist() == [[0, 3, 5], [3, 0, 6], [5, 6, 0]]


def test_jobs_and_machines_that_are_both_numbered_are_no_matrix(read):
    assert read("Job,1,2\n1,5,6\n2,7,8").data.times.tolist() == [[5, 6], [7, 8]]


def test_a_place_may_be_called_like_a_total(read):
    assert read(ROADS.replace("C", "Total")).labels == ("A", "B", "Total")
    assert read("name,lat,lon\nA,1,2\nMax,3,4\nTotal Fitness,5,5").space.size == 3


def test_coordinates_are_found_by_name(read):
    degrees = read("Stop_Lng;Zip;Name;stopLat (deg)\n90.000;4;A;0\n0;1;B;0")
    assert degrees.evaluate([0, 1]) == pytest.approx(math.pi * 6371.0088, rel=1e-12)
    assert degrees.name.endswith("great circles in km")
    assert in_words(degrees.left_out) == "the column Zip"
    assert read("Z\tY [m]\tX [m]\n0\t0\t0\n12\t4\t3", "places.txt").evaluate([0, 1]) == 26
    assert read("1,0,0\n2,300,400", problem="tsp").evaluate([0, 1]) == 1000


def test_a_capacity_is_given_or_stated_and_the_given_one_wins(read):
    for content in ("Capacity,9\n" + ITEMS, ITEMS + "Capacity:,9,", "3 9\n40 5\n75 7\n41 2"):
        assert read(content).name.endswith("3 items; capacity 9")
        problem = read(content, capacity=7)
        assert optimum(problem) == 81
        assert problem.name.endswith("capacity 7, in place of the file's 9")
    assert read("weight,value,capacity\n5,40,9\n7,75,").data.capacity == 9
    assert optimum(read("Job,Hours,Revenue\nA,5,40\nB,7,75", capacity="6,5")) == 40


def test_integers_keep_all_their_digits(read):
    large = 2**53 + 1
    assert read(f"Job,Cut\nA,{large}").evaluate([0]) == large
    assert read(f",A,B\nA,,{large}\nB,2,").evaluate([0, 1]) == large + 2
    assert read(f"weight,value\n{large},{large}", capacity=large).evaluate([1]) == large
    assert read(f"weight,value\n{large},1", capacity=str(large - 1)).evaluate([1]) == sc.INFEASIBLE


def test_a_qap_is_two_matrices_and_the_flows_name_the_facilities(read):
    flows, distances = "Flows,P,Q\nP,,1.5\nQ,2,\n", "Metres\n,N,S\nN,0,30\nS,40,0\n"
    for content in (flows + distances, f"{distances}\n{flows}"):
        problem = read(content)
        assert (problem.evaluate([0, 1]), problem.labels) == (125, ("N", "S"))
    for gap in ("", "\n"):
        assert read(f"0,1.5\n2,0\n{gap}0,30\n40,0", problem="qap").evaluate([1, 0]) == 120


def test_the_benchmarks_layouts_take_titles_and_decimals_too(read):
    assert read("Plant\n2\n0 1,5\n2 0\n0 30\n40 0", "a.dat").evaluate([0, 1]) == 125
    assert read("Van\n3;3,3\n40;1,1\n75,5;2,2\n1;9", "a.txt").evaluate([1, 1, 0]) == 115.5
    assert read("Plan 7\n3 9\n40 5\n75 7\n41 2", "a.txt").evaluate([1, 0, 1]) == 81
    assert read("one\nN 1\nC 5\nZ 9\n1,9,5,1\n-----").evaluate([1]) == 9
    assert read("3,2\n5,7,2\n0,3,9").data.times.tolist() == TIMES


@pytest.mark.parametrize(
    ("content", "problem", "message"),
    [
        ("", None, "is empty"),
        ("Widget,Cut\nA,1", None, "line 1: .*give --problem"),
        ("Job,x,y\nA,1,2", None, "line 1: .*give --problem"),
        ("Job,lat,other\nA,1,2", None, "line 1: .*give --problem"),
        (ROADS + "\n" + ROADS, None, "line"),
        (SHOP + "Stool", None, "line 5 .*"),
        (SHOP.replace("5,0", "n/a,n/a"), None, r"line 2 \(Shelf\), machine Cut: 'n/a'"),
        (SHOP.replace("7", "-7"), None, "line 3 .*-7 is negative"),
        (SHOP.replace("7", "1:30"), None, "no unit, unlike 1:30 on line 3"),
        (SHOP.replace("7", "7 h"), None, "no unit, unlike 7 h on line 3"),
        (SHOP.replace("7", "7²"), None, "line 3 .*not a number"),
        (SHOP.replace("7", "1e999"), None, "line 3 .*too large"),
        (SHOP.replace("7", '"1,234"'), None, "line 3 .*write 1234 or 1,2340"),
        (SHOP.replace(",", ";").replace("7", "1.234"), None, "line 3 .*thousands mark or dec"),
        (SHOP.replace("7,3", '7.5,"3,5"'), None, "line 3 .*another decimal mark"),
        (SHOP.replace("Chair", '"Chair'), None, "line 3: a quote is not closed"),
        (SHOP.replace("Chair", '"Chair').replace("Bench", 'Bench"'), None, "line 3: a quote"),
        (SHOP.replace("Chair", '"Chair').replace("2,9", '2,9"'), None, "line 3: a quote joins"),
        ('Job,Cut,Note\nP,1,"oak\nQ,2,ash"\nR,3,elm', None, "line 2: a quote joins"),
        (SHOP + "Total,14,12\nStool,3,3", None, "line 6 .*stands below the total"),
        (SHOP + "Total,15,12", None, "line 5 .*does not hold the sums"),
        (SHOP + "Yhteensä,14,12", None, "line 5 .*holds the sums of the rows above"),
        (
            "Job,A,B,Whole\nP,1,2,3\nQ,5,2,7\nR,4,4,8",
            "flowshop",
            "line 1: the column Whole holds the sums",
        ),
        (SHOP + "\n" + SHOP, None, "line 6 .*'Cut' is not a number"),
        (SHOP.replace("Cut,Sand", "Cut (h),Sand (days)"), None, "line 3.*is in days"),
        ("Job,Cut,Sand,Pack\nA,1,,2\nB,3,,4", None, "line 2 .*machine Sand: has an empty"),
        ("Job,Cut,Lot size\nA,1,1\nB,3,40", None, "line 1: Lot size holds quantities"),
        ("Job,Machine,Time\n1,1,5\n1,1,7", None, "line 3.*job shop"),
        ("Pos,Cut\n1,5\n2,7\n3,2", "flowshop", "line 1: the column Pos may hold ids or times"),
        ("Tag,Cut\n40117,5\n39002,7", "flowshop", "line 1: the column Tag may hold ids"),
        ("0,1,2\n5,7,2\n4,3,9", "flowshop", "line 1: .*times or name the machines"),
        ("3,2\n5,0\n7,3\n2,9", "flowshop", "line 1: .*or the numbers of jobs and machines"),
        (ROADS.replace("B,3", "D,3"), None, r"line 3 \(D\): no column has this row's name"),
        (ROADS.rpartition("C,5")[0], None, "line 1: no row has the name of the column C"),
        (ROADS.replace("4", ""), None, r"line 3 \(B\), column C: has an empty cell"),
        (",4,9\n4,,3\n9,3,", "tsp", "line 1: these numbers may be ids or distances"),
        ("A,48.1,11.5\nB,52.5,13.4\nC,1,1", "tsp", "line 1: these may be degrees"),
        ("from_lat,to_lat,lon\n1,2,3", None, "line 1: .*could both hold the latitudes"),
        ("id,x,y,load\n1,0,0,5\n2,3,4\n3,1,1,5", None, "line 3: has 3 fields"),
        (ITEMS, None, "give --capacity"),
        ("A,5,40\nB,7,75", "knapsack", "line 1: items need a header"),
        ("name,weight,value,note\nA,1,2,\nB,2,1,250,\nC,3,3,", None, "line 3 .*has 5 fields"),
        ("Flows,P,Q\nP,,1\nQ,,\n\n,N,S\nN,0,3\nS,4,0", "qap", "line"),
        ("Total,1,1\nA,2,9", "qap", "there are no rows"),
        (ROADS, "qap", "line .*two matrices"),
        ("1000000000 9\n1 1", None, "line 1: a knapsack has 1 to 1,000,000 items"),
        ("a\nn 1000000000\nc 5\n1,1,1,0", None, "line 2: a knapsack has 1 to 1,000,000 items"),
        ("1000000000\n1 1", None, "line 1: .*not 1,?000,?000,?000"),
        pytest.param("Job,A\n" + "a,1\n" * 2001, None, "line 2002 .*over 2,000", id="long"),
        pytest.param("a,1\n" * 4000 + "1," * 4000, None, "line 4001: .*cells", id="wide"),
    ],
)
def test_damage_and_doubt_are_named(read, content, problem, message):
    with pytest.raises(sc.InputError, match=rf"(?s)table\.csv.*{message}"):
        read(content, problem=problem)


def written(value, mark, thousands):
    whole, _, fraction = f"{value:,f}".partition(".")
    return whole.replace(",", thousands) + (mark + fraction) * bool(fraction)


@settings(max_examples=100)
@given(
    st.integers(1, 4).flatmap(
        lambda width: st.lists(
            st.tuples(
                st.text("aé ,;\t\"'=7", max_size=5).map(lambda text: f"x{text}y"),
                st.lists(st.decimals("0.01", 10**7, places=2), min_size=width, max_size=width),
            ),
            min_size=1,
            max_size=2,
        )
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\u00a0")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.tuples(st.booleans(), st.booleans(), st.booleans()),
)
def test_any_shop_reads_back_however_it_is_saved(read, jobs, separator, marks, code, end, extras):
    has_title, has_total, has_margin = extras
    names, times = zip(*jobs, strict=True)
    total = [("Total", [sum(column) for column in zip(*times, strict=True)])] * has_total
    rows = [["Plan"], []] * has_title + [["Job", *"ABCD"[: len(times[0])]]]
    rows += [[name, *(written(time, *marks) for time in row)] for name, row in jobs + total]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(
        [""] * has_margin + row for row in rows
    )
    problem = read(text.getvalue().encode(code))
    found = [[Decimal(t).scaleb(-problem.decimals) for t in r] for r in problem.data.times.tolist()]
    assert (tuple(found), problem.labels) == (times, names)


@pytest.mark.parametrize("content", [SHOP, ITEMS, ROADS, "name,x,y\nA,1,2\nB,3,4\nC,5,7\n"])
def test_a_row_that_lost_or_gained_a_number_is_refused(read, content):
    for row, place, cells in itertools.product((1, 2, 3), (1, 2), ([], ["4", "4"])):
        rows = [line.split(",") for line in content.splitlines()]
        rows[row][place : place + 1] = cells
        with pytest.raises(sc.InputError, match="line"):
            read("\n".join(map(",".join, rows)), **({"capacity": 9} if content is ITEMS else {}))


def test_no_mutation_gives_anything_but_a_problem_or_an_input_error(tmp_path):
    assert list(fuzzing.failures(tmp_path, range(300))) == []


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("cell", ["Main Street, 12\nSpringfield", "Hall,3\nBay,4.5\n\nGate,7"])
def test_a_cell_in_quotes_may_have_lines_that_end_in_numbers(read, cell, separator):
    as_name = SHOP.replace("Chair", f'"{cell}"')
    as_note = f'Job,Cut,Sand,Notes\nShelf,5,0,\nChair,7,3,"{cell}"\nBench,2,9,oak\n'
    for content in (as_name, as_note):
        assert read(content.replace(",", separator)).data.times.tolist() == TIMES
