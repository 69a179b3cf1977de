"""Provides the code of kernels for a GPU architecture, from the cache or else the compiler."""

import contextlib
import functools
import hashlib
import pickle

from secateur.common.errors import GpuError, InputError, LastBitError
from secateur.targets import cuda, rocm
from secateur.targets.capture import CapturedCode, capture
from secateur.targets.compilation import Compilation
from secateur.targets.device import Notify, Program, Source
from secateur.targets.sizes import GPU_STACK_BYTES, GPU_WORDS, Sizes

_COMPILING = "compiling for the GPU (once for each kind of problem)"


class GpuCode(Compilation):
    """The kernels of a source for a GPU such as `sm_90` or `gfx90a`, for its sizes or for all.

    The code suits any host and any driver.
    """

    def __init__(self, source: Source, architecture: str, is_general: bool = False) -> None:
        self._source, self.sizes = source, Sizes() if is_general else None
        captured, nearest = capture(source, sizes=self.sizes), architecture_for(architecture)
        target = f"GPU {nearest} {hashlib.sha256(_maths_library(nearest)).hexdigest()}"
        super().__init__(captured, target, functools.partial(_build, captured, nearest), _COMPILING)

    @property
    def serves_sizes(self) -> bool:
        """Whether it is general, has sizes to leave out, and has room for those of its source."""
        if self.sizes is None:
            return False
        largest = max(self.sizes.largest_record, self._source.largest_state)
        return 0 < self.sizes.count < GPU_WORDS and largest <= GPU_STACK_BYTES

    def program(self, notify: Notify = lambda notice: None) -> Program:
        """Return the PTX or the code objects, which are compiled first if need be."""
        self.await_elsewhere(notify)
        program = Program(*pickle.loads(self.fetch(notify)[0]))
        if self._source.proves and program.inexact_decision:
            raise LastBitError(
                "a GPU could prove a wrong optimum: its log, exp, powers and trigonometry differ "
                "from the CPU's in the last bit, and such a value decides something "
                f"({program.inexact_decision}). To prove on a GPU, put those values in data or in "
                "constants, or use max, min, math.sqrt, math.hypot and products, which are exact"
            )
        return program


def architecture_for(name: str) -> str:
    """Return the architecture whose code a card of this one runs, or raise `InputError`."""
    if rocm.is_named(name):
        return rocm.architecture_for(name)
    try:
        return f"sm_{cuda.architecture_for(name)}"
    except InputError as error:
        raise InputError(f"{error}; for AMD, {rocm.EXAMPLES}") from None


def warp(architecture: str) -> int:
    """Return the number of threads that run in lockstep on an architecture."""
    return rocm.wavefront(architecture) if rocm.is_named(architecture) else cuda.WARP


def _maths_library(architecture: str) -> bytes:
    """Return all of a vendor's tools that can change an instruction. A linker only places them."""
    if not rocm.is_named(architecture):
        return cuda.maths_library()
    with contextlib.suppress(GpuError):  # the compiler asks again for a kernel that needs it
        return rocm.maths_library()
    return b""


def _build(captured: CapturedCode, architecture: str) -> tuple[bytes, bool]:
    from secateur.targets.compiler import gpu

    return pickle.dumps(tuple(gpu.build(captured, gpu.vendor_for(architecture)))), True
