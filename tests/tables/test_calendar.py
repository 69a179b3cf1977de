"""Durations, dates and times of day, against values worked out by hand."""

import datetime as dt
from fractions import Fraction

import pytest

from secateur import InputError
from secateur.tables import calendar, durations
from secateur.tables.files.delimited import read_sheet
from secateur.tables.grid import Column, Grid


def column_of(*cells, heading="Due"):
    column = Column(0, heading, list(cells))
    return Grid(read_sheet("f.csv", "a,b\n1,2"), [column], [*range(2, len(cells) + 2)], 1), column


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        *[(each, 90) for each in ("1:30", "01:30:00", "90 min", "90min.", "1,5 h", "1.5 Hours")],
        *[(each, 90) for each in ("1h30", "1 h 30 min", "1h 30m", "5400 s", "0 days 01:30:00")],
        ("26:00", 1560),
        ("1 day, 2:00:00", 1560),
        ("0:00:20", Fraction(1, 3)),
        *[(each, None) for each in ("90", "1:75", "2 days", "30 m", "1,500 s", "3 kg", "1 h 2 h")],
    ],
)
def test_typed_durations(text, minutes):
    assert durations.typed(text) == minutes


def test_a_plain_number_needs_a_unit():
    grid, column = column_of("1:30", "0", "2.5", heading="Cut (h)")
    assert durations.in_minutes(grid, [column]).ravel().tolist() == [90, 0, 150]
    grid, column = column_of("1:30", "0", "2.5", heading="Cut")
    with pytest.raises(InputError, match=r"line 4.*2.5 has no unit"):
        durations.in_minutes(grid, [column])


@pytest.mark.parametrize(
    ("cells", "minutes"),
    [
        (["2027-01-04 09:30", "2027-01-05T08:00:00", "2027/01/04 10:00"], [90, 1440, 120]),
        (
            ["9:30", "2 pm", "14h30", "9.30 Uhr", "2:00 +1", "", "2 h"],
            [90, 360, 390, 90, 1080, None, None],
        ),
        (["2027-01-04", "5.1.2027", "Jan 6", "7-Jan-27"], [960, 2400, 3840, 5280]),
        (["2027-01-04 00:00:00", "2027-01-05 00:00:00"], [960, 2400]),
        (["04/01/2027", "13/01/2027"], [960, 13920]),
        (["1/4/2027", "1/13/2027"], [960, 13920]),
        (["46391", 46392.5], [960, 1680]),
        (["31 Dec"], [-4800]),
    ],
)
def test_deadlines(cells, minutes):
    begin = calendar.Begin.of("2027-01-04 08:00")
    assert calendar.since(begin, *column_of(*cells), is_deadline=True) == minutes


@pytest.mark.parametrize(
    ("begin", "cells", "cause"),
    [
        ("2027-01-04", ["04/01/2027"], "day or the month first"),
        ("2027-01-04", ["13/01/2027", "01/13/2027"], "day or the month first"),
        ("22:00", ["2:00"], "before work begins"),
        ("8:00", ["2027-01-04"], "begin needs one too"),
        ("2027-01-04", ["2027-01-04 09:00+01:00"], "time zone"),
        ("04/01/2027", [], "begin must be like"),
        ("Monday", [], "begin must be like"),
    ],
)
def test_a_moment_in_doubt_is_refused(begin, cells, cause):
    with pytest.raises(InputError, match=cause):
        calendar.since(calendar.Begin.of(begin), *column_of(*cells), is_deadline=True)


def test_moments_are_written_back():
    assert calendar.Begin.of(dt.datetime(2027, 1, 4, 8)).show(1470.5) == "2027-01-05 08:30:30"
    assert calendar.Begin.of(dt.date(2027, 1, 4)).show(60) == "2027-01-04 01:00"
    assert [calendar.Begin.of(dt.time(22)).show(at) for at in (0, 150)] == ["22:00", "00:30 +1"]


def test_a_moment_is_known_again_in_the_form_of_a_spreadsheet():
    moment = calendar.Begin.of("2027-01-04 08:00").show(30)
    assert all(map(moment.is_written_as, ["1/4/2027 8:30", "04.01.2027 08:30:00", str(moment)]))
    assert not any(map(moment.is_written_as, ["1/4/2027 8:31", "8:30", "30"]))
    assert calendar.Begin.of("8:00").show(30).is_written_as("8:30:00 AM")
