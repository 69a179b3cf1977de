"""Splits a text file into numbered lines of words, and parses their numbers."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from secateur.common.errors import InputError
from secateur.tables import numbers

MAX_INSTANCES = 10_000  # in one file
NUMERIC = re.compile(r"[-+\u2212]?\.?[0-9]")


@dataclass(frozen=True)
class Line:
    """A line of a text file that is not blank, without its comment."""

    number: int
    text: str
    words: list[str]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most words start as numbers, so that a typing error among them is reported."""
        if all(map(str.isdecimal, self.words)):
            return True
        filled = [word for word in self.words if word]
        return 2 * sum(map(_starts_as_number, filled)) > len(filled)


def split_words(content: str) -> list[Line]:
    """Split a text into lines, and each line into words at its separators."""
    texts = ((number, text.partition("#")[0].strip()) for number, text in split_lines(content))
    lines = (Line(number, text, _words(text)) for number, text in texts)
    return [line for line in lines if line.words]


def split_lines(content: str) -> list[tuple[int, str]]:
    """Return the lines that are not blank, stripped, each with its number."""
    lines = (line.strip() for line in content.split("\n"))
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def numbers_in(path: Path, lines: Sequence[Line], *, negative: bool = False) -> np.ndarray:
    """Parse all words of these lines with `numbers.parse`. An error names the line."""
    words = [word for line in lines for word in line.words]

    def blame(index: int, cause: str) -> InputError:
        ends = itertools.accumulate(len(line.words) for line in lines)
        line = next(line for line, end in zip(lines, ends, strict=True) if index < end)
        return InputError(f"{path}, line {line.number}: {cause}")

    values = numbers.parse(words, blame)
    for index in () if negative else np.flatnonzero(values < 0)[:1]:
        raise blame(index, f"{words[index][:30]!r} is negative")
    return values


def without_titles(lines: list[Line]) -> list[Line]:
    """Drop the lines before the first that is mostly numbers."""
    return list(itertools.dropwhile(lambda line: not line.is_numeric, lines))


def _starts_as_number(word: str) -> bool:
    """Whether a word starts as a number, and is no phrase between two commas of a title."""
    return bool(NUMERIC.match(word)) and word.count(" ") < 2


def _words(text: str) -> list[str]:
    """Split a line at one kind of separator, so neither 1,500 nor 0,5 passes for two numbers."""
    text = "" if text.startswith("```") else text.rstrip(",; \t")
    if ";" in text or "|" in text:
        cells = re.split(r"[;|]", text)
    elif "," in text and not re.search(r"[0-9\"]\s+[0-9\"]", text):
        cells = re.findall(r'(?:^|,)\s*("[^"]*"|[^,]*)', text)
    else:
        cells = text.split()
    words = [cell.strip().strip('"') for cell in cells]
    while words and not words[-1]:
        words.pop()
    return words
