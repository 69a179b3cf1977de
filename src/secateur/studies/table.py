"""A table of a report, and its forms in Markdown and CSV. Users' text stays text in both."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from secateur.common.wording import number, printable, width
from secateur.results.names import as_text

Row = dict[str, Any]


@dataclass(frozen=True)
class Column:
    """A column's heading for people, and the format of its floats. Without one it holds text."""

    heading: str
    spec: str | None = None

    def shown(self, value: Any) -> str:
        if isinstance(value, float) and self.spec:
            return format(value, self.spec)
        return printable(value) if isinstance(value, str) else number(value)


@dataclass(frozen=True)
class Table:
    """Rows with a title. CSV has every column and digit; the others drop empty columns."""

    name: str
    title: str
    caption: str
    columns: Mapping[str, Column]
    rows: Sequence[Row]

    def csv(self) -> str:
        writer = csv.writer(text := io.StringIO())
        writer.writerow(self.columns)
        for row in self.rows:
            cells = (row[key] for key in self.columns)
            writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)
        return text.getvalue()

    def markdown(self) -> str:
        columns = [
            _padded([markdown_text(cell) for cell in cells], is_text)
            for is_text, cells in self.filled()
        ]
        for (is_text, _), cells in zip(self.filled(), columns, strict=True):
            cells.insert(1, "-" * (width(cells[0]) - 1) + ("-" if is_text else ":"))
        return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))

    def filled(self) -> list[tuple[bool, list[str]]]:
        """List the columns that hold anything: whether each is text, and its heading and cells."""
        return [
            (column.spec is None, [column.heading, *(column.shown(row[key]) for row in self.rows)])
            for key, column in self.columns.items()
            if any(row[key] is not None for row in self.rows)
        ]


def markdown_text(text: str) -> str:
    """Escape what Markdown would take for markup. An underscore within a word is none."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _padded(cells: list[str], is_left: bool) -> list[str]:
    widest = max(3, *map(width, cells))
    gaps = [" " * (widest - width(cell)) for cell in cells]
    return [cell + gap if is_left else gap + cell for cell, gap in zip(cells, gaps, strict=True)]
