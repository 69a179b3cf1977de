"""What a search returns."""

import dataclasses
import json
import os
import reprlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from secateur.errors import InputError
from secateur.model.left_out import LeftOut
from secateur.model.scale import Nearest
from secateur.reports.figures import written
from secateur.reports.summary import summary
from secateur.versions import FORMAT_VERSION
from secateur.wording import encodable, plain_label

if TYPE_CHECKING:
    from secateur.reports.subject import Subject
    from secateur.reports.tables import Table

Status = Literal["optimal", "feasible", "cutoff", "infeasible", "unknown"]
_BRIEF = reprlib.Repr()
_BRIEF.maxtuple = 20


@dataclass(frozen=True, kw_only=True)
class ThreadShare:
    """One CPU thread's part in a proof."""

    nodes: int
    steals: int
    idle_seconds: float


@dataclass(frozen=True, kw_only=True)
class Share:
    """One device's part in a search."""

    device: str
    explorers: int
    """The searches that it runs at once: on a GPU, one a thread."""
    nodes: int
    share: float
    """Of all nodes, or for a heuristic of all iterations, from 0 to 1."""
    walks: int = 0
    iterations: int = 0
    """Of one of its walks, on average."""
    speed: float | None = None
    """Iterations of one walk in a second of work."""
    restarts: int = 0
    """The runs from a fresh start that its iterations were divided into; 0 if they were not."""
    idle_seconds: float | None = None
    """In a proof: the part of this run that one of its explorers did not search for, on average."""
    objective: float | None = None
    """The cost of the best solution that it had."""
    suggested_clock_mhz: int | None = None
    """With `save-energy`: the supported clock at which this GPU would just fill the budget."""
    steals: int = 0
    """The times that one of its explorers was given work by another, here or elsewhere."""
    threads: tuple[ThreadShare, ...] = ()
    """In a proof on a CPU: the same for each thread."""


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
    labels: tuple[Any, ...]
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Result:
    """What is known about a problem after a search, and what that took. Missing values are None.

    Attributes
    ----------
    status
        `optimal`: proved. `feasible`: a solution, without proof. `cutoff`: proved that nothing
        beats the cutoff. `infeasible`: proved that there is no solution. `unknown`: none of these.
    stop_reason
        `completed`, `time_limit`, `iteration_limit`, `energy_limit`, `target`, `stagnation` or
        `interrupted`.
    objective
        The cost of `solution`, checked against the original data. With decimals it is the nearest
        float, as is `bound`; printing and `to_json` give every digit of both, or 14 if the
        data had to be rounded.
    bound
        No solution of the whole problem is better, however the search ended.
    gap
        `abs(objective - bound) / abs(objective)`.
    tolerance
        0 for integer costs. With floats, `optimal` means that nothing is better by more than this.
    solution, labels
        The item at each position: as an index from 0, and by the instance's own name or number.
    count, solutions
        With `all`: the number of optimal solutions, if they have all been counted, and as many of
        them as were asked for.
    iterations
        Of a heuristic: the most that one of its walks has done.
    energy
        `joules`, `watts`, `energy_delay` and `energy_delay_squared` of this run, and each of its
        `devices`, as far as they could be measured.
    nodes
        The subproblems whose children were bounded.
    count_nodes
        Those among them that counting took. With integer costs this is the same in every run.
    nodes_to_close, seconds_to_close
        Where the bound was raised in steps: a rough estimate of what a proof of `objective`, or of
        the cutoff, would still take on these devices.
    search_seconds, compile_seconds
        The search, and before it the time to compile or load code and to start the devices.
    seed
        The seed of the heuristic.
    workers
        Each device that took part: `device`, `explorers`, `nodes`, `share` and `idle_seconds`. For
        a proof also `steals`, and for each of a CPU's `threads` its `nodes`, `steals` and
        `idle_seconds`. For a heuristic also `walks`, `iterations`, `speed`, `restarts`,
        `objective` and `suggested_clock_mhz`.
    problem, problem_id, maximize
        The problem's name, a digest of its data, and its sense.
    left_out
        The rows and columns of the problem's table that were not used. Each has a `kind`, which is
        `row` or `column`, a `name` and a `reason`.
    method, settings, policy
        The method's name, its settings as far as they are not the defaults, and how a heuristic
        shared out its time.
    history
        `seconds`, `objective` and `bound` at each change of the last two.
    checkpoint_error
        Why the last checkpoint could not be written, so that the file lacks work of this run.
    format_version
        The version of the object that `to_json` gives.
    """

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
    _subject: "Subject | None" = field(default=None, compare=False)

    def to_json(self) -> str:
        """Every field, as one JSON object."""
        return "{" + ", ".join(f'"{key}": {text}' for key, text in self._json().items()) + "}"

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save the solution by name: a schedule, a route, an assignment, items or a board.

        Any other problem gets a plain listing. An older file is replaced only if secateur wrote it,
        and only by a whole new one.

        Parameters
        ----------
        path
            Its suffix says the format: `.csv`, `.json`, `.tour` for a TSP or `.sln` for a QAP.

        Raises
        ------
        InputError
            If there is no solution, the suffix does not suit, or the file cannot be written or is
            not secateur's.
        """
        from secateur.formats.saving import checked_path
        from secateur.formats.writers import write

        file, table = checked_path(path), self._table()
        if table is None or self._subject is None:
            cause = "has no solution" if self.solution is None else "does not come from solve"
            raise InputError(f"{file}: was not written, as the result {cause}")
        write(file, self, self._subject, table)

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        only: Literal["solution", "history"] | None = None,
    ) -> Any:
        """Draw the solution of a built-in problem, and below it the incumbent and bound over time.

        Parameters
        ----------
        path
            A `.png` or `.svg` file to save it in.
        only
            One of the two parts, to leave out the other.

        Returns
        -------
        matplotlib.figure.Figure
            A notebook shows it. It is not one of pyplot's, so it needs no display and no closing.

        Raises
        ------
        InputError
            If the file cannot be written or is not secateur's, or there is no solution to draw by
            itself.
        """
        from secateur.formats.saving import checked_path
        from secateur.plots.result import plot_result

        file = None if path is None else checked_path(path)
        return plot_result(self, self._subject, self._table(), file, only)

    def __str__(self) -> str:
        return encodable(summary(self))

    def __repr__(self) -> str:
        names = "status", "stop_reason", "objective", "bound", "labels"
        return f"Result({', '.join(f'{n}={_BRIEF.repr(getattr(self, n))}' for n in names)}, ...)"

    def _repr_html_(self) -> str:
        from secateur.reports.notebook import page

        return page(self, self._table())

    def _json(self, *, in_ascii: bool = True) -> dict[str, str]:
        """The text of each field. `json` cannot write exact decimals."""
        names = (each.name for each in dataclasses.fields(self) if each.compare)
        fields = {name: getattr(self, name) for name in names}
        fields["labels"] = self.labels and list(map(plain_label, self.labels))
        fields["objective"], fields["bound"] = self._figures()
        return {
            name: written(value)
            if isinstance(value, Nearest)
            else json.dumps(value, default=dataclasses.asdict, ensure_ascii=in_ascii)
            for name, value in fields.items()
        }

    def _figures(self) -> list[Any]:
        """The objective and the bound, to show."""
        subject, both = self._subject, (self.objective, self.bound)
        return [each if each is None or not subject else subject.meaningful(each) for each in both]

    def _table(self) -> "Table | None":
        from secateur.reports.tables import table_of

        if self._subject is None or self.solution is None or self.objective is None:
            return None
        return table_of(self._subject, self.solution, self.objective)
