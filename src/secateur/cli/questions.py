"""Asking at a terminal what a column is for."""

import sys
from collections.abc import Sequence

from secateur.wording import printable

_MEANINGS = {"machine": "m for a machine's times", "ignore": "i to ignore it"}


def can_ask() -> bool:
    """Whether someone sees the question, and can answer."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def ask_roles(headings: Sequence[str], choices: Sequence[str]) -> dict[str, str] | None:
    """A role for each, or None if the user gives up."""
    roles: dict[str, str] = {}
    offer = ", ".join(_MEANINGS[choice] for choice in choices)
    for heading in headings:
        while heading not in roles:
            question = f"What is the column {heading} for? Type {offer}, or Enter to stop: "
            print(printable(question), end="", file=sys.stderr, flush=True)
            if not (answer := sys.stdin.readline().strip().lower()):
                return None
            roles.update((heading, choice) for choice in choices if choice.startswith(answer))
    return roles
