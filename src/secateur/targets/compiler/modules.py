"""Operations on LLVM modules that both back ends use. They need no Numba."""

from collections.abc import Iterable
from typing import Any

import llvmlite.binding as llvm


def export_only(module: Any, names: Iterable[str]) -> None:
    """Make every other definition internal, so that the optimiser may change or drop it."""
    # An address of this process is left alone: folded into the code, it would go unseen.
    public, special = set(names), ("llvm.", "numba.dynamic")
    for value in [*module.functions, *module.global_variables]:
        if not (value.is_declaration or value.name in public or value.name.startswith(special)):
            value.linkage = "internal"


def undefined(module: Any) -> list[str]:
    """List the symbols that a module uses and does not define."""
    return [v.name for v in [*module.functions, *module.global_variables] if v.is_declaration]


def addresses(module: Any) -> list[str]:
    """List a module's symbols that hold an address in this process, as of a large global array."""
    return [v.name for v in module.global_variables if v.name.startswith("numba.dynamic")]


def optimise(module: Any, machine: Any, vectorise: bool = True, unroll: bool = True) -> None:
    """Inline everything, then optimise. Unrolling loops of unknown length only bloats them."""
    tuning = llvm.create_pipeline_tuning_options(speed_level=3 if unroll else 2)
    tuning.loop_vectorization, tuning.loop_unrolling = vectorise, unroll
    tuning.loop_interleaving = vectorise and unroll
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
