"""A device's colonies, as the host sees them."""

import abc
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from secateur.heuristics import layout as walkers
from secateur.heuristics.colony import (
    ants,
    construction,
    descents,
    exchanges,
    kernels,
    layout,
    measures,
)
from secateur.heuristics.colony.layout import AFTER, BEFORE, BEST, FIRST_ANT, GUIDE, WHOLE, Bank
from secateur.heuristics.colony.plan import Plan
from secateur.heuristics.colony.survey import Survey, survey_of
from secateur.heuristics.course import Course
from secateur.model import levels, spaces
from secateur.model.scale import UNBOUNDED, WORST, Scale
from secateur.model.solution import Solution
from secateur.targets import random, records
from secateur.targets.cpu import Cpu
from secateur.targets.device import Device, Notify, Source
from secateur.targets.python import Python

HOST_MEMORY = 2 << 30  # the host writes out the first state of any device's colonies


class Nest(abc.ABC):
    """Use it from the thread that made it."""

    _is_compiled = True

    def __init__(self, course: Course, device: Device, on_cpu: bool) -> None:
        assert course.colony is not None
        self._course, self._device, self._on_cpu = course, device, on_cpu
        self._plan: Plan = course.colony
        self.name, self.walks = device.name, course.method.walks or 1
        self.ants = self._plan.ants(on_cpu)
        self._types = self._types_for(self._plan)
        self._first_tie = (
            measures.first_float_tie if course.scale.real else course.scale.functions()["first_tie"]
        )
        self._control = np.zeros(layout.CONTROL_WORDS, np.int64)
        self._control[[layout.UNTIL, layout.TARGET]] = WORST, UNBOUNDED

    def restart(self, seed: tuple[int, ...]) -> None:
        """Forget everything."""
        colonies = self._colonies = np.repeat(self._settings, self.walks)
        colonies["seed"] = random.streams(self.walks, *seed) >> np.uint64(2)
        colonies["cost"] = colonies["guide_cost"] = colonies["lead_cost"] = WORST
        colonies["is_due"], colonies["lowest"] = True, self._plan.first_trail
        self._device.upload(self._bank.states, np.zeros(len(self._bank.states), layout.STATE))
        self._carry_out_orders()

    def is_resting(self) -> bool:
        """Whether every colony has reached its iterations or the target."""
        until, target = self._control[[layout.UNTIL, layout.TARGET]]
        return bool(((self.marks["iterations"] >= until) | (self.marks["cost"] <= target)).all())

    def best(self) -> Solution | None:
        """Of the first colony with the least cost."""
        number = int(self.marks["cost"].argmin())
        if self.marks["cost"][number] == WORST:
            return None
        order = spaces.canonical(self._course.problem.space, tuple(self._best_of(number).tolist()))
        return Solution(int(self.marks["cost"][number]), order)

    def send(self, policy: int) -> np.ndarray:
        """Each colony's best, whatever the policy."""
        posts = np.zeros(self.walks, walkers.post_type(self._plan.size))
        posts["cost"] = self.marks["cost"]
        for number in np.flatnonzero(posts["cost"] < WORST).tolist():
            posts["solution"][number] = self._best_of(number)
        return posts

    def receive(self, posts: np.ndarray, policy: int) -> None:
        """A colony that takes a migrant makes it its guide, and all other trails fade."""
        colonies, costs = self._colonies, posts["cost"]
        is_better = costs < self.marks["cost"]
        is_taken = is_better if policy == walkers.REPLACE_IF_BETTER else costs < WORST
        if not is_taken.any():
            return
        states = self._device.download(self._bank.states)
        for number in np.flatnonzero(is_taken).tolist():
            colony, guide = colonies[number], number * (FIRST_ANT + self.ants) + GUIDE
            self._device.upload(self._bank.ants, self._ant(posts["solution"][number]), guide)
            states["amount"][guide] = WHOLE
            colony["guide_cost"], colony["guided_at"] = costs[number], colony["iterations"]
            if is_better[number]:
                colony["cost"], colony["improved_at"] = costs[number], colony["iterations"]
                colony["lead_cost"] = WORST
        colonies["is_due"], colonies["new_guide"] = is_taken, -1
        colonies["new_best"] = np.where(is_better, GUIDE, -1)
        colonies["first_layer"], colonies["end_layer"] = GUIDE, GUIDE + 1
        colonies["kept"], colonies["unit"] = 1 / self._plan.size, 1 / WHOLE
        colonies["lowest"] = self._plan.floor
        self._device.upload(self._bank.states, states)
        self._carry_out_orders()

    def tell(self, solution: Solution | None) -> None:
        """Let every colony go on from this solution, if it beats all of theirs."""
        if solution and solution.cost < self._first_tie(int(self.marks["cost"].min())):
            posts = np.zeros(self.walks, walkers.post_type(self._plan.size))
            posts["cost"], posts["solution"] = solution.cost, solution.order
            self.receive(posts, walkers.REPLACE_IF_BETTER)

    def close(self) -> None:
        """Give back the device."""
        self._device.close()

    @abc.abstractmethod
    def _update_rows(self) -> None:
        """Of the colonies whose update is due."""

    def _source(self, wanted: Mapping[Any, tuple[Any, ...]], stretch: int) -> Source:
        """In the types of the parameters, "data" and "bank" stand for these.

        `stretch` is the moves that a thread tries in a round of a descent.
        """
        course, plan, members = self._course, self._plan, self._device.lockstep
        named = {"data": course.packed.dtype, "bank": self._types}
        typed = {
            kernel: tuple(named.get(kind, kind) for kind in kinds)
            for kernel, kinds in wanted.items()
        }
        is_real, is_alone = course.scale.real, members == 1
        key_of_real = Scale(real=True).functions()["key_of_cost"]
        model = {
            **course.model(self._on_cpu),
            "cost": levels.cost_of(course.problem),
            "first_tie": self._first_tie,
            "remoteness": measures.remoteness_of(course.problem),
            "key_of_sum": key_of_real if is_real else ants.key_of_whole_sum,
            "any_item": construction.any_item if plan.has_far else construction.no_item,
            "far_item": construction.far_item_alone if is_alone else construction.far_item_together,
            "improve": exchanges.improve if plan.exchanges else exchanges.leave,
            "descend": descents.descend if plan.descends else descents.stay,
            "exchanges": plan.exchanges,
            "descends": plan.descends,
            "size": plan.size,
            "members": members,
            "has_arcs": isinstance(course.problem.space, spaces.Tour),
            "has_distance": course.problem.distance is not None,
            "barred": layout.BARRED if course.problem.distance else WORST,
            "has_far": plan.has_far,
            "stretch": stretch,
            "reach": stretch if is_alone else 4 if course.has_deltas else 1,
        }
        return Source(typed, model)

    def _counts(self, builders: int, layers: int) -> Bank:
        """The length of each array, for so many groups that take ants and that take rows."""
        plan, places = self._plan, self.walks * (FIRST_ANT + self.ants)
        rows, threads = self.walks * plan.size, builders * self._device.lockstep
        return Bank(
            *(layout.CONTROL_WORDS, self.walks, places, places, rows, rows, plan.size + 1),
            benches=builders,
            tallies=layers,
            walkers=places * plan.descends,
            desks=threads if plan.descends else builders,
        )

    def _types_for(self, plan: Plan) -> Bank:
        return layout.bank_type(plan, self._device.lockstep, self._on_cpu, self._course.bank_type())

    def _bytes(self, counts: Bank, types: Bank) -> int:
        return int(sum(n * kind.itemsize for n, kind in zip(counts, types, strict=True)))

    def _settle(self, counts: Bank, memory: float, notify: Notify) -> Survey:
        """Check the room, and drop lists that nobody asked for if they would split ties."""
        plan = self._plan
        if (needed := self._bytes(counts, self._types)) > memory:
            raise plan.refusal(self.name, needed, memory, self.walks, self.ants)
        survey = survey_of(self._course, self._is_compiled, notify)
        if plan.minds_ties and survey.splits_ties(plan.candidates):
            wider = plan.with_all_items()
            if self._bytes(counts, types := self._types_for(wider)) <= memory:
                self._plan, self._types = wider, types
        return survey

    def _allocate(self, counts: Bank, survey: Survey) -> None:
        """Call `restart` next."""
        course, plan, device = self._course, self._plan, self._device
        self._data = device.allocate(1, course.packed.dtype)
        device.upload(self._data, course.packed)
        bank = self._bank = Bank(*map(device.allocate, counts, self._types))
        self._settings = self._settings_for(survey)

        for block in survey.blocks():
            rows = records.zeros(block.stop - block.start, bank.rows.dtype)
            trails = records.zeros(len(rows), bank.trails.dtype)
            rows["items"] = plan.size
            near = rows["items"][:, : plan.near] = survey.items[block, : plan.near]
            if plan.has_far:
                appeals = survey.all_appeals(block)
                trails["appeal"][:, : plan.near] = np.take_along_axis(appeals, near, 1)
                np.put_along_axis(appeals, near, 0, 1)
                trails["far_appeal"][:, : plan.size] = appeals
            else:
                trails["appeal"][:, : plan.near] = survey.near_appeals(block, plan.near)
            for first in range(block.start, counts.rows, plan.size):
                device.upload(bank.rows, rows, first)
                device.upload(bank.trails, trails, first)

        lists = records.zeros(plan.size + 1, bank.lists.dtype)
        lists["reserve"], lists["price"] = plan.size, measures.FAR
        reserve, (close, price) = survey.items[:, : layout.RESERVE], survey.close_arcs()
        for name, values in (("reserve", reserve), ("close", close), ("price", price)):
            lists[name][: plan.size, : values.shape[1]] = values
        device.upload(bank.lists, lists)

    def _settings_for(self, survey: Survey) -> np.ndarray:
        plan, space = self._plan, self._course.problem.space
        pins, settings = spaces.pinned(space), np.zeros(1, layout.COLONY)
        for name, value in {
            "alpha": plan.method.alpha,
            "rho": plan.rho,
            "floor": plan.floor,
            "scale": survey.scale,
            "places": FIRST_ANT + self.ants,
            "stale_after": plan.stale_after,
            "spell": plan.spell,
            "start": pins.get(0, -1),
            "end": pins.get(plan.size - 1, -1) if plan.size > 1 else -1,
            "is_elitist": plan.is_elitist,
            "is_open": isinstance(space, spaces.Tour) and space.open,
            "is_symmetric": survey.is_symmetric,
            "adds_up": survey.adds_up,
            "new_best": -1,
            "new_guide": -1,
        }.items():
            settings[name] = value
        return settings

    def _carry_out_orders(self) -> None:
        self._device.upload(self._bank.colonies, self._colonies)
        self._update_rows()
        self._read_marks()

    def _read_marks(self) -> None:
        colonies = self._colonies = self._device.download(self._bank.colonies)
        marks, leads = np.zeros(self.walks, walkers.MARK), colonies["lead_cost"] < colonies["cost"]
        marks["cost"] = np.where(leads, colonies["lead_cost"], colonies["cost"])
        marks["improved_at"] = np.where(leads, colonies["iterations"], colonies["improved_at"])
        marks["iterations"] = colonies["iterations"]
        self.marks = marks
        """Each colony's best cost and its iterations, as of the last call."""

    def _best_of(self, number: int) -> np.ndarray:
        colony = self._colonies[number]
        place = int(colony["leader"]) if colony["lead_cost"] < colony["cost"] else BEST
        index = number * (FIRST_ANT + self.ants) + place
        return np.asarray(self._device.download(self._bank.ants, index, 1)["solution"][0])

    def _ant(self, solution: np.ndarray) -> np.ndarray:
        """As if an ant had built it."""
        ant, space = np.zeros(1, self._types.ants), self._course.problem.space
        beside, ant["solution"] = ant["beside"][0], solution
        if isinstance(space, spaces.Tour):
            ring = np.append(solution, space.size) if space.open else solution
            beside[solution, AFTER] = np.roll(ring, -1)[: space.size]
            beside[solution, BEFORE] = np.roll(ring, 1)[: space.size]
        else:
            beside[:, AFTER], beside[:, BEFORE] = solution, space.size
        return ant


class ThreadNest(Nest):
    """Colonies for so many CPU threads, each of which makes one of the `_calls`."""

    def __init__(self, course: Course, count: int, seed: tuple[int, ...], notify: Notify) -> None:
        device: Device = Cpu() if self._is_compiled else Python()
        super().__init__(course, device, on_cpu=True)
        self.threads = min(count, self.walks * self.ants)
        counts = self._counts(self.threads, self.threads)
        self._allocate(counts, self._settle(counts, HOST_MEMORY, notify))
        self._calls = self._calls_for(self._stretch(), notify)
        self.restart(seed)

    def work(self, rounds: int) -> None:
        """Take so many rounds on this thread."""
        self._open(kernels.ANTS, rounds)
        self._calls[0]()
        self._read_marks()

    def _stretch(self) -> int:
        from secateur.heuristics.walk import chunk_for  # which imports this module

        return chunk_for(self._course)

    def _calls_for(self, stretch: int, notify: Notify) -> list[Callable[[], None]]:
        source = self._source({kernels.run_thread: ("data", "bank", int)}, stretch)
        kernel = self._device.compile(source, notify)[kernels.run_thread]
        return [kernel.bind(1, self._data, self._bank, k) for k in range(self.threads)]

    def _open(self, stage: int, rounds: int) -> None:
        tasks = kernels.tasks_of(stage, self.walks, self._plan.size, self.ants)
        self._control[[layout.STAGE, layout.OPEN, layout.ROUNDS]] = stage, tasks, rounds
        self._device.upload(self._bank.control, self._control)

    def _update_rows(self) -> None:
        self._open(kernels.ROWS, 0)
        self._calls[0]()
