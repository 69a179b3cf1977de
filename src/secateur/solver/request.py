"""A request to solve: its arguments, checked, and what kind of search they ask for."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

from secateur.common.arguments import one_of, real_number, size_in_bytes, whole_number
from secateur.common.errors import InputError
from secateur.exact.packed_work import PackedWork
from secateur.exact.settings import Beam, Exact, check_use
from secateur.exact.work import Work
from secateur.heuristics.schedule import POLICIES, RESTART
from secateur.model import spaces
from secateur.model.methods import HEURISTICS, Annealing, Method
from secateur.model.moves import Neighbourhood
from secateur.model.problem import Problem
from secateur.model.states import StateProblem
from secateur.results.fields import Incumbent
from secateur.runtime.energy.estimate import Watts, checked_watts

METHODS = ("auto", "exact", "enumerate", "bound", "beam", *HEURISTICS)
MAX_KEPT_ITEMS = 10**7  # solutions listed, times their size
_REAL = {  # arguments, and the least of each
    "time_limit": 0,
    "cutoff": None,
    "target": None,
    "energy_limit": 1e-3,
    "checkpoint_interval": 1e-3,
}


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `solve`, checked and made plain."""

    problem: Problem
    method: str | Exact | Beam | Method = "auto"
    device: str = "auto"
    threads: int | None = None
    time_limit: float | None = None
    iterations: int | None = None
    stagnation: int | None = None
    target: float | None = None
    seed: int = 0
    cutoff: float | None = None
    all: bool = False
    keep: int = 0
    initial: Sequence[int] | None = None
    callback: Callable[[Incumbent], object] | None = None
    policy: str | None = None
    energy_limit: float | None = None
    watts: Watts | None = None
    memory: int | None = None
    checkpoint: str | os.PathLike[str] | None = None
    checkpoint_interval: float | None = None
    cluster: Any = None

    def __post_init__(self) -> None:
        checked_problem(self.problem)
        if isinstance(self.method, type) and issubclass(self.method, Exact | Beam | Method):
            raise InputError(f"method must be {self.method.__name__}(), with its parentheses")
        if not isinstance(self.method, Exact | Beam | Method):
            one_of("method", self.method, METHODS)
        most = MAX_KEPT_ITEMS // self.problem.space.size
        plain: dict[str, Any] = {  # NumPy's numbers would not do in JSON, nor as a seed
            "seed": whole_number("seed", self.seed, 0),
            "keep": whole_number("keep", self.keep, 0, most),
        }
        for name, least in _REAL.items():
            if getattr(self, name) is not None:
                plain[name] = real_number(name, getattr(self, name), least)
        if self.watts is not None:
            plain["watts"] = checked_watts(self.watts)
        if self.memory is not None:
            plain["memory"] = size_in_bytes("memory", self.memory)
        for name in ("iterations", "stagnation"):
            if getattr(self, name) is not None:
                plain[name] = whole_number(name, getattr(self, name), 1, 2**60)
                if self.wants_proof:
                    raise InputError(f"{name} is for heuristics; an exact search has a time limit")
        vars(self).update(plain)
        if self.callback is not None and not callable(self.callback):
            raise InputError(f"callback must be a function, not {self.callback!r}")
        if self.method == "bound" and not self.has_bound:
            raise InputError("the method bound needs a problem that has a bound; use auto")
        if self.method == "bound" and self.cluster is not None:
            raise InputError("the method bound runs on one machine; on a cluster, use exact")
        if self.beam and not isinstance(self.problem, StateProblem):
            raise InputError("the method beam needs a StateProblem; use auto, exact or a heuristic")
        if self.beam and self.beam.width and self.cluster is not None:
            raise InputError("a beam of a given width runs on one machine; leave out the width")
        if self.policy is not None:
            one_of("policy", self.policy, POLICIES)
            if self.wants_proof or self.counts:
                raise InputError("policy is for heuristics; an exact search shares out its work")
            if self.policy == RESTART and self.iterations is None and self.time_limit is None:
                raise InputError(f"{RESTART} needs iterations or a time limit, for a run's length")
        check_use(self.exact, self.checkpoint is not None, self.cluster is not None)
        if self.checkpoint is None and self.checkpoint_interval is not None:
            raise InputError("checkpoint_interval needs a checkpoint")
        is_path = isinstance(self.checkpoint, str | os.PathLike) and os.fspath(self.checkpoint)
        if self.checkpoint is not None and not (isinstance(is_path, str) and is_path):
            raise InputError(f"checkpoint must be the name of a file, not {self.checkpoint!r}")

    @property
    def method_name(self) -> str:
        if isinstance(self.method, str):
            return self.method
        if isinstance(self.method, Method):
            return self.method.name
        return "beam" if self.beam else "exact"

    @property
    def settings(self) -> dict[str, Any]:
        """The method's settings that differ from their defaults."""
        return {} if isinstance(self.method, str) else _changed(self.method)

    @property
    def wants_proof(self) -> bool:
        return self.method_name in ("exact", "enumerate", "bound", "beam")

    @property
    def has_bound(self) -> bool:
        return self.problem._has_pruning

    @property
    def counts(self) -> bool:
        """Whether optima are to be counted."""
        return bool(self.all or self.keep or self.problem.counted)

    @property
    def exact(self) -> Exact:
        return self.method if isinstance(self.method, Exact) else Exact()

    @property
    def beam(self) -> Beam | None:
        """The settings of a search by layers, if one was asked for."""
        if isinstance(self.method, Beam):
            return self.method
        return Beam() if self.method == "beam" else None

    @property
    def is_whole(self) -> bool:
        """Whether no interval leaves solutions out."""
        interval = self.exact.interval
        return interval is None or interval == (0, spaces.solution_count(self.problem.space))

    def work(self) -> PackedWork:
        """Return the work that an exact search starts with: the whole space, or the interval."""
        space, interval = self.problem.space, self.exact.interval
        leaves = spaces.solution_count(space)
        start, stop = interval or (0, leaves)
        if stop > leaves:
            shown = f", {leaves}" if leaves < 10**70 else ""
            raise InputError(f"the interval must stop at or before the number of solutions{shown}")
        if interval and self.initial is not None:
            message = "an interval cannot be searched from an initial solution; use a cutoff"
            raise InputError(message)
        if self.counts and not self.is_whole:
            raise InputError("optimal solutions cannot be counted in an interval")
        return PackedWork.of(Work.interval(space, start, stop))

    @property
    def heuristic(self) -> Method | None:
        """The heuristic method that was asked for by name or with settings, if any."""
        named = HEURISTICS.get(self.method) if isinstance(self.method, str) else None
        if isinstance(self.method, Annealing) and self.method.temperature:
            temperature = self.method.temperature * 10**self.problem.decimals
            return replace(self.method, temperature=temperature)
        return named() if named else self.method if isinstance(self.method, Method) else None


def checked_problem(problem: Problem) -> Problem:
    if not isinstance(problem, Problem):
        kind = type(problem).__name__
        raise InputError(f"problem must be a Problem, not a {kind}; see read and flowshop")
    return problem


def _changed(settings: Any) -> Any:
    """Convert settings to what JSON can hold, leaving out those that have their defaults."""
    if isinstance(settings, Neighbourhood | Problem):
        return settings.name
    if isinstance(settings, list | tuple):
        return list(map(_changed, settings))
    if is_dataclass(settings):
        values = {f.name: (getattr(settings, f.name), f.default) for f in fields(settings)}
        return {name: _changed(value) for name, (value, usual) in values.items() if value != usual}
    if isinstance(settings, int) and settings >= 2**64:  # an end of an interval
        return hex(settings)
    return settings if isinstance(settings, str | int | None) else float(settings)
