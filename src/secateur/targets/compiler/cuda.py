"""Kernels to PTX and on to machine code, for a given compute capability. No card is needed."""

import contextlib
import types
from collections.abc import Iterator
from typing import Any
from unittest import mock

from numba.core.compiler_lock import global_compiler_lock

from secateur.targets.capture import Snapshot
from secateur.targets.compiler.diagnosis import explained
from secateur.targets.compiler.lanes import LaneIntrinsics
from secateur.targets.compiler.numba_cuda import cuda
from secateur.targets.compiler.ptx import PtxIntrinsics
from secateur.targets.compiler.signatures import numba_type
from secateur.targets.compiler.steering import PtxSteering
from secateur.targets.lanes import Width

Capability = tuple[int, int]
PAIRS_FROM = (9, 0)  # the first cards with instructions on two 16-bit lanes
MOST_REGISTERS = 10  # per vector of lanes


def to_ptx(snapshot: Snapshot, capability: Capability) -> list[str]:
    """One PTX module per kernel."""
    pairs = capability >= PAIRS_FROM
    lanes = LaneIntrinsics("pairs" if pairs else "scalars")
    primitives = PtxIntrinsics(capability).table() | lanes.table() | PtxSteering().table()

    def substitute(value: Any) -> Any:
        return _width(value, pairs) if isinstance(value, Width) else primitives[value.__name__]

    with global_compiler_lock, _compiling_for(capability), explained(snapshot, "GPU"):
        kernels = snapshot.rebuild(cuda.jit(device=True, forceinline=True), substitute)
        modules = []
        for kernel, (_, parameters) in zip(kernels, snapshot.kernels, strict=True):
            signature = tuple(map(numba_type, parameters))
            ptx, _ = cuda.compile_ptx(kernel.py_func, signature, device=False, cc=capability)
            modules.append(ptx)
    return modules


def assemble(ptx: str, capability: Capability) -> bytes:
    """Machine code for one PTX module. Unlike PTX, it loads on a driver older than the compiler."""
    from cuda.bindings import nvjitlink

    options = [f"-arch=sm_{capability[0]}{capability[1]}"]
    linker = nvjitlink.create(len(options), options)
    try:
        text = ptx.encode()
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, text, len(text), "kernel")
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
    finally:
        nvjitlink.destroy(linker)
    return bytes(cubin)


@contextlib.contextmanager
def _compiling_for(capability: Capability) -> Iterator[None]:
    """numba-cuda asks the current card which architecture a device function is meant for."""
    card = types.SimpleNamespace(compute_capability=capability)
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=card):
        yield


def _width(width: Width, pairs: bool) -> int:
    """The vector that wastes least, in unused lanes and in the upkeep of a loop over vectors."""
    per_word = 2 if pairs and width.bits == 16 else 1
    most = MOST_REGISTERS * per_word * 32 // max(width.bits, 32)
    return min(range(4, most + 1, 4), key=lambda count: -(-width.needed // count) * (count + 0.6))
