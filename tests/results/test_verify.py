"""Solutions are read back from files, and whatever is wrong with them is found."""

import csv
import io
import random
import signal

import pytest
import xlsxwriter
from made_results import knapsack, own, qap, result_of, roads, shop
from typer.testing import CliRunner

import secateur as sc
from secateur.cli.app import app
from secateur.cli.instance import InstanceOptions
from secateur.results.report import ProblemView
from secateur.results.verify.files import read_claim, read_solution
from secateur.results.verify.verdict import verdict_on

ODD = ["=1+1", "007", "7", "1-2", "\ta", "'a", "a", "A", 'x, "y"; z', "two\nlines", "", "Total"]
GLOBE = sc.tsp(points=[[-17, 179], [-16, -179.5], [-18.5, 178]], metric="great-circle")
SOLVED = {
    "shop": (shop(), [1, 0, 2]),
    "roads": (roads(), [0, 1, 2, 3]),
    "open": (roads(start="Port", end="Farm"), [3, 0, 1, 2]),
    "globe": (GLOBE, [0, 1, 2]),
    "one": (sc.tsp(points=[[1, 2]]), [0]),
    "two": (sc.tsp([[0, 1], [2, 0]]), [0, 1]),
    "qap": (qap(), [1, 2, 0]),
    "knapsack": (knapsack(), [1, 0, 1]),
    "empty": (knapsack(), [0, 0, 0]),
    "queens": (sc.queens(4), [1, 3, 0, 2]),
    "bits": (own(sc.Binary(3)), [1, 0, 1]),
    "colours": (own(sc.Integers([2, 3, 3]), ["red", "sea green", "blue"]), [1, 1, 2]),
    "odd": (sc.flowshop([[n, 1] for n in range(len(ODD))], labels=ODD), [*range(len(ODD))][::-1]),
}


@pytest.fixture
def verify(tmp_path, monkeypatch):
    """Run `secateur verify` on a problem from Python, and return its exit status and text."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def command(problem, content, suffix=".csv"):
        file = tmp_path / f"solution{suffix}"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        monkeypatch.setattr(InstanceOptions, "read", lambda _: problem)
        done = CliRunner().invoke(app, ["verify", "instance", str(file)], catch_exceptions=True)
        if isinstance(done.exception, sc.InputError):
            return 2, str(done.exception)
        assert isinstance(done.exception, SystemExit | None), done.exception
        return done.exit_code, done.output

    return command


@pytest.fixture
def text_of(tmp_path):
    def write(name, suffix=".csv"):
        result_of(*SOLVED[name]).write(tmp_path / f"out{suffix}")
        return (tmp_path / f"out{suffix}").read_text(encoding="utf-8-sig")

    return write


def sound_solution(file, problem):
    view = ProblemView.of(problem)
    claim = read_claim(file, view)
    assert verdict_on(problem, view, claim).is_sound
    return claim.solution


@pytest.mark.parametrize("name", SOLVED)
def test_whatever_is_written_or_printed_is_read_back(tmp_path, name):
    problem, solution = SOLVED[name]
    result = result_of(problem, solution)
    suffixes = ["csv", "json"] + ["tour"] * isinstance(problem.space, sc.Tour)
    for suffix in suffixes + ["sln"] * (name == "qap"):
        result.write(tmp_path / f"a.{suffix}")
    (tmp_path / "printed").write_text(str(result), encoding="utf-8")
    (tmp_path / "piped").write_text(result.to_json())
    for file in tmp_path.iterdir():
        assert sound_solution(file, problem) == read_solution(file, problem) == solution, file


@pytest.mark.parametrize("seed", range(20))
def test_any_names_come_back_as_the_same_items(tmp_path, seed):
    draw = random.Random(seed).choices
    letters = "aA0.,;|'\"\\=#? \t\r\n\0\x1a\x85\xa0\u0301\u2028\ufeff\ud800東"
    problem = shop(draw(["".join(draw(letters, k=length)) for length in (1, 2, 4)], k=3))
    for file in (tmp_path / "a.csv", tmp_path / "a.json"):
        result_of(problem, [2, 0, 1]).write(file)
        assert sound_solution(file, problem) == [2, 0, 1]


@pytest.mark.parametrize("name", ["shop", "globe", "qap", "knapsack", "queens", "bits", "odd"])
@pytest.mark.parametrize(("separator", "encoding"), [(";", "cp1252"), ("\t", "utf-16")])
def test_a_table_survives_a_spreadsheet(tmp_path, text_of, name, separator, encoding):
    def shown(cell):
        is_decimal = cell.replace(".", "", 1).isdigit() and "." in cell
        return f"{float(cell):.10g}".replace(".", ",") if is_decimal else cell

    header, *rows = csv.reader(io.StringIO(text_of(name)))
    random.Random(1).shuffle(rows)
    with (tmp_path / "saved.csv").open("w", encoding=encoding, newline="") as file:
        sheet = csv.writer(file, delimiter=separator)
        sheet.writerows([["Plan for Monday"], [], ["Remark", *map(str.upper, header[::-1])]])
        sheet.writerows([*(["", *map(shown, row[::-1])] for row in rows), ["Total", "", "1"]])
    assert sound_solution(tmp_path / "saved.csv", SOLVED[name][0]) == SOLVED[name][1]


def test_a_table_is_found_in_a_workbook(tmp_path, text_of):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"strings_to_numbers": True}) as book:
        book.add_worksheet().write_row(0, 0, ["Budget", 100])
        sheet = book.add_worksheet()
        for number, row in enumerate(csv.reader(io.StringIO(text_of("shop"))), 2):
            sheet.write_row(number, 1, row)
    assert sound_solution(tmp_path / "a.xlsx", shop()) == [1, 0, 2]


def test_a_table_survives_a_wrong_encoding_and_a_wrong_separator(verify, text_of):
    text = "\ufeff" + text_of("shop")
    in_one_column = "".join(f'"{line}"\n' for line in text.splitlines())
    for content in (text.encode("ascii", "replace"), text.encode().decode("cp1252"), in_one_column):
        assert "valid: complete and feasible; 24 stated" in verify(shop(), content)[1]


@pytest.mark.parametrize(
    ("name", "suffix", "old", "new", "status", "reason"),
    [
        ("shop", ".csv", "1.7,1.9", "1.7,1.91", 1, "line 5: the end is 1.9, not 1.91"),
        ("shop", ".csv", "3,Zoë,Paint,3.3,3.3,0,2,1\n", "", 1, '"Zoë on Paint" is missing'),
        ("shop", ".csv", "Door,Paint,1.7,1.9,0.2,0,1", "Door,Saw,,,,0,0", 1, "comes twice"),
        ("shop", ".csv", "2,Door,Paint", "4,Door,Paint", 1, "the position is 2, not 4"),
        ("shop", ".csv", "Door", "Zoë", 1, "names the job 'Zoë', but its job_index 0 is Door"),
        ("shop", ".csv", "1.7,1.9", "1.7,soon", 2, "line 5: 'soon' is not a number"),
        ("shop", ".csv", "1.7,1.9", "1,7,1,9", 2, "line 5: has 10 cells"),
        ("shop", ".json", '"objective": 3.3,', '"objective": 3.2,', 1, "makespan is 3.3, not 3.2"),
        ("shop", ".json", "[1, 0, 2]", "[0, 1, 2]", 1, "its solution and its schedule differ"),
        ("shop", ".json", "[1, 0, 2]", "[1, 0, 3]", 1, "the index is 3, not 0 to 2"),
        ("shop", ".json", '["Oak table",', '["Pine",', 1, "its labels are not those"),
        ("shop", ".json", "}\n  ]", "", 2, "is not valid JSON"),
        ("roads", ".csv", "2.2,3.3", "2.1,3.3", 1, "the leg is 2.2, not 2.1"),
        ("roads", ".csv", "5,Depot,0.4,6.7,0\n", "", 1, "lacks the way back"),
        ("roads", ".csv", "3,Farm", "2,Farm", 1, "position 2 comes twice"),
        ("roads", ".tour", "6.7", "6.6", 1, "the length is 6.7, not 6.6"),
        ("roads", ".tour", "\n3\n4", "\n4\n3", 1, "the leg from Mill to Port is forbidden"),
        ("roads", ".tour", "\n3\n", "\n", 1, "3 is missing"),
        ("open", ".csv", "2.2,3.7,2\n", "2.2,3.7,2\n5,Port,,,\n", 1, "returns to its start"),
        ("qap", ".csv", "29,41", "28,41", 1, "the cost is 29, not 28"),
        ("qap", ".sln", "42", "43", 1, "the cost is 42, not 43"),
        ("qap", ".sln", "2 3 1", "2 3 3", 1, "the number 3 comes twice"),
        ("qap", ".sln", "2 3 1", "3 1 2", 0, "the inverse permutation"),
        (
            "knapsack",
            ".csv",
            "Stove,7,2.2,17.5,3.3,2",
            "Axe",
            1,
            "weigh 6.1, but the capacity is 3.3",
        ),
        ("queens", ".csv", "1,2\n2,4", "1,4\n2,2", 1, "rows 2 and 3 share a diagonal"),
    ],
)
def test_a_changed_file_gets_its_reason(verify, text_of, name, suffix, old, new, status, reason):
    text = text_of(name, suffix)
    assert old in text
    found, said = verify(SOLVED[name][0], text.replace(old, new), suffix)
    assert (found, reason in said) == (status, True), said


@pytest.mark.parametrize(
    ("problem", "content", "status", "text"),
    [
        (shop(), "Oak table\ndoor\nZoë", 0, "makespan   3.3"),
        (shop(), '"Oak table", Door, Zo\\xeb', 0, "makespan   3.3"),
        (shop(), "job\nOak table\nDoor\nZoë", 0, "makespan   3.3"),
        (shop(), "Door Zoë", 1, '"Oak table" is missing'),
        (shop(), "Door Zoë Chair", 1, "'Chair' is not one of the instance's labels"),
        (shop(["a", "a", "b"]), "a a b", 2, "2 items are called 'a'"),
        (shop(), "", 2, "is empty"),
        (shop(), "position,city,city_index\n1,a,0", 2, "lacks the header of this problem's"),
        (roads(), "Farm Port Depot Mill Farm", 0, "length     6.7"),
        (roads(fixed=[(1, 0)]), "Depot Mill Farm Port", 1, "leg from Mill to Depot is missing"),
        (roads(end="Mill"), "Depot Mill Farm Port", 1, "must end at city Mill, not Port"),
        (sc.tsp(points=[[0], [1], [2], [3]], fixed=[(1, 0)]), "1 2 3 4", 0, "length     6"),
        (sc.flowshop([[2**60, 1]]), f'{{"solution": [0], "objective": {2**60}}}', 1, "is 1152"),
    ],
)
def test_a_typed_solution_is_verified(verify, problem, content, status, text):
    found, said = verify(problem, content, ".txt")
    assert (found, text in said) == (status, True), said


def test_a_start_may_have_the_figures_of_other_times(tmp_path):
    result_of(shop(), [2, 0, 1]).write(tmp_path / "a.csv")
    slower = sc.flowshop([[9, 9]] * 3, labels=shop().labels, machines=["Saw", "Paint"])
    assert read_solution(tmp_path / "a.csv", slower) == [2, 0, 1]


def test_published_tours_have_their_published_lengths(data):
    with (data / "optima.csv").open() as file:
        best = {row["instance"]: row["best_known"] for row in csv.DictReader(file)}
    for name in ("att48", "ulysses22", "berlin52", "bays29"):
        problem = sc.read(data / "tsplib" / f"{name}.tsp")
        view = ProblemView.of(problem)
        claim = read_claim(data / "tsplib" / f"{name}.opt.tour", view)
        assert verdict_on(problem, view, claim).total == int(best[name])


@pytest.mark.parametrize(
    ("content", "status", "said"),
    [
        ("item,value\nTent,1\nAxe,0", 0, "profit     10.5"),
        ("item,Take,profit\nTent,yes,10.5\nAxe,no,0\nStove,1,7", 0, "takes 2 of 3 rows"),
        ("item,take\nTent,x\nAxe", 0, "profit     10.5"),
        ("item,value\nTent,10.5\nStove,7", 0, "not checked: value"),
        ("item,take\nTent,2", 2, "take is '2', not 1 or 0"),
        ("item,in bag\nTent,1\nStove,0", 2, "may say which items are taken"),
        ("item,profit,weight\nTent,10.5,1.1\nTotal,99,99", 0, "totals were not checked: line 3"),
        ("item,profit,weight\nTent,10.5,1.1\nSumme,99,99", 0, "totals were not checked: line 3"),
    ],
)
def test_marks_and_totals_in_a_table_of_items_are_never_passed_over(verify, content, status, said):
    found, text = verify(knapsack(), content)
    assert (found, said in text) == (status, True), text


def test_a_wide_header_is_not_paid_for_in_each_row(verify):
    def header(count):
        return "item," + ",".join(f"c{each}" for each in range(count)) + "\n"

    assert verify(knapsack(), header(16_000) + "#\n" * 20_000 + "Tent")[0] == 0
    status, text = verify(knapsack(), header(100_000) + "Tent")
    assert (status, "the limit is 16,384" in text) == (2, True)


def test_a_column_may_be_rounded_but_only_correctly(verify):
    triangle, rows = sc.tsp(points=[[0, 0], [1, 0], [0, 1]]), "city,leg\n1,0\n2,1\n3,{}\n1,{}"
    status, text = verify(triangle, rows.format("1.41", "1"))
    assert (status, "1 figure agrees only as rounded" in text) == (0, True)
    for legs in (("1.42", "1"), ("1", "1"), ("1.4", "1.00")):
        assert verify(triangle, rows.format(*legs))[0] == 1


def test_a_list_may_have_a_heading(verify):
    status, text = verify(shop(), "Auftrag\nDoor\nOak table\nZoë\n")
    assert (status, "line 1 is taken for a heading" in text) == (0, True)
