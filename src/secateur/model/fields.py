"""The named fields of a state, and where they lie in the words that the engine copies.

The key comes first, then the fields that are compared, then the cost so far, and last the fields
that are only carried. So a table of states stores and compares the first words alone.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from secateur.common.arguments import whole_number
from secateur.common.errors import InputError
from secateur.model import bitset
from secateur.targets import records

MAX_WORDS = 1 << 13  # of a state, since threads keep copies of it on their stacks
AT_GOAL = 0
"""The word that says whether a goal has been reached, if one can be. It is in the key, since a
state that has ended has taken fewer steps than the others at its depth."""


@dataclass(frozen=True)
class Set:
    """The type of a field that holds a set of the items `0 .. size - 1`. See `bitset`."""

    size: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", whole_number("the size of a Set", self.size, 1))


class Layout:
    """The places of a state's fields, each group of which fills whole words."""

    def __init__(self, groups: Mapping[str, Mapping[str, Any]], has_goal: bool) -> None:
        self.places: dict[str, tuple[np.dtype[Any], int]] = {}
        """The type of each field, and its offset in bytes."""
        self.key_words = self._add(groups, ["key"], int(has_goal))
        self.so_far = self._add(groups, ["less", "more"], self.key_words)
        """The word with the key of the cost so far. It is the last that is compared."""
        self.words = self._add(groups, ["other"], self.so_far + 1)
        self.has_ended = _is_at_goal if has_goal else _never
        """Whether a state's words say that it has reached a goal."""
        if self.words > MAX_WORDS:
            raise InputError(f"a state may take up to {8 * MAX_WORDS:,} bytes")
        self.named = self._record(self.places)
        """The record through which users' functions see the words."""
        self.whole = records.record(words=(self.words, np.int64))

    def alone(self, name: str) -> np.dtype[Any]:
        """Return a record whose field `of` is one field of the state, as a flat array."""
        kind, offset = self.places[name]
        base = np.dtype(np.int8) if kind.base.kind == "b" else kind.base
        return self._record({"of": (np.dtype((base, (math.prod(kind.shape),))), offset)})

    def _add(self, groups: Mapping[str, Mapping[str, Any]], names: list[str], word: int) -> int:
        """Lay out these groups from a word on, widest field first, and return the next word.

        Fields are aligned as in any other record, which a GPU relies on when it copies one.
        """
        kinds = {}
        for group in names:
            if not isinstance(groups[group], Mapping):
                raise InputError(f"{group} must be a dict of fields, like {{'time': np.int32}}")
            for name, spec in groups[group].items():
                if not (isinstance(name, str) and name.isidentifier()) or name[0] == "_":
                    raise InputError(f"{name!r} cannot be the name of a field")
                if name in self.places or name in kinds:
                    raise InputError(f"the state has two fields called {name}")
                kinds[name] = _type_of(name, spec)
        offset = 8 * word
        for name in sorted(kinds, key=lambda name: -records.alignment(kinds[name].itemsize)):
            offset += -offset % records.alignment(kinds[name].itemsize)
            self.places[name] = kinds[name], offset
            offset += kinds[name].itemsize
        return -(-offset // 8)

    def _record(self, places: Mapping[str, tuple[np.dtype[Any], int]]) -> np.dtype[Any]:
        formats, offsets = ([place[part] for place in places.values()] for part in (0, 1))
        layout: Any = {"names": list(places), "formats": formats, "offsets": offsets}
        return np.dtype(layout | {"itemsize": 8 * self.words}, align=True)  # type: ignore[no-any-return]


def _is_at_goal(words: np.ndarray) -> bool:
    return bool(words[AT_GOAL])


def _never(words: np.ndarray) -> bool:
    return False


def _type_of(name: str, spec: Any) -> np.dtype[Any]:
    if isinstance(spec, Set):
        return np.dtype((np.uint64, (bitset.words_for(spec.size),)))
    try:
        kind: np.dtype[Any] = np.dtype(spec[::-1] if isinstance(spec, tuple) else spec)
        is_number = kind.base.kind == "i" or kind.base.str[1:] in ("u8", "f8")
        if spec is not None and kind.itemsize and (is_number or kind.kind == "b"):
            return kind
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"the field {name} must be a Set, a bool, or a signed integer, uint64 or float64 with or "
        f"without a shape, like np.int32 or (10, np.int32), not {spec!r}"
    )
