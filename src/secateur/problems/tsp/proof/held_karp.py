"""Branching on edges under the bound of Held and Karp (1970, 1971), with combs.

A node inherits its parent's penalties and prices, raises them, and settles the edges that its gap
allows. Then it tries both answers for the few most doubtful edges, and asks for the one that raises
both bounds most.
"""

from typing import Any

import numpy as np

from secateur import Node
from secateur.problems.tsp.proof import edges as decided
from secateur.problems.tsp.proof import one_tree, pins, route
from secateur.problems.tsp.proof.ascent import WHOLE, ascend
from secateur.problems.tsp.proof.core import Core
from secateur.problems.tsp.proof.edges import Edges
from secateur.toolkit import WORST
from secateur.toolkit.kernels import as_record

_MOST_TRIALS = 12
_STEPS, _STEPS_A_CITY, _PACE = 200, 4, 0.5  # of a node's own ascent
_STEPS_AMONG_TIES = 60
_TRIAL_SHARE, _TRIAL_PACE = 3, 0.4  # a trial has a third of those steps
_TRIAL_EFFORT = 4_000_000  # steps times edges, in all the trials of a node
_LEAST_GAIN = 0.003  # of the gap: what an answer that gains nothing is scored with


def begin(tables: Any, edges: Edges) -> None:
    """Note the root's penalties and prices."""
    decided.copy_words(edges.penalties, tables.penalties)
    decided.copy_words(edges.prices, tables.prices)
    for city in range(len(tables.entry)):
        edges.gone[city] = 0


def fields(state: int) -> dict[str, Any]:
    """Return the working memory of the trials, given the words of a state."""
    return {"questions": (_MOST_TRIALS, np.int64), "twin": (state, np.int64)}


def branch(
    tables: Any, state: np.ndarray, layout: Any, node: Node, too_much: int, core: Core
) -> int:
    """Bound a node, and split it on an edge."""
    edges, trial, questions = as_record(state, layout), as_record(core.twin, layout), core.questions
    answers = core.answers
    steps = min(_STEPS, _STEPS_A_CITY * len(tables.entry))
    # Where only ties are left to find or to count, no question would raise a bound.
    seeks_ties = node.exhaustive or too_much - tables.floor <= tables.tie
    if seeks_ties and node.depth > pins.pin_count(tables):
        steps = min(steps, _STEPS_AMONG_TIES)
    bound = ascend(tables, edges, core, too_much, steps, _PACE)
    if bound < too_much and core.size:
        one_tree.settle(tables, edges, core, too_much - bound)
    if bound >= too_much or edges.is_void:
        return route.give_up(node, edges)

    steps //= _TRIAL_SHARE
    affordable = min(len(tables.entry) // 5, _TRIAL_EFFORT // (2 * steps * core.size + 1))
    affordable *= too_much - bound <= 2 * tables.reach  # far from the limit, a solution comes first
    asks = node.splits > 0 and not (seeks_ties and too_much - bound <= tables.tie)
    wanted = questions[: max(1, affordable) if asks else 0]
    count = _doubtful(tables, edges, core, wanted)
    if count == 0:
        route.begin_ends(tables, edges, node, bound, core)
        _bound_ends(tables, edges, core, bound)
        return route.choose_end(tables, edges, node, too_much, core)

    chosen, best, first, second = questions[0], 0.0, bound, bound
    for question in questions[: count if count > 1 else 0]:
        score = 1.0
        for answer in range(2):
            decided.copy_words(core.twin, state)
            decided.decide(tables, trial, question, answer)
            answers[answer] = max(bound, ascend(tables, trial, core, too_much, steps, _TRIAL_PACE))
            score *= max(_LEAST_GAIN, (min(answers[answer], too_much) - bound) / (too_much - bound))
        is_forced = max(answers[0], answers[1]) >= too_much
        if score > best or is_forced:
            chosen, best, first, second = question, score, answers[0], answers[1]
        if is_forced:
            break
    route.split(node, first, second, too_much, core)
    return int(chosen)


def _bound_ends(tables: Any, edges: Edges, core: Core, bound: int) -> None:
    """Raise the bounds of the cities at the route's ends by what their edges add to the 1-tree."""
    shift = decided.shift_of(tables)
    for edge in range(core.size):
        one, other, weight = core.one[edge], core.other[edge] - shift, bound + core.rise[edge]
        for _ in range(1 if shift else 2):
            if one == edges.head:
                core.after_head[other] = max(core.after_head[other], weight)
            if other == edges.tail:
                core.before_tail[one] = max(core.before_tail[one], weight)
            one, other = other, one


def _doubtful(tables: Any, edges: Edges, core: Core, questions: np.ndarray) -> int:
    """Fill in questions for open edges whose shares are far from whole; return how many there are.

    Many such edges only tie with others, and deciding them gains nothing. The ones that matter join
    far parts of the graph: they are long, or their key is well above the least at their ends. The
    two measures take turns. If no edge is in doubt, one of the tree is enough.
    """
    least, size = core.least, core.size
    for path in range(core.paths if size else 0):
        least[path] = WORST
    for edge in range(size):
        for path in (core.path[core.one[edge]], core.path[core.other[edge]]):
            least[path] = min(least[path], core.key[edge])
    for count in range(len(questions)):
        chosen, most = -1, 1.0 if count else -1.0
        for edge in range(size):
            share, one, other = core.share[edge], core.one[edge], core.other[edge]
            if share != one_tree.SETTLED and decided.fits(edges, one, other):
                span = 2.0 * core.key[edge] - least[core.path[one]] - least[core.path[other]]
                span = max(0.0, 1.0 * core.weight[edge] - tables.shortest) if count % 2 else span
                doubt = min(share, WHOLE - share) * (1 + 100 * span / tables.reach)
                doubt = max(doubt, min(1.0, share))
                if doubt > most:
                    chosen, most = edge, doubt
        if chosen < 0:
            return count
        one, other = core.one[chosen], core.other[chosen] - decided.shift_of(tables)
        questions[count] = decided.question_of(tables, one, other, 2 * core.share[chosen] >= WHOLE)
        core.share[chosen] = one_tree.SETTLED
    return len(questions)
