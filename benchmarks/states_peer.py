"""The models of `states.py` for DIDPPy, whose CABS runs with its defaults."""

import didppy as dp
import numpy as np
from states_instances import Run


def solve(model, seconds, threads):
    found = dp.CABS(model, time_limit=seconds, threads=threads, quiet=True).search()
    if found.cost is None:
        status = "infeasible" if found.is_infeasible else "unknown"
    else:
        status = "optimal" if found.is_optimal else "feasible"
    return Run(status, found.cost, found.expanded, found.time)


def add_step(model, choice, cost, preconditions, effects):
    total = cost + dp.IntExpr.state_cost()
    model.add_transition(
        dp.Transition(name=str(choice), cost=total, preconditions=preconditions, effects=effects)
    )


def members(flags):
    return np.flatnonzero(flags).tolist()


def tours(trip):
    model, count = dp.Model(), len(trip.opens)
    places = model.add_object_type(number=count)
    left = model.add_set_var(places, target=list(range(1, count)))
    here = model.add_element_var(places, target=0)
    time = model.add_int_resource_var(target=0, less_is_better=True)
    minutes, latest, inward, outward = (
        model.add_int_table(table.tolist())
        for table in (trip.minutes, trip.latest, trip.shortest_in, trip.shortest_out)
    )
    for place in range(1, count):
        leg, opens, closes = minutes[here, place], int(trip.opens[place]), int(trip.closes[place])
        effects = [(left, left.remove(place)), (here, place), (time, dp.max(time + leg, opens))]
        add_step(model, place, leg, [left.contains(place), time + leg <= closes], effects)
        model.add_state_constr(~left.contains(place) | (time <= latest[here, place]))
    model.add_base_case([left.is_empty()], cost=minutes[here, 0])
    model.add_dual_bound(inward[left] + inward[0])
    model.add_dual_bound(outward[left] + outward[here])
    return model


def tardiness(jobs):
    model, count = dp.Model(), len(jobs.due)
    kind = model.add_object_type(number=count)
    done, time = model.add_set_var(kind, target=[]), model.add_int_var(target=0)
    for job, (duration, weight, due) in enumerate(np.column_stack(jobs[:3]).tolist()):
        before = model.create_set_const(kind, members(jobs.before[job]))
        cost = weight * dp.max(0, time + (duration - due))
        effects = [(done, done.add(job)), (time, time + duration)]
        add_step(model, job, cost, [~done.contains(job), before.issubset(done)], effects)
    model.add_base_case([done.len() == count])
    model.add_dual_bound(0)
    return model


def talent(film):
    model = dp.Model()
    actors, scenes = (model.add_object_type(number=count) for count in film.plays.shape)
    left = model.add_set_var(scenes, target=list(range(len(film.days))))
    cast = model.add_set_table([members(column) for column in film.plays.T], object_type=actors)
    pay, least = model.add_int_table(film.pay.tolist()), model.add_int_table(film.least.tolist())
    present = model.add_set_state_fun(cast.union(left) & cast.union(left.complement()))
    for scene, days in enumerate(film.days.tolist()):
        cost = days * pay[present | cast[scene]]
        add_step(model, scene, cost, [left.contains(scene)], [(left, left.remove(scene))])
    model.add_base_case([left.is_empty()])
    model.add_dual_bound(least[left])
    return model
