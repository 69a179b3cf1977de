"""Takes in what a problem's `presolve` finds, and checks it as it comes."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from secateur.common import limits
from secateur.common.arguments import real_number
from secateur.common.errors import InputError, VerificationError
from secateur.model import spaces
from secateur.model.finding import Finding
from secateur.model.problem import Problem, bare_cost
from secateur.model.scale import UNBOUNDED, WORST, Scale, plain
from secateur.model.solution import Solution
from secateur.runtime.background import in_background
from secateur.runtime.status import SearchStatus

_FEW_SOLUTIONS = 5040  # a bound is compared with every solution of a space with no more


@dataclass(eq=False, kw_only=True)
class Presolving(SearchStatus):
    """The status of a presolve. Its `floor` is the best bound that has been found."""

    problem: Problem
    nodes: int = 0
    _near: int = UNBOUNDED

    @property
    def reach(self) -> int:
        """A float meets a bound that it is within half the tolerance of. Rounding has the rest."""
        return max(super().reach, self._near)

    def run(self, memory: int | None = None, target: int = UNBOUNDED) -> None:
        """Take findings until there is a reason to stop. An error is kept as the `failure`."""
        assert self.problem.presolve is not None
        available = limits.available_memory()
        memory = min(memory or available // 4, available // 2)
        try:
            with contextlib.suppress(MemoryError):  # the tree needs next to none
                found = self.problem.presolve(
                    self.problem.data, self.scale.value(self.limit), memory
                )
                if isinstance(found, Finding) or not isinstance(found, Iterable):
                    raise InputError(f"presolve must yield its findings, not return {found!r:.60}")
                for finding in found:
                    self._take(finding)
                    if self.stopping or (self.incumbent and self.limit <= target):
                        break
        except Exception as error:
            self.stop(error)

    def _take(self, finding: Any) -> None:
        if not isinstance(finding, Finding):
            raise InputError(f"presolve must yield a Finding, not {finding!r:.60}")
        solution = None if finding.solution is None else self._costed(finding.solution)
        bound = near = UNBOUNDED
        if finding.bound is not None:
            number = real_number("the bound of a Finding", plain(finding.bound))
            bound = int(self.scale.functions()["key_of_bound"](number))
            if self.scale.real and abs(bound) < WORST:
                slack = min(0.5, self.scale.allowance(number) / 2)  # integers never tie
                near = self.scale.key(number - slack if self.scale.maximize else number + slack)
        with self._changed:
            if self.stopping:  # the result may have been made already
                return
            self.nodes += int(finding.nodes)
            self.floor, self._near = max(self.floor, bound), max(self._near, near)
            for known in filter(None, (solution, self.incumbent)):
                _compare(self.scale, self.floor, known)
            self.offer(solution)
            self._update_bound()

    def _costed(self, given: Any) -> Solution:
        try:
            whole = self.problem._completed(given)
            items = spaces.checked_solution(self.problem.space, whole, "its solution")
        except InputError as error:
            raise VerificationError(f"presolve is wrong: {error}") from None
        if (key := self.scale.key(bare_cost(self.problem, items))) == WORST:
            raise VerificationError(f"presolve gave {list(items)!r:.200}, which is infeasible")
        return Solution(key, items)

    def _progress(self) -> int:
        return self.nodes


def check_presolve(problem: Problem, scale: Scale, seconds: float) -> None:
    """Run a problem's presolve for a while, and raise if it is found to be wrong."""
    if problem.presolve is None:
        return
    status = Presolving(problem=problem, scale=scale)
    in_background(status.run).add_done_callback(lambda _: status.stop())
    status.wait(seconds)
    status.stop()
    if status.failure:
        raise status.failure
    check_against_all(problem, scale, status.floor)


def check_against_all(problem: Problem, scale: Scale, bound: int) -> None:
    """Compare a bound with every solution of a space that is too small to be audited."""
    if bound == UNBOUNDED or not spaces.has_at_most(problem.space, _FEW_SOLUTIONS):
        return
    for items in spaces.every_solution(problem.space):
        _compare(scale, bound, Solution(scale.key(bare_cost(problem, items)), items))


def _compare(scale: Scale, bound: int, solution: Solution) -> None:
    if scale.last_tie(solution.cost) < bound:
        claim = "nothing is feasible" if bound == WORST else f"nothing beats {scale.shown(bound)}"
        raise VerificationError(
            f"presolve found that {claim}, but {list(solution.order)!r:.200} "
            f"costs {scale.shown(solution.cost)}"
        )
