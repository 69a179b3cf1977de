"""Tests of reading an AMD card's energy, against the SMI library's header and a stand-in."""

import ctypes
import re
from dataclasses import replace

import pytest
import stand_in

from secateur.runtime.energy.sensors import SensorError, open_sensor
from secateur.targets import amdsmi, gpu

NONE = 0xFFFF


@pytest.fixture
def card(monkeypatch, tmp_path):
    """Set what the library says of `gpu:1`."""
    stand_in.machine(monkeypatch, tmp_path, "gfx942", "gfx942")
    library = stand_in.install(monkeypatch, amdsmi)

    def card(count=2**64 - 1, release=27, current_watts=NONE, average_watts=NONE):
        ctypes.c_uint64.in_dll(library, "stand_in_count").value = count
        said = {"release": release, "current_watts": current_watts, "average_watts": average_watts}
        for name, value in said.items():
            ctypes.c_uint32.in_dll(library, f"stand_in_{name}").value = value

    return card


def test_our_declarations_are_those_of_the_header_and_only_read():
    assert stand_in.differences(amdsmi) == {}
    with open(amdsmi.__file__, encoding="utf-8") as source:
        assert set(re.findall(r'_call\(\s*"(\w+)"', source.read())) < set(amdsmi.PROTOTYPES)
    for name in amdsmi.PROTOTYPES:
        assert re.fullmatch(r"amdsmi_(init|status_code_to_string|get_\w+)", name)


@pytest.mark.parametrize("release", [24, 27])
def test_a_card_is_found_by_its_bus_address(card, release):
    card(count=4 * 10**12, release=release)
    sensor = open_sensor("gpu:1")
    assert (sensor.source, sensor.model) == ("amdsmi-energy", "Stand-in 1")
    assert (sensor.joules(), sensor.clock()) == (61_000_000, 1700)
    with pytest.raises(SensorError, match="from_bdf failed: no such card"):
        open_sensor("gpu:0")


@pytest.mark.parametrize("count", [0, 2**64 - 1])
@pytest.mark.parametrize("watts", [{"current_watts": 230}, {"average_watts": 230}], ids=str)
def test_power_is_integrated_where_there_is_no_counter(card, count, watts):
    card(count, **watts)
    assert open_sensor("gpu:1").source == "amdsmi-power"
    assert amdsmi.Instruments(gpu.cards()[1]).watts() == 230


@pytest.mark.parametrize(
    ("facts", "said", "limit"),
    [
        ({"average_watts": 0}, "does not report its power", 560),
        ({"release": 25, "current_watts": 230}, "only with ROCm 7 or newer", 560),
        ({"release": 28, "count": 5}, "release 28, but .* checked only for 23 to 27", None),
    ],
)
def test_a_card_that_cannot_be_measured_says_why_and_gives_its_limit(card, facts, said, limit):
    card(**facts)
    with pytest.raises(SensorError, match=said) as raised:
        open_sensor("gpu:1")
    assert raised.value.power_limit == limit


def test_the_partitions_of_a_card_count_once(card):
    card(count=5)
    first, partition, other = (amdsmi.Instruments(gpu.cards()[1]) for _ in range(3))
    partition._card = replace(first._card, bus="0001:c2:02.3")
    other._card = gpu.cards()[0]
    assert first.uuid() == partition.uuid() != other.uuid()
