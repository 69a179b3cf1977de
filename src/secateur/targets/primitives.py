"""Operations that each target implements in its own way.

The bodies here say what an operation means, and are what runs when a function is interpreted.
Compiled code gets the intrinsic of the same name from `compiler`.
"""

import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from secateur.common.errors import NOT_AN_INTEGER, CompileError
from secateur.targets import records

Function = TypeVar("Function", bound=Callable[..., Any])

MOST_WORDS = 128  # in a new set whose size is not that of a whole field
NO_ROOM = "bitset.assign was given a member that the set has no room for"
TOO_LONG = f"bitset.empty_like takes a whole state, or a row or slice of up to {MOST_WORDS} words"

PRIMITIVES: set[Callable[..., Any]] = set()
_memory = threading.Lock()


def primitive(function: Function) -> Function:
    """Mark a function as a primitive: its body is not compiled, but replaced by each target."""
    PRIMITIVES.add(function)
    return function


@primitive
def thread_index() -> int:
    """Return this thread's number within its launch. A CPU launch has one thread."""
    return 0


@primitive
def thread_count() -> int:
    """Return the number of threads in this launch."""
    return 1


@primitive
def popcount(word: np.uint64) -> int:
    """Return the number of set bits."""
    return int(word).bit_count()


@primitive
def trailing_zeros(word: np.uint64) -> int:
    """Return the index of the lowest set bit. `word` must not be zero."""
    return (int(word) & -int(word)).bit_length() - 1


@primitive
def is_float(number: Any) -> bool:
    """Return whether a number is of a floating-point type. In compiled code this is a constant."""
    return isinstance(number, float | np.floating)


@primitive
def as_integer(number: Any) -> int:
    """Convert an integer to an int64. A float, which this would truncate, raises an error."""
    if is_float(number):
        raise CompileError(NOT_AN_INTEGER)
    return int(number)


@primitive
def bits_of_float(number: float) -> int:
    """Return the bits of a float64, as an int64."""
    return int(np.float64(number).view(np.int64))


@primitive
def float_of_bits(bits: int) -> float:
    """Return the float64 that has the bits of an int64."""
    return float(np.int64(bits).view(np.float64))


@primitive
def atomic_load(array: np.ndarray, index: int) -> int:
    """Read an int64 that other threads write. A plain read in a loop never sees them."""
    return int(array[index])


@primitive
def atomic_acquire(array: np.ndarray, index: int) -> int:
    """Do as `atomic_load`, for a value that leads to other words: see `compare_exchange`."""
    return int(array[index])


@primitive
def atomic_store(array: np.ndarray, index: int, value: int) -> None:
    """Write an int64. On a CPU, whoever loads it also sees all earlier writes of this thread."""
    array[index] = value


@primitive
def atomic_add(array: np.ndarray, index: int, value: int) -> int:
    """Add to an int64 and return what it held."""
    with _memory:
        before = int(array[index])
        array[index] = before + value
    return before


@primitive
def atomic_min(array: np.ndarray, index: int, value: int) -> int:
    """Lower an int64 to `value` and return what it held."""
    with _memory:
        before = int(array[index])
        array[index] = min(before, value)
    return before


@primitive
def compare_exchange(array: np.ndarray, index: int, expected: int, value: int) -> bool:
    """Replace an int64 if it holds `expected`, and say whether it did.

    Whoever reads the value with `atomic_acquire`, and by way of it with `atomic_load` the words
    that this thread wrote earlier, sees those too.
    """
    with _memory:
        if array[index] != expected:
            return False
        array[index] = value
    return True


@primitive
def is_least_nearby(first: int, second: int) -> bool:
    """Return False only if a thread in lockstep with this has a lesser pair. All must call."""
    return True


@primitive
def relax() -> None:
    """Tell the processor that this thread is spinning."""


@primitive
def ticks() -> int:
    """Read a cheap clock, on a CPU. Its rate is unknown, and may be zero."""
    return time.perf_counter_ns()


@primitive
def private(field: np.ndarray) -> np.ndarray:
    """Return working memory shaped like an array field of a record that only this thread uses.

    The content is unspecified. A GPU uses registers or local memory where the array is small, and
    otherwise, like a CPU, the field itself.
    """
    return field


@primitive
def read_only(array: Any) -> Any:
    """Return a read-only view. Compiled code that writes through it does not compile."""
    view = array.view()
    view.flags.writeable = False
    return view


@primitive
def zeros_like(field: np.ndarray) -> np.ndarray:
    """Return zeros shaped like a state, or like another field, a row or a slice of up to 128 words.

    The zeros are gone when the caller returns.
    """
    return np.zeros_like(field)


@primitive
def local_floats(count: int) -> np.ndarray:
    """Return room for a constant number of floats, with any content, until the caller returns."""
    return np.empty(count)


@primitive
def copy(destination: np.ndarray, source: np.ndarray) -> None:
    """Copy between array fields of one shape. Both must be laid out by `record`."""
    destination[...] = source


@primitive
def copy_words(destination: np.ndarray, source: np.ndarray) -> None:
    """Copy like `copy`, but also rows and slices, which may overlap or differ by final zeros."""
    shared = min(len(destination), len(source))
    if source[shared:].any():
        raise ValueError(NO_ROOM)
    destination[:shared] = source[:shared]
    destination[shared:] = 0


@primitive
def unpack(packed: np.ndarray) -> Any:
    """Return the named tuple that `records.pack` was given, with its shapes as constants.

    On a GPU the smallest fields move to shared memory, so every thread of a block must call this,
    once, at the start of the kernel.
    """
    names = packed.dtype.names or ()
    fields = (packed[n][0].view(bool) if n.endswith(records.FLAGS) else packed[n][0] for n in names)
    return records.tuple_class(names)(*fields)


@primitive
def members(items: np.ndarray) -> Iterator[int]:
    """Visit the members of a set in rising order, in a `for` loop.

    The loop may remove the member that it is visiting, but should make no other change to the set.
    """
    for index in range(len(items)):
        bits = int(items[index]) & (2**64 - 1)
        while bits:
            yield 64 * index + (bits & -bits).bit_length() - 1
            bits &= bits - 1


@primitive
def as_record(words: np.ndarray, layout: np.dtype[Any]) -> Any:
    """View contiguous words as a record of this type, which is a constant."""
    return records.Fields(np.ndarray((), layout, words))


@primitive
def new_record(layout: np.dtype[Any]) -> Any:
    """Return a record of unspecified content, which is gone when the caller returns."""
    return records.Fields(np.zeros((), layout))
