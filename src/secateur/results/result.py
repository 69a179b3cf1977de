"""Defines `Result`, which a search returns."""

import os
import reprlib
from typing import Any, Literal

from secateur.common.errors import InputError
from secateur.common.wording import encodable
from secateur.results.fields import ResultFields
from secateur.results.plots.result import plot_result
from secateur.results.saving import checked_path
from secateur.results.summary import as_html, summary
from secateur.results.writers import write

_SHORT = reprlib.Repr()
_SHORT.maxtuple = 20


class Result(ResultFields):
    """The outcome of a search: its solution, its bound and its effort. Missing values are None.

    Attributes
    ----------
    status
        ``optimal`` if that is proved, ``feasible`` for a solution without a proof, ``cutoff`` if
        provably nothing beats the cutoff, ``infeasible`` if no solution exists, else ``unknown``.
    stop_reason
        ``completed``, ``time_limit``, ``iteration_limit``, ``energy_limit``, ``width_limit``,
        ``size_limit``, ``target``, ``stagnation`` or ``interrupted``.
    objective
        The cost of `solution`, checked against the original data. With decimals it is the nearest
        float, as is `bound`; printing and `to_json` give every digit of both, or 14 if the
        data had to be rounded.
    bound
        No solution of the whole problem is better, however the search ended.
    gap
        ``abs(objective - bound) / abs(objective)``.
    tolerance
        0 for integer costs. With floats, ``optimal`` means that none is better by more than this.
    solution
        The item at each position, as an index from 0.
    labels
        The same items by the instance's own names or numbers.
    count, solutions
        With `all`: the number of optimal solutions, if they have all been counted, and as many of
        them as were asked for.
    iterations
        The most iterations that any one walk of a heuristic has done.
    energy
        `joules`, `watts`, `energy_delay` and `energy_delay_squared` of this run, and each of its
        `devices`, as far as they could be measured. `estimate` also has those without a sensor.
    nodes
        The number of subproblems whose children were bounded.
    count_nodes
        Those among them that counting took. With integer costs this is the same in every run.
    nodes_to_close, seconds_to_close
        Where the bound was raised in steps: a rough estimate of what a proof of `objective`, or of
        the cutoff, would still take on these devices.
    search_seconds, compile_seconds
        The time of the search, and before it that to compile or load code and start the devices.
    seed
        The seed of the heuristic.
    workers
        Each device that took part: `device`, `explorers`, `nodes`, `share` and `idle_seconds`. For
        an exact search also `steals`, and for each of a CPU's `threads` its `nodes`, `steals` and
        `idle_seconds`. For a heuristic also `walks`, `iterations`, `speed`, `restarts`,
        `objective` and `suggested_clock_mhz`.
    problem, problem_id, maximize
        The problem's name, a digest of its data, and its sense.
    left_out
        The rows and columns of the problem's table that were not used. Each has a `kind`, which is
        ``row`` or ``column``, a `name` and a `reason`.
    facts
        What the problem's report adds to the summary: texts by name, such as a shop's `late` jobs.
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
        """Return every field in one JSON object."""
        return "{" + ", ".join(f'"{key}": {text}' for key, text in self._json().items()) + "}"

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save the solution by name: a schedule, a route, an assignment, items or a board.

        Another problem gets the table of its `Report`, or else a plain listing. An older file is
        replaced only if secateur wrote it, and only by a whole new one.

        Parameters
        ----------
        path
            A file that ends in ``.csv``, ``.json``, ``.tour`` (for a TSP) or ``.sln`` (for a QAP).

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
        """Draw the solution, if its report has a plot, above the incumbent and bound over time.

        Parameters
        ----------
        path
            A ``.png`` or ``.svg`` file to save it in.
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
        return f"Result({', '.join(f'{n}={_SHORT.repr(getattr(self, n))}' for n in names)}, ...)"

    def _repr_html_(self) -> str:
        return as_html(self)
