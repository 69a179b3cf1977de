"""The front end of every target, which lowers captured Python functions to unoptimised LLVM.

Numba only types and lowers each function. Left to itself it would also optimise and assemble every
one, before the sizes of its arrays are known, and again in each caller. A back end inlines all and
optimises once, which takes a fraction of the time and unrolls loops to their true lengths.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.errors import NumbaError, UnsupportedError
from numba.core.typed_passes import NativeLowering, NopythonRewrites
from numba.core.untyped_passes import FixupArgs, InlineClosureLikes

from secateur.targets import maths
from secateur.targets.capture import CapturedCode, is_users
from secateur.targets.compiler import general, shortcuts
from secateur.targets.compiler.arithmetic import PythonArithmetic
from secateur.targets.compiler.listing import Listing, ListingLower
from secateur.targets.compiler.overflow import CheckedArithmetic
from secateur.targets.compiler.pruning import PruneByHooks
from secateur.targets.compiler.reuse import Lowered
from secateur.targets.lanes import Width
from secateur.targets.sizes import Layout


class _Mode(NamedTuple):
    """The options with which users' functions are lowered."""

    allocating: bool
    is_checked: bool


_lowered: defaultdict[_Mode, Lowered] = defaultdict(Lowered)


class Dialect(NamedTuple):
    """A target's replacements for primitives. Keep one per target, so that code is reused."""

    intrinsics: Mapping[str, Any]
    width: Callable[[Width], int]

    def substitute(self, value: Any) -> Any:
        return self.width(value) if isinstance(value, Width) else self.intrinsics[value.__name__]


@dataclass
class Unit:
    """One kernel in LLVM, with all that it calls."""

    name: str
    symbol: str
    """The name of its function. That takes pointers for a result and an exception before its
    arguments, and returns a positive status if it has raised one."""
    library: "_UnoptimisedLibrary"

    @functools.cached_property
    def module(self) -> Any:
        return linked([self])

    @functools.cached_property
    def listings(self) -> list[Listing]:
        """The users' functions in it, each after those that it calls."""
        reached = *_callees([self.library]), self.library
        return [each.listing for each in reached if hasattr(each, "listing")]


def linked(units: Sequence[Unit]) -> Any:
    """Return a new module with these kernels and all that they call."""
    first, *others = libraries = [unit.library for unit in units]
    module = first._final_module.clone()
    for library in others:
        module.link_in(library._final_module, preserve=True)
    return _with_callees(module, libraries)


def lower(
    captured: CapturedCode,
    dialect: Dialect,
    begin: Callable[[Unit], object] = lambda unit: None,
    is_checked: bool = False,
) -> list[Unit]:
    """Lower each kernel to a `Unit`. Call this under Numba's lock.

    `begin` gets each kernel as soon as it is ready, and again if the front end has to start over.
    """
    try:
        with shortcuts.taken():
            return _lower(captured, dialect, begin, _Mode(False, is_checked))
    except NumbaError:  # counting references is slow, so it is only for code that may allocate
        return _lower(captured, dialect, begin, _Mode(True, is_checked))


def _lower(
    captured: CapturedCode, dialect: Dialect, begin: Callable[[Unit], object], mode: _Mode
) -> list[Unit]:
    decorate = functools.partial(_decorate, mode)
    dispatchers = _lowered[mode].rebuild(captured, decorate, dialect.substitute)
    units = []
    for dispatcher, (kernel, parameters) in zip(dispatchers, captured.kernels, strict=True):
        signature = tuple(map(_numba_type, parameters))
        dispatcher.compile(signature)
        compiled = dispatcher.overloads[signature]
        name, symbol = kernel.original.__name__, compiled.fndesc.llvm_func_name
        units.append(Unit(name, symbol, compiled.library))
        begin(units[-1])
    return units


class _UnoptimisedLibrary(JITCodeLibrary):
    """The code of one function. Numba would copy into it all that it calls, however deep."""

    def finalize(self) -> None:
        self._callees: list[Any] = self._linking_libraries
        self._linking_libraries: list[Any] = []
        super().finalize()

    def _get_module_for_linking(self) -> Any:
        return _with_callees(super()._get_module_for_linking().clone(), [self])

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


def _callees(libraries: Sequence[Any]) -> list[Any]:
    """List the libraries of all that some functions call, each after those that it calls."""
    order: dict[Any, None] = {}

    def visit(library: Any) -> None:
        for callee in getattr(library, "_callees", ()):
            if callee not in order:
                visit(callee)
                order[callee] = None

    for library in libraries:
        visit(library)
    return list(order)


def _with_callees(module: Any, libraries: Sequence[Any]) -> Any:
    for library in reversed(_callees(libraries)):  # the linker takes only what is needed so far
        module.link_in(JITCodeLibrary._get_module_for_linking(library), preserve=True)
    return module


class _UsersLower(ListingLower):
    def lower_print(self, node: Any) -> None:
        raise UnsupportedError("compiled code cannot print", self.loc)


@functools.cache
def _lowering(is_checked: bool, is_jitted: bool) -> Any:
    """Return the pass that lowers a user's function. A jitted one keeps Numba's arithmetic."""
    bases = _UsersLower, *[CheckedArithmetic] * is_checked, *[PythonArithmetic] * (not is_jitted)

    class Pass(NativeLowering):
        _name = f"secateur_lowering_{is_checked}_{is_jitted}"
        lowering_class = type("UsersLower", bases, {})

    return register_pass(mutates_CFG=True, analysis_only=False)(Pass)


class _LowerOnly(Compiler):
    def define_pipelines(self) -> list[Any]:
        (manager,) = super().define_pipelines()
        function = self.state.func_id.func
        if function.reads_sizes:
            manager.add_pass_after(general.ReadSizes, InlineClosureLikes)
        if is_users(function.__code__.co_filename):
            is_checked = bool(self.state.flags.boundscheck)
            lowering = _lowering(is_checked, function.is_jitted)
            manager.passes = [
                (lowering if step is NativeLowering else step, description)
                for step, description in manager.passes
                if not (is_checked and step is NopythonRewrites)  # which fuses operations on arrays
            ]
        else:
            manager.add_pass_after(PruneByHooks, FixupArgs)
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.flags.no_compile = True
        state.library = _UnoptimisedLibrary(state.targetctx.codegen(), function.__name__)
        # Numba files an overload under its entry point, which must be some built-in of its own.
        result = super().compile_extra(function)._replace(entry_point=object().__sizeof__)
        result.library.finalize()
        state.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


def _decorate(mode: _Mode, function: FunctionType) -> Any:
    file = function.__code__.co_filename
    return numba.njit(
        function,
        pipeline_class=_LowerOnly,
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        boundscheck=mode.is_checked and is_users(file),
        _nrt=mode.allocating and (is_users(file) or file == maths.__file__),
    )


def _numba_type(parameter: Any) -> Any:
    """Translate one entry of `Source.kernels`."""
    if parameter is int or parameter is float:
        return numba.typeof(parameter())
    if isinstance(parameter, Layout):
        return general.array_of(parameter)
    if isinstance(parameter, np.dtype):
        return types.Array(numba.from_dtype(parameter), 1, "C")
    return types.BaseTuple.from_types([_numba_type(part) for part in parameter], type(parameter))
