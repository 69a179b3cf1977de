"""The models of `states.py` for secateur. `states_peer.py` has the same ones for DIDPPy."""

from collections import namedtuple

import numpy as np

import secateur as sc
from secateur import bitset

Shoot = namedtuple("Shoot", "cast idle pay days least")


def leave_the_depot(trip, state):
    bitset.fill(state.left, len(trip.opens))
    bitset.remove(state.left, 0)


def visit(trip, state, place) -> int:
    if not bitset.has(state.left, place):
        return sc.INFEASIBLE
    leg = trip.minutes[state.here, place]
    now = max(state.time + leg, trip.opens[place])
    if now > trip.closes[place]:
        return sc.INFEASIBLE
    bitset.remove(state.left, place)
    state.here, state.time = place, now
    for later in bitset.members(state.left):
        if now > trip.latest[place, later]:
            return sc.INFEASIBLE
    return leg + (trip.minutes[place, 0] if bitset.is_empty(state.left) else 0)


def shortest_legs(trip, state):
    inward, outward = trip.shortest_in[0], trip.shortest_out[state.here]
    for place in bitset.members(state.left):
        inward += trip.shortest_in[place]
        outward += trip.shortest_out[place]
    return max(inward, outward)


def tours(trip):
    count = len(trip.opens)
    return sc.StateProblem(
        data=trip,
        key={"left": sc.Set(count), "here": np.int16},
        less={"time": np.int32},
        choices=count,
        steps=count - 1,
        start=leave_the_depot,
        step=visit,
        bound=shortest_legs,
        trusted=True,
    )


def run(jobs, state, job) -> int:
    if bitset.has(state.done, job) or not bitset.is_subset(jobs.before[job], state.done):
        return sc.INFEASIBLE
    bitset.add(state.done, job)
    state.time += jobs.duration[job]
    return jobs.weight[job] * max(0, state.time - jobs.due[job])


def nothing(jobs, state):
    return 0


def tardiness(jobs):
    count = len(jobs.due)
    return sc.StateProblem(
        data=jobs._replace(before=bitset.from_flags(jobs.before)),
        key={"done": sc.Set(count)},
        other={"time": np.int32},
        choices=count,
        steps=count,
        step=run,
        bound=nothing,
        trusted=True,
    )


def every_scene(film, state):
    bitset.fill(state.left, len(film.days))


def shoot(film, state, scene) -> int:
    if not bitset.has(state.left, scene):
        return sc.INFEASIBLE
    bitset.remove(state.left, scene)
    bitset.unite(state.present, film.cast[scene])
    daily = 0
    for actor in bitset.members(state.present):
        daily += film.pay[actor]
        if bitset.is_subset(state.left, film.idle[actor]):
            bitset.remove(state.present, actor)
    return daily * film.days[scene]


def nobody_waits(film, state):
    total = 0
    for scene in bitset.members(state.left):
        total += film.least[scene]
    return total


def talent(film):
    actors, scenes = film.plays.shape
    cast, idle = bitset.from_flags(film.plays.T), bitset.from_flags(~film.plays)
    return sc.StateProblem(
        data=Shoot(cast, idle, film.pay, film.days, film.least),
        key={"left": sc.Set(scenes)},
        other={"present": sc.Set(actors)},
        choices=scenes,
        steps=scenes,
        start=every_scene,
        step=shoot,
        bound=nobody_waits,
        trusted=True,
    )
