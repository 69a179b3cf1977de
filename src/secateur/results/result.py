"""What a search returns."""

import os
import reprlib
from typing import Any, Literal

from secateur.common.errors import InputError
from secateur.common.wording import encodable
from secateur.results.fields import ResultFields
from secateur.results.notebook import page
from secateur.results.plots.result import plot_result
from secateur.results.saving import checked_path
from secateur.results.summary import summary
from secateur.results.writers import write

_BRIEF = reprlib.Repr()
_BRIEF.maxtuple = 20


class Result(ResultFields):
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

    def to_json(self) -> str:
        """Every field, as one JSON object."""
        return "{" + ", ".join(f'"{key}": {text}' for key, text in self._json().items()) + "}"

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save the solution by name: a schedule, a route, an assignment, items or a board.

        Another problem gets the table of its `Report`, or else a plain listing.
        An older file is replaced only if secateur wrote it,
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
        file, table = checked_path(path), self._table()
        if table is None:
            cause = "has no solution" if self.solution is None else "does not come from solve"
            raise InputError(f"{file}: was not written, as the result {cause}")
        write(file, self, *table)

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        only: Literal["solution", "history"] | None = None,
    ) -> Any:
        """Draw the solution if its problem has a plot, and below it the incumbent and bound over time.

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
        file = None if path is None else checked_path(path)
        return plot_result(self, file, only)

    def __str__(self) -> str:
        return encodable(summary(self))

    def __repr__(self) -> str:
        names = "status", "stop_reason", "objective", "bound", "labels"
        return f"Result({', '.join(f'{n}={_BRIEF.repr(getattr(self, n))}' for n in names)}, ...)"

    def _repr_html_(self) -> str:
        return page(self)
