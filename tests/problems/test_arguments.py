"""What the built-in problems refuse, rather than solve as something else."""

import numpy as np
import pandas as pd
import pytest

import secateur as sc

UNEQUAL = [np.ones((2, 2)), np.ones((2, 3))]
TABLE = [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sc.knapsack({1: 10, 2: 20}, {1: 5, 2: 7}, 6), "profits .* not a dict"),
        (lambda: sc.knapsack([1, 2], {5, 7}, 6), "weights .* not a set"),
        (lambda: sc.knapsack(pd.Series([1, 2]), {0: 5, 1: 7}, 6), "weights .* not a dict"),
        (lambda: sc.knapsack(pd.Series([1, 2]), [5, 7], 6, labels={"a", "b"}), "not a set"),
        (lambda: sc.knapsack([1, 2], pd.DataFrame(TABLE), 6), "weights must be a list"),
        (lambda: sc.knapsack(np.array(3), [1], 6), "profits must be a list"),
        (lambda: sc.flowshop(TABLE, machines={"a", "b"}), "machines .* not a set"),
        (lambda: sc.flowshop(TABLE, labels=np.array(3)), "labels must be a list"),
        (lambda: sc.flowshop([{1, 2}, {3, 4}]), "must be a table"),
        (lambda: sc.flowshop(UNEQUAL), "must be a table"),
        (lambda: sc.qap(TABLE, TABLE, facilities={"a": 1, "b": 2}), "not a dict"),
        (lambda: sc.qap(UNEQUAL, TABLE), "must be a table"),
        (lambda: sc.tsp(UNEQUAL), "must be a square table"),
        (lambda: sc.tsp(points=UNEQUAL), "must have a row"),
        (lambda: sc.tsp(TABLE, start="a", labels=5), "labels must be a list"),
        (lambda: sc.tsp(TABLE, fixed=[{1, 0}]), "must be a pair"),
    ],
)
def test_what_is_no_list_or_table_is_refused(build, message):
    with pytest.raises(sc.InputError, match=message):
        build()


def test_an_integer_never_names_two_cities(tmp_path):
    file = tmp_path / "f.csv"
    file.write_text("id,x,y\n1,0,0\n2,0,5\n3,4,5\n4,7,1\n")
    frame = pd.read_csv(file)
    assert sc.read(file, start=1).space.start == sc.tsp(frame, start="1").space.start == 0
    with pytest.raises(sc.InputError, match='as in end="1"'):
        sc.tsp(frame, end=1)
    for labels in (None, [0, 1], ["a", "b"], ["a", 7]):
        assert sc.tsp(TABLE, start=1, labels=labels).space.start == 1


def test_a_frame_keeps_the_type_of_each_column():
    assert sc.flowshop(pd.DataFrame([[2**60 + 1, 1.0], [3, 2.0]])).data.times[0, 0] == 2**60 + 1
    assert sc.tsp(pd.DataFrame([[0, 0.1], [0.1, 0]], dtype=np.float32)).decimals == 1
