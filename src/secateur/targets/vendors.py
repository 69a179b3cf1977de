"""Decides whose cards a process uses, and which of them it passes on to a child.

A process uses one vendor's cards: NVIDIA's if it may open any, and otherwise AMD's. Only `cards`
and `queue` start a driver.
"""

import itertools
from collections.abc import Sequence

from secateur.targets import cuda, hip, kfd
from secateur.targets.device import Card
from secateur.targets.driver import Queue

UNTRIED = "secateur's code for AMD's cards compiles, and has never run on a card"


def cards() -> list[Card]:
    """Start a driver, and describe each card that it has. There is at least one."""
    return hip.cards() if _asks_hip() else cuda.cards()


def queue(card: Card) -> Queue:
    return hip.Queue(card) if card.vendor == hip.VENDOR else cuda.Queue(card)


def has_untried_cards() -> bool:
    """Return whether the cards of this process are such as `auto` leaves alone."""
    return _prefers_amd() and any(card.is_supported for card in kfd.visible().values())


def passed_over() -> list[str]:
    """Describe each of AMD's cards that `cards` does not look for, with the reason."""
    other = "to use it instead of NVIDIA's, set CUDA_VISIBLE_DEVICES= and HIP_VISIBLE_DEVICES={}"
    return [
        hip.obstacle(card.architecture) or f"{card.architecture}; {other.format(index)}"
        for index, card in enumerate(kfd.offered())
        if not _asks_hip()
    ]


def own_cards() -> tuple[list[str], list[str]]:
    """Return this process's cards as `confinement` takes them, and the files of all it may open."""
    if _prefers_amd():
        # A processor's own graphics come last, so the others keep their numbers without them.
        backwards = reversed(kfd.visible().items())
        kept = itertools.dropwhile(lambda item: not item[1].is_supported, backwards)
        return [name for name, _ in kept][::-1], [card.file for card in kfd.offered()]
    files, named = cuda.device_files(), cuda.named_cards()
    if named is None:
        named = [str(index) for index in range(len(files) or cuda.may_have_cards())]
    return named, files


def confinement(cards: Sequence[str]) -> dict[str, str]:
    """Return the variables with which a child of this process sees only these of `own_cards`."""
    own = "HIP_VISIBLE_DEVICES" if _prefers_amd() else "CUDA_VISIBLE_DEVICES"
    return {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""} | {own: ",".join(cards)}


def _asks_hip() -> bool:
    """Where Linux shows no card that we can use, an installed runtime can best say why."""
    if _prefers_amd():
        return True
    return not (cuda.device_files() or cuda.may_have_cards()) and hip.is_installed()


def _prefers_amd() -> bool:
    has_amd = any(card.is_supported for card in kfd.nodes())
    return has_amd and not (cuda.device_files() and cuda.named_cards() != [])
