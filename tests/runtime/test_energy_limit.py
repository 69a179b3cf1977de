"""Energy as a part of every run."""

import dataclasses
import time
from types import SimpleNamespace

import pytest
from clusters import Cluster

import secateur as sc
from secateur.runtime import monitor
from secateur.runtime.energy import meter
from secateur.runtime.energy.reading import Reading
from secateur.runtime.energy.sensors import Sensor, SensorError
from secateur.runtime.hardware import Hardware
from secateur.solver import backends
from secateur.solver.request import Request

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
    problem = dataclasses.replace(sc.flowshop([[1] * 4] * 6), overall_bound=None)
    result = sc.solve(problem, "iterated-greedy", device="cpu", threads=1, energy_limit=50)
    assert result.stop_reason == "energy_limit"


def test_a_limit_is_refused_where_nothing_is_measured(monkeypatch):
    def unreadable(device):
        raise SensorError("only root may read it")

    monkeypatch.setattr(meter, "open_sensor", unreadable)
    with pytest.raises(sc.InputError, match="not measured: cpu: only root may read it"):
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


def backend_with_only_its_card_measured(monkeypatch, uses_cpu):
    def open_sensor(device):
        if device == "cpu":
            raise SensorError("only root may read it")
        return Sensor("nvml-energy", time.perf_counter)

    hardware = Hardware(1, uses_cpu, [SimpleNamespace(index=0, is_untried=False)])
    monkeypatch.setattr(meter, "open_sensor", open_sensor)
    monkeypatch.setattr(backends, "choose_hardware", lambda *_: hardware)
    return backends.LocalBackend(
        Request(problem=sc.read("ta001"), energy_limit=30), monitor.Monitor()
    )


def test_a_measured_card_does_not_excuse_a_cpu_that_searches(monkeypatch):
    with pytest.raises(sc.InputError, match="not measured: cpu: only root"):
        backend_with_only_its_card_measured(monkeypatch, uses_cpu=True)


def test_a_limit_for_cards_alone_does_not_move_the_proof_to_an_unmeasured_cpu(monkeypatch):
    with pytest.warns(RuntimeWarning, match="for the GPUs alone"):
        backend = backend_with_only_its_card_measured(monkeypatch, uses_cpu=False)
    with pytest.raises(sc.InputError, match="the last bit"):
        backend.prove_on_cpu(sc.InputError("the last bit"))


@pytest.mark.parametrize("source", [None, "rapl"])
def test_one_device_that_is_not_measured_stops_the_run(monkeypatch, source):
    monkeypatch.setattr(monitor, "BLIND_SECONDS", 0.05 if source else 100)
    watcher = monitor.Monitor()
    watcher.energy_limit = 30
    watcher.joined("one/cpu")
    watcher.metered("one/cpu", Reading(joules=1, is_working=True, source="rapl"))
    watcher.joined("two/cpu")
    with watcher.searching():
        assert not watcher.interrupted
        watcher.metered("two/cpu", Reading(reason="it is broken", source=source))
        time.sleep(0.1)
        with pytest.warns(RuntimeWarning, match="two/cpu: it is broken"):
            assert watcher.stop_reason == "energy_limit"


def test_a_cluster_whose_processors_are_not_measured_refuses_a_limit():
    try:
        meter.open_sensor("cpu")
    except SensorError:
        with Cluster(workers=1) as cluster, pytest.raises(sc.InputError, match=r"measured: .*/cpu"):
            solve("exact", energy_limit=30, cluster=cluster.address)
    else:
        pytest.skip("this machine's processor is measured")


@pytest.mark.gpu
@pytest.mark.nvidia
@pytest.mark.filterwarnings("ignore:the energy limit is for the GPUs alone")
def test_a_card_keeps_a_limit_and_names_a_clock():
    result = sc.solve(sc.read("ta056"), "exact", device="gpu", cutoff=3679, energy_limit=300)
    assert result.stop_reason == "energy_limit"
    assert 300 <= result.energy["joules"] < 600
    options = {"device": "gpu,cpu", "threads": 1, "time_limit": 1, "policy": "save-energy"}
    card, processor = sc.solve(sc.read("atsp-random:300"), "ant-system", **options).workers
    assert (card.suggested_clock_mhz > 0, processor.suggested_clock_mhz) == (True, None)
