"""Order a film's scenes for the least pay. Actors are paid from their first scene to their last."""

from collections import namedtuple

import numpy as np

import secateur as sc
from secateur import bitset

Film = namedtuple("Film", "cast scenes pay days least")  # least: a scene's cost if nobody waits


def step(film, state, scene):
    if bitset.has(state.shot, scene):
        return sc.INFEASIBLE
    bitset.add(state.shot, scene)
    bitset.unite(state.present, film.cast[scene])
    daily, state.earned = 0, state.earned + film.least[scene]
    for actor in bitset.members(state.present):
        daily += film.pay[actor]
        if bitset.is_subset(film.scenes[actor], state.shot):
            bitset.remove(state.present, actor)
    return daily * film.days[scene]


def options(film, state, out):
    """A scene that needs just the actors who are present is shot at once."""
    for scene, cast in enumerate(film.cast):
        if not bitset.has(state.shot, scene):
            if bitset.is_subset(cast, state.present) and bitset.is_subset(state.present, cast):
                bitset.clear(out)
                bitset.add(out, scene)
                return
            bitset.add(out, scene)


def talent_scheduling(plays, pay, days):
    plays, pay, days = np.asarray(plays, bool), np.asarray(pay), np.asarray(days)  # [actor, scene]
    film = Film(bitset.from_flags(plays.T), bitset.from_flags(plays), pay, days, pay @ plays * days)
    key, other = {"shot": sc.Set(len(days))}, {"present": sc.Set(len(pay)), "earned": int}
    model = {"key": key, "other": other, "step": step, "options": options}
    model["bound"] = lambda film, state: film.least.sum() - state.earned  # nobody waits any more
    return sc.StateProblem(data=film, choices=len(days), steps=len(days), **model)


if __name__ == "__main__":
    draw = np.random.default_rng(0).integers
    print(sc.solve(talent_scheduling(draw(0, 2, (6, 14)), draw(1, 20, 6), draw(1, 4, 14))))
