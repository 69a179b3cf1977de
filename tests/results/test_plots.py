"""The plots of a result show its solution and its history."""

import os
import subprocess
import sys
import xml.etree.ElementTree as ET

import matplotlib
import numpy as np
import pytest
from made_results import knapsack, own, qap, result_of, roads, shop

import secateur as sc
from secateur.problems.tsp.globe import flattened
from secateur.results.fields import Moment

pytestmark = pytest.mark.filterwarnings("error")
MANY = 70
TABLE = np.random.default_rng(0).integers(1, 99, (MANY, MANY))


def panel_of(problem, solution):
    return result_of(problem, solution).plot(only="solution").axes[0]


def test_a_gantt_chart_has_a_bar_for_each_operation():
    boxes = [path.get_extents() for path in panel_of(shop(), [1, 0, 2]).collections[0].get_paths()]
    bars = [(round((box.y0 + box.y1) / 2), box.x0, box.x1) for box in boxes]
    assert bars[:4] == [(0, 0, 0.2), (1, 0.2, 1.7), (0, 0.2, 0.3), (1, 1.7, 1.9)]


def test_names_stay_text_whatever_the_settings(tmp_path):
    problem = sc.flowshop([[1], [2], [3]], labels=["$x$", "_a\x1b<", "z" * 99], machines=["$\\m$"])
    with matplotlib.rc_context({"text.usetex": True}):
        figure = result_of(problem, [0, 1, 2]).plot()
        figure.savefig(tmp_path / "a.svg")
    texts = {text.strip() for text in ET.parse(tmp_path / "a.svg").getroot().itertext()}
    assert {"1. $x$", "2. _a\\x1b<", "$\\m$", "Makespan 6, not proved optimal"} <= texts
    assert "3. " + "z" * 14 + "\u2026" + "z" * 17 in texts


@pytest.mark.parametrize("backend", ["inline_of_another_environment", "module://absent", "pdf"])
def test_a_plot_needs_no_backend_and_keeps_the_users(tmp_path, backend):
    program = (
        "import os, pathlib\n"
        "from secateur.results.drawing.canvas import canvas\n"
        "with canvas(pathlib.Path('a.png'), 1, 1): pass\n"
        "import matplotlib\n"
        "assert os.environ['MPLBACKEND'] != 'pdf' or matplotlib.get_backend() == 'pdf'"
    )
    environment = os.environ | {"MPLBACKEND": backend}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "a.png").stat().st_size


def test_a_route_crosses_the_date_line_the_short_way():
    stops, line = flattened(np.array([[-17.0, 179], [-16, -179], [-18, 178], [-17, 179]]))
    assert np.ptp(stops[:, 0]) == pytest.approx(3)
    assert np.ptp(line[:, 0]) == pytest.approx(3)
    _, line = flattened(np.array([[0.0, 0], [0, 120], [0, -120], [0, 0]]))
    assert np.isnan(line[:, 0]).sum() == 1
    _, line = flattened(np.array([[60.0, -45], [60, 45]]))
    assert line[:, 1].max() == pytest.approx(np.degrees(np.arctan(6**0.5)), abs=0.01)


def test_a_route_joins_its_points_in_order():
    panel = panel_of(sc.tsp(points=[[0, 0], [4, 3], [4, 0]]), [0, 2, 1])
    assert panel.lines[0].get_xydata().tolist() == [[0, 0], [4, 0], [4, 3], [0, 0]]


@pytest.mark.parametrize(
    ("problem", "solution", "bars"),
    [
        (roads(), [0, 1, 2, 3], {"Mill": 1.1, "Farm": 2.2, "Port": 3, "Depot": 0.4}),
        (qap(), [1, 2, 0], {"Cut \u2192 E": 12, "Weld \u2192 S": 29, "Pack \u2192 N": 1}),
        (knapsack(), [1, 0, 1], {"Tent": 10.5, "Stove": 7, "Axe": 4}),
    ],
)
def test_a_few_items_are_bars_by_name(problem, solution, bars):
    panel = panel_of(problem, solution)
    names = [name.get_text() for name in panel.get_yticklabels()]
    widths = [bar.get_width() for bar in panel.patches]
    assert dict(zip(names, widths, strict=True)) == pytest.approx(bars)


@pytest.mark.parametrize(
    ("problem", "solution"),
    [
        (sc.flowshop(TABLE[:, :2]), range(MANY)),
        (sc.tsp(TABLE), range(MANY)),
        (sc.qap(TABLE, TABLE), range(MANY)),
        (sc.knapsack(TABLE[0], TABLE[1], 99), [1] + [0] * (MANY - 1)),
        (sc.queens(4), [1, 3, 0, 2]),
        (sc.flowshop([[0]]), [0]),
        (sc.tsp(points=[[90, 0]], metric="great-circle"), [0]),
    ],
)
def test_many_items_and_none_to_speak_of_are_drawn(problem, solution):
    result_of(problem, list(solution)).plot(only="solution").draw_without_rendering()


def test_any_problem_has_its_history_drawn_to_the_end_of_the_search(tmp_path):
    moments = Moment(0.1, None, 2), Moment(0.2, 9, 2), Moment(0.4, 6, 3)
    result = result_of(own(sc.Permutation(2)), [1, 0], history=moments, bound=3)
    figure = result.plot(tmp_path / "a.PNG")
    best, bound = (line.get_xydata().tolist() for line in figure.axes[0].lines)
    assert (best, bound) == ([[0.2, 9], [0.4, 6], [1, 6]], [[0.1, 2], [0.2, 2], [0.4, 3], [1, 3]])
    assert (tmp_path / "a.PNG").read_bytes()[:4] == b"\x89PNG"
    with pytest.raises(sc.InputError, match="is not of a built-in problem"):
        result.plot(only="solution")


def test_a_notebook_shows_even_a_result_without_a_solution():
    assert result_of(shop(), None).plot()._repr_png_()[:4] == b"\x89PNG"


def test_a_name_among_close_stops_has_a_line_to_its_own():
    def leaders(points):
        route = sc.tsp(points=points, labels=[f"Stop {n}" for n in range(len(points))])
        panel = result_of(route, [*range(len(points))]).plot(only="solution").axes[0]
        return sum(bool(n.arrow_patch) and n.anncoords == "offset points" for n in panel.texts)

    corners = [[0, 0], [100, 0], [100, 100], [0, 100]]
    assert leaders(corners) == 0 < leaders([*corners, [50, 50], [51, 50], [50, 51], [49, 50]])
