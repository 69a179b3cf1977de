"""Routes as people write them down: stops with their hours, lists of legs and counted points."""

import datetime as dt
import io

import pandas as pd
import pytest
import xlsxwriter
from made_results import result_of

import secateur as sc
from secateur.results.report import ProblemView
from secateur.results.verify.files import read_claim
from secateur.results.verify.verdict import verdict_on

NUMBERS = "Stop,x,y,{},{},{}|Depot,0,0,0,600,0|A,0,30,60,90,10|B,40,30,0,200,5"
PLAIN = NUMBERS.format("Opens", "Closes", "Service")
CLOCK = "Stop,x,y,Opens,Closes,Service|Depot,0,0,8:00,18:00,|A,0,30,9:00,9:30,10|B,40,30,,11:20,5"
MATRIX = ",Depot,A,B|Depot,0,30,50|A,30,0,40|B,50,40,0"
HOURS = "Name,From,To,Service|B,0,200,5|Depot,0,600,0|A,60,90,10"
SOLOMON = """C0

VEHICLE
NUMBER     CAPACITY
  {}         200

CUSTOMER
CUST NO.  XCOORD.   YCOORD.    DEMAND   READY TIME  DUE DATE   SERVICE   TIME

    0       0          0          0          0        600          0
    1       0         30         10         60         90         10
    2      40         30         30          0        200          5
"""
BACK = 60 + 10 + 40 + 5 + 50


@pytest.fixture
def sheet(tmp_path):
    def sheet(rows, **options):
        (tmp_path / "stops.csv").write_text(rows.replace("|", "\n"), "utf-8")
        return sc.read(tmp_path / "stops.csv", **options)

    return sheet


def frame(rows, **options):
    return pd.read_csv(io.StringIO(rows.replace("|", "\n")), **options)


def assert_is_the_plain_route(problem):
    assert problem.evaluate([0, 1, 2]) == BACK
    assert problem.evaluate([0, 2, 1]) == sc.INFEASIBLE


@pytest.mark.parametrize(
    "rows",
    [
        NUMBERS.format("Earliest", "Latest", "Service"),
        NUMBERS.format("READY TIME", "DUE DATE", "SERVICE TIME"),
        NUMBERS.format("tw_start", "tw_end", "service_duration"),
        NUMBERS.format("Earliest start", "Latest start", "Time on site (min)"),
        NUMBERS.format("Not before", "Not after", "Unloading"),
        NUMBERS.format("Open from", "Open until", "Stop time"),
        NUMBERS.format("Zeitfenster von", "Zeitfenster bis", "Standzeit"),
        NUMBERS.format("Au plus tôt", "Au plus tard", "Durée"),
        NUMBERS.format("Hora de apertura", "Hora de cierre", "Tiempo de servicio"),
        "Stop,x,y,Window,Service|Depot,0,0,0-600,-|A,0,30,60 to 90,10|B,40,30,any,5",
        "Stop,x,y,Opens (h),Closes (h),Service (s)|D,0,0,0,10,0|A,0,30,1,1.5,600|B,40,30,0,4,300",
        CLOCK,
        CLOCK.replace("9:30", "9:30 AM")
        .replace("18:00", "6 pm")
        .replace(",10|", ",0:10|")
        .replace(",5", ",5 min"),
        CLOCK.replace("8:00,18", "2027-01-04 8:00,2027-01-04 18"),
        CLOCK.replace(",,11", ",0:00,11"),
        "Stop,x,y,When,Service|Depot,0,0,8:00-18:00,0|A,0,30,09:00 \u2013 09:30,10|B,40,30,,5",
        "Stop,x,y,From,To,Service|D,0,0,23:00,6:00 +1,0|A,0,30,0:00 +1,0:30 +1,10|B,40,30,,,5",
        ",Depot,A,B,Opens,Closes,Service|Depot,0,30,50,0,600,0|A,30,0,40,60,90,10|B,50,40,0,0,200,5",
        "Stop,Opens,Closes,Service,End,A,B|End,0,600,0,0,,|A,60,90,10,30,0,|B,0,200,5,50,40,0",
        PLAIN + "|Total,,,,,15",
    ],
)
def test_windows_are_read_from_a_file_and_from_a_frame(sheet, rows):
    assert_is_the_plain_route(sheet(rows, objective="makespan"))
    assert_is_the_plain_route(sc.tsptw(frame(rows), objective="makespan"))
    assert sheet(rows).evaluate([0, 1, 2]) == 120


def test_columns_may_be_given_their_roles(sheet):
    rows, roles = NUMBERS.format("a", "b", "c"), {"a": "opens", "b": "closes", "c": "service"}
    assert_is_the_plain_route(sheet(rows, columns=roles, objective="makespan"))


def test_times_in_a_table_of_their_own_are_matched_by_name(tmp_path):
    travel, hours = frame(MATRIX, index_col=0), frame(HOURS, index_col=0)
    assert_is_the_plain_route(sc.tsptw(travel, hours, objective="makespan"))
    apart = {"windows": hours[["From", "To"]], "service": hours["Service"]}
    assert_is_the_plain_route(sc.tsptw(travel, **apart, objective="makespan"))
    with pytest.raises(sc.InputError, match="no row has the times of B"):
        sc.tsptw(travel, hours.drop("B"))
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        hours.to_excel(book, sheet_name="Hours")
        frame("From,To,km|Depot,A,30|Depot,B,50|A,B,40").to_excel(
            book, sheet_name="Legs", index=False
        )
    assert_is_the_plain_route(sc.read(tmp_path / "two.xlsx", objective="makespan"))


def test_a_workbook_has_its_own_times_of_day(tmp_path):
    rows = [
        ["Stop", "x", "y", "Opens", "Closes", "Service"],
        ["Depot", 0, 0, dt.time(8), dt.time(18)],
        ["A", 0, 30, dt.time(9), dt.time(9, 30), dt.timedelta(minutes=10)],
        ["B", 40, 30, None, dt.time(11, 20), dt.timedelta(minutes=5)],
    ]
    with xlsxwriter.Workbook(tmp_path / "stops.xlsx", {"default_date_format": "h:mm"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    assert_is_the_plain_route(sc.read(tmp_path / "stops.xlsx", objective="makespan"))


def test_the_ends_are_named_and_work_begins_when_the_depot_opens(sheet):
    assert sheet(PLAIN, start="b").evaluate([2, 1, 0]) == 120
    assert sheet(PLAIN, end="B").evaluate([0, 1, 2]) == 70
    assert sheet(CLOCK, start="A", open=True, objective="makespan").evaluate([1, 2, 0]) == 105
    assert sheet(CLOCK, begin="8:45", objective="makespan").evaluate([0, 1, 2]) == 135


def test_degrees_need_a_speed_in_kilometres_an_hour(sheet):
    rows = "Stop,lat,lon,Opens{0},Closes{0}|Depot,0,0,0,{1}|A,1,0,0,{1}"
    hours = 2 * 111.19508 / 50
    for unit, factor in ("", 1), (" (h)", 1), (" (min)", 60):
        problem = sheet(rows.format(unit, 9 * factor), speed="50", objective="makespan")
        assert problem.evaluate([0, 1]) == pytest.approx(factor * hours)
        assert bool(problem.guesses) == (not unit)
    with pytest.raises(sc.InputError, match="need a speed in km/h"):
        sheet(rows.format("", 9))


def test_service_times_alone_do_not_change_the_shortest_route(sheet):
    rows = "Stop,x,y,Service|Depot,0,0,0|A,0,30,10|B,40,30,5"
    assert [each.name for each in sheet(rows).left_out] == ["Service"]
    assert sheet(rows, begin="8:00", objective="makespan").evaluate([0, 1, 2]) == 135


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (NUMBERS.format("Opens", "Closes", "Demand"), "column Demand: demands are not supported"),
        (NUMBERS.format("Opens", "Closes", "Van"), "column Van: several vehicles"),
        (
            NUMBERS.format("Opens", "Finish by", "Service"),
            "may state time windows.*Finish by=opens",
        ),
        (NUMBERS.format("Opens", "Closes", "Latest"), "Closes and Latest could both be for closes"),
        (",A,B,C,Van|A,0,1,2,red|B,1,0,3,blue|C,2,3,0,red", "column Van: several vehicles"),
        (PLAIN.replace(",90,", ",tbd,"), "column Closes: 'tbd' is not a number"),
        (PLAIN.replace("60,90", "90,60"), "place A closes at 60, before it opens at 90"),
        (PLAIN.replace(",10|", ",-10|"), r"line 3 \(A\), column Service: -10 is negative"),
        (PLAIN.replace(",90,", ",9o,"), r"line 3 \(A\), column Closes: '9o' is not a number"),
        (CLOCK.replace("9:30", "8:30"), "place A closes at 08:30, before it opens at 09:00"),
        (CLOCK.replace("9:30", "10"), "10 is no time of day or date"),
        (CLOCK.replace("11:20", "1:20"), r"1:20 is before work begins; .* 1:20 \+1"),
        (CLOCK.replace("8:00,18", ",18"), "line 2 .* when the depot opens; .* --begin"),
        (CLOCK.replace(":", "."), "9.30 may be a time of day"),
        ("Stop,x,y,From,To,Service (min)|D,0,0,8,17,0|A,0,3,9,12,10", "To may be in hours or in"),
        ("Stop,x,y,From,To|D,0,0,46391.3,46391.7|A,0,3,46391.4,46391.5", "may be a date"),
        (
            'Stop,x,y,Hours|D,0,0,8:00-17:00|A,0,3,"8:00-9:00, 14:00-15:00"|B,1,1,9:00-10:00',
            "not one window",
        ),
        ("From,To,km|A,B,3|B,C,4", "no row for the leg from A to C"),
        ("From,To,km|A,B,3|B,A,3|A,C,4|C,A,5|B,C,1", "no row for the leg from C to B"),
        ("From,To,km|A,B,3|A,B,4", "line 3, column km: this leg has another length on line 2"),
        ("From,To,km,Minutes|A,B,3,9", "km and Minutes could both be the lengths"),
        ("From,To,km,Pallets|A,B,3,9", "demands are not supported"),
        ("From,To,km|A,B,3|A,,4", "line 3, column To: has an empty cell"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_the_cause(sheet, rows, message):
    with pytest.raises(sc.InputError, match=message):
        sheet(rows)


def test_a_plain_tsp_drops_no_windows():
    with pytest.raises(sc.InputError, match=r"Opens has time windows.*sc\.tsptw"):
        sc.tsp(frame(PLAIN))


def test_solomons_layout_is_read_if_one_van_will_do_or_the_user_insists(read):
    assert_is_the_plain_route(read(SOLOMON.format(1), objective="makespan"))
    with pytest.raises(sc.InputError, match="line 5: has 25 vehicles for demands of 40"):
        read(SOLOMON.format(25))
    problem = read(SOLOMON.format(25) + "999 0 0 0 0 0 0\n", problem="tsptw", objective="makespan")
    assert_is_the_plain_route(problem)
    assert [each.name for each in problem.left_out] == ["VEHICLE", "DEMAND"]


def test_the_timetable_goes_by_the_clock_and_is_verified(sheet, tmp_path):
    problem, path = sheet(CLOCK, speed=45), tmp_path / "plan.csv"
    result = result_of(problem, [0, 1, 2])
    result.write(path)
    assert "leaves at 08:00, back at 11:15" in str(result)
    text = path.read_text("utf-8-sig")
    assert text.splitlines() == [
        "position,place,leg,distance,arrival,wait,start,departure,opens,closes,place_index",
        "1,Depot,0,0,08:00,0,08:00,08:00,08:00,18:00,0",
        "2,A,30,30,08:40,20,09:00,09:10,09:00,09:30,1",
        "3,B,40,70,10:03:20,0,10:03:20,10:08:20,08:00,11:20,2",
        "4,Depot,50,120,11:15,0,11:15,11:15,08:00,18:00,0",
    ]
    view = ProblemView.of(problem)
    for content, faults in [
        (text.replace("08:40", "8:40:00 AM"), []),
        (text.replace("08:40", "08:45"), [f"{path}, line 3: the arrival is 08:40, not 08:45"]),
        ("place\nDepot\nB\nA\n", ["place A is reached at 10:05, but closes at 09:30"]),
    ]:
        path.write_text(content)
        verdict = verdict_on(problem, view, read_claim(path, view))
        assert verdict.broken_rules + verdict.misstatements == faults
    result.plot(tmp_path / "plan.svg")
    assert all(text in (tmp_path / "plan.svg").read_text() for text in ("09:00", "Service"))


@pytest.mark.parametrize(
    ("rows", "there", "back"),
    [
        ("from,to,distance|A,B,3|C,B,4|a,C,5", 12, 12),
        ("Origin city;Destination city;Cost (EUR)|A;B;3,5|B;C;4|A;C;5|Total;;12,5", 12.5, 12.5),
        ("City 1,City 2,km|7,8,3|8,9,4|7,9,5|7,7,", 12, 12),
        ("From,To,Minutes|A,B,3|B,A,1|B,C,4|C,B,1|C,A,5|A,C,1", 12, 3),
        ("From,To,km|A,B,3|B,C,4|C,A,5|B,A,inf", 12, sc.INFEASIBLE),
    ],
)
def test_a_row_for_each_pair_of_places_gives_their_distances(sheet, rows, there, back):
    problem = sheet(rows)
    assert (problem.evaluate([0, 1, 2]), problem.evaluate([2, 1, 0])) == (there, back)


def test_a_frame_may_list_legs():
    problem = sc.tsp(frame("From,To,km|A,B,3|B,C,4|A,C,5"), start="B", open=True)
    assert (problem.labels, problem.evaluate([1, 0, 2])) == (("A", "B", "C"), 8)


@pytest.mark.parametrize(
    "content",
    [
        "3\n0 0\n0 3\n4 3\n",
        "My points\n3\n0,0\n0,-3\n4,-3\nEOF\n",
        "3\n1 0 0\n2 0 3\n3 4 3\n",
        "3\n7 0 0\n7 0 3\n7 4 3\n",
        "3\n0 3 5\n3 0 4\n5 4 0\n",
    ],
)
def test_a_count_may_be_followed_by_points_or_distances(read, content):
    assert read(content, problem="tsp").evaluate([0, 1, 2]) == 12


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("4\n0 0\n0 3\n4 3\n", "line 1: declares 4 cities, but 3 lines follow"),
        ("3\n0 0\n0\n4 3\n", "line 3: has 1 number, but line 2 has 2"),
        ("2\n5 0 0 1\n0 3 3 1\n", "line 2: a city's line must have x y"),
    ],
)
def test_damaged_points_are_refused_with_the_cause(read, content, message):
    with pytest.raises(sc.InputError, match=message):
        read(content, problem="tsp")
