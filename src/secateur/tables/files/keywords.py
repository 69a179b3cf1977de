"""Parses the layout of TSPLIB's instances and tours: `KEY: value` lines and sections of numbers.

A section stays one piece of text, since it may hold millions of numbers. The line of a number is
looked for only when there is something to say about it.
"""

import contextlib
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from secateur.common.errors import InputError
from secateur.tables.files.text import NUMERIC

_SETTINGS = ("TYPE", "DIMENSION", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT", "EDGE_DATA_FORMAT")
_OTHER_PROBLEMS = ("CAPACITY", "VEHICLES", "SALESMEN", "SCALE")  # unsafe to pass over
_REMARKS = ("NAME", "COMMENT", "NODE_COORD_TYPE", "DISPLAY_DATA_TYPE")
_KEYS = frozenset((*_SETTINGS, *_OTHER_PROBLEMS, *_REMARKS, "EOF"))
_FIRST_WORD = re.compile(r"\n[^\S\n]*+(?!(?i:inf)\b)([A-Za-z]\w*+)[^\S\n]*+([:=]?)")
_SIGNATURE = re.compile(
    r"\b(EDGE_WEIGHT_|EDGE_DATA_|NODE_COORD_|TOUR_SECTION|TYPE\s*+:\s*+(A?TSP|TOUR)\b)", re.I
)
_NUMBER = re.compile(r"[-+]?(([0-9]++\.?[0-9]*+|\.[0-9]++)(e[-+]?[0-9]++)?|inf(inity)?)", re.I)
_PUNCTUATION = "; separate numbers by blanks, and write decimals with a point"
_HEAD = 1 << 16  # characters within which a file shows its kind


def looks_like_tsplib(text: str) -> bool:
    """Whether one of TSPLIB's own keywords comes near the start."""
    return bool(_SIGNATURE.search(re.sub("#.*", "", text[:_HEAD])))


@dataclass(frozen=True)
class Entry:
    """A TSPLIB keyword, and all the text that follows it up to the next one."""

    path: Path
    line: int
    key: str
    text: str

    @property
    def value(self) -> str:
        """The rest of the keyword's line, in capitals."""
        return self.text.partition("\n")[0].strip().upper()

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the number and the words of each line that has any."""
        lines = enumerate(map(str.split, self.text.split("\n")), self.line)
        return ((number, words) for number, words in lines if words)

    def numbers(self) -> np.ndarray:
        """Parse every word as a float."""
        is_plain = self.text.isascii() and "_" not in self.text  # float() takes 1_0 and more
        with contextlib.suppress(ValueError):
            if is_plain and not np.isnan(numbers := _floats(self.text)).any():
                return numbers
        for line, words in self.rows():
            for word in itertools.filterfalse(_NUMBER.fullmatch, words):
                hint = _PUNCTUATION if "," in word or ";" in word else ""
                raise self.error(f"{word[:30]!r} in {self.key} is not a number{hint}", line)
        return _floats(self.text)

    def error(self, cause: str, line: int | None = None) -> InputError:
        """Make an error about the keyword's line, or about another."""
        return InputError(f"{self.path}, line {line or self.line}: {cause}")

    def error_at(self, index: int, cause: str) -> InputError:
        """Make an error about a word, which replaces ``{}`` in the cause, or about the end."""
        line = self.line
        for line, words in self.rows():
            if index < len(words):
                return self.error(cause.replace("{}", words[index][:30]), line)
            index -= len(words)
        return self.error(cause, line)


class Keywords:
    """The entries of a TSPLIB file that decide what it means, without names and comments."""

    def __init__(self, path: Path, text: str) -> None:
        if not text or text.isspace():
            raise InputError(f"{path}: is empty")
        self._path = path
        self._entries: dict[str, Entry] = {}
        self._last_line = text.rstrip().count("\n") + 1
        for entry in _entries(path, text):
            is_section = entry.key.endswith("_SECTION")
            if not is_section:
                _check_no_numbers(entry)
            if is_section or entry.key in (*_SETTINGS, *_OTHER_PROBLEMS):
                self._add(entry, is_section)
            elif entry.key == "EOF":
                self._entries.setdefault("EOF", entry)

    def get(self, key: str) -> Entry | None:
        """Return the entry of a keyword, or None if the file lacks it."""
        return self._entries.get(key)

    def require(self, key: str) -> Entry:
        """Return the entry of a keyword, or raise `InputError` if the file lacks it."""
        if key not in self._entries:
            raise InputError(f"{self._path}, line {self._last_line}: the file ends with no {key}")
        return self._entries[key]

    def kind(self, default: str) -> str:
        """Return the file's TYPE, without any remark after it."""
        entry = self.get("TYPE")
        return default if entry is None else re.split(r"[\s(]", entry.value)[0]

    def dimension(self) -> int:
        """Return the number of cities that the file declares."""
        entry = self.require("DIMENSION")
        if not re.fullmatch(r"\+?[0-9]{1,30}", entry.value):
            raise entry.error(f"DIMENSION must be a whole number, not {entry.value[:30]!r}")
        return int(entry.value)

    def allow_only(self, sections: Collection[str], kind: str) -> None:
        """Refuse any other section or keyword that could make this another problem."""
        for key, entry in self._entries.items():
            if key not in (*sections, *_SETTINGS, "EOF"):
                raise entry.error(f"{key[:40]} is not part of {kind}, and cannot be passed over")

    def _add(self, entry: Entry, is_section: bool) -> None:
        if end := self.get("EOF"):
            raise entry.error(f"{entry.key[:40]} comes after the EOF of line {end.line}")
        first = self._entries.setdefault(entry.key, entry)
        if first is not entry and (is_section or first.value != entry.value):
            raise entry.error(f"{entry.key[:40]} was already given on line {first.line}")


def _entries(path: Path, text: str) -> Iterator[Entry]:
    """Split a text at its keywords. The first entry is what stands before any keyword."""
    text = "\n\n" + re.sub("#.*", "", text)
    line, key, start = -1, "", 0
    for found in _FIRST_WORD.finditer(text):
        word = found[1].upper()
        if found[2] or word in _KEYS or word.endswith("_SECTION"):
            yield Entry(path, line, key, text[start : found.start()])
            line, key, start = line + text.count("\n", start, found.end()), word, found.end()
    yield Entry(path, line, key, text[start:])


def _check_no_numbers(entry: Entry) -> None:
    for line, words in entry.rows():
        if line > entry.line and all(map(NUMERIC.match, words)):
            place = "after EOF" if entry.key == "EOF" else "outside any section of a TSPLIB file"
            raise entry.error(f"these numbers stand {place}", line)


def _floats(text: str) -> np.ndarray:
    if not text or text.isspace():
        return np.empty(0)
    return np.loadtxt([text.replace("\n", " ")], comments=None, ndmin=1)
