"""The trees that a problem can be searched in: its own, and one for each of its `alternatives`."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from secateur.checkpoint import replay, stages
from secateur.checkpoint.record import Stage
from secateur.common.errors import VerificationError
from secateur.model.problem import Problem
from secateur.model.task import Task
from secateur.results.result import Result
from secateur.solver.job import Job


@dataclass(frozen=True, eq=False)
class Tree:
    """One way to search a problem."""

    number: int
    """0 for the problem's own, and else that of the alternative, from 1."""
    task: Task
    checker: Job
    """The job that checks this tree's functions, and audits what they prove."""

    @property
    def name(self) -> str:
        given = self.task.problem.incremental
        if given and given.tree:
            return f"the tree {given.tree}"
        return f"alternative {self.number}" if self.number else "the first tree"

    def preflight(self) -> None:
        """Run the checks that need compiled code."""
        with naming(self.number):
            self.checker.check_compiled()

    def audit(self, result: Result) -> None:
        """Give a result that an alternative has had a part in its second look."""
        if self.number:
            with naming(self.number):
                self.checker.audit(result)


def variants(problem: Problem) -> list[Problem]:
    """Return the problem with each of its alternatives for an `incremental`."""
    others = problem.alternatives if problem._has_pruning else ()
    return [dataclasses.replace(problem, incremental=each, alternatives=()) for each in others]


def are_built_in(problem: Problem) -> bool:
    """Whether the alternatives came with a built-in problem, and so need no check."""
    original = problem._original
    return original is not None and original.fields["alternatives"] == problem.alternatives


@contextmanager
def naming(number: int) -> Iterator[None]:
    """Let an error say which alternative is wrong, unless the number is 0."""
    try:
        yield
    except VerificationError as error:
        if not number:
            raise
        raise VerificationError(f"in alternative {number}, {error}") from error


def trees_of(job: Job) -> list[Tree]:
    """List the trees that a run may search, from the one that it begins in.

    Stored work goes on in its own tree. A user's alternatives get their quick check here, so that
    a wrong one is found on small instances too, which would never come to use it.
    """
    request = job.request
    may_change = request.is_whole and request.exact.scheme != "portfolio"
    trees = [Tree(0, job.task, job)]
    if may_change and job.decisions.prunes and not job.task.layering:
        trees += [_tree(job, *each) for each in enumerate(variants(request.problem), 1)]
    stored = job.checkpointer.searches if job.checkpointer else []
    if len(trees) == 1 or not stored:
        return trees
    stage = next((each for each in stored if len(each.work)), stored[0])
    return [tree for tree in trees if _has_made(tree.task, stage)][:1] or trees


def _has_made(task: Task, stage: Stage) -> bool:
    return stage.tree == replay.tree_of(task) and stage.pruner in ("", stages.pruner_of(task))


def _tree(job: Job, number: int, variant: Problem) -> Tree:
    task = dataclasses.replace(job.task, problem=variant)
    if job.is_trusted or are_built_in(job.request.problem):
        return Tree(number, task, job)
    request, improved = dataclasses.replace(job.request, problem=variant), job.monitor.improved
    with naming(number):
        checker = Job(request, job.decisions, job.backend, None, job.monitor)
    job.monitor.improved = improved
    return Tree(number, checker.task, checker)
