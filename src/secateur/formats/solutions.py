"""A solution in a file, to start from."""

import json
import re
from pathlib import Path

from secateur.errors import InputError
from secateur.formats.text import read_lines
from secateur.model.problem import Problem


def read_solution(path: Path, problem: Problem) -> list[int]:
    """The `solution` of a result in JSON, or else a list of labels as a result prints them."""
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
    unplaced = {str(label): item for item, label in enumerate(problem.label(range(size)))}
    known, items = set(unplaced), []
    for number, text in lines:
        for word in re.findall(r"[^\s,;]+", text):
            if word not in unplaced:
                cause = "comes twice" if word in known else "is not one of the instance's labels"
                raise InputError(f"{path}, line {number}: {word[:30]!r} {cause}")
            items.append(unplaced.pop(word))
    if unplaced:
        raise InputError(f"{path}: has {len(items)} of {size} labels; {min(unplaced)} is missing")
    return items
