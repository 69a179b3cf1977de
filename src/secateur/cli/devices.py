"""The command `secateur devices`."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from secateur.cli.exits import FAILURE, end_on_signals
from secateur.common import limits
from secateur.common.errors import GpuError
from secateur.common.wording import counted

if TYPE_CHECKING:
    from secateur.targets.device import Card


def devices(
    test: Annotated[
        bool, typer.Option("--test", help="Check that each card computes what the CPU does.")
    ] = False,
) -> None:
    """Say what hardware is usable, and why not.

    With --test, the exit status is 1 unless there is a card and all of them pass.
    """
    end_on_signals()

    from secateur.targets import cache, cpu_code, gpu, vendors

    cores = counted(limits.available_cores(), "thread")
    _show("cpu", f"usable: {cpu_code.model_name()}, {cores}, {cpu_code.vector_unit()[0]}")
    try:
        are_usable = [_report(card, test) for card in gpu.cards()]
    except GpuError as error:
        _show("gpu", f"not usable: {error}")
        are_usable = [False]
    for reason in vendors.passed_over():
        _show("amd", f"not used: {reason}")
    _show("cache", str(cache.directory()))
    raise typer.Exit(FAILURE if test and not all(are_usable) else 0)


def _report(card: "Card", test: bool) -> bool:
    from secateur.solver.card_test import examine
    from secateur.targets import gpu, vendors

    name, outcomes = f"gpu:{card.index}", {}
    facts = f"{card.model}, {card.memory / 2**30:.0f} GiB, {card.architecture}, {card.driver}"
    try:
        if test and not card.obstacle:
            outcomes = examine(card)
        if obstacle := gpu.obstacle(card):
            raise GpuError(obstacle)
        with closing(gpu.Gpu(card)) as device:
            _show(name, f"usable: {facts}, {device.free_memory() / 2**30:.0f} GiB free")
        if card.is_untried:
            _show("", f"only with --device gpu, as {vendors.UNTRIED}")
        is_usable = True
    except GpuError as error:
        _show(name, f"not usable: {facts}: {error}")
        is_usable = False
    for part, has_passed in outcomes.items():
        _show("", f"{part}: {'passed' if has_passed else 'FAILED'}")
    return is_usable


def _show(name: str, text: str) -> None:
    print(f"{name:<6} {text}", flush=True)
