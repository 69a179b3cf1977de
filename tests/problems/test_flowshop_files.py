"""A file gives exactly its times, or an error that names the line."""

import contextlib
import csv

import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

import secateur as sc

TIMES = [[5, 0], [7, 3], [2, 9]]
TAILLARD = "jobs, machines, seed, bounds :\n 3 2 99 20 10\nprocessing times :\n 5 7 2\n 0 3 9\n"
PAIRS = "3 2\n0 5 1 0\n0 7 1 3\n0 2 1 9\n"
LIBRARY = f"Prose with 2 numbers, 1995.\n+++\ninstance Car1\n+++\nA 3x2 shop\n{PAIRS}+++\n"
LIBRARY += "instance reC02\n+++\n1 1\n0 8\n+++ END +++\n"


@pytest.fixture
def read(tmp_path):
    def read(content, suffix="", **options):
        path = tmp_path / "shop.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return sc.read(f"{path}{suffix}", **options).data.times.tolist()

    return read


def lines(rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        TAILLARD,
        PAIRS,
        "3 2\n1 5 2 0\n1 7 2 3\n1 2 2 9",
        "3\n2\n5\t0\t\n7\t3\t\n2\t9\t\n",
        "3 2\n\n5 7 2\n0 3 9\n",
        "3;2;\n5;7;2\n0.0;3;9\n",
        "# 1 2 3\n3 2\n5 7 2\n# 4 5 6\n0 3 9\n",
        "3 2 # jobs and machines\n5 7 2 # first\n0 3 9",
        '"3","2",\n5, 7, 2\n0,3,9',
        TAILLARD.replace("\n", "\r\n"),
        TAILLARD.replace("\n", "\r"),
        PAIRS.encode("utf-8-sig"),
        PAIRS.encode("utf-16"),
        f"Fräsen\n{PAIRS}".encode("cp1252"),
    ],
)
def test_layouts_and_ways_of_saving(read, content):
    assert read(content) == TIMES


@given(
    st.tuples(st.integers(1, 8), st.integers(1, 8)).flatmap(lambda size: oracles.tables(*size, 3))
)
def test_any_table_reads_back_from_every_layout(read, times):
    jobs, machines = times.shape
    header = f"{jobs} {machines}\n"
    pairs = [[n for pair in enumerate(row) for n in pair] for row in times.tolist()]
    assert read(header + lines(pairs)) == times.tolist()
    assert read(f"{jobs} {machines} 1 2 3\n" + lines(times.T)) == times.tolist()
    for rows, table in (("jobs", times), ("machines", times.T)):
        assert read(header + lines(table), rows=rows) == times.tolist()
        if jobs not in (machines, 2 * machines):  # those can be ambiguous
            assert read(header + lines(table)) == times.tolist()


@given(st.sampled_from([TAILLARD, PAIRS]), st.data())
def test_a_file_that_lost_or_gained_a_number_is_refused(read, content, data):
    rows = [line.split() for line in content.splitlines()]
    row = data.draw(st.sampled_from(rows[-2:]))
    place = data.draw(st.integers(0, len(row) - 1))
    row[place : place + 1] = data.draw(st.sampled_from([[], ["4", "4"]]))
    with pytest.raises(sc.InputError, match="line"):
        read(lines(rows))


@given(st.one_of(st.binary(max_size=40), st.text("0123 \n\n.-,nc", max_size=40)))
def test_no_file_gives_anything_but_a_problem_or_an_input_error(tmp_path, content):
    (tmp_path / "any").write_bytes(content if isinstance(content, bytes) else content.encode())
    for kind in (None, "flowshop", "qap", "tsp", "knapsack"):
        with contextlib.suppress(sc.InputError):
            assert sc.read(tmp_path / "any", problem=kind).space.size >= 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no line with the numbers"),
        (b"\x1f\x8b\x08\x00", "not a text file"),
        ("3 2\n", "line 1: .* no times follow"),
        ("3 2 1\n5 7 2\n0 3 9", "line 1: .* found 3 numbers"),
        ("1000000000 5\n1 2 3 4 5", "line 1: a flow shop has 1 to 2000 jobs"),
        ("0 5\n", "not 0 jobs"),
        ("3 2\n5 7 2\n", "line 2: the file ends, after 1 of the 2 machines"),
        ("3 2\n5 7 2\n0 3", "line 3: the row of machine 2 has 2 numbers, not 3"),
        ("3 2\n5 7 2\n0 3 9\n1 1 1", "line 4: more numbers follow"),
        ("3 2\n5 0\n7 3\n2 9\n1 1", "line 5"),
        ("3 2\n5 7 2\n0 3O 9", "line 3: '3O' is not a number"),
        ("3 2\n5 7 2\n0 -3 9", "line 3: '-3'"),
        ("3 2\n5 7,5 2\n0 3.5 9", "line 3: '3.5' has another decimal mark"),
        ("3.5 2\n5 7 2\n0 3 9", "line 1: .* must be whole"),
        ("3 2\n5 7 2\n0 1.000 9", "line 3: '1.000'"),
        (
            "3 2\n0 5 1 0\n1 7 0 3\n0 2 1 9",
            "line 3: in a flow shop every job lists machines 0 to 1",
        ),
        ("4 2\n0 5 1 6\n0 7 1 3", "line 3: the file ends, after 2 of the 4 jobs"),
        ("3 2\n1,500 2,300\n1,200 2,100\n1,900 2,050", "line 2: '1,500'"),
        ('3,2\n"1,500","2,300"\n"1,200","2,100"\n"1,900","2,050"', "line 2: '1,500'"),
        ("3,2\n5,,1\n,7,3\n2,9,", "line 2: has an empty cell"),
        ("3 2\n5 1\n7 3\n2 9\n4 x", "line 5: more numbers follow"),
        ("2 2\n1 2\n3 4", "--rows jobs or --rows machines"),
        (f"1 1\n{2**62}", "too large"),
    ],
)
def test_damage_is_named(read, content, message):
    with pytest.raises(sc.InputError, match=rf"shop\.txt.*{message}"):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        "3 2\n0.5 0.7 0.2\n0 0.3 0.9",
        "3 2\n0,5 0\n0,7 0,3\n0,2 0,9",
        "3;2\n0;0,5;1;0\n0;0,7;1;0,3\n0;0,2;1;0,9",
        "jobs\tmachines\n3\t2\n.5\t0\n7e-1\t.3\n.2\t.9",
    ],
)
def test_decimal_times_are_exact_in_every_layout(read, content):
    assert read(content) == TIMES


def test_one_of_several_instances_is_picked_by_name_or_number(read):
    assert read(LIBRARY, ":car1") == read(LIBRARY, ":1") == TIMES
    assert read(LIBRARY, ":reC02") == read(LIBRARY, ":2") == [[8]]
    for suffix, message in (
        ("", "has 2 instances"),
        (":3", "no instance '3'"),
        (":0", "no instance"),
    ):
        with pytest.raises(sc.InputError, match=f"{message}.*Car1, reC02"):
            read(LIBRARY, suffix)


def test_a_file_may_have_a_colon_or_a_generators_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a:1", "ta001", "queens:8"):
        (tmp_path / name).write_text(PAIRS)
        assert sc.read(name).data.times.tolist() == TIMES


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ta121", "ta001 to ta120"),
        ("nowhere", "neither .* queens:N, atsp-random:N"),
        (".", "a folder"),
        ("queens", "as in queens:8"),
        ("queens:28", "queens:28: .* from 1 to 27"),
        ("atsp-coin:9:x", "as in atsp-coin:15:1"),
        ("atsp-flow:1000000000", "atsp-flow:1000000000: .* cities, not 1,000,000,000"),
    ],
)
def test_an_instance_that_is_not_there(name, message):
    with pytest.raises(sc.InputError, match=message):
        sc.read(name)


def test_a_board_for_queens_is_generated():
    assert sc.read("queens:4").evaluate([1, 3, 0, 2]) == 0


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ta001", {"start": 1}, "is a flow shop, and the option start is for .*a TSP"),
        ("ta001", {"bound": "held-karp"}, "bound for a flow shop must be one of auto"),
        ("ta001", {"problem": "tsp"}, "is a flow shop, not a TSP"),
        ("queens:8", {"bound": "both"}, "the option bound is for a flow shop or a QAP or a TSP"),
        ("atsp-coin:5", {"rows": "jobs"}, "is a TSP, and the option rows is for a flow shop"),
        ("atsp-coin:5", {"bound": "johnson"}, "bound for a TSP must be one of auto, held-karp"),
        ("atsp-coin:5", {"start": 0}, "start is 0, which is no city; .* from 1 to 5"),
        ("atsp-coin:5", {"end": True}, "end is True, which is no city"),
        ("atsp-coin:5", {"open": "no"}, "open must be True or False"),
        ("atsp-coin:5", {"start": 2, "end": 2, "open": True}, "cannot end where it starts"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(name, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.read(name, **options)


def test_every_public_file_has_its_listed_size_and_taillards_match_the_generator(data):
    with open(data / "optima.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["problem"] == "pfsp"]
    assert len(rows) > 150
    for row in rows:
        name, holds_several = row["instance"], row["file"].split("/")[1] in ("taillard", "orlib")
        times = sc.read(f"{data / row['file']}" + f":{name}" * holds_several).data.times
        assert "{}x{}".format(*times.shape) == row["size"], row
        if name.startswith("ta"):
            assert (times == sc.read(name).data.times).all(), row
