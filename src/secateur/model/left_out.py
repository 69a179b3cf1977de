"""The rows and columns of a table that are no part of the problem that was read from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from secateur.common.wording import abridged


@dataclass(frozen=True)
class LeftOut:
    """A row or column of a table that a reader skipped: its `kind`, `name` and `reason`."""

    kind: Literal["row", "column"]
    name: str
    reason: str


def in_words(left_out: Sequence[LeftOut]) -> str:
    """Describe them for a message, like `the row Total and the columns Notes and Price`."""
    parts = []
    for kind in ("row", "column"):
        if names := [each.name for each in left_out if each.kind == kind]:
            parts.append(f"the {kind}{'s' * (len(names) > 1)} {abridged(names, 20)}")
    return " and ".join(parts)
