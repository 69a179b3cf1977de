"""Memory layouts shared by the host and compiled code.

An array field of a record has its shape in its type. That is how sizes become constants in a
kernel, so that loops unroll, while the contents stay free to change.
"""

import collections
import functools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

ALIGNMENT = 16  # the widest load of a GPU thread
FLAGS = "?"  # ends the name of an array of booleans, which Numba takes in a record only as bytes


def record(**fields: Any) -> np.dtype[Any]:
    """Return a record type. Each field is a dtype or ``(shape, dtype)``, laid out in this order.

    An array field starts on a multiple of 16 bytes, or of its own size if that is a smaller
    power of two. Scalars that follow it fill the gap to the next one.
    """
    return _layout({name: _field(spec) for name, spec in fields.items()}, list(fields))


def with_head(dtype: np.dtype[Any], words: int) -> np.dtype[Any]:
    """Add to a record type a field `head`, which overlays its first bytes with `words` int64s.

    A GPU moves these in one piece, where it would take the fields one by one.
    """
    fields = {key: value[:2] for key, value in (dtype.fields or {}).items()}
    formats, offsets = zip(*fields.values(), (_field((words, np.int64)), 0), strict=True)
    layout = {"names": [*fields, "head"], "formats": formats, "offsets": offsets}
    return np.dtype(layout | {"itemsize": dtype.itemsize}, align=True)  # type: ignore[no-any-return, call-overload]


def alignment(size: int) -> int:
    """Return the alignment that `record` gives to a field of `size` bytes."""
    return min(ALIGNMENT, 1 << max(size - 1, 0).bit_length())


def pack(data: Any) -> np.ndarray:
    """Copy a named tuple of arrays and numbers into one record, smallest field first."""
    values = {}
    for name, value in zip(data._fields, map(np.asarray, data), strict=True):
        is_flags = value.dtype == bool and value.ndim > 0
        values[name + FLAGS * is_flags] = value.view(np.uint8) if is_flags else value
    fields = {name: _field((value.shape, value.dtype)) for name, value in values.items()}
    packed = zeros(1, _layout(fields, sorted(fields, key=lambda name: fields[name].itemsize)))
    for name, value in values.items():
        packed[name][0] = value
    return packed


def zeros(count: int, dtype: np.dtype[Any], line: int = 64) -> np.ndarray:
    """Return a zeroed array with cache lines of its own. Pages take memory only once touched."""
    size = count * dtype.itemsize
    raw = np.zeros(size + 2 * line, np.uint8)
    start = -raw.ctypes.data % line
    return raw[start : start + size].view(dtype)


def flatten(arguments: Iterable[Any]) -> list[int]:
    """Return a kernel's arguments as 64-bit words, following Numba's layout of an array."""
    words: list[int] = []
    for argument in arguments:
        if isinstance(argument, int):
            words.append(argument)
        elif isinstance(argument, tuple):
            words += flatten(argument)
        else:
            address = argument.ctypes.data if isinstance(argument, np.ndarray) else argument.address
            count, size = len(argument), argument.dtype.itemsize
            words += [0, 0, count, size, address, count, size]  # no owner, no Python object
    return words


@functools.cache
def tuple_class(names: tuple[str, ...]) -> Any:
    """Return one named tuple per list of names, so that code does not depend on users' classes."""
    return collections.namedtuple("Data", [name.removesuffix(FLAGS) for name in names])


def _field(spec: Any) -> np.dtype[Any]:
    if isinstance(spec, tuple):
        shape, dtype = spec
        return np.dtype((np.dtype(dtype).newbyteorder("="), shape))
    return np.dtype(spec)  # type: ignore[no-any-return]


def _layout(fields: dict[str, np.dtype[Any]], order: list[str]) -> np.dtype[Any]:
    offsets, end = {}, 0
    for name in order:
        size = fields[name].itemsize
        offsets[name] = end + -end % max(alignment(size), fields[name].base.alignment)
        end = offsets[name] + size
    layout = {
        "names": list(fields),
        "formats": list(fields.values()),
        "offsets": [offsets[name] for name in fields],
        "itemsize": max(end + -end % ALIGNMENT, ALIGNMENT),
    }
    return np.dtype(layout, align=True)  # type: ignore[no-any-return, call-overload]


class _Widening(np.ndarray):
    """An array whose small integers come out as int64, as when compiled. NumPy's would overflow."""

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return np.int64(found) if isinstance(found, np.integer) else found

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else array.view(_Widening)


def widened(value: Any) -> Any:
    """Return an array or a number in a form that computes as it does when compiled."""
    is_signed = isinstance(value, np.ndarray | np.integer) and value.dtype.kind == "i"
    if not is_signed or value.dtype.itemsize == 8:
        return value
    return value.view(_Widening) if isinstance(value, np.ndarray) else np.int64(value)


class Fields:
    """A record in plain Python. As in compiled code, its small integers are read as int64."""

    _record: np.ndarray

    def __init__(self, record: np.ndarray) -> None:
        vars(self)["_record"] = record

    def __getattr__(self, name: str) -> Any:
        field = self._field(name)
        return widened(field if field.ndim else field[()])

    def __setattr__(self, name: str, value: Any) -> None:
        field = self._field(name)
        if field.dtype.kind == "i" and not (
            value % 1 == 0 and value == np.asarray(value).astype(field.dtype)
        ):
            raise OverflowError(f"{value} does not fit the field {name}, which is {field.dtype}")
        field[...] = value

    def _field(self, name: str) -> np.ndarray:
        if name not in (self._record.dtype.names or ()):
            raise AttributeError(f"the state has no field {name}")
        return self._record[name]
