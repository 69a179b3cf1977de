"""The nodes of a search in each subinterval of its solutions: as data, a table and a plot."""

import itertools
import json
import os
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from secateur.common.errors import InputError
from secateur.common.wording import counted, number
from secateur.results.drawing.canvas import BLUE, GREY, ORANGE, canvas, label, tick
from secateur.results.drawing.parts import WIDTH
from secateur.results.saving import checked_path, save

HEADER = "part", "start", "stop", "nodes", "finished"
_SPREAD = 1000  # the largest count over the median, from which the axis is logarithmic


@dataclass(frozen=True)
class NodeMap:
    """How a search's nodes are spread over the solutions, in lexicographic order.

    Attributes
    ----------
    problem
        The name of the problem.
    cutoff
        The cutoff that each subinterval was searched with, or None if no solution was found.
    intervals
        The `(start, stop)` of each subinterval, as `Exact` takes them.
    nodes
        The nodes of each.
    finished
        Whether each was searched to its end. If not, its `nodes` are those until then.
    """

    problem: str
    cutoff: float | None
    intervals: tuple[tuple[int, int], ...]
    nodes: tuple[int, ...]
    finished: tuple[bool, ...]

    def __repr__(self) -> str:
        return f"<NodeMap: {self._headline()}>"

    def __str__(self) -> str:
        ordered, total = sorted(self.nodes), max(1, sum(self.nodes))
        heaviest = ordered[-max(1, len(ordered) // 100) :]
        rows = {
            "map": self._headline(),
            "cutoff": number(self.cutoff),
            "nodes": f"least {ordered[0]:,}, median {self._median():,}, most {ordered[-1]:,} "
            f"(in subinterval {self.nodes.index(ordered[-1]) + 1:,})",
            "heaviest": f"{sum(heaviest) / total:.0%} of the nodes are in "
            f"{counted(len(heaviest), 'subinterval')}",
        }
        return "\n".join(f"{name:<10} {text}" for name, text in rows.items())

    def to_json(self) -> str:
        """Return the fields as JSON. The ends are strings, as few readers keep all their digits."""
        ends = [list(map(_digits, interval)) for interval in self.intervals]
        return json.dumps({**vars(self), "intervals": ends})

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save a `.csv` file with a row for each subinterval."""
        check_format(path := checked_path(path))
        columns = zip(itertools.count(1), self.intervals, self.nodes, self.finished)
        lines = [",".join(HEADER)] + [
            f"{part},{_digits(start)},{_digits(stop)},{nodes},{str(finished).lower()}"
            for part, (start, stop), nodes, finished in columns
        ]
        save(path, "".join(f"{line}\r\n" for line in lines).encode("utf-8-sig"), HEADER)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """Return the Matplotlib figure of the map, and with a `.png` or `.svg` path, save it."""
        first, last = self.intervals[0][0], self.intervals[-1][1]
        edges = [0, *((stop - first) / (last - first) for _, stop in self.intervals)]
        with canvas(None if path is None else checked_path(path), WIDTH, 4) as figure:
            head, body = figure.subfigures(2, height_ratios=(0.7, 3.3))
            head.text(0.012, 0.52, self._headline(), fontsize=13, weight="bold")
            cutoff = "" if self.cutoff is None else f"; cutoff {number(self.cutoff)}"
            head.text(0.012, 0.2, label(self.problem, 110) + cutoff, color=GREY)
            panel = body.subplots()
            self._draw(panel, edges)
            span = f"{_roughly(first)} to {_roughly(last)}"
            panel.set(xlim=(0, 1), xlabel=f"Solutions {span}, in lexicographic order")
            panel.xaxis.set_major_formatter("{x:.0%}")
        return figure

    def _draw(self, panel: Any, edges: list[float]) -> None:
        """Draw a bar for each subinterval, with an outline so that the thinnest still show."""
        for is_finished, name, colour in ((True, "Finished", BLUE), (False, "Unfinished", ORANGE)):
            pairs = zip(self.nodes, self.finished, strict=True)
            heights = [nodes * (finished == is_finished) for nodes, finished in pairs]
            if is_finished in self.finished:
                style = {"facecolor": colour, "edgecolor": colour, "linewidth": 0.6}
                panel.stairs(heights, edges, fill=True, label=name, **style)
        panel.set_ylabel("Nodes")
        if max(self.nodes) > _SPREAD * max(1, self._median()):
            panel.set_yscale("symlog", linthresh=1, linscale=0.3)
            panel.set(ylabel="Nodes (logarithmic)", ylim=(0, 2 * max(self.nodes)))
        panel.yaxis.set_major_formatter(tick)
        panel.grid(axis="y")
        if not all(self.finished):
            panel.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)

    def _headline(self) -> str:
        left = self.finished.count(False)
        parts = counted(len(self.nodes), "subinterval") + f", {left:,} unfinished" * bool(left)
        return f"{counted(sum(self.nodes), 'node')} in {parts}"

    def _median(self) -> int:
        return sorted(self.nodes)[len(self.nodes) // 2]


def check_format(path: Path) -> None:
    """Refuse a name that `NodeMap.write` would. A command asks before a long run."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path}: the name of a map's table must end in .csv")


def _digits(whole: int) -> str:
    return f"{Decimal(whole):f}"  # `str` refuses a number as long as 2000!


def _roughly(whole: int) -> str:
    return f"{whole:,}" if whole < 10**12 else f"{Decimal(whole):.3e}".replace("+", "")
