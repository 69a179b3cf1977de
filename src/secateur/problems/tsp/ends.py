"""Finding the city that a user means by a route's start or end."""

import difflib
import numbers
import re
from collections.abc import Sequence
from typing import Any

from secateur import InputError
from secateur.problems.kind import Options
from secateur.toolkit.tables import folded, shown

_SUGGESTED_AMONG = 5000


class Index(int):
    """A city that was already looked up, so that it cannot be meant as a label."""


def index_of(name: str, city: int | str | None, labels: Sequence[Any] | None) -> int | None:
    """Return a city's index, from its label as text or an index that no label resembles."""
    if isinstance(city, Index):
        return int(city)
    if isinstance(city, str):
        return _called(name, city, [] if labels is None else list(labels))
    if isinstance(city, numbers.Integral) and labels is not None:
        own = list(map(_as_integer, labels))
        others = [each for place, each in enumerate(own) if each not in (None, place)]
        if others and (None not in own or city in others):
            example = city if city in own else own[0]
            raise InputError(
                f"{name}={city} could be an index from 0 or a label, as the labels are integers "
                f'too; give the label as text, as in {name}="{example}"'
            )
    return city


def with_ends(name: str, labels: Sequence[Any], options: Options) -> Options:
    """Return the options of `read`, with the route's ends as indices from 0."""
    keys = [key for key in ("start", "end") if key in options]
    return options | {key: Index(_city(name, labels, key, options[key])) for key in keys}


def _city(name: str, labels: Sequence[Any], key: str, given: Any) -> int:
    """Find a city by its label as written, or else ignoring letter case and leading zeros."""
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


def _called(name: str, city: str, labels: list[Any]) -> int:
    places = [at for at, label in enumerate(labels) if isinstance(label, str) and label == city]
    places = places or [
        at
        for at, label in enumerate(labels)
        if (number := _as_integer(label)) is not None and city in (str(number), str(label))
    ]
    if len(places) != 1:
        raise InputError(
            f"{name}: {'several cities are' if places else 'no city is'} called {city!r}"
        )
    return places[0]


def _as_integer(label: Any) -> int | None:
    is_whole = isinstance(label, float) and label.is_integer()
    return int(label) if is_whole or isinstance(label, numbers.Integral) else None
