"""Solutions are written to files and printed, and compared with tables that are spelt out."""

import csv
import dataclasses
import io
import json
import os
import pickle
import signal
import sys
from decimal import Decimal

import numpy as np
import oracles
import pytest
from cli.test_cli import run, start
from made_results import knapsack, own, qap, result_of, roads, shop

import secateur as sc
from secateur.cli.delivery import Delivery
from secateur.problems.tsp.metrics import ALL_METRICS, distance_table
from secateur.problems.tsp.plain_distances import BETWEEN
from secateur.results.names import as_text


@pytest.fixture
def written(tmp_path):
    def write(problem, solution, suffix=".csv"):
        result_of(problem, solution).write(tmp_path / f"out{suffix}")
        return (tmp_path / f"out{suffix}").read_text(encoding="utf-8-sig")

    return write


@pytest.mark.parametrize(
    ("problem", "solution", "lines"),
    [
        (
            shop(),
            [1, 0, 2],
            "position,job,machine,start,end,duration,job_index,machine_index|"
            "1,Oak table,Saw,0,0.2,0.2,1,0|1,Oak table,Paint,0.2,1.7,1.5,1,1|"
            "2,Door,Saw,0.2,0.3,0.1,0,0|2,Door,Paint,1.7,1.9,0.2,0,1|"
            "3,Zoë,Saw,0.3,3.3,3,2,0|3,Zoë,Paint,3.3,3.3,0,2,1",
        ),
        (
            roads(),
            [0, 1, 2, 3],
            "position,city,leg,total,city_index|"
            "1,Depot,0,0,0|2,Mill,1.1,1.1,1|3,Farm,2.2,3.3,2|4,Port,3,6.3,3|5,Depot,0.4,6.7,0",
        ),
        (
            roads(open=True),
            [3, 0, 1, 2],
            "position,city,leg,total,city_index|"
            "1,Port,0,0,3|2,Depot,0.4,0.4,0|3,Mill,1.1,1.5,1|4,Farm,2.2,3.7,2",
        ),
        (
            qap(),
            [1, 2, 0],
            "facility,location,cost,total,facility_index,location_index|"
            "Cut,E,12,12,0,1|Weld,S,29,41,1,2|Pack,N,1,42,2,0",
        ),
        (
            knapsack(),
            [1, 0, 1],
            "item,profit,weight,total_profit,total_weight,item_index|"
            "Tent,10.5,1.1,10.5,1.1,0|Stove,7,2.2,17.5,3.3,2",
        ),
        (sc.queens(4), [1, 3, 0, 2], "row,column|1,2|2,4|3,1|4,3"),
        (own(sc.Permutation(2), ["a", "b"]), [1, 0], "position,item,item_index|1,b,1|2,a,0"),
        (own(sc.Binary(2), ["a", "b"]), [0, 1], "item,value,item_index|a,0,0|b,1,1"),
        (own(sc.Integers([2, 3])), [1, 2], "position,item,item_index|1,1,1|2,2,2"),
    ],
)
def test_each_kind_of_solution_has_its_table(written, problem, solution, lines):
    assert written(problem, solution).splitlines() == lines.split("|")


def test_tours_and_permutations_are_written_as_their_libraries_do(written):
    assert written(roads(), [0, 1, 2, 3], ".tour").split("\n")[1:] == [
        *("COMMENT : Length = 6.7", "TYPE : TOUR", "DIMENSION : 4", "TOUR_SECTION"),
        *("1", "2", "3", "4", "-1", "EOF", ""),
    ]
    numbered = sc.tsp(1 - np.eye(3), labels=[30, 10, 20])
    assert "\n30\n10\n20\n-1" in written(numbered, [0, 1, 2], ".TOUR")
    assert written(qap(), [1, 2, 0], ".sln") == "3 42\n2 3 1\n"


def test_json_adds_the_table_and_keeps_more_digits_than_a_float(written):
    problem = sc.flowshop([[Decimal("1234567890123456.78"), Decimal("0.01")]], labels=["=1+1"])
    fields = json.loads(written(problem, [0], ".json"), parse_float=Decimal)
    assert fields["objective"] == fields["schedule"][1]["end"] == Decimal("1234567890123456.79")
    assert fields["schedule"][0]["job"] == "=1+1"
    assert [*fields] == [*json.loads(result_of(problem, [0]).to_json()), "schedule"]


@pytest.mark.parametrize("metric", ALL_METRICS)
def test_the_two_implementations_of_each_metric_agree(metric):
    shape = 30, ALL_METRICS[metric].dimensions or 3
    points = np.random.default_rng(1).integers(-356, 357, shape) / 4
    points[1], points[2] = points[0] + 1e-5, -points[0]
    plain = [[BETWEEN[metric](a, b) * (a != b) for b in points.tolist()] for a in points.tolist()]
    np.testing.assert_allclose(plain, distance_table(metric, points), rtol=1e-12)


def test_names_that_a_spreadsheet_would_change_are_marked_as_text(tmp_path):
    risky = "=1+1 +a -b @c 007 1-2 1/2 1e5 12:30 5% $5 (5) 1.50 TRUE Mar-1 SEPT2 #N/A 'x"
    for name in [*risky.split(), "\tx", " =x", "2 pm", "1 Okt", "123456789012", "\uff1d1"]:
        assert as_text(name) == f"'{name}"
    for name in ["Door", "A1", "E5", "12", "Market 1", "May", "a-b", "3rd", "東京"]:
        assert as_text(name) == name
    result_of(shop(), [0, 1, 2]).write(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfposition,")


@pytest.mark.parametrize("changes", [{"cost": lambda data, x, scratch: 7}, {"space": sc.Tour(3)}])
def test_a_changed_problem_gets_a_plain_listing(written, changes):
    assert written(dataclasses.replace(shop(), **changes), [0, 1, 2]).startswith("position,item,")


@pytest.mark.parametrize(
    ("output", "plot", "message"),
    [
        ("a.xlsx", None, "must end in .csv or .json"),
        ("a.tour", None, "a .tour is for a TSP"),
        ("a.sln", None, "a .sln is for a QAP"),
        ("none/a.csv", None, "there is no folder"),
        ("folder.csv", None, "it is a folder"),
        ("link.csv", None, "is the instance, which --output would overwrite"),
        ("./state.json", None, "is the checkpoint"),
        ("", None, "--output needs the name of a file"),
        (None, "a.pdf", "must end in .png or .svg"),
        (None, "none/a.png", "there is no folder"),
    ],
)
def test_a_bad_destination_is_refused_beforehand(tmp_path, monkeypatch, output, plot, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "jobs.csv").touch()
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "link.csv").symlink_to("jobs.csv")
    with pytest.raises(sc.InputError, match=message):
        Delivery(False, output, plot).check(shop(), ["jobs.csv"], "state.json")
    assert len(os.listdir()) == 3


def test_a_failed_write_loses_neither_the_result_nor_the_older_file(tmp_path, monkeypatch, capsys):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    file = tmp_path / "a.csv"
    result_of(shop(), [2, 1, 0]).write(file)
    older = file.read_bytes()
    file.chmod(0o640)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert not Delivery(False, str(file), None).deliver(result_of(shop(), [0, 1, 2]), print)
    printed, said = capsys.readouterr()
    assert "objective  3.3" in printed
    assert "a.csv: cannot be written: No space left" in said
    assert (file.read_bytes(), os.listdir(tmp_path)) == (older, ["a.csv"])
    result_of(shop(), [0, 1, 2]).write(file)
    assert file.stat().st_mode & 0o777 == 0o640


def test_without_a_solution_nothing_is_written(tmp_path, capsys):
    result = result_of(shop(), None)
    assert Delivery(True, str(tmp_path / "a.csv"), None).deliver(result, print)
    assert "there is no solution" in capsys.readouterr().err
    with pytest.raises(sc.InputError, match="has no solution"):
        result.write(tmp_path / "a.csv")
    assert not os.listdir(tmp_path)


def test_an_interrupted_search_writes_a_schedule_that_verifies(tmp_path):
    file = tmp_path / "a.csv"
    with start("ta023", "--threads", "1", "--output", file) as process:
        next(line for line in process.stderr if " best " in line)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate()[0])
    rows = list(csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()))
    times, order = sc.read("ta023").data.times, result["solution"]
    ends = [oracles.finish_times(times, order[:count], [0] * 20) for count in range(1, 21)]
    assert [int(row["end"]) for row in rows] == [end for each in ends for end in each]
    done = run("verify", "ta023", file)
    assert (process.returncode, done.returncode) == (130, 0)
    assert f"makespan   {result['objective']}\nnote       optimality is not checked" in done.stdout


def test_the_command_does_not_overwrite_its_instance(tmp_path):
    (tmp_path / "a.csv").write_text("job,Saw,Paint\nDoor,1,2\n")
    done = run("solve", tmp_path / "a.csv", "--output", tmp_path / "a.csv")
    assert (done.returncode, done.stdout) == (2, "")
    assert "is the instance" in done.stderr


def test_a_result_is_pickled_and_compared_without_its_functions(tmp_path):
    result = result_of(own(sc.Permutation(2), [np.int64(7), "b"]), [1, 0])
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result == dataclasses.replace(result, _view=None)
    copy.write(tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_text())["listing"][1]["item"] == 7


def test_printed_names_are_unambiguous_in_any_encoding(monkeypatch):
    result = result_of(shop(['a "b"', "\x1b[0m", "東京"]), [0, 1, 2])
    assert 'solution   "a \\"b\\"" "\\x1b[0m" 東京\n' in str(result)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert "\\u6771\\u4eac\n" in str(result)


def test_a_long_solution_is_abridged_wherever_it_is_shown():
    result = result_of(own(sc.Permutation(5000)), list(range(5000)))
    assert "... 4997 4998 4999\n           (abridged: --output FILE" in str(result)
    assert max(len(str(result)), len(repr(result))) < 400
    assert "4,985 more rows" in result._repr_html_()


def test_a_notebook_gets_names_as_text():
    page = result_of(shop(["<b>&", "$x$", "c"]), [0, 1, 2], problem="<i>")._repr_html_()
    assert "&lt;b&gt;&amp;" in page
    assert not any(raw in page for raw in ("<b>", "<i>", "$x$"))
    assert "<thead>" not in result_of(shop(), None)._repr_html_()
