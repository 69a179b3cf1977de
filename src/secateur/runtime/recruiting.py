"""Which runner takes a heuristic on each device."""

import functools
from collections.abc import Callable

from secateur.heuristics.course import Course
from secateur.runtime.colonies import GpuColonies, PlainColonies, ThreadColonies
from secateur.runtime.plan import Hardware
from secateur.runtime.processes import ProcessRunner
from secateur.runtime.recosting import Recosted
from secateur.runtime.runner import Runner
from secateur.runtime.squads import GpuRunner, ThreadRunner
from secateur.targets import gpu
from secateur.targets.device import Card, Device, Notify

Recruit = Callable[[], Runner]
Seed = tuple[int, ...]


def on_threads(course: Course, count: int, seed: Seed, notify: Notify) -> Runner:
    """For so many CPU threads."""
    return (ThreadColonies if course.colony else ThreadRunner)(course, count, seed, notify)


def in_python(course: Course, count: int, seed: Seed, notify: Notify) -> Runner:
    """For a cost that cannot be compiled. Walks get so many processes, and colonies one thread."""
    if course.colony:
        return PlainColonies(course, seed, notify)
    return ProcessRunner(course, count, seed, notify)


def on_device(course: Course, device: Device, seed: Seed, notify: Notify) -> Runner:
    """For a GPU or its simulator."""
    runner = (GpuColonies if course.colony else GpuRunner)(course, device, seed, notify)
    return runner if runner.agrees_with_host else Recosted(runner, course, notify)


def recruits(course: Course, hardware: Hardware, seed: Seed, notify: Notify) -> list[Recruit]:
    """For the devices that were named. A problem's own heuristic may be for CPU threads only."""
    cards = hardware.cards if course.suits_gpu else []
    if hardware.cards and not cards:
        notify("this problem's own heuristic runs on CPU threads only")
    chosen = [_on_card(course, card, (*seed, k), notify) for k, card in enumerate(cards)]
    if hardware.uses_cpu or not cards:
        where = hardware.threads, (*seed, len(cards)), notify
        chosen.append(functools.partial(on_threads, course, *where))
    return chosen


def reinforcements(course: Course, hardware: Hardware, seed: Seed, notify: Notify) -> list[Recruit]:
    """For the cards that `auto` may add."""
    cards = hardware.spare_cards() if course.suits_gpu else []
    return [_on_card(course, card, (*seed, -1 - k), notify) for k, card in enumerate(cards)]


def _on_card(course: Course, card: Card, seed: Seed, notify: Notify) -> Recruit:
    return lambda: gpu.hand_over(card, lambda device: on_device(course, device, seed, notify))
