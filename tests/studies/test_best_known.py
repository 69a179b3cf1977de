"""The names of a study's instances, and users' tables of their best known values."""

import functools

import pytest
from made_results import knapsack, shop
from xlsxwriter import Workbook

import secateur as sc
from secateur.studies.best_known import best_known_of
from secateur.studies.names import instance_names


@pytest.fixture
def look_up(tmp_path):
    def look_up(content, *names, problem=shop):
        (tmp_path / "best.csv").write_text(content)
        return best_known_of(tmp_path / "best.csv", dict.fromkeys(names, problem()))

    return look_up


def test_instances_are_called_after_their_files_where_that_tells_them_apart():
    texts = ["data/a280.tsp", "x/b.csv", "y/b.csv", "all.txt:3", "queens:8"]
    assert instance_names(texts) == ["a280", "x/b.csv", "y/b.csv", "all:3", "queens:8"]


@pytest.mark.parametrize(
    "content",
    [
        "a,1278\nb,1.5\n",
        "Best values;;\n\nName;Size;Best known (2020)\nA;3;1.278\nb;4;1,5\nc;5;-\n",
        'instance,optimum\na.txt,"1,278*"\nb.txt,1.5\n\nSource: our own runs\n',
        "file,instance,size,best_known\nx/a.tsp,a,3,1278\n\nx/b.tsp,b,3,1.5\nc,c,1,open\n",
        "Name;n;LB;UB;Optimal\na;20;1270;1278;0\nb;20;1,5;1,5;1.0\nd;20;7;7;1\n",
        "Instanz\tBestwert\tQuelle\na\t1 278\tBuch\nb\t1,5\tBuch\n",
    ],
)
def test_tables_are_read_as_people_save_them(look_up, content):
    assert look_up(content, "a", "b", "c") == {"a": 1278, "b": 1.5}


def test_a_mark_in_a_whole_objective_is_for_thousands_and_no_digit_is_lost(look_up):
    whole = functools.partial(sc.flowshop, [[1, 2], [3, 4], [5, 6]])
    assert look_up("a;1.278\nb;5.000\n", "a", "b", problem=whole) == {"a": 1278, "b": 5000}
    assert look_up(f"a,{2**62 + 1}\n", "a") == {"a": 2**62 + 1}


def test_the_best_known_maximum_is_the_lower_bound(look_up):
    assert look_up("name,lower bound,upper bound\na,7,9\n", "a", problem=knapsack) == {"a": 7}


def test_instances_are_found_under_the_names_of_published_tables(look_up):
    names = {
        "ta011": "Ta11",
        "VFR10_5_1_Gap": "VFR10_5_1",
        "flowshop1:reC05": "reC05",
        "set:7": "set_7",
        "n20w20.001": "dumas\\n20w20.001.txt",
        "n20w20.01": "n20w20.01",
        "x/b.csv": "data/x/b.csv",
        "y/b.csv": "data/y/b.csv",
    }
    content = "".join(f"{listed},{value}\n" for value, listed in enumerate(names.values()))
    assert look_up(content, "z/b.csv", *names) == {name: at for at, name in enumerate(names)}


def test_a_workbook_may_have_a_sheet_for_each_set(tmp_path):
    book = Workbook(file := tmp_path / "best.xlsx")
    for title, rows in {
        "notes": [("made in", 2020), ("by", "us")],
        "small": [("Instance", "BKS"), ("a", 12)],
        "large": [("Instance", "Jobs", "Best"), ("b", 500, 26040.0)],
    }.items():
        sheet = book.add_worksheet(title)
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    book.close()
    problems = dict.fromkeys("ab", shop())
    assert best_known_of(file, problems) == {"a": 12, "b": 26040}
    assert best_known_of(f"{file}:large", problems) == {"b": 26040}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("instance,best\nb,5\nc,6\na,about 7\n", r"line 4 \(a\), column best: 'about 7' is not a"),
        ("instance,best\nb,5\na,1,278\n", r"line 3 \(a\): has 3 fields"),
        ("a;5,000\n", "may have a thousands mark or decimals"),
        ("a,1\na,2\n", "line 2: a has several values, 1 and 2"),
        ("a,3,2\n", "the columns 2 and 3 could each hold"),
        ("name,jobs,LB\na,20,1278\n", "no column seems to hold"),
        ("b,1\n", "has no value for a"),
        ("c,1\n", "one name fits both x/c.csv and y/c.csv"),
        ("", "is empty"),
    ],
)
def test_a_doubtful_table_is_refused(look_up, content, words):
    with pytest.raises(sc.InputError, match=words):
        look_up(content, "a", *["x/c.csv", "y/c.csv"] * ("fits" in words))
