"""A TSPLIB tour is read as a start, or gives an error that names the line."""

import pytest
from tsplib_files import POINTS, TOUR

import secateur as sc


@pytest.mark.parametrize(
    "content", [TOUR, "tour_section\n3 2 4 1", TOUR.replace("-1", "-1\n-1"), "3 2 4 1"]
)
def test_a_round_trip_may_be_written_from_any_city(read, read_start, content):
    problem = read(POINTS, start=2)
    assert read_start(content, problem) == [2, 1, 3, 0]
    assert problem.evaluate([2, 1, 3, 0]) == 180


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (TOUR.replace(": 4", ": 5"), {}, "line 2: DIMENSION is 5, but the instance has 4 cities"),
        (TOUR.replace("\n4", "\n3"), {}, "line 5: city 3 comes twice"),
        (TOUR.replace("\n4", "\n0"), {}, "line 5: there is no city 0"),
        (TOUR.replace("\n4", ""), {}, "line 6: the tour has 3 of 4 cities; 4 is missing"),
        (TOUR.replace("-1", "-1\n1 2 3 4 -1"), {}, "line 7: .* just one tour"),
        (POINTS, {}, "line 1: a solution has the TYPE TOUR, not 'TSP'"),
        (TOUR, {"start": 2, "open": True}, "must start at city 2, not 3"),
        ("3 2 4 1", {"end": 4}, "must end at city 4, not 1"),
    ],
)
def test_a_tour_that_does_not_fit_is_named(read, read_start, content, options, message):
    with pytest.raises(sc.InputError, match=message):
        read_start(content, read(POINTS, **options))


def test_a_tour_is_no_start_for_another_problem(read_start):
    with pytest.raises(sc.InputError, match="the instance is no TSP"):
        read_start(TOUR, sc.read("queens:4"))
