"""All that a user says of a shop, checked and counted in whole units."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from secateur import InputError
from secateur.problems.decimals import Scaled, fitted, scaled, side_by_side
from secateur.problems.flowshop import data
from secateur.toolkit import counted, one_of, quoted
from secateur.toolkit.reports import Label, in_units, written
from secateur.toolkit.tables import folded

OBJECTIVES = "makespan", "flow-time", "tardiness", "late-jobs", "max-lateness"
_NEED_DUES = OBJECTIVES[2:]
_LARGEST_SUM = 1 << 56  # of weighted times, which leaves room for the sums that bounds take


@dataclass(frozen=True, eq=False)
class Terms:
    """A shop in integers. All times have one unit, and the weights another."""

    objective: str
    times: np.ndarray
    """[job, machine], for a job's whole quantity."""
    skipped: np.ndarray
    releases: np.ndarray
    dues: np.ndarray
    has_due: np.ndarray
    weights: np.ndarray
    changeovers: Mapping[int, np.ndarray]
    """By machine: [job before, job after]. Machines may share one array."""
    no_wait: bool
    time_decimals: int
    weight_decimals: int
    time_rounding: list[str]
    weight_rounding: list[str]
    """Each has a remark if those numbers had to be rounded."""

    @property
    def is_rounded(self) -> bool:
        """Whether the cost is made of rounded numbers."""
        return any(self._in_cost(bool(self.time_rounding), bool(self.weight_rounding)))

    @property
    def decimals(self) -> int:
        """The decimals of the cost."""
        return sum(self._in_cost(self.time_decimals, self.weight_decimals))

    def _in_cost(self, of_times: int, of_weights: int) -> list[int]:
        return [
            of_times * (self.objective != "late-jobs"),
            of_weights * (self.objective != "makespan"),
        ]

    @functools.cached_property
    def horizon(self) -> int:
        """No job of any order ends later."""
        longest = sum(sum(each.max(axis=0).tolist()) for each in self.changeovers.values())
        return int(self.releases.max()) + sum(self.times.sum(axis=1).tolist()) + int(longest)

    @property
    def grace(self) -> int:
        """How late a job may seem only because times were rounded."""
        return (sum(self.times.shape) * 2 + self.horizon // 10**12) * bool(self.time_rounding)

    @property
    def is_plain(self) -> bool:
        """Whether each order has the cost that it has in the classic flow shop."""
        return _is_plain(
            self.objective, self.skipped, self.releases, self.changeovers or self.no_wait
        )

    def in_words(self) -> list[str]:
        """Return what sets it apart from the classic flow shop, for its name."""
        features = {
            "release times": self.releases.any(),
            "due times": self.has_due.any(),
            "skipped stages": self.skipped.any(),
            "changeovers": self.changeovers,
            "no waiting": self.no_wait,
        }
        named = ", ".join(name for name, is_there in features.items() if is_there)
        aim = f"least {self.measure}" * (self.objective != "makespan" or bool(self.has_due.any()))
        return [
            *filter(None, [named and f"with {named}", aim]),
            *self.time_rounding,
            *self.weight_rounding,
        ]

    @property
    def measure(self) -> str:
        """What the objective is called."""
        is_weighted = (
            self.objective != "makespan" and (self.weights != 10**self.weight_decimals).any()
        )
        return "weighted " * bool(is_weighted) + self.objective.replace("-", " ")


def terms_of(
    times: Scaled,
    machines: Sequence[Label],
    *,
    objective: str | None = None,
    releases: Any = None,
    dues: Any = None,
    weights: Any = None,
    quantities: Any = None,
    skipped: Any = None,
    changeovers: Any = None,
    no_wait: bool = False,
) -> Terms:
    """Check the arguments of `flowshop` that have these names, and bring them to one unit."""
    if no_wait not in (True, False):
        raise InputError(f"no_wait must be True or False, not {no_wait!r}")
    jobs, stages = times.whole.shape
    _check_not_negative("times", times)
    if quantities is not None:
        times = _product(times, _by_job("quantities", quantities, jobs))
    has_due = np.array([not _is_missing(due) for due in ([None] * jobs if dues is None else dues)])
    objective = _objective(objective, bool(has_due.any()))
    tables, table_of = _changeovers(changeovers, machines, jobs)
    parts = [
        times,
        _by_job("releases", [0] * jobs if releases is None else releases, jobs),
        _by_job("dues", [0] * jobs if dues is None else _or_zero(dues), jobs, may_be_negative=True),
        *tables,
    ]
    shares = _by_job("weights", [1] * jobs if weights is None else weights, jobs)
    skips = _skipped(skipped, times.whole)
    if dues is None and _is_plain(objective, skips, parts[1].whole, tables or no_wait):
        (joint,) = fitted(data.fits, times)
        whole = np.pad(data.checked_times(joint), ((0, 0), (0, 2)))
    else:
        fits = functools.partial(_fits, stages)
        joint, shares = fitted(fits, side_by_side(*parts), shares)
        if not fits(joint.whole, shares.whole):
            advice = joint.advice("times") + shares.advice("weights") or "; use a coarser unit"
            raise InputError(f"the times and weights are too large to add up in 64 bits{advice}")
        whole = joint.whole.astype(np.int64)
    matrices = np.hsplit(whole[:, stages + 2 :], len(tables)) if tables else []
    return Terms(
        objective=objective,
        times=np.ascontiguousarray(whole[:, :stages]),
        skipped=skips,
        releases=whole[:, stages],
        dues=whole[:, stages + 1],
        has_due=has_due,
        weights=shares.whole[:, 0],
        changeovers={at: matrices[own] for at, own in table_of.items() if matrices[own].any()},
        no_wait=bool(no_wait),
        time_decimals=joint.decimals,
        weight_decimals=shares.decimals,
        time_rounding=joint.account("times"),
        weight_rounding=shares.account("weights"),
    )


def _is_plain(objective: str, skipped: np.ndarray, releases: np.ndarray, others: object) -> bool:
    """Skipping changes no makespan if jobs only ever leave the line early, or only join it late."""
    turns = np.diff(skipped[:, ~skipped.all(axis=0)].astype(np.int8), axis=1)
    overtakes = (turns > 0).any() and (turns < 0).any()
    return objective == "makespan" and not (overtakes or releases.any() or others)


def _objective(given: str | None, has_dues: bool) -> str:
    if given is None:
        return "tardiness" if has_dues else "makespan"
    if one_of("objective", given, OBJECTIVES) in _NEED_DUES and not has_dues:
        raise InputError(f"the objective {given} needs due times, and no job has one")
    return given


def _is_missing(due: Any) -> bool:
    return due is None or type(due).__name__ == "NAType" or due != due or due == np.inf


def _or_zero(dues: Any) -> list[Any]:
    return [0 if _is_missing(due) else due for due in dues]


def _by_job(name: str, values: Any, jobs: int, may_be_negative: bool = False) -> Scaled:
    """Scale a number for each job, as a table of one column."""
    if len(values) != jobs:
        raise InputError(f"{name} must have {counted(jobs, 'number')}, not {len(values):,}")
    found = scaled(name, values, dimensions=1)
    if not may_be_negative:
        _check_not_negative(name, found)
    marks = None if found.computed is None else found.computed[:, None]
    return found._replace(whole=found.whole[:, None], computed=marks)


def _check_not_negative(name: str, table: Scaled) -> None:
    for place in np.argwhere(table.whole < 0)[:1]:
        number = written(in_units(int(table.whole[*place]), table.decimals))
        raise InputError(f"{name}{''.join(f'[{at}]' for at in place)} is negative: {number}")


def _product(times: Scaled, quantities: Scaled) -> Scaled:
    whole = times.whole.astype(object) * quantities.whole.astype(object)
    marks = [each.computed for each in (times, quantities) if each.computed is not None]
    computed = np.broadcast_to(marks[0] | marks[-1], whole.shape) if marks else None
    rounded_to = max(times.rounded_to, quantities.rounded_to)
    return Scaled(whole, times.decimals + quantities.decimals, computed, rounded_to)


def _changeovers(
    given: Any, machines: Sequence[Label], jobs: int
) -> tuple[list[Scaled], dict[int, int]]:
    """Return the matrices, and for each machine that has one its place among them."""
    if given is None:
        return [], {}
    if not isinstance(given, Mapping):
        return [_matrix("changeovers", given, jobs)], dict.fromkeys(range(len(machines)), 0)
    tables, table_of = list[Scaled](), dict[int, int]()
    for name, matrix in given.items():
        found = [at for at, own in enumerate(machines) if folded(own) == folded(name)]
        if len(found) != 1 or found[0] in table_of:
            known = ", ".join(map(quoted, machines[:20]))
            raise InputError(f"changeovers must name each machine once, of {known}, not {name!r}")
        table_of[found[0]] = len(tables)
        tables.append(_matrix(f"changeovers[{name!r}]", matrix, jobs))
    return tables, table_of


def _matrix(name: str, given: Any, jobs: int) -> Scaled:
    table = scaled(name, given)
    if table.whole.shape != (jobs, jobs):
        raise InputError(f"{name} must have a row and a column for each of {counted(jobs, 'job')}")
    table = table._replace(whole=np.where(np.eye(jobs, dtype=bool), 0, table.whole))
    _check_not_negative(name, table)
    return table


def _skipped(given: Any, times: np.ndarray) -> np.ndarray:
    if given is None or isinstance(given, bool | np.bool_):
        return np.asarray((times == 0) & bool(given))
    flags = np.array(given, object)
    if flags.shape != times.shape or not np.isin(flags, [0, 1]).all():
        raise InputError("skipped must be True, or a table of True and False shaped like the times")
    for job, machine in np.argwhere(flags.astype(bool) & (times != 0))[:1]:
        raise InputError(f"skipped[{job}][{machine}] is True, so that time must be 0")
    return flags.astype(bool)


def _fits(stages: int, table: np.ndarray, weights: np.ndarray) -> bool:
    """Whether weighted sums stay small. The table has times, releases, dues and changeovers."""
    times, moments, changeovers = np.hsplit(abs(table), [stages, stages + 2])
    longest = times.sum() + 2 * moments.max() + changeovers.max(initial=0) * times.size
    return bool(longest * (1 + sum(weights.ravel().tolist())) < _LARGEST_SUM)
