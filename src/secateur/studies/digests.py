"""Digests of all that decides a run, by which a study notices a changed instance or method.

A checkpoint may go on under another bound or heuristic, so its identity leaves those out. A study
measures them, so here every function counts, and so do the options of a built-in problem.
"""

import dataclasses
import types
from typing import Any

from secateur.checkpoint.fingerprint import digest
from secateur.checkpoint.identity import instance_id
from secateur.model.problem import Problem
from secateur.targets.capture import is_users

_FOR_PEOPLE = {"name", "report", "left_out", "guesses", "_original"}


def digest_of(value: Any) -> str:
    """Hash a problem or a method. Comments in the user's functions, and names, do not count."""
    given = instance_id(value) if isinstance(value, Problem) and value._original else None
    return digest((given, _opened(value, ())), opens_fileless=True)[:16]


def _opened(value: Any, within: tuple[int, ...]) -> Any:
    """Lay bare secateur's own objects and closures, which `digest` knows only by their names."""
    if id(value) in within:
        return None
    within = (*within, id(value))
    if isinstance(value, list | tuple):
        return tuple(_opened(each, within) for each in value)
    if isinstance(value, types.FunctionType) and not is_users(value.__code__.co_filename):
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__qualname__, _opened(held, within)
    if dataclasses.is_dataclass(value) and type(value).__module__.startswith("secateur."):
        names = [each.name for each in dataclasses.fields(value) if each.name not in _FOR_PEOPLE]
        return type(value).__name__, _opened([getattr(value, name) for name in names], within)
    return value
