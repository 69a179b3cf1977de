"""The plots of a study: convergence on each instance, and performance profiles over all runs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur.results.drawing.canvas import BLUE, GREY, ORANGE, canvas, label, tick
from secateur.studies.records import Record
from secateur.studies.samples import Samples, gap, objectives

FORMATS = "png", "svg"
_COLOURS = BLUE, ORANGE, "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000"
_DASHES = "-", "--", "-.", ":"  # they tell methods apart in print too
_BEST_KNOWN: dict[str, Any] = {"color": GREY, "linewidth": 0.8}
_SHORTEST = 1e-4  # seconds; no clock of a search is finer
_TIMES = 200  # at which a curve is drawn
_LONGEST = 80  # letters in a line of the legend
_PANEL = 3.6, 2.6  # inches


def convergence(samples: Samples) -> dict[str, bytes]:
    """Draw each method's median incumbent over time, within the range of its runs."""
    count = len(samples.instances)
    across = max(min(count, 3), math.isqrt(count))
    down = math.ceil(count / across)
    height = _PANEL[1] * down + 0.5 + _legend_height(samples)
    with canvas(None, max(6, _PANEL[0] * across), height) as picture:
        for index, instance in enumerate(samples.instances, 1):
            _converging(picture.add_subplot(down, across, index), samples, instance)
        picture.suptitle("Best objective so far: the median and the range over seeds")
        return _finished(picture, samples, has_best_known=bool(samples.best_known))


def profiles(samples: Samples) -> dict[str, bytes]:
    """Draw Dolan and Moré's profiles of the times to target and to proof, and the gaps' shares.

    A panel that no run would enter is left out, as that of the target is under a cutoff.
    """
    clocks = {"Time to target": samples.seconds_to_target, "Time to proof": _seconds_to_proof}
    clocks = {t: c for t, c in clocks.items() if any(c(run) is not None for run in samples.records)}
    count = len(clocks) + (bool(objectives(samples.records)) or not clocks)
    with canvas(None, max(6, 4.5 * count), 3.7 + _legend_height(samples)) as picture:
        panels = picture.subplots(1, count, sharey=True, squeeze=False)[0]
        panels[0].set_ylabel("Share of runs")
        for panel, (title, clock) in zip(panels, clocks.items(), strict=False):
            _shares(panel, time_ratios(samples, clock), 1, 2)
            panel.set_xscale("log", base=2)
            panel.xaxis.set_major_formatter(tick)
            panel.set(title=title, xlabel="Within this factor of the fastest method")
        for panel in panels[len(clocks) :]:
            _shares(panel, _gaps(samples), 0, 0.01)
            panel.set(title="Final objective", xlabel="Within this gap of the best value (%)")
        return _finished(picture, samples)


def time_ratios(
    samples: Samples, clock: Callable[[Record], float | None]
) -> dict[str, list[float]]:
    """For each instance and seed, divide each method's time by the least of them."""
    ratios: dict[str, list[float]] = {method: [] for method in samples.methods}
    for instance in samples.instances:
        for rivals in zip(*(samples.groups[instance, name] for name in ratios), strict=True):
            times = [math.inf if t is None else max(t, _SHORTEST) for t in map(clock, rivals)]
            for of_method, seconds in zip(ratios.values(), times, strict=True):
                of_method.append(seconds / min(times) if seconds < math.inf else math.inf)
    return ratios


def _seconds_to_proof(run: Record) -> float | None:
    return run.seconds if run.is_proved else None


def _gaps(samples: Samples) -> dict[str, list[float]]:
    gaps: dict[str, list[float]] = {method: [] for method in samples.methods}
    for run in samples.records:
        found = gap(run.objective, samples.references[run.key.instance], run.maximize)
        gaps[run.key.method].append(math.inf if found is None else max(0, found))
    return gaps


def _shares(panel: Any, figures: dict[str, list[float]], least: float, least_end: float) -> None:
    """Draw for each method the share of its figures that are at most x."""
    finite = [sorted(filter(math.isfinite, values)) for values in figures.values()]
    end = 1.1 * max([least_end, *(values[-1] for values in finite if values)])
    for index, (values, everything) in enumerate(zip(finite, figures.values(), strict=True)):
        shares = np.array([*range(len(values) + 1), len(values)]) / len(everything)
        panel.step([least, *values, end], shares, where="post", **_style(index))
    panel.set(xlim=(least, end), ylim=(-0.02, 1.02))


def _converging(panel: Any, samples: Samples, instance: str) -> None:
    panel.set(title=label(instance), xlabel="Seconds")
    runs = samples.of_instance(instance)
    if not (firsts := [run.history[0][0] for run in runs if run.history]):
        panel.set(xticks=[], yticks=[], xlabel="No run found a solution")
        return
    end = 1.15 * max(2 * _SHORTEST, *(run.seconds for run in runs))  # so that a last step shows
    times = np.geomspace(min(max(_SHORTEST, min(firsts)), end / 2), end, _TIMES)
    for index, method in enumerate(samples.methods):
        curves = np.sort([_curve(run, times) for run in samples.groups[instance, method]], axis=0)
        curves[np.isinf(curves)] = np.nan
        median = (curves[(len(curves) - 1) // 2] + curves[len(curves) // 2]) / 2
        panel.step(times, median, where="post", **_style(index))
        band = {"color": _style(index)["color"], "alpha": 0.15, "linewidth": 0}
        panel.fill_between(
            times, np.fmin.reduce(curves), np.fmax.reduce(curves), step="post", **band
        )
    if instance in samples.best_known:
        panel.axhline(float(samples.best_known[instance]), **_BEST_KNOWN)
    panel.set(xlim=(times[0], end), xscale="log")
    if end < 100 * times[0]:  # powers of ten alone would be too few
        from matplotlib.ticker import LogLocator

        panel.xaxis.set_major_locator(LogLocator(subs=(1, 3) if end > 20 * times[0] else (1, 2, 5)))
    panel.xaxis.set_major_formatter(tick)
    panel.tick_params(axis="x", which="minor", labelbottom=False)
    panel.yaxis.set_major_formatter(tick)


def _curve(run: Record, times: np.ndarray) -> np.ndarray:
    """Return the run's objective at these times. Before its first it is infinitely bad."""
    values = [-math.inf if run.maximize else math.inf, *(value for _, value in run.history)]
    moments = [at for at, _ in run.history]
    return np.array(values, float)[np.searchsorted(moments, times, side="right")]


def _style(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _DASHES[index % len(_DASHES)]}


def _legend_columns(samples: Samples) -> int:
    """Return how many names fit side by side in the narrowest picture."""
    longest = min(_LONGEST, max(map(len, samples.methods)))
    return max(1, _LONGEST // (longest + 10))


def _legend_height(samples: Samples) -> float:
    return 0.1 + 0.22 * math.ceil((len(samples.methods) + 1) / _legend_columns(samples))


def _finished(picture: Any, samples: Samples, has_best_known: bool = False) -> dict[str, bytes]:
    from matplotlib.lines import Line2D

    lines = [Line2D([], [], **_style(index)) for index in range(len(samples.methods))]
    names = [label(name, _LONGEST) for name in samples.methods]
    if has_best_known:
        lines, names = [*lines, Line2D([], [], **_BEST_KNOWN)], [*names, "best known"]
    picture.legend(lines, names, loc="outside lower center", ncols=_legend_columns(samples))
    return {kind: picture.rendered(kind) for kind in FORMATS}
