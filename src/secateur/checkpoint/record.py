"""What a checkpoint holds, and its fields in the file."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from secateur.exact.deepening.cutoffs import Measure
from secateur.exact.ledger import Tally
from secateur.exact.packed_work import PackedWork
from secateur.heuristics.kernels.layout import migrant_type
from secateur.model import bitset, spaces
from secateur.model.incremental import MAX_BRANCHING, MAX_SPLITS
from secateur.model.solution import Solution

Moment = tuple[float, float | None, float | None]
_WORK_ARRAYS = {
    "rows": np.int16,
    "positions": np.int32,  # 16 bits in version 1
    "items": np.int16,
    "is_open": np.bool_,
    "masks": np.uint64,
    "bounds": np.int64,
}


@dataclass(frozen=True)
class Stage:
    """One exact search: the proof, a step towards it, or the counting or listing after it."""

    work: PackedWork
    tally: Tally
    limit: int
    """No solution outside the work costs less, unless it was counted."""
    interval: tuple[int, int] | None
    tree: str
    """The name of the way of branching, which says who can resume the work: see `replay`."""
    is_mixed: bool
    """Whether searches of other trees have had a part in it."""
    room: int
    is_weighted: bool
    is_pruned: bool = False
    """Whether a bound has had a part in it."""
    was_lowered: bool = False
    """Whether this step of iterative deepening began with a higher limit."""
    pruner: str = ""
    """The user's bound that has had a part in it, if one is known to: see `stages.pruner_of`."""


@dataclass(frozen=True)
class Walks:
    """A heuristic's progress: its iterations, and the best solutions of its walks."""

    method: str
    iterations: int
    migrants: np.ndarray


@dataclass(frozen=True)
class Record:
    """All that is known of one problem. A run replaces only the parts that it has worked on."""

    problem: dict[str, Any]
    runs: int = 0
    seconds: float = 0.0
    incumbent: Solution | None = None
    history: tuple[Moment, ...] = ()
    stages: dict[str, Stage] = field(default_factory=dict)
    walks: Walks | None = None
    steps: tuple[Measure, ...] = ()
    """The finished steps of iterative deepening."""
    dial: int = 0
    """The setting of the dial that those steps, or a rehearsal, have led to."""
    sample: tuple[Solution, ...] = ()
    """Solutions with a user's costs, which are evaluated again on resuming."""


def to_fields(record: Record) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Turn a record into the header and the arrays of a file."""
    best, walks, arrays = record.incumbent, record.walks, {}
    header: dict[str, Any] = {
        "problem": record.problem,
        "runs": record.runs,
        "seconds": record.seconds,
        "incumbent": best and {"cost": str(best.cost), "solution": best.order},
        "history": record.history,
        "stages": {},
        "walks": walks and {"method": walks.method, "iterations": walks.iterations},
        "steps": [(str(step.cutoff), step.nodes, step.was_lowered) for step in record.steps],
        "dial": record.dial,
    }
    for name, stage in record.stages.items():
        header["stages"][name] = {
            "nodes": stage.tally.nodes,
            "counted": stage.tally.counted,
            "limit": str(stage.limit),
            "interval": stage.interval and [hex(end) for end in stage.interval],
            "tree": stage.tree,
            "mixed": stage.is_mixed,
            "room": stage.room,
            "weighted": stage.is_weighted,
            "pruned": stage.is_pruned,
            "lowered": stage.was_lowered,
            "pruner": stage.pruner,
        }
        listed = np.array(stage.tally.listed[: stage.room], np.int32)
        arrays[f"{name}.listed"] = listed.reshape(-1, stage.work.space.size)
        arrays |= {f"{name}.{part}": getattr(stage.work, part) for part in _WORK_ARRAYS}
    if walks:
        arrays["walks.costs"] = walks.migrants["cost"]
        arrays["walks.solutions"] = walks.migrants["solution"]
    if record.sample:
        arrays["sample.costs"] = np.array([each.cost for each in record.sample], np.int64)
        arrays["sample.solutions"] = np.array([each.order for each in record.sample], np.int32)
    return header, arrays


def from_fields(
    header: dict[str, Any], arrays: dict[str, np.ndarray], space: spaces.Space
) -> Record:
    """Rebuild a record. What could mislead compiled code raises one of `container.MALFORMED`."""
    best, walks = header["incumbent"], header["walks"]
    record = Record(
        header["problem"],
        int(header["runs"]),
        float(header["seconds"]),
        best
        and Solution(int(best["cost"]), spaces.checked_solution(space, best["solution"], "it")),
        tuple((float(seconds), cost, bound) for seconds, cost, bound in header["history"]),
        {name: _stage(name, stage, arrays, space) for name, stage in header["stages"].items()},
        steps=tuple(Measure(int(c), int(n), bool(low)) for c, n, low in header.get("steps", ())),
        dial=int(header.get("dial", 0)),
        sample=_sample(arrays, space),
    )
    if walks is None:
        return record
    migrants = np.zeros(len(arrays["walks.costs"]), migrant_type(space.size))
    migrants["cost"], migrants["solution"] = arrays["walks.costs"], arrays["walks.solutions"]
    _check_solutions(migrants["solution"], space)
    return replace(record, walks=Walks(str(walks["method"]), int(walks["iterations"]), migrants))


def _sample(arrays: dict[str, np.ndarray], space: spaces.Space) -> tuple[Solution, ...]:
    if "sample.costs" not in arrays:
        return ()
    costs, solutions = arrays["sample.costs"], arrays["sample.solutions"]
    _check_solutions(solutions, space)
    pairs = zip(costs.tolist(), solutions.tolist(), strict=True)
    return tuple(Solution(cost, tuple(order)) for cost, order in pairs)


def _stage(
    name: str, fields: dict[str, Any], arrays: dict[str, np.ndarray], space: spaces.Space
) -> Stage:
    parts: Iterator[np.ndarray] = (
        arrays[f"{name}.{part}"].astype(kind, casting="safe", copy=False)
        for part, kind in _WORK_ARRAYS.items()
    )
    work, listed, ends = PackedWork(space, *parts), arrays[f"{name}.listed"], fields["interval"]
    _check_work(work)
    _check_solutions(listed, space)
    return Stage(
        work,
        Tally(int(fields["nodes"]), int(fields["counted"]), tuple(map(tuple, listed.tolist()))),
        int(fields["limit"]),
        ends and (int(ends[0], 16), int(ends[1], 16)),
        str(fields["tree"]),
        bool(fields["mixed"]),
        int(fields["room"]),
        bool(fields["weighted"]),
        bool(fields["pruned"]),
        bool(fields.get("lowered")),
        str(fields.get("pruner", "")),
    )


def _check_work(work: PackedWork) -> None:
    size, items = work.space.size, spaces.item_count(work.space)
    paths, opens = (int(work.rows.sum(dtype=np.int64)),), int(work.is_open.sum())
    shapes = (len(work),), paths, paths, paths, (opens, bitset.words_for(items)), (opens,)
    if tuple(array.shape for array in work.arrays) != shapes:
        raise ValueError("the arrays of its work do not fit each other")
    lowest, highest = (-size, MAX_BRANCHING) if spaces.is_distinct(work.space) else (0, size - 1)
    ranges = (
        (work.rows, 1, size + 1 + MAX_SPLITS),
        (work.positions, lowest, highest),
        (work.items, 0, items - 1),
    )
    is_in_range = all(((low <= values) & (values <= high)).all() for values, low, high in ranges)
    strangers = work.masks & ~bitset.from_members(range(items), items)
    if (
        not is_in_range
        or strangers.any()
        or not work.masks.any(axis=1).all()
        or _has_false_path(work)
    ):
        raise ValueError("its work names a position or an item that the problem does not have")


def _has_false_path(work: PackedWork) -> bool:
    """Whether a path does not begin at the root, or fills more positions than there are."""
    is_too_long = work.rows - work.splits > work.space.size + 1
    return bool((is_too_long | (work.positions[work.starts[0][:-1]] >= work.space.size)).any())


def _check_solutions(solutions: np.ndarray, space: spaces.Space) -> None:
    if spaces.is_distinct(space):
        is_valid = (np.sort(solutions) == np.arange(space.size)).all()
    else:
        is_valid = ((solutions >= 0) & (solutions < np.array(space.sizes))).all()
    if not is_valid:
        raise ValueError("it lists a solution that the problem does not have")
