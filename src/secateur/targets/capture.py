"""Captures kernels together with every function and value that they reach.

The cache key and the compiled code are both made from this capture and from nothing else. So no
edit to a helper, a constant or a closure can change the code without changing the key.
"""

from __future__ import annotations

import builtins
import dis
import enum
import functools
import hashlib
import math
import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from secateur.targets import extensions
from secateur.targets.device import Source
from secateur.targets.lanes import Width
from secateur.targets.maths import STAND_INS
from secateur.targets.primitives import PRIMITIVES
from secateur.targets.sizes import Constant, Place, Sizes

_NO_FILE = "<dynamic-code>"  # what cloudpickle makes of a function's file name


class _Hooks:
    """A kernel's placeholder for the problem at hand: `hooks.extend(...)`, `hooks.size`."""


hooks: Any = _Hooks()


@dataclass(eq=False)
class Function:
    """A function with the values of its globals and of its closure."""

    original: types.FunctionType
    is_jitted: bool
    """Whether it came in a decorator of Numba's. It then has Numba's arithmetic in plain Python."""
    names: dict[str, Any] = field(default_factory=dict)
    cells: list[Any] = field(default_factory=list)


@dataclass(eq=False)
class Namespace:
    """Those attributes of a module, or of `hooks`, that a function may use."""

    name: str
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class CapturedCode:
    """The kernels of a `Source`, each with the types of its parameters."""

    kernels: list[tuple[Function, tuple[Any, ...]]]
    functions: list[Function]
    """Every function that the kernels reach."""
    is_general: bool = False

    def fingerprint(self) -> str | None:
        """Return a hash of all that was captured, or None if a value cannot be described."""
        try:
            description = self.is_general, _describe(self.kernels, {})
        except _IndescribableError:
            return None
        return hashlib.sha256(repr(description).encode()).hexdigest()

    def rebuild(
        self,
        decorate: Callable[[types.FunctionType], Any],
        substitute: Callable[[Any], Any],
        clones: dict[Function | Namespace, Any] | None = None,
    ) -> list[Any]:
        """Clone the kernels for one target.

        Every function passes through `decorate`, and every primitive and `Width` through
        `substitute`. Those in `clones` are taken from there, and the others are added to it.
        """
        built = {} if clones is None else clones

        def build(value: Any) -> Any:
            if not isinstance(value, Function | Namespace):
                return substitute(value) if is_per_target(value) else value
            if value in built:
                return built[value]
            if isinstance(value, Namespace):
                built[value] = types.ModuleType(value.name)
                vars(built[value]).update({n: build(v) for n, v in value.attributes.items()})
                return built[value]
            original = value.original
            names: dict[str, Any] = {"__name__": __name__, "__builtins__": vars(builtins)}
            cells = tuple(types.CellType() for _ in value.cells)
            clone = types.FunctionType(
                original.__code__, names, original.__name__, original.__defaults__, cells
            )
            vars(clone).update(is_jitted=value.is_jitted, reads_sizes=self.is_general)
            built[value] = decorate(clone)  # before its references, which may lead back to it
            names.update({name: build(content) for name, content in value.names.items()})
            for cell, content in zip(cells, value.cells, strict=True):
                cell.cell_contents = build(content)
            return built[value]

        return [build(kernel) for kernel, _ in self.kernels]


def capture(source: Source, into_users: bool = True, sizes: Sizes | None = None) -> CapturedCode:
    """Follow every reference from the kernels of `source`, or stop at users' functions.

    With `sizes`, the code is general, and its sizes go there.
    """
    seen: dict[Any, Any] = {}
    given = (
        {name: sizes.taken_from(v) for name, v in source.hooks.items()} if sizes else source.hooks
    )

    def visit(value: Any, attributes: tuple[str, ...], in_jitted: bool = False) -> Any:
        if value is hooks:
            return namespace(hooks, given, attributes)
        if isinstance(value, np.ndarray) and not value.flags.forc:
            return value.copy()  # or else Numba would only point to it
        if isinstance(value, types.BuiltinFunctionType) and not in_jitted:
            value = STAND_INS.get(value, value)
        if isinstance(value, Constant):
            return int(value)
        if is_per_target(value) or (_is_known_to_numba(value) and (in_jitted or value is not math)):
            return value
        if isinstance(value, types.ModuleType):
            found = {name: getattr(value, name) for name in attributes if hasattr(value, name)}
            return namespace(value, found, attributes)
        is_jitted, value = hasattr(value, "py_func"), getattr(value, "py_func", value)
        if not isinstance(value, types.FunctionType):
            return value
        if not into_users and is_users(_file_of(value)):
            return value
        if in_jitted and not is_jitted and extensions.has_overload(value):
            return value  # in plain Python, too, a jitted caller gets the overload
        value = vars(value).get("general", value) if sizes else value
        if (value, is_jitted) not in seen:
            function = seen[value, is_jitted] = Function(_with_its_file(value), is_jitted)
            (loaded, used), scope = _references(value.__code__), value.__globals__
            follow = functools.partial(visit, attributes=used, in_jitted=is_jitted)
            function.names = {name: follow(scope[name]) for name in loaded if name in scope}
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            is_opened = sizes and not is_users(_file_of(value))
            function.cells = [
                follow(sizes.taken_from(c) if sizes and is_opened else c) for c in cells
            ]
        return seen[value, is_jitted]

    def namespace(owner: Any, scope: Mapping[str, Any], used: tuple[str, ...]) -> Any:
        if (owner, used) not in seen:
            result = seen[owner, used] = Namespace(getattr(owner, "__name__", "hooks"))
            result.attributes = {key: visit(scope[key], used) for key in used if key in scope}
        return seen[owner, used]

    kernels = [
        (visit(kernel, ()), tuple(map(sizes.type_of, kinds)) if sizes else kinds)
        for kernel, kinds in source.kernels.items()
    ]
    functions = [value for value in seen.values() if isinstance(value, Function)]
    return CapturedCode(kernels, functions, is_general=sizes is not None)


def _file_of(function: types.FunctionType) -> str:
    file = function.__code__.co_filename
    return str(function.__globals__.get("__file__") or file) if file == _NO_FILE else file


def _with_its_file(function: types.FunctionType) -> types.FunctionType:
    """Restore a file name that cloudpickle removed. Messages and arithmetic depend on it."""
    if (file := _file_of(function)) == function.__code__.co_filename:
        return function
    rest = function.__globals__, function.__name__, function.__defaults__, function.__closure__
    return types.FunctionType(_in_file(function.__code__, file), *rest)


def _in_file(code: types.CodeType, file: str) -> types.CodeType:
    constants = (_in_file(c, file) if isinstance(c, types.CodeType) else c for c in code.co_consts)
    return code.replace(co_filename=file, co_consts=tuple(constants))


@functools.lru_cache(maxsize=1024)
def is_users(filename: str) -> bool:
    """Return whether a source file is a user's, that is, neither secateur's nor NumPy's."""
    libraries = Path(__file__).parent.parent, Path(np.__file__).parent
    return not any(Path(filename).is_relative_to(library) for library in libraries)


@functools.lru_cache(maxsize=1024)
def _references(code: types.CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the globals that `code` loads, and the attribute names that it uses."""
    loaded, used = set(), set()
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            loaded.add(instruction.argval)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            used.add(instruction.argval)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            inner_loaded, inner_used = _references(constant)
            loaded.update(inner_loaded)
            used.update(inner_used)
    return tuple(sorted(loaded)), tuple(sorted(used))


def is_per_target(value: Any) -> bool:
    """Return whether a value is a primitive or a `Width`, which each target replaces."""
    return isinstance(value, Width) or (
        isinstance(value, types.FunctionType) and value in PRIMITIVES
    )


def _is_known_to_numba(value: Any) -> bool:
    if isinstance(value, types.ModuleType):
        module = value.__name__
    elif isinstance(value, np.ufunc):
        return getattr(np, value.__name__, None) is value
    else:
        module = (getattr(value, "__module__", None) or "") if callable(value) else ""
    return module.partition(".")[0] in extensions.KNOWN_TO_NUMBA


class _IndescribableError(Exception):
    """A captured value has no description that is the same in every process."""


def _describe(value: Any, seen: dict[Function | Namespace, int]) -> Any:
    if isinstance(value, Function | Namespace):
        if value in seen:
            return "again", seen[value]
        seen[value] = len(seen)
        if isinstance(value, Namespace):
            return "namespace", _describe(list(value.attributes.items()), seen)
        original = value.original
        parts = original.__code__, original.__defaults__, list(value.names.items()), value.cells
        arithmetic = value.is_jitted, is_users(original.__code__.co_filename)
        return "function", original.__name__, arithmetic, _describe(parts, seen)
    if isinstance(value, types.CodeType):
        return _describe_code(value)
    if isinstance(value, tuple | list):
        fields = getattr(value, "_fields", type(value).__name__)
        return fields, [_describe(element, seen) for element in value]
    return _describe_leaf(value)


@functools.lru_cache(maxsize=1024)
def _describe_code(code: types.CodeType) -> tuple[str, str]:
    counts = code.co_argcount, code.co_kwonlyargcount, code.co_flags
    names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    parts = code.co_code, code.co_exceptiontable, counts, names, _describe(code.co_consts, {})
    return "code", hashlib.sha256(repr(parts).encode()).hexdigest()


def _describe_leaf(value: Any) -> Any:
    if isinstance(value, Width):
        return "width", value.needed, value.bits
    if value is Width:  # reached through `lanes` by any function that reads some `.width`
        return "the class of widths"
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        content = hashlib.sha256(value.tobytes()).digest()
        return type(value).__name__, repr(value.dtype), value.shape, value.strides, content
    if isinstance(value, enum.Enum):
        return _describe_leaf(type(value)), value.name
    is_literal = type(value) in (bool, int, float, complex, str, bytes)
    if is_literal or value is None or value is ... or isinstance(value, np.dtype | slice | Place):
        return repr(value)
    if isinstance(value, type) and issubclass(value, enum.Enum):
        return value.__name__, [(n, _describe_leaf(m.value)) for n, m in value.__members__.items()]
    if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
        defaults = getattr(value, "_field_defaults", {})
        return value.__name__, value._fields, [_describe_leaf(v) for v in defaults.values()]
    if (is_per_target(value) or _is_known_to_numba(value)) and hasattr(value, "__name__"):
        return getattr(value, "__module__", None), value.__name__
    raise _IndescribableError


def with_stand_ins(
    function: Callable[..., Any], stand_ins: Mapping[Any, Any]
) -> Callable[..., Any]:
    """Copy a plain function and all that it calls, with some of those functions replaced.

    `stand_ins` maps each function to its replacement. So one text serves several kinds of data.
    A branch would do, but both sides would be compiled.
    """
    by_code = {old.__code__: new for old, new in stand_ins.items()}
    copies: list[Callable[..., Any]] = capture(Source({function: ()}, {})).rebuild(
        lambda copy: by_code.get(copy.__code__, copy), lambda primitive: primitive
    )
    return copies[0]
