"""A solution in a file, to start from."""

import json
import re
from pathlib import Path

from secateur.errors import InputError
from secateur.formats.qap import read_sln
from secateur.formats.text import read_lines, read_words
from secateur.model.problem import Problem
from secateur.model.spaces import Binary, Permutation


def read_solution(path: Path, problem: Problem) -> list[int]:
    """The `solution` of a result in JSON, QAPLIB's `.sln`, or labels as a result prints them."""
    if path.suffix.lower() == ".sln":
        return _from_sln(path, problem)
    lines = read_lines(path)
    if lines and lines[0][1].startswith("{"):
        try:
            solution = json.loads("\n".join(text for _, text in lines)).get("solution")
        except ValueError as error:
            raise InputError(f"{path}: is not valid JSON: {error}") from None
        if not isinstance(solution, list):
            raise InputError(f"{path}: has no solution")
        return solution

    size = problem.space.size
    unplaced = {str(label): item for item, label in enumerate(problem.labels or range(size))}
    known, items = set(unplaced), []
    for number, text in lines:
        for word in re.findall(r"[^\s,;]+", text):
            if word not in unplaced:
                cause = "comes twice" if word in known else "is not one of the instance's labels"
                raise InputError(f"{path}, line {number}: {word[:30]!r} {cause}")
            items.append(unplaced.pop(word))
    if isinstance(problem.space, Binary):
        return [int(item in items) for item in range(size)]
    if unplaced:
        raise InputError(f"{path}: has {len(items)} of {size} labels; {min(unplaced)} is missing")
    return items


def _from_sln(path: Path, problem: Problem) -> list[int]:
    """A few of QAPLIB's files hold the inverse permutation. Their stated cost gives them away."""
    if not isinstance(problem.space, Permutation):
        raise InputError(f"{path}: holds a permutation, which this problem's solutions are not")
    stated, items = read_sln(path, read_words(path), problem.space.size)
    inverse = sorted(range(len(items)), key=items.__getitem__)
    return inverse if problem.evaluate(items) != stated == problem.evaluate(inverse) else items
