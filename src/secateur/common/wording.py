"""Small pieces of text for people."""

import math
import re
import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

Label = int | float | str
_YEAR = 365 * 86400  # seconds


def counted(count: int, noun: str, plural: str = "") -> str:
    """Format a count with its noun: `1 job`, `2,000 jobs`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def printable(text: Any) -> str:
    """Escape the control characters in users' text, so that it cannot act on a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def number(value: float | None, digits: int = 15) -> str:
    """Format an integer in full, a float to so many digits, and None as a dash."""
    spec = f".{digits}g" if isinstance(value, float) else "d"
    return "-" if value is None else format(value, spec)


def roughly(estimate: float) -> str:
    """Format an estimate to one digit: `3,000`, `2e14`."""
    short = f"{estimate:.0e}"
    return f"{float(short):,.0f}" if float(short) < 1e7 else re.sub(r"\+0?", "", short)


def duration(seconds: float) -> str:
    """Format an estimated time, in the largest unit of which it has two."""
    if seconds >= 2 * _YEAR:
        return f"{roughly(seconds / _YEAR)} years"
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def plain_label(label: Any) -> Label:
    """Convert a label to a value that JSON can hold."""
    value = label.item() if hasattr(label, "item") else label
    is_finite = type(value) is float and math.isfinite(value)
    if is_finite or type(value) in (int, bool, str):
        return value  # type: ignore[no-any-return]
    if isinstance(value, int | str):  # such as a member of an enumeration
        return int(value) if isinstance(value, int) else str.__str__(value)
    return str(value)


def quoted(label: Any) -> str:
    """Put a label in double quotes, unless it already reads as one word among others."""
    text = str(label)
    if text.isprintable() and re.fullmatch(r'[^\s,;"\\]+', text):
        return text
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def width(text: str) -> int:
    """Return the width on a terminal, where an ideograph takes two columns and an accent none."""
    letters = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in letters)


def encodable(text: str) -> str:
    """Escape the characters that the encoding of standard output lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def abridged(names: Sequence[str], most: int = 6) -> str:
    """Join names as `A, B and C`, or give the first few and how many more there are."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
