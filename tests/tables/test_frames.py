"""DataFrames and Series give what the same table gives in a file."""

from pathlib import Path

import numpy as np
import pytest

import secateur as sc

pd = pytest.importorskip("pandas")

INPUTS = Path(__file__).parents[1] / "inputs"
ARCS = [[0, 1, 2], [3, 0, 4], [5, 6, 0]]


def content(problem):
    return [np.asarray(field).tolist() for field in problem.data], problem.labels, problem.decimals


@pytest.mark.parametrize("index", [None, 0])
@pytest.mark.parametrize(
    ("file", "build", "options"),
    [
        ("with_totals.csv", sc.flowshop, {}),
        ("date_line.csv", sc.tsp, {"start": "Airstrip"}),
        ("date_line.csv", lambda frame: sc.tsp(points=frame), {}),
        ("unit_square_twins.csv", lambda frame: sc.tsp(points=frame), {}),
        ("named_matrix_inf.csv", sc.tsp, {}),
        ("exact_fit.csv", sc.knapsack, {"capacity": 3.3}),
        ("bytes_and_repeats.csv", sc.knapsack, {"capacity": 25 * 10**9}),
    ],
)
def test_a_frame_is_read_like_its_file(file, build, options, index):
    frame = pd.read_csv(INPUTS / file, index_col=index, skipinitialspace=True)
    before, expected = frame.copy(), sc.read(INPUTS / file, **options)
    problem = build(frame, **options)
    assert content(problem) == content(expected)
    assert problem.name in expected.name
    assert frame.equals(before)


def test_ids_are_no_machine_and_narrow_floats_are_what_they_print_as():
    frame = pd.DataFrame({"job_id": [17, 4, 9], "Cut": np.float32([0.1, 0.2, 9]), "Sand": 1})
    for rows in (frame[:2], frame[:2].set_index("job_id"), frame[::-1][1:][::-1].convert_dtypes()):
        problem = sc.flowshop(rows)
        assert (problem.data.times.tolist(), problem.labels) == ([[1, 10], [2, 10]], (17, 4))


def test_a_frame_without_names_is_an_array():
    assert content(sc.flowshop(pd.DataFrame(ARCS))) == content(sc.flowshop(ARCS))
    assert sc.flowshop(pd.DataFrame(ARCS, columns=[*"ABC"]) + 1, labels=[*"xyz"]).labels == (
        *"xyz",
    )


@pytest.mark.parametrize("names", [["A", "B", "C"], [0, 1, 2], [30, 10, 20], ["x", "y", "id"]])
def test_the_columns_of_a_matrix_are_matched_to_its_rows(names):
    frame = pd.DataFrame(ARCS, names, names).iloc[:, [2, 0, 1]]
    assert (sc.tsp(frame).data.distance.tolist(), sc.tsp(frame).labels) == (ARCS, tuple(names))
    data = sc.qap(frame, frame.T).data
    assert (data.a.tolist(), data.b.tolist()) == (
        ARCS,
        np.array(ARCS)[[2, 0, 1]][:, [2, 0, 1]].T.tolist(),
    )


def test_two_series_are_matched_by_their_index():
    profits, weights = (
        pd.Series({"a": 4, "b": 5, "Total": 9}),
        pd.Series({"Total": 3, "b": 1, "a": 2}),
    )
    problem = sc.knapsack(profits, weights, 2)
    assert (problem.labels, problem.data.weights.tolist()) == (("a", "b"), [2, 1])
    assert sc.knapsack([4, 5], pd.Series([2, 1]), 2).labels == (1, 2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sc.flowshop(pd.read_csv(INPUTS / "empty_cell.csv")), "Seed rolls.*Bake.*empty"),
        (lambda: sc.tsp(pd.read_csv(INPUTS / "lat_lon_swapped.csv")), "Gum Tree Store.*swapped"),
        (lambda: sc.tsp(pd.DataFrame(ARCS, [*"ABC"], [*"ABD"])), "no column has this row's name"),
        (lambda: sc.tsp(pd.DataFrame({"x": [1], "y": [2]}), metric="great-circle"), "latitude"),
        (lambda: sc.flowshop(pd.DataFrame({"Cut": pd.to_datetime(["2027-01-04"])})), "times"),
        (lambda: sc.flowshop(pd.DataFrame({"Cut": []})), "times is empty"),
        (lambda: sc.knapsack(pd.Series({"a": 1}), pd.Series({"b": 1}), 1), "the same index"),
        (lambda: sc.knapsack(pd.read_csv(INPUTS / "exact_fit.csv"), 3), "capacity="),
    ],
)
def test_a_frame_that_does_not_fit_is_refused(build, message):
    with pytest.raises(sc.InputError, match=message):
        build()
