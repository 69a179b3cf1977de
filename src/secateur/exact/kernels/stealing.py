"""Work stealing between the explorers of one device."""

from secateur.exact.kernels.frames import write_frame
from secateur.exact.kernels.layout import NO_OFFER, ExplorerMemory
from secateur.model import bitset
from secateur.targets.capture import hooks
from secateur.targets.primitives import copy


def offer(arrays: ExplorerMemory, index: int) -> int:
    """Return the row that an explorer can donate from and still have work, or NO_OFFER."""
    explorer = arrays.explorers[index]
    height = explorer.top - explorer.bottom
    if height == 0:
        return NO_OFFER
    frame = arrays.frames[index * hooks.rows + int(explorer.bottom)]
    return int(frame.row) if height > 1 or bitset.count(frame.open) > 1 else NO_OFFER


def extent(arrays: ExplorerMemory, index: int) -> int:
    """Score how much work an explorer seems to have. It may be running meanwhile."""
    level = min(int(arrays.explorers[index].bottom), hooks.rows - 1)
    frame = arrays.frames[index * hooks.rows + level]
    return bitset.count(frame.open) - (int(frame.row) << 16)


def donate(arrays: ExplorerMemory, victim: int, thief: int, parts: int) -> None:
    """Give an idle explorer the open children of the victim's shallowest row, but one in `parts`.

    The victim must have an offer, and neither may be running. Children only ever move from one mask
    to the other, so none is lost or doubled. Deeper rows would not do: their subtrees are so small
    that the thief is idle again at once.
    """
    giver, taker = arrays.explorers[victim], arrays.explorers[thief]
    frame = arrays.frames[victim * hooks.rows + int(giver.bottom)]
    row = int(frame.row)
    donation, ranked = bitset.empty_like(frame.open), frame.ranked != 0
    ranks, copied = (
        arrays.ranks[victim * hooks.rows + row],
        arrays.ranks[thief * hooks.rows + row],
    )
    item, turn = bitset.first(frame.open), 0
    while item >= 0:
        if turn % parts != 1:
            bitset.remove(frame.open, item)
            bitset.add(donation, item)
            if ranked:
                copied.of[item] = ranks.of[item]
        item, turn = bitset.after(frame.open, item), turn + 1

    theirs = arrays.frames[thief * hooks.rows]
    write_frame(
        theirs, frame.state, frame.free, donation, row, int(frame.position), ranked, frame.bound
    )
    copy(arrays.stores[thief].path, arrays.stores[victim].path)
    taker.bottom, taker.top = 0, 1
    if bitset.is_empty(frame.open):
        giver.bottom += 1  # a frame's index never exceeds its row, so the stack still has room


HOOKS = {"offer": offer, "extent": extent, "donate": donate}
