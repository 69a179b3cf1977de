"""A study's folder and its report. Its runs are made up, so that nothing is compiled."""

import contextlib
import csv
import dataclasses
import json
import math
from concurrent.futures import Future
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from made_results import knapsack, result_of, shop
from scipy import stats

import secateur as sc
from secateur.cluster.transport.dask_workers import Lost
from secateur.cluster.transport.shipping import unpack
from secateur.runtime.energy.reading import Reading
from secateur.runtime.energy.report import summarise
from secateur.studies import api, latex, plots
from secateur.studies.digests import digest_of
from secateur.studies.pools import Slot
from secateur.studies.timing import Outcome

EXAMPLES = Path(__file__).parents[2] / "examples"
DRAWING = {name: getattr(plots, name) for name in ("convergence", "profiles")}


class Bench:
    """Runs studies whose results have the fields that `outcome(instance, method, seed)` gives."""

    def __init__(self, folder):
        self.folder, self.done, self.room = folder, [], [Slot("", self._start)]
        self.requests = []
        self.outcome = lambda instance, method, seed: found(100 + seed)

    def study(self, instances=None, methods=("tabu",), **options):
        options = {"seeds": 2, "output": self.folder} | options
        return sc.study(instances or {"a": shop()}, methods, **options)

    def slots(self):
        return self.room

    def _start(self, order):
        request, future = unpack(order.request), Future()
        self.done.append((*order.kind, request.seed))
        self.requests.append(request)
        fields = self.outcome(*self.done[-1])
        if isinstance(fields, Exception):
            future.set_exception(fields)
        else:
            fields |= {"seed": request.seed, "maximize": request.problem.maximize}
            result = result_of(request.problem, None, **fields)
            future.set_result(Outcome(result.to_json(), {"processor": "abacus"}))
        return future


def found(objective, at=0.5, **fields):
    history = (sc.Moment(at, objective, None),)
    return {"status": "feasible", "objective": objective, "history": history} | fields


@pytest.fixture
def bench(tmp_path, monkeypatch):
    bench = Bench(tmp_path / "study")
    monkeypatch.setattr(api, "pool_for", lambda *_: contextlib.nullcontext(bench))
    for name in DRAWING:
        monkeypatch.setattr(plots, name, lambda samples: {})
    return bench


def test_only_missing_runs_are_done_and_the_report_is_of_those_asked_for(bench):
    bench.study()
    bench.study(methods=["tabu", "ils"], seeds=[1, 5])
    assert bench.done[2:] == [("a", "ils", 1), ("a", "tabu", 5), ("a", "ils", 5)]
    study = bench.study(methods=[sc.ILS()], seeds=[5])
    assert (len(bench.done), [run["objective"] for run in study.runs]) == (5, [105])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"time_limit": 1}, "was run with time_limit none, not 1"),
        ({"iterations": 5, "instances": {"b": shop()}}, "iterations none, not 5"),
        ({"policy": "equal"}, "policy none, not equal"),
        ({"watts": 65}, "watts none, not"),
        ({"methods": ["exact"], "cutoff": 7}, "cutoff none, not 7"),
        ({"methods": {"tabu": ("tabu", {"policy": "equal"})}}, "method tabu have changed"),
        ({"threads": 2}, "threads 1, not 2"),
        ({"device": "gpu"}, "device cpu, not gpu"),
        ({"instances": {"a": knapsack()}}, "instance a have changed"),
        ({"methods": {"tabu": sc.Tabu(walks=3)}}, "method tabu have changed"),
    ],
)
def test_runs_of_other_settings_are_never_mixed(bench, change, words):
    bench.study()
    with pytest.raises(sc.InputError, match=words):
        bench.study(seeds=3, **change)
    assert len(bench.done) == 2


def test_a_changed_bound_or_file_is_noticed_and_a_comment_is_not(bench, tmp_path):
    model, jobs = tmp_path / "model.py", tmp_path / "jobs.csv"
    source = (EXAMPLES / "weighted_tardiness.py").read_text()

    def study(source, due=2):
        model.write_text(source)
        jobs.write_text(f"duration,due,weight\n1,{due},3\n4,5,6\n")
        return bench.study([jobs], model=f"{model}:read")

    study(source)
    assert (
        study(source.replace("def bound", "# A remark.\ndef bound")).runs[0]["instance"] == "jobs"
    )
    for changed in (source, 3), (source.replace("time + jobs.duration[job] -", "time -"),):
        with pytest.raises(sc.InputError, match="instance jobs have changed"):
            study(*changed)


def test_the_options_of_a_built_in_problem_count():
    options = {}, {"bound": "johnson"}, {"branching": "forward"}, {"objective": "flow-time"}, {}
    assert len({digest_of(sc.read("ta001", **each)) for each in options}) == 4


def test_a_problem_of_states_is_known_by_its_data():
    problems = [sc.tsptw([[0, 1], [1, 0]], [[0, 9], [0, end]]) for end in (5, 6, 5)]
    assert len(set(map(digest_of, problems))) == 2


def test_a_folder_of_other_files_or_in_use_or_damaged_is_refused(bench, tmp_path):
    (tmp_path / "report.md").write_text("mine")
    with pytest.raises(sc.InputError, match="holds files, but no study"):
        bench.study(output=tmp_path)
    bench.outcome = lambda *run: bench.study()
    with pytest.raises(sc.InputError, match="another study is running"):
        bench.study()
    (bench.folder / "runs" / "a").mkdir(parents=True)
    (bench.folder / "runs" / "a" / "tabu-0.json").write_text('{"status": ')
    with pytest.raises(sc.InputError, match=r"tabu-0\.json: is not a whole run"):
        bench.study()


def test_a_lost_run_is_done_again_and_a_failure_keeps_the_others(bench):
    outcomes = iter([Lost("gone"), found(1), sc.VerificationError("wrong"), found(2)])
    bench.outcome = lambda *run: next(outcomes)
    with pytest.raises(sc.VerificationError, match="a, tabu, seed 1: wrong"):
        bench.study()
    assert [run["objective"] for run in bench.study().runs] == [1, 2]


def test_the_figures_of_a_maximum_are_those_worked_by_hand(bench):
    runs = [found(90, nodes=10), found(100, 0.25, nodes=20), found(98, 0.75), {}]
    bench.outcome = lambda instance, method, seed: runs[seed]
    study = bench.study({"a": knapsack()}, seeds=4, best_known={"A.txt": 100}, target_gap=2)
    figures = [4, 3, 0, None, 100, 96, math.sqrt(28), None, 100, 0, 4]
    assert list(study.quality[0].values())[2:] == pytest.approx(figures)
    assert list(study.effort[0].values())[2:] == [1, 98, 2, 0.5, 1.5, 7.5, None, None, None]
    ratios = plots.time_ratios(study._samples, study._samples.seconds_to_target)
    assert ratios == {"tabu": [math.inf, 1, 1, math.inf]}
    beaten = bench.study({"a": knapsack()}, seeds=4, best_known={"a": 80})
    assert beaten.quality[0]["best_gap"] == -25
    assert "100 is better than the best known value" in beaten.to_markdown()


@pytest.mark.parametrize(("room", "joules"), [(1, 70), (2, 60)])
def test_a_processors_energy_counts_only_for_a_run_that_was_alone(bench, room, joules):
    readings = {"cpu": Reading(joules=10, seconds=1), "gpu:0": Reading(joules=60, seconds=1)}
    bench.outcome = lambda *run: found(1, energy=summarise(readings, 1))
    bench.room = [dataclasses.replace(bench.room[0]) for _ in range(room)]
    assert bench.study().effort[0]["joules"] == joules


def test_an_estimate_of_energy_has_its_own_column_and_is_labelled(bench):
    readings = {"cpu": Reading(elapsed=1), "gpu:0": Reading(joules=60, seconds=1)}
    bench.outcome = lambda *run: found(1, energy=summarise(readings, 1, bench.requests[-1].watts))
    study = bench.study(watts="cpu=10")
    assert (study.effort[0]["joules"], study.effort[0]["joules_estimate"]) == (60, 70)
    for text in study.to_markdown(), study.to_latex():
        assert "joules (estimate)" in text
        assert "not a measurement: it has cpu at the 10 W given" in text
    assert "joules,joules_estimate" in (bench.folder / "effort.csv").read_text()


def test_bounds_are_compared_under_each_instances_best_known_value(bench):
    def outcome(instance, method, seed):
        cutoff = bench.requests[-1].cutoff
        return found(2000) if cutoff is None else {"status": "cutoff", "nodes": len(method)}

    bench.outcome, known = outcome, {"ta001": 1278, "ta002": 1359}
    methods = ["exact", ("exact", {"bound": "johnson"}), "tabu"]
    options = {"cutoff": "best-known", "policy": "equal", "seeds": 7}
    study = bench.study(list(known), methods, best_known=known, **options)
    own = [(each.cutoff, each.policy) for each in bench.requests[3:6]]
    assert own == [(1359, None), (1359, None), (None, "equal")]
    assert digest_of(bench.requests[1].problem) == digest_of(sc.read("ta001", bound="johnson"))
    assert [row["proved"] for row in study.quality[:3]] == [7, 7, 0]
    assert [row["reached"] for row in study.effort[:3]] == [None, None, 0]
    verdicts = [row["better"] for row in study.comparisons if row["measure"] == "nodes"]
    assert verdicts == ["exact", "exact", None]
    with pytest.raises(sc.InputError, match="cutoff 1359, not 1358"):
        bench.study(list(known), methods, best_known=known | {"ta002": 1358}, **options)
    with pytest.raises(sc.InputError, match="has no value for ta002"):
        bench.study(list(known), methods, best_known={"ta001": 1278}, **options)


def test_objectives_that_differ_by_rounding_tie(bench):
    bench.outcome = lambda i, method, seed: found(1 + len(method) * 1e-15, tolerance=1e-12)
    (row,) = bench.study(methods=["tabu", "ils"], seeds=7).comparisons
    assert (row["wilcoxon"], row["better"]) == (1, None)


def test_one_seed_and_a_best_known_value_of_zero_leave_out_what_has_no_meaning(bench):
    bench.outcome = lambda instance, method, seed: found(len(method) - 3)
    study = bench.study(methods=["tabu", "ils"], seeds=1, best_known={"a": 0})
    assert [(row["deviation"], row["mean_gap"]) for row in study.quality] == [
        (None, None),
        (None, 0),
    ]
    assert study.normality == study.comparisons == []


def test_latex_spells_out_letters_and_divides_a_long_table(bench):
    assert latex.escaped("\u00ef\u00df\u03b1\u4e2d") == (
        '\\"{\\i}\\ss{}$\\alpha$\\studychar{\u4e2d}{4E2D}'
    )
    text = bench.study(dict.fromkeys(map(str, range(31)), shop()), seeds=1).to_latex()
    assert (text.count(r"\label{tab:quality}"), text.count("Quality, continued")) == (1, 1)


def test_the_statistics_are_scipys(bench):
    names, methods = ["a", "b"], ["tabu", "ils", "vns"]
    values = np.random.default_rng(0).normal(1000, 9, (2, 3, 16)) + np.c_[[0, 2, 40]]
    bench.outcome = lambda i, m, seed: found(float(values[names.index(i), methods.index(m), seed]))
    study = bench.study(dict.fromkeys(names, shop()), methods, seeds=16)

    for row, figures, sample in zip(
        study.normality, study.quality, values.reshape(6, 16), strict=True
    ):
        fitted = sample.mean(), sample.std(ddof=1)
        assert (figures["mean"], figures["deviation"]) == pytest.approx(fitted)
        by_hand = stats.kstest(sample, stats.norm(*fitted).cdf), stats.shapiro(sample)
        ours = row["kolmogorov_smirnov"], row["shapiro_wilk"]
        assert ours == pytest.approx([test.pvalue for test in by_hand])

    rivals, means = [(0, 1), (0, 2), (1, 2)], values.mean(axis=2).T
    on_each = [(each[a], each[b]) for each in values for a, b in rivals]
    overall = [means[[a, b]] / means[[a, b]].max(axis=0) for a, b in rivals]
    for rows, pairs in (study.comparisons[:6], on_each), (study.comparisons[6:], overall):
        for key, test in ("wilcoxon", stats.wilcoxon), ("t_test", stats.ttest_rel):
            raw = [test(*pair).pvalue for pair in pairs]
            steps = [(len(raw) - rank) * p for rank, p in enumerate(sorted(raw))]
            holm = [min(1, max(steps[: sum(q <= p for q in raw)])) for p in raw]
            assert [row[key] for row in rows] == pytest.approx(raw)
            assert [row[f"{key}_holm"] for row in rows] == pytest.approx(holm)
    assert [row["better"] for row in study.comparisons] == [None, "tabu", "ils"] * 2 + [None] * 3


def test_proofs_of_one_optimum_tie_and_are_compared_by_their_time(bench):
    bench.outcome = lambda i, method, seed: found(
        0, status="optimal", search_seconds=len(method) * (seed + 1)
    )
    rows = bench.study(methods=["exact", "auto"], seeds=7).comparisons
    verdicts = [(row["measure"], row["wilcoxon"], row["better"]) for row in rows]
    assert verdicts == [("objective", 1, None), ("seconds", 2 / 2**7, "auto")]


def test_users_text_stays_text_and_runs_without_a_solution_are_drawn(bench, monkeypatch):
    for name, draw in DRAWING.items():
        monkeypatch.setattr(plots, name, draw)
    instance, method = "=1|<b>\n../x", r"_[a]$\frac$ 5% & --b"
    bench.outcome = lambda name, method, seed: found(7) if (name, seed) == (instance, 1) else {}
    study = bench.study({instance: shop(), "..": shop()}, {method: "tabu"})
    assert r"| =1\|\<b\>\\n../x | \_\[a\]\$\\frac\$ 5% \& --b |" in study.to_markdown()
    assert r"\_{[}a{]}\$\textbackslash{}frac\$ 5\% \& -\kern0pt-b & 2 & 1" in study.to_latex()
    with open(bench.folder / "quality.csv", encoding="utf-8-sig", newline="") as file:
        row = next(csv.DictReader(file))
    assert (row["instance"][:4], row["method"], row["best"]) == ("'=1|", method, "7")
    for name in DRAWING:
        assert method in ElementTree.parse(bench.folder / f"{name}.svg").getroot().itertext()
    saved = [json.loads(file.read_text()) for file in bench.folder.glob("runs/*/*.json")]
    assert sorted(each["study"]["instance"] for each in saved) == [".."] * 2 + [instance] * 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"methods": ["tabu", "beam"]}, "a, beam: the method beam needs"),
        ({"methods": ["tabu", sc.Tabu()]}, "tabu is given twice"),
        ({"methods": []}, "methods is empty"),
        ({"methods": ["exact"], "iterations": 5}, "the study has none"),
        ({"cutoff": 5}, "cutoff is for exact methods"),
        ({"methods": ["exact"], "cutoff": "best-known"}, "needs a table"),
        ({"methods": [("exact", {"policy": "equal"})]}, "policy is for heuristics"),
        ({"methods": [("exact", {"bound": "johnson"})]}, "must be a file or a name"),
        ({"methods": [("exact", {"objective": "flow-time"})]}, "must be one of bound"),
        ({"best_known": {"b": 1}}, "has no value for a"),
        ({"seeds": 0}, "seeds must be"),
        ({"instances": [3]}, "an instance must be"),
    ],
)
def test_a_wrong_design_is_refused_before_anything_is_run_or_written(bench, options, words):
    with pytest.raises(sc.InputError, match=words):
        bench.study(**options)
    assert not bench.folder.exists()
