"""Takes the sizes out of captured code, so that one compilation serves problems of every size.

Such *general* code reads from a table what *exact* code has as constants: the layouts of records,
and the integers and arrays in secateur's own closures. Each of those is replaced by its place in
the table. Both kinds of code work on the same memory, so one can take over from the other.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from secateur.targets.lanes import Width

Function = TypeVar("Function", bound=Callable[..., Any])

TABLE = "secateur_sizes"  # the symbol of a pointer to it
GPU_TABLE, GPU_WORDS = "secateur_table", 1024  # its symbol in a GPU's constant memory, and its room
GPU_STACK_BYTES = 1024  # for each new array or record, as a GPU's stack cannot grow
_LANES = 32  # that a loop over any number of values takes at a time


class Constant(int):
    """An integer that general code must know too, such as a number of lanes."""


def with_general(exact: Function, general: Callable[..., Any]) -> Function:
    """Give a function that needs sizes as constants an equal one that does not."""
    vars(exact)["general"] = general
    return exact


@dataclass(frozen=True)
class Place:
    """The index of a value in the table. Alone, it stands for an integer."""

    index: int


@dataclass(frozen=True)
class Unsigned(Place):
    """A `np.uint64`."""


@dataclass(frozen=True)
class Integers(Place):
    """A tuple of so many."""

    count: int


@dataclass(frozen=True)
class Array(Place):
    """An address, or in a record an offset, and then a shape."""

    dtype: np.dtype[Any]
    dimensions: int


@dataclass(frozen=True)
class Scalar(Place):
    """The offset of a field that has a type of its own: a number, or a record."""

    kind: "np.dtype[Any] | Layout"


@dataclass(frozen=True)
class Layout(Place):
    """The size of a record, and the places of its fields by name."""

    fields: tuple[tuple[str, Array | Scalar], ...]


class Sizes:
    """The table of one capture."""

    def __init__(self) -> None:
        self._words: list[int] = []
        self._layouts: dict[np.dtype[Any], Layout] = {}
        self._arrays: dict[int, np.ndarray] = {}  # by the place of their address
        self.largest_record = 0
        """The bytes of the largest type that the code has as a value, and so may make anew."""

    def table(self, address_of: Callable[[np.ndarray], int]) -> np.ndarray:
        """Return the words, with the address that a device has for each array."""
        words = np.array([*self._words, 0], np.int64)
        words[list(self._arrays)] = [address_of(array) for array in self._arrays.values()]
        return words

    @property
    def count(self) -> int:
        return len(self._words)

    def taken_from(self, value: Any) -> Any:
        """Return what stands for a value in general code, which may be the value itself."""
        if isinstance(value, Width):
            general = Width(value)
            general.needed, general.bits = _LANES, value.bits
            return general
        if type(value) is int:
            return Place(self._add(value))
        if type(value) is np.uint64:
            return Unsigned(self._add(int(value.view(np.int64))))
        if type(value) is tuple and value and all(type(each) is int for each in value):
            return Integers(self._add(*value), len(value))
        if isinstance(value, np.ndarray) and value.ndim and not value.dtype.names:
            place = Array(self._add(0, *value.shape), value.dtype, value.ndim)
            self._arrays[place.index] = value.copy()
            return place
        if isinstance(value, np.dtype):
            self.largest_record = max(self.largest_record, value.itemsize)
            return self.type_of(value)
        return value

    def type_of(self, kind: Any) -> Any:
        """Do the same for the type of a kernel's parameter."""
        if isinstance(kind, tuple):
            return type(kind)(*map(self.type_of, kind))
        if not (isinstance(kind, np.dtype) and _has_arrays(kind)):
            return kind
        if kind not in self._layouts:
            fields = [(name, self._field(*kind.fields[name][:2])) for name in kind.names]  # type: ignore[index, union-attr]
            self._layouts[kind] = Layout(self._add(kind.itemsize), tuple(fields))
        return self._layouts[kind]

    def _field(self, kind: np.dtype[Any], offset: int) -> Array | Scalar:
        if kind.shape:
            return Array(self._add(offset, *kind.shape), kind.base, len(kind.shape))
        return Scalar(self._add(offset), self.type_of(kind))

    def _add(self, *words: int) -> int:
        self._words += words
        return len(self._words) - len(words)


def _has_arrays(kind: np.dtype[Any]) -> bool:
    return any(kind[name].shape or _has_arrays(kind[name]) for name in kind.names or ())
