"""Chooses the workers of a search, from the settings of `Exact` and the hardware.

The modules of the schemes are imported only when they are chosen.
"""

import functools
from dataclasses import replace

from secateur.common.errors import GpuError, InputError
from secateur.exact.layers import launcher
from secateur.exact.layers.worker import LayerWorker
from secateur.exact.settings import (
    NO_STEALING,
    ON_GPUS,
    ON_THREADS,
    Exact,
    is_dealt,
    policies,
    policy,
)
from secateur.exact.worker_group import WorkerFactory, WorkerPlan
from secateur.exact.workers import memory
from secateur.exact.workers.gpu import GpuWorker, Tuning
from secateur.exact.workers.threads import ThreadWorker
from secateur.exact.workers.worker import Worker
from secateur.model.problem import Problem
from secateur.model.task import Task
from secateur.runtime.hardware import Hardware
from secateur.targets import gpu
from secateur.targets.cpu import Cpu
from secateur.targets.device import Card, Device, Notify

MOST_WALKS = 8  # threads for the heuristic, where only GPUs search
_USUAL_RIVALS = Exact(sort_children=True), Exact(sort_children=False)
_WITH_HOST_THREADS = "multi-pool", "offload"
_IN_ROUNDS = "offload", "two-level"  # on a CPU too


def make_plan(hardware: Hardware, exact: Exact, rivals: int = 1) -> WorkerPlan:
    """Plan the workers. If a scheme searches on the host, its threads get the devices in turn."""
    if exact.scheme == "portfolio":
        return _portfolio(hardware, exact)
    plan = _plan(_suited(hardware, exact), exact, rivals)
    return _dealt(plan, exact) if is_dealt(exact) else plan


def _plan(hardware: Hardware, exact: Exact, rivals: int) -> WorkerPlan:
    cards, threads = hardware.cards, hardware.threads
    if exact.scheme in _WITH_HOST_THREADS and cards:
        devices = [*cards, *[None] * hardware.uses_cpu]
        turns = [devices[turn % len(devices)] for turn in range(max(threads, len(devices)))]
        gpus = [_on_gpu(card, exact, rivals * turns.count(card)) for card in turns if card]
        cpus = _on_cpu(turns.count(None), exact) if hardware.uses_cpu else []
        return WorkerPlan([*gpus, *cpus])
    gpus = [_on_gpu(card, exact, rivals) for card in cards]
    if not hardware.uses_cpu:
        return WorkerPlan(gpus, walks=min(threads, MOST_WALKS), walks_share_cores=False)
    return WorkerPlan(
        [*gpus, *_on_cpu(threads, exact)],
        lambda: [_on_gpu(card, exact, rivals) for card in hardware.spare_cards()],
        walks_share_cores=not hardware.has_spare_core,
        uncompiled=_uncompiled if exact.scheme == "auto" else None,
    )


def hardware_for(problem: Problem, hardware: Hardware, exact: Exact) -> Hardware:
    """Drop the GPUs that nobody asked for, if the problem's tree does not suit them."""
    suits_gpu = problem.incremental is None or problem.incremental.suits_gpu
    return hardware if suits_gpu or exact.scheme != "auto" else hardware.without_spare_cards()


def check_effect(hardware: Hardware, exact: Exact) -> None:
    """Refuse a setting that no device would heed, lest someone measure it."""
    given = [name for name in ("trigger", "batch") if getattr(exact, name) is not None]
    if exact.scheme in (*_IN_ROUNDS, "active-set") or not (given or exact.stealing):
        return
    hardware = _suited(hardware, exact)
    if is_dealt(exact) and exact.scheme != "multi-pool" and hardware.cards:
        raise InputError(
            "with the stealing none, the scheme ivm runs only on CPU threads; on a GPU, "
            "choose multi-pool, or active-set, which never steals"
        )
    has_gpu = bool(hardware.cards or _spare(hardware))
    if given and not has_gpu:
        hint = "; on CPU threads only the scheme active-set has one" * (given[0] == "trigger")
        raise InputError(f"{given[0]} is a setting for a GPU, and this search has none{hint}")
    has_rounds = has_gpu and exact.scheme != "multi-pool"
    usable = {NO_STEALING, *ON_THREADS * hardware.uses_cpu, *ON_GPUS * has_rounds}
    for name in sorted(set(policies(exact)) - usable):
        place = "on CPU threads" if name in ON_THREADS else "on a GPU"
        raise InputError(f"the stealing {name} is for explorers {place}; this search has none")


def _suited(hardware: Hardware, exact: Exact) -> Hardware:
    """Narrow the hardware: for a scheme made for GPUs, `auto` means those alone if any exist."""
    if exact.scheme in ("auto", "ivm"):  # a GPU that joined late would have missed the deal
        return hardware.without_spare_cards() if is_dealt(exact) else hardware
    if spare := _spare(hardware):
        return replace(hardware, cards=spare, uses_cpu=False, spare_cards=list)
    return hardware.without_spare_cards()


def _spare(hardware: Hardware) -> list[Card]:
    try:
        return hardware.spare_cards()
    except GpuError:
        return []


def on_device(task: Task, device: Device, notify: Notify, exact: Exact, sharers: int = 1) -> Worker:
    """Make the scheme's worker that runs its kernels on this device, whatever that is."""
    if task.layering:
        task = memory.on_gpu(task, device, sharers)
        return LayerWorker(task, launcher.OnGpu(task, device, notify))
    tuning = Tuning(exact.explorers, policy(exact, ON_GPUS), exact.trigger, sharers)
    if exact.scheme == "active-set":
        from secateur.exact.schemes.active_set import GpuRoots

        return GpuRoots(task, device, notify, tuning, exact.depth)
    if exact.scheme == "multi-pool":
        from secateur.exact.schemes.multi_pool import PoolWorker

        return PoolWorker(task, device, notify, exact.batch, sharers)
    if exact.scheme == "offload":
        from secateur.exact.schemes.offload import OffloadWorker

        return OffloadWorker(task, device, notify, tuning)
    if exact.scheme == "two-level":
        from secateur.exact.schemes.two_level import TwoLevelWorker

        return TwoLevelWorker(task, device, notify, tuning)
    return GpuWorker(memory.on_gpu(task, device, sharers), device, notify, tuning)


def on_threads(task: Task, count: int, notify: Notify, exact: Exact) -> Worker:
    """Make the scheme's worker for CPU threads, where it has one."""
    if task.layering:
        task = memory.on_threads(task, count)
        return LayerWorker(task, launcher.OnThreads(task, Cpu(), notify, count))
    if exact.scheme == "active-set":
        from secateur.exact.schemes.active_set import ThreadRoots

        return ThreadRoots(task, count, notify, exact.explorers, exact.depth, exact.trigger)
    if exact.scheme == "multi-pool":
        from secateur.exact.schemes.multi_pool import StackThreads

        return StackThreads(task, count, notify, policy(exact, ON_THREADS))
    return ThreadWorker(memory.on_threads(task, count), count, notify, policy(exact, ON_THREADS))


def _uncompiled(task: Task, device: Device) -> Worker:
    task = memory.on_threads(task, 1)
    if task.layering:
        slow = launcher.OnThreads(task, device, lambda notice: None, 1)
        slow.cores = 1 / 16  # so that it begins with a narrow dive
        return LayerWorker(task, slow)
    return ThreadWorker(task, 1, lambda notice: None, device=device)


def _on_cpu(count: int, exact: Exact) -> list[WorkerFactory]:
    if exact.scheme in _IN_ROUNDS:
        return [lambda task, notify: on_device(task, Cpu(), notify, exact)] * count
    if is_dealt(exact):
        return [functools.partial(_lone_thread, exact, count)] * count
    return [lambda task, notify: on_threads(task, count, notify, exact)]


def _lone_thread(exact: Exact, sharers: int, task: Task, notify: Notify) -> Worker:
    """Make the worker of one of so many threads that have nobody to steal from."""
    if exact.scheme == "multi-pool":
        from secateur.exact.schemes.multi_pool import LoneStack

        return LoneStack(task, 1, notify)
    task = memory.on_threads(task, sharers)
    return ThreadWorker(task.but(state_bytes=task.state_bytes // sharers), 1, notify)


def _on_gpu(card: Card, exact: Exact, sharers: int) -> WorkerFactory:
    return lambda task, notify: gpu.hand_over(
        card, lambda device: on_device(task, device, notify, exact, sharers)
    )


def _dealt(plan: WorkerPlan, exact: Exact) -> WorkerPlan:
    """Turn a plan into a static deal, with as many nodes a worker as a least batch has."""
    from secateur.exact.schemes.deal import StaticDeal
    from secateur.exact.schemes.multi_pool import BATCH

    group = functools.partial(StaticDeal, (exact.batch or BATCH)[0])
    return replace(plan, group=group, uncompiled=None)


def _portfolio(hardware: Hardware, exact: Exact) -> WorkerPlan:
    """Plan a portfolio. The rivals divide the threads, and all use every GPU."""
    from secateur.exact.schemes.portfolio import Portfolio, RivalPlan

    given, rivals = exact.rivals or _USUAL_RIVALS, []
    for number, rival in enumerate(given):
        settings, problem = (Exact(), rival) if isinstance(rival, Problem) else (rival, None)
        own = replace(hardware, threads=max(1, len(range(number, hardware.threads, len(given)))))
        try:
            check_effect(own, settings)
        except InputError as error:
            raise InputError(f"in rival {number + 1}, {error}") from None
        rivals.append(
            RivalPlan(make_plan(own, settings, len(given)), settings.sort_children, problem)
        )
    group = functools.partial(Portfolio, rivals)
    return replace(make_plan(hardware, Exact()), group=group, uncompiled=None)
