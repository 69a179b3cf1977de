"""The plots of a study: convergence on each instance, and performance profiles over all runs."""

import math
from typing import Any

import numpy as np

from secateur.results.drawing.canvas import BLUE, GREY, ORANGE, canvas, label, tick
from secateur.studies.records import Record
from secateur.studies.samples import Samples, gap

FORMATS = "png", "svg"
_COLOURS = BLUE, ORANGE, "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000"
_DASHES = "-", "--", "-.", ":"  # they tell methods apart in print too
_SHORTEST = 1e-4  # seconds; no clock of a search is finer
_TIMES = 200  # at which a curve is drawn
_PANEL = 3.6, 2.6  # inches


def convergence(samples: Samples) -> dict[str, bytes]:
    """Draw each method's median incumbent over time, within the range of its runs."""
    count = len(samples.instances)
    across = max(min(count, 3), math.isqrt(count))
    down = math.ceil(count / across)
    with canvas(None, max(6, _PANEL[0] * across), _PANEL[1] * down + 0.8) as picture:
        for index, instance in enumerate(samples.instances, 1):
            _converging(picture.add_subplot(down, across, index), samples, instance)
        picture.suptitle("Best objective so far: the median and the range over seeds")
        return _finished(picture, samples)


def profiles(samples: Samples) -> dict[str, bytes]:
    """Draw Dolan and Moré's profile of the time to target, and the distribution of the gaps."""
    with canvas(None, 9, 4) as picture:
        times, quality = picture.subplots(1, 2, sharey=True)
        _shares(times, time_ratios(samples), 1, 2)
        times.set_xscale("log", base=2)
        times.xaxis.set_major_formatter(tick)
        times.set(title="Time to target", xlabel="Within this factor of the fastest method")
        times.set_ylabel("Share of runs")
        _shares(quality, _gaps(samples), 0, 0.01)
        quality.set(title="Final objective", xlabel="Within this gap of the best value (%)")
        return _finished(picture, samples)


def time_ratios(samples: Samples) -> dict[str, list[float]]:
    """For each instance and seed, divide each method's time to target by the least of them."""
    ratios: dict[str, list[float]] = {method: [] for method in samples.methods}
    for instance in samples.instances:
        for rivals in zip(*(samples.groups[instance, name] for name in ratios), strict=True):
            found = map(samples.seconds_to_target, rivals)
            times = [math.inf if each is None else max(each, _SHORTEST) for each in found]
            for of_method, seconds in zip(ratios.values(), times, strict=True):
                of_method.append(seconds / min(times) if seconds < math.inf else math.inf)
    return ratios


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
    end = max(2 * _SHORTEST, *(run.seconds for run in runs))
    times = np.geomspace(min(max(_SHORTEST, min(firsts)), end / 2), end, _TIMES)
    for index, method in enumerate(samples.methods):
        curves = np.sort([_curve(run, times) for run in samples.groups[instance, method]], axis=0)
        curves[np.isinf(curves)] = np.nan
        median = (curves[(len(curves) - 1) // 2] + curves[len(curves) // 2]) / 2
        panel.step(times, median, where="post", **_style(index))
        band = {"color": _style(index)["color"], "alpha": 0.15, "linewidth": 0}
        panel.fill_between(times, curves[0], curves[-1], step="post", **band)
    if instance in samples.best_known:
        panel.axhline(float(samples.best_known[instance]), color=GREY, linewidth=0.8)
    panel.set(xlim=(times[0], end), xscale="log")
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


def _finished(picture: Any, samples: Samples) -> dict[str, bytes]:
    from matplotlib.lines import Line2D

    lines = [Line2D([], [], **_style(index)) for index in range(len(samples.methods))]
    names = list(map(label, samples.methods))
    picture.legend(lines, names, loc="outside lower center", ncols=min(3, len(names)))
    return {kind: picture.rendered(kind) for kind in FORMATS}
