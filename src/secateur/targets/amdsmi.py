"""Reads a card's sensors through AMD's SMI library. It changes no setting."""

import functools
import platform
import re
import threading
from ctypes import POINTER, byref, c_char_p, c_float, c_uint32, c_uint64, c_void_p
from typing import Any

from secateur.common.errors import GpuError
from secateur.targets import rocm_libraries
from secateur.targets.device import Card
from secateur.targets.rocm_libraries import structure

RELEASES = 27, 26, 25, 24, 23  # of the library, from ROCm 10 down to 6.0
CONSTANTS = {"AMDSMI_INIT_AMD_GPUS": 2, "AMDSMI_CLK_TYPE_GFX": 0}
_POWER_FROM = 26  # ROCm 7; before it, the structure had other members
_UNKNOWN = 0xFFFF  # and above: the library fills with ones what the card does not report

Version = structure("amdsmi_version_t", 24, major=(0, c_uint32))  # once called the year
Power = structure(
    "amdsmi_power_info_t",
    192,
    current_socket_power=(8, c_uint32),
    average_socket_power=(12, c_uint32),
)
Limit = structure("amdsmi_power_cap_info_t", 64, power_cap=(0, c_uint64))
Clock = structure("amdsmi_clk_info_t", 32, clk=(0, c_uint32))
_STATUS, _COUNT = c_uint32, POINTER(c_uint64)
PROTOTYPES: rocm_libraries.Prototypes = {
    "amdsmi_init": (_STATUS, c_uint64),
    "amdsmi_status_code_to_string": (_STATUS, _STATUS, POINTER(c_char_p)),
    "amdsmi_get_lib_version": (_STATUS, POINTER(Version)),
    "amdsmi_get_processor_handle_from_bdf": (_STATUS, c_uint64, POINTER(c_void_p)),
    "amdsmi_get_energy_count": (_STATUS, c_void_p, _COUNT, POINTER(c_float), _COUNT),
    "amdsmi_get_power_info": (_STATUS, c_void_p, POINTER(Power)),
    "amdsmi_get_power_cap_info": (_STATUS, c_void_p, c_uint32, POINTER(Limit)),
    "amdsmi_get_clock_info": (_STATUS, c_void_p, c_uint32, POINTER(Clock)),
}

_lock = threading.Lock()  # the library refuses a thread while another reads the same card


class Instruments:
    """The sensors of a card, as `nvml.Instruments` has them. What fails raises `GpuError`.

    The library numbers cards in its own way, so the card is found by its address on the PCI bus.
    """

    def __init__(self, card: Card) -> None:
        self._card, self._release, self._handle = card, _start(), c_void_p()
        domain, bus, device, function = (int(part, 16) for part in re.split("[:.]", card.bus))
        address = domain << 16 | bus << 8 | device << 3 | function
        _call("amdsmi_get_processor_handle_from_bdf", address, byref(self._handle))

    def model(self) -> str:
        return self._card.model

    def uuid(self) -> str:
        """Identify the sensors. A card's partitions share them, and differ in the last digit."""
        return f"{platform.node()} {self._card.bus.partition('.')[0]}"

    def joules(self) -> float:
        """Return the energy used since the card was started."""
        count, microjoules, time = c_uint64(), c_float(), c_uint64()
        _call(
            "amdsmi_get_energy_count", self._handle, byref(count), byref(microjoules), byref(time)
        )
        if count.value in (2**32 - 1, 2**64 - 1):
            raise GpuError("it has no counter of energy")
        return count.value * microjoules.value / 1e6

    def watts(self) -> float:
        if self._release < _POWER_FROM:
            raise GpuError("its power is read only with ROCm 7 or newer")
        _call("amdsmi_get_power_info", self._handle, byref(power := Power()))
        return _known("power", power.current_socket_power, power.average_socket_power)

    def power_limit(self) -> float:
        """Return the watts that the card is held to."""
        _call("amdsmi_get_power_cap_info", self._handle, 0, byref(limit := Limit()))
        return _known("power limit", round(limit.power_cap / 1e6))

    def clock(self) -> int:
        """Return the graphics clock in MHz."""
        kind = CONSTANTS["AMDSMI_CLK_TYPE_GFX"]
        _call("amdsmi_get_clock_info", self._handle, kind, byref(clock := Clock()))
        if clock.clk >= _UNKNOWN:
            raise GpuError("it does not report its clock")
        return int(clock.clk)

    def supported_clocks(self) -> tuple[int, ...]:
        """Return none, as these cards vary their clock over a range and not in steps."""
        return ()

    def close(self) -> None:
        """Leave the library running: older releases would shut it down for all its users."""


def _known(what: str, *readings: int) -> float:
    for reading in readings:
        if 0 < reading < _UNKNOWN:
            return float(reading)
    raise GpuError(f"it does not report its {what}")


@functools.cache
def _start() -> int:
    """Start the library, and return its release."""
    _call("amdsmi_init", CONSTANTS["AMDSMI_INIT_AMD_GPUS"])
    _call("amdsmi_get_lib_version", byref(version := Version()))
    if version.major not in RELEASES:
        raise GpuError(
            f"AMD's SMI library is release {version.major}, but secateur's calls have been "
            f"checked only for {min(RELEASES)} to {max(RELEASES)}"
        )
    return int(version.major)


@functools.cache
def _library() -> Any:
    return rocm_libraries.load("libamd_smi", RELEASES, PROTOTYPES)


def _call(name: str, *arguments: Any) -> None:
    with _lock:
        if status := getattr(_library(), name)(*arguments):
            _library().amdsmi_status_code_to_string(status, byref(text := c_char_p()))
            raise GpuError(f"{name} failed: {(text.value or b'error %d' % status).decode()}")
