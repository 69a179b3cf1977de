"""A user's own problem gets its tables, plot and verification from a subclass of `Report`."""

import csv
import json
import pickle
import xml.etree.ElementTree as ET
from typing import NamedTuple

import numpy as np
import pytest
from made_results import result_of

import secateur as sc
from secateur.results.report import ProblemView
from secateur.results.verify.files import read_claim, read_solution
from secateur.results.verify.verdict import verdict_on
from secateur.toolkit.plots import Drawing, name_rows
from secateur.toolkit.reports import Table

MINUTES = np.array([5, 2, 9])
PATIENTS = ["Ann", "Zoë", "007"]
BEST, WORST = [1, 0, 2], [2, 0, 1]


class Queue(sc.Report):
    """Patients are seen one by one, and the cost is the sum of the times at which they leave."""

    name, measure = "queue", "waiting"
    columns = "position", "patient", "leaves"

    def __init__(self, minutes):
        self.minutes = minutes

    def names(self, labels):
        return {self.columns[1]: labels}

    def table(self, view, solution):
        leaves = self.minutes[list(solution)].cumsum()
        return Table(list(zip(range(1, 4), solution, leaves, strict=True)), leaves.sum())

    def plot(self, view, table):
        def draw(place):
            panel = place.subplots()
            panel.barh(range(len(table.rows)), self.column(table, "leaves"))
            name_rows(panel, [view.labels[each] for each in self.column(table, "patient")])

        return Drawing(2.0, draw)


class Clinic(NamedTuple):
    minutes: np.ndarray


def waiting(data, order):
    clock = total = 0
    for patient in order:
        clock += data.minutes[patient]
        total += clock
    return total


def clinic(columns=None):
    kind = Queue if columns is None else type("Headed", (Queue,), {"columns": columns})
    space, data = sc.Permutation(3), Clinic(MINUTES)
    return sc.Problem(space, data=data, cost=waiting, labels=PATIENTS, report=kind(MINUTES))


def rows_of(file):
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.reader(lines))


def verified(file, problem):
    view = ProblemView.of(problem)
    claim = read_claim(file, view)
    return claim.solution, verdict_on(problem, view, claim)


@pytest.fixture(params=[".csv", ".json"])
def file(request, tmp_path):
    return tmp_path / f"queue{request.param}"


@pytest.fixture(
    params=[
        None,
        ("Position", "Patient name", "Leaves-at"),
        ("position", "patient", 'leaves, in % of "100" <min>'),
    ],
    ids=["plain", "capitals", "punctuation"],
)
def problem(request):
    return clinic(request.param)


def test_a_solved_problem_keeps_its_report_through_pickling(tmp_path):
    result = sc.solve(clinic(), method="tabu", iterations=20, device="cpu", threads=1, seed=1)
    copy = pickle.loads(pickle.dumps(result))
    assert (copy, copy.objective) == (result, 25)
    copy.write(tmp_path / "queue.csv")
    assert rows_of(tmp_path / "queue.csv") == [
        ["position", "patient", "leaves", "patient_index"],
        ["1", "Zoë", "2", "1"],
        ["2", "Ann", "7", "0"],
        ["3", "'007", "16", "2"],
    ]


def test_json_has_the_table_under_the_name_of_the_report(tmp_path, problem):
    result_of(problem, BEST).write(tmp_path / "queue.json")
    fields = json.loads((tmp_path / "queue.json").read_text(encoding="utf-8"))
    columns = problem.report.columns
    header = *columns, f"{columns[1]}_index"
    rows = (1, "Zoë", 2, 1), (2, "Ann", 7, 0), (3, "007", 16, 2)
    assert fields["queue"] == [dict(zip(header, row, strict=True)) for row in rows]
    assert fields["objective"] == 25


def test_a_second_write_replaces_the_first(file, problem):
    fresh = file.with_stem("fresh")
    result_of(problem, WORST).write(file)
    for each in (file, fresh):
        result_of(problem, BEST).write(each)
    assert file.read_bytes() == fresh.read_bytes()


def test_the_plot_shows_the_drawing_above_the_history(tmp_path):
    figure = result_of(clinic(), BEST).plot(tmp_path / "queue.svg")
    bars, history = figure.axes
    assert [bar.get_width() for bar in bars.patches] == [2, 7, 16]
    assert history.get_ylabel() == "Waiting"
    texts = {text.strip() for text in ET.parse(tmp_path / "queue.svg").getroot().itertext()}
    assert {"Waiting 25, not proved optimal", *PATIENTS} <= texts


def test_a_notebook_shows_the_table(problem):
    page = result_of(problem, BEST)._repr_html_()
    table = ET.fromstring(page).findall("table")[-1]
    assert [[cell.text for cell in row] for row in table.iter("tr")] == [
        list(problem.report.columns),
        ["1", "Zoë", "2"],
        ["2", "Ann", "7"],
        ["3", "007", "16"],
    ]


def test_the_default_read_recovers_the_solution(file, problem):
    result_of(problem, BEST).write(file)
    solution, verdict = verified(file, problem)
    assert solution == read_solution(file, problem) == BEST
    assert (verdict.is_sound, verdict.total, verdict.notes) == (True, 25, [])
    assert verdict.checked == 6 + (file.suffix == ".json")


def test_the_default_read_sorts_the_rows_by_position(tmp_path, problem):
    file = tmp_path / "queue.csv"
    result_of(problem, BEST).write(file)
    header, *lines = file.read_text(encoding="utf-8").splitlines()
    file.write_text("\n".join([header, *lines[::-1], header[1:]]), encoding="utf-8")
    solution, verdict = verified(file, problem)
    assert (solution, verdict.is_sound) == (BEST, True)


def test_the_default_read_catches_a_wrong_figure(file, problem):
    result_of(problem, BEST).write(file)
    before, _, after = file.read_text(encoding="utf-8").rpartition("16")
    file.write_text(f"{before}15{after}", encoding="utf-8")
    solution, verdict = verified(file, problem)
    assert (solution, verdict.is_sound) == (BEST, False)
    (fault,) = verdict.misstatements
    assert fault.endswith(f"the {problem.report.columns[2]} is 16, not 15")


class Noted(Queue):
    columns = "position", "patient", "note"

    def table(self, view, solution):
        return Table([(at, patient, '=<b>"late"') for at, patient in enumerate(solution, 1)])


def test_a_cell_of_text_stays_text(tmp_path):
    problem = sc.Problem(
        sc.Permutation(3), data=Clinic(MINUTES), cost=waiting, report=Noted(MINUTES)
    )
    result, view = result_of(problem, BEST), ProblemView.of(problem)
    for name in ("queue.csv", "queue.json"):
        result.write(tmp_path / name)
        assert verdict_on(problem, view, read_claim(tmp_path / name, view)).is_sound
    assert json.loads((tmp_path / "queue.json").read_text())["queue"][0]["note"] == '=<b>"late"'
    assert "'=<b>" in (tmp_path / "queue.csv").read_text()
    assert "<b>" not in result._repr_html_()


def test_a_sheet_with_a_column_of_indices_is_not_taken_for_ours(tmp_path):
    (path := tmp_path / "prices.csv").write_bytes("\ufeffyear,price,price_index\r\n".encode())
    problem = sc.Problem(sc.Permutation(3), data=Clinic(MINUTES), cost=waiting)
    with pytest.raises(sc.InputError, match="not secateur's"):
        result_of(problem, BEST).write(path)


def test_json_is_read_back_even_if_the_report_cannot_read_its_table(tmp_path):
    space = sc.Integers([3] * 3)
    problem = sc.Problem(space, data=Clinic(MINUTES), cost=waiting, report=Queue(MINUTES))
    result_of(problem, [1, 1, 0]).write(tmp_path / "queue.json")
    assert read_solution(tmp_path / "queue.json", problem) == [1, 1, 0]


def test_a_report_that_contradicts_the_cost_is_named_in_a_warning(tmp_path):
    report = Queue(2 * MINUTES)
    problem = sc.Problem(sc.Permutation(3), data=Clinic(MINUTES), cost=waiting, report=report)
    with pytest.warns(RuntimeWarning, match="its total is 50, not 25"):
        result_of(problem, BEST).write(tmp_path / "queue.csv")
