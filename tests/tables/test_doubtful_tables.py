"""A table that could mean two things is refused, and similar plain ones are read."""

import pytest

import secateur as sc

SHOP = "Job,Cut,Sand\nShelf,5,1\nChair,7,3\nBench,2,9\n"
ITEMS = "name;weight (kg);value\nA;1.200,5;4\nB;300;7\n"
FLOW = {"problem": "flowshop"}
LONG = "Job,Cut,Sand\n" + "a,2.5,1.5\n" * 299


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "table.csv").write_text(content.replace("|", "\n"), encoding="utf-8")
        return sc.read(tmp_path / "table.csv", **options)

    return read


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("Door key,4,2,7|Hinge,1,2,3|Lock,3,4,5", FLOW, "line 1: .*header or data"),
        ("Product type,101,102,103|A,4,2,7|B,3,4,5", FLOW, "line 1: .*name the machines"),
        (ITEMS, {"capacity": "1.500"}, "write 1500 or"),
        (ITEMS + "Capacity (t);0,35", {}, "line 4: .*one unit"),
        *(
            (f"Job,M1,M2,M3|A,{cell},2,3|B,{cell},5,1", {}, "line 2 .*like a machine")
            for cell in ("01. Mai", "2026-05-01", "½", "1h30x", "~3")
        ),
        ("Job,Cut,Sand,Pack|A,1,x,3|B,4,y,1", {}, "line 2 .*lies between"),
        ("Job,Cut,Sand,Pack|A,1,2,~3|B,4,2,~1", {}, "line 2 .*has digits"),
        ("Job,Pick,Place|A,1,2|B,4,2", {}, "line 1: .*times or ids"),
        ("name,weight,value|Basic,1,2|Minimum,2,3|Average,4,4", {}, "line 3 .*statistic"),
        ("name,lat,lon|A,1,2|Median,9,9|B,3,4|C,5,5", {}, "line 3 .*statistic"),
        *(
            (f"Job,Cut,{name}|A,1,20|B,4,5", {}, "holds quantities")
            for name in ("Qty ordered", "Amount", "Units", "Stückzahl")
        ),
        ("Job,M1,M2,,Job,M1,M2|A,1,2,,C,5,6|B,3,4,,D,7,9", {}, "line 1: a second table"),
        (SHOP + "|Shift length,480,480", {}, "line 6 .*limit"),
        (SHOP + "|Last week,48,40", {}, "line 6 .*footnote"),
        ("Auftrag;Länge;Breite;Sägen;Fräsen|A;80;40;3;4|B;60;30;2;5", {}, "give --problem"),
        ("name,lat,NS,lon,EW|A,10,N,5,E|B,10,S,5,E", {}, "line 3.*hemisphere"),
        ("name,lat (rad),lon (rad)|A,1,1|B,0.5,1", {}, "line 1: .*not in degrees"),
        pytest.param(LONG + "Total,750,450", {}, "line 301 .*sums", id="lost row"),
        (SHOP + "Line total,14,9", {}, "line 5 .*sums"),
        ("Job,M1,M2,Total|A,1,2,9|B,3,4,7", {}, "line 2 .*not the sum"),
        ("Job,Cut,Total clean,Pack|A,1,2,9|B,3,5,7", {}, "line 2 .*rename the column"),
        (",A,B,C|A,0,1,2|B,3,0,4|C,5,6,0|Total,8,7,9", {}, "line 5 .*sum up"),
        ("Machine,A,B|Cut,3,5|Setup,20,30", {}, "line 3 .*no machine"),
        ("Machine,A,B|Cut (min),3,5|Weld (days),2,3", {}, "is in days"),
        ("Machine,Price list,Flyer|Cut,3,5|Weld,2,3", {}, "line 1: .*may be a job"),
        ("Job,A,B,C|M1,3,5,2|M2,4,2,3", {}, "give --rows"),
    ],
)
def test_doubt_is_refused(read, content, options, message):
    with pytest.raises(sc.InputError, match=rf"table\.csv.*{message}"):
        read(content, **options)


@pytest.mark.parametrize(
    ("content", "options", "remark", "is_guess"),
    [
        (SHOP, {}, "through Cut and Sand", False),
        ("A,4,2,7|B,1,2,3", FLOW, "there is no header", True),
        ("Job,101,102|A,4,2|B,1,3", {}, "is taken for the header", True),
        (ITEMS + "Capacity (kg);1.500", {}, "capacity 1500", False),
        ("Job,Cut,Print label|A,4,2|B,1,3", {}, "through Cut and Print label", False),
        ("Ort;Breite;Länge|A;48;11|B;52;13", {}, "great circles in km", False),
    ],
)
def test_the_name_tells_how_the_table_was_read(read, content, options, remark, is_guess):
    problem = read(content, **options)
    assert problem.name.endswith(remark)
    assert bool(problem.guesses) == is_guess


def test_names_that_differ_are_preferred(read):
    assert read("Order no,Customer,Cut|4711,Miller,3|4712,Miller,5").labels == (4711, 4712)


def test_items_that_the_caller_names_are_kept():
    pd = pytest.importorskip("pandas")
    names = ("Basic", "Minimum", "Average", "Maximum")
    values, weights = pd.Series([1, 2, 3, 9]), pd.Series([2, 3, 4, 5])
    assert sc.knapsack(values, weights, 5, labels=names).labels == names


@pytest.mark.parametrize(
    "content",
    [
        *(f"{title}|{SHOP}" for title in ("Plan for Monday, March 3, 2026", "Plan,Week,Van")),
        *(f"{SHOP}{name},4.67,4.33" for name in ("Average time", "Mean time", "Ø")),
        SHOP + "All jobs,14,13",
        SHOP + "|Times in hours, without setup",
    ],
)
def test_wide_titles_named_statistics_and_footnotes_are_no_jobs(read, content):
    problem = read(content)
    assert problem.labels == ("Shelf", "Chair", "Bench")
    assert problem.data.times.tolist() == [[5, 1], [7, 3], [2, 9]]


@pytest.mark.parametrize("title", ["Route,Monday,Van 2", "Driver:,Anna,Van:,2|"])
def test_a_wide_title_above_places(read, title):
    assert read(f"{title}|Name,Lat,Lon|A,50.5,4.5|B,51,3|C,52,5").labels == ("A", "B", "C")


@pytest.mark.parametrize(
    "content", [SHOP + "All,4.67,4.33", SHOP.replace("\n", "|All jobs,14,13|", 1)]
)
def test_a_row_for_all_is_never_a_job(read, content):
    with pytest.raises(sc.InputError, match="named as a total"):
        read(content)
