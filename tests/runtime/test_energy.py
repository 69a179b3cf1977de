"""Meters and reports of energy, from fake sensors."""

import json
import pickle
import threading
from contextlib import closing

import pytest
from meters import measure, obstacle

from secateur.runtime.energy.gauge import Gauge
from secateur.runtime.energy.meter import Meter
from secateur.runtime.energy.reading import Reading
from secateur.runtime.energy.report import describe, summarise
from secateur.runtime.energy.sensors import Sensor


def steady(clock, watts, /, **facts):
    return Sensor("rapl", lambda: 5000 + watts * clock(), **facts)


def stepped(clock, watts=300):
    """A counter that moves ten times a second."""
    return Sensor("nvml-energy", lambda: watts / 10 * int(clock() * 10 + 1e-6), True, 0.07)


def failing(clock, start, end):
    def joules():
        if start < clock() < end:
            raise RuntimeError("GPU is lost")
        return 100 * clock()

    return Sensor("nvml-energy", joules)


def watching(clock, **devices):
    named = {name.replace("_", ":"): sensor for name, sensor in devices.items()}
    meter = Meter(named, clock)
    for name in named:
        meter.watch(name)
    return meter


def test_the_report_has_joules_watts_and_both_products(clock):
    card = steady(clock, 300, clock=lambda: 1980, model="H100")
    meter = watching(clock, gpu_0=card, cpu=steady(clock, 50))
    measure(meter, clock, 2)
    report = meter.report(2)
    whole = {"status": "measured", "reason": None, "source": "rapl", "estimated_joules": 0}
    whole["estimate"] = None
    assert json.loads(json.dumps(report)) == {
        "status": "measured",
        "joules": 700,
        "watts": 350,
        "seconds": 2,
        "energy_delay": 1400,
        "energy_delay_squared": 2800,
        "estimate": None,
        "devices": [
            {"device": "cpu", "model": None, "joules": 100, "watts": 50, "seconds": 2}
            | {"clock_mhz": None, **whole},
            {"device": "gpu:0", "model": "H100", "joules": 600, "watts": 300, "seconds": 2}
            | {"clock_mhz": {"mean": 1980, "min": 1980, "max": 1980}, **whole},
        ],
    }
    assert describe(report) == "700 J at 350 W (cpu 100 J; gpu:0 600 J at 1980 MHz)"


def test_spans_add_up_and_the_time_between_them_does_not_count(clock):
    meter = watching(clock, cpu=steady(clock, 50))
    assert (meter.joules, obstacle(meter)) == (None, None)
    measure(meter, clock, 1)
    clock.seconds += 60
    meter.stop()
    meter.watch("cpu")
    measure(meter, clock, 3)
    meter.close()
    assert meter.joules == 200


def test_a_gpu_counts_from_when_it_joins_and_not_at_all_after_the_end(clock):
    meter = Meter({name: steady(clock, 100) for name in ("cpu", "gpu:0", "gpu:1")}, clock)
    meter.watch("cpu")
    meter.start()
    clock.seconds += 3
    meter.watch("gpu:0")
    measure(meter, clock, 1)
    meter.watch("gpu:1")
    report = meter.report(4)
    assert report["status"] == "measured"
    assert [(d["joules"], d["watts"]) for d in report["devices"]] == [(400, 100), (100, 100)]


@pytest.mark.parametrize("phase", [0, 0.01, 0.05, 0.09])
def test_a_stepped_counter_gives_the_same_energy_wherever_its_steps_fall(clock, phase):
    clock.seconds = phase
    reading = clock.run(Gauge(stepped(clock), clock), 0.25)
    assert reading.joules == pytest.approx(75)
    assert 0 < reading.estimated_joules < 60
    assert describe(summarise({"gpu:0": reading}, 0.25)) == "about 75.0 J at 300 W (gpu:0)"


@pytest.mark.parametrize("seconds", [0, 0.05, 0.15])
def test_a_run_between_two_steps_is_unavailable_and_not_free(clock, seconds):
    report = summarise({"gpu:0": clock.run(Gauge(stepped(clock), clock), seconds)}, seconds)
    assert (report["status"], report["joules"], report["watts"]) == ("unavailable", None, None)
    assert describe(report) == "unavailable (gpu:0: the run was too short for its counter)"


def test_a_counter_that_stands_still_is_unavailable_and_an_obstacle(clock):
    meter = watching(clock, cpu=steady(clock, 0))
    measure(meter, clock, 2)
    assert (meter.joules, obstacle(meter)) == (None, "cpu: its counter did not advance")


def test_a_sensor_that_fails_for_good_leaves_a_partial_reading(clock):
    reading = clock.run(Gauge(failing(clock, 1, 99), clock), 3)
    assert (reading.joules, reading.estimated_joules) == pytest.approx((150, 50))
    assert (reading.reason, reading.is_working) == ("1.5 s are missing: GPU is lost", False)
    line = "about 150 J at 50.0 W, partial (gpu:0 for 1.50 s only)"
    assert describe(summarise({"gpu:0": reading}, 3)) == line


def test_a_sensor_that_recovers_has_lost_nothing(clock):
    reading = clock.run(Gauge(failing(clock, 1, 2), clock), 3)
    assert (reading.joules, reading.reason) == (pytest.approx(300), None)


def test_a_counter_that_is_reset_takes_nothing_away(clock):
    sensor = Sensor("nvml-energy", lambda: 100 * clock() + 9000 * (clock() < 1))
    assert clock.run(Gauge(sensor, clock), 2).joules == pytest.approx(200)


def test_a_remote_device_is_unavailable_until_its_reading_is_entered(clock):
    here, there = watching(clock, cpu=steady(clock, 50)), watching(clock, gpu_0=steady(clock, 300))
    here.watch("worker-3/gpu:0")
    measure(here, clock, 1)
    assert describe(here.report(1)) == "50.0 J at 50.0 W, partial (cpu; worker-3/gpu:0 unavailable)"
    for _ in range(2):
        measure(there, clock, 1)
        here.enter("worker-3/gpu:0", pickle.loads(pickle.dumps(there.readings()))["gpu:0"])
    assert (here.joules, here.report(2)["status"]) == (650, "measured")


def test_two_workers_on_one_machine_are_counted_once():
    readings = {f"w{n}/cpu": Reading(joules=100 + n, seconds=1, identity="a") for n in (10, 9)}
    report = summarise(readings, 1)
    assert (report["joules"], report["status"]) == (110, "measured")
    assert [device["reason"] for device in report["devices"]] == ["counted under w10/cpu", None]


def test_a_cluster_is_described_in_a_short_line():
    readings = {f"w{n}/cpu": Reading(joules=1000 if n else None, seconds=1) for n in range(9)}
    line = "8,000 J at 8,000 W, partial (8 of 9 devices measured in full)"
    assert (describe(summarise(readings, 1)), describe(None)) == (line, None)


@pytest.mark.parametrize(
    ("share", "expected"), [(0, 500), (0.25, 500), (0.26, 1000), (0.5, 1000), (float("nan"), None)]
)
def test_the_filling_clock_is_the_lowest_that_keeps_the_budget(share, expected):
    meter = Meter({})
    busy_then_idle = {2000: 1.0, 300: 1.0}
    meter.enter("gpu:0", Reading(clocks=busy_then_idle, supported_clocks=(500, 1000, 2000)))
    assert meter.filling_clock("gpu:0", share) == expected
    assert meter.filling_clock("cpu", share) is None


def test_the_total_grows_during_a_run_and_does_not_wait_for_a_slow_sensor(monkeypatch):
    monkeypatch.setattr("secateur.runtime.energy.meter.INTERVAL", 0.001)
    values, is_stuck, may_go = iter(range(10**9)), threading.Event(), threading.Event()

    def joules():
        if (value := next(values)) == 3:
            is_stuck.set()
            assert may_go.wait(20)
        return value

    with closing(Meter({"cpu": Sensor("rapl", joules)})) as meter:
        meter.watch("cpu")
        meter.start()
        assert is_stuck.wait(20)
        assert meter.joules >= 2
        assert (obstacle(meter), meter.report(1)["status"]) == (None, "measured")
        may_go.set()
