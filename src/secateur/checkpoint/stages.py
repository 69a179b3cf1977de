"""Decides how much of a stored search the present one can resume."""

from dataclasses import replace

import numpy as np

from secateur.checkpoint import replay
from secateur.checkpoint.container import UnusableError
from secateur.checkpoint.fingerprint import digest
from secateur.checkpoint.record import Record, Stage
from secateur.common.errors import VerificationError
from secateur.common.wording import number
from secateur.exact.deepening.ledger import IterativeDeepening, Unfinished
from secateur.exact.ledger import GlobalSnapshot, Tally
from secateur.exact.packed_work import PackedWork
from secateur.exact.search_settings import SearchSettings
from secateur.model.scale import WORST
from secateur.model.solution import Solution
from secateur.model.states import StateProblem
from secateur.model.task import Task
from secateur.targets.capture import is_users
from secateur.targets.device import Notify

_FUNCTIONS = "prepare", "root", "extend", "branch", "bounds", "part", "weight"


def pruner_of(task: Task) -> str:
    """Return the digest of all that decides what is pruned, or "" if none of it is the user's."""
    problem, given = task.problem, task.problem.incremental
    presolve = [problem.presolve] if problem.presolve else []  # steps store its bound
    if task.prune and isinstance(problem, StateProblem):
        fields = [list(group) for group in (problem.key, problem.less, problem.more)]
        return digest((problem.bound, problem.options, fields, *presolve), opens_fileless=True)
    functions = [getattr(given, name) for name in _FUNCTIONS] if given else [problem.bound]
    functions += presolve
    codes = (getattr(each, "__code__", None) for each in functions if each is not None)
    if not task.prune or all(code and not is_users(code.co_filename) for code in codes):
        return ""
    declared: object = given and (given.state, given.scratch, given.screened, given.parts)
    if given and given.key is not None:
        declared = declared, given.key, given.less, given.more
    tables = task.data[len(problem.data) :]  # `prepare` may have read them from a file
    return digest((functions, declared, tables), opens_fileless=True)


def without_stale(record: Record, task: Task) -> Record:
    """Drop what rests on a user's earlier bound, which may have been wrong, or return `record`."""
    if not task.prune:  # `enumerate` takes up nothing that was pruned
        return record
    trusted = "", pruner_of(task)
    stages = {name: stage for name, stage in record.stages.items() if stage.pruner in trusted}
    if len(stages) == len(record.stages):
        return record
    if "proof" in stages:
        return replace(record, stages=stages)
    history = tuple((seconds, cost, None) for seconds, cost, _ in record.history)
    return replace(record, stages=stages, history=history, steps=(), dial=0)


def for_proof(
    stored: Stage | None,
    best: Solution | None,
    task: Task,
    settings: SearchSettings,
    interval: tuple[int, int] | None,
) -> tuple[Stage, str | None]:
    """Return the stage to resume, and a warning if progress is lost. `best` is from the file."""
    fresh = replace(_fresh(task, settings), interval=interval)
    if stored is None:
        return fresh, None
    _check_fit(stored, fresh, task)
    in_steps = bool(settings.deepening_start and settings.deepening_start.at_once)
    is_looser = stored.limit < min(fresh.limit, best.cost if best else WORST)
    if is_looser and not in_steps:
        cutoff = number(task.scale.shown(stored.limit))
        raise UnusableError(f"is of a search with the cutoff {cutoff}; give that one")
    known = min(filter(None, (best, settings.initial)), key=lambda each: each.cost, default=None)
    proved = min(stored.limit, stored.work.bound)
    if known and settings.is_whole and task.scale.last_tie(known.cost) < proved:
        raise VerificationError(
            f"a bound that the checkpoint's search used is wrong, as {list(known.order)} beats "
            "what it proved; mend the bound, and delete the checkpoint"
        )
    if is_looser:
        return _above_its_cutoff(stored, fresh, task)
    if not len(stored.work):
        return stored, None
    is_pruned = stored.is_pruned or fresh.is_pruned
    stage, loss = replace(stored, is_pruned=is_pruned, pruner=fresh.pruner), None
    is_tighter = settings.limit < min(stored.limit, known.cost if known else WORST)
    if is_tighter and (_is_under_way(stored) or not in_steps):
        loss = "with a tighter cutoff, the checkpoint will no longer serve a looser one"
    if _is_same_tree(stage, task):
        return stage, loss
    if task.steps.any_prefix and replay.is_left_to_right(stage.work):
        return replace(stage, tree=fresh.tree, is_mixed=True), loss
    return _started_again(stage, fresh, task), (
        "the checkpoint's search branched in another way, so only its best solution, its bound "
        f"{'and its decisions from left to right ' * task.steps.any_prefix}carry over, and the "
        "rest is searched again; Incremental(tree=) says that two versions branch alike"
    )


def has_proved(stored: Stage | None, limit: int) -> bool:
    """Whether a search with a looser limit has already proved that nothing is below this one."""
    return stored is not None and limit < stored.limit and limit <= stored.work.bound


def for_step(stored: Stage | None, proof: Stage, task: Task) -> Unfinished | None:
    """Return the step to resume, only in its own tree. The proof's work has the earlier bounds."""
    if stored is None or not _is_same_tree(stored, task) or stored.is_mixed > proof.is_mixed:
        return None
    return Unfinished(stored.work, stored.limit, stored.tally.nodes, stored.was_lowered)


def after_step(
    stages: dict[str, Stage], proof: Stage, snapshot: GlobalSnapshot, deepening: IterativeDeepening
) -> dict[str, Stage]:
    """Return the stages of iterative deepening. The proof gets the bound and all the nodes."""
    step, limit, bound = deepening.snapshot_step, deepening.limit, deepening.bound
    stages, work = dict(stages), snapshot.work()
    if step.level is not None:
        stages.pop("step", None)
    if step.cutoff >= limit and len(proof.work):
        proof = replace(proof, work=work, limit=limit)
    elif step.level is not None and step.trial is None and len(work):
        unfinished = replace(proof, work=work, tally=Tally(step.nodes), limit=step.cutoff)
        stages["step"] = replace(unfinished, was_lowered=step.was_lowered)
    work = replace(proof.work, bounds=np.maximum(proof.work.bounds, bound))
    if len(work) and work.bound >= limit:
        work, proof = PackedWork.empty(work.space), replace(proof, limit=limit)
    return stages | {"proof": replace(proof, work=work, tally=snapshot.tally)}


def for_count(stored: Stage | None, task: Task, settings: SearchSettings, notify: Notify) -> Stage:
    """Resume a stored count or list if it fits, or start anew, as nothing may be counted twice."""
    fresh = _fresh(task, settings)
    if stored is None:
        return fresh
    can_replay = _is_same_tree(stored, task) or (
        not task.weighs and task.steps.any_prefix and replay.is_left_to_right(stored.work)
    )
    can_go_on = not len(stored.work) or (can_replay and stored.is_weighted == task.weighs)
    is_alike = stored.limit == fresh.limit and stored.is_pruned <= fresh.is_pruned
    if can_go_on and is_alike and stored.room >= task.room:
        return replace(
            stored, tree=fresh.tree, room=task.room, is_pruned=fresh.is_pruned, pruner=fresh.pruner
        )
    notify("the stored count was made in another way, so it starts anew")
    return fresh


def _is_same_tree(stored: Stage, task: Task) -> bool:
    most = int(stored.work.splits.max(initial=0))
    return stored.tree == replay.tree_of(task) and most <= task.steps.splits


def _fresh(task: Task, settings: SearchSettings) -> Stage:
    return Stage(
        work=settings.work,
        tally=Tally(),
        limit=settings.limit,
        interval=None,
        tree=replay.tree_of(task),
        is_mixed=False,
        room=task.room,
        is_weighted=task.weighs,
        is_pruned=task.has_pruning,
        pruner=pruner_of(task),
    )


def _check_fit(stored: Stage, fresh: Stage, task: Task) -> None:
    if stored.interval != fresh.interval:
        raise UnusableError("is of another interval of this problem")
    if stored.is_pruned and not task.prune:
        raise UnusableError("is of a search with bounds, so enumerate cannot go on from it")


def _above_its_cutoff(stored: Stage, fresh: Stage, task: Task) -> tuple[Stage, str | None]:
    """Keep only the bound of a proof with a tighter cutoff, as steps start from the root."""
    first_tie = task.scale.functions()["first_tie"]
    bound = min(stored.work.bound, int(first_tie(stored.limit)))
    loss = "with a looser cutoff, only the bound of the checkpoint's proof carries over"
    stage = replace(fresh, work=_bounded(fresh.work, bound), tally=stored.tally)
    return stage, loss if _is_under_way(stored) else None


def _is_under_way(proof: Stage) -> bool:
    """Whether it has gone below the root's children, so that it has more to lose than its bound."""
    return bool(proof.work.rows.max(initial=0) > 2)


def _started_again(stage: Stage, fresh: Stage, task: Task) -> Stage:
    if task.steps.any_prefix:
        work = replay.widened(stage.work)
        return replace(stage, work=work, tree=fresh.tree, is_mixed=bool(work.rows.max() > 1))
    work = _bounded(fresh.work, stage.work.bound)
    return replace(stage, work=work, tree=fresh.tree, is_mixed=False)


def _bounded(work: PackedWork, bound: int) -> PackedWork:
    return replace(work, bounds=np.full_like(work.bounds, bound))
