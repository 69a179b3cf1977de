"""What the bounds know from the root: its duals, and the least weight of a route by each arc."""

from typing import Any, NamedTuple

import numpy as np

from secateur import Node, bitset
from secateur.problems.tsp import assignment, held_karp, partial
from secateur.problems.tsp.assignment import PLAN_ROWS, WORK_ROWS
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.held_karp import BEST, PENALTY
from secateur.toolkit import UNBOUNDED, joined
from secateur.toolkit.kernels import run_once

_ROOT_EFFORT = 400_000_000  # steps of the ascent times pairs of cities
_STEPS_A_CITY = 40
_SHRINKS = 40  # that the root's ascent has the steps for
_PLAIN_SIZE = 9  # up to here, plain Python is done before a compiler has started


class Tables(NamedTuple):
    """The root's tables. Compiled code finds them in the same tuple as the fields of `Cities`."""

    is_real: bool
    most: int
    """The largest size of a penalty."""
    stride: int
    """How far above its bound an ascent aims, at most."""
    floor: int
    """The root's bound."""
    duals: np.ndarray
    """The plan of the root's assignment, or its penalties."""
    entry: np.ndarray
    """[from, to]: the root's bound for routes with this arc."""
    near: np.ndarray
    """[city]: the other cities, by the entry of the better arc between the two."""


class _Assignment(NamedTuple):
    plan: np.ndarray
    work: np.ndarray


class _Ascent(NamedTuple):
    state: np.ndarray
    free: np.ndarray
    scratch: np.ndarray
    floor: np.ndarray


def for_assignments(cities: Cities) -> Tables:
    """Solve the root's assignment."""
    tables, size = _blank(cities), len(cities.distance)
    plan, work = (np.zeros((rows, size + 1), np.int64) for rows in (PLAN_ROWS, WORK_ROWS))
    run_once(_assign, joined(cities, tables), _Assignment(plan, work), compiled=size > _PLAIN_SIZE)
    floor = cities.offset + int(assignment.value(cities.weight, plan))
    reduced = cities.weight - plan[assignment.ROW_DUAL, :, None] - plan[assignment.COLUMN_DUAL]
    return tables._replace(floor=floor, duals=plan, entry=floor + reduced)


def for_trees(cities: Cities) -> Tables:
    """Raise the root's penalties. Without symmetry they start from the assignment's duals."""
    tables, size = _blank(cities), len(cities.distance)
    head, tail = partial.first_head(cities), partial.first_tail(cities)
    inner = np.setdiff1d(np.arange(size), [head, tail])
    penalties = np.zeros((2, size + 1), np.int64)
    if not cities.is_symmetric:
        penalties = np.clip(-for_assignments(cities).duals[:2], -tables.most, tables.most)
    tables = tables._replace(duals=penalties, near=_near(np.zeros_like(cities.weight)))
    if not len(inner):
        return tables._replace(floor=cities.offset + int(cities.weight[head, tail]))

    scratch = np.zeros((held_karp.SCRATCH_ROWS, size + 1), np.int64)
    state, result = np.zeros(partial.STATE_SIZE, np.int64), np.zeros(1, np.int64)
    memory = _Ascent(state, bitset.from_members(inner.tolist(), size), scratch, result)
    run_once(_ascend, joined(cities, tables), memory, compiled=size > _PLAIN_SIZE)
    floor, penalties = int(result[0]), scratch[BEST : BEST + 2].copy()
    if floor >= cities.ceiling:
        return tables._replace(floor=cities.ceiling)

    arcs = cities.weight + penalties[held_karp.LEAVE, :, None] + penalties[held_karp.ENTER]
    entry = floor + arcs - _bottlenecks(arcs, scratch[held_karp.CITIES, : len(inner)], scratch)
    entry[head], entry[:, tail] = scratch[partial.AFTER_HEAD], scratch[partial.BEFORE_TAIL]
    return tables._replace(floor=floor, duals=penalties, entry=entry, near=_near(entry))


def _blank(cities: Cities) -> Tables:
    """Return tables that rule nothing out."""
    unruled = np.abs(cities.distance).mean() * cities.scale
    heaviest = int(np.abs(cities.weight).max())
    return Tables(
        is_real=cities.distance.dtype.kind == "f",
        most=4 * heaviest,
        stride=max(1, int(min(unruled, heaviest))),
        floor=0,
        duals=np.zeros((1, 1), np.int64),
        entry=np.full_like(cities.weight, UNBOUNDED),
        near=np.zeros((1, 1), np.int16),
    )


def _assign(tables: Any, memory: _Assignment) -> None:
    size, head, tail = len(tables.distance), partial.first_head(tables), partial.first_tail(tables)
    assignment.begin(memory.plan, size, head, tail)
    for row in range(size + 1):
        if row == head or (row < size and row != tail):
            assignment.augment(tables.weight, memory.plan, row, head, tail, memory.work)


def _ascend(tables: Any, memory: _Ascent) -> None:
    """Run the root's ascent, and leave the tree of the best penalties in scratch."""
    size, state, scratch = len(tables.distance), memory.state, memory.scratch
    partial.root(tables, state, scratch)
    steps, too_much = min(_STEPS_A_CITY * size, _ROOT_EFFORT // size**2), tables.ceiling
    node = Node(partial.pin_count(tables), too_much, memory.free, memory.free, True)
    count = held_karp.begin(tables, state, node, too_much, scratch)
    patience = max(2, steps // _SHRINKS)
    memory.floor[0] = held_karp.ascend(tables, state, count, too_much, steps, patience, scratch)
    if memory.floor[0] < too_much:
        for side in range(2):
            for city in range(len(tables.weight)):
                scratch[PENALTY + side, city] = scratch[BEST + side, city]
        memory.floor[0] = held_karp.relax(tables, state, count, too_much, scratch)


def _bottlenecks(arcs: np.ndarray, joined: np.ndarray, scratch: np.ndarray) -> np.ndarray:
    """Return the heaviest edge on the tree's path between any two cities, which an arc replaces."""
    heaviest = arcs.copy()
    for count, city in enumerate(joined.tolist()[1:], 1):
        link, earlier = int(scratch[held_karp.PARENT, city]), joined[:count]
        parent, edge = (link, arcs[link, city]) if link >= 0 else (~link, arcs[city, ~link])
        path = np.where(earlier == parent, edge, np.maximum(heaviest[parent, earlier], edge))
        heaviest[city, earlier] = heaviest[earlier, city] = path
    return heaviest


def _near(entry: np.ndarray) -> np.ndarray:
    better = np.minimum(entry, entry.T)[:-1, :-1]
    return np.argsort(better, axis=1, kind="stable").astype(np.int16)
