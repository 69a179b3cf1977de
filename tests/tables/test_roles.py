"""Every column of numbers has a role, given or evident. The cases are model-labelled."""

import io
import json
import re
import shlex

import pytest

import secateur as sc
from secateur.cli import instance
from secateur.cli.instance import InstanceOptions
from secateur.results.saved_runs import read_run

SHOP = "Order,Cut,Weld,{}|Gate,3,5,20|Rail,6,2,45|Shelf,2,4,31"
PLAIN = "Order,Cut,Weld|Gate,3,5|Rail,6,2|Shelf,2,4"
STOPS = "Stop,x,y,{}|A,0,0,20|B,3,4,45|C,9,1,31"
ITEMS = "Item,Value,Weight,{}|A,4,2,20|B,3,4,45|C,9,1,31|Capacity,5"
FLOW = {"problem": "flowshop"}


@pytest.fixture
def save(tmp_path):
    def save(content):
        (tmp_path / "table.csv").write_text(content.replace("|", "\n"), encoding="utf-8")
        return str(tmp_path / "table.csv")

    return save


@pytest.fixture
def read(save):
    return lambda content, **options: sc.read(save(content), **options)


def names(problem):
    return [each.name for each in problem.left_out]


@pytest.mark.parametrize(
    "heading",
    [
        "Deburring",
        "Final inspection",
        "Oven 2",
        "Line G",
        "Paint line",
        "Bake 200°C (min)",
        "Oven 180°C",
        "100% inspection",
        "Weld 90°",
        "Corte a longitud",
        "Pressure test",
        "End milling",
        "Ablängen",
        "Processing time",
        "Bearbeitungszeit",
        "Bohrmaschine",
        "Time on M3",
        "Cure time",
        "Op 30",
        "M3",
        "Fräsen",
        "Endmontage",
        "Bohrzeit",
        "Temps de perçage",
        "Découpe laser",
        "Soldadura",
        "Load time",
        "Cut to length",
    ],
)
def test_an_operation_a_station_or_a_duration_is_a_machine(read, heading):
    assert read(SHOP.format(heading)).data.times.shape == (3, 3)


@pytest.mark.parametrize(
    "heading",
    [
        *("Price tag (min)", "Revisión", "Mise à longueur", "Front end", "Paint area"),
        *("Abgabezeit", "Opening time", "Billable hours", "Tiempo muerto", "Grace period (min)"),
        *("Holes to drill", "Layers of paint", "Preferred oven", "Assigned machine", "Oven 2 °C"),
    ],
)
@pytest.mark.parametrize("options", [{}, FLOW])
def test_a_doubtful_heading_is_neither_dropped_nor_taken(read, heading, options):
    with pytest.raises(sc.InputError, match="not clear"):
        read(SHOP.format(heading), **options)


def test_load_is_a_machine_only_beside_handling(read):
    assert read("Job,Pick,Pack,Load|P,3,5,1|Q,6,2,9").data.times.shape == (2, 3)
    for heading in ("Load", "Carga"):
        with pytest.raises(sc.InputError, match="not clear"):
            read(SHOP.format(heading))


@pytest.mark.parametrize(
    "headings",
    ["A,B,C", "Zone 1,Zone 2,Zone 3", "p1,p2,p3", "10,20,30", "Z1 time,Z2 time,Z3 time"],
)
def test_a_series_is_of_machines(read, headings):
    assert read(f"Job,{headings}|P,3,5,1|Q,6,2,9").data.times.shape == (2, 3)


@pytest.mark.parametrize(
    ("table", "heading"),
    [
        *((SHOP, each) for each in ("Oven temp", "Paint (kg)", "Cut cost", "Rework %", "Preis")),
        (STOPS, "Zip"),
        (ITEMS, "Value per kg"),
    ],
)
def test_what_plays_no_part_is_left_out(read, table, heading):
    problem = read(table.format(heading))
    assert names(problem) == [heading]
    assert heading not in problem.name


@pytest.mark.parametrize(
    ("table", "heading", "cause"),
    [
        *((SHOP, each, "release times") for each in ("Start", "Inicio")),
        *((SHOP, each, "due times") for each in ("Delivery time", "Lieferzeit")),
        *((SHOP, each, "setup") for each in ("Set-up (min)", "Rüstzeit", "Tool change")),
        *((SHOP, each, "rates") for each in ("Paint (pcs/h)", "Paint per hour")),
        (SHOP, "Demand", "quantities"),
        ("Job,Cut,{}|A,1,2031-02-03|B,4,2031-02-05", "When", "dates"),
        ("Job,Cut,{}|A,1,Friday|B,4,Mon", "Due", "Friday is no"),
        *((SHOP, each, "not clear") for each in ("Zone", "Drill holes", "Line", "Hours")),
        *((SHOP, each, "not clear") for each in ("Wait time", "Per box", "Time in", "Paint (m)")),
        *((STOPS, each, "time windows") for each in ("Finish by", "Delivery time", "Arrival")),
        ("Stop,x,y,{}|A,0,0,8:00|B,3,4,9:00", "When", "time windows"),
        ("Stop,x,y,{}|A,0,0,Ann|B,3,4,Bo", "Driver", "several vehicles"),
        ("Stop,x,y,{}|A,0,0,Montag|B,3,4,Dienstag", "Wochentag", "several vehicles"),
        ("Stop,x,y,{}|A,0,0,tôt|B,3,4,tard", "Créneau", "time windows"),
        ("Stop,x,y,{}|A,0,0,Ann|B,3,4,Bo|C,1,1,Ann", "Fitter", "not clear"),
        ("Job,Cut,{}|A,1,lundi|B,4,mardi", "Quand", "dates"),
        ("Job,Cut,{}|A,1,soon|B,4,later", "Due", "soon is no"),
        ("Item,Value,Weight,{}|A,4,2,2 l|B,3,4,9 l|Capacity,5", "Volume", "several limits"),
        ("Item,Value,Weight,{}|A,4,2,yes|B,3,4,no|Capacity,5", "Mandatory", "not clear"),
        ("Job,Cut,{},Weld|A,1,u,2|B,4,v,7", 'Bend 2"', "not a number"),
        (SHOP, "Zone (min)", "not clear"),
        (STOPS, "Waiting time", "service times"),
        (STOPS, "Pallets", "demands"),
        (STOPS, "Reward", "not clear"),
        (ITEMS, "Volume (l)", "several limits"),
        (ITEMS, "Min qty", "may count the pieces"),
        (ITEMS, "Watts", "not clear"),
    ],
)
def test_a_refusal_names_the_role_and_an_option_that_works(read, table, heading, cause):
    with pytest.raises(sc.InputError, match=cause) as refusal:
        read(table.format(heading))
    (pasted,) = shlex.split(re.search(r"--ignore (.*) \(ignore=", str(refusal.value))[1])
    assert names(read(table.format(heading), ignore=[pasted])) == [heading]


def test_in_a_declared_shop_it_takes_evidence_against_a_machine(read):
    assert read(SHOP.format("Zone"), **FLOW).data.times.shape == (3, 3)
    serial = "Job,Cut,Zone|A,1,46391|B,4,46399"
    for table in (SHOP.format("Wait time"), SHOP.format("Start"), serial):
        with pytest.raises(sc.InputError, match="--ignore"):
            read(table, **FLOW)


def test_a_column_that_demands_nothing_is_left_out(read):
    assert names(read("Job,Cut,Qty,Release|A,1,1,0|B,4,1,0|Total,5,2,0"))[:2] == ["Qty", "Release"]
    assert names(read("Stop,x,y,Van|A,0,0,|B,3,4,1|C,5,5,1")) == ["Van"]


def test_the_users_word_beats_the_evidence(read):
    for heading in ("Release", "Price", "Total", "Part no", "Zone"):
        problem = read(SHOP.format(heading), columns={heading.upper(): "machine"})
        assert problem.data.times[:, 2].tolist() == [20, 45, 31]
    assert read(SHOP.format("Tag"), columns={"Tag": "name"}).labels == (20, 45, 31)
    route = read("Order,N,O|A,0,0|B,0,90", columns={"N": "latitude", "O": "longitude"})
    assert route.evaluate([0, 1]) == pytest.approx(20015.1, abs=0.1)
    load = read(ITEMS.format("Bulk"), columns={"Bulk": "weight"}, ignore="Weight", capacity=60)
    assert load.data.weights.tolist() == [20, 45, 31]


def test_listed_machines_are_all_machines_in_their_order(save):
    file = save("Job,Cut,Zone,Weld (h),Total|A,1,2,3,6|B,4,9,1,14")
    problem = InstanceOptions(file, machines="weld, Cut").read()
    assert (problem.data.times.tolist(), names(problem)) == ([[3, 1], [1, 4]], ["Total", "Zone"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": ["Wled"]}, "no column has the heading Wled; the nearest is Weld"),
        ({"column": ["Cut=saw"]}, "must be one of"),
        ({"column": ["Cut"]}, "HEADING=ROLE"),
        ({"column": ["Cut=machine"], "ignore": ["Cut"]}, "two roles"),
        ({"column": ["Cut=setup"]}, "changeover times are not supported"),
        ({"column": ["Cut=x"], **FLOW}, "cannot be x"),
        ({"capacity": ["4", "5"]}, "each must name a column"),
    ],
)
def test_options_that_cannot_be_heeded_are_refused(save, options, message):
    with pytest.raises(sc.InputError, match=message):
        InstanceOptions(save(PLAIN), **options).read()


def test_roles_need_headings():
    for build in (lambda: sc.read("ta001", ignore=["A"]), lambda: sc.flowshop([[1]], ignore=["A"])):
        with pytest.raises(sc.InputError, match="no headings"):
            build()


@pytest.mark.parametrize(
    "name",
    [
        *("Setup time", "No. of machines", "Rüstzeit", "Cost per hour", "Due", "Free from"),
        *("Verfügbar ab", "Tiempo de preparación", "Coste por hora", "Batch size", "Std dev"),
    ],
)
def test_a_row_about_the_machines_is_no_job(read, name):
    table = PLAIN.replace("|", f"|{name},1,2|", 1)
    with pytest.raises(sc.InputError, match=r"line 2 .*--ignore"):
        read(table)
    assert read(table, ignore=[name]).labels == ("Gate", "Rail", "Shelf")


@pytest.mark.parametrize(
    "name", ["Höchstgewicht", "Nutzlast", "Charge utile", "Peso máximo", "Lorry capacity"]
)
def test_a_limit_is_no_item(read, name):
    with pytest.raises(sc.InputError, match="state a limit"):
        read(f"Item,Value,Weight|A,4,2|{name},0,9|B,3,4", capacity=5)


def test_text_that_only_describes_is_left_out(read):
    assert names(read("Stop,x,y,Country|A,0,0,FR|B,3,4,DE|C,1,1,FR")) == ["Country"]


def test_a_job_may_be_named_with_such_a_word(read):
    assert read(PLAIN + "|Starter,1,2|Flange,2,2|Time switch,7,1|Boxes,3,3").space.size == 7
    assert read(PLAIN + "|Speed sensor,1,2|Machine 4,2,2|Setup jig,7,1").space.size == 6


def test_a_triangle_of_zeros_holds_both_ways(read):
    for rows in ("A,0,0,0|B,3,0,0|C,5,6,0", "A,0,3,5|B,0,0,6|C,0,0,0"):
        assert read(f",A,B,C|{rows}").evaluate([0, 1, 2]) == 14


def test_a_terminal_is_asked(save, monkeypatch, capsys):
    given = InstanceOptions(save("Job,Cut,Zone,Bay|A,1,2,3|B,4,9,1"))
    monkeypatch.setattr(instance, "can_ask", lambda: True)
    monkeypatch.setattr("sys.stdin", io.StringIO("what\nm\ni\n"))
    assert given.read().data.times.tolist() == [[1, 2], [4, 9]]
    assert "What is the column Bay for?" in capsys.readouterr().err
    with pytest.raises(sc.InputError, match="--column Zone=machine"):
        given.read()  # no more answers


def test_frames_take_roles():
    pd = pytest.importorskip("pandas")
    jobs = pd.DataFrame({"Zone": [3, 9], "Due": [5, 7], "Cut": [8, 1]})
    assert "due times" in sc.flowshop(jobs).name
    assert names(sc.flowshop(jobs, ignore=["Due"])) == ["Due"]
    roles = {"Zone": "x", "Cut": "y", "Due": "ignore"}
    assert names(sc.tsp(points=jobs, columns=roles)) == ["Due"]
    roles = {"Zone": "weight", "Cut": "value", "Due": "ignore"}
    assert sc.knapsack(jobs, capacity=4, columns=roles).evaluate([1, 0]) == 8


@pytest.mark.usefixtures("general_code")
def test_the_result_says_what_was_left_out(read, tmp_path):
    result = sc.solve(read(SHOP.format("Price") + "|Total,11,11,96"), device="cpu", threads=1)
    fields = json.loads(result.to_json())
    assert list(fields)[:3] == ["status", "stop_reason", "objective"]
    assert fields.pop("left_out") == [
        {"kind": "column", "name": "Price", "reason": "holds no times"},
        {"kind": "row", "name": "Total", "reason": "summary"},
    ]
    assert "left out   the row Total and the column Price" in str(result)
    (tmp_path / "older.json").write_text(json.dumps(fields))
    assert read_run(tmp_path / "older.json").objective == result.objective
