"""Kernels to one object file for this machine.

Numba only types and lowers each function. Left to itself it would also optimise and assemble every
one, before the sizes of its arrays are known, and again in each caller. Here all is inlined first
and optimised once, which takes a fraction of the time and unrolls loops to their true lengths.
"""

import functools
import types as python_types
from collections import defaultdict
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from secateur.targets.capture import Snapshot, is_users
from secateur.targets.compiler import shortcuts
from secateur.targets.compiler.diagnosis import explained
from secateur.targets.compiler.intrinsics import Intrinsics
from secateur.targets.compiler.lanes import LaneIntrinsics
from secateur.targets.compiler.reuse import Lowered
from secateur.targets.compiler.signatures import numba_type
from secateur.targets.compiler.steering import Steering
from secateur.targets.lanes import MAX_WIDTH, Width

_REGISTERS_AT_ONCE = 4  # independent chains that hide latency, yet leave no register to spill
_lowered: defaultdict[tuple[int, bool], Lowered] = defaultdict(Lowered)


class _UnoptimisedLibrary(JITCodeLibrary):
    """The code of one function. Numba would copy into it all that it calls, however deep."""

    def finalize(self) -> None:
        self._callees: list[Any] = self._linking_libraries
        self._linking_libraries: list[Any] = []
        super().finalize()

    def with_callees(self, module: Any) -> Any:
        """A copy of `module`, with all that this function calls linked in."""
        order: dict[Any, None] = {}

        def visit(library: Any) -> None:
            if library not in order:
                for callee in getattr(library, "_callees", ()):
                    visit(callee)
                order[library] = None

        for callee in self._callees:
            visit(callee)
        module = module.clone()
        for library in reversed(order):  # callers first: the linker takes only what is needed yet
            module.link_in(JITCodeLibrary._get_module_for_linking(library), preserve=True)
        return module

    def _get_module_for_linking(self) -> Any:
        return self.with_callees(super()._get_module_for_linking())

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _LowerOnly(Compiler):
    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.flags.no_compile = True
        state.library = _UnoptimisedLibrary(state.targetctx.codegen(), function.__name__)
        # Numba files an overload under its entry point, which must be some built-in of its own.
        result = super().compile_extra(function)._replace(entry_point=object().__sizeof__)
        result.library.finalize()
        state.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


def build(snapshot: Snapshot, machine: Any, register_bits: int) -> tuple[bytes, bool, bool]:
    """Object code with a symbol per kernel, if it needs Numba's runtime, and if it may be kept."""
    with global_compiler_lock, explained(snapshot, "CPU"):
        try:
            with shortcuts.taken():
                module = lower(snapshot, register_bits)
        except NumbaError:  # counting references is slow, so it is only for code that allocates
            module = lower(snapshot, register_bits, allocating=True)
        optimise(module, machine)
        values = [*module.functions, *module.global_variables]
        outside = [value.name for value in values if value.is_declaration]
        needs_runtime = any(name.startswith(("numba", "NRT", "Py", "_Py")) for name in outside)
        holds_address = any(value.name.startswith("numba.dynamic") for value in values)
        return machine.emit_object(module), needs_runtime, not holds_address


def start_runtime() -> None:
    """Make the symbols of Numba's runtime known to LLVM."""
    with global_compiler_lock:
        rtsys.initialize(cpu_target.target_context)


def lower(snapshot: Snapshot, register_bits: int, allocating: bool = False) -> Any:
    """One LLVM module that exports the kernels, and nothing else."""
    primitives = Intrinsics().table() | LaneIntrinsics(register_bits).table() | Steering().table()

    def substitute(value: Any) -> Any:
        if isinstance(value, Width):
            return _width(value, register_bits)
        return primitives[value.__name__]

    module, symbols = None, {}
    decorate = functools.partial(_decorate, allocating)
    dispatchers = _lowered[register_bits, allocating].rebuild(snapshot, decorate, substitute)
    for dispatcher, (kernel, parameters) in zip(dispatchers, snapshot.kernels, strict=True):
        signature = tuple(map(numba_type, parameters))
        dispatcher.compile(signature)
        compiled = dispatcher.overloads[signature]
        symbols[compiled.fndesc.llvm_func_name] = kernel.original.__name__
        whole = compiled.library.with_callees(compiled.library._final_module)
        if module is None:
            module = whole
        else:
            module.link_in(whole)
    assert module is not None
    for value in [*module.functions, *module.global_variables]:
        if value.name in symbols:
            value.name = symbols[value.name]
        elif not value.is_declaration and not value.name.startswith(("llvm.", "numba.dynamic")):
            value.linkage = "internal"  # not an address: folded into the code, it would go unseen
    return module


def optimise(module: Any, machine: Any) -> None:
    """Inline everything, then optimise for the machine."""
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)


def _decorate(allocating: bool, function: python_types.FunctionType) -> Any:
    return numba.njit(
        function,
        pipeline_class=_LowerOnly,
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=allocating and is_users(function.__code__.co_filename),
    )


def _width(width: Width, register_bits: int) -> int:
    per_register = register_bits // width.bits
    most = min(MAX_WIDTH // per_register, _REGISTERS_AT_ONCE)
    registers = max(1, -(-width.needed // per_register))
    rounds = -(-registers // most)
    # Beside a full register a narrower one costs as much, and LLVM then spreads values less well.
    unit = per_register if registers > 1 else max(2, 128 // width.bits)
    return max(1, -(-width.needed // (rounds * unit))) * unit
