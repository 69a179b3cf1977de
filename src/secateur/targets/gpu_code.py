"""Provides the code of kernels for a GPU architecture, from the cache or else the compiler."""

import functools
import hashlib
import json

from secateur.common.errors import LastBitError
from secateur.targets import cuda
from secateur.targets.capture import CapturedCode, capture
from secateur.targets.compilation import Compilation
from secateur.targets.device import Notify, Program, Source

_COMPILING = "compiling for the GPU (once for each size of problem)"


def program_for(source: Source, architecture: str, notify: Notify) -> Program:
    """Return the code for an architecture such as `sm_90`. It suits any host and any driver."""
    captured, nearest = capture(source), cuda.architecture_for(architecture)

    target = f"GPU {nearest} {hashlib.sha256(cuda.maths_library()).hexdigest()}"
    build = functools.partial(_build, captured, nearest)
    compilation = Compilation(captured, target, build, _COMPILING)
    compilation.await_elsewhere(notify)
    program = Program(*json.loads(compilation.fetch(notify)[0]))
    if source.proves and program.inexact_decision:
        raise LastBitError(
            "a GPU could prove a wrong optimum: its log, exp, powers and trigonometry differ from "
            "the CPU's in the last bit, and such a value decides something "
            f"({program.inexact_decision}). To prove on a GPU, put those values in data or in "
            "constants, or use max, min, math.sqrt, math.hypot and products, which are exact"
        )
    return program


def _build(captured: CapturedCode, architecture: int) -> tuple[bytes, bool]:
    from secateur.targets.compiler import gpu

    return json.dumps(gpu.build(captured, architecture)).encode(), True
