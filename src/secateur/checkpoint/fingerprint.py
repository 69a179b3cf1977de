"""Digests of values and of users' functions that depend on no version of Python or of secateur."""

import ast
import enum
import functools
import hashlib
import inspect
import linecache
import numbers
import os
import sysconfig
import types
import warnings
from collections.abc import Iterator, Mapping, Set
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from secateur.model.moves import terms_of
from secateur.targets.capture import _references, is_users

_DECORATION = {"annotation", "returns", "decorator_list", "type_comment", "kind", "ctx"}
_LIBRARIES = "scipy", "pandas", "numba"
_Seen = dict[Any, tuple[int, Any]]  # each value has a number, and is held to keep its id unique


def digest(value: Any, *, opens_fileless: bool = False) -> str:
    """Hash numbers, text, arrays, containers and functions. A number's width does not count.

    A function is known by its source, and by the user's helpers and the constants that it refers
    to. Comments, layout, docstrings, annotations and its own name do not count. Where the source
    cannot be found, or has changed since it was loaded, the bytecode stands for it.

    What is read from a module without a file, such as a folder without `__init__.py`, counts only
    with `opens_fileless`. Stored digests are of both sorts, and neither may change.
    """
    hashed = hashlib.sha256()
    for piece in _pieces(value, {}, (), opens_fileless):
        hashed.update(piece if isinstance(piece, bytes) else f"{len(piece)}:{piece}".encode())
    return hashed.hexdigest()


def _pieces(
    value: Any, seen: _Seen, attributes: tuple[str, ...], opens_fileless: bool
) -> Iterator[str | bytes]:
    value = getattr(value, "py_func", value)  # look through a decorator of Numba's
    if isinstance(value, np.ndarray | np.generic | int | float) and _is_numeric(value):
        array = np.asarray(value)
        kind = "<f8" if array.dtype.kind == "f" else "<i8"
        yield from (f"{kind}{array.shape}", array.astype(kind).tobytes())
    elif isinstance(value, int | complex | str | bytes | range | None):
        yield ascii(value)
    elif (key := (id(value), attributes * isinstance(value, types.ModuleType))) in seen:
        yield f"again {seen[key][0]}"
    else:
        if not isinstance(value, tuple):  # whether equal tuples are one object is up to Python
            seen[key] = len(seen), value
        kind, parts, attributes = _parts(value, attributes)
        if opens_fileless and _is_fileless(value):
            parts = [getattr(value, name) for name in attributes if hasattr(value, name)]
        yield f"{kind} of {len(parts)}"
        for part in parts:
            yield from _pieces(part, seen, attributes, opens_fileless)


def _is_fileless(value: Any) -> bool:
    """Whether this is a user's module that is a mere folder, a notebook, or made by a program."""
    if not isinstance(value, types.ModuleType) or getattr(value, "__file__", None):
        return False
    is_built_in = getattr(value.__spec__, "origin", None) in ("built-in", "frozen")
    return not is_built_in and value.__name__.partition(".")[0] not in ("numpy", *_LIBRARIES)


def _is_numeric(value: Any) -> bool:
    return np.asarray(value).dtype.kind in "biuf"


def _parts(value: Any, attributes: tuple[str, ...]) -> tuple[str, list[Any], tuple[str, ...]]:
    """Return a word for a value's kind, its parts, and the attributes that matter in those."""
    if isinstance(value, tuple | list):
        return "sequence", [*value, *getattr(value, "_fields", ())], attributes
    if isinstance(value, Mapping):
        return "mapping", sorted(value.items(), key=lambda item: digest(item[0])), attributes
    if isinstance(value, Set):
        return "set", sorted(map(digest, value)), attributes
    if isinstance(value, functools.partial):
        return "partial", [value.func, value.args, value.keywords], attributes
    if isinstance(value, types.MethodType):
        return "method", [value.__func__, value.__self__], attributes
    if isinstance(value, types.FunctionType):
        if terms := terms_of(value):
            return "sum", [terms.term, terms.count], attributes
        if parts := getattr(value, "made_of", None):  # the cost of a problem of states
            return "steps", [*parts], attributes
        if _is_own(value.__code__.co_filename):
            return _function_parts(value)
        wrapped = getattr(value, "__wrapped__", None)
        return "library", [wrapped or value.__name__], attributes
    if isinstance(value, types.ModuleType):
        file = getattr(value, "__file__", None)
        used = [name for name in attributes if file and _is_own(file) and hasattr(value, name)]
        return "module", [getattr(value, name) for name in used], attributes
    if hasattr(value, "__array__") and not isinstance(value, type):
        array = np.asarray(value)
        return "table", [array if _is_numeric(array) else array.tolist()], attributes
    if isinstance(value, enum.EnumType):
        return "enum", [dict(value.__members__)], attributes
    if isinstance(value, enum.Enum):
        return "member", [value.name, value.value], attributes
    kind = value if isinstance(value, type) else type(value)
    if _is_users_class(kind):
        bases = filter(_is_users_class, reversed(kind.__mro__))
        members = {
            **{n: each for base in bases for n, each in vars(base).items()},
            **getattr(value, "__dict__", {}),
        }
        members |= {name: getattr(value, name, None) for name in getattr(kind, "__slots__", ())}
        kept = {n: each for n, each in members.items() if n == "__call__" or n[:1] + n[-1:] != "__"}
        return "object", [kept], attributes
    if isinstance(value, types.SimpleNamespace):
        return "namespace", [vars(value)], attributes
    if isinstance(value, numbers.Number | os.PathLike | date | timedelta | np.dtype):
        return "text", [str(value)], attributes
    name = getattr(value, "__name__", None) or kind.__name__
    return "opaque", [name, getattr(value, "__wrapped__", getattr(value, "fget", None))], attributes


def _is_users_class(kind: type) -> bool:
    """Whether a class is the user's, also from a notebook or a file that was run as a script."""
    module = inspect.getmodule(kind)
    file = getattr(module, "__file__", None)
    return _is_own(file) if file else module is None or module.__name__ == "__main__"


def _function_parts(function: types.FunctionType) -> tuple[str, list[Any], tuple[str, ...]]:
    code, scope = function.__code__, function.__globals__
    loaded, used = _references(code)
    names = {name: scope[name] for name in loaded if name in scope}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        names[name] = cell.cell_contents
    text = _syntax(code, scope) or _bytecode(code)
    return "function", [text, names, function.__defaults__, function.__kwdefaults__], used


@functools.cache
def _library() -> list[str]:
    return [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]


def _is_own(filename: str) -> bool:
    """Whether a file is the user's: neither ours, nor Python's, nor a numerical library's."""
    path, (standard, *installed) = Path(filename), _library()
    for folder in installed:
        if path.is_relative_to(folder):
            package = path.relative_to(folder).parts[0]
            return is_users(filename) and package not in _LIBRARIES
    return is_users(filename) and not path.is_relative_to(standard)


def _syntax(code: types.CodeType, scope: dict[str, Any]) -> list[Any]:
    """Return a function's syntax tree, or [] if its source is missing, changed or ambiguous."""
    linecache.checkcache(code.co_filename)
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse("".join(linecache.getlines(code.co_filename, scope)))
            compiled = compile(module, code.co_filename, "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return []
    if not any(_bytecode(each) == _bytecode(code) for each in _begun_at(compiled, code)):
        return []
    found = []
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            body = node.body[ast.get_docstring(node) is not None :]
            found += [_plain([node.args, body])] * (first == code.co_firstlineno)
        elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>":
            found += [_plain([node.args, node.body])] * (node.lineno == code.co_firstlineno)
    return found if len(found) == 1 else []


def _begun_at(outer: types.CodeType, code: types.CodeType) -> Iterator[types.CodeType]:
    for inner in (each for each in outer.co_consts if isinstance(each, types.CodeType)):
        if (inner.co_name, inner.co_firstlineno) == (code.co_name, code.co_firstlineno):
            yield inner
        yield from _begun_at(inner, code)


def _plain(node: Any) -> Any:
    """Turn syntax into lists, less the empty fields that new versions of Python add to it."""
    if isinstance(node, list):
        return list(map(_plain, node))
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = sorted(ast.iter_fields(node), key=lambda field: field[0])
    kept = (field for field in fields if field[0] not in _DECORATION and field[1] not in (None, []))
    return [type(node).__name__, [[name, _plain(value)] for name, value in kept]]


def _bytecode(code: types.CodeType) -> list[Any]:
    constants = [_bytecode(c) if isinstance(c, types.CodeType) else c for c in code.co_consts]
    return [code.co_code, code.co_names, constants]
