"""Defines the fields of a result. `Result` adds the ways to print, draw and save them."""

import dataclasses
import functools
import json
from dataclasses import dataclass, field
from typing import Any, Literal

from secateur.common.wording import plain_label
from secateur.model.left_out import LeftOut
from secateur.model.scale import Nearest
from secateur.results.figures import written
from secateur.results.report import ProblemView, Report, Table
from secateur.results.version import FORMAT_VERSION

Status = Literal["optimal", "feasible", "cutoff", "infeasible", "unknown"]


@dataclass(frozen=True, kw_only=True)
class ThreadShare:
    """One CPU thread's part in an exact search."""

    nodes: int
    steals: int
    idle_seconds: float


@dataclass(frozen=True, kw_only=True)
class Share:
    """One device's part in a search."""

    device: str
    explorers: int
    """The number of searches that the device runs at once: on a GPU, one for each thread."""
    nodes: int
    share: float
    """Its fraction of all nodes, or for a heuristic of all iterations."""
    walks: int = 0
    iterations: int = 0
    """The mean number of iterations of its walks."""
    speed: float | None = None
    """Iterations of one walk in a second of work."""
    restarts: int = 0
    """The runs from a fresh start that its iterations were divided into; 0 if they were not."""
    idle_seconds: float | None = None
    """In an exact search, the mean time that its explorers were idle during this run."""
    objective: float | None = None
    """The cost of the best solution that it had."""
    suggested_clock_mhz: int | None = None
    """With `save-energy`: the supported clock at which this GPU would just fill the budget."""
    steals: int = 0
    """The times that one of its explorers was given work by another, here or elsewhere."""
    threads: tuple[ThreadShare, ...] = ()
    """In an exact search on a CPU, the figures of each thread."""


@dataclass(frozen=True)
class Moment:
    """The incumbent's objective and the bound, when one of them changed."""

    seconds: float
    objective: float | None
    bound: float | None


@dataclass(frozen=True)
class Incumbent:
    """A solution that is better than all before it, as a callback receives it."""

    objective: float
    solution: tuple[int, ...]
    """The item at each position, as an index from 0."""
    labels: tuple[Any, ...]
    """The same items by the instance's own names."""
    seconds: float
    """The time of the search at which it was found."""


@dataclass(frozen=True, kw_only=True, repr=False)
class ResultFields:
    """The fields that `Result` documents."""

    status: Status
    stop_reason: str
    objective: float | None
    bound: float | None
    gap: float | None
    tolerance: float = 0
    solution: tuple[int, ...] | None
    labels: tuple[Any, ...] | None
    count: int | None = None
    solutions: tuple[tuple[int, ...], ...] | None = None
    nodes: int
    count_nodes: int | None = None
    nodes_to_close: float | None = None
    seconds_to_close: float | None = None
    iterations: int | None = None
    search_seconds: float
    compile_seconds: float
    seed: int
    workers: tuple[Share, ...]
    history: tuple[Moment, ...]
    energy: dict[str, Any] | None = field(default=None, hash=False)
    problem: str = ""
    problem_id: str = ""
    maximize: bool = False
    left_out: tuple[LeftOut, ...] = ()
    method: str = ""
    settings: dict[str, Any] = field(default_factory=dict, hash=False)
    policy: str | None = None
    checkpoint_error: str | None = None
    format_version: int = FORMAT_VERSION
    _view: ProblemView | None = field(default=None, compare=False)

    def _json(self, *, in_ascii: bool = True) -> dict[str, str]:
        """Return each field as JSON text. The `json` module cannot write exact decimals."""
        names = (each.name for each in dataclasses.fields(self) if each.compare)
        fields = {name: getattr(self, name) for name in names}
        fields["labels"] = self.labels and list(map(plain_label, self.labels))
        fields["objective"], fields["bound"] = self._figures()
        fields |= {"facts": self.facts} if self.facts else {}
        return {
            name: written(value)
            if isinstance(value, Nearest)
            else json.dumps(value, default=dataclasses.asdict, ensure_ascii=in_ascii)
            for name, value in fields.items()
        }

    @functools.cached_property
    def facts(self) -> dict[str, str]:
        """What the problem's report adds, by name: a shop's makespan and late jobs, for example."""
        if self._view and self.status == "infeasible":
            cause = self._view.report.obstacle(self._view)
            return {"cause": cause} if cause else {}
        has_facts = self._view and type(self._view.report).facts is not Report.facts
        shown = self._table() if has_facts else None
        return dict(shown[0].report.facts(*shown)) if shown else {}

    def _figures(self) -> list[Any]:
        """Return the objective and the bound as they are to be shown."""
        view, both = self._view, (self.objective, self.bound)
        return [each if each is None or not view else view.meaningful(each) for each in both]

    def _table(self) -> tuple[ProblemView, Table] | None:
        if self._view is None or self.solution is None or self.objective is None:
            return None
        return self._view.true_of(self.solution, self.objective)
