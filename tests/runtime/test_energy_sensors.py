"""The sensors of processors and cards, which are fakes except in the test marked `gpu`."""

import ast
import json
import re
import subprocess
import sys
import time
import types
from contextlib import closing
from pathlib import Path

import pytest
from meters import measure, obstacle

from secateur.runtime.energy import sensors
from secateur.runtime.energy.gauge import Gauge
from secateur.runtime.energy.meter import Meter
from secateur.runtime.energy.report import describe
from secateur.runtime.energy.sensors import SensorError, open_rapl
from secateur.targets import gpu

ROOT = Path(__file__).parents[2]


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
