"""What a problem's compiled functions may call besides `bitset` and `lanes`, on any device."""

from secateur.targets import random
from secateur.targets.capture import with_stand_ins
from secateur.targets.once import run_once
from secateur.targets.primitives import as_integer, as_record, copy, private, zeros_like
from secateur.targets.records import record
from secateur.targets.sizes import Constant, with_general
from secateur.targets.steering import on_chip, sparse_or_dense, unrolled, word

# fmt: off
__all__ = [
    "Constant", "as_integer", "as_record", "copy", "on_chip", "private", "random", "record",
    "run_once", "sparse_or_dense", "unrolled", "with_general", "with_stand_ins", "word",
    "zeros_like",
]
