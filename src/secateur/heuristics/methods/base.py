"""The interface between a method of local search and the walkers that run it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from secateur.heuristics.kernels import parts


@dataclass(frozen=True, kw_only=True)
class MethodKernels:
    """A method's functions, which take a walker `w` and its `memory`, and what they need."""

    decide: Callable[..., object]
    """`decide(data, w, memory)` acts on the result of the last request, and may make the next."""
    memory: Mapping[str, Any]
    """The fields of the `memory` record."""
    patience: int
    """The iterations without improvement that end a run without a limit."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Initial values of the memory's fields, otherwise 0. So a new setting needs no new code."""
    allows: Callable[..., bool] = parts.allow_all
    """Whether a move that is good enough may be chosen."""
    emigrate: Callable[..., None] = parts.emigrate
    immigrate: Callable[..., None] = parts.immigrate
    scans: bool = True
    """False if it requests no moves, so that it needs no neighbourhood and a team is no use."""
    scans_all: bool = False
    """Whether its requests cover a whole neighbourhood, so that a large team pays."""
