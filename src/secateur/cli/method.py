"""--method and its settings, for every command that takes one."""

from dataclasses import dataclass, fields
from typing import Annotated, Any

import typer

from secateur.cli.numbers import pair
from secateur.cli.options import option
from secateur.common.errors import InputError

_OF_EXACT = "interval", "scheme", "stealing", "trigger", "explorers", "depth", "batch"
_PAIRS = {"interval": "0:5040", "batch": "25:50000"}  # with an example of each


@dataclass(frozen=True)
class MethodOptions:
    """The settings of `Exact`, of `Beam` and of the heuristics, by the same names."""

    method: Annotated[
        str,
        option(
            "NAME",
            "auto (60 s unless a proof is in sight), exact, enumerate, bound, beam, "
            "hill-climbing, tabu, annealing, ils, vns, grasp, iterated-greedy, genetic, "
            "ant-system or mmas.",
        ),
    ] = "auto"
    width: Annotated[int | None, option("N", "Stop beam after a pass of so many states.")] = None
    neighbourhood: Annotated[
        str | None, option("NAMES", "A heuristic's moves, such as swap,insertion or 2-flip.")
    ] = None
    walks: Annotated[int | None, option("N", "Runs of a heuristic on each device.")] = None
    parallel: Annotated[
        str | None, option("LEVEL", "Threads share: algorithm (nothing) or iteration (moves).")
    ] = None
    islands: Annotated[
        str | None, option("TOPOLOGY", "Walks pass solutions on: ring, random, complete or none.")
    ] = None
    ants: Annotated[int | None, option("N", "Of a colony.")] = None
    alpha: Annotated[float | None, option("X", "Ants: the weight of trails.")] = None
    beta: Annotated[float | None, option("X", "Ants: the weight of desirability.")] = None
    rho: Annotated[float | None, option("X", "Ants: the share that evaporates.")] = None
    candidates: Annotated[
        int | None, option("N", "Ants: the near cities that they choose from; 0 for all.")
    ] = None
    local_search: Annotated[
        bool | None,
        typer.Option("--local-search/--no-local-search", help="For ants and for genetic."),
    ] = None
    interval: Annotated[
        str | None, option("A:B", "Search exactly, and only permutations A to B - 1.")
    ] = None
    scheme: Annotated[
        str | None,
        option(
            "NAME", "Search exactly: ivm, two-level, active-set, multi-pool, offload, portfolio."
        ),
    ] = None
    stealing: Annotated[
        str | None,
        option(
            "NAMES",
            "Threads: random, ring, largest, honest. GPUs: global, ring, hypercube. "
            "Or none: deal the work out once.",
        ),
    ] = None
    trigger: Annotated[
        float | None,
        option("SHARE", "Of a GPU's explorers or active-set's threads, idle before they get work."),
    ] = None
    explorers: Annotated[
        int | None, option("N", "Of an exact search: on a GPU, or a scheme's batch.")
    ] = None
    depth: Annotated[int | None, option("N", "Of the roots of active-set.")] = None
    batch: Annotated[
        str | None, option("m:M", "The fewest and most nodes that multi-pool sends at a time.")
    ] = None

    def chosen(self) -> Any:
        """Return the method's name or, if settings were given, a method object that has them."""
        from secateur.exact.settings import Beam, Exact
        from secateur.model.methods import HEURISTICS

        given = {key: value for key, value in vars(self).items() if value is not None}
        name = given.pop("method")
        given |= {key: pair(key, given[key], _PAIRS[key]) for key in _PAIRS if key in given}
        if self.neighbourhood is not None:
            given["neighbourhood"] = [each.strip() for each in self.neighbourhood.split(",")]
        exact = {key: given.pop(key) for key in _OF_EXACT if key in given}
        kinds: dict[str, Any] = {"beam": Beam, **HEURISTICS}
        for key in given:
            takers = [n for n, kind in kinds.items() if key in {f.name for f in fields(kind)}]
            if name not in takers:
                flag, others = f"--{key.replace('_', '-')}", ", ".join(takers)
                raise InputError(f"{flag} is not for the method {name}, but for {others}")
        if exact and name not in ("auto", "exact"):
            raise InputError(f"--{next(iter(exact))} is not for the method {name}, but for exact")
        if exact:
            return Exact(**exact)
        return kinds[name](**given) if given else name
