"""Defines `Study`, the report that a study returns and writes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from secateur.common.wording import abridged, counted, encodable
from secateur.studies import latex, summaries
from secateur.studies.design import Settings
from secateur.studies.samples import Samples, best_of
from secateur.studies.table import markdown_text

_LIMITS = "time_limit", "iterations", "stagnation", "memory"
_PLOTS = {"convergence": "Convergence", "profiles": "Performance profiles"}


class Study:
    """The report of a study. Printing it shows its quality and its effort.

    Each table is a list of dictionaries, which `pandas.DataFrame` takes as it is. They have the
    columns of the CSV file of the same name, and missing values are None.

    Attributes
    ----------
    quality
        For each instance and method: the best objective, the mean, the deviation and the gaps.
    effort
        For each instance and method: time, time to target, nodes, iterations and energy.
    normality, comparisons
        The p-values of the tests of each sample, and of each two methods.
    runs
        The figures of each run.
    folder
        Where the results and the report are.
    """

    def __init__(
        self, samples: Samples, settings: Settings, remarks: list[str], folder: Path
    ) -> None:
        from secateur.studies import significance  # SciPy is slow to import

        self._samples, self._settings, self.folder = samples, settings, folder
        self._remarks = remarks
        self._tables = (
            summaries.quality(samples),
            summaries.effort(samples),
            significance.normality(samples),
            significance.comparisons(samples),
        )
        self._each_run = summaries.each_run(samples)
        rows: list[list[dict[str, Any]]] = [list(table.rows) for table in self._tables]
        self.quality, self.effort, self.normality, self.comparisons = rows
        self.runs = list(self._each_run.rows)

    def to_markdown(self) -> str:
        """Return the whole report, as in `report.md`."""
        parts = ["# Study", *map(markdown_text, self._notes())]
        for table in (table for table in self._tables if table.rows):
            parts += [f"## {table.title}", table.markdown(), markdown_text(table.caption)]
        for name, title in _PLOTS.items():
            parts += [f"## {title}", f"![{title}]({name}.png)"]
        machines = [f"- {markdown_text(line)}" for line in self._machines()]
        return "\n\n".join([*parts, "## Hardware and versions", "\n".join(machines)]) + "\n"

    def to_latex(self) -> str:
        """Return the tables for a LaTeX document to include, as in `report.tex`."""
        tables = [table for table in self._tables if table.rows]
        return latex.document([*self._notes(), *self._machines()], tables)

    def __str__(self) -> str:
        return encodable("\n\n".join(table.markdown() for table in self._tables[:2]))

    def __repr__(self) -> str:
        return f"Study({counted(len(self.runs), 'run')} in {str(self.folder)!r})"

    def _repr_markdown_(self) -> str:
        return str(self)

    def _files(self) -> Iterator[tuple[str, bytes]]:
        from secateur.studies import plots

        yield "report.md", self.to_markdown().encode()
        yield "report.tex", self.to_latex().encode()
        for table in (*self._tables, self._each_run):
            yield f"{table.name}.csv", table.csv().encode("utf-8-sig")
        for name, draw in ("convergence", plots.convergence), ("profiles", plots.profiles):
            yield from ((f"{name}.{kind}", data) for kind, data in draw(self._samples).items())

    def _notes(self) -> list[str]:
        samples, settings = self._samples, self._settings
        seeds = counted(len({run.key.seed for run in samples.records}), "seed")
        methods = counted(len(samples.methods), "method")
        instances = counted(len(samples.instances), "instance")
        hardware = counted(settings.threads, "thread") + " and a GPU" * (settings.device == "gpu")
        limits = {name: vars(settings)[name] for name in _LIMITS}
        named = [f"{name} {value}" for name, value in limits.items() if value is not None]
        code = "general code" if settings.code == "general" else "code for its instance's size"
        design = (
            f"{methods} on {instances}, with {seeds}. Each run had {hardware} and "
            f"{code}. Limits: {', '.join(named) or 'those of each method'}."
        )
        policy = f" Policy: {settings.policy}." * bool(settings.policy)
        return [design + policy, self._energy(), *self._remarks, *self._cautions()]

    def _energy(self) -> str:
        records = self._samples.records
        devices = sorted({each for run in records for each in run.metered.items()})
        metered = [f"{device} ({how})" for device, how in devices]
        bases = sorted(frozenset().union(*(run.bases for run in records)))
        return " ".join(
            [
                f"Energy is that of {abridged(metered)}." if metered else "Energy is not measured.",
                "A processor's meter counts only for a run that had its machine to itself.",
                *[f"An estimate has {abridged(bases)}."] * bool(bases),
            ]
        )

    def _cautions(self) -> list[str]:
        samples, found = self._samples, []
        if len(self._machines()) > 1:
            found.append("The runs differ in hardware or versions, so their times may be unlike.")
        missing = [name for name in samples.instances if name not in samples.best_known]
        if missing and samples.best_known:
            found.append(f"No best known value is given for {abridged(missing)}.")
        for instance, value in samples.best_known.items():
            runs = samples.of_instance(instance)
            sign, best = -1 if runs[0].maximize else 1, best_of(runs)
            slack = max(run.tolerance for run in runs)
            if best is not None and sign * (value - best) > slack:
                found.append(f"On {instance}, {best} is better than the best known value, {value}.")
            if any(run.bound is not None and sign * (run.bound - value) > slack for run in runs):
                found.append(f"On {instance}, a bound rules out the best known value, {value}.")
        return found

    def _machines(self) -> list[str]:
        texts = Counter(
            "; ".join(f"{name} {value}" for name, value in run.machine.items())
            for run in self._samples.records
        )
        return [f"{counted(count, 'run')}: {text}" for text, count in texts.items()]
