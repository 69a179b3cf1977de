"""What the comparisons with CP-SAT share: their options, an answer, and the count at the end."""

import argparse
import math
import time
from collections.abc import Callable
from typing import NamedTuple

import secateur as sc


class Answer(NamedTuple):
    objective: float | None
    is_proved: bool
    seconds: float

    def __str__(self) -> str:
        found = "none" if self.objective is None else round(self.objective)
        return f"{found:>8} {'proved' if self.is_proved else '':6} {self.seconds:5.2f} s"


def parser_for(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--alone", action="store_true", help="leave out CP-SAT")
    return parser


def by_secateur(build: Callable[[], sc.Problem], options: argparse.Namespace) -> Answer:
    """Solve by `auto`. Building the problem is timed, like the peer's model, but not compiling."""
    hardware = {"device": "cpu", "threads": options.threads}
    sc.solve(build(), time_limit=0.1, **hardware)
    started = time.perf_counter()
    result = sc.solve(build(), time_limit=options.seconds, **hardware)
    return Answer(result.objective, result.status == "optimal", time.perf_counter() - started)


def summarise(answers: dict[str, list[Answer]], maximize: bool = False) -> None:
    """Print the counts, given secateur's answer and CP-SAT's for each instance."""

    def cost(answer: Answer) -> float:
        return math.inf if answer.objective is None else answer.objective * (-1 if maximize else 1)

    def rank(answer: Answer) -> tuple[float, bool]:
        return cost(answer), not answer.is_proved

    pairs = answers.values()
    worse, better = (sum(cost(p[k]) > cost(p[1 - k]) for p in pairs) for k in (0, 1))
    print(f"of {len(answers)}, secateur is better on {better} and worse on {worse}")
    for name, own in zip(("secateur", "CP-SAT"), zip(*pairs, strict=True), strict=True):
        print(f"{name} proves {sum(answer.is_proved for answer in own)}")
    ahead = [name for name, (own, other) in answers.items() if rank(other) < rank(own)]
    print(f"CP-SAT is ahead on: {'; '.join(ahead) or 'none'}")
