"""Resumes a run from its checkpoint, and stores its progress for the next run."""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from secateur.checkpoint import container, identity, stages
from secateur.checkpoint.record import Moment, Record, Stage, Walks, from_fields, to_fields
from secateur.checkpoint.store import BEST, BestSoFar, Fields, Store
from secateur.common.wording import counted, number
from secateur.exact.deepening.ledger import DeepeningStart, IterativeDeepening
from secateur.exact.ledger import GlobalSnapshot, WorkLedger
from secateur.exact.packed_work import PackedWork
from secateur.exact.search_settings import SearchSettings
from secateur.model.problem import Problem
from secateur.model.scale import WORST, Scale
from secateur.model.solution import Solution
from secateur.model.task import Task
from secateur.results.fields import Moment as ResultMoment
from secateur.results.result import Result
from secateur.runtime.monitor import Monitor
from secateur.runtime.status import MAX_HISTORY, SearchStatus

INTERVAL = 60.0  # seconds, or as much more as keeps writing within
SHARE = 0.01  # of the time
MIGRANT_BYTES = 64 << 20  # the most that is kept of a heuristic's walks


class Checkpointer:
    """A run's checkpoint. Making it locks and reads the file; `bind` must be called next."""

    def __init__(
        self, path: str | os.PathLike[str], interval: float | None, monitor: Monitor
    ) -> None:
        self._store, self._interval, self._monitor = Store(path), interval, monitor
        self._took = 0.0
        self._failure: str | None = None
        self._earlier = self._record = Record({})
        try:
            self._fields, self._best_fields = self._store.read(), self._store.read(BEST)
        except BaseException:
            self.close()
            raise

    def bind(self, problem: Problem, scale: Scale) -> None:
        """Load the stored record for this problem, and refuse a file that is of another."""
        if self._record.problem:  # the run starts over, in plain Python or on the CPU
            return
        present = identity.identity_of(problem, scale)
        record = self._opened(self._fields, "", present, problem)
        if record.incumbent and not identity.costs_the_same(problem, scale, record.incumbent):
            raise self._of_another(record.problem, "its best solution has another cost here")
        if not all(identity.costs_the_same(problem, scale, each) for each in record.sample):
            why = "some solutions have other costs here, as when a file that the cost reads changes"
            raise self._of_another(record.problem, why)
        later = self._opened(self._best_fields, BEST, present, problem).incumbent
        if later and identity.costs_the_same(problem, scale, later):  # it was saved unverified
            record = replace(record, incumbent=min(later, record.incumbent or later))
        if present["kind"] == "own" and not record.sample:
            drawn = self._monitor.waiting_for(lambda: identity.draw_sample(problem, scale))
            record = replace(record, sample=drawn or ())
        self._earlier = self._record = replace(record, problem=present)
        self._best = BestSoFar(self._store, present, record.incumbent)
        if self._fields or record.incumbent:
            best = record.incumbent and scale.shown(record.incumbent.cost)
            self._monitor.notice(
                f"resuming from {self._store.name}: {record.seconds:,.1f} s of search in "
                f"{counted(record.runs, 'run')}, best {number(best)}"
            )

    @property
    def runs(self) -> int:
        return self._earlier.runs

    @property
    def searches(self) -> list[Stage]:
        """The exact searches that are on record."""
        return list(self._record.stages.values())

    @property
    def earlier_seconds(self) -> float:
        """The search time of the runs before this one."""
        return self._earlier.seconds

    @property
    def interval(self) -> float:
        """The seconds until the next checkpoint."""
        return self._interval or max(INTERVAL, self._took / SHARE)

    def start(self, initial: Solution | None, limit: int) -> Solution | None:
        """Return the better of `initial` and the stored incumbent, if it is below the limit."""
        known = (each for each in (self._earlier.incumbent, initial) if each and each.cost < limit)
        return min(known, key=lambda each: each.cost, default=None)

    def proving(
        self, task: Task, settings: SearchSettings, interval: tuple[int, int] | None
    ) -> tuple[Task, SearchSettings]:
        """Adapt a task and its settings so that the proof resumes and is stored in its turn."""
        self._drop_stale(task)
        stored, best = self._record.stages.get("proof"), self._record.incumbent
        try:
            stage, loss = stages.for_proof(stored, best, task, settings, interval)
        except container.UnusableError as error:
            raise self._store.refusal(str(error)) from None
        if stages.has_proved(stored, settings.limit):
            return task, _finished(settings, stage)
        if loss:
            self._monitor.warn(
                f"{loss}. The checkpoint as it was is in {self._store.keep_previous()}"
            )
        if settings.deepening_start:
            step = stages.for_step(self._record.stages.get("step"), stage, task)
            start = DeepeningStart(settings.deepening_start.at_once, self._record.steps, step)
            settings = replace(settings, deepening_start=start)
        return self._keeping("proof", stage, task.turned(self._record.dial), settings)

    def change_tree(self) -> None:
        """Forget the searches on record, since this run begins its proof again in another tree."""
        self._record = replace(self._record, stages={}, steps=(), dial=0)

    def counting(self, task: Task, settings: SearchSettings) -> tuple[Task, SearchSettings]:
        """Adapt a task and its settings so that a count or a list resumes and is stored."""
        name = "list" if task.room else "count"
        stored = self._record.stages.get(name)
        stage = stages.for_count(stored, task, settings, self._monitor.notice)
        if len(stage.tally.listed) >= settings.enough:
            return task, _finished(settings, stage)
        return self._keeping(name, stage, task, settings)

    def walks(self, method: str) -> Walks | None:
        """Return the stored walks. Another method takes their solutions, and counts from zero."""
        walks = self._record.walks
        if walks is None or walks.method == method:
            return walks
        return Walks(method, 0, walks.migrants)

    def keep_walks(
        self, method: str, iterations: int, migrants: np.ndarray, status: SearchStatus
    ) -> None:
        """Store a heuristic's iteration count and the best solutions of its walks."""
        migrants = migrants[migrants["cost"] < WORST]
        if not len(migrants) and self._record.walks:
            migrants = self._record.walks.migrants
        room = MIGRANT_BYTES // migrants.itemsize
        best = np.sort(np.argsort(migrants["cost"], kind="stable")[:room])
        self._write(status, tells_history=True, walks=Walks(method, iterations, migrants[best]))

    def following(self, status: SearchStatus) -> AbstractContextManager[None]:
        return self._best.following(status)

    def keep_best(self, status: SearchStatus) -> None:
        """Store the incumbent of a run that has failed, beside the progress last stored."""
        if status.incumbent:
            self._write(status, tells_history=False)

    def credited(self, result: Result) -> Result:
        """Add the time and history of earlier runs to a result, and any error in writing."""
        history = self._continued([astuple(moment) for moment in result.history])
        return replace(
            result,
            search_seconds=self._earlier.seconds + self._monitor.searched,
            history=tuple(ResultMoment(*moment) for moment in history),
            checkpoint_error=self._failure,
        )

    def close(self) -> None:
        self._store.close()

    def _opened(
        self, fields: Fields | None, ending: str, present: dict[str, Any], problem: Problem
    ) -> Record:
        if fields is None:
            return Record(present)
        header, arrays = fields
        try:
            why = identity.difference(header["problem"], present)
            record = Record(present) if why else from_fields(header, arrays, problem.space)
        except container.MALFORMED as error:
            raise self._store.refusal(f"is damaged: {error}", ending) from None
        if why:
            raise self._of_another(header["problem"], why, ending)
        return record

    def _of_another(self, stored: dict[str, Any], why: str, ending: str = "") -> Exception:
        name = f" ({stored['name']})" if stored.get("name") else ""
        return self._store.refusal(f"is of another problem{name}: {why}", ending)

    def _drop_stale(self, task: Task) -> None:
        record = stages.without_stale(self._record, task)
        if record is not self._record:
            self._monitor.warn(
                "the bound has changed, so what the earlier one pruned is searched again, from the "
                f"best solution. The checkpoint as it was is in {self._store.keep_previous()}"
            )
            self._earlier = self._record = record

    def _keeping(
        self, name: str, stage: Stage, task: Task, settings: SearchSettings
    ) -> tuple[Task, SearchSettings]:
        def keep(snapshot: GlobalSnapshot | None, ledger: WorkLedger) -> None:
            nonlocal stage
            if snapshot is None:
                self.keep_best(ledger)
                return
            if isinstance(ledger, IterativeDeepening):
                kept = stages.after_step(self._record.stages, stage, snapshot, ledger)
                stage = kept["proof"]
                steps, dial = ledger.cutoffs.measures, ledger.dial.setting
                self._write(ledger, True, stages=kept, steps=steps, dial=dial)
                return
            work = snapshot.work()
            if work.bound >= ledger.limit:
                work = PackedWork.empty(task.space)
            is_unchanged = not len(stage.work)  # then it still holds for the looser limit
            limit = stage.limit if is_unchanged else ledger.limit
            now = replace(stage, work=work, tally=snapshot.tally, limit=limit)
            kept, dial = self._record.stages | {name: now}, ledger.rehearsed or self._record.dial
            self._write(ledger, name == "proof", stages=kept, dial=dial)

        saver = _Saver(self, keep)
        settings = replace(settings, work=stage.work, earlier=stage.tally, keep=saver)
        return task.but(exhaustive=True) if stage.is_mixed else task, settings

    def _continued(self, history: list[Moment]) -> tuple[Moment, ...]:
        earlier = self._earlier
        moments = list(earlier.history)
        for seconds, cost, bound in history:
            if not moments or moments[-1][1:] != (cost, bound):
                moments.append((earlier.seconds + seconds, cost, bound))
        while len(moments) > MAX_HISTORY:
            del moments[1:-1:2]
        return tuple(moments)

    def _write(self, status: SearchStatus, tells_history: bool, **changes: object) -> None:
        """Write the file. The incumbent is read last, so it is as good as any stored limit."""
        began, record = time.perf_counter(), self._record
        known = (each for each in (record.incumbent, status.incumbent) if each)
        self._record = replace(
            record,
            runs=self._earlier.runs + 1,
            seconds=self._earlier.seconds + self._monitor.searched,
            history=self._continued(list(status.history)) if tells_history else record.history,
            incumbent=min(known, key=lambda each: each.cost, default=None),
            **changes,  # type: ignore[arg-type]
        )
        name, had_failed = self._store.name, self._failure is not None
        try:
            self._store.write(container.encode(*to_fields(self._record)))
            self._failure = None
            self._best.supersede(self._record.incumbent)
        except OSError as error:
            self._failure = f"{name}: cannot be written: {error.strerror}"
            if not had_failed or status.stopping:
                which = "last " * status.stopping
                self._monitor.warn(
                    f"the {which}checkpoint could not be written to {name}: {error.strerror}. "
                    "The previous one, if there was one, is kept"
                )
        if had_failed and self._failure is None:
            self._monitor.notice(f"{name} can be written again")
        self._took = time.perf_counter() - began


@dataclass(frozen=True)
class _Saver:
    checkpointer: Checkpointer
    keep: Callable[[GlobalSnapshot | None, WorkLedger], None]

    @property
    def interval(self) -> float:
        return self.checkpointer.interval

    def following(self, status: SearchStatus) -> AbstractContextManager[None]:
        return self.checkpointer.following(status)

    def __call__(self, snapshot: GlobalSnapshot | None, ledger: WorkLedger) -> None:
        self.keep(snapshot, ledger)


def _finished(settings: SearchSettings, stage: Stage) -> SearchSettings:
    """Return the settings of a search with nothing left to do, and so nothing to store."""
    return replace(settings, work=PackedWork.empty(stage.work.space), earlier=stage.tally)
