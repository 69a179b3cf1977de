"""Finding the city that a user means by a route's start or end."""

import numbers
from collections.abc import Sequence
from typing import Any

from secateur import InputError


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
