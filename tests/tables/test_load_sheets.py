"""Tables of items with several limits and pieces: how they are read, shown and verified."""

from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter
from made_results import result_of

import secateur as sc
from secateur.results.report import ProblemView
from secateur.results.verify.files import read_claim
from secateur.results.verify.verdict import verdict_on

VAN = Path(__file__).parents[2] / "examples" / "van.csv"
PLAIN, UNITS = "Item,Value,Weight,Volume", "Item,Value,Load (kg),Volume (m3)"
ROWS = "Tiles,900,800,1|Foam,500,50,6|Sand,700,900,1.5"
LIMITS = [([800, 50, 900], 1000), ([1, 6, 1.5], 7)]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "van.csv").write_text(text.replace("|", "\n"), encoding="utf-8")
        return sc.read(tmp_path / "van.csv", **options)

    return read


@pytest.fixture
def verdict(tmp_path):
    def verdict(problem, text):
        (tmp_path / "load.csv").write_text(text.replace("|", "\n"))
        view = ProblemView.of(problem)
        return verdict_on(problem, view, read_claim(tmp_path / "load.csv", view))

    return verdict


def limits_of(problem):
    return [([*limit.weights], limit.capacity) for limit in problem.report.limits]


@pytest.mark.parametrize(
    ("text", "capacity"),
    [
        (f"{PLAIN}|{ROWS}|Capacity,,1000,7", None),
        (f"{PLAIN}|{ROWS}||Max,-,1000,7", None),
        (f"{PLAIN}|Van limits,,1000,7|{ROWS}", None),
        (f"Capacity,,1000,7||{PLAIN}|{ROWS}", None),
        (f"Max volume,7|Max weight,1000||{PLAIN}|{ROWS}", None),
        (f"{UNITS}|{ROWS}||Capacity (m3),7|Capacity (kg),1000", None),
        (f"{UNITS}|{ROWS}|Payload,1000,,|Volume limit,7,,", None),
        (f"{PLAIN},Weight capacity,Volume capacity|{ROWS.replace('|', ',1000,7|')},,", None),
        (f"{UNITS}|{ROWS}", {"volume": "7", "Load (kg)": 1000}),
        (f"{PLAIN}|{ROWS}|Capacity,1000", {"Volume": 7}),
        (f"{PLAIN}|{ROWS}|Max weight,1000|Volume limit,7", None),
        (f"{PLAIN}|{ROWS}||Max weight,1000", {"Volume": 7}),
        (f"Project,NPV,Year 1,Year 2|{ROWS}|Budget,,1000,7", None),
        (f"Project,NPV,Year 1,Year 2|Budget,,1000,7|{ROWS}", None),
        (f"{PLAIN}|{ROWS}|Capacity,,1000,9", {"Volume": 7}),
        (f"Item,Value,Year 1,Year 2|{ROWS}", {"Year 1": 1000, "Year 2": 7}),
    ],
)
def test_each_limit_finds_its_column(read, text, capacity):
    problem = read(text, capacity=capacity)
    assert limits_of(problem) == LIMITS
    assert (problem.labels, problem.left_out) == (("Tiles", "Foam", "Sand"), ())


def test_a_row_of_limits_may_have_its_name_anywhere_and_a_remark(read):
    problem = read("No,Weight,Volume,Value,Item,Note|1,8,1,9,A,new|2,5,6,4,B,|3,10,7,,Max,by law")
    assert limits_of(problem) == [([8, 5], 10), ([1, 6], 7)]


def test_totals_and_statistics_are_no_limits(read):
    problem = read(f"{PLAIN}|{ROWS}|Total,2100,1750,8.5|Capacity,,1000,7")
    assert (limits_of(problem), [each.name for each in problem.left_out]) == (LIMITS, ["Total"])


def test_an_ignored_column_takes_its_limit_with_it(read):
    assert limits_of(read(f"{PLAIN}|{ROWS}|Capacity,,1000,7", ignore=["Weight"])) == LIMITS[1:]


def test_a_workbook_gives_the_same_load(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "van.xlsx") as book:
        sheet = book.add_worksheet()
        for number, line in enumerate(VAN.read_text().splitlines()):
            cells = [float(c) if c and not c[0].isalpha() else c for c in line.split(",")]
            sheet.write_row(number + 1, 1, cells)
    assert limits_of(sc.read(tmp_path / "van.xlsx")) == limits_of(sc.read(VAN))


@pytest.mark.parametrize("heading", ["Qty", "In stock", "On hand", "Max pieces", "Anzahl"])
def test_a_column_of_stock_counts_pieces_and_says_so(read, heading):
    problem = read(f"Item,Value,Weight,{heading}|A,1,2,3|B,-4,5,0|C,4,3,9", capacity=9)
    assert (problem.report.quantities, problem.space.sizes) == ((3, 0, 9), (4, 1, 4))
    assert "for one piece" in problem.guesses[0]


@pytest.mark.parametrize(
    "header",
    [
        "Product name,Price,Gross weight (kg),Qty",
        "SKU,Value,Unit weight,Qty",
        ",Profit,Weight,Qty",
        "Toy,Revenue,Weight,In stock",
        "Order,Revenue per piece,Weight (kg each),Qty",
    ],
)
def test_goods_and_figures_of_one_piece_need_no_question(read, header):
    problem = read(f"{header}|A,1,2,3|B,4,3,9", capacity=9, problem="knapsack")
    assert problem.report.quantities == (3, 9)


@pytest.mark.parametrize(
    "header",
    [
        "Item,Line value,Weight,Qty",
        "Item,Order value,Unit weight,Qty",
        "Item,Net value,Weight,Qty",
        "Item,Revenue,Weight,Qty",
        "Item,Value,Weight (total),Qty",
        "Item,Value,Ext. weight,Qty",
        "Item,Stock value,Weight,In stock",
        "Shipment,Value,Weight,Pieces",
        "Pallet no.,Value,Weight,Pieces",
        "Customer,Value,Weight,Qty",
        "Sendung,Wert,Gewicht,Anzahl",
    ],
)
def test_what_may_be_the_total_of_a_row_needs_an_answer(read, header):
    text, count = f"{header}|A,1,2,3|B,4,3,9", header.split(",")[-1]
    with pytest.raises(sc.InputError, match=f"all pieces or for one.*{count}=quantity.*--ignore"):
        read(text, capacity=9)
    assert read(text, capacity=9, columns={count: "quantity"}).report.quantities == (3, 9)
    assert read(text, capacity=9, ignore=[count]).report.quantities == ()


@pytest.mark.parametrize("other", ["Order no.", "Unit price", "Weight per piece"])
@pytest.mark.parametrize("is_ignored", [False, True])
def test_another_column_may_show_that_the_figures_are_totals(read, other, is_ignored):
    text = f"Item,Value,Weight,Qty,{other}|A,9,6,3,3|B,8,4,2,4"
    with pytest.raises(sc.InputError, match="all pieces or for one"):
        read(text, capacity=9, ignore=[other] * is_ignored)


@pytest.mark.parametrize(
    ("role", "quantities", "counts"),
    [(None, (3, 4), [1, 1]), ("quantity", (3, 4), [1, 1]), ("weight", (), [3, 4])],
)
def test_the_number_of_pieces_may_be_limited(read, role, quantities, counts):
    text, columns = "Item,Weight,Value,Qty|A,120,300,3|B,50,200,4", role and {"Qty": role}
    problem = read(text, capacity={"Weight": 500, "Qty": 5}, columns=columns)
    assert limits_of(problem) == [([120, 50], 500), (counts, 5)]
    assert problem.report.quantities == quantities


def test_a_name_remarks_only_on_headings_that_say_something(read):
    problem = sc.knapsack(pd.Series([3, 4]), [1, 2], 5, quantities=[2, 3])
    assert problem.name == "knapsack, 2 items in 5 pieces"
    assert read("Item,Value,Hours|A,1,2|B,4,3", capacity=4).name.endswith("the weights are Hours")


@pytest.mark.parametrize(
    ("text", "capacity", "message"),
    [
        (f"{UNITS}|{ROWS}", 1000, r'Volume \(m3\) .* no capacity.*"Volume \(m3\)=LIMIT".*--ignore'),
        (f"{PLAIN}|{ROWS}", {"Volume": 7}, "Weight .* no capacity"),
        (f"{PLAIN}|{ROWS}|Capacity,,,7", None, "Weight .* no capacity"),
        (f"{PLAIN}|{ROWS}", {"Height": 7}, "for Height, but no column"),
        (f"{PLAIN}|{ROWS}|Capacity,,1000,7", 900, "2 limits, so a capacity must name"),
        (f"{PLAIN}|{ROWS}|Capacity,,1000,7|Capacity,,900,7", None, "line 6: .* second capacity"),
        (f"{PLAIN}|{ROWS}|Capacity,,1000,-7", None, "line 5: .* negative"),
        (f"{UNITS}|{ROWS}|Max load (t),1,,|Max volume,7,,", None, "in t, but the weights in kg"),
        (f"Item,Value,Weight,Height|{ROWS}|Max,,1000,7", None, "Height .* for each item"),
        (f"Item,Value,Weight,Qty|{ROWS}", 9, r"line 4 \(Sand\), column Qty: .* whole"),
        (f"Item,Value,Weight,Min qty|{ROWS}", 9, "Min qty=quantity.*--ignore"),
        (f"Item,Value,Total weight,Qty|{ROWS}", 9, "all pieces or for one"),
        ("Item,Value,Units|A,1,2|B,4,3", {"Units": 4}, "Units=quantity.*Units=weight"),
        ("Order,Value,Weight,Qty|A,1,2,3|B,4,3,9|Max,,9,4", None, "Qty=quantity.*Qty=weight"),
        (f"{UNITS}|{ROWS}|Max load (t),1|Max volume,7", None, "in t, but the weights in kg"),
        (f"{PLAIN}|{ROWS}|Max,1000", None, "has 2 fields"),
        ("2 5|9 5|4 1", {"Weight": 5}, "no headings"),
    ],
)
def test_doubt_is_refused(read, text, capacity, message):
    with pytest.raises(sc.InputError, match=message):
        read(text, capacity=capacity)


@pytest.mark.parametrize("suffix", [".csv", ".json"])
@pytest.mark.parametrize("ignore", [[], ["Pieces"], ["Volume"]])
def test_a_saved_load_is_read_back(tmp_path, suffix, ignore):
    problem = sc.read(VAN, ignore=ignore)
    solution = [
        min(count, size - 1) for count, size in zip([4, 0, 2], problem.space.sizes, strict=False)
    ]
    solution += [0] * 8 + [1]
    result_of(problem, solution).write(path := tmp_path / f"load{suffix}")
    view = ProblemView.of(problem)
    claim = read_claim(path, view)
    assert claim.solution == solution
    assert verdict_on(problem, view, claim).is_sound


def test_a_table_has_each_piece_and_the_totals():
    view = ProblemView.of(sc.read(VAN))
    table = view.table([2, 0, 3, *[0] * 9])
    assert view.report.columns[:5] == ("item", "taken", "profit", "weight_kg", "volume_m3")
    assert [*map(float, table.rows[-1])] == [2, 3, 330, 46, 0.34, 1810, 282, 1.78]
    assert view.report.facts(view, table)["load"].endswith("Volume (m3) 1.78 of 7.5")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("item,taken|Sofa,2", "of 1"),
        ("item,taken|Sofa,1|Fridge freezer,3|Double mattress,3|Tumble dryer,4", "comes to 8.21"),
        ("item,pieces,take|Sofa,1,|Microwave,12,13", "13 of"),
    ],
)
def test_verify_names_the_broken_rule(verdict, text, fault):
    (broken,) = verdict(sc.read(VAN), text).broken_rules
    assert fault in broken


def test_verify_needs_the_counts(verdict):
    with pytest.raises(sc.InputError, match="needs one column taken"):
        verdict(sc.read(VAN), "item,profit|Sofa,520")


@pytest.mark.parametrize(("items", "limits"), [(3, 2), (3, 7), (60, 3)])
def test_a_plot_shows_how_full_the_limits_are(items, limits):
    problem = sc.knapsack(
        range(-1, items - 1), [[2] * items] * limits, range(11, 11 + limits), quantities=[3] * items
    )
    figure = result_of(problem, [0, 1, 2, *[0] * (items - 3)]).plot()
    titles = [panel.get_xlabel() for panel in figure.axes]
    assert "weight 1\n6 of 11" in titles
    assert sum(title.startswith("weight") for title in titles) == min(limits, 4)
