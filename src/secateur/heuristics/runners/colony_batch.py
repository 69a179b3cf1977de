"""A device's colonies, as the host sees them."""

import abc
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from secateur.heuristics.colony import (
    ants,
    construction,
    descents,
    exchanges,
    kernels,
    layout,
    measures,
)
from secateur.heuristics.colony.layout import (
    AFTER,
    BEFORE,
    BEST,
    FIRST_ANT,
    GUIDE,
    WHOLE,
    ColonyMemory,
)
from secateur.heuristics.colony.settings import ColonySettings
from secateur.heuristics.kernels import layout as walkers
from secateur.heuristics.runners.batch import HOST_MEMORY, Batch
from secateur.heuristics.runners.candidates import CandidateLists, candidate_lists
from secateur.heuristics.task import HeuristicTask
from secateur.model import adapters, spaces
from secateur.model.scale import WORST, Scale
from secateur.targets import random, records
from secateur.targets.cpu import Cpu
from secateur.targets.device import Device, Notify, Source
from secateur.targets.python import Python


class ColonyBatch(Batch):
    """Use it from the thread that made it."""

    _is_compiled = True

    def __init__(self, task: HeuristicTask, device: Device, on_cpu: bool) -> None:
        assert task.colony is not None
        super().__init__(task, device, layout.CONTROL_WORDS)
        self._plan: ColonySettings = task.colony
        self._on_cpu, self.walks = on_cpu, task.method.walks or 1
        self.ants = self._plan.ants(on_cpu)
        self._types = self._types_for(self._plan)
        self._first_tie = (
            measures.first_float_tie if task.scale.real else task.scale.functions()["first_tie"]
        )

    def restart(self, seed: tuple[int, ...]) -> None:
        """Forget everything."""
        colonies = self._colonies = np.repeat(self._settings, self.walks)
        colonies["seed"] = random.streams(self.walks, *seed) >> np.uint64(2)
        colonies["cost"] = colonies["guide_cost"] = colonies["lead_cost"] = WORST
        colonies["is_due"], colonies["lowest"] = True, self._plan.first_trail
        self._device.upload(self._arrays.states, np.zeros(len(self._arrays.states), layout.STATE))
        self._carry_out_orders()

    def send(self, policy: int) -> np.ndarray:
        """Each colony's best, whatever the policy."""
        migrants = np.zeros(self.walks, walkers.migrant_type(self._plan.size))
        migrants["cost"] = self.stats["cost"]
        for number in np.flatnonzero(migrants["cost"] < WORST).tolist():
            migrants["solution"][number] = self._best_of(number)[1]
        return migrants

    def receive(self, migrants: np.ndarray, policy: int) -> None:
        """A colony that takes a migrant makes it its guide, and all other trails fade."""
        colonies, costs = self._colonies, migrants["cost"]
        is_better = costs < self.stats["cost"]
        is_taken = is_better if policy == walkers.REPLACE_IF_BETTER else costs < WORST
        if not is_taken.any():
            return
        states = self._device.download(self._arrays.states)
        for number in np.flatnonzero(is_taken).tolist():
            colony, guide = colonies[number], number * (FIRST_ANT + self.ants) + GUIDE
            self._device.upload(self._arrays.ants, self._ant(migrants["solution"][number]), guide)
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
        self._device.upload(self._arrays.states, states)
        self._carry_out_orders()

    @abc.abstractmethod
    def _update_rows(self) -> None:
        """Of the colonies whose update is due."""

    def _source(self, wanted: Mapping[Any, tuple[Any, ...]], stretch: int) -> Source:
        """In the types of the parameters, "data" and "bank" stand for these.

        `stretch` is the moves that a thread tries in a round of a descent.
        """
        task, plan, members = self._task, self._plan, self._device.lockstep
        named = {"data": task.packed.dtype, "arrays": self._types}
        typed = {
            kernel: tuple(named.get(kind, kind) for kind in kinds)
            for kernel, kinds in wanted.items()
        }
        is_real, is_alone = task.scale.real, members == 1
        key_of_real = Scale(real=True).functions()["key_of_cost"]
        hooks = {
            **task.hooks(self._on_cpu),
            "cost": adapters.cost_of(task.problem),
            "first_tie": self._first_tie,
            "remoteness": measures.remoteness_of(task.problem),
            "key_of_sum": key_of_real if is_real else ants.key_of_whole_sum,
            "any_item": construction.any_item if plan.has_far else construction.no_item,
            "far_item": construction.far_item_alone if is_alone else construction.far_item_together,
            "improve": exchanges.improve if plan.exchanges else exchanges.leave,
            "descend": descents.descend if plan.descends else descents.stay,
            "exchanges": plan.exchanges,
            "descends": plan.descends,
            "size": plan.size,
            "members": members,
            "has_arcs": isinstance(task.problem.space, spaces.Tour),
            "has_distance": task.problem.distance is not None,
            "barred": layout.BARRED if task.problem.distance else WORST,
            "has_far": plan.has_far,
            "stretch": stretch,
            "reach": stretch if is_alone else 4 if task.has_deltas else 1,
        }
        return Source(typed, hooks)

    def _counts(self, builders: int, layers: int) -> ColonyMemory:
        """The length of each array, for so many groups that take ants and that take rows."""
        plan, places = self._plan, self.walks * (FIRST_ANT + self.ants)
        rows, threads = self.walks * plan.size, builders * self._device.lockstep
        return ColonyMemory(
            *(layout.CONTROL_WORDS, self.walks, places, places, rows, rows, plan.size + 1),
            workspaces=builders,
            tallies=layers,
            walkers=places * plan.descends,
            scratches=threads if plan.descends else builders,
        )

    def _types_for(self, plan: ColonySettings) -> ColonyMemory:
        return layout.memory_type(
            plan, self._device.lockstep, self._on_cpu, self._task.memory_type()
        )

    def _bytes(self, counts: ColonyMemory, types: ColonyMemory) -> int:
        return int(sum(n * kind.itemsize for n, kind in zip(counts, types, strict=True)))

    def _settle(self, counts: ColonyMemory, memory: float, notify: Notify) -> CandidateLists:
        """Check the room, and drop lists that nobody asked for if they would split ties."""
        plan = self._plan
        if (needed := self._bytes(counts, self._types)) > memory:
            raise plan.refusal(self.name, needed, memory, self.walks, self.ants)
        lists_found = candidate_lists(self._task, self._is_compiled, notify)
        if plan.minds_ties and lists_found.splits_ties(plan.candidates):
            wider = plan.with_all_items()
            if self._bytes(counts, types := self._types_for(wider)) <= memory:
                self._plan, self._types = wider, types
        return lists_found

    def _allocate(self, counts: ColonyMemory, lists_found: CandidateLists) -> None:
        """Call `restart` next."""
        plan, device, self._data = self._plan, self._device, self._uploaded_data()
        arrays = self._arrays = ColonyMemory(*map(device.allocate, counts, self._types))
        self._settings = self._settings_for(lists_found)

        for block in lists_found.blocks():
            rows = records.zeros(block.stop - block.start, arrays.rows.dtype)
            trails = records.zeros(len(rows), arrays.trails.dtype)
            rows["items"] = plan.size
            near = rows["items"][:, : plan.near] = lists_found.items[block, : plan.near]
            if plan.has_far:
                desirabilities = lists_found.all_desirabilities(block)
                trails["desirability"][:, : plan.near] = np.take_along_axis(desirabilities, near, 1)
                np.put_along_axis(desirabilities, near, 0, 1)
                trails["far_desirability"][:, : plan.size] = desirabilities
            else:
                trails["desirability"][:, : plan.near] = lists_found.near_desirabilities(
                    block, plan.near
                )
            for first in range(block.start, counts.rows, plan.size):
                device.upload(arrays.rows, rows, first)
                device.upload(arrays.trails, trails, first)

        lists = records.zeros(plan.size + 1, arrays.lists.dtype)
        lists["reserve"], lists["price"] = plan.size, measures.FAR
        reserve, (close, price) = lists_found.items[:, : layout.RESERVE], lists_found.close_arcs()
        for name, values in (("reserve", reserve), ("close", close), ("price", price)):
            lists[name][: plan.size, : values.shape[1]] = values
        device.upload(arrays.lists, lists)

    def _settings_for(self, lists_found: CandidateLists) -> np.ndarray:
        plan, space = self._plan, self._task.problem.space
        pins, settings = spaces.pinned(space), np.zeros(1, layout.COLONY)
        for name, value in {
            "alpha": plan.method.alpha,
            "rho": plan.rho,
            "floor": plan.floor,
            "scale": lists_found.scale,
            "places": FIRST_ANT + self.ants,
            "stale_after": plan.stale_after,
            "spell": plan.spell,
            "start": pins.get(0, -1),
            "end": pins.get(plan.size - 1, -1) if plan.size > 1 else -1,
            "is_elitist": plan.is_elitist,
            "is_open": isinstance(space, spaces.Tour) and space.open,
            "is_symmetric": lists_found.is_symmetric,
            "adds_up": lists_found.adds_up,
            "new_best": -1,
            "new_guide": -1,
        }.items():
            settings[name] = value
        return settings

    def _carry_out_orders(self) -> None:
        self._device.upload(self._arrays.colonies, self._colonies)
        self._update_rows()
        self._read_stats()

    def _read_stats(self) -> None:
        colonies = self._colonies = self._device.download(self._arrays.colonies)
        stats, leads = np.zeros(self.walks, walkers.STATS), colonies["lead_cost"] < colonies["cost"]
        stats["cost"] = np.where(leads, colonies["lead_cost"], colonies["cost"])
        stats["improved_at"] = np.where(leads, colonies["iterations"], colonies["improved_at"])
        stats["iterations"] = colonies["iterations"]
        self.stats = stats

    def _clearly_beats(self, cost: int, other: int) -> bool:
        return bool(cost < self._first_tie(other))

    def _best_of(self, number: int) -> tuple[int, np.ndarray]:
        colony = self._colonies[number]
        place = int(colony["leader"]) if colony["lead_cost"] < colony["cost"] else BEST
        index = number * (FIRST_ANT + self.ants) + place
        ant = self._device.download(self._arrays.ants, index, 1)[0]
        return int(self.stats["cost"][number]), ant["solution"]

    def _ant(self, solution: np.ndarray) -> np.ndarray:
        """As if an ant had built it."""
        ant, space = np.zeros(1, self._types.ants), self._task.problem.space
        beside, ant["solution"] = ant["beside"][0], solution
        if isinstance(space, spaces.Tour):
            ring = np.append(solution, space.size) if space.open else solution
            beside[solution, AFTER] = np.roll(ring, -1)[: space.size]
            beside[solution, BEFORE] = np.roll(ring, 1)[: space.size]
        else:
            beside[:, AFTER], beside[:, BEFORE] = solution, space.size
        return ant


class CpuColonyBatch(ColonyBatch):
    """Colonies for so many CPU threads, each of which makes one of the `_calls`."""

    def __init__(
        self, task: HeuristicTask, count: int, seed: tuple[int, ...], notify: Notify
    ) -> None:
        device: Device = Cpu() if self._is_compiled else Python()
        super().__init__(task, device, on_cpu=True)
        self.threads = min(count, self.walks * self.ants)
        counts = self._counts(self.threads, self.threads)
        self._allocate(counts, self._settle(counts, HOST_MEMORY, notify))
        self._calls = self._calls_for(self._stretch(), notify)
        self.restart(seed)

    def work(self, rounds: int) -> None:
        """Take so many rounds on this thread."""
        self._open(kernels.ANTS, rounds)
        self._calls[0]()
        self._read_stats()

    def _stretch(self) -> int:
        return self._task.cpu_chunk

    def _calls_for(self, stretch: int, notify: Notify) -> list[Callable[[], None]]:
        source = self._source({kernels.run_thread: ("data", "arrays", int)}, stretch)
        kernel = self._device.compile(source, notify)[kernels.run_thread]
        return [kernel.bind(1, self._data, self._arrays, k) for k in range(self.threads)]

    def _open(self, stage: int, rounds: int) -> None:
        tasks = kernels.tasks_of(stage, self.walks, self._plan.size, self.ants)
        self._control[[layout.STAGE, layout.OPEN, layout.ROUNDS]] = stage, tasks, rounds
        self._device.upload(self._arrays.control, self._control)

    def _update_rows(self) -> None:
        self._open(kernels.ROWS, 0)
        self._calls[0]()
