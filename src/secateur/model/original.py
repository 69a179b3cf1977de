"""Detection of changes to a built-in problem.

Its bounds, symmetries and dominance rules hold for its own cost, sense and data alone. No check
could tell for sure if they hold for others, so a proof with them is refused.
"""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from secateur.common.errors import InputError

_DEFINING = "space", "cost", "maximize"
_BOUNDS = "incremental", "overall_bound"
_OTHER_FUNCTIONS = "bound", "neighbourhoods", "delta", "summary", "distance"


@dataclass(frozen=True, eq=False)
class Original:
    """The fields of a `Problem` on which a result rests, as they were when it was built."""

    fields: dict[str, Any]
    checksums: list[Any]
    report: Any

    @classmethod
    def of(cls, problem: Any) -> "Original":
        """Record the problem's fields and the checksums of its data."""
        names = *_DEFINING, *_BOUNDS, *_OTHER_FUNCTIONS
        fields = {name: getattr(problem, name) for name in names}
        return cls(fields, _checksums(problem.data), problem.report)

    def changes(self, problem: Any) -> list[str]:
        """Name the fields that differ now. A function that was only taken away does not count."""
        now = {name: getattr(problem, name) for name in self.fields}
        changed = [n for n, value in now.items() if value is not None and value != self.fields[n]]
        return changed + ["data"] * (_checksums(problem.data) != self.checksums)

    def check_bounds(self, problem: Any, prunes: bool) -> None:
        """Refuse a built-in bound that would be used for another problem than its own."""
        changed = [name for name in self.changes(problem) if name in (*_DEFINING, "data")]
        used = _BOUNDS if prunes else ["overall_bound"]
        kept = [n for n in used if self.fields[n] and getattr(problem, n) == self.fields[n]]
        if changed and kept:
            raise InputError(
                f"a built-in problem was changed in {' and '.join(changed)}, so its bounds "
                "could give a false proof; build it again from the new numbers, or give the copy "
                + " and ".join(f"{name}=None" for name in kept)
            )


def _checksums(data: Any) -> list[Any]:
    arrays = (np.asarray(value, order="C") for value in data)
    return [(each.shape, each.dtype, zlib.crc32(each.data)) for each in arrays]
