"""Public helpers for those who write a problem in full, as the built-in ones are written.

This module has checks of arguments, words for messages and the engine's limits. `kernels` has what
compiled functions may call, `reports` and `plots` show a solution, and `tables` reads files.
"""

from secateur.common.arguments import one_of, whole_number
from secateur.common.wording import counted, plain_label, quoted
from secateur.model.left_out import LeftOut
from secateur.model.problem import MAX_DECIMALS, as_built_in, built_in, joined
from secateur.model.scale import DIGITS, RELATIVE, UNBOUNDED, WORST
from secateur.model.spaces import MAX_ITEMS, MAX_POSITIONS, MAX_SIZE

__all__ = [
    "DIGITS",
    "MAX_DECIMALS",
    "MAX_ITEMS",
    "MAX_POSITIONS",
    "MAX_SIZE",
    "RELATIVE",
    "UNBOUNDED",
    "WORST",
    "LeftOut",
    "as_built_in",
    "built_in",
    "counted",
    "joined",
    "one_of",
    "plain_label",
    "quoted",
    "whole_number",
]
