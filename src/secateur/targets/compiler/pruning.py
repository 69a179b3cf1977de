"""Drops the branches that a kernel's constants rule out, before any time goes into typing them."""

import functools
from typing import Any

from numba.core import ir
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, get_definition, guard


@register_pass(mutates_CFG=True, analysis_only=False)
class PruneByHooks(FunctionPass):
    """Settles `if hooks.flag`. Numba does so for a global, but not for an attribute of one."""

    _name = "secateur_prune_by_hooks"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function, has_pruned = state.func_ir, False
        for block in function.blocks.values():
            branch = block.terminator
            if isinstance(branch, ir.Branch) and (flag := _flag(function, branch)) is not None:
                block.body[-1] = ir.Jump(branch.truebr if flag else branch.falsebr, branch.loc)
                has_pruned = True
        if has_pruned:
            for label in compute_cfg_from_blocks(function.blocks).dead_nodes():
                del function.blocks[label]
            function._definitions = build_definitions(function.blocks)
        return has_pruned


def _flag(function: Any, branch: Any) -> bool | None:
    """Return the value of a branch's condition, if that is a boolean hook."""
    define: Any = functools.partial(guard, get_definition, function)
    test = define(branch.cond)  # a call of `bool`
    if not (_is(test, "call") and _is(read := define(test.args[0]), "getattr")):
        return None
    owner = define(read.value)
    if not (isinstance(owner, ir.Global) and owner.name == "hooks"):
        return None
    value = getattr(owner.value, read.attr, None)
    return value if isinstance(value, bool) else None


def _is(definition: Any, operation: str) -> bool:
    return isinstance(definition, ir.Expr) and definition.op == operation
