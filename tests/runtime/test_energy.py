"""Energy, from sensors that are fakes except in the test marked `gpu`."""

import ast
import json
import pickle
import re
import subprocess
import sys
import threading
import time
import types
from contextlib import closing
from pathlib import Path

import pytest

from secateur.runtime.energy import sensors
from secateur.runtime.energy.coverage import obstacles
from secateur.runtime.energy.gauge import Gauge
from secateur.runtime.energy.meter import Meter
from secateur.runtime.energy.reading import Reading
from secateur.runtime.energy.report import describe, summarise
from secateur.runtime.energy.sensors import Sensor, SensorError, open_rapl
from secateur.targets import gpu

ROOT = Path(__file__).parents[2]


class Clock:
    def __init__(self):
        self.seconds = 0.0

    def __call__(self):
        return self.seconds

    def run(self, gauge, seconds):
        gauge.start()
        for _ in range(round(seconds / 0.01)):
            self.seconds = round(self.seconds + 0.01, 6)
            gauge.sample()
        gauge.stop()
        return gauge.reading


def obstacle(meter):
    return "; ".join(obstacles(meter, list(meter.readings()))) or None


@pytest.fixture
def clock(monkeypatch):
    """Time that moves when told to, and meters that sample only as they start and stop."""
    monkeypatch.setattr("secateur.runtime.energy.meter.INTERVAL", 3600)
    return Clock()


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


def measure(meter, clock, seconds):
    meter.start()
    clock.seconds += seconds
    meter.stop()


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


def zone(folder, name, kind, microjoules, most=10**8):
    (folder / name).mkdir(exist_ok=True)
    for file, text in ("name", kind), ("energy_uj", microjoules), ("max_energy_range_uj", most):
        (folder / name / file).write_text(f"{text}\n")


needs_colons = pytest.mark.skipif(sys.platform == "win32", reason="RAPL's names have colons")


@needs_colons
def test_rapl_counts_each_package_once_and_nothing_else(tmp_path):
    kinds = {"intel-rapl:0": "package-0", "intel-rapl:1": "package-1", "intel-rapl:2": "psys"}
    kinds |= {"intel-rapl:0:0": "core", "intel-rapl:0:1": "dram", "intel-rapl-mmio:0": "package-0"}
    for name, kind in kinds.items():
        zone(tmp_path, name, kind, 1_000_000)
    sensor = open_rapl(tmp_path)
    for name, kind in kinds.items():
        zone(tmp_path, name, kind, 4_000_000)
    assert sensor.joules() == 6


@needs_colons
@pytest.mark.parametrize(("before", "joules"), [(99_000_000, 3), (9_000_000, 0)])
def test_rapl_tells_wrapping_around_from_a_reset(tmp_path, before, joules):
    zone(tmp_path, "intel-rapl:0", "package-0", before)
    sensor = open_rapl(tmp_path)
    zone(tmp_path, "intel-rapl:0", "package-0", 2_000_000)
    assert sensor.joules() == joules


@needs_colons
@pytest.mark.parametrize(
    ("before", "seconds", "joules"), [(140_000, 0.02, 0), (261_000, 0.02, 0), (261_000, 9, 1002)]
)
def test_rapl_takes_a_fall_for_a_wrap_only_if_so_much_could_be_used(
    tmp_path, monkeypatch, clock, before, seconds, joules
):
    monkeypatch.setattr(sensors, "time", types.SimpleNamespace(perf_counter=clock))
    zone(tmp_path, "intel-rapl:0", "package-0", before * 10**6, 262_000 * 10**6)
    sensor = open_rapl(tmp_path)
    clock.seconds += seconds
    zone(tmp_path, "intel-rapl:0", "package-0", 2 * 10**6)
    assert sensor.joules() == joules


@needs_colons
@pytest.mark.parametrize(
    ("starts", "joules"), [((1, 1, 1, 1), 6), ((1, 1, 98, 98), 6), ((1, 20, 40, 98), 12)]
)
def test_rapl_counts_dies_once_if_they_show_one_counter(tmp_path, starts, joules):
    def write(used):
        for number, start in enumerate(starts):
            kind = f"package-{number // 2}-die-{number % 2}"
            zone(tmp_path, f"intel-rapl:{number}", kind, (start + used) % 100 * 10**6)

    write(0)
    sensor = open_rapl(tmp_path)
    write(3)
    assert sensor.joules() == joules


@needs_colons
def test_rapl_knows_one_counter_though_it_moves_between_two_readings(tmp_path, monkeypatch):
    for die in range(2):
        zone(tmp_path, f"intel-rapl:{die}", f"package-0-die-{die}", 0)
    values = iter(range(97 * 10**6, 10**9, 10**6))
    monkeypatch.setattr(
        sensors, "_count", lambda path: next(values) % 10**8 if path.name == "energy_uj" else 10**8
    )
    assert open_rapl(tmp_path).joules() == 4


@needs_colons
def test_rapl_that_is_missing_or_forbidden_gives_its_reason(tmp_path, monkeypatch):
    with pytest.raises(SensorError, match="no RAPL"):
        open_rapl(tmp_path / "none")
    zone(tmp_path, "intel-rapl:0", "package-0", 1)
    read_text = Path.read_text

    def guarded(path, *arguments, **options):
        if path.name == "energy_uj":
            raise PermissionError
        return read_text(path, *arguments, **options)

    monkeypatch.setattr(Path, "read_text", guarded)
    monkeypatch.setattr(sensors, "POWERCAP", tmp_path)
    meter = Meter()
    meter.watch("cpu")
    assert re.match(r"cpu: no permission to read .*energy_uj", obstacle(meter))


class FakeNvml:
    """A library with one card, which CUDA numbers 1. A call without an answer is an error."""

    NVML_CLOCK_GRAPHICS = 0
    NVMLError = type("NVMLError", (Exception,), {})

    def __init__(self):
        self.calls = []
        self.answers = {
            ("nvmlInit",): 0,
            ("nvmlShutdown",): 0,
            ("nvmlDeviceGetHandleByPciBusId", b"0000:3B:00.0"): "card",
            ("nvmlDeviceGetName", "card"): "NVIDIA H100",
            ("nvmlDeviceGetUUID", "card"): "GPU-1",
            ("nvmlDeviceGetTotalEnergyConsumption", "card"): 12_500,
            ("nvmlDeviceGetPowerUsage", "card"): 200_000,
            ("nvmlDeviceGetClockInfo", "card", 0): 1980,
            ("nvmlDeviceGetSupportedMemoryClocks", "card"): [1593, 2619],
            ("nvmlDeviceGetSupportedGraphicsClocks", "card", 2619): [1980, 990, 345],
        }

    def remove(self, *endings):
        self.answers = {k: v for k, v in self.answers.items() if not k[0].endswith(endings)}

    def __getattr__(self, name):
        if not name.startswith("nvml"):
            raise AttributeError(name)

        def call(*arguments):
            self.calls.append(name)
            if (name, *arguments) not in self.answers:
                raise self.NVMLError("Not Supported")
            return self.answers[name, *arguments]

        return call


@pytest.fixture
def nvml(monkeypatch):
    cards = [types.SimpleNamespace(vendor="NVIDIA", bus=f"0000:{at}:00.0") for at in ("1A", "3B")]
    monkeypatch.setattr(gpu, "cards", lambda: cards)
    monkeypatch.setitem(sys.modules, "pynvml", library := FakeNvml())
    return library


def test_a_card_is_found_by_its_bus_address(nvml):
    sensor = sensors.open_sensor("gpu:1")
    assert (sensor.source, sensor.joules(), sensor.model) == ("nvml-energy", 12.5, "NVIDIA H100")
    assert (sensor.clock(), sensor.supported_clocks) == (1980, (345, 990, 1980))


def test_power_is_integrated_where_there_is_no_counter(nvml, clock, monkeypatch):
    nvml.remove("Consumption", "Clocks", "ClockInfo", "Name")
    monkeypatch.setattr(time, "perf_counter", clock)
    sensor = sensors.open_sensor("gpu:1")
    clock.seconds += 60
    reading = clock.run(Gauge(sensor, clock), 1)
    assert (reading.source, reading.joules) == ("nvml-power", pytest.approx(200))
    assert (reading.mean_clock(), reading.supported_clocks) == (None, ())


@pytest.mark.parametrize("missing", [(), ("Init",), ("BusId",), ("Consumption", "Usage")])
def test_nvml_is_started_once_and_shut_down_as_often(nvml, missing):
    nvml.remove(*missing)
    meter = Meter()
    for _ in range(2):
        meter.watch("gpu:1")
    assert ("Not Supported" in obstacle(meter)) if missing else obstacle(meter) is None
    for _ in range(2):
        meter.close()
    assert nvml.calls.count("nvmlInit") == 1
    assert nvml.calls.count("nvmlShutdown") == (missing != ("Init",))


def test_a_card_that_tells_only_its_power_limit_is_estimated(nvml, clock):
    nvml.remove("Consumption", "Usage")
    nvml.answers["nvmlDeviceGetEnforcedPowerLimit", "card"] = 165_000
    (meter := Meter(now=clock)).watch("gpu:1")
    measure(meter, clock, 2)
    report = meter.report(2)
    assert (report["joules"], report["estimate"]["joules"]) == (None, 330)
    assert report["devices"][0]["estimate"]["source"] == "power-limit"


def test_a_missing_library_is_named(nvml, monkeypatch):
    monkeypatch.setitem(sys.modules, "pynvml", None)
    with pytest.raises(SensorError, match="nvidia-ml-py is not installed"):
        sensors.open_sensor("gpu:1")


def test_measuring_a_cpu_imports_nothing_heavy():
    code = (
        "import sys; from secateur.runtime.energy.meter import Meter;"
        "meter = Meter(); meter.watch('cpu'); meter.start(); meter.close();"
        "print({'pynvml', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_nothing_names_a_function_of_nvml_that_does_more_than_read():
    gate = ROOT / "src" / "secateur" / "targets" / "nvml.py"
    for file in (f for top in ("src", "tests", "benchmarks") for f in (ROOT / top).rglob("*.py")):
        text = file.read_text(encoding="utf-8")
        for name in re.findall(r"\bnvml[A-Z]\w*", text):
            assert re.fullmatch(r"nvml(Init|Shutdown|DeviceGet\w+)", name), file
        if file.is_relative_to(ROOT / "src") and file != gate:
            assert not re.search(r"pynvml|libnvidia-ml|bindings\.nvml", text), file
    # No name is put together at run time: it is written out, or handed on by the two helpers.
    for node in ast.walk(ast.parse(gate.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("self._ask", "self._call"):
            assert isinstance(node.args[0], ast.Constant) or ast.unparse(node.args[0]) == "name"


@pytest.mark.gpu
@pytest.mark.nvidia
def test_a_real_card_agrees_with_its_own_power():
    pytest.importorskip("pynvml")
    from secateur.targets.nvml import Instruments

    with closing(Meter()) as meter, closing(Instruments(0)) as card:
        meter.watch("gpu:0")
        assert obstacle(meter) is None
        began, watts = time.perf_counter(), []
        meter.start()
        for _ in range(30):
            time.sleep(0.05)
            watts.append(card.watts())
        meter.stop()
        report = meter.report(time.perf_counter() - began)
        print(json.dumps(report), describe(report), watts, sep="\n")
        (device,) = report["devices"]
        assert device["status"] == "measured"
        assert device["model"] in gpu.cards()[0].model
        assert 0.7 * min(watts) < device["watts"] < 1.3 * max(watts)
        assert device["estimated_joules"] < 0.25 * device["joules"]
        clock = device["clock_mhz"]
        assert 100 < clock["min"] <= clock["mean"] <= clock["max"] < 5000
        if supported := meter.readings()["gpu:0"].supported_clocks:
            assert meter.filling_clock("gpu:0", 0.5) in supported
