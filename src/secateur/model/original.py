"""Detection of changes to a built-in problem.

Its bounds, symmetries and dominance rules hold for its own cost, sense and data alone. No check
could tell for sure if they hold for others, so a proof with them is refused.
"""

import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from secateur.common.errors import InputError

_OF_MOVES = "neighbourhoods", "delta", "summary", "distance"
_OPTIONAL = "overall_bound", "presolve", "alternatives"


class Roles(NamedTuple):
    """The names of the fields that define a problem, of those that prune, and of the others."""

    defining: tuple[str, ...]
    pruning: tuple[str, ...]
    others: tuple[str, ...]


_OF_COSTS = Roles(("space", "cost", "maximize"), ("incremental",), ("bound", *_OF_MOVES))
_OF_STATES = Roles(
    ("space", "start", "step", "is_goal", "maximize"),
    ("bound", "options"),
    ("key", "less", "more", "other", *_OF_MOVES),
)


@dataclass(frozen=True, eq=False)
class Original:
    """The fields of a `Problem` on which a result rests, as they were when it was built."""

    fields: dict[str, Any]
    checksums: list[Any]
    report: Any
    roles: Roles

    @classmethod
    def of(cls, problem: Any) -> "Original":
        """Record the problem's fields and the checksums of its data."""
        roles = _OF_STATES if hasattr(problem, "step") else _OF_COSTS
        names = *roles.defining, *roles.pruning, *_OPTIONAL, *roles.others
        fields = {name: getattr(problem, name) for name in names}
        return cls(fields, _checksums(problem.data), problem.report, roles)

    def changes(self, problem: Any) -> list[str]:
        """Name the fields that differ now. A function that was only taken away does not count."""
        now = {name: getattr(problem, name) for name in self.fields}
        changed = [n for n, value in now.items() if value is not None and value != self.fields[n]]
        return changed + ["data"] * (_checksums(problem.data) != self.checksums)

    def outdated(self, problem: Any) -> list[str]:
        """Name the optional functions that are for another problem, or would bypass a new bound."""
        kept = self._kept(problem, _OPTIONAL)
        if not kept or self._redefined(problem):
            return kept
        has_own_tree = any(
            getattr(problem, n) != self.fields[n] for n in (*self.roles.pruning, "bound")
        )
        return [name for name in kept if has_own_tree and name != "overall_bound"]

    def check_bounds(self, problem: Any) -> None:
        """Refuse a built-in bound that would be used for another problem than its own."""
        kept = self._kept(problem, self.roles.pruning)
        if kept and (changed := self._redefined(problem)):
            raise InputError(
                f"a built-in problem was changed in {' and '.join(changed)}, so its bounds "
                "could give a false proof; build it again from the new numbers, or give the copy "
                + " and ".join(f"{name}=None" for name in kept)
            )

    def _kept(self, problem: Any, names: tuple[str, ...]) -> list[str]:
        return [n for n in names if self.fields[n] and getattr(problem, n) == self.fields[n]]

    def _redefined(self, problem: Any) -> list[str]:
        return [name for name in self.changes(problem) if name in (*self.roles.defining, "data")]


def _checksums(data: Any) -> list[Any]:
    arrays = (np.asarray(value, order="C") for value in data)
    return [(each.shape, each.dtype, zlib.crc32(each.data)) for each in arrays]
