"""A result as HTML: its facts, and the table of its solution."""

import html
from typing import Any

from secateur.common.wording import printable
from secateur.results.fields import ResultFields
from secateur.results.figures import written
from secateur.results.report import ProblemView, Table
from secateur.results.summary import facts

_MOST_ROWS, _FIRST, _LAST = 30, 10, 5
_LEFT = ' style="text-align: left"'


def page(result: ResultFields) -> str:
    """The classes keep Jupyter from reading a name between dollars as a formula."""
    known = {"problem": printable(result.problem)} if result.problem else {}
    lines = [
        f"<tr><th{_LEFT}>{name}</th><td{_LEFT}>{_escaped(text)}</td></tr>"
        for name, text in (known | facts(result)).items()
    ]
    parts = [
        f"<table>{''.join(lines)}</table>",
        _solution(*shown) if (shown := result._table()) else "",
    ]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _solution(view: ProblemView, table: Table) -> str:
    columns, names, rows = view.report.columns, view.names, table.rows

    def line(row: tuple[Any, ...]) -> str:
        cells = (
            f"<td{_LEFT}>{_escaped(printable(names[column][cell]))}</td>"
            if column in names
            else f"<td>{written(cell)}</td>"
            for column, cell in zip(columns, row, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    if len(rows) <= _MOST_ROWS:
        body = [*map(line, rows)]
    else:
        note = f"{len(rows) - _FIRST - _LAST:,} more rows; result.write(FILE) saves them all"
        gap = f'<tr><td colspan="{len(columns)}"{_LEFT}><i>{note}</i></td></tr>'
        body = [*map(line, rows[:_FIRST]), gap, *map(line, rows[-_LAST:])]
    head = "".join(f"<th{_LEFT * (name in names)}>{name}</th>" for name in columns)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(body)}</tbody></table>"


def _escaped(text: str) -> str:
    """A formula cannot span elements, so a dollar in its own starts none in any notebook."""
    return html.escape(text).replace("\n", "<br>").replace("$", "<span>$</span>")
