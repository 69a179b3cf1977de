"""Kernels as code for a kind of GPU, from the cache or else from the compiler."""

import hashlib
import json
from typing import NamedTuple

from secateur.errors import LastBitError
from secateur.targets import cache, cuda
from secateur.targets.capture import capture
from secateur.targets.device import Notify, Source

BLOCK = 128  # threads
LARGE_BLOCK = 512  # threads that have a multiprocessor to themselves, with 128 registers each
SHARED_BYTES = 24 * 1024  # of data a block; more would cost resident blocks or most of the L1 cache


class Program(NamedTuple):
    """The kernels of one `Source`."""

    kernels: dict[str, str]
    """The assembly of each, by its name."""
    inexact_decision: str | None
    """A place where the last bit of a function from the maths library decides something."""


def program_for(source: Source, architecture: str, notify: Notify) -> Program:
    """For a card such as `sm_90`. It serves with any processor and any driver."""
    snapshot, nearest = capture(source), cuda.architecture_for(architecture)

    def build() -> tuple[bytes, bool]:
        notify("compiling for the GPU (once for each size of problem)")
        from secateur.targets.compiler import gpu

        return json.dumps(gpu.build(snapshot, nearest)).encode(), True

    target = f"GPU {nearest} {hashlib.sha256(cuda.maths_library()).hexdigest()}"
    program = Program(*json.loads(cache.fetch(cache.key(snapshot, target), build)[0]))
    if source.proves and program.inexact_decision:
        raise LastBitError(
            "a GPU could prove a wrong optimum: its log, exp, powers and trigonometry differ from "
            "the CPU's in the last bit, and such a value decides something "
            f"({program.inexact_decision}). To prove on a GPU, put those values in data or in "
            "constants, or use max, min, math.sqrt, math.hypot and products, which are exact"
        )
    return program
