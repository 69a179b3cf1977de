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
from secateur.heuristics.colony.layout import AFTER, BEFORE, FIRST_ANT, GUIDE, ColonyMemory
from secateur.heuristics.colony.settings import ColonySettings
from secateur.heuristics.kernels import layout as walkers
from secateur.heuristics.runners.batch import HOST_MEMORY, Batch
from secateur.heuristics.runners.candidates import CandidateLists, candidate_lists
from secateur.heuristics.task import HeuristicTask, Seed
from secateur.model import adapters, spaces
from secateur.model.scale import WORST, Scale
from secateur.targets import random, records
from secateur.targets.cpu import Cpu
from secateur.targets.device import Device, Notify, Source
from secateur.targets.python import Python


class ColonyBatch(Batch):
    """The memory and the migrations of a device's colonies. Use it from the thread that made it."""

    _is_compiled = True

    def __init__(self, task: HeuristicTask, device: Device, on_cpu: bool) -> None:
        assert task.colony is not None
        super().__init__(task, device, layout.CONTROL_WORDS)
        self._config: ColonySettings = task.colony
        self._on_cpu, self.walks = on_cpu, task.method.walks or 1
        self.ants = self._config.ants(on_cpu)
        self._types = self._types_for(self._config)
        first_tie = task.scale.functions()["first_tie"]
        self._first_tie = measures.first_float_tie if task.scale.real else first_tie

    def restart(self, seed: Seed) -> None:
        colonies = self._colonies = np.repeat(self._settings, self.walks)
        colonies["seed"] = random.streams(self.walks, *seed) >> np.uint64(2)
        colonies["cost"] = colonies["guide_cost"] = colonies["lead_cost"] = WORST
        colonies["is_due"], colonies["lowest"] = True, self._config.first_trail
        self._device.upload(self._arrays.states, np.zeros(len(self._arrays.states), layout.STATE))
        self._carry_out_orders()

    def send(self, policy: int) -> np.ndarray:
        """Return each colony's best solution, whatever the policy."""
        migrants = np.zeros(self.walks, walkers.migrant_type(self._config.size))
        migrants["cost"] = self.stats["cost"]
        for number in np.flatnonzero(migrants["cost"] < WORST).tolist():
            migrants["solution"][number] = self._best_of(number)[1]
        return migrants

    def receive(self, migrants: np.ndarray, policy: int) -> None:
        """Take in migrants. A colony makes its migrant the guide, and all other trails fade."""
        colonies, costs = self._colonies, migrants["cost"]
        is_better = costs < self.stats["cost"]
        is_taken = is_better if policy == walkers.REPLACE_IF_BETTER else costs < WORST
        if not is_taken.any():
            return
        states = self._device.download(self._arrays.states)
        for number in np.flatnonzero(is_taken).tolist():
            colony, guide = colonies[number], number * (FIRST_ANT + self.ants) + GUIDE
            self._device.upload(self._arrays.ants, self._ant(migrants["solution"][number]), guide)
            states["amount"][guide] = layout.WHOLE
            colony["guide_cost"], colony["guided_at"] = costs[number], colony["iterations"]
            if is_better[number]:
                colony["cost"], colony["improved_at"] = costs[number], colony["iterations"]
                colony["lead_cost"] = WORST
        colonies["is_due"], colonies["new_guide"] = is_taken, -1
        colonies["new_best"] = np.where(is_better, GUIDE, -1)
        colonies["first_layer"], colonies["end_layer"] = GUIDE, GUIDE + 1
        colonies["kept"], colonies["unit"] = 1 / self._config.size, 1 / layout.WHOLE
        colonies["lowest"] = self._config.floor
        self._device.upload(self._arrays.states, states)
        self._carry_out_orders()

    @abc.abstractmethod
    def _update_rows(self) -> None:
        """Update the trails of the colonies whose update is due."""

    def _source(self, wanted: Mapping[Any, tuple[Any, ...]], stretch: int) -> Source:
        """Return the kernels to compile. "data" and "arrays" stand for those parameter types.

        `stretch` is the number of moves that a thread tries in a round of a descent.
        """
        task, config, members = self._task, self._config, self._device.lockstep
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
            "any_item": construction.any_item if config.has_far else construction.no_item,
            "far_item": construction.far_item_alone if is_alone else construction.far_item_together,
            "improve": exchanges.improve if config.exchanges else exchanges.leave,
            "descend": descents.descend if config.descends else descents.stay,
            "exchanges": config.exchanges,
            "descends": config.descends,
            "size": config.size,
            "members": members,
            "has_arcs": isinstance(task.problem.space, spaces.Tour),
            "has_distance": task.problem.distance is not None,
            "barred": layout.BARRED if task.problem.distance else WORST,
            "has_far": config.has_far,
            "stretch": stretch,
            "reach": stretch if is_alone else 4 if task.has_deltas else 1,
        }
        return Source(typed, hooks)

    def _counts(self, builders: int, layers: int) -> ColonyMemory:
        """Return the arrays' lengths, for `builders` groups that take ants and `layers` rows."""
        config, places = self._config, self.walks * (FIRST_ANT + self.ants)
        rows, threads = self.walks * config.size, builders * self._device.lockstep
        return ColonyMemory(
            *(layout.CONTROL_WORDS, self.walks, places, places, rows, rows, config.size + 1),
            workspaces=builders,
            tallies=layers,
            walkers=places * config.descends,
            scratches=threads if config.descends else builders,
        )

    def _types_for(self, config: ColonySettings) -> ColonyMemory:
        walking = self._task.memory_type()
        return layout.memory_type(config, self._device.lockstep, self._on_cpu, walking)

    def _bytes(self, counts: ColonyMemory, types: ColonyMemory) -> int:
        return int(sum(n * kind.itemsize for n, kind in zip(counts, types, strict=True)))

    def _fit(self, counts: ColonyMemory, memory: float, notify: Notify) -> CandidateLists:
        """Check the memory and get the candidate lists. Drop default ones that split ties."""
        config = self._config
        if (needed := self._bytes(counts, self._types)) > memory:
            raise config.refusal(self.name, needed, memory, self.walks, self.ants)
        nearest = candidate_lists(self._task, self._is_compiled, notify)
        if config.minds_ties and nearest.splits_ties(config.candidates):
            wider = config.with_all_items()
            if self._bytes(counts, types := self._types_for(wider)) <= memory:
                self._config, self._types = wider, types
        return nearest

    def _allocate(self, counts: ColonyMemory, nearest: CandidateLists) -> None:
        """Allocate the arrays and upload the lists. Call `restart` next."""
        config, device, self._data = self._config, self._device, self._uploaded_data()
        arrays = self._arrays = ColonyMemory(*map(device.allocate, counts, self._types))
        self._settings = self._settings_for(nearest)

        for block in nearest.blocks():
            rows = records.zeros(block.stop - block.start, arrays.rows.dtype)
            trails = records.zeros(len(rows), arrays.trails.dtype)
            rows["items"] = config.size
            near = rows["items"][:, : config.near] = nearest.items[block, : config.near]
            if config.has_far:
                desirabilities = nearest.all_desirabilities(block)
                listed = np.take_along_axis(desirabilities, near, 1)
                np.put_along_axis(desirabilities, near, 0, 1)
                trails["far_desirability"][:, : config.size] = desirabilities
            else:
                listed = nearest.near_desirabilities(block, config.near)
            trails["desirability"][:, : config.near] = listed
            for first in range(block.start, counts.rows, config.size):
                device.upload(arrays.rows, rows, first)
                device.upload(arrays.trails, trails, first)

        lists = records.zeros(config.size + 1, arrays.lists.dtype)
        lists["reserve"], lists["price"] = config.size, measures.FAR
        reserve, (close, price) = nearest.items[:, : layout.RESERVE], nearest.close_arcs()
        for name, values in (("reserve", reserve), ("close", close), ("price", price)):
            lists[name][: config.size, : values.shape[1]] = values
        device.upload(arrays.lists, lists)

    def _settings_for(self, nearest: CandidateLists) -> np.ndarray:
        config, space = self._config, self._task.problem.space
        pins, settings = spaces.pinned(space), np.zeros(1, layout.COLONY)
        for name, value in {
            "alpha": config.method.alpha,
            "rho": config.rho,
            "floor": config.floor,
            "scale": nearest.scale,
            "places": FIRST_ANT + self.ants,
            "stale_after": config.stale_after,
            "period": config.period,
            "start": pins.get(0, -1),
            "end": pins.get(config.size - 1, -1) if config.size > 1 else -1,
            "is_elitist": config.is_elitist,
            "is_open": isinstance(space, spaces.Tour) and space.open,
            "is_symmetric": nearest.is_symmetric,
            "adds_up": nearest.adds_up,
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
        place = int(colony["leader"]) if colony["lead_cost"] < colony["cost"] else layout.BEST
        index = number * (FIRST_ANT + self.ants) + place
        ant = self._device.download(self._arrays.ants, index, 1)[0]
        return int(self.stats["cost"][number]), ant["solution"]

    def _ant(self, solution: np.ndarray) -> np.ndarray:
        """Return the record of an ant that has built this solution."""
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
    """Colonies for `count` CPU threads, each of which makes one of the `_calls`."""

    def __init__(self, task: HeuristicTask, count: int, seed: Seed, notify: Notify) -> None:
        device: Device = Cpu() if self._is_compiled else Python()
        super().__init__(task, device, on_cpu=True)
        self.threads = min(count, self.walks * self.ants)
        counts = self._counts(self.threads, self.threads)
        self._allocate(counts, self._fit(counts, HOST_MEMORY, notify))
        self._calls = self._calls_for(self._stretch(), notify)
        self.restart(seed)

    def work(self, rounds: int) -> None:
        """Take `rounds` rounds on the calling thread."""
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
        tasks = kernels.tasks_of(stage, self.walks, self._config.size, self.ants)
        self._control[[layout.STAGE, layout.OPEN, layout.ROUNDS]] = stage, tasks, rounds
        self._device.upload(self._arrays.control, self._control)

    def _update_rows(self) -> None:
        self._open(kernels.ROWS, 0)
        self._calls[0]()
