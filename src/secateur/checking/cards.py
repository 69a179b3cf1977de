"""The whole self-test of a GPU: its operations, and then a proof beside the CPU."""

from contextlib import closing

import numpy as np

from secateur.errors import VerificationError
from secateur.problems.flowshop.problem import flowshop
from secateur.solving import solve
from secateur.targets import gpu, self_test
from secateur.targets.device import Card

_SHOP = 16, 16  # jobs and machines: enough nodes for work to be shared out, and a moment on a CPU


def examine(card: Card) -> dict[str, bool]:
    """Whether each part was passed. A card that fails one is not used until it passes them all."""
    with closing(gpu.Gpu(card)) as device:
        outcomes = self_test.thorough(device)
    self_test.note(card, outcomes)
    if all(outcomes.values()):
        outcomes |= _proof(f"gpu:{card.index}")
        self_test.note(card, outcomes)
    return outcomes


def _proof(device: str) -> dict[str, bool]:
    """Lost work would also refute a cutoff, so the card must find the optimum as well."""
    problem = flowshop(np.random.default_rng(0).integers(1, 100, _SHOP))
    optimum = solve(problem, "exact", device="cpu", cutoff=10**9).objective
    assert optimum is not None
    nodes = solve(problem, "exact", device="cpu", cutoff=optimum).nodes
    try:
        refuted, found = (
            solve(problem, "exact", device=device, cutoff=optimum + above) for above in (0, 1)
        )
        agrees = (refuted.status, refuted.nodes, found.objective) == ("cutoff", nodes, optimum)
    except VerificationError:
        agrees = False
    return {f"a proof of {nodes:,} nodes": agrees}
