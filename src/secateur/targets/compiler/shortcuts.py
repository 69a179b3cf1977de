"""Speeds up compilation by skipping work of Numba's that has no effect on the code."""

import contextlib
import functools
import gc
import importlib
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import postproc, transforms, types
from numba.core.base import BaseContext
from numba.core.compiler_machinery import PassManager
from numba.core.typeinfer import TypeInferer
from numba.np import linalg

from secateur.targets import capture


@contextlib.contextmanager
def taken() -> Iterator[None]:
    """Apply the shortcuts. Use this under Numba's lock, for code that counts no references."""
    # One module of Numba's would import half of SciPy, only to learn that it is installed.
    with _replaced(linalg, "ensure_blas", lambda: None):
        importlib.import_module("numba.np.arraymath")
    with contextlib.ExitStack() as undo:
        for owner, name, method in (
            (TypeInferer, "resolve_call", _remembering()),
            (postproc.PostProcessor, "run", _without_liveness()),
            (PassManager, "_runPass", _run_pass),
            (BaseContext, "get_abi_sizeof", functools.cache(BaseContext.get_abi_sizeof)),
        ):
            undo.enter_context(_replaced(owner, name, method))
        # The compiler makes millions of small objects, and few become garbage before it ends.
        if gc.isenabled():
            undo.callback(gc.enable)
            gc.disable()
        yield


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _is_ours(identity: Any) -> bool:
    """Return whether a function is captured code. Numba's own have other options."""
    return bool(identity.modname == capture.__name__)


def _is_general_engine(identity: Any) -> bool:
    return bool(identity.func.reads_sizes) and not capture.is_users(identity.filename)


def _remembering() -> Callable[..., Any]:
    """Return a memoised `resolve_call`. Inference would type every call anew in each round."""
    original = TypeInferer.resolve_call
    resolved: dict[Any, tuple[Any, Any]] = {}

    def resolve_call(self: Any, callee: Any, arguments: Any, keywords: Any) -> Any:
        is_plain = isinstance(callee, types.Function | types.Dispatcher) and not keywords
        if not (is_plain and _is_ours(self.func_id)):
            return original(self, callee, arguments, keywords)
        call = callee, tuple(arguments)
        if call not in resolved:
            if (signature := original(self, callee, arguments, keywords)) is None:
                return None
            is_template = isinstance(callee, types.Function)
            resolved[call] = signature, callee.get_impl_key(signature) if is_template else None
        signature, implementation = resolved[call]
        if implementation is not None:
            callee._impl_keys[signature.args] = implementation  # where lowering looks for it
        return signature

    return resolve_call


def _without_liveness() -> Callable[..., None]:
    """Return a post-processor that mostly does not ask where variables die.

    Lowering clears them there. A user's function might read one that is unset, and in exact code
    it can change the instructions, which are tuned. The rest of general code does without.
    """
    original = postproc.PostProcessor.run

    def run(self: Any, *arguments: Any, **options: Any) -> None:
        function, is_for_lowering = self.func_ir, "extend_lifetimes" in options
        is_usual = function.is_generator or not _is_ours(function.func_id)
        if is_usual or (is_for_lowering and not _is_general_engine(function.func_id)):
            original(self, *arguments, **options)
        else:
            function.blocks = transforms.canonicalize_cfg(function.blocks)
            function.variable_lifetime = postproc.VariableLifetime(function.blocks)

    return run


def _run_pass(manager: Any, index: int, step: Any, state: Any) -> None:
    """Run a compiler pass without its timers, events and descriptions."""
    step.analysis = manager._analysis
    step.run_initialization(state)
    step.run_pass(state)
    step.run_finalizer(state)
