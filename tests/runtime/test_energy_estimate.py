"""Estimates of energy for devices without a sensor."""

import json
from types import SimpleNamespace

import pytest

import secateur as sc
from secateur.cli.table import tabulate
from secateur.cluster.exact.event_relay import EventRelay
from secateur.results.comparison import cautions, line_up
from secateur.results.saved_runs import read_run
from secateur.runtime.energy import meter, sensors
from secateur.runtime.energy.coverage import obstacles
from secateur.runtime.energy.estimate import checked_watts
from secateur.runtime.energy.reading import Reading
from secateur.runtime.energy.report import describe_estimate, summarise
from secateur.runtime.monitor import Monitor

CARD = Reading(joules=600, seconds=2, elapsed=2, is_working=True, source="nvml-energy")


def unmetered(seconds=2, **known):
    return Reading(reason="it has no sensor", elapsed=seconds, **known)


@pytest.fixture
def no_sensor(monkeypatch, tmp_path):
    monkeypatch.setattr(sensors, "POWERCAP", tmp_path)


def test_the_tutorials_node_uses_190_kwh():
    seconds = 228 * 3600
    readings = {name: unmetered(seconds) for name in ("cpu", "gpu:0", "gpu:1", "gpu:2", "gpu:3")}
    report = summarise(readings, seconds, checked_watts("cpu=170, gpu=165 W"))
    assert report["estimate"]["joules"] / 3.6e6 == pytest.approx((4 * 165 + 2 * 85) * 0.228)
    assert (report["status"], report["joules"]) == ("unavailable", None)


def test_an_estimate_changes_no_measured_figure():
    readings = {"cpu": unmetered(power_limit=100), "gpu:0": CARD}
    report = summarise(readings, 2, checked_watts(85))
    assert (report["status"], report["joules"], report["watts"]) == ("partial", 600, 300)
    assert [each["estimate"] and each["estimate"]["joules"] for each in report["devices"]] == [
        170,
        None,
    ]
    assert describe_estimate(report) == "an estimate: 770 J (cpu at the 85 W given; 600 J measured)"
    assert "cpu at its power limit of 100 W" in describe_estimate(summarise(readings, 2))
    assert summarise({"gpu:0": CARD}, 2, checked_watts(85))["estimate"] is None


def test_hardware_is_estimated_once_and_what_is_left_out_is_said():
    readings = {
        "cpu": unmetered(2.1, identity="here"),
        "a/cpu": unmetered(1.5, identity="here"),
        "b/cpu": unmetered(1, identity="there"),
        "b/gpu:0": unmetered(1),
        "b/gpu:1": unmetered(1),
    }
    estimate = summarise(readings, 2, checked_watts({"cpu": 10, "gpu:1": 100}))["estimate"]
    assert (estimate["status"], estimate["joules"]) == ("partial", 130)


@pytest.mark.parametrize(
    "watts", [0, -1, True, "nan", "inf", "", "65,5", "tpu=1", "cpu=", "cpu=1,cpu=2", [65], 10**400]
)
def test_wrong_watts_are_refused(watts):
    with pytest.raises(sc.InputError, match="watts must be a number above 0"):
        checked_watts(watts)


@pytest.mark.parametrize(
    ("limit", "design", "watts"), [(65, 0, 130), (4095, 95, 190), (0, 0, None)]
)
def test_a_processor_whose_counter_is_closed_has_its_limit(
    no_sensor, tmp_path, limit, design, watts
):
    for package in range(2):
        (zone := tmp_path / f"intel-rapl:{package}").mkdir()
        (zone / "name").write_text(f"package-{package}")
        (zone / "constraint_0_power_limit_uw").write_text(f"{limit * 10**6}\n")
        (zone / "constraint_0_max_power_uw").write_text(f"{design * 10**6}\n")
    watcher = meter.Meter()
    assert obstacles(watcher, ["cpu"])  # a limit on energy is kept by an estimate only on request
    assert watcher.readings()["cpu"].power_limit == watts
    watcher.watts = checked_watts("limit")
    assert bool(obstacles(watcher, ["cpu"])) == (watts is None)


def test_an_estimate_keeps_a_limit_and_is_labelled_everywhere(no_sensor, capsys, tmp_path):
    options = {"device": "cpu", "threads": 1, "progress": True}
    result = sc.solve(sc.read("ta023"), "iterated-greedy", watts=100, energy_limit=20, **options)
    joules = result.energy["estimate"]["joules"]
    assert result.stop_reason == "energy_limit"
    assert 10 < joules <= 100.001 * result.search_seconds
    assert joules == pytest.approx(100 * result.search_seconds, abs=20)
    assert "energy     an estimate: " in str(result)
    assert "the energy limit is kept by an estimate" in capsys.readouterr().err

    fields = json.loads(result.to_json())
    measured = summarise({"gpu:0": CARD}, 2)
    del measured["estimate"]  # as earlier releases wrote it
    for name, energy in ("a", fields["energy"]), ("b", measured):
        (tmp_path / name).write_text(json.dumps(fields | {"energy": energy}))
    rows = line_up([read_run(tmp_path / name) for name in "ab"])
    assert [row.run.energy.joules for row in rows] == [None, 600]
    assert rows[0].run.energy.estimate.status == "estimated"
    assert "est. joules" in tabulate(rows)
    assert tabulate(rows).endswith("est. is an estimate: cpu at the 100 W given")
    assert "only an estimate" in cautions(rows)[0]


def test_a_workers_sessions_add_up_and_keep_a_limit():
    monitor, relay = Monitor(), EventRelay()
    monitor.meter.watts, monitor.energy_limit = checked_watts(10), 30
    relay.begin(monitor)
    for seconds, is_spent in (2, False), (1, True):
        readings, devices = {"cpu": unmetered(seconds)}, [SimpleNamespace(name="cpu")]
        reply = SimpleNamespace(devices=devices, notices=[], readings=readings)
        relay.relay(SimpleNamespace(name="a", devices=[]), reply)
        assert monitor.interrupted == is_spent
    assert monitor.meter.report(3)["estimate"]["joules"] == 30
