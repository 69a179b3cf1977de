"""Whose bounds a stored search relied on. A user's that has changed since may have been wrong."""

import dataclasses

from secateur.checkpoint.fingerprint import digest
from secateur.checkpoint.record import Record
from secateur.model.task import Task
from secateur.targets.capture import is_users

_FUNCTIONS = "prepare", "root", "extend", "branch", "bounds", "part", "weight"


def pruner_of(task: Task) -> str:
    """The digest of all that decides what is left out. Empty if none of that is the user's."""
    problem, given = task.problem, task.problem.incremental
    functions = [getattr(given, name) for name in _FUNCTIONS] if given else [problem.bound]
    codes = (getattr(each, "__code__", None) for each in functions if each is not None)
    if not task.prune or all(code and not is_users(code.co_filename) for code in codes):
        return ""
    declared = given and (given.state, given.scratch, given.screened, given.parts)
    tables = task.data[len(problem.data) :]  # `prepare` may have read them from a file
    return digest((functions, declared, tables), opens_fileless=True)


def without_stale(record: Record, task: Task) -> Record:
    """Less all that rests on a user's bound other than the present one; itself if nothing does."""
    if not task.prune:  # `enumerate` takes up nothing that was pruned
        return record
    trusted = "", pruner_of(task)
    stages = {name: stage for name, stage in record.stages.items() if stage.pruner in trusted}
    if len(stages) == len(record.stages):
        return record
    if "proof" in stages:
        return dataclasses.replace(record, stages=stages)
    history = tuple((seconds, cost, None) for seconds, cost, _ in record.history)
    return dataclasses.replace(record, stages=stages, history=history, steps=(), dial=0)
