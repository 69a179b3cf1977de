"""Order a film's scenes for the least pay. Actors are paid from their first scene to their last."""

from collections import namedtuple

import numpy as np

import secateur as sc

Film = namedtuple("Film", "plays pay days scenes")


def step(film, state, scene):
    if sc.bitset.has(state.shot, scene):
        return sc.INFEASIBLE
    sc.bitset.add(state.shot, scene)
    daily = 0
    for actor in range(len(film.pay)):
        if film.plays[actor, scene] or 0 < state.played[actor] < film.scenes[actor]:
            daily += film.pay[actor]
        state.played[actor] += film.plays[actor, scene]
    return daily * film.days[scene]


def bound(film, state):
    """At best, no actor waits any more."""
    total = 0
    for scene in range(len(film.days)):
        if not sc.bitset.has(state.shot, scene):
            for actor in range(len(film.pay)):
                total += film.plays[actor, scene] * film.pay[actor] * film.days[scene]
    return total


def talent_scheduling(plays, pay, days):
    plays = np.asarray(plays, np.int64)  # zeros and ones: a row an actor, a column a scene
    return sc.StateProblem(
        data=Film(plays, np.asarray(pay), np.asarray(days), plays.sum(axis=1)),
        key={"shot": sc.Set(len(days))},
        other={"played": (len(pay), np.int16)},  # how many of each actor's scenes are shot
        choices=len(days),
        steps=len(days),
        step=step,
        bound=bound,
    )


if __name__ == "__main__":
    draw = np.random.default_rng(0).integers
    print(sc.solve(talent_scheduling(draw(0, 2, (6, 14)), draw(1, 20, 6), draw(1, 4, 14))))
