"""A method as the walkers run it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from secateur.heuristics.kernels import parts


@dataclass(frozen=True, kw_only=True)
class MethodKernels:
    """The functions take a walker `w` and the method's `memory`."""

    decide: Callable[..., object]
    """`decide(data, w, memory)` acts on the last answer, and may ask the next question."""
    memory: Mapping[str, Any]
    """The fields of that record."""
    patience: int
    """The iterations in vain that end a run without a limit."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """First values of those fields, which are otherwise 0. So a new setting needs no new code."""
    allows: Callable[..., bool] = parts.allow_all
    """Whether a move that is good enough may be the answer."""
    emigrate: Callable[..., None] = parts.emigrate
    immigrate: Callable[..., None] = parts.immigrate
    asks: bool = True
    """False if it never asks, so that it needs no neighbourhood and a team is no use."""
    scans_all: bool = False
    """Whether its questions take a whole neighbourhood, so that a large team pays."""
