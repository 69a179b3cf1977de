"""Numbers in options, which may have more digits than a float holds."""

import re
import sys

from secateur.common.errors import InputError


def number(name: str, text: str) -> float:
    """Parse a number. An integer keeps all its digits."""
    try:
        return int(text) if re.fullmatch(r"[-+]?[0-9]+", text.strip()) else float(text)
    except ValueError:
        raise InputError(f"{name} must be a number, not {text!r}") from None


def pair(name: str, text: str, example: str) -> tuple[int, int]:
    """Parse two whole numbers with a colon between them."""
    ends = re.fullmatch(r"([0-9]+):([0-9]+)", text.strip())
    if ends is None:
        raise InputError(f"{name} must be two whole numbers like {example}, not {text!r}")
    sys.set_int_max_str_digits(0)  # 2000! has more digits than Python converts by default
    return int(ends[1]), int(ends[2])
