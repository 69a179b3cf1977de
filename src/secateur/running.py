"""Carrying out a request. What can be refused cheaply is refused before anything is compiled."""

import dataclasses
import functools
import math
import time
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from secateur.checking.audit import Audit
from secateur.checking.bounds import look_for_contradictions
from secateur.checking.moves import look_for_wrong_moves
from secateur.checking.quick import QUICK_CHECK_MOVES, QUICK_CHECK_SECONDS, QUICK_CHECK_SOLUTIONS
from secateur.checkpoint.identity import instance_id
from secateur.conclusion import conclude, verified
from secateur.counting import Census
from secateur.errors import NOT_AN_INTEGER, CompileError, InputError, LastBitError
from secateur.exact.parcel import Parcel
from secateur.exact.probe import Probe, declared_scale, scale_of
from secateur.exact.task import Task
from secateur.heuristics.course import Course
from secateur.hybrid import Relief
from secateur.model import spaces
from secateur.model.checks import real_number
from secateur.model.noise import with_noise
from secateur.model.problem import Problem, bare_cost, is_trusted
from secateur.model.scale import UNBOUNDED, WORST, Scale, plain
from secateur.model.solution import Solution
from secateur.reports.subject import Subject
from secateur.request import Request
from secateur.result import Incumbent, Result
from secateur.runtime.background import unless_interrupted
from secateur.runtime.expedition import Expedition, Stops
from secateur.runtime.ladder import Ascent
from secateur.runtime.monitor import Monitor
from secateur.runtime.scoreboard import Scoreboard
from secateur.runtime.search import Search, Settings
from secateur.runtime.strategy import AUTO_SECONDS
from secateur.targets.cpu import Cpu
from secateur.targets.python import Python
from secateur.venue import Venue, venue_for
from secateur.wandering import wander

if TYPE_CHECKING:
    from secateur.checkpoint.journal import Journal


def run(request: Request, monitor: Monitor) -> Result:
    """Hold the checkpoint, the devices and the meter for as long as the run lasts."""
    with ExitStack() as held:
        held.enter_context(closing(monitor.meter))
        monitor.energy_limit, journal = request.energy_limit or math.inf, None
        monitor.time_limit = math.inf if request.time_limit is None else request.time_limit
        if request.checkpoint is not None:
            from secateur.checkpoint.journal import Journal

            journal = Journal(request.checkpoint, request.checkpoint_interval, monitor)
            held.enter_context(closing(journal))
        result = _run(request, monitor, held.enter_context(venue_for(request, monitor)), journal)
        result = dataclasses.replace(
            result,
            energy=monitor.meter.report(result.search_seconds),
            problem=request.problem.name,
            left_out=request.problem.left_out,
            maximize=bool(request.problem.maximize),
            method=request.method_name,
            settings=request.settings,
            problem_id=instance_id(request.problem),
            _subject=Subject.of(request.problem),
        )
        return journal.credited(result) if journal else result


def _run(request: Request, monitor: Monitor, venue: Venue, journal: "Journal | None") -> Result:
    """A heuristic goes on in plain Python if the cost cannot be compiled. A proof does not.

    A proof goes to the CPU if the GPUs that were asked for could round their way to a false one.
    """
    job = _Job(request, monitor, venue, journal)
    try:
        return job.run()
    except LastBitError as error:
        venue.prove_on_cpu(error)
        return _Job(request, monitor, venue, journal).run()
    except CompileError as error:
        has_proof = request.wants_proof or request.counts or (job.is_exact and request.has_bound)
        is_final = has_proof or not venue.uses_cpu or str(error) == NOT_AN_INTEGER
        if is_final or _cost_compiles(request.problem):
            raise
        obstacle = str(error)
    return _Job(request, monitor, venue, journal, obstacle).run()


def _cost_compiles(problem: Problem) -> bool:
    try:
        Probe(dataclasses.replace(problem, bound=None), Monitor().notice).compile()
    except CompileError:
        return False
    return True


class _Job:
    def __init__(
        self,
        request: Request,
        monitor: Monitor,
        venue: Venue,
        journal: "Journal | None",
        obstacle: str | None = None,
    ) -> None:
        """`obstacle` says why nothing is compiled."""
        self._request, self._problem, self._monitor = request, request.problem, monitor
        self._began, self._obstacle = time.perf_counter(), obstacle
        self._venue, self._journal = venue, journal
        self.is_exact = request.is_exact and obstacle is None
        self._prunes = self.is_exact and request.method != "enumerate"
        probed = self._problem if self._prunes else dataclasses.replace(self._problem, bound=None)
        self._probe = Probe(probed, monitor.notice)
        self._is_trusted = is_trusted(self._problem)
        self._audit: Audit | None = None

    def run(self) -> Result:
        request, problem, monitor = self._request, self._problem, self._monitor
        work = request.work() if self.is_exact else None
        scale = declared_scale(problem)
        if scale is None and self._obstacle is None:
            scale = unless_interrupted(self._probe.scale, lambda: monitor.interrupted)
        guess = scale or scale_of(problem, real=not problem.decimals)
        fitted = monitor.waiting_for(lambda: with_noise(guess, problem))
        task = Task(problem, fitted or guess, self._prunes)
        if not request.is_whole and not task.steps.any_prefix:
            raise InputError("this problem chooses its own positions, so it has no intervals")
        limit = WORST if request.cutoff is None else task.scale.limit(request.cutoff)
        initial, stops = self._start(task.scale, limit), self._stops(task.scale, limit)
        if self._journal and (scale or not monitor.interrupted):
            self._journal.bind(problem, task.scale)
            initial = self._journal.start(initial, limit)
        else:
            self._journal = None  # without the type of the cost, the file cannot be judged
        course = Course.of(problem, task.scale, request.heuristic)
        course.searched  # noqa: B018 (refuses a neighbourhood that does not suit the space)

        floor = None
        if self.is_exact and not monitor.interrupted:
            unless_interrupted(lambda: task.packed, lambda: monitor.interrupted)  # for all workers
        if not (self._is_trusted or monitor.interrupted):
            monitor.waiting_for(lambda: self._check(task, course))
        if not monitor.interrupted:
            floor = unless_interrupted(
                lambda: self._overall_bound(task), lambda: monitor.interrupted
            )
        monitor.improved = lambda solution, seconds: self._call_back(task.scale, solution, seconds)
        preparing = time.perf_counter() - self._began
        floor = UNBOUNDED if floor is None else floor
        if work is not None:
            settings = dataclasses.replace(self._settings(work, limit, initial, stops), floor=floor)
            result = self._prove(task, course, settings, stops)
        else:
            board = Scoreboard(limit=limit, scale=task.scale, floor=floor)
            result = self._wander(course, board, initial, stops)
        if not (self._is_trusted or monitor.interrupted):
            earlier = self._journal.earlier_seconds if self._journal else 0
            ended, searched = time.perf_counter(), earlier + result.search_seconds
            unless_interrupted(
                lambda: self._recheck(result, searched),
                lambda: (
                    monitor.interrupted or monitor.gives_up(time.perf_counter() - ended, searched)
                ),
            )
        return dataclasses.replace(result, compile_seconds=result.compile_seconds + preparing)

    def _recheck(self, result: Result, searched: float) -> None:
        if result.solution and not self._obstacle:
            self._probe.value(result.solution, len(result.solution))  # NumPy too lets arrays wrap
        if self._audit:
            self._audit.run(result, searched, lambda: self._monitor.interrupted)

    def _prove(self, task: Task, course: Course, settings: Settings, stops: Stops) -> Result:
        request, monitor = self._request, self._monitor
        plan, journal, searched, whole = self._venue.plan(), self._journal, task, settings
        if journal:
            searched, settings = journal.proving(task, settings, request.exact.interval)
        stops = dataclasses.replace(stops, seconds=request.time_limit or AUTO_SECONDS)
        # Another seed than the walk beside the proof, whose steps it would repeat.
        recruit = functools.partial(self._expedition, course, stops, ~request.seed)
        with closing(Relief(recruit, task.scale, monitor)) as relief:
            if request.method == "auto":
                share = self._heuristics_share()
                settings = dataclasses.replace(settings, relief=relief, relief_share=share)
            outcome = Search(searched, settings, plan, monitor).run()
            result = relief.credited(conclude(task, outcome, settings))
        if left := outcome.closing:
            seconds = left.seconds_left(outcome.standing)
            result = dataclasses.replace(
                result, nodes_to_close=left.nodes_left, seconds_to_close=seconds
            )
        if request.counts and result.stop_reason == "completed":
            return Census(task, whole, plan, monitor, journal).take(result, request.keep)
        return result

    def _heuristics_share(self) -> float:
        """Of the time, while a proof is hopeless."""
        if self._problem.heuristic is None and self._request.has_bound:
            return 0.5  # a bound finds solutions too, perhaps better than a method nobody chose
        return 0.75 if self._request.may_climb else 0.9

    def _wander(
        self, course: Course, board: Scoreboard, initial: Solution | None, stops: Stops
    ) -> Result:
        seed, monitor, is_plain = self._request.seed, self._monitor, self._obstacle is not None
        if self._request.method == "auto" and stops.is_open_ended:
            patience = course.recipe.patience if is_plain else None
            stops = dataclasses.replace(stops, seconds=AUTO_SECONDS, stagnation=patience)
        if (
            course.own is None
            and getattr(self._problem.heuristic, "replaces", None) == course.method.name
        ):
            monitor.notice(
                "with these settings the general method runs, not the problem's faster one"
            )
        if is_plain:
            monitor.warn(f"running in plain Python, far more slowly: {self._obstacle}")
        expedition, journal = self._expedition(course, stops, seed), self._journal
        return wander(course, expedition, board, initial, stops.seconds, seed, monitor, journal)

    def _expedition(self, course: Course, stops: Stops, seed: int) -> Expedition:
        """A run that resumes draws other random numbers than those before it."""
        runs = self._journal.runs if self._journal else 0
        entropy = (seed, 0, runs) if runs else (seed,)
        party = self._venue.party(course, stops, entropy, self._obstacle is not None)
        return Expedition(course, party, stops, entropy, self._monitor)

    def _check(self, task: Task, course: Course) -> None:
        """The quick check. If it cannot try everything, an audit is made ready."""
        problem, seed = self._problem, self._request.seed
        compiled = None if self._obstacle else self._probe.value
        most = QUICK_CHECK_SOLUTIONS if self._prunes or problem.overall_bound else 3
        is_whole = look_for_contradictions(task, compiled, QUICK_CHECK_SECONDS, most, seed)
        look_for_wrong_moves(course, QUICK_CHECK_SECONDS, QUICK_CHECK_MOVES, seed)
        if (self.is_exact or problem.overall_bound) and not is_whole:
            device = Python() if self._obstacle else Cpu()
            self._audit = Audit(task, device, self._monitor.notice, seed)

    def _overall_bound(self, task: Task) -> int | None:
        """As a key, if the search has no other."""
        problem = self._problem
        has_no_other = not self.is_exact or (
            self._request.method == "auto" and not self._request.has_bound
        )
        if problem.overall_bound is not None and has_no_other:
            bound = real_number("overall_bound(data)", plain(problem.overall_bound(problem.data)))
            return int(task.scale.functions()["key_of_bound"](bound))
        return None

    def _stops(self, scale: Scale, limit: int) -> Stops:
        request = self._request
        seconds = math.inf if request.time_limit is None else min(request.time_limit, 1e300)
        target = (
            UNBOUNDED if request.target is None else min(scale.reach(request.target), limit - 1)
        )
        return Stops(
            seconds,
            request.iterations or WORST,
            target,
            request.stagnation,
            request.policy,
            self._monitor.energy_limit,
        )

    def _settings(
        self, work: Parcel, limit: int, initial: Solution | None, stops: Stops
    ) -> Settings:
        request = self._request
        exact, is_auto = request.exact, request.method == "auto"
        wants_heuristic = is_auto or (request.method != "enumerate" and request.cutoff is None)
        has_own, is_bound = self._problem.heuristic is not None, request.method == "bound"
        return Settings(
            work=work,
            is_whole=request.is_whole,
            limit=limit,
            time_limit=stops.seconds,
            target=stops.target,
            gives_up=is_auto and request.time_limit is None and request.energy_limit is None,
            heuristic=wants_heuristic and not exact.interval and (has_own or is_bound),
            late_heuristic=is_auto and not has_own,
            ascent=Ascent(at_once=is_bound) if request.may_climb else None,
            sort_children=exact.sort_children if request.method != "enumerate" else False,
            seed=request.seed,
            initial=initial,
        )

    def _start(self, scale: Scale, limit: int) -> Solution | None:
        if self._request.initial is None:
            return None
        items = spaces.checked_solution(self._problem.space, self._request.initial, "initial")
        cost = bare_cost(self._problem, items)
        if scale.key(cost) == WORST:
            raise InputError("the initial solution is infeasible")
        if scale.key(cost) >= limit:
            cost = self._problem.evaluate(items)
            raise InputError(f"the initial solution costs {cost}, which does not beat the cutoff")
        return Solution(scale.key(cost), items)

    def _call_back(self, scale: Scale, solution: Solution, seconds: float) -> None:
        if self._request.callback is not None:
            objective, order = verified(self._problem, scale, solution), solution.order
            self._request.callback(Incumbent(objective, order, self._problem.label(order), seconds))
