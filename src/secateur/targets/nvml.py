"""Reads a card's sensors through NVIDIA's management library (NVML). It changes no setting."""

import contextlib
import importlib
from typing import Any

from secateur.common.errors import GpuError
from secateur.targets import cuda, gpu


class Instruments:
    """The sensors of the card that CUDA numbers `index`. What fails raises `GpuError`.

    NVML numbers cards in its own way and ignores CUDA_VISIBLE_DEVICES, so the card is found by its
    address on the PCI bus.
    """

    def __init__(self, index: int) -> None:
        address = gpu.cards()[index].bus.encode()
        try:
            self._library = importlib.import_module("pynvml")
        except ImportError:
            raise GpuError(f"nvidia-ml-py is not installed; {cuda.INSTALL}") from None
        self._call("nvmlInit")
        try:
            self._handle = self._call("nvmlDeviceGetHandleByPciBusId", address)
        except GpuError:
            self.close()
            raise

    def model(self) -> str:
        return str(self._ask("nvmlDeviceGetName"))

    def uuid(self) -> str:
        return str(self._ask("nvmlDeviceGetUUID"))

    def joules(self) -> float:
        """Return the energy used since the driver was loaded."""
        return float(self._ask("nvmlDeviceGetTotalEnergyConsumption")) / 1000

    def watts(self) -> float:
        return float(self._ask("nvmlDeviceGetPowerUsage")) / 1000

    def power_limit(self) -> float:
        """Return the watts that the card is held to."""
        return float(self._ask("nvmlDeviceGetEnforcedPowerLimit")) / 1000

    def clock(self) -> int:
        """Return the graphics clock in MHz."""
        return int(self._ask("nvmlDeviceGetClockInfo", self._library.NVML_CLOCK_GRAPHICS))

    def supported_clocks(self) -> tuple[int, ...]:
        """Return the graphics clocks in MHz for the fastest memory clock, lowest first."""
        memory = self._ask("nvmlDeviceGetSupportedMemoryClocks")
        if not memory:
            return ()
        return tuple(sorted(self._ask("nvmlDeviceGetSupportedGraphicsClocks", max(memory))))

    def close(self) -> None:
        """Shut NVML down. It counts its users, so this leaves other instances working."""
        with contextlib.suppress(GpuError):
            self._call("nvmlShutdown")

    def _ask(self, name: str, *arguments: Any) -> Any:
        return self._call(name, self._handle, *arguments)

    def _call(self, name: str, *arguments: Any) -> Any:
        try:
            return getattr(self._library, name)(*arguments)
        except self._library.NVMLError as error:
            raise GpuError(f"{name} failed: {error}") from error
