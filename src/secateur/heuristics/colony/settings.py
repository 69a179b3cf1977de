"""A colony's settings for one problem, with all that was left open chosen."""

import math
from dataclasses import dataclass, replace

from secateur.common.errors import InputError
from secateur.common.wording import counted
from secateur.model import spaces
from secateur.model.methods import MMAS, Colony
from secateur.model.problem import Problem

MOST_ITEMS = 30_000  # two of them and a move's kind share 34 bits
NEAR = 32  # items of a row that are tried first, where an ant may choose among all
FAINTEST = 1e-17  # of trails and desirabilities, so that their product is a normal float32
_CANDIDATES = 20
_ANTS_ON_THREADS, _ANTS_ON_GPU = 25, 1024
_REPEAT = 0.05  # how likely an ant of a converged colony is to build its best solution again


@dataclass(frozen=True)
class ColonySettings:
    """A colony's settings. Trails lie in rows: one an item in a tour, and else one a position."""

    problem: Problem
    method: Colony

    def __post_init__(self) -> None:
        space, name = self.problem.space, self.method.name
        if not spaces.is_distinct(space):
            kind = type(space).__name__
            raise InputError(f"{name} is for a Permutation or a Tour, not for {kind}; try tabu")
        if space.size > MOST_ITEMS:
            raise InputError(
                f"{name} takes up to {MOST_ITEMS:,} items, not {space.size:,}; use ils"
            )
        if not self.has_preferences and 0 < (self.method.candidates or 0) < space.size:
            raise InputError(
                "candidates are chosen by a problem's distance or desirability, and this one has "
                "neither; leave them out"
            )

    @property
    def size(self) -> int:
        return self.problem.space.size

    @property
    def has_preferences(self) -> bool:
        """Whether the problem says which choices are good."""
        return (self.problem.distance or self.problem.desirability) is not None

    @property
    def is_elitist(self) -> bool:
        """Whether only one ant lays a trail."""
        return isinstance(self.method, MMAS)

    @property
    def exchanges(self) -> bool:
        """Whether local search exchanges arcs."""
        return self.method.local_search and self.problem.distance is not None

    @property
    def descends(self) -> bool:
        """Whether local search takes the problem's neighbourhoods."""
        return self.method.local_search and self.problem.distance is None

    @property
    def candidates(self) -> int:
        """The number of items that an ant chooses among."""
        given = self.method.candidates
        wanted = _CANDIDATES * self.has_preferences if given is None else given
        return self.size if wanted == 0 or wanted >= self.size - 1 else wanted

    @property
    def near(self) -> int:
        """The number of items in a row's list."""
        return min(self.size, NEAR) if self.candidates == self.size else self.candidates

    @property
    def has_far(self) -> bool:
        """Whether there are trails to the items beyond that list too."""
        return self.near < self.candidates

    @property
    def rho(self) -> float:
        """The share of a trail that evaporates."""
        return self.method.rho or (0.4 if self.method.local_search else 0.02)

    @property
    def floor(self) -> float:
        """The weakest trail, where the strongest is 1. These are Stützle and Hoos's limits."""
        if not self.is_elitist:
            return FAINTEST
        if self.method.local_search:
            return 1 / (2 * self.size)
        each = _REPEAT ** (1 / self.size)
        return min(1.0, float((1 - each) / (each * (self.candidates + 1) / 2)))

    @property
    def first_trail(self) -> float:
        """The initial trail. In Ant System, what all ants would lay on the first best solution."""
        return 1.0 if self.is_elitist else self.rho

    @property
    def stale_after(self) -> int:
        """The iterations without improvement after which MMAS resets its trails."""
        return max(100, math.ceil(10 / self.rho))

    @property
    def period(self) -> int:
        """The iterations after which MMAS lets its guide lay the trail more often."""
        return math.ceil(4 / self.rho)

    @property
    def patience(self) -> int:
        """The iterations without improvement that end a run without a limit."""
        return 3 * self.stale_after

    def ants(self, on_cpu: bool) -> int:
        """Return the number of ants in each colony."""
        few = _ANTS_ON_THREADS if on_cpu else _ANTS_ON_GPU
        usual = few if self.is_elitist and self.method.local_search else self.size
        return self.method.ants or usual

    @property
    def minds_ties(self) -> bool:
        """Whether to drop the lists if they would be an arbitrary choice among equals.

        Not for distances: equal ones also cost the same, and there lists do better than none.
        """
        is_given = self.method.candidates is not None
        return self.candidates < self.size and not is_given and self.problem.distance is None

    def with_all_items(self) -> "ColonySettings":
        """Return the same settings without candidate lists."""
        return replace(self, method=replace(self.method, candidates=0))

    def refusal(self, where: str, needed: int, room: float, walks: int, ants: int) -> InputError:
        """Build the error for colonies that need more memory than there is."""
        remedies = [f"{_CANDIDATES} candidates"] * (self.has_far and self.has_preferences)
        remedies += ["fewer ants"] * (ants > _ANTS_ON_THREADS) + ["fewer walks"] * (walks > 1)
        return InputError(
            f"{counted(walks, 'colony', 'colonies')} of {counted(ants, 'ant')} would take "
            f"{needed / 2**20:,.0f} MiB, and {where} has room for {room / 2**20:,.0f}; "
            f"use {' or '.join([*remedies, 'the method ils'])}"
        )
