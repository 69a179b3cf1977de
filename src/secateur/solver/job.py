"""A request made ready to search. What can be refused cheaply is refused before any compiling."""

import dataclasses
import math
import threading
import time

from secateur.checking.audit import Audit
from secateur.checking.bounds import (
    QUICK_CHECK_SECONDS,
    QUICK_CHECK_SOLUTIONS,
    Findings,
    compare_compiled,
    look_for_contradictions,
)
from secateur.checking.dominance import look_for_wrong_dominance
from secateur.checking.keys import look_for_wrong_key
from secateur.checking.moves import QUICK_CHECK_MOVES, look_for_wrong_moves
from secateur.checkpoint.checkpointer import Checkpointer
from secateur.checkpoint.identity import difference, identity_of
from secateur.common.arguments import real_number
from secateur.common.errors import InputError, VerificationError
from secateur.heuristics import over_choices
from secateur.heuristics.search import HeuristicSearch, Stops
from secateur.heuristics.task import HeuristicTask
from secateur.model import spaces
from secateur.model.noise import with_noise
from secateur.model.probe import Probe, declared_scale, scale_of
from secateur.model.problem import Problem, bare_cost, is_trusted
from secateur.model.scale import UNBOUNDED, WORST, plain
from secateur.model.solution import Solution
from secateur.model.states import StateProblem
from secateur.model.task import Task
from secateur.results.fields import Incumbent
from secateur.results.result import Result
from secateur.runtime.monitor import Monitor
from secateur.runtime.status import SearchStatus
from secateur.solver.auto import Decisions
from secateur.solver.backends import Backend
from secateur.solver.conclusion import verified
from secateur.solver.request import Request
from secateur.targets.cpu import Cpu
from secateur.targets.python import Python


class Job:
    """All that either kind of search starts from. Costs and limits here are keys (see `Scale`)."""

    def __init__(
        self,
        request: Request,
        decisions: Decisions,
        backend: Backend,
        checkpointer: Checkpointer | None,
        monitor: Monitor,
    ) -> None:
        self.request, self.decisions, self.backend = request, decisions, backend
        self.checkpointer, self.monitor = checkpointer, monitor
        problem, began = request.problem, time.perf_counter()
        self.is_trusted = is_trusted(problem)
        self._probe = Probe(problem, monitor.notice, with_bound=decisions.prunes)
        self._audit: Audit | None = None
        self._findings: Findings | None = None  # until compiled code has been checked too
        self._checking = threading.Lock()

        self.work = request.work() if decisions.is_exact and decisions.has_tree else None
        self.task = task = self._task()
        if not request.is_whole and not task.steps.any_prefix:
            raise InputError("this problem chooses its own positions, so it has no intervals")
        self.limit = WORST if request.cutoff is None else task.scale.limit(request.cutoff)
        self.stops, self.initial = self._stops(), self._initial()
        if self.checkpointer:
            self.checkpointer.bind(problem, task.scale)
            self.initial = self.checkpointer.start(self.initial, self.limit)
        self.heuristic_task = HeuristicTask.of(problem, task.scale, request.heuristic)
        if not decisions.is_exact:
            self.heuristic_task = over_choices.suited(self.heuristic_task, self.initial)
        self.heuristic_task.searched  # noqa: B018 (refuses a neighbourhood that does not suit)

        if self.work is not None:
            monitor.unless_interrupted(lambda: task.packed)  # once, for all workers
        monitor.waiting_for(self._check_and_explain)
        if not decisions.is_exact:
            monitor.waiting_for(self.check_compiled)
        floor = monitor.unless_interrupted(self._overall_bound)
        self.floor = UNBOUNDED if floor is None else floor
        self._spent, self._announced = 0.0, WORST
        monitor.improved = self._call_back
        self.seconds = time.perf_counter() - began

    @property
    def may_interpret(self) -> bool:
        """Whether a proof may begin in plain Python, whose arithmetic can differ.

        Checks find where it does. A problem that skips them must be built in, or evidently alike.
        """
        problem = self.request.problem
        if not self.is_trusted or problem._original:
            return True
        has_steps = problem.incremental is not None or isinstance(problem, StateProblem)
        return not has_steps and self._probe.is_evident

    @property
    def is_vouched_for(self) -> bool:
        """Whether a search in plain Python needs none of the checks that are still to compile."""
        return self._findings is None or (self._findings.is_whole and self._probe.is_evident)

    def heuristic_search(self, stops: Stops, seed: int) -> HeuristicSearch:
        """Start the heuristic on all devices. A run that resumes draws other random numbers."""
        runs = self.checkpointer.runs if self.checkpointer else 0
        entropy = (seed, 0, runs) if runs else (seed,)
        plan = self.backend.runner_plan(self.heuristic_task, stops, entropy, self.decisions)
        return HeuristicSearch(self.heuristic_task, plan, stops, entropy, self.monitor)

    def go_on_from(self, status: SearchStatus, seconds: float) -> None:
        """Let the next search start from what a presolve has found in so many seconds."""
        self.initial, self.floor, self._spent = status.incumbent, status.floor, seconds
        self.stops = dataclasses.replace(self.stops, seconds=max(0, self.stops.seconds - seconds))
        if status.progress().closed:
            self.floor = status.limit
            self.decisions = dataclasses.replace(
                self.decisions, walks_early=False, walks_late=False
            )

    def audit(self, result: Result) -> None:
        """Raise `VerificationError` if a second look shows a result to be wrong."""
        earlier = self.checkpointer.earlier_seconds if self.checkpointer else 0
        monitor, searched = self.monitor, earlier + result.search_seconds

        def look() -> None:
            self.check_compiled()
            if result.solution and not self.decisions.obstacle:  # NumPy too lets arrays wrap
                self._probe.value(result.solution, len(result.solution))
            if self._audit:
                self._audit.run(result, searched, lambda: monitor.interrupted)

        if not (self.is_trusted or (self._findings and self.is_vouched_for)):
            monitor.unless_interrupted(look, lambda waited: monitor.gives_up(waited, searched))

    def _task(self) -> Task:
        problem, monitor = self.request.problem, self.monitor
        scale = declared_scale(problem)
        if scale is None and not self.decisions.obstacle:
            scale = monitor.waiting_for(self._probe.scale)
        if scale is None and monitor.interrupted:
            self.checkpointer = None  # without the type of the cost, the file cannot be judged
        guess = scale or scale_of(problem, real=not problem.decimals)
        fitted = monitor.waiting_for(lambda: with_noise(guess, problem))
        prunes, layering = self.decisions.prunes, self.decisions.layering
        return Task(problem, fitted or guess, prunes, memory=self.request.memory, layering=layering)

    def _stops(self) -> Stops:
        request, target = self.request, UNBOUNDED
        if request.target is not None:
            target = min(self.task.scale.reach(request.target), self.limit - 1)
        return Stops(
            math.inf if request.time_limit is None else min(request.time_limit, 1e300),
            request.iterations or WORST,
            target,
            request.stagnation,
            request.policy,
            self.monitor.energy_limit,
        )

    def _initial(self) -> Solution | None:
        problem = self.request.problem
        if self.request.initial is None:
            return None
        items = spaces.checked_solution(
            problem.space, problem._completed(self.request.initial), "initial"
        )
        key = self.task.scale.key(bare_cost(problem, items))
        if key == WORST:
            raise InputError("the initial solution is infeasible")
        if key >= self.limit:
            cost = problem.evaluate(items)
            raise InputError(f"the initial solution costs {cost}, which does not beat the cutoff")
        return Solution(key, items)

    def _check_and_explain(self) -> None:
        """If a cost of no declared type fails, the compiler may have the plainer reason."""
        try:
            self._check()
        except VerificationError:
            if not (declared_scale(self.request.problem) or self.decisions.obstacle):
                self._probe.compile()
            raise

    def _check(self) -> None:
        """Run the part of the quick check that needs no compiler."""
        task, decisions, seed = self.task, self.decisions, self.request.seed
        for number, rival in enumerate(self.request.exact.rivals or (), 1):
            if isinstance(rival, Problem):
                _check_rival(task, rival, number)
        if self.is_trusted:
            return
        most = QUICK_CHECK_SOLUTIONS if decisions.prunes or task.problem.overall_bound else 3
        self._findings = look_for_contradictions(task, QUICK_CHECK_SECONDS, most, seed)
        look_for_wrong_key(task, QUICK_CHECK_SECONDS, seed)
        look_for_wrong_moves(self.heuristic_task, QUICK_CHECK_SECONDS, QUICK_CHECK_MOVES, seed)
        if self._findings.is_whole:
            look_for_wrong_dominance(task, QUICK_CHECK_SECONDS / 2, seed)

    def check_compiled(self) -> None:
        """Run the part of the quick check that compiles, once, and make an audit ready."""
        task, decisions, seed = self.task, self.decisions, self.request.seed
        with self._checking:
            if (findings := self._findings) is None:
                return
            if not decisions.obstacle:
                compare_compiled(task, findings, self._probe.value)
            if not findings.is_whole:
                look_for_wrong_dominance(task, QUICK_CHECK_SECONDS / 2, seed)
            has_bound = decisions.is_exact or decisions.presolves or task.problem.overall_bound
            if has_bound and not findings.is_whole:
                device = Python() if decisions.obstacle else Cpu()
                self._audit = Audit(task, device, self.monitor.notice, seed)
            self._findings = None

    def _overall_bound(self) -> int | None:
        problem = self.request.problem
        if problem.overall_bound is None or not self.decisions.uses_overall_bound:
            return None
        bound = real_number("overall_bound(data)", plain(problem.overall_bound(problem.data)))
        return int(self.task.scale.functions()["key_of_bound"](bound))

    def _call_back(self, solution: Solution, seconds: float) -> None:
        problem, callback = self.request.problem, self.request.callback
        if callback is not None and solution.cost < self._announced:
            self._announced = solution.cost
            objective = verified(problem, self.task.scale, solution)
            order = problem._trimmed(solution.order)
            callback(Incumbent(objective, order, problem.label(order), self._spent + seconds))


def _check_rival(task: Task, rival: Problem, number: int) -> None:
    """In a portfolio, one rival with a wrong bound would end the race with a false proof."""
    if why := difference(identity_of(task.problem, task.scale), identity_of(rival, task.scale)):
        raise InputError(f"rival {number} is not the problem that is being solved: {why}")
    variant = dataclasses.replace(task, problem=rival)
    try:
        if not is_trusted(rival):
            look_for_contradictions(variant, QUICK_CHECK_SECONDS, QUICK_CHECK_SOLUTIONS, 0)
    except VerificationError as error:
        raise VerificationError(f"in rival {number}, {error}") from error
