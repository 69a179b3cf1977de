"""Turns Numba's long errors into short ones that give the function, the line and the remedy."""

import contextlib
import linecache
import os
import re
import sysconfig
import traceback
from collections.abc import Iterator
from typing import Any

from numba.core.errors import TypingError

from secateur.common.errors import CompileError
from secateur.targets.capture import CapturedCode, Function, Namespace, is_users
from secateur.targets.compiler.frontend import Unit
from secateur.targets.compiler.listing import leading_to

_PREAMBLES = ("Failed in", "No implementation of function", "Invalid use of")
_REMEDIES = (
    (
        r"\b(f?sum|prod|min|max|any|all|tuple)\(.*\bfor\b|\byield\b",
        "write the generator as a for loop",
    ),
    (r"\breversed\(", "count down with range(n - 1, -1, -1)"),
    (r"^while\b.*:=", "assign the variable before the loop and at its end, without :="),
    (r"\bprint\(", "compiled code cannot print; leave this out"),
    (r"^(raise|assert)\b", "give the exception only constants as its arguments"),
    (r"\bdot\(|@", "write the product as a loop"),
    (r"\btry\b|\bexcept\b|\bwith\b|\bimport\b", "keep to loops, arithmetic and indexing"),
)
_CAUSES = (  # of a symbol that a GPU lacks
    (r"rnd|random_state", "a GPU has no random numbers, and a cost must not need any"),
    (r"^Py(Sys|Object_Call)|gil", "a GPU cannot call Python or its libraries; write this out"),
    (
        r"^numba\.dynamic",
        "a GPU cannot reach a function of C, or a global array of more than 1 MB; "
        "write the function out, or put the array in data",
    ),
    (
        r"^NRT|^numba_(list|dict|attempt)",
        "a GPU cannot make arrays or lists, or copy slices: write this as a loop over single "
        "elements, and for room to work in, give the Problem a scratch array",
    ),
)
_GENERAL = "use only numbers, NumPy arrays, math and plain helper functions"


@contextlib.contextmanager
def explained(captured: CapturedCode, target: str) -> Iterator[None]:
    """Raise `CompileError` for what Numba cannot compile. Its own error stays as the cause."""
    try:
        yield
    except CompileError:
        raise
    except Exception as error:
        places = _places(captured, f"{error} {_lines_being_typed(error)}")
        own = [place for place in places if not _is_library(place[0])] or places
        files = (each.original.__code__.co_filename for each in captured.functions)
        if not own and isinstance(error, TypingError) and any(map(is_users, files)):
            raise CompileError(
                f"the problem cannot be compiled for the {target}: {_reason(str(error))}; a cost, "
                "a bound or a delta must return one number on every path"
            ) from error
        if not own:
            raise
        function, number = own[0]
        code = function.original.__code__
        line = linecache.getline(code.co_filename, number).strip()
        remedies = _remedies(line)
        if re.search(r"setitem\(readonly|Cannot modify readonly", str(error)):
            remedies = ["the data and the solution are read-only; use scratch to work in"]
        elif isinstance(error, KeyError) and f".{error.args[0]}" in line:
            remedies = [f"the state has no field {error.args[0]}"]
        elif own[0] != places[0]:
            remedies = ["functions of other libraries do not compile; write this one out"]
        elif name := _global_list(function, line):
            remedies = [f"make {name} a tuple or a NumPy array, or put it in data"]
        advice = remedies[0] if remedies else f"{_reason(str(error))}; {_GENERAL}"
        raise _refusal(code.co_name, target, code.co_filename, number, advice) from error


def unresolved(symbols: list[str], units: list[Unit], target: str) -> CompileError:
    """Return the error for code that needs symbols which the target does not have."""
    causes = (cause for form, cause in _CAUSES if any(re.search(form, each) for each in symbols))
    cause = next(causes, None) if target == "GPU" else None
    cause = cause or f"it needs {symbols[0]}, which the {target} does not have; {_GENERAL}"
    for unit in units:
        own = {listing.symbol for listing in unit.listings}
        needy = leading_to(unit.module, symbols, not_through=own)
        for listing in unit.listings:
            for statement in listing.statements:
                if not needy.isdisjoint(statement.symbols):
                    place = statement.node.loc
                    advice = [*_remedies(statement.text), cause][0]
                    return _refusal(listing.name, target, place.filename, place.line, advice)
    return CompileError(f"the problem cannot be compiled for the {target}: {cause}")


def _remedies(line: str) -> list[str]:
    return [remedy for pattern, remedy in _REMEDIES if re.search(pattern, line)]


def _refusal(function: str, target: str, file: str, number: int, advice: str) -> CompileError:
    line = linecache.getline(file, number).strip()
    return CompileError(
        f"{function} cannot be compiled for the {target}, at {file}, line "
        f"{number}{f' ({line})' if line else ''}: {advice}"
    )


def _places(captured: CapturedCode, message: str) -> list[tuple[Function, int]]:
    """Return the users' lines that the message names. Numba lists the innermost first."""
    found = []
    for function in captured.functions:
        code = function.original.__code__
        if is_users(code.co_filename):
            last = max(line or 0 for _, _, line in code.co_lines())
            name = re.escape(os.path.basename(code.co_filename))
            for mention in re.finditer(rf'{name}(?:", line | \()(\d+)', message):
                if code.co_firstlineno <= int(mention[1]) <= last:
                    found.append((mention.start(), function, int(mention[1])))
    return [place[1:] for place in sorted(found, key=lambda place: place[0])]


def _is_library(function: Function) -> bool:
    folders = (sysconfig.get_path(kind) for kind in ("stdlib", "purelib"))
    return function.original.__code__.co_filename.startswith(tuple(folders))


def _global_list(function: Function, line: str) -> str | None:
    modules = [value for value in function.names.values() if isinstance(value, Namespace)]
    scopes = [function.names, *(module.attributes for module in modules)]
    names = (n for scope in scopes for n, v in scope.items() if isinstance(v, list | dict | set))
    return next((name for name in names if name in line), None)


def _lines_being_typed(error: Exception) -> str:
    """Recover from Numba's stack the source lines that some of its errors do not name."""
    owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
    places: list[Any] = [getattr(owner, "loc", None) for owner in owners]
    return " ".join(f"{p.filename} ({p.line})" for p in reversed(places) if hasattr(p, "filename"))


def _reason(message: str) -> str:
    plain = re.sub(r"\x1b\[[0-9;]*m", "", message)
    lines = (line.strip(" >") for line in plain.splitlines())
    telling = [line for line in lines if line and not line.startswith(_PREAMBLES)]
    return telling[0].rstrip(".:")[:160] if telling else "Numba gives no reason"
