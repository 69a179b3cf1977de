"""The settings of each heuristic."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

from secateur.common.arguments import one_of, real_number, whole_number
from secateur.common.errors import InputError
from secateur.model.moves import Neighbourhood, listed


@dataclass(frozen=True, kw_only=True)
class Islands:
    """The settings of an island model, in which walks pass solutions to each other.

    Attributes
    ----------
    topology
        Whose migrant a walk gets: its neighbour's in a `ring`, a `random` one, or the best of all
        others (`complete`).
    every
        Iterations between migrations. By default, a thirtieth of the iteration limit or of the time
        limit, or else a tenth of the patience.
    on
        `interval` sends every time; `improvement` only if the walk's best has improved since.
    send
        The `best` solution, or a `random` member: for all but `Genetic`, the current solution.
    replace
        `if-better` takes a migrant only in place of a member that it beats. `worst` and `random`
        always take it, in place of such a member.
        A problem's own heuristic ignores this and `send`. A colony always sends its best.
    """

    topology: str = "random"
    every: int | None = None
    on: str = "interval"
    send: str = "best"
    replace: str = "if-better"

    def __post_init__(self) -> None:
        one_of("topology", self.topology, ("ring", "random", "complete"))
        one_of("on", self.on, ("interval", "improvement"))
        one_of("send", self.send, ("best", "random"))
        one_of("replace", self.replace, ("if-better", "worst", "random"))
        _whole(self, "every", 1)


@dataclass(frozen=True, kw_only=True)
class Method:
    """The settings that all heuristics have. Those left at None are chosen for the problem.

    Attributes
    ----------
    walks
        The number of independent runs of the method on each device.
    islands
        `Islands`, or their topology. `none` keeps the walks apart.
    """

    name: ClassVar[str]
    walks: int | None = None
    islands: Islands | str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.islands, Islands | None):
            one_of("islands", self.islands, ("none", "ring", "random", "complete"))
        _whole(self, "walks", 1, 1 << 20)
        self._check()

    def _check(self) -> None:
        pass


@dataclass(frozen=True, kw_only=True)
class MoveMethod(Method):
    """The further settings of heuristics that go from solution to solution by moves.

    Attributes
    ----------
    neighbourhood
        A `Neighbourhood`, a name, or a list of them, instead of the problem's. A name that the
        problem has too keeps its delta.
    parallel
        What threads share. `algorithm`: nothing, each has walks of its own. `iteration`: the moves
        of a neighbourhood. `solution`: the terms of a cost from `sum_of`. The walk is the same.
    """

    neighbourhood: Neighbourhood | str | Sequence[Neighbourhood | str] | None = None
    parallel: str | None = None

    def __post_init__(self) -> None:
        if self.neighbourhood is not None and not listed(self.neighbourhood):
            raise InputError("neighbourhood must not be an empty list")
        if self.parallel is not None:
            one_of("parallel", self.parallel, ("algorithm", "iteration", "solution"))
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class HillClimbing(MoveMethod):
    """Hill climbing with restarts; an iteration is one descent from a random solution.

    `improvement` says which improving move is taken: the `first` that is found, or the `best`.
    """

    name = "hill-climbing"
    improvement: str = "first"

    def _check(self) -> None:
        one_of("improvement", self.improvement, ("first", "best"))


@dataclass(frozen=True, kw_only=True)
class Tabu(MoveMethod):
    """Tabu search in the first neighbourhood; an iteration is one move.

    `tenure` is the least and the most iterations for which an item may not return to a position.
    """

    name = "tabu"
    tenure: tuple[int, int] | None = None

    def _check(self) -> None:
        if self.tenure is not None:
            if not isinstance(self.tenure, tuple | list) or len(self.tenure) != 2:
                raise InputError(f"tenure must be a pair (least, most), not {self.tenure!r}")
            least = whole_number("the least tenure", self.tenure[0], 0, 2**60)
            whole_number("the most tenure", self.tenure[1], least, 2**60)


@dataclass(frozen=True, kw_only=True)
class Annealing(MoveMethod):
    """Simulated annealing; an iteration is the trials up to one that is accepted, 256 at most.

    `temperature` is the first one, in the units of the cost. `cooling` is the share that it loses
    at each trial. A frozen walk is heated again, and cools more slowly.
    """

    name = "annealing"
    temperature: float | None = None
    cooling: float | None = None

    def _check(self) -> None:
        _real(self, "temperature", 1e-300, 1e300)
        _real(self, "cooling", 1e-300, 1)


@dataclass(frozen=True, kw_only=True)
class ILS(MoveMethod):
    """Iterated local search; an iteration is a kick of up to `strength` moves and a descent.

    A worse result is accepted by Metropolis's rule, at `acceptance` times the mean loss.
    """

    name = "ils"
    strength: int | None = None
    acceptance: float = 0.15

    def _check(self) -> None:
        _whole(self, "strength", 1, 1 << 20)
        _real(self, "acceptance", 0, 1e300)


@dataclass(frozen=True, kw_only=True)
class VNS(MoveMethod):
    """Variable neighbourhood search; an iteration is a shake and a descent.

    Each failure shakes in the next neighbourhood and with one more move, up to `strength`.
    """

    name = "vns"
    strength: int | None = None

    def _check(self) -> None:
        _whole(self, "strength", 1, 1 << 20)


@dataclass(frozen=True, kw_only=True)
class GRASP(MoveMethod):
    """Greedy randomised adaptive search; an iteration is a construction and a descent.

    Each choice is the best of a random sample. `greed` is the sample's share of all choices; in a
    vector, it is the largest such share.
    """

    name = "grasp"
    greed: float = 0.8

    def _check(self) -> None:
        _real(self, "greed", 0, 1)


@dataclass(frozen=True, kw_only=True)
class IteratedGreedy(MoveMethod):
    """Iterated greedy search; an iteration rebuilds a part of the solution and descends.

    It takes out `removed` items and puts each back at its best place. `acceptance` is as in `ILS`.
    """

    name = "iterated-greedy"
    removed: int | None = None
    acceptance: float = 0.15

    def _check(self) -> None:
        _whole(self, "removed", 1, 1 << 20)
        _real(self, "acceptance", 0, 1e300)


@dataclass(frozen=True, kw_only=True)
class Genetic(MoveMethod):
    """A steady-state genetic algorithm; an iteration is one child.

    `mutation` is the share of children that get random moves. With `local_search`, each descends.
    """

    name = "genetic"
    population: int | None = None
    mutation: float = 0.5
    local_search: bool = True

    def _check(self) -> None:
        _whole(self, "population", 2, 100_000)
        _real(self, "mutation", 0, 1)
        _flag(self, "local_search")


@dataclass(frozen=True, kw_only=True)
class Colony(Method):
    """The settings of ant colonies. A walk is a colony; by default each device has one.

    In an iteration every ant builds a permutation, and then the trails are updated.

    Attributes
    ----------
    ants
        The number of ants in each colony.
    alpha, beta
        An item is chosen in proportion to its trail to the power `alpha`, times its desirability
        to the power `beta`.
    rho
        The share of each trail that evaporates in an iteration.
    candidates
        An ant chooses among this many most desirable items, while one of them is free. 0 means all.
    local_search
        Whether each ant takes its solution to a local optimum.
    """

    ants: int | None = None
    alpha: float = 1
    beta: float = 2
    rho: float | None = None
    candidates: int | None = None
    local_search: bool = True

    def _check(self) -> None:
        _whole(self, "ants", 1, 100_000)
        _real(self, "alpha", 0, 100)
        _real(self, "beta", 0, 100)
        _real(self, "rho", 1e-6, 1)
        _whole(self, "candidates", 0)
        _flag(self, "local_search")


@dataclass(frozen=True, kw_only=True)
class AntSystem(Colony):
    """Ant System (Dorigo, 1992): every ant lays a trail, in inverse proportion to its cost.

    By default there is an ant for each item.
    """

    name = "ant-system"
    rho: float = 0.5
    candidates: int = 0
    local_search: bool = False


@dataclass(frozen=True, kw_only=True)
class MMAS(Colony):
    """MAX-MIN Ant System (Stützle and Hoos, 2000): one good ant lays a trail, within limits.

    By default there are 20 candidates, if a `distance` or a `desirability` singles them out. With
    local search, `rho` is 0.4 and there are 25 ants on CPU threads and 1,024 on a GPU. Without it,
    `rho` is 0.02 and there is an ant for each item.
    """

    name = "mmas"


_MOVING = HillClimbing, Tabu, Annealing, ILS, VNS, GRASP, IteratedGreedy, Genetic
HEURISTICS: dict[str, type[Method]] = {kind.name: kind for kind in (*_MOVING, AntSystem, MMAS)}
_SPREADING = ("walks", "islands", "parallel")


def spread_like(method: Method, other: Method) -> Method:
    """Return `method` with the `walks`, `islands` and `parallel` that `other` gives."""
    given = {name: getattr(other, name, None) for name in _SPREADING}
    return replace(method, **{name: value for name, value in given.items() if value is not None})


def has_usual_settings(method: Method) -> bool:
    """Return whether all settings but `walks`, `islands` and `parallel` have their defaults."""
    own = (each for each in fields(method) if each.name not in _SPREADING)
    return all(getattr(method, each.name) == each.default for each in own)


def _whole(settings: Any, name: str, least: int, most: int = 2**60) -> None:
    if (value := getattr(settings, name)) is not None or getattr(type(settings), name) is not None:
        object.__setattr__(settings, name, whole_number(name, value, least, most))


def _flag(settings: Any, name: str) -> None:
    if not isinstance(value := getattr(settings, name), bool):
        raise InputError(f"{name} must be True or False, not {value!r}")


def _real(settings: Any, name: str, least: float, most: float) -> None:
    value, is_optional = getattr(settings, name), getattr(type(settings), name) is None
    if not (value is None and is_optional) and not least <= real_number(name, value) <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
