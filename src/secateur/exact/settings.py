"""The settings of an exact search."""

from collections.abc import Sequence
from dataclasses import dataclass

from secateur.common.arguments import one_of, real_number, whole_number
from secateur.common.errors import InputError
from secateur.model.problem import Problem

ON_THREADS = "random", "ring", "largest", "honest"  # the first of each is the default
ON_GPUS = "global", "ring", "hypercube"
NO_STEALING = "none"
_DEALING = "auto", "ivm", "multi-pool"  # the schemes that can do without stealing
_EXPLORING = "sort_children", "explorers", "stealing", "trigger"
_SETTINGS = {  # that each scheme takes, besides an interval
    "auto": _EXPLORING,
    "ivm": _EXPLORING,
    "two-level": _EXPLORING,
    "active-set": ("sort_children", "explorers", "depth", "trigger"),
    "multi-pool": ("sort_children", "stealing", "batch"),
    "offload": ("sort_children", "explorers", "stealing"),
    "portfolio": ("rivals",),
}
_POLICIES = {"two-level": ON_GPUS, "offload": ON_GPUS, "multi-pool": ON_THREADS}
_ON_CLUSTERS = "auto", "ivm", "two-level"
_MOST = 1 << 24  # explorers, or nodes in a batch
_MOST_RIVALS = 16


@dataclass(frozen=True, kw_only=True)
class Exact:
    """Branch-and-bound, which searches until it has proved the optimum.

    ``solve(problem, "exact")`` is ``solve(problem, Exact())``. Without a cutoff, the problem's
    heuristic gives the first incumbent and runs beside the proof.

    Attributes
    ----------
    interval
        ``(start, stop)``: search only the permutations with these numbers, ``stop`` excluded,
        counting from 0 in lexicographic order. No heuristic runs. Unless the interval holds them
        all, the result is at best ``feasible`` and has no bound, as the others were never looked
        at.
    sort_children
        Whether to take children best bound first below the top few rows. By default that is done
        while the incumbent seems able to improve.
    explorers
        The explorers on each GPU. By default, as many as it runs at once and has the memory for.
        For ``active-set``, the roots in a batch. For ``offload``, and ``two-level`` on a CPU, those
        of each host thread.
    scheme
        How the search runs in parallel: ``ivm``, ``two-level``, ``active-set``, ``multi-pool``,
        ``offload`` or ``portfolio``. ``auto`` leaves the choice to secateur, and today is ``ivm``.
    stealing
        Whom an idle explorer takes work from. Between CPU threads: ``random``, ``ring``,
        ``largest`` or ``honest``. Within a GPU: ``global``, ``ring`` or ``hypercube``. One of each
        is ``honest,hypercube``. With ``none``, the work is dealt out once among the pools of
        ``multi-pool`` or the CPU threads of ``ivm``, and never moves again.
    trigger
        The share of a GPU's explorers, from 0 to 1, that are idle when all stop to share out their
        work. By default it tunes itself. ``active-set`` has none by default; with one, it refills
        the idle threads of a GPU or a CPU with nodes of the others.
    depth
        The depth of the roots of ``active-set``. By default, the first that has a whole batch, or
        on a GPU with a trigger, about a thousand nodes.
    batch
        ``(m, M)``: the fewest and the most nodes that ``multi-pool`` sends to a GPU at a time. By
        default 25 and 50,000.
    rivals
        The 2 to 16 searches of a ``portfolio``. Each is an ``Exact``, or the same problem with
        another bound or branching. By default one sorts all children and one only the top rows.
    """

    interval: tuple[int, int] | None = None
    sort_children: bool | None = None
    explorers: int | None = None
    scheme: str = "auto"
    stealing: str | None = None
    trigger: float | None = None
    depth: int | None = None
    batch: tuple[int, int] | None = None
    rivals: "Sequence[Exact | Problem] | None" = None

    def __post_init__(self) -> None:
        one_of("scheme", self.scheme, _SETTINGS)
        for name in (*_EXPLORING, "depth", "batch", "rivals"):
            if getattr(self, name) is not None and name not in _SETTINGS[self.scheme]:
                takers = ", ".join(s for s, own in _SETTINGS.items() if name in own and s != "auto")
                raise InputError(f"{name} is not for the scheme {self.scheme}, but for {takers}")
        plain = vars(self)
        if self.interval is not None:
            start, stop = _pair("interval", "(start, stop)", self.interval)
            start = whole_number("the start of the interval", start, 0)
            plain["interval"] = start, whole_number("the stop of the interval", stop, start + 1)
        if not (self.sort_children is None or isinstance(self.sort_children, bool)):
            raise InputError(
                f"sort_children must be True, False or None, not {self.sort_children!r}"
            )
        for name in ("explorers", "depth"):
            if plain[name] is not None:
                plain[name] = whole_number(name, plain[name], 1, _MOST)
        if self.trigger is not None:
            plain["trigger"] = real_number("trigger", self.trigger, 0)
            if plain["trigger"] > 1:
                raise InputError(f"trigger must be a share from 0 to 1, not {self.trigger!r}")
        if self.batch is not None:
            least, most = _pair("batch", "(m, M)", self.batch)
            least = whole_number("the m of the batch", least, 1, _MOST)
            plain["batch"] = least, whole_number("the M of the batch", most, least, _MOST)
        _check_stealing(self)
        if self.rivals is not None:
            plain["rivals"] = _checked_rivals(self.rivals)


@dataclass(frozen=True, kw_only=True)
class Beam:
    """Search by layers, for a `StateProblem`: beam search in ever wider passes, up to a proof.

    ``solve(problem, "beam")`` is ``solve(problem, Beam())``.

    Attributes
    ----------
    width
        Stop after a pass that keeps about so many states of each layer, or as many as the memory
        holds, with its solution and its bound. By default the search runs to the proof.
    """

    width: int | None = None

    def __post_init__(self) -> None:
        if self.width is not None:
            vars(self)["width"] = whole_number("width", self.width, 1, 2**60)


def policies(exact: Exact) -> list[str]:
    """List the work-stealing policies that `stealing` names."""
    return [] if exact.stealing is None else [name.strip() for name in exact.stealing.split(",")]


def is_dealt(exact: Exact) -> bool:
    """Whether the work is dealt out once, and then nothing is stolen."""
    return NO_STEALING in policies(exact)


def policy(exact: Exact, among: Sequence[str]) -> str:
    """Pick the policy for threads or for GPUs. `ring`, which suits both, gives way to another."""
    named = [name for name in policies(exact) if name in among]
    return max(named, key=lambda name: name != "ring", default=among[0])


def check_use(exact: Exact, has_checkpoint: bool, has_cluster: bool) -> None:
    """Refuse what the scheme cannot do."""
    if has_checkpoint and exact.scheme == "portfolio":
        raise InputError("the scheme portfolio cannot keep a checkpoint; every other one can")
    if has_cluster and exact.scheme not in _ON_CLUSTERS:
        raise InputError(f"the scheme {exact.scheme} cannot join a cluster; ivm and two-level can")
    if has_cluster and is_dealt(exact):
        raise InputError("the stealing none is for one machine, as a cluster always moves work")


def _pair(name: str, form: str, value: object) -> Sequence[int]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise InputError(f"{name} must be a pair {form}, not {value!r}")
    return value


def _check_stealing(exact: Exact) -> None:
    known: tuple[str, ...] = _POLICIES.get(exact.scheme) or (*dict.fromkeys(ON_THREADS + ON_GPUS),)
    known += (NO_STEALING,) * (exact.scheme in _DEALING)
    name = f"the stealing of {exact.scheme}" if exact.scheme in _POLICIES else "stealing"
    if not isinstance(exact.stealing, str | None):
        one_of(name, exact.stealing, known)
    named = [one_of(name, each, known) for each in policies(exact)]
    if NO_STEALING in named and len(named) > 1:
        raise InputError(f"the stealing none goes with no other policy, as in {exact.stealing!r}")
    if named and sorted(named) not in _combinations(known):
        raise InputError(
            f"stealing takes one policy for threads and one for GPUs, not {exact.stealing!r}"
        )


def _combinations(known: Sequence[str]) -> list[list[str]]:
    has_both = {*ON_THREADS, *ON_GPUS} <= set(known)
    pairs = [sorted((one, other)) for one in ON_THREADS for other in ON_GPUS if has_both]
    return [[name] for name in known] + pairs


def _checked_rivals(rivals: object) -> "tuple[Exact | Problem, ...]":
    if not isinstance(rivals, tuple | list) or not 2 <= len(rivals) <= _MOST_RIVALS:
        raise InputError(f"rivals must be a list of 2 to {_MOST_RIVALS} searches")
    for number, rival in enumerate(rivals, 1):
        if not isinstance(rival, Exact | Problem):
            raise InputError(f"rival {number} must be an Exact or a Problem, not {rival!r}")
        if isinstance(rival, Exact) and (rival.interval or rival.scheme == "portfolio"):
            raise InputError(f"rival {number} can have no interval and no portfolio of its own")
        if isinstance(rival, Exact) and is_dealt(rival):
            raise InputError(f"rival {number} cannot have the stealing none")
    return tuple(rivals)
