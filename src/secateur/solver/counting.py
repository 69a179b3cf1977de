"""Counting and listing the optimal solutions, once the optimum is proved."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass

from secateur.checkpoint.checkpointer import Checkpointer
from secateur.common.errors import VerificationError
from secateur.exact.search import Outcome
from secateur.exact.search_settings import SearchSettings
from secateur.model.problem import bare_cost
from secateur.model.solution import Solution
from secateur.model.task import Task
from secateur.results.result import Result
from secateur.runtime.monitor import Monitor
from secateur.solver.conclusion import shares, verified


@dataclass(frozen=True)
class OptimaCounter:
    """Counts and lists the optima in further searches after a proof, within its time limit.

    The limit is fixed just past the optimum, so that counts only ever add up.
    """

    task: Task
    settings: SearchSettings
    search: Callable[[Task, SearchSettings], Outcome]
    monitor: Monitor
    checkpointer: Checkpointer | None = None

    def count(self, proof: Result, keep: int, spent: float) -> Result:
        """Add the number of optima, and up to `keep` of them, to a proof that has `spent` time."""
        if proof.status == "cutoff":
            return proof
        if proof.solution is None:
            return dataclasses.replace(proof, count=0, solutions=() if keep else None)
        optimum = self.task.scale.key(bare_cost(self.task.problem, proof.solution))
        weighted = self.task.steps.weight is not None
        if not self.task.problem.counted:
            self.monitor.begin()
            self.monitor.notice("the optimum is proved; counting the solutions that reach it")
        result, outcome = self._search(proof, spent, optimum, room=0 if weighted else keep)
        count = outcome.ledger.tally.counted if outcome.progress.closed else None
        result = dataclasses.replace(result, count_nodes=outcome.progress.nodes)
        if count == 0:
            message = "the problem has a wrong bound: it rules out every optimal solution"
            raise VerificationError(message)
        if weighted and keep and count:
            spent += outcome.charged_seconds
            result, outcome = self._search(result, spent, optimum, keep, enough=min(keep, count))
        solutions = tuple(sorted(outcome.ledger.tally.listed)[:keep])
        for items in solutions:
            verified(self.task.problem, self.task.scale, Solution(optimum, items))
        return dataclasses.replace(result, count=count, solutions=solutions if keep else None)

    def _search(
        self, so_far: Result, spent: float, optimum: int, room: int, enough: float = math.inf
    ) -> tuple[Result, Outcome]:
        settings = SearchSettings(
            work=self.settings.work,
            is_whole=False,  # no bound is reported, as nothing is being proved
            limit=self.task.scale.last_tie(optimum) + 1,
            time_limit=max(0.0, self.settings.time_limit - spent),
            gives_up=self.settings.gives_up,
            sort_children=False,
            enough=enough,
            preflight=self.settings.preflight,
        )
        task = self.task.to_count(room).but(optimum=optimum)
        if self.checkpointer:
            task, settings = self.checkpointer.counting(task, settings)
        outcome = self.search(task, settings)
        has_enough = len(outcome.ledger.tally.listed) >= enough
        result = dataclasses.replace(
            so_far,
            stop_reason="completed" if has_enough else outcome.stop_reason,
            nodes=so_far.nodes + outcome.progress.nodes,
            search_seconds=so_far.search_seconds + outcome.progress.seconds,
            compile_seconds=so_far.compile_seconds + outcome.compile_seconds,
            workers=shares(so_far.workers, outcome),
        )
        return result, outcome
