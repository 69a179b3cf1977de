"""The options that describe an instance, on their way to a problem's constructor."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from secateur.errors import InputError
from secateur.model.left_out import LeftOut
from secateur.model.problem import Problem
from secateur.problems.decimals import exact
from secateur.problems.tsp.ends import Index
from secateur.tables import numbers
from secateur.tables.grid import described, shown
from secateur.tables.words import folded

Options = dict[str, Any]
_SUGGESTED_AMONG = 5000


def built(
    name: str,
    build: Callable[..., Problem],
    *data: Any,
    account: Sequence[str] = (),
    left_out: Sequence[LeftOut] = (),
    **options: Any,
) -> Problem:
    """The problem, with the instance's name in its errors and the account after its own name."""
    with naming(name):
        problem = build(*data, name=name, **options)
    if not account and not left_out:
        return problem
    return replace(problem, name=described(problem.name, account), left_out=tuple(left_out))


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Puts the name before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def with_cities(name: str, labels: Sequence[Any], options: Options) -> Options:
    """The options, with the route's ends counted from 0."""
    ends = {
        key: Index(_city(name, labels, key, options[key]))
        for key in ("start", "end")
        if key in options
    }
    return options | ends


def with_capacity(name: str, stated: Any, options: Options, *, has_point: bool) -> tuple[Any, str]:
    """The capacity that was given or else the file's, and a remark that says which.

    `has_point` is whether the file's numbers show that 1.500 is one and a half.
    """
    given = options.get("capacity", stated)
    if given is None:
        raise InputError(f"{name}: holds items, but no capacity; give --capacity (capacity=)")
    if isinstance(given, str):
        (given,) = numbers.parse(
            [given.strip()],
            lambda _, cause: InputError(f"{name}: the given capacity: {cause}"),
            has_point=has_point,
        )
    capacity = exact("capacity", given)
    if capacity < 0 or 0 < capacity < 1e-40:
        raise InputError(f"capacity must be a number of at least 0, not {given}")
    remark = f"capacity {capacity:f}"
    if stated is not None and (own := exact("capacity", stated)) != capacity:
        remark += f", in place of the file's {own:f}"
    return capacity, remark


def _city(name: str, labels: Sequence[Any], key: str, given: Any) -> int:
    """By its label as written; or else in any letter case, and with or without zeros before it."""
    texts = [str(label) for label in labels]
    for form in (str, lambda text: re.sub(r"^0+(?=[0-9])", "", folded(text))):
        wanted = form(str(given))
        found = [city for city, text in enumerate(texts) if form(text) == wanted]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{name}: {key} is {given!r}, which names {len(found)} cities")
    if all(isinstance(label, int) for label in labels):
        hint = f"they are numbered from {min(labels)} to {max(labels)}"
    elif near := difflib.get_close_matches(str(given)[:100], texts[:_SUGGESTED_AMONG], 1):
        hint = f"the nearest name is {shown(near[0])}"
    else:
        hint = f"give a name such as {shown(texts[0])}"
    raise InputError(f"{name}: {key} is {given!r}, which is no city; {hint}")
