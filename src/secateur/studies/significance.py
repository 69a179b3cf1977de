"""Tests of normality, and paired tests between methods with Holm's correction."""

import itertools
import statistics
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

from secateur.studies.records import Record
from secateur.studies.samples import Samples, objectives
from secateur.studies.summaries import NAMES
from secateur.studies.table import Column, Row, Table

LEVEL = 0.05
_P = ".3g"
_MEASURES = "objective", "seconds", "nodes"
_Pairs = list[tuple[float, float]]  # of two methods' figures, of which less is better


def normality(samples: Samples) -> Table:
    """Test each sample by Kolmogorov-Smirnov, as the ParadisEO paper does, and by Shapiro-Wilk."""
    columns = NAMES | {
        "measure": Column("measure"),
        "runs": Column("runs", "d"),
        "kolmogorov_smirnov": Column("Kolmogorov-Smirnov", _P),
        "shapiro_wilk": Column("Shapiro-Wilk", _P),
    }
    rows = []
    for (instance, method), runs in samples.groups.items():
        measures = {"objective": objectives(runs), "seconds": [run.seconds for run in runs]}
        for measure, values in measures.items():
            if len(values) >= 3 and len(set(values)) > 1:
                row = {"instance": instance, "method": method, "measure": measure}
                rows.append(row | {"runs": len(values)} | _normality(values))
    caption = (
        f"A p-value below {LEVEL} speaks against a normal distribution. Kolmogorov-Smirnov uses "
        "the sample's own mean and deviation, which makes it lenient. Samples that are constant or "
        "have fewer than three values are not tested."
    )
    return Table("normality", "Normality", caption, columns, rows)


def comparisons(samples: Samples) -> Table:
    """Compare each two methods on each instance, seed by seed, and then over all instances."""
    columns = {
        "instance": Column("instance"),
        "measure": Column("measure"),
        "first": Column("first"),
        "second": Column("second"),
        "pairs": Column("pairs", "d"),
        "wilcoxon": Column("Wilcoxon", _P),
        "wilcoxon_holm": Column("corrected", _P),
        "t_test": Column("t-test", _P),
        "t_test_holm": Column("corrected", _P),
        "better": Column("better"),
    }
    rows = [row for measure in _MEASURES for row in _compared(samples, measure)]
    caption = (
        "Two-sided p-values of Wilcoxon's signed-rank test and the paired t-test. On an instance, "
        "runs are paired by seed; a row without one pairs the methods' means by instance. Seconds "
        "and nodes are compared where all runs ended in a proof. Holm's correction is over the "
        "rows of one measure, those with an instance apart from those without. A method is called "
        f"better if Wilcoxon's corrected value is below {LEVEL}."
    )
    return Table("comparisons", "Comparisons", caption, columns, rows)


def holm(values: Sequence[float]) -> list[float]:
    """Correct p-values so that the chance of any false finding among them is within the level."""
    corrected, highest = [1.0] * len(values), 0.0
    for rank, index in enumerate(sorted(range(len(values)), key=values.__getitem__)):
        highest = max(highest, (len(values) - rank) * values[index])
        corrected[index] = min(1.0, highest)
    return corrected


def _normality(values: Sequence[float]) -> Row:
    sample = np.array([value - values[0] for value in values], float)  # keeps huge integers apart
    standard = (sample - sample.mean()) / sample.std(ddof=1)
    with warnings.catch_warnings(action="ignore"):
        tests = stats.kstest(standard, stats.norm.cdf), stats.shapiro(standard)
    return {"kolmogorov_smirnov": float(tests[0].pvalue), "shapiro_wilk": float(tests[1].pvalue)}


def _compared(samples: Samples, measure: str) -> Iterator[Row]:
    rivals = list(itertools.combinations(samples.methods, 2))
    pairs = {
        (instance, a, b): _pairs(samples.groups[instance, a], samples.groups[instance, b], measure)
        for instance in samples.instances
        for a, b in rivals
    }
    yield from _tested(measure, {key: [a - b for a, b in each] for key, each in pairs.items()})
    of_each = {two: [pairs[instance, *two] for instance in samples.instances] for two in rivals}
    overall = {(None, *two): [_relative(each) for each in of_each[two] if each] for two in rivals}
    yield from _tested(measure, overall)


def _pairs(first: Sequence[Record], second: Sequence[Record], measure: str) -> _Pairs:
    both = list(zip(first, second, strict=True))
    if measure != "objective":
        are_proved = all(run.is_proved for run in (*first, *second))
        efforts = [(getattr(one, measure), getattr(other, measure)) for one, other in both]
        return efforts if are_proved and any(map(any, efforts)) else []
    sign, pairs = -1 if first[0].maximize else 1, []
    for one, other in both:
        if one.objective is not None and other.objective is not None:
            is_tie = abs(one.objective - other.objective) <= max(one.tolerance, other.tolerance)
            pairs.append(
                (sign * one.objective, sign * (one.objective if is_tie else other.objective))
            )
    return pairs


def _relative(pairs: _Pairs) -> float:
    """Return the difference of two means as a share of the larger, so that instances are alike."""
    one, other = (statistics.mean(values) for values in zip(*pairs, strict=True))
    return float((one - other) / (max(abs(one), abs(other)) or 1))


def _tested(measure: str, family: Mapping[Any, list[float]]) -> list[Row]:
    """Test one family of differences, whose keys are an instance and two methods."""
    tested = {key: np.array(each, float) for key, each in family.items() if len(each) > 1}
    rows: list[Row] = [
        {"instance": instance, "measure": measure, "first": first, "second": second}
        | {"pairs": len(differences)}
        | _paired(differences)
        for (instance, first, second), differences in tested.items()
    ]
    for test in "wilcoxon", "t_test":
        for row, corrected in zip(rows, holm([row[test] for row in rows]), strict=True):
            row[f"{test}_holm"] = corrected
    for row, differences in zip(rows, tested.values(), strict=True):
        unequal = differences[differences != 0]
        is_first = np.sign(unequal) @ stats.rankdata(abs(unequal)) < 0
        better = row["first" if is_first else "second"]
        row["better"] = better if row["wilcoxon_holm"] < LEVEL else None
    return rows


def _paired(differences: np.ndarray) -> Row:
    if not differences.any():
        return {"wilcoxon": 1.0, "t_test": 1.0}
    with warnings.catch_warnings(action="ignore"):  # of differences that are all the same
        tests = stats.wilcoxon(differences), stats.ttest_1samp(differences, 0)
    return {"wilcoxon": float(tests[0].pvalue), "t_test": float(tests[1].pvalue)}
