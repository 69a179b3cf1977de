"""Energy as a part of every run."""

import time

import pytest

import secateur as sc
from secateur.energy import meter
from secateur.energy.sensors import Sensor, SensorError
from secateur.runtime import monitor

METHODS = ["exact", "iterated-greedy"]


def fit(monkeypatch, joules):
    monkeypatch.setattr(meter, "open_sensor", lambda device: Sensor("rapl", joules))


def solve(method, **options):
    return sc.solve(sc.read("ta023"), method, device="cpu", threads=1, time_limit=200, **options)


@pytest.mark.parametrize("method", METHODS)
def test_a_run_stops_when_its_energy_is_spent(monkeypatch, method):
    fit(monkeypatch, lambda: 100 * time.perf_counter())
    result = solve(method, energy_limit=30)
    assert (result.status, result.stop_reason) == ("feasible", "energy_limit")
    assert 30 <= result.energy["joules"] <= 100 * (result.search_seconds + 1)
    assert " J at " in str(result)


def test_a_heuristic_with_an_energy_limit_does_not_stop_on_stagnation(monkeypatch):
    fit(monkeypatch, lambda: 100 * time.perf_counter())
    problem = sc.flowshop([[1] * 4] * 6)
    result = sc.solve(problem, "iterated-greedy", device="cpu", threads=1, energy_limit=50)
    assert result.stop_reason == "energy_limit"


def test_a_limit_is_refused_where_nothing_is_measured(monkeypatch):
    def unreadable(device):
        raise SensorError("only root may read it")

    monkeypatch.setattr(meter, "open_sensor", unreadable)
    with pytest.raises(sc.InputError, match=r"nothing is measured \(cpu: only root may read it"):
        solve("exact", energy_limit=30)
    result = solve("iterated-greedy", iterations=1)
    assert (result.energy["status"], result.energy["joules"]) == ("unavailable", None)
    assert "energy     unavailable" in str(result)


def test_a_limit_that_can_no_longer_be_kept_stops_the_run(monkeypatch):
    readings = iter(range(5))
    fit(monkeypatch, lambda: next(readings))
    monkeypatch.setattr(monitor, "BLIND_SECONDS", 0)
    with pytest.warns(RuntimeWarning, match="the energy limit cannot be kept"):
        assert solve("exact", energy_limit=1e9).stop_reason == "energy_limit"


@pytest.mark.gpu
def test_a_card_keeps_a_limit_and_names_a_clock():
    result = sc.solve(sc.read("ta056"), "exact", device="gpu", cutoff=3679, energy_limit=300)
    assert result.stop_reason == "energy_limit"
    assert 300 <= result.energy["joules"] < 600
    options = {"device": "gpu,cpu", "threads": 1, "time_limit": 1, "policy": "save-energy"}
    card, processor = sc.solve(sc.read("atsp-random:300"), "ant-system", **options).workers
    assert (card.suggested_clock_mhz > 0, processor.suggested_clock_mhz) == (True, None)
