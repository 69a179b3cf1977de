"""The digests that identify a checkpoint's problem. Every later release must give the same.

So they cover only what the user gave: no table that is derived from it, no choice of integer width,
no bound, and none of secateur's own code. The data of a built-in problem says what that is:
its method `identity(report)` gets the report that it was built with, and returns the name of its
kind and those numbers.
"""

import contextlib
import random
import time
from typing import Any

from secateur.checkpoint.fingerprint import digest
from secateur.model import spaces
from secateur.model.moves import terms_of
from secateur.model.problem import Problem, bare_cost
from secateur.model.scale import WORST, Scale
from secateur.model.solution import Solution
from secateur.targets.capture import is_users

SAMPLE_SECONDS = 0.2
MOST_SOLUTIONS = 512
MOST_ITEMS = 1 << 16  # in all of them together
_DIFFERENCES = {
    "kind": "it is of another kind",
    "space": "its solutions are of another size or form",
    "data": "its data differs",
    "maximize": "it has the opposite sense",
    "cost": "the source of its cost differs",
    "float": "one has integer costs and the other floats",
}


def identity_of(problem: Problem, scale: Scale) -> dict[str, Any]:
    """Return the `problem` field of a file's header. Its `name` is only for people."""
    instance = _instance(problem)
    identity = {"name": problem.name, **instance, "float": scale.real, "cost": None}
    if instance["kind"] == "own":
        identity["cost"] = digest(problem.cost)
        if (wider := digest(problem.cost, opens_fileless=True)) != identity["cost"]:
            identity["modules"] = wider
    return identity


def instance_id(problem: Problem) -> str:
    """Return a result's `problem_id`. A user's cost counts only by the name of the problem."""
    instance = _instance(problem)
    return digest((instance, problem.name if instance["kind"] == "own" else ""))[:16]


def _instance(problem: Problem) -> dict[str, Any]:
    code, form = getattr(problem.cost, "__code__", None), type(problem.data)
    is_ours = code is not None and not is_users(code.co_filename) and not terms_of(problem.cost)
    if is_ours and form.__module__.startswith("secateur.") and hasattr(form, "identity"):
        kind, data = problem.data.identity(problem._original and problem._original.report)
    else:
        kind, data = "own", (problem.data._fields, *problem.data)
    return {
        "kind": kind,
        "space": _space(problem.space),
        "maximize": bool(problem.maximize),
        "data": digest((*data, problem.decimals) if problem.decimals else data),
    }


def difference(stored: dict[str, Any], present: dict[str, Any]) -> str | None:
    """Return why two identities are of different problems, or None if they are of one."""
    why = next((why for key, why in _DIFFERENCES.items() if stored[key] != present[key]), None)
    if why is None and "modules" in stored and stored["modules"] != present.get("modules"):
        return "what its cost reads from a module differs"
    return why


def _space(space: spaces.Space) -> dict[str, Any]:
    if isinstance(space, spaces.Tour):
        route = {name: getattr(space, name) for name in ("start", "end", "open", "reversible")}
        return {"type": "tour", "size": space.size, **route}
    if isinstance(space, spaces.Integers):
        return {"type": "integers", "size": space.size, "sizes": list(space.sizes)}
    return {"type": "permutation" if spaces.is_distinct(space) else "binary", "size": space.size}


def draw_sample(problem: Problem, scale: Scale) -> tuple[Solution, ...]:
    """Evaluate random solutions. They show changes that no digest sees, as in a file of prices."""
    space, chance, sample = problem.space, random.Random(0), []
    deadline = time.perf_counter() + SAMPLE_SECONDS
    for _ in range(max(1, min(MOST_SOLUTIONS, MOST_ITEMS // space.size))):
        order = spaces.random_solution(space, chance)
        if not spaces.is_distinct(space):  # often only sparse vectors are feasible, or dense ones
            share, usual = chance.random(), chance.choice([[1] * space.size, space.sizes])
            pairs = zip(order, usual, strict=True)
            order = tuple(item if chance.random() < share else size - 1 for item, size in pairs)
        with contextlib.suppress(Exception):  # a cost that fails is for the quick check to explain
            sample.append(Solution(scale.key(bare_cost(problem, order)), order))
        if time.perf_counter() > deadline:
            break
    return tuple(sample)


def costs_the_same(problem: Problem, scale: Scale, solution: Solution) -> bool:
    """Whether a stored solution still has its cost, but for the rounding of floats."""
    low, high = sorted((scale.key(bare_cost(problem, solution.order)), solution.cost))
    return low == high or (high < WORST and high <= scale.last_tie(scale.last_tie(low)))
