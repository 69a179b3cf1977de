"""A shop as a `StateProblem`."""

from typing import Any

from secateur import Problem, StateProblem
from secateur.problems.flowshop.states import annealing, beam, bounds, steps
from secateur.problems.flowshop.states.data import plant_of
from secateur.problems.flowshop.terms import Terms
from secateur.toolkit import as_built_in

_FOR_BEAMS = 16  # jobs


def by_states(terms: Terms, **fields: Any) -> Problem:
    """Build the problem, with these further fields."""
    plant, jobs = plant_of(terms), len(terms.times)
    heuristic, is_unweighted = annealing.heuristic(plant), plant.lightest == plant.heaviest
    if terms.objective == "flow-time" and is_unweighted and jobs >= _FOR_BEAMS:
        heuristic = beam.beside(heuristic, plant)
    problem = StateProblem(
        data=plant,
        **steps.fields(plant),
        choices=jobs,
        steps=jobs,
        start=steps.start,
        step=steps.step,
        options=steps.options,
        bound=bounds.bound,
        overall_bound=bounds.overall_bound,
        scratch=bounds.scratch_for(plant),
        heuristic=heuristic,
        **fields,
    )
    return as_built_in(problem)
