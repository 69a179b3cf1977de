"""The division of each time window into slots, by which tables are indexed.

Time passes in *ticks* of `2**shift` units. A place's slot 0 is the tick in which it opens.
"""

from typing import Any

from secateur.problems.tsptw.windows import Network


def slot_count(places: int) -> int:
    """Return the number of slots that each place has in a table."""
    return 512 if places <= 256 else 128


def shift_for(network: Network) -> int:
    """Return the shift of the shortest tick with which every window fits into its slots."""
    widest = int((network.closes - network.opens)[:-1].max())
    return (widest // (slot_count(len(network.opens) - 1) - 1)).bit_length()


def slot_of(data: Any, place: int, time: int) -> int:
    """Return the slot of a time that lies within the place's window."""
    return int((time >> data.shift) - (data.opens[place] >> data.shift))


def start_of(data: Any, place: int, slot: int) -> int:
    """Return the first time that lies in a slot and within the place's window."""
    opens = data.opens[place]
    return int(max(((opens >> data.shift) + slot) << data.shift, opens))
