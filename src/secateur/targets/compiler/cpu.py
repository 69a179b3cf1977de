"""The compiler's back end for this machine's processor, which turns kernels into an object file."""

import ctypes
import functools
from typing import Any

import llvmlite.binding as llvm
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from secateur.targets.capture import CapturedCode
from secateur.targets.compiler import forms, frontend, modules
from secateur.targets.compiler.diagnosis import explained, unresolved
from secateur.targets.compiler.general import GeneralIntrinsics
from secateur.targets.compiler.intrinsics import Intrinsics
from secateur.targets.compiler.lanes import LaneIntrinsics
from secateur.targets.lanes import MAX_WIDTH, Width
from secateur.targets.sizes import TABLE

_REGISTERS_AT_ONCE = 4  # independent chains that hide latency, yet leave no register to spill


def build(
    captured: CapturedCode, machine: Any, register_bits: int, is_checked: bool
) -> tuple[bytes, bool, bool]:
    """Return the object code, whether it needs Numba's runtime, and whether it may be cached."""
    with global_compiler_lock, explained(captured, "CPU"):
        units = frontend.lower(
            captured, _dialect(register_bits, captured.is_general), is_checked=is_checked
        )
        module = _joined(units)
        modules.optimise(module, machine, unroll=not captured.is_general)
        outside = [name for name in modules.undefined(module) if not name.startswith("llvm.")]
        needs_runtime = any(name.startswith(("numba", "NRT", "Py", "_Py")) for name in outside)
        if needs_runtime:
            start_runtime()
        # LLVM would end the process on loading code that needs a symbol which is not in it.
        unknown = (name for name in outside if not llvm.address_of_symbol(name))
        if missing := [name for name in unknown if not hasattr(ctypes.pythonapi, name)]:
            raise unresolved(missing, units, "CPU")
        return machine.emit_object(module), needs_runtime, not modules.addresses(module)


def start_runtime() -> None:
    """Make the symbols of Numba's runtime known to LLVM."""
    with global_compiler_lock:
        rtsys.initialize(cpu_target.target_context)


def _joined(units: list[frontend.Unit]) -> Any:
    """Link the units into one module that exports the kernels by their names, and nothing else."""
    module = frontend.linked(units)
    for unit in units:
        module.get_function(unit.symbol).name = unit.name
    module.link_in(llvm.parse_assembly(f"@{TABLE} = global ptr null"))
    modules.export_only(module, [TABLE, *(unit.name for unit in units)])
    return module


@functools.cache
def _dialect(register_bits: int, is_general: bool) -> frontend.Dialect:
    lanes = LaneIntrinsics(forms.Style(register_bits=register_bits))
    width = functools.partial(_width, register_bits=register_bits)
    own = GeneralIntrinsics() if is_general else Intrinsics()
    return frontend.Dialect(own.table() | lanes.table(), width)


def _width(width: Width, register_bits: int) -> int:
    per_register = register_bits // width.bits
    most = min(MAX_WIDTH // per_register, _REGISTERS_AT_ONCE)
    registers = max(1, -(-width.needed // per_register))
    rounds = -(-registers // most)
    # Beside a full register a narrower one costs as much, and LLVM then spreads values less well.
    unit = per_register if registers > 1 else max(2, 128 // width.bits)
    return max(1, -(-width.needed // (rounds * unit))) * unit
