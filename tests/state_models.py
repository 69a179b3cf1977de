"""Small problems of states, with brute force for each."""

import dataclasses
import functools
import itertools
from typing import NamedTuple

import numpy as np

import secateur as sc

PLACES = 8


class Trip(NamedTuple):
    minutes: np.ndarray
    opens: np.ndarray
    closes: np.ndarray
    nearest: np.ndarray


def start(trip, state):
    for place in range(1, len(trip.opens)):
        sc.bitset.add(state.left, place)


def step(trip, state, place):
    if not sc.bitset.has(state.left, place):
        return sc.INFEASIBLE
    leg = trip.minutes[state.here, place]
    state.time = max(state.time + leg, trip.opens[place])
    if state.time > trip.closes[place]:
        return sc.INFEASIBLE
    sc.bitset.remove(state.left, place)
    state.here = place
    return leg + (trip.minutes[place, 0] if sc.bitset.is_empty(state.left) else 0)


def bound(trip, state):
    total = 0
    for place in sc.bitset.members(state.left):
        total += trip.nearest[place]
    return total


def tour(seed, size=PLACES, width=25, **changes):
    chance = np.random.default_rng(seed)
    minutes, opens = chance.integers(1, 9, (size, size)), chance.integers(0, 4 * size, size)
    fields = {"key": {"left": sc.Set(size), "here": np.int16}, "less": {"time": np.int32}}
    functions = {"start": start, "step": step, "bound": bound}
    trip = Trip(minutes, opens, opens + width, minutes.min(axis=0))
    return sc.StateProblem(data=trip, choices=size, steps=size - 1, **fields | functions | changes)


def lengths(trip):
    """Of every tour that keeps its windows."""
    found, (minutes, opens, closes, _) = [], (each.tolist() for each in trip)
    for order in itertools.permutations(range(1, len(opens))):
        here = time = total = 0
        for place in order:
            leg = minutes[here][place]
            here, time, total = place, max(time + leg, opens[place]), total + leg
            if time > closes[place]:
                break
        else:
            found.append(total + minutes[here][0])
    return found


def solve(problem, method="exact", **options):
    return sc.solve(problem, method, **{"device": "cpu", "threads": 1} | options)


def trusted(problem):
    return dataclasses.replace(problem, trusted=True)


class Graph(NamedTuple):
    neighbours: np.ndarray
    worth: np.ndarray


def everyone(graph, state):
    for vertex in range(len(graph.worth)):
        sc.bitset.add(state.open, vertex)


def join(graph, state, vertex):
    if not sc.bitset.has(state.open, vertex):
        return sc.INFEASIBLE
    for word in range(len(state.open)):
        state.open[word] &= graph.neighbours[vertex, word]
    return graph.worth[vertex]


def candidates(graph, state, out):
    sc.bitset.assign(out, state.open)


def is_maximal(graph, state):
    return sc.bitset.is_empty(state.open)


def all_that_is_open(graph, state):
    total = 0.0
    for vertex in sc.bitset.members(state.open):
        total += graph.worth[vertex]
    return total


def clique(seed, size=70):
    """The heaviest clique, whose vertices are taken in rising order."""
    chance = np.random.default_rng(seed)
    edges, worth = np.triu(chance.random((size, size)) < 0.2, 1), chance.random(size)
    sets = np.array([sc.bitset.from_members(np.flatnonzero(row), size) for row in edges])
    problem = sc.StateProblem(
        data=Graph(sets, worth),
        key={"open": sc.Set(size)},
        choices=size,
        steps=8,
        start=everyone,
        step=join,
        bound=all_that_is_open,
        options=candidates,
        is_goal=is_maximal,
        maximize=True,
        labels=[f"v{vertex}" for vertex in range(size)],
    )
    cliques = [(vertex,) for vertex in range(size)]
    for found in cliques:
        cliques += [(*found, v) for v in np.flatnonzero(edges[list(found)].all(axis=0)).tolist()]
    return problem, max(cliques, key=lambda found: worth[list(found)].sum())


class Chase(NamedTuple):
    fare: np.ndarray  # [day, from, to]; 0 where there is no connection
    target: np.ndarray  # [day]


def travel(chase, state, town):
    fare = chase.fare[state.day, state.at, town]
    state.at, state.day = town, state.day + 1
    return fare if fare else sc.INFEASIBLE


def has_caught_up(chase, state):
    return state.at == chase.target[state.day]


def chase(seed, **changes):
    """Its step changes the state even when it fails, and its goal depends on the day."""
    chance = np.random.default_rng(seed)
    fare = chance.integers(1, 20, (5, 3, 3)) * (chance.random((5, 3, 3)) < 0.8)
    data = Chase(fare, np.array([1, *chance.integers(0, 3, 5)]))
    fields = {"key": {"at": np.int8}, "other": {"day": np.int8}}
    return sc.StateProblem(
        data=data, choices=3, steps=5, step=travel, trusted=True, **fields, **changes
    )


def fares(problem, solutions):
    return [cost for cost in map(problem.evaluate, solutions) if cost != sc.INFEASIBLE]


@functools.cache
def fares_to_catch_up(seed):
    return fares(chase(seed, is_goal=has_caught_up), itertools.product(range(3), repeat=5))


def shortest(trip):
    """The best tour, by a dynamic programme that compares nothing: it keeps every time apart."""
    minutes, opens, closes, _ = (each.tolist() for each in trip)
    layer = {(frozenset(range(1, len(opens))), 0, 0): 0}
    for _ in range(len(opens) - 1):
        layer, last = {}, layer
        for (left, here, time), total in last.items():
            for place in left if all(time <= closes[each] for each in left) else ():
                leg = minutes[here][place]
                state = left - {place}, place, max(time + leg, opens[place])
                if state[2] <= closes[place]:
                    layer[state] = min(layer.get(state, np.inf), total + leg)
    return min((total + minutes[here][0] for (_, here, _), total in layer.items()), default=None)


class Jobs(NamedTuple):
    duration: np.ndarray
    due: np.ndarray
    weight: np.ndarray


def run_next(jobs, state, job):
    if sc.bitset.has(state.done, job):
        return sc.INFEASIBLE
    sc.bitset.add(state.done, job)
    state.time += jobs.duration[job]
    return jobs.weight[job] * abs(state.time - jobs.due[job])


def punctuality(seed, size, **changes):
    """Jobs that cost for being early or late. It has no bound, so every set of them is a state."""
    draw = np.random.default_rng(seed).integers
    jobs = Jobs(draw(1, 20, size), draw(0, 10 * size, size), draw(1, 9, size))
    fields = {"key": {"done": sc.Set(size)}, "other": {"time": np.int32}} | changes
    return sc.StateProblem(
        data=jobs, choices=size, steps=size, step=run_next, trusted=True, **fields
    )


def most_punctual(jobs):
    """The optimum of `punctuality`, by the recursion of Held and Karp."""
    ends = np.zeros(1, np.int64)
    for duration in jobs.duration:
        ends = np.concatenate([ends, ends + duration])
    best, sizes = np.full(len(ends), 2**60), np.bitwise_count(np.arange(len(ends)))
    best[0] = 0
    for size in range(1, len(jobs.due) + 1):
        sets = np.flatnonzero(sizes == size)
        for job, (due, weight) in enumerate(zip(jobs.due, jobs.weight, strict=True)):
            own = sets[sets >> job & 1 == 1]
            best[own] = np.minimum(best[own], best[own ^ 1 << job] + weight * abs(ends[own] - due))
    return best[-1]
