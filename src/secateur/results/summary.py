"""Summarises a result: as a few lines for a terminal, or as HTML with its table for a notebook."""

import html
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from secateur.common.wording import counted, duration, number, printable, quoted, roughly
from secateur.model.left_out import in_words
from secateur.results.fields import ResultFields, Share
from secateur.results.figures import written
from secateur.results.report import ProblemView, Table
from secateur.runtime.energy.report import describe, describe_estimate, figure

_MOST_WORKERS = 16
_STUDIED = {"scheme", "stealing", "trigger", "explorers"}  # who sets these wants to see the balance
_MOST_ITEMS, _FIRST, _LAST = 500, 12, 3
_MOST_ROWS, _TOP, _BOTTOM = 30, 10, 5
_LEFT = ' style="text-align: left"'


def summary(result: ResultFields) -> str:
    """Write a line for each fact, and for each of the optimal solutions that were kept."""
    rows = [*_facts(result).items()]
    rows += [("indices", _listed(each, str, "--json has")) for each in result.solutions or ()]
    return "\n".join(f"{name:<10} " + text.replace("\n", f"\n{'':<11}") for name, text in rows)


def _facts(result: ResultFields) -> dict[str, str]:
    """Return the text of each fact that is known about a result, by its name."""
    labels, (objective, bound) = result.labels, result._figures()
    is_dealt = (result.settings or {}).get("stealing") == "none"
    remedy = "--output FILE or result.write(FILE) saves"
    rows = {
        "status": f"{result.status} ({explanation(result)})",
        "objective": None if objective is None else written(objective),
        "bound": None if bound is None else written(bound),
        "gap": f"{result.gap:.2%}" if result.gap else None,
        "to close": _closing(result.nodes_to_close, result.seconds_to_close),
        "solution": None if labels is None else _listed(labels, quoted, remedy),
        **{name: printable(text) for name, text in result.facts.items()},
        "count": None if result.count is None else counted(result.count, "optimal solution"),
        "left out": in_words(result.left_out) or None,
        "search": f"{_effort(result)} in {result.search_seconds:.2f} s",
        "energy": _energy(result.energy) if result.energy else None,
        "workers": _workers(result.workers, bool(_STUDIED & set(result.settings or ()))),
        "dealt": _dealt(result.workers) if is_dealt else None,
    }
    return {name: text for name, text in rows.items() if text is not None}


def explanation(result: ResultFields) -> str:
    """Say what the status means after this search."""
    if result.stop_reason != "completed":
        what = "proved, but not counted" if result.status == "optimal" else "not proved"
        return f"{what}: {result.stop_reason.replace('_', ' ')}"
    return {
        "optimal": "proved",
        "cutoff": "proved: nothing beats the cutoff",
        "infeasible": "proved: there is no solution",
        "feasible": "the best in the interval, which says nothing of the rest",
        "unknown": "the interval holds no solution that was sought",
    }[result.status]


def _energy(energy: Mapping[str, Any]) -> str:
    measured = None if energy["joules"] is None else describe(energy)
    return "\n".join(filter(None, (measured, describe_estimate(energy)))) or "unavailable"


def _closing(nodes: float | None, seconds: float | None) -> str | None:
    if nodes is None or seconds is None:
        return None
    return f"{roughly(nodes)} more nodes, {duration(max(1, seconds))} here (a rough estimate)"


def _listed(items: Sequence[Any], show: Callable[[Any], str], remedy: str) -> str:
    if len(items) <= _MOST_ITEMS:
        return " ".join(map(show, items))
    ends = [*map(show, items[:_FIRST]), "...", *map(show, items[-_LAST:])]
    return f"{' '.join(ends)}\n(abridged: {remedy} all {len(items):,})"


def _effort(result: ResultFields) -> str:
    efforts = [counted(result.nodes, "node")] * bool(result.nodes or result.iterations is None)
    efforts += [] if result.iterations is None else [counted(result.iterations, "iteration")]
    return " and ".join(efforts)


def _workers(workers: Sequence[Share], is_study: bool) -> str | None:
    """Write a line for each device, up to as many as a reader can take in."""
    lines = [_worker(each, workers) + _balance(each) * is_study for each in workers[:_MOST_WORKERS]]
    if len(workers) > _MOST_WORKERS:
        lines.append(f"and {len(workers) - _MOST_WORKERS:,} more")
    return "\n".join(lines) or None


def _dealt(workers: Sequence[Share]) -> str | None:
    """List the nodes that each pool of a static deal has searched."""
    nodes = [thread.nodes for worker in workers for thread in worker.threads]
    if not sum(nodes):
        return None
    each = _listed(nodes, "{:,}".format, "--json has")
    return f"{each} nodes; the most is {max(nodes) * len(nodes) / sum(nodes):.1f} times the mean"


def _balance(worker: Share) -> str:
    return f": {counted(worker.steals, 'steal')}, idle {worker.idle_seconds or 0:.2f} s"


def _worker(worker: Share, workers: Sequence[Share]) -> str:
    unit = "thread" if worker.device.endswith("cpu") or worker.walks else "explorer"
    walks = f"{counted(worker.walks, 'walk')} on " * bool(worker.walks)
    work = "iterations" if worker.walks else "nodes"
    share = f", {worker.share:.0%} of the {work}" * (worker.share < 1 and len(workers) > 1)
    count = len(worker.threads) if unit == "thread" and worker.threads else worker.explorers
    threads = f" on {counted(len(worker.threads), 'thread')}" if worker.threads else ""
    size = counted(count, unit) + threads * (unit != "thread")
    text = f"{printable(worker.device)} ({walks}{size}{share})"
    is_compared = sum(bool(each.walks) for each in workers) > 1
    clock = worker.suggested_clock_mhz
    if worker.speed is None or not (is_compared or clock):
        return text
    each = counted(worker.iterations, "iteration")
    details = [
        f"{each} at {figure(worker.speed)}/s",
        counted(worker.restarts, "restart"),
        f"idle {worker.idle_seconds:.2f} s",
        f"best {number(worker.objective)}",
    ]
    details += [f"would fill the budget at {clock} MHz"] * bool(clock)
    return f"{text}: {', '.join(details)}"


def as_html(result: ResultFields) -> str:
    """Render a result as HTML. The classes keep Jupyter from taking `$name$` for a formula."""
    known = {"problem": printable(result.problem)} if result.problem else {}
    lines = "".join(
        f"<tr><th{_LEFT}>{name}</th><td{_LEFT}>{_escaped(text)}</td></tr>"
        for name, text in (known | _facts(result)).items()
    )
    table = _html_table(*shown) if (shown := result._table()) else ""
    return f'<div class="tex2jax_ignore mathjax_ignore"><table>{lines}</table>{table}</div>'


def _html_table(view: ProblemView, table: Table) -> str:
    columns, names, rows = view.report.columns, view.names, table.rows

    def line(row: tuple[Any, ...]) -> str:
        cells = (
            f"<td{_LEFT}>{_escaped(printable(names[column][cell]))}</td>"
            if column in names
            else f"<td>{_escaped(written(cell))}</td>"
            for column, cell in zip(columns, row, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    if len(rows) <= _MOST_ROWS:
        body = [*map(line, rows)]
    else:
        note = f"{len(rows) - _TOP - _BOTTOM:,} more rows; result.write(FILE) saves them all"
        gap = f'<tr><td colspan="{len(columns)}"{_LEFT}><i>{note}</i></td></tr>'
        body = [*map(line, rows[:_TOP]), gap, *map(line, rows[-_BOTTOM:])]
    head = "".join(f"<th{_LEFT * (name in names)}>{_escaped(name)}</th>" for name in columns)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(body)}</tbody></table>"


def _escaped(text: str) -> str:
    """Escape text for HTML. A dollar gets its own element, as no formula can span elements."""
    return html.escape(text).replace("\n", "<br>").replace("$", "<span>$</span>")
