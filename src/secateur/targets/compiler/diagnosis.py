"""One of Numba's long errors as a short one: the function, the line and the remedy."""

import contextlib
import linecache
import os
import re
import traceback
from collections.abc import Iterator
from types import CodeType
from typing import Any

from secateur.errors import CompileError
from secateur.targets.capture import Snapshot, is_users

_PREAMBLES = ("Failed in", "No implementation of function", "Invalid use of")
_REMEDIES = (
    (r"\b(sum|min|max|any|all|tuple)\(.*\bfor\b|\byield\b", "write the generator as a for loop"),
    (r"\breversed\(", "count down with range(n - 1, -1, -1)"),
    (r"\bdot\(|@", "write the product as a loop"),
    (r"\btry\b|\bexcept\b|\bwith\b|\bimport\b", "keep to loops, arithmetic and indexing"),
)
_ON_GPU = (
    "a GPU cannot make arrays or lists, and lacks most of NumPy: write this as a loop over single "
    "elements, and for room to work in, give the Problem a scratch array"
)
_GENERAL = "use only numbers, NumPy arrays, math and plain helper functions"


@contextlib.contextmanager
def explained(snapshot: Snapshot, target: str) -> Iterator[None]:
    """Raise `CompileError` for what Numba cannot compile. Its own error stays as the cause."""
    try:
        yield
    except Exception as error:
        if (place := _blame(snapshot, f"{error} {_lines_being_typed(error)}")) is None:
            raise
        code, number = place
        line = linecache.getline(code.co_filename, number).strip()
        remedies = [remedy for pattern, remedy in _REMEDIES if re.search(pattern, line)]
        if re.search(r"setitem\(readonly|Cannot modify readonly", str(error)):
            remedies = ["the data and the solution are read-only; use scratch to work in"]
        advice = remedies[0] if remedies else _ON_GPU if target == "GPU" else _GENERAL
        reason = "" if remedies or target == "GPU" else f"{_reason(str(error))}; "
        raise CompileError(
            f"{code.co_name} cannot be compiled for the {target}, at {code.co_filename}, line "
            f"{number}{f' ({line})' if line else ''}: {reason}{advice}"
        ) from error


def _blame(snapshot: Snapshot, message: str) -> tuple[CodeType, int] | None:
    """The innermost line of the user's that the message names. Numba lists that one first."""
    found = []
    for code in (function.original.__code__ for function in snapshot.functions):
        if is_users(code.co_filename):
            last = max(line or 0 for _, _, line in code.co_lines())
            name = re.escape(os.path.basename(code.co_filename))
            for mention in re.finditer(rf'{name}(?:", line | \()(\d+)', message):
                if code.co_firstlineno <= int(mention[1]) <= last:
                    found.append((mention.start(), code, int(mention[1])))
    return min(found, key=lambda each: each[0])[1:] if found else None


def _lines_being_typed(error: Exception) -> str:
    """numba-cuda lets some errors through without a place. Its stack still has them."""
    owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
    places: list[Any] = [getattr(owner, "loc", None) for owner in owners]
    return " ".join(f"{p.filename} ({p.line})" for p in reversed(places) if hasattr(p, "filename"))


def _reason(message: str) -> str:
    plain = re.sub(r"\x1b\[[0-9;]*m", "", message)
    lines = (line.strip(" >") for line in plain.splitlines())
    telling = [line for line in lines if line and not line.startswith(_PREAMBLES)]
    return telling[0].rstrip(".:")[:160] if telling else "Numba gives no reason"
