"""A problem and a method as walkers see them."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from secateur.common.arguments import one_of
from secateur.heuristics.colony.settings import ColonySettings
from secateur.heuristics.kernels import layout, move_evaluation, rounds
from secateur.heuristics.kernels.numbering import loose_range, numbered
from secateur.heuristics.methods import annealing, descent, genetic, iterated, own, tabu
from secateur.heuristics.methods.base import MethodKernels
from secateur.model import adapters, methods, moves, spaces
from secateur.model.moves import Neighbourhood
from secateur.model.problem import Heuristic, Problem, neighbourhoods_of
from secateur.model.scale import Scale
from secateur.targets import records
from secateur.targets.device import Source

Seed = tuple[int, ...]

_BUILDERS: dict[str, Callable[..., MethodKernels]] = {
    "hill-climbing": iterated.hill_climbing,
    "tabu": tabu.method_kernels,
    "annealing": annealing.method_kernels,
    "ils": iterated.ils,
    "vns": iterated.vns,
    "grasp": iterated.grasp,
    "iterated-greedy": iterated.iterated_greedy,
    "genetic": genetic.method_kernels,
}


@dataclass(frozen=True, eq=False)
class HeuristicTask:
    """The problem and the method from which every runner of a heuristic search is built."""

    problem: Problem
    scale: Scale
    method: methods.Method
    own: Heuristic | None = None
    """The problem's own heuristic, if that runs in the method's place."""

    @classmethod
    def of(
        cls, problem: Problem, scale: Scale, method: methods.Method | None = None
    ) -> "HeuristicTask":
        """Build the task for a method, or without one for the problem's preferred heuristic."""
        best = problem.heuristic or methods.Annealing()
        if isinstance(best, Heuristic):
            stands_in = method is None or (
                method.name == best.replaces
                and methods.has_usual_settings(method)
                and cls(problem, scale, method).parallel in (None, "algorithm")
            )
            return cls(problem, scale, method or methods.MoveMethod(), best if stands_in else None)
        if not isinstance(best, methods.Method):
            best = methods.HEURISTICS[one_of("heuristic", best, methods.HEURISTICS)]()
        if method is None or (method.name == best.name and methods.has_usual_settings(method)):
            method = methods.spread_like(best, method or best)
        return cls(problem, scale, method)

    @functools.cached_property
    def colony(self) -> ColonySettings | None:
        """The settings of an ant colony, if the method is one. An unsuitable problem is refused."""
        if self.own is None and isinstance(self.method, methods.Colony):
            return ColonySettings(self.problem, self.method)
        return None

    @property
    def parallel(self) -> str | None:
        """What the method wants threads to share."""
        return self.method.parallel if isinstance(self.method, methods.MoveMethod) else None

    @functools.cached_property
    def method_kernels(self) -> MethodKernels:
        if self.own is not None:
            return own.method_kernels(self.own, self.problem.space)
        if self.colony is not None:  # its ants only borrow the walkers' descent
            limit, descends = self.colony.patience, self.colony.descends
            return MethodKernels(decide=descent.go_on, memory={}, patience=limit, scans=descends)
        return _BUILDERS[self.method.name](self.method, self.problem.space)

    @functools.cached_property
    def packed(self) -> np.ndarray:
        """The problem's data, packed into one record."""
        return records.pack(self.problem.data)

    @functools.cached_property
    def searched(self) -> list[move_evaluation.Entry]:
        """The neighbourhoods that the method searches."""
        chosen = neighbourhoods_of(self.problem)
        if self.colony is not None and not self.colony.descends:
            chosen = []
        elif isinstance(self.method, methods.MoveMethod) and self.method.neighbourhood is not None:
            chosen = [self._known(each) for each in moves.listed(self.method.neighbourhood)]
        chosen = chosen[:1] if isinstance(self.method, methods.Tabu) else chosen
        return [(each, numbered(each, self.problem.space)) for each in chosen]

    @property
    def has_deltas(self) -> bool:
        """Whether the first neighbourhood is spared the full cost."""
        return self.method_kernels.scans and self.searched[0][0].delta is not None

    @property
    def most_moves(self) -> int:
        """The size of the largest neighbourhood that the method searches."""
        return max(each.size for _, each in self.searched)

    @property
    def summary_parts(self) -> int:
        """The number of parts of the summary that threads may share."""
        return (self.problem.summary.parts if self.problem.summary else None) or 1

    @property
    def suits_gpu(self) -> bool:
        """Whether a GPU can run the task. Only a problem's own heuristic may prevent that."""
        return self.own is None or bool(self.own.on_gpu)

    @property
    def cpu_chunk(self) -> int:
        """The moves that a CPU thread tries in a round. A stop waits for them."""
        return 4096 if self.has_deltas else 32

    def for_gpu(self) -> "HeuristicTask":
        """Return the task with the problem's lighter heuristic for GPUs, if it has one."""
        other = self.own and self.own.on_gpu
        return replace(self, own=other) if isinstance(other, Heuristic) else self

    def memory_type(self) -> layout.WalkerMemory:
        """Return the dtypes of the walkers' arrays."""
        problem, terms, unused = self.problem, moves.terms_of(self.problem.cost), (1, np.int64)
        summary = problem.summary.state if problem.summary and self.method_kernels.scans else unused
        sums = terms.parts if terms else 1, np.float64 if self.scale.real else np.int64
        memory, scratch = self.method_kernels.memory, problem.scratch or unused
        return layout.memory_type(problem.space.size, memory, summary, scratch, sums)

    def source(self, kernels: Mapping[Any, Any], on_cpu: bool, in_terms: bool = False) -> Source:
        """Return `kernels` and `migrate` to compile. "data" and "arrays" stand for those types."""
        named = {"data": self.packed.dtype, "arrays": self.memory_type()}
        typed = {
            kernel: tuple(named[kind] if isinstance(kind, str) else kind for kind in parameters)
            for kernel, parameters in {**kernels, rounds.migrate: ("arrays",)}.items()
        }
        return Source(typed, self.hooks(on_cpu, in_terms))

    def _known(self, neighbourhood: Neighbourhood) -> Neighbourhood:
        """Resolve a bare name to the problem's neighbourhood of that name, if it has one."""
        same = (each for each in neighbourhoods_of(self.problem) if each.name == neighbourhood.name)
        is_bare = neighbourhood.delta is None and neighbourhood.move is None
        return next(same, neighbourhood) if is_bare else neighbourhood

    def hooks(self, on_cpu: bool, in_terms: bool = False) -> dict[str, Any]:
        """Return the functions and constants that kernels know as `hooks`."""
        problem, space, kernels = self.problem, self.problem.space, self.method_kernels
        fields = "decide", "allows", "emigrate", "immigrate", "scans"
        common = self.scale.functions() | {name: getattr(kernels, name) for name in fields}
        common = {**common, "on_cpu": on_cpu, "in_terms": in_terms}
        if not kernels.scans:
            return {**common, **move_evaluation.STAND_INS, "parts": 1}

        # Building takes one item or position at a time. So do kicks in a vector, or they might
        # keep a parity, unless the problem's own moves may be keeping a constraint.
        entries, distinct = list(self.searched), spaces.is_distinct(space)
        single = "insertion" if distinct else moves.usual_names(space)[0]
        builds = isinstance(self.method, methods.GRASP | methods.IteratedGreedy)
        kicks_singly = not distinct and entries[0][0].move is None
        names = [each.name for each, _ in entries]
        if single not in names and (builds or kicks_singly):
            known = self._known(Neighbourhood(single))
            entries.append((known if builds else Neighbourhood(single), numbered(known, space)))
        building = names.index(single) if single in names else len(entries) - 1
        low, loose = loose_range(space)
        return {
            **common,
            **move_evaluation.functions(problem, entries, in_terms),
            "cost": adapters.cost_of(problem),
            "part": adapters.part_of(problem),
            "parts": self.summary_parts,
            "sizes": tuple(each.size for _, each in entries),
            "drifts": self.scale.real and any(each.delta for each, _ in entries),
            "searched": len(self.searched),
            "building": building,
            "kicking": building if kicks_singly else 0,
            "sign": -1 if problem.maximize else 1,
            "distinct": distinct,
            "items": spaces.item_count(space),
            "choices": np.array((1,) if distinct else space.sizes, np.int16),
            "low": low,
            "loose": loose,
        }
