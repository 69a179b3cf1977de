"""Finds AMD's cards through what Linux's driver (KFD) publishes, without starting the runtime.

Two filters hide cards, one after the other. ROCR_VISIBLE_DEVICES selects among those that the
process may open. HIP_VISIBLE_DEVICES selects among the rest, and so does CUDA_VISIBLE_DEVICES if
that is not set. Each ends at its first entry that names no card.
"""

import contextlib
import itertools
import os
import re
from pathlib import Path
from typing import NamedTuple

from secateur.targets import rocm

DEVICES, TOPOLOGY = Path("/dev"), Path("/sys/class/kfd/kfd/topology/nodes")
_VARIABLES = "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"


class Node(NamedTuple):
    """A card, or a partition of one."""

    architecture: str
    file: str
    uuid: str
    """As the variables name it."""

    @property
    def is_supported(self) -> bool:
        return self.architecture in rocm.ARCHITECTURES


def nodes() -> list[Node]:
    """List this machine's cards in the runtime's order, but for those that a job is kept from."""
    if not (DEVICES / "kfd").exists():
        return []
    found = []
    for folder in sorted(TOPOLOGY.glob("[0-9]*"), key=lambda folder: int(folder.name)):
        with contextlib.suppress(OSError, KeyError):
            lines = re.findall(r"(\w+) ([0-9]+)", (folder / "properties").read_text())
            if (has := {name: int(number) for name, number in lines})["simd_count"]:
                version = has["gfx_target_version"]
                name = f"gfx{version // 10_000}{version // 100 % 100:x}{version % 100:x}"
                file = DEVICES / "dri" / f"renderD{has['drm_render_minor']}"
                found.append(Node(name, str(file), f"GPU-{has.get('unique_id', 0):016x}"))
    return found


def may_open(node: Node) -> bool:
    return all(os.access(file, os.R_OK | os.W_OK) for file in (DEVICES / "kfd", node.file))


def offered() -> list[Node]:
    """List the cards that pass the first filter. HIP_VISIBLE_DEVICES numbers them in this order."""
    cards = list(filter(may_open, nodes()))
    if (given := os.environ.get("ROCR_VISIBLE_DEVICES")) is None:
        return cards
    chosen: list[Node] = []
    for entry in given.lower().replace("gpu-", "GPU-").split(","):
        index = _index(entry.strip(), cards)
        if index is None or cards[index] in chosen:
            break
        chosen.append(cards[index])
    return chosen


def visible() -> dict[str, Node]:
    """Return the cards that HIP will find, in its order, by their entry in HIP_VISIBLE_DEVICES."""
    cards, given = offered(), _second_filter()
    if given is None:
        return {str(index): card for index, card in enumerate(cards)}
    indices = (_index(entry, cards) for entry in given.split(","))
    valid = itertools.takewhile(lambda index: index is not None, indices)
    return {str(index): cards[index] for index in valid if index is not None}


def are_all_hidden() -> bool:
    """Return whether a filter is empty, which is how a process is given no card."""
    return "" in (os.environ.get("ROCR_VISIBLE_DEVICES"), _second_filter())


def settings() -> str:
    """Quote those of the variables that are set, to end a message."""
    quoted = [f"{name} is {os.environ[name]!r}" for name in _VARIABLES if name in os.environ]
    return f" ({', '.join(quoted)})" if quoted else ""


def _second_filter() -> str | None:
    return os.environ.get("HIP_VISIBLE_DEVICES", os.environ.get("CUDA_VISIBLE_DEVICES"))


def _index(entry: str, cards: list[Node]) -> int | None:
    for index, card in enumerate(cards):
        if entry == str(index) or (re.match("GPU-.", entry) and card.uuid.startswith(entry)):
            return index
    return None
