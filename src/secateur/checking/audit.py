"""The audit of a result: a second look for a solution that its bound says cannot exist.

A proof is only as good as the problem's functions. They run here with every index and every signed
overflow checked. The tree is searched again, with and without its dominance rules. Then a small
space is enumerated, and in a large one the solutions of a local search are followed down the tree.
Compiled code only finds suspects; plain Python says what is wrong with them.
"""

import math
import random
import time
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from secateur.checking import audit_kernels as kernels
from secateur.checking.bounds import explain, usual_cause
from secateur.checking.plain import Caller, Items, Path, brief
from secateur.common.errors import VerificationError
from secateur.exact.kernels import confinement, layout
from secateur.model import spaces
from secateur.model.incremental import decision
from secateur.model.problem import bare_cost
from secateur.model.scale import UNBOUNDED, WORST
from secateur.model.task import Task
from secateur.results.result import Result
from secateur.targets import records
from secateur.targets.device import Device, Notify, Source
from secateur.targets.random import seeded

SHARE, LEAST_SECONDS = 0.03, 0.1  # of the search's time, and for any search
ENUMERATION_SECONDS = 1.0  # a space that takes no longer is enumerated, however short the proof
_LONGEST_CALL = 0.1  # seconds
_MOST_LEAVES = 10**12


class Audit:
    """Audits the results of one task. Making it compiles the audit's kernels."""

    def __init__(self, task: Task, device: Device, notify: Notify, seed: int) -> None:
        self._task, self._space, self._random = task, task.space, random.Random(seed)
        self._has_tree = task.has_pruning
        packed = task.packed if self._has_tree else records.pack(task.problem.data)
        arrays = packed, records.zeros(1, kernels.memory_type(task))
        wanted: dict[Any, Any] = {kernels.sweep: arrays, kernels.walk: arrays}
        functions = task.hooks()
        if self._has_tree:
            functions["confine"] = confinement.confiner(task.space)
            self._rows = records.zeros(task.depth, kernels.row_type(task))
            wanted[kernels.search] = *arrays, self._rows
        types = {kernel: tuple(each.dtype for each in given) for kernel, given in wanted.items()}
        compiled = device.compile(Source(types, functions, is_checked=True), notify)
        self._calls = {kernel: compiled[kernel].bind(1, *wanted[kernel]) for kernel in wanted}
        self._memory = memory = arrays[1][0]
        pins, size = spaces.pinned(task.space), task.space.size
        memory["first"], memory["stop"] = 0 in pins, size - (size - 1 in pins and size > 1)
        memory["sizes"], memory["stream"] = task.space.sizes, seeded(seed)
        confinement.describe(task.space, memory["control"])
        memory["control"][layout.RANKED_ROWS] = task.depth + 1

    def run(self, result: Result, searched: float, interrupted: Callable[[], bool]) -> None:
        """Raise `VerificationError` if the result's bound or count turns out to be wrong."""
        scale, best, count = self._task.scale, result.solution, result.count
        if result.status == "optimal" and best:
            self._bound = scale.key(bare_cost(self._task.problem, best))
        elif result.bound is not None:
            key = scale.limit(result.bound)
            self._bound = key - (abs(key) >> 50 if scale.decimals else 0)  # shown as a float
        else:
            self._bound = WORST if result.status == "infeasible" else UNBOUNDED
        self._limit = int(scale.functions()["first_tie"](self._bound))
        self._interrupted = interrupted
        if self._bound == UNBOUNDED:
            return
        began, seconds = _clock(), max(LEAST_SECONDS, SHARE * searched)
        if self._has_tree:
            for exhaustive in (False, True)[: 1 + self._task.steps.has_rules]:
                self._search(exhaustive, seconds / 4)
        patience = ENUMERATION_SECONDS if result.stop_reason == "completed" else LEAST_SECONDS
        if not self._enumerate(count, max(seconds / 2, patience)):
            self._walk(best, max(seconds / 4, seconds - (_clock() - began)))

    def _search(self, exhaustive: bool, seconds: float) -> None:
        """Search the whole tree if there is time, and else ever larger parts of it at random."""
        for steps in self._slices(seconds):
            self._memory["control"][layout.EXHAUSTIVE] = exhaustive
            self._call(kernels.search, steps=steps, limit=self._limit, is_guided=False)
            if self._memory["is_done"]:
                return

    def _enumerate(self, count: int | None, seconds: float) -> bool:
        """Evaluate every solution if the space is small enough, and return whether it was."""
        if not spaces.has_at_most(self._space, _MOST_LEAVES):
            return False
        memory, left, began = self._memory, spaces.solution_count(self._space), _clock()
        memory["trial"], memory["counted"] = next(spaces.every_solution(self._space)), 0
        ties, done = min(WORST, self._task.scale.last_tie(self._bound) + 1), 0
        for steps in self._slices(1.2 * seconds):
            self._call(kernels.sweep, steps=steps, limit=ties)
            if memory["is_done"]:
                if count not in (None, memory["counted"]):
                    raise VerificationError(
                        f"the search counted {count} optimal solutions, but there are "
                        f"{memory['counted']}; a bound or a weight is wrong"
                    )
                return True
            done, spent = done + steps, _clock() - began
            if spent > seconds / 100 and spent * left / done > seconds:
                break
        return False

    def _walk(self, best: Items | None, seconds: float) -> None:
        """Follow the best solution, then local optima reached from it and from random starts."""
        if best and self._has_tree:
            self._follow(best)
        if self._memory["stop"] <= self._memory["first"]:
            return
        for number, steps in enumerate(self._slices(seconds, growth=1.3)):
            start = best if number % 2 else None
            trial = start or spaces.random_solution(self._space, self._random)
            self._call(kernels.walk, steps=steps, trial=trial)
            if self._has_tree and self._memory["best_key"] < WORST:
                self._follow(self._solution("best"))

    def _follow(self, solution: Items) -> None:
        """Check that, with the limit just short of a solution, no node above it prunes it."""
        memory = self._memory
        self._call(kernels.walk, steps=0, trial=solution)
        limit = min(WORST, self._task.scale.last_tie(int(memory["best_key"])) + 1)
        memory["control"][layout.EXHAUSTIVE] = True
        self._call(kernels.search, steps=self._task.depth, limit=limit, is_guided=True)
        if memory["is_cut_off"]:
            self._reject(solution, f"once compiled, the bounds rule out {brief(solution)}")

    def _slices(self, seconds: float, growth: float = 2) -> Iterator[int]:
        """Yield the number of steps for each kernel call, growing while the calls are short."""
        steps, now = 1.0, _clock()
        deadline = now + seconds
        while now < deadline and not self._interrupted():
            yield int(steps)
            before, now = now, _clock()
            steps *= growth if now - before < min(_LONGEST_CALL, seconds / 8) else 1

    def _call(self, kernel: Any, **fields: Any) -> None:
        memory = self._memory
        for name, value in {"is_done": False, "best_key": WORST, **fields}.items():
            memory[name] = value
        try:
            self._calls[kernel]()
        except Exception as error:
            self._repeat_in_python(kernel)
            raise VerificationError(f"in the audit of the result, {error}") from None
        if memory["best_key"] < self._limit:
            solution, scale = self._solution("best"), self._task.scale
            claim = f"nothing beats {scale.shown(self._bound)}"
            self._reject(
                solution,
                f"the search found that {'nothing is feasible' if self._bound == WORST else claim}"
                f", but {brief(solution)} costs {scale.shown(int(memory['best_key']))}; "
                f"{usual_cause(self._task, solution)}",
            )

    def _repeat_in_python(self, kernel: Any) -> None:
        """Repeat the call that failed, since an exception of compiled code names no line."""
        memory, trial = self._memory, tuple(self._memory["trial"].tolist())
        if kernel is not kernels.search:
            explain(self._task, trial)
            return
        limit, exhaustive = int(memory["limit"]), bool(memory["control"][layout.EXHAUSTIVE])
        path = Path(Caller(self._task, math.inf), limit, 0, lambda: 0, exhaustive)
        for step in self._rows[["branching", "taken"]][: memory["depth"]].tolist():
            path.extend(*decision(*step))
        path.expand()

    def _reject(self, solution: Items, finding: str) -> NoReturn:
        explain(self._task, solution)
        raise VerificationError(finding)

    def _solution(self, field: str) -> Items:
        return spaces.canonical(self._space, tuple(self._memory[field].tolist()))


def _clock() -> float:
    """Return mostly thread time, so a busy machine audits no less. But a cost may sleep."""
    return time.thread_time() + time.perf_counter() / 10
