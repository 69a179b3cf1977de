"""What the bounds know from the root: its duals, and the least weight of a route by each arc."""

from typing import NamedTuple

import numpy as np

from secateur.problems.tsp import assignment
from secateur.problems.tsp.assignment import COLUMN_DUAL, PLAN_ROWS, ROW_DUAL, ROW_OF, WORK_ROWS
from secateur.problems.tsp.cities import MAX_SUM, Cities, without_fines
from secateur.problems.tsp.proof import pins
from secateur.problems.tsp.proof.core import BITS
from secateur.problems.tsp.proof.duals import Duals, duals_of
from secateur.problems.tsp.proof.graph import Graph
from secateur.problems.tsp.proof.separation import Cut
from secateur.toolkit.kernels import run_once

_PLAIN_SIZE = 60  # up to here, plain Python assigns before a compiler has started
NEAREST = 8  # the arcs of a city that show what is usual


class Tables(NamedTuple):
    """The root's tables. Compiled code finds them in the same tuple as the fields of `Cities`."""

    is_real: bool
    by_subtours: bool
    """Whether the bound is the assignment's, and not that of 1-trees."""
    floor: int
    """The root's bound."""
    entry: np.ndarray
    """[from, to]: the root's bound for routes with this arc."""
    near: np.ndarray
    """[from]: all cities, in the order of their entries."""
    penalties: np.ndarray
    """[vertex]: what is added to the weight of each of its edges."""
    before: np.ndarray
    """[city]: its predecessor in the root's assignment, or -1."""
    shortest: int
    """The least weight of an arc between two real cities."""
    tie: int
    """Weights that differ by no more than this are as good as equal."""
    reach: int
    """How far above its bound an ascent aims, at most."""
    most: int
    """The largest size of a penalty or a price, with which no sum passes 64 bits."""
    cuts: int
    """The number of combs. Each has a price, and the crossings that it asks for."""
    prices: np.ndarray
    crossings: np.ndarray
    words: int
    inside: np.ndarray
    """[vertex, word]: a bit for each set of a comb that the vertex is in."""
    cut_of: np.ndarray
    """[word, bit]: the comb of a set."""


class _Assignment(NamedTuple):
    plan: np.ndarray
    work: np.ndarray


def room_for_cuts(cities: int) -> int:
    """Return the most combs that nodes keep prices for."""
    return min(cities, 200)


def for_assignments(cities: Cities) -> Tables:
    """Solve the root's assignment."""
    graph, size = Graph.of(cities, is_directed=True), cities.size
    plan, work = (np.zeros((rows, size + 1), np.int64) for rows in (PLAN_ROWS, WORK_ROWS))
    run_once(_assign, cities, _Assignment(plan, work), compiled=size > _PLAIN_SIZE)
    floor = cities.offset + int(assignment.value(cities.weight, plan))
    duals = plan[[ROW_DUAL, COLUMN_DUAL], : graph.shift].ravel()
    tables = _with_entries(cities, graph, floor, graph.less(graph.weight, duals))
    before = plan[ROW_OF, : graph.shift].clip(-1)
    return tables._replace(by_subtours=True, penalties=-duals, before=before)


def for_trees(cities: Cities) -> Tables:
    """Run the cutting planes."""
    return _from_duals(cities, duals_of(cities))


def _from_duals(cities: Cities, duals: Duals) -> Tables:
    """Turn the prices of the cutting planes into those of 1-trees."""
    graph, penalties = duals.graph, -duals.vertices
    for cut, price in duals.cuts.items():  # a 1-tree keeps the cuts of one set by itself
        if price and len(cut.sets) == 1:
            inside = np.isin(np.arange(graph.vertices), list(cut.sets[0]))
            penalties[inside != inside[0]] -= price
    tables = _with_scales(cities, _with_entries(cities, graph, duals.floor, duals.rises))
    most = 4 * MAX_SUM // max(2 * graph.vertices, tables.cut_of.size)
    combs = {cut: min(price, most) for cut, price in duals.cuts.items() if len(cut.sets) > 1}
    return _with_combs(tables._replace(penalties=penalties.clip(-most, most), most=most), combs)


def _with_entries(cities: Cities, graph: Graph, floor: int, rises: np.ndarray) -> Tables:
    """Return tables without penalties, scales or combs."""
    count, entry = len(graph.weight), floor + rises
    is_barred = (graph.weight >= cities.ceiling) | np.eye(count, dtype=bool)
    entry[is_barred] = entry[is_barred].clip(cities.ceiling)
    near, cuts = np.argsort(entry, axis=1, kind="stable").astype(np.int16), room_for_cuts(count)
    return Tables(
        is_real=cities.distance.dtype.kind == "f",
        by_subtours=False,
        floor=floor,
        entry=entry,
        near=near,
        penalties=np.zeros(graph.vertices, np.int64),
        before=np.zeros(count, np.int64),
        shortest=0,
        tie=0,
        reach=0,
        most=0,
        cuts=0,
        prices=np.zeros(cuts, np.int64),
        crossings=np.zeros(cuts, np.int64),
        words=0,
        inside=np.zeros((graph.vertices, _words_for(count)), np.int64),
        cut_of=np.zeros((_words_for(count), BITS), np.int16),
    )


def _with_scales(cities: Cities, tables: Tables) -> Tables:
    """Fill in the usual sizes of weights, by which an ascent steps and edges are chosen."""
    count = len(tables.entry)
    arcs = without_fines(cities)[:count, :count]
    is_arc = np.pad(~np.eye(cities.size, dtype=bool), (0, count - cities.size))
    shortest = int(arcs[is_arc].min())
    lengths = np.take_along_axis(np.where(is_arc, arcs - shortest, 0), tables.near[:, :NEAREST], 1)
    reach = int(min(4 * lengths.mean() or abs(shortest) or cities.scale, MAX_SUM)) + 1
    tie = max(abs(tables.floor), reach) >> 26 if tables.is_real else cities.scale
    return tables._replace(shortest=shortest, tie=tie, reach=reach)


def _with_combs(tables: Tables, combs: dict[Cut, int]) -> Tables:
    """Fill in the combs that there is room for: the dearest, and then the latest."""
    sets = cuts = 0
    for comb in sorted(combs, key=combs.__getitem__)[::-1]:
        if cuts < len(tables.prices) and sets + len(comb.sets) <= tables.cut_of.size:
            tables.prices[cuts], tables.crossings[cuts] = combs[comb], comb.crossings
            for members in comb.sets:
                word, bit = divmod(sets, BITS)
                tables.inside[list(members), word] |= 1 << bit
                tables.cut_of[word, bit], sets = cuts, sets + 1
            cuts += 1
    return tables._replace(cuts=cuts, words=-(-sets // BITS))


def _words_for(cities: int) -> int:
    return 1 + room_for_cuts(cities) * 5 // BITS


def _assign(cities: Cities, memory: _Assignment) -> None:
    size, head, tail = len(cities.distance), pins.first_head(cities), pins.first_tail(cities)
    assignment.begin(memory.plan, size, head, tail)
    for row in range(size + 1):
        if row == head or (row < size and row != tail):
            assignment.augment(cities.weight, memory.plan, row, head, tail, memory.work)
