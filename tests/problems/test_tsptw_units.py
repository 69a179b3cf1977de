"""Legs, speeds and windows in any unit and notation give the same timetable, or an error."""

import datetime as dt

import numpy as np
import pytest

import secateur as sc

MINUTES = np.array([[0, 90, 120], [90, 0, 60], [120, 60, 0]])
NAMES = "Depot", "A", "B"
WINDOWS = [("8:00", "17:00"), ("9:00", "9:30"), ("9:00", "12:00")]
CLOCK = "Opens,Closes", "8:00,17:00", "9:00,9:30", "9:00,12:00"
IN_HOURS = "Opens (h),Closes (h)", "8,17", "9,9.5", "9,12"
BARE_MINUTES = "Opens,Closes", "480,1020", "540,570", "540,720"
TYPED = [["0:00", "1:30", "2 h"], ["90 min", "-", "1:00"], ["2:00", "1h", ""]]


@pytest.fixture
def sheet(tmp_path):
    def sheet(content, **options):
        (tmp_path / "stops.csv").write_text(content, encoding="utf-8")
        return sc.read(tmp_path / "stops.csv", objective="makespan", **options)

    return sheet


def matrix(corner, legs, windows=CLOCK):
    rows = zip([corner, *NAMES], [NAMES, *legs], windows, strict=True)
    return "".join(f"{name},{','.join(map(str, row))},{own}\n" for name, row, own in rows)


def stops(headings, *windows, axes="x,y"):
    rows = zip([f"Stop,{axes}", "Depot,0,0", "A,3,0", "B,3,4"], [headings, *windows], strict=True)
    return "".join(f"{place},{own}\n" for place, own in rows)


def ends(problem):
    """Return when each of the two tours is over, or None if it is late."""
    costs = map(problem.evaluate, ([0, 1, 2], [0, 2, 1]))
    return [None if cost == sc.INFEASIBLE else pytest.approx(cost) for cost in costs]


@pytest.mark.parametrize(
    ("content", "speed", "end"),
    [
        (matrix("Travel time (h)", MINUTES / 60), None, 270),
        (matrix("Hours", MINUTES / 60), None, 270),
        (matrix("Seconds", MINUTES * 60), None, 270),
        (matrix("drive_s", MINUTES * 60), None, 270),
        (matrix("Time (m)", MINUTES), None, 270),
        (matrix("Minutes at 40 km/h", MINUTES), None, 270),
        (matrix("Minutes", MINUTES, IN_HOURS), None, 12.5),
        (matrix("Minutes", MINUTES, BARE_MINUTES), None, 750),
        ("Travel times in hours\n\n" + matrix("", MINUTES / 60), None, 270),
        ("Opening hours\n\n" + matrix("", MINUTES), None, 270),
        (matrix("", TYPED), None, 270),
        (matrix("mm:ss", [[f"{m}:00" for m in row] for row in MINUTES]), None, 270),
        (
            matrix("h:mm", [[0, "0:00", "0:00"], ["1:30", 0, "0:00"], ["2:00", "1:00", 0]]),
            None,
            270,
        ),
        (matrix("", [[0, "1:30", "inf"], ["1:30", 0, "1:00"], ["2:00", "inf", 0]]), None, 270),
        (matrix("Min distance", MINUTES), 60, 270),
        (matrix("km", MINUTES), 60, 270),
        (matrix("Miles", MINUTES), 60, 270),
        (matrix("Miles", MINUTES), "96.56064 km/h", 270),
        (matrix("Distance (m)", MINUTES * 500), "30 kph", 270),
        (matrix("Distance (m)", MINUTES * 90, IN_HOURS), "1,5 m/s", 12.5),
        (matrix("", MINUTES), "60 miles per hour", 270),
        (matrix("", MINUTES, BARE_MINUTES), "1 km/min", 750),
    ],
)
def test_a_matrix_counts_in_the_unit_that_it_states(sheet, content, speed, end):
    assert ends(sheet(content, speed=speed)) == [end, None]


@pytest.mark.parametrize(
    ("name", "rows", "code"),
    [
        ("Drive (h)", [["", *NAMES], *zip(NAMES, *(MINUTES / 60), strict=True)], "General"),
        ("Drive", [["", *NAMES], *zip(NAMES, *(MINUTES / 60), strict=True)], '0.0" h"'),
        ("Drive", [["", *NAMES], *zip(NAMES, *(MINUTES / 1440), strict=True)], "h:mm"),
        *(
            (
                "Legs",
                [["From", "To", heading], ["Depot", "A", a], ["Depot", "B", b], ["A", "B", c]],
                "General",
            )
            for heading, a, b, c in [
                ("Time (h)", 1.5, 2, 1),
                ("Seconds", 5400, 7200, 3600),
                ("Duration", "1:30", "2:00", "60 min"),
            ]
        ),
    ],
)
def test_a_workbook_may_state_the_unit(tmp_path, name, rows, code):
    with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "plan.xlsx") as book:
        legs, hours = book.add_worksheet(name), book.add_worksheet("Hours")
        for line, row in enumerate(rows):
            legs.write_row(line, 0, row, book.add_format({"num_format": code}))
        for line, (place, own) in enumerate(zip(["Stop", *NAMES], CLOCK, strict=True)):
            hours.write_row(line, 0, [place, *own.split(",")])
    assert ends(sc.read(f"{tmp_path}/plan.xlsx:{name}+Hours", objective="makespan")) == [270, None]


def test_a_plain_tour_counts_typed_legs_in_minutes(read):
    assert read(matrix("", TYPED, [""] * 4).replace(",\n", "\n")).evaluate([0, 1, 2]) == 270


@pytest.mark.parametrize(
    "form",
    [
        lambda spans: spans,
        list,
        lambda spans: [list(each) if each.ndim else each for each in spans],
        lambda spans: spans.astype("m8[s]").tolist(),
        lambda spans: getattr(
            pytest.importorskip("pandas"), ("Series", "DataFrame")[spans.ndim - 1]
        )(spans),
    ],
)
def test_arrays_of_durations_count_in_minutes(form):
    travel, service = (np.array(m, "m8[m]").astype("m8[ns]") for m in (MINUTES, [0, 10, 5]))
    problem = sc.tsptw(form(travel), WINDOWS, service=form(service), objective="makespan")
    assert ends(problem) == [285, None]


def test_a_plain_number_among_durations_is_refused():
    with pytest.raises(sc.InputError, match=r"travel\[1\]\[0\] is 5, which is no duration"):
        sc.tsptw([[0, dt.timedelta(hours=1)], [5, 0]], WINDOWS[:2])


@pytest.mark.parametrize(
    "content",
    [
        stops("Window", "8am-5pm", "9-11am", "1-3pm"),
        stops("Window", "8-5pm", "9am-11", "1:00-3:30pm"),
        stops("Window", "8-17 Uhr", "9-11:00", "13.00-15 Uhr"),
        stops("Window", "8h-17h", "9-11h", "13h-15h"),
        stops("Window", "08:00-17:00", "before 11:00", "After 1 pm"),
        stops("Ouverture,Fermeture", "8h00,17h00", "9h,11h", "13h,15h30"),
        stops("Date,From,To", *(f"2027-01-04,{w}" for w in ["8:00,17:00", "9:00,11:00", "13:00,"])),
        stops("Opens,Closes", "22:00,", ",23:30", "03:00 +1,"),
        stops("Opens,Closes", "22:00,", "01:00,23:30", "03:00 +1,"),
        stops("Opens,Closes", "8:00,17:00", "6:00,11:00", "13:00,"),
    ],
)
def test_windows_are_read_as_people_write_them(sheet, content):
    assert ends(sheet(content)) == [305, None]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (matrix("Hours", MINUTES / 60), {"speed": 40}, "times in hours, so leave out --speed"),
        (matrix("km", MINUTES), {}, "in km, so the time windows need a speed"),
        (matrix("km", MINUTES), {"speed": "9 km/x"}, "unknown unit"),
        (matrix("km or miles", MINUTES), {}, "may be in km or in mi"),
        (matrix("Hours", MINUTES / 60, BARE_MINUTES), {}, "may be in hours or in minutes"),
        (matrix("Minutes", MINUTES, ["Opens,Closes", *IN_HOURS[1:]]), {}, "may be in hours or"),
        (matrix("", [[0, "1:30", 7], *TYPED[1:]]), {}, "7 has no unit"),
        (
            stops(*CLOCK, axes="x (m),y (m)"),
            {"speed": 30},
            'needs its unit, as in --speed "30 km/h',
        ),
        (stops(*BARE_MINUTES, axes="lat,lon"), {"speed": 40}, "may be in hours or in minutes"),
        (
            stops("Opens,Closes,Service (h)", "480,1020,0", ",600,1", ",700,1"),
            {},
            "may be in hours",
        ),
        (stops("Opens,Closes", "22:00,", "01:00,", "23:00,23:30"), {}, r"write 01:00 \+1"),
        (stops("Opens,Closes", "22:00,", "01:00,03:00 +1", ","), {}, r"write 01:00 \+1"),
        (stops("Opens,Closes", "18:00,10:00 +1", "07:00,", ","), {}, r"write 07:00 \+1"),
        (
            stops("Date,From,To", *["2027-01-04,8:00,17:00"] * 3),
            {"begin": "2027-01-03 08:00"},
            "the windows are on 2027-01-04, but work begins on 2027-01-03",
        ),
    ],
)
def test_what_is_in_doubt_is_refused(sheet, content, options, message):
    with pytest.raises(sc.InputError, match=message):
        sheet(content, **options)
