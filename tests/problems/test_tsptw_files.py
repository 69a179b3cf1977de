"""The files of tours with time windows: instances, timetables and plots."""

import numpy as np
import pytest
from made_results import result_of

import secateur as sc
from secateur.results.report import ProblemView
from secateur.results.verify.files import read_claim
from secateur.results.verify.verdict import verdict_on

MATRIX = "4\n10 4 6 5\n4 10 3 7\n6 3 10 2.5\n5 7 2.5 10\n"
FILE = MATRIX + "0 40\n10 20\n0 8\n9 30\n"
TOUR = [0, 2, 3, 1]


def verdict(problem, path):
    view = ProblemView.of(problem)
    return verdict_on(problem, view, read_claim(path, view))


@pytest.mark.parametrize(
    "content",
    [
        FILE,
        FILE + "# Sum of service times: 40\n",
        "# By hand\n" + FILE.replace("\n", "   \r\n\r\n"),
        FILE.replace(" ", ","),
        FILE.replace(" ", ";").replace(".", ","),
        FILE.replace("4 6", "4\n6"),
    ],
)
def test_a_file_is_recognised(read, content):
    assert read(content).evaluate(TOUR) == 19.5
    assert read(content, objective="makespan").evaluate(TOUR) == 20


def test_decimals_are_exact(read):
    assert read("3\n0 0.1 9\n9 0 0.2\n0 9 0\n0 0.3\n0 0.1\n0.3 0.3\n").evaluate([0, 1, 2]) == 0.3


def test_two_places_are_a_qap_unless_the_user_says_otherwise(read):
    content = "2\n0 1\n1 0\n0 9\n3 5\n"
    assert "QAP" in read(content).name
    assert read(content, problem="tsptw").evaluate([0, 1]) == 2
    assert read(content, objective="makespan").evaluate([0, 1]) == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FILE.replace("10 20", "10"), "line 7: .* 4 places are 24 numbers, but the file has 23"),
        (FILE.replace("4 10 3 7", "4 10 3"), "line 3: .* the file has 23"),
        (FILE.removesuffix("9 30\n"), "line 8: .* the file has 22"),
        (FILE.replace("0 8", "0 8x"), "line 8: .*8x"),
        (FILE.replace("0 8", "0 -8"), "line 8: '-8' is negative"),
        (FILE.replace("0 8", "8 0"), "place 2 closes at 0, before it opens at 8"),
        (MATRIX + "0 1 2 3\n1 0 2 3\n", "size 4 needs 32 numbers"),  # a QAP that is cut off
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(sc.InputError, match=message):
        read(content)


def test_the_timetable_has_each_stop_and_the_return(read, tmp_path):
    result_of(read(FILE), TOUR).write(tmp_path / "tour.csv")
    assert (tmp_path / "tour.csv").read_text("utf-8-sig").splitlines() == [
        "position,place,leg,distance,arrival,wait,start,opens,closes,place_index",
        "1,0,0,0,0,0,0,0,40,0",
        "2,2,6,6,6,0,6,0,8,2",
        "3,3,2.5,8.5,8.5,0.5,9,9,30,3",
        "4,1,7,15.5,16,0,16,10,20,1",
        "5,0,4,19.5,20,0,20,0,40,0",
    ]


@pytest.mark.parametrize("suffix", [".csv", ".json"])
@pytest.mark.parametrize(("objective", "total"), [("distance", 19.5), ("makespan", 20)])
def test_a_written_timetable_is_verified(read, tmp_path, objective, total, suffix):
    problem, path = read(FILE, objective=objective), tmp_path / f"tour{suffix}"
    result_of(problem, TOUR).write(path)
    found = verdict(problem, path)
    assert (found.is_sound, found.measure, found.total) == (True, objective, total)


def test_the_timetable_of_the_depot_alone_is_verified(read, tmp_path):
    problem = read("1\n7\n0 9\n")
    result_of(problem, [0]).write(tmp_path / "tour.csv")
    assert verdict(problem, tmp_path / "tour.csv").is_sound


@pytest.mark.parametrize(
    ("content", "order", "faults"),
    [
        (FILE, "0 1 2 3", ["place 2 is reached at 13, but closes at 8"]),
        (FILE.replace("40", "19"), "0 2 3 1", ["the depot 0 is reached at 20, but closes at 19"]),
        (FILE, "2 3 1 0", ["the tour must start at 0, not 2"]),
        (FILE, "0 2 2 1", ["place 2 comes twice", "place 3 is missing"]),
    ],
)
def test_verify_names_the_stop_at_fault(read, tmp_path, content, order, faults):
    (tmp_path / "tour.txt").write_text(order)
    assert verdict(read(content), tmp_path / "tour.txt").broken_rules == faults


@pytest.mark.parametrize("content", ["0 2 3 1", "0 2 3 1 0", "2 3 1", "place\n0\n2\n3\n1\n0\n"])
def test_a_list_may_leave_out_the_depot_or_have_it_at_both_ends(read, read_start, content):
    assert read_start(content, read(FILE)) == TOUR


def test_the_plot_names_the_objective_and_shows_waits(read, tmp_path):
    result_of(read(FILE, objective="makespan"), TOUR).plot(tmp_path / "tour.svg")
    drawn = (tmp_path / "tour.svg").read_text()
    assert all(text in drawn for text in ("Makespan 20", "Window", "Wait"))


def test_a_file_from_savetxt_has_the_decimals_that_were_meant(tmp_path):
    travel = np.array([[0, 16.6, 7.1], [16.6, 0, 9.3], [7.1, 9.3, 0]])
    with (tmp_path / "saved.txt").open("w") as file:
        file.write("3\n")
        np.savetxt(file, travel)
        np.savetxt(file, [[0, 99.9]] * 3)
    problem = sc.read(tmp_path / "saved.txt")
    assert (problem.decimals, problem.evaluate([0, 1, 2])) == (1, 33.0)
