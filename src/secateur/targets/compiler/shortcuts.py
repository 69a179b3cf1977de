"""Work of Numba's that has no effect on the code, and can be left out."""

import contextlib
import gc
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import postproc, transforms, types
from numba.core.compiler_machinery import PassManager
from numba.core.typeinfer import TypeInferer

from secateur.targets import capture


@contextlib.contextmanager
def taken() -> Iterator[None]:
    """For code that counts no references, under the compiler's lock."""
    with (
        _replaced(TypeInferer, "resolve_call", _remembering()),
        _replaced(postproc.PostProcessor, "run", _without_liveness()),
        _replaced(PassManager, "_runPass", _run_pass),
        _collector_paused(),
    ):
        yield


def _is_ours(identity: Any) -> bool:
    """Whether a function is from a snapshot. Numba's own have other options."""
    return bool(identity.modname == capture.__name__)


def _remembering() -> Callable[..., Any]:
    """Inference types every call anew in each of its rounds."""
    original = TypeInferer.resolve_call
    answers: dict[Any, tuple[Any, Any]] = {}

    def resolve_call(self: Any, callee: Any, arguments: Any, keywords: Any) -> Any:
        is_plain = isinstance(callee, types.Function | types.Dispatcher) and not keywords
        if not (is_plain and _is_ours(self.func_id)):
            return original(self, callee, arguments, keywords)
        question = callee, tuple(arguments)
        if question not in answers:
            if (signature := original(self, callee, arguments, keywords)) is None:
                return None
            is_template = isinstance(callee, types.Function)
            answers[question] = signature, callee.get_impl_key(signature) if is_template else None
        signature, implementation = answers[question]
        if implementation is not None:
            callee._impl_keys[signature.args] = implementation  # where lowering looks for it
        return signature

    return resolve_call


def _without_liveness() -> Callable[..., None]:
    """Many passes end by finding where variables die, which only generators and lowering need."""
    original = postproc.PostProcessor.run

    def run(self: Any, *arguments: Any, **options: Any) -> None:
        function, is_for_lowering = self.func_ir, "extend_lifetimes" in options
        if is_for_lowering or function.is_generator or not _is_ours(function.func_id):
            original(self, *arguments, **options)
        else:
            function.blocks = transforms.canonicalize_cfg(function.blocks)
            function.variable_lifetime = postproc.VariableLifetime(function.blocks)

    return run


def _run_pass(manager: Any, index: int, step: Any, state: Any) -> None:
    """Without the timers, events and descriptions."""
    step.analysis = manager._analysis
    step.run_initialization(state)
    step.run_pass(state)
    step.run_finalizer(state)


@contextlib.contextmanager
def _replaced(owner: type, name: str, method: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, method)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """The compiler makes millions of small objects, and few become garbage before it ends."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
