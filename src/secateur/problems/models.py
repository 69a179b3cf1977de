"""A user's model: a function, usually in a file of its own, from an instance to a problem."""

import contextlib
import copy
import functools
import linecache
import os
import re
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from pathlib import Path

from secateur.common.decoding import read_bytes
from secateur.common.errors import InputError
from secateur.common.wording import abridged
from secateur.model.problem import Problem
from secateur.targets.capture import is_users

Model = Callable[[str], Problem]
_MOST_LINES = 6  # of the user's, in one message


def read_with(model: str | Model, instance: str) -> Problem:
    """Call a model, or `path.py:function`, on an instance. The file names a nameless problem."""
    function = load(model) if isinstance(model, str) else model
    if not callable(function):
        raise InputError(f"model must be a function or path.py:function, not {model!r}")
    name = getattr(function, "__name__", "the model")
    with _running(f"{name} cannot read {instance}"):
        problem = function(instance)
    if not isinstance(problem, Problem):
        found = "nothing" if problem is None else f"a {type(problem).__name__}"
        raise InputError(f"{name} must return a Problem, but for {instance} it returned {found}")
    if not problem.name:
        problem = copy.copy(problem)
        object.__setattr__(problem, "name", os.path.basename(instance))
    return problem


def load(model: str) -> Model:
    """Run the file of `path.py:function` as a module, and return that function."""
    file, _, name = model.rpartition(":")
    if not (file and name.isidentifier()):
        raise InputError(f"model must be path.py:function, as in shop.py:read, not {model!r}")
    source = read_bytes(Path(file))
    with _running(f"{file} cannot be loaded"):
        module = _module(Path(file).resolve(), source)
    function: Model | None = getattr(module, name, None)
    if not callable(function):
        own = [
            key
            for key, value in vars(module).items()
            if isinstance(value, types.FunctionType) and value.__module__ == module.__name__
        ]
        others = f"; it has {abridged(own)}" if own else ""
        raise InputError(f"{file}: has no function {name}{others}")
    return function


@functools.lru_cache(maxsize=1)  # a study reads many instances with one model
def _module(path: Path, source: bytes) -> types.ModuleType:
    """Run a file under a name that hides no other module. It may import those beside it."""
    module = types.ModuleType("_model_" + re.sub(r"\W", "_", path.stem))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    linecache.checkcache(str(path))
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


@contextlib.contextmanager
def _running(failure: str) -> Iterator[None]:
    """Run the user's code. It prints to standard error, and its errors show its own lines."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit) and isinstance(error.code, int) and error.code > 128:
            raise  # the command was ended by a signal
        refusal = InputError(f"{failure}: {_described(error)}")
        for file, number, text in _own_lines(error)[-_MOST_LINES:]:
            refusal.add_note(f"  {_shortened(file)}, line {number}: {text.strip()}")
        raise refusal from error


def _described(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, SystemExit):
        return f'it exits with {error.code!r}; put a script under if __name__ == "__main__"'
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return type(error).__name__ + f": {text}" * bool(text)


def _own_lines(error: BaseException) -> list[tuple[str, int | None, str]]:
    """List the lines on the way to an error, without those of secateur and of libraries."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [(frame.filename, frame.lineno, frame.line or "") for frame in frames]
    if isinstance(error, SyntaxError) and error.filename:
        lines.append((error.filename, error.lineno, error.text or ""))
    return [line for line in lines if line[2] and _is_own(line[0])]


def _is_own(file: str) -> bool:
    path = Path(file)
    is_installed = {"site-packages", "dist-packages"} & set(path.parts)
    return is_users(file) and not (is_installed or path.is_relative_to(Path(os.__file__).parent))


def _shortened(file: str) -> Path:
    path = Path(file)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
