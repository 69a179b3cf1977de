"""Reads a solution given as plain labels: one on each line, or in a row as a result prints them."""

import re
from collections.abc import Iterator
from pathlib import Path

from secateur.common.errors import InputError
from secateur.common.wording import counted
from secateur.model.spaces import Binary, Tour, is_distinct
from secateur.results import claims
from secateur.results.names import Names
from secateur.results.report import ProblemView
from secateur.tables.files.text import split_lines
from secateur.tables.words import heads_names

_WORD = re.compile(r'"((?:\\.|[^"\\])*)"|([^\s,;]+)')
_ESCAPE = re.compile(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}|U0010[0-9a-f]{4}|[tnr\"\\])")
_REMEDY = "a CSV or JSON file from --output says which is which"
Lines = list[tuple[int, str]]


def read_labels(path: Path, content: str, view: ProblemView) -> claims.Claim:
    """Read a list of labels, or the whole of a printed result."""
    lines = split_lines(content)
    if not lines or not re.match(r"status {5}\w+ \(", lines[0][1]):
        is_headed = len(lines) > 1 and _is_heading(lines[0][1], Names(view.labels))
        notes = [f"line {number} is taken for a heading" for number, _ in lines[:is_headed]]
        return claims.Claim(_solution(path, lines[is_headed:], view), notes=notes)
    facts = {text.split()[0]: (number, text[11:]) for number, text in lines}
    if "(abridged:" in facts:
        raise InputError(f"{path}: the solution is abridged; save it with --output")
    if "solution" not in facts or "objective" not in facts:
        raise InputError(f"{path}: has no solution")
    number, objective = facts["objective"]
    stated = claims.Stated(f"{path}, line {number}", objective)
    return claims.Claim(_solution(path, [facts["solution"]], view), stated)


def _is_heading(text: str, names: Names) -> bool:
    """Whether a line is a heading such as `Job` or `Order no.`, and no item's name."""
    words = [text, *(inner or bare for inner, bare in _WORD.findall(text))]
    return not text.startswith("#") and heads_names(text) and not any(map(names.find, words))


def _solution(path: Path, lines: Lines, view: ProblemView) -> list[int]:
    space, names = view.space, Names(view.labels)
    words = list(_words(path, lines, names))
    is_selection = isinstance(space, Binary) and view.has_labels
    if isinstance(space, Binary) and not is_selection:
        found = [(where, claims.whole(where, word)) for where, word in words]
    else:
        found = [(where, claims.named_item(where, word, names, _REMEDY)) for where, word in words]
    if is_selection:
        taken = set(claims.distinct(found, view.labels, ""))
        return [int(item in taken) for item in range(space.size)]
    if is_distinct(space):
        is_round = isinstance(space, Tour) and not space.open
        returns = is_round and len(found) > 1 and found[0][1] == found[-1][1]
        items = claims.distinct(found[: -1 if returns else None], view.labels, "")
        return claims.complete(f"{path}:", items, view.labels, "label")
    values = view.report.read_list([value for _, value in found])
    if len(values) != space.size:
        count = counted(len(found), "value")
        raise claims.WrongSolutionError(f"{path}: has {count}, not {space.size:,}")
    wheres = [at for at, _ in found] if len(found) == len(values) else [str(path)] * len(values)
    each = zip(wheres, values, space.sizes, strict=True)
    return [claims.within(where, value, size, "a value") for where, value, size in each]


def _words(path: Path, lines: Lines, names: Names) -> Iterator[tuple[str, str]]:
    """Yield the names. In a column they need no quotes; in a row, two never pass for a third."""
    for number, text in lines:
        words = [_unescaped(inner or bare) for inner, bare in _WORD.findall(text)]
        if names.find(text) and (len(lines) > 1 or not all(map(names.find, words))):
            words = [text]
        elif text.startswith("#") and not names.find(words[0]):
            continue
        yield from ((f"{path}, line {number}", word) for word in words if text)


def _unescaped(word: str) -> str:
    return _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), word)
