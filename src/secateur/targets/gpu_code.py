"""Provides the code of kernels for a GPU architecture, from the cache or else the compiler."""

import functools
import hashlib
import json

from secateur.common.errors import LastBitError
from secateur.targets import cuda
from secateur.targets.capture import CapturedCode, capture
from secateur.targets.compilation import Compilation
from secateur.targets.device import Notify, Program, Source
from secateur.targets.sizes import GPU_STACK_BYTES, GPU_WORDS, Sizes

_COMPILING = "compiling for the GPU (once for each kind of problem)"


class GpuCode(Compilation):
    """The kernels of a source for an architecture such as `sm_90`, for its exact sizes or for all.

    The code suits any host and any driver.
    """

    def __init__(self, source: Source, architecture: str, is_general: bool = False) -> None:
        self._source, self.sizes = source, Sizes() if is_general else None
        captured, nearest = capture(source, sizes=self.sizes), cuda.architecture_for(architecture)
        target = f"GPU {nearest} {hashlib.sha256(cuda.maths_library()).hexdigest()}"
        super().__init__(captured, target, functools.partial(_build, captured, nearest), _COMPILING)

    @property
    def serves_sizes(self) -> bool:
        """Whether it is general, has sizes to leave out, and has room for those of its source."""
        if self.sizes is None:
            return False
        largest = max(self.sizes.largest_record, self._source.largest_state)
        return 0 < self.sizes.count < GPU_WORDS and largest <= GPU_STACK_BYTES

    def program(self, notify: Notify = lambda notice: None) -> Program:
        """Return the assembly, which is compiled first if need be."""
        self.await_elsewhere(notify)
        program = Program(*json.loads(self.fetch(notify)[0]))
        if self._source.proves and program.inexact_decision:
            raise LastBitError(
                "a GPU could prove a wrong optimum: its log, exp, powers and trigonometry differ "
                "from the CPU's in the last bit, and such a value decides something "
                f"({program.inexact_decision}). To prove on a GPU, put those values in data or in "
                "constants, or use max, min, math.sqrt, math.hypot and products, which are exact"
            )
        return program


def _build(captured: CapturedCode, architecture: int) -> tuple[bytes, bool]:
    from secateur.targets.compiler import gpu

    return json.dumps(gpu.build(captured, architecture)).encode(), True
