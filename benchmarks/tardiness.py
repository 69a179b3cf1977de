"""The weighted-tardiness example beside pybnb: one core, one bound, one tree.

pip install pybnb
python benchmarks/tardiness.py
"""

import sys
import time
from pathlib import Path

import pybnb

import secateur as sc

sys.path.append(str(Path(__file__).parent.parent / "examples"))
from weighted_tardiness import Jobs, bound, cost, random_jobs

COUNT = 14


class Peer(pybnb.Problem):
    """Bounds its children as it makes them, so that it too counts only expanded nodes."""

    def __init__(self, jobs, cutoff):
        self.jobs = Jobs(*(column.tolist() for column in jobs))  # lists are its fastest form
        self.cutoff, self.order, self.fixed, self.least = cutoff, list(range(COUNT)), 0, 0

    def sense(self):
        return pybnb.minimize

    def objective(self):
        return cost(self.jobs, self.order) if self.fixed == COUNT else self.infeasible_objective()

    def bound(self):
        return self.least

    def save_state(self, node):
        node.state = self.order, self.fixed, self.least

    def load_state(self, node):
        self.order, self.fixed, self.least = node.state

    def branch(self):
        for place in range(self.fixed, COUNT):
            order = self.order.copy()
            order[place], order[self.fixed] = order[self.fixed], order[place]
            least = bound(self.jobs, order, self.fixed + 1)
            if least < self.cutoff:
                child = pybnb.Node()
                child.state = order, self.fixed + 1, least
                yield child


def main():
    jobs = random_jobs(COUNT)
    problem = sc.Problem(sc.Permutation(COUNT), data=jobs, cost=cost, bound=bound)
    optimum = sc.solve(problem, "exact", device="cpu").objective
    ours = sc.solve(problem, "exact", device="cpu", threads=1, cutoff=optimum)
    began = time.perf_counter()
    options = {"queue_strategy": "depth", "comm": None, "log": None, "time_limit": 10}
    theirs = pybnb.solve(Peer(jobs, optimum), best_objective=optimum, **options)
    rates = ours.nodes / ours.search_seconds, theirs.nodes / (time.perf_counter() - began)
    print(f"secateur {ours.nodes:>12,} nodes {rates[0]:>12,.0f} nodes/s")
    print(f"pybnb    {theirs.nodes:>12,} nodes {rates[1]:>12,.0f} nodes/s (10 s at most)")
    print(f"ratio    {rates[0] / rates[1]:.0f}")


if __name__ == "__main__":
    main()
