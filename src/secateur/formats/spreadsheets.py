"""From the sheets of a file to a problem."""

import contextlib
from collections.abc import Sequence

from secateur.errors import InputError
from secateur.formats.options import Options, built, with_capacity, with_cities
from secateur.model.problem import Problem
from secateur.problems.flowshop.problem import flowshop
from secateur.problems.knapsack import knapsack
from secateur.problems.qap.problem import qap
from secateur.problems.tsp.problem import tsp
from secateur.tables import evidence, numbers, words
from secateur.tables.grid import Grid, Sheet, shown
from secateur.tables.items import looks_like_items, read_items, suits_decimal_point
from secateur.tables.layout import find_table, has_number
from secateur.tables.matrix import (
    halves,
    has_no_diagonal,
    looks_like_matrix,
    mentions_flows,
    read_matrix,
)
from secateur.tables.places import Points, has_axes, has_plain_degrees
from secateur.tables.roles import Roles
from secateur.tables.routes import check_no_legs, read_route
from secateur.tables.shop import looks_like_shop, read_shop

_IMPLIED = {"capacity": "knapsack", "rows": "flowshop", "start": "tsp", "end": "tsp", "open": "tsp"}
_QAP_ROWS = 600  # more than two matrices of the largest size have


class Spreadsheet:
    """The sheets that were asked for, and the kind of problem that they hold."""

    def __init__(
        self, file: str, sheets: list[Sheet], kind: str | None, options: Options, roles: Roles
    ) -> None:
        self._file, self._sheets = file, sheets
        self._is_declared = kind is not None
        if kind == "qap" or (kind is None and self._has_flows()):
            self.kind, self._grids = "qap", [*map(roles.apply, self._matrices())]
        elif len(sheets) > 1:
            raise self._several()
        else:
            self._grids = [roles.apply(find_table(sheets[0]))]
            implied = roles.kinds()
            self.kind = kind or (min(implied) if implied else _recognise(self._grids[0], options))

    def problem(self, options: Options) -> Problem:
        """To be called once."""
        if self.kind == "qap":
            return self._qap()
        given = self._sheets[0].source, self._grids[0], dict(options)
        if self.kind == "flowshop":
            return _flowshop(*given, is_declared=self._is_declared)
        return _tsp(*given) if self.kind == "tsp" else _knapsack(*given)

    def _has_flows(self) -> bool:
        """Two matrices alone could as well be kilometres and minutes."""
        if all(len(sheet.rows) < _QAP_ROWS for sheet in self._sheets):
            with contextlib.suppress(InputError):
                grids = self._matrices()
                are_square = all(0 <= len(g.columns) - len(g.lines) <= 1 for g in grids)
                return are_square and any(map(mentions_flows, grids))
        return False

    def _matrices(self) -> list[Grid]:
        if len(self._sheets) > 2:
            raise self._several()
        sheets = self._sheets if len(self._sheets) == 2 else halves(self._sheets[0])
        if not any(map(has_number, sheets[1].rows)):
            raise InputError(f"{sheets[1].source}: a QAP needs two matrices")
        return [find_table(sheet) for sheet in sheets]

    def _qap(self) -> Problem:
        grids = sorted(self._grids, key=lambda grid: not mentions_flows(grid))
        try:
            flows, distances = (read_matrix(grid, of_distances=False) for grid in grids)
        except InputError as error:
            hint = " (a QAP is two matrices, one below the other or on two sheets)"
            raise InputError(f"{error}{hint * (len(self._sheets) == 1)}") from None
        name = self._file if len(self._sheets) == 2 else self._sheets[0].source
        names = {"facilities": flows.labels, "labels": distances.labels}
        account = list(dict.fromkeys([*flows.account, *distances.account]))
        left_out = [*dict.fromkeys([*flows.left_out, *distances.left_out])]
        return built(
            name, qap, flows.values, distances.values, account=account, left_out=left_out, **names
        )

    def _several(self) -> InputError:
        first, second, *_ = titles = [shown(sheet.title) for sheet in self._sheets]
        return InputError(
            f"{self._file}: has numbers on the sheets {', '.join(titles[:40])}; pick one, as in "
            f"{self._file}:{first}, or two for --problem qap, as in {self._file}:{first}+{second}"
        )


def _recognise(grid: Grid, options: Options) -> str:
    is_shop = looks_like_shop(grid)
    is_matrix = looks_like_matrix(grid) and (not is_shop or has_no_diagonal(grid.columns[1:]))
    signs = {
        "tsp": has_plain_degrees(grid) or has_axes(grid) or is_matrix,
        "knapsack": looks_like_items(grid),
    }
    kinds = {kind for kind, is_seen in signs.items() if is_seen}
    if is_shop and not (has_plain_degrees(grid) or signs["knapsack"]):
        kinds.add("flowshop")
    if is_shop and _has_half_a_pair(grid) and not any(signs.values()):
        kinds.clear()
    if len(kinds) != 1:
        implied = {_IMPLIED[key] for key in options if key in _IMPLIED}
        kinds = implied & kinds if kinds else implied
    if len(kinds) != 1:
        check_no_legs(grid)
        raise grid.error(
            "the headings do not say which problem this is; give --problem flowshop, tsp, knapsack "
            "or qap (problem= in Python)"
        )
    return kinds.pop()


def _has_half_a_pair(grid: Grid) -> bool:
    """A price or a weight beside several machines casts no doubt on a shop."""
    known = words.LATITUDE | words.LONGITUDE
    if sum(evidence.of_shop(column.heading) == "machine" for column in grid.columns) < 2:
        known |= words.WEIGHT | words.PROFIT | words.WORTH
    return any(words.says(column.heading, known) for column in grid.columns)


def _flowshop(name: str, grid: Grid, options: Options, *, is_declared: bool) -> Problem:
    _check_no_size(grid)
    shop = read_shop(grid, options.pop("rows", None), is_declared=is_declared)
    names = {"labels": shop.jobs, "machines": shop.machines}
    return built(
        name, flowshop, shop.times, account=shop.account, left_out=shop.left_out, **names, **options
    )


def _check_no_size(grid: Grid) -> None:
    first = [numbers.whole(column.cells[0]) for column in grid.columns]
    if grid.header is None and first[:2] == [len(grid.lines) - 1, len(first)]:
        raise grid.error(
            "this may be a job, or the numbers of jobs and machines; put a header above the "
            "jobs, and no sizes"
        )


def _tsp(name: str, grid: Grid, options: Options) -> Problem:
    found = read_route(grid)
    labels: Sequence[object] = found.labels or range(1, len(found[0]) + 1)
    options = with_cities(name, labels, options)
    if isinstance(found, Points):
        options |= {"points": found.points, "metric": found.metric}
    else:
        options |= {"distances": found.values}
    return built(
        name, tsp, labels=labels, account=found.account, left_out=found.left_out, **options
    )


def _knapsack(name: str, grid: Grid, options: Options) -> Problem:
    items = read_items(grid)
    has_point = suits_decimal_point(grid, items.weights)
    capacity, remark = with_capacity(name, items.capacity, options, has_point=has_point)
    data = items.profits, items.weights, capacity
    return built(
        name,
        knapsack,
        *data,
        labels=items.labels,
        account=[remark, *items.account],
        left_out=items.left_out,
    )
