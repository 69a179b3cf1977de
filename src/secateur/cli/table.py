"""The table that `secateur compare` prints."""

from collections.abc import Sequence

from secateur.common.wording import number, printable, width
from secateur.results.comparison import ComparedRun, coverage, estimate_notes
from secateur.runtime.energy.report import figure

_SETTINGS = ("problem", "method", "scheme", "stealing", "policy")  # said once, if all runs agree
_WORDS = ("run", *_SETTINGS, "status")  # set flush left, unlike numbers


def tabulate(rows: Sequence[ComparedRun]) -> str:
    """Format a line for each run, below their common settings and above notes on their energy."""
    partial = [coverage(row.run.energy) for row in rows if row.run.energy.status == "partial"]
    kinds = list(dict.fromkeys(partial))
    marks = {kind: f"[{i}]" if len(kinds) > 1 else "*" for i, kind in enumerate(kinds, 1)}
    cells = [_cells(row, marks) for row in rows]
    shared, columns = [], []
    for title in cells[0]:
        texts = [printable(each[title]) for each in cells]
        if set(texts) == {"-"} and title != "run":
            continue
        if title in _SETTINGS and len(set(texts)) == 1:
            shared.append(f"{title} {texts[0]}")
        else:
            columns.append(_aligned([title, *texts], title in _WORDS))
    lines = [", ".join(shared)] if shared else []
    lines += ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
    lines += [f"{mark} a partial total: {printable(kind)}" for kind, mark in marks.items()]
    lines += [f"est. is an estimate: {printable(note)}" for note in estimate_notes(rows)]
    return "\n".join(lines)


def _cells(row: ComparedRun, marks: dict[str, str]) -> dict[str, str]:
    run, energy = row.run, row.run.energy
    mark = marks.get(coverage(energy), "").rjust(max(map(len, marks.values()), default=0))

    is_known = energy.joules is not None or energy.estimate

    def marked(value: float | None) -> str:
        return "-" if value is None else figure(value) + mark

    def estimated(name: str) -> str:
        value = getattr(energy.estimate, name, None)
        return "-" if value is None else figure(value)

    return {
        "run": row.name,
        "problem": run.problem or "-",
        "method": run.method or "-",
        "scheme": run.scheme or "-",
        "stealing": run.stealing or "-",
        "policy": run.policy or "-",
        "status": run.status,
        "objective": number(run.objective),
        "behind": _behind(row.behind),
        "nodes": f"{run.nodes:,}" if run.nodes else "-",
        "seconds": figure(run.seconds),
        "joules": marked(energy.joules) if is_known else "unavailable",
        "watts": marked(energy.watts),
        "EDP (J s)": marked(energy.energy_delay),
        "ED2P (J s^2)": marked(energy.energy_delay_squared),
        "est. joules": estimated("joules"),
        "est. EDP": estimated("energy_delay"),
        "est. ED2P": estimated("energy_delay_squared"),
        "GPU MHz": "/".join(dict.fromkeys(f"{c:.0f}" for c in run.clocks.values())) or "-",
    }


def _behind(fraction: float | None) -> str:
    if not fraction:
        return "-" if fraction is None else "best"
    return f"{fraction:.2%}" if fraction >= 1e-4 else "<0.01%"


def _aligned(texts: list[str], is_left: bool) -> list[str]:
    widest = max(map(width, texts))
    gaps = [" " * (widest - width(text)) for text in texts]
    return [text + gap if is_left else gap + text for text, gap in zip(texts, gaps, strict=True)]
