"""Keeps PTX clear of two faults in NVIDIA's assembler, for sm_90 and later.

Both are in ptxas 12.9 and 13.0, and so in the drivers of those releases. Both give wrong numbers
and no error, so either could make a bound prune the optimum. Users of PyTorch and of Triton have
reported them.

- In `min(-a, -b, c)`, or such a maximum, it joins the three in one instruction and loses a sign.
- If only the low half of a packed sum is used, it takes a constant in that sum for 0.

Both need a constant that the assembler can see, since a negation is a subtraction from 0. So each
such constant gets a zero added that is read from constant memory, which the host might have set.
"""

import re
from collections import defaultdict

_ZERO = "secateur_zero"
_NEGATION = re.compile(r"^\t(?:neg\.s(\d+)\s+(%\w+),|sub\.s(\d+)\s+(%\w+), 0,) (%\w+);$", re.M)
_MOVE = re.compile(r"^\tmov\.[bsu](16|32|64)\s+(%\w+), (%\w+|-?\d+);$", re.M)
_MINUEND = re.compile(r"\bsub\.s\d+\s+%\w+, (%\w+),")
_PACKED = re.compile(r"\.[su]16x2\s+%\w+, (%\w+), (%\w+);")


def evaded(ptx: str) -> str:
    """Return PTX that computes the same, with the constants that set off the faults hidden."""
    origins = defaultdict(set)
    for _, register, origin in _MOVE.findall(ptx):
        origins[register].add(origin)
    minuends = _copied_from(set(_MINUEND.findall(ptx)), origins)
    packed = _copied_from({each for pair in _PACKED.findall(ptx) for each in pair}, origins)

    def move(found: re.Match[str]) -> str:
        bits, register, origin = found.groups()
        is_at_risk = register in packed or (register in minuends and origin == "0")
        is_hidden = is_at_risk and not origin.startswith("%")
        return _with_zero("add", bits, register, origin) if is_hidden else found[0]

    def negation(found: re.Match[str]) -> str:
        return _with_zero("sub", *filter(None, found.groups()))

    ptx = _NEGATION.sub(negation, _MOVE.sub(move, ptx))
    header = ".address_size 64\n"
    return ptx.replace(header, f"{header}.visible .const .align 8 .b8 {_ZERO}[8];\n", 1)


def _copied_from(registers: set[str], origins: dict[str, set[str]]) -> set[str]:
    """Return these registers and all whose values may be moved into them."""
    while new := {origin for each in registers for origin in origins[each]} - registers:
        registers = registers | new
    return registers


def _with_zero(operation: str, bits: str, result: str, operand: str) -> str:
    load = f".reg .s{bits} zero; ld.const.s{bits} zero, [{_ZERO}];"
    return f"\t{{ {load} {operation}.s{bits} {result}, zero, {operand}; }}"
