"""The byte format of a checkpoint: a version line, a JSON header, arrays and a checksum."""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

VERSION = 2
MALFORMED = ValueError, KeyError, TypeError, IndexError, AttributeError, OverflowError
"""What reading raises if a file has the right checksum, but not the right fields."""
_FIRST_LINE = re.compile(rb"secateur checkpoint ([0-9]{1,6})\n")
_TYPES = "|b1", "<i2", "<i4", "<i8", "<u8"
_DIGEST = hashlib.sha256().digest_size


class UnusableError(Exception):
    """A checkpoint cannot be used. The message follows the file's name in a sentence."""


def encode(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Iterator[Any]:
    """Yield the pieces of a file, in order."""
    plain = {
        name: np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        for name, array in arrays.items()
    }
    table = [{"name": n, "type": a.dtype.str, "shape": a.shape} for n, a in plain.items()]
    text = json.dumps({**header, "arrays": table}, allow_nan=False)
    start, checksum = f"secateur checkpoint {VERSION}\n{text}\n".encode(), hashlib.sha256()
    pieces: list[Any] = [start, *(array.reshape(-1).view(np.uint8) for array in plain.values())]
    for piece in pieces:
        checksum.update(piece)
        yield piece
    yield checksum.digest()


def decode(file: BinaryIO) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read the header and the arrays. Of another kind of file only the first bytes are read."""
    line = file.readline(32)
    first = _FIRST_LINE.fullmatch(line)
    if first is None:
        raise UnusableError("is not a secateur checkpoint" if line else "is empty")
    if not 1 <= int(first[1]) <= VERSION:
        raise UnusableError(
            f"has format version {int(first[1])}, which this secateur cannot read; upgrade it"
        )
    rest = file.read()
    checksum = hashlib.sha256(line)
    checksum.update(memoryview(rest)[:-_DIGEST])
    if checksum.digest() != rest[-_DIGEST:]:
        raise UnusableError("is damaged: it is cut short or altered, as its checksum is wrong")

    at = rest.index(b"\n") + 1
    header, arrays = json.loads(rest[:at]), {}
    for entry in header.pop("arrays"):
        if entry["type"] not in _TYPES or min(entry["shape"], default=0) < 0:
            raise ValueError(f"the array {entry['name']} has no valid type and shape")
        kind = np.dtype(entry["type"])
        stored = np.frombuffer(rest, kind, math.prod(entry["shape"]), at)
        at += stored.nbytes
        arrays[entry["name"]] = stored.astype(kind.newbyteorder("=")).reshape(entry["shape"])
    if at != len(rest) - _DIGEST:
        raise ValueError("its length is not that of its arrays")
    return header, arrays
