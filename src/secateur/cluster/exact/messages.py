"""The messages between the coordinator and a session, a search's part on one Dask worker."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from secateur.exact.ledger import Contribution, Sample, Tally
from secateur.exact.packed_work import PackedWork
from secateur.model.scale import WORST
from secateur.model.solution import Solution
from secateur.runtime.energy.reading import Reading


@dataclass(frozen=True)
class Demands:
    """The part of an order that can change while its reply is awaited."""

    give: int = 0
    """Split off up to so many units."""
    sample: int = 0
    """Copy about so many, for a forecast."""
    snapshot: bool = False
    """Copy all work."""
    pause: bool = False
    stop: bool = False

    @property
    def are_urgent(self) -> bool:
        """Whether the reply is due without waiting for anything."""
        return bool(self.sample or self.snapshot or self.stop)


@dataclass(frozen=True)
class Order:
    """The coordinator's call to a session, which answers one at a time and searches meanwhile."""

    serial: int
    limit: int
    ranked_rows: int
    seconds: float
    """Reply by then, or sooner when out of work, with a donation, or with a better solution."""
    demands: Demands
    work: PackedWork | None = None
    """A new lease, only for a session that has no work."""


@dataclass(frozen=True)
class Amendment:
    """New demands for an order. It has no reply, and may safely come early, late or never."""

    serial: int
    demands: Demands


@dataclass(frozen=True)
class Snapshot:
    """All the work that a session held at one moment: none if it has run out."""

    work: PackedWork
    tally: Tally
    """What the session finished between the last snapshot and that moment."""
    seconds: float = 0
    """For how long taking it held up the explorers."""


class Trial(NamedTuple):
    """A measurement of a lease: the units loaded so far, and the seconds that they seem to take."""

    units: int
    seconds: float


NO_TRIAL = Trial(0, 0)


@dataclass(frozen=True)
class Reply:
    """A session's reply to an order. It is accepted or dropped as a whole."""

    devices: tuple[Contribution, ...] = ()
    """The devices, each with its total of nodes. There are none while the session compiles."""
    best: Solution | None = None
    bound: int = WORST
    """A bound on the work that the session holds, given that `best` is known."""
    donation: PackedWork | None = None
    """Work for the pool. It was split off before any snapshot in this reply."""
    snapshot: Snapshot | None = None
    nodes: int = 0
    """The nodes expanded since the last snapshot, which may be the one in this reply."""
    listed: int = 0
    """The number of solutions listed since then."""
    speed: float = 0
    """The recent nodes a second."""
    outlook: float = 0
    """A guess at the seconds of work left."""
    trial: Trial = NO_TRIAL
    worth: float = 0
    """The estimated seconds in each donated unit, if they had been waiting on the host."""
    share: float = 0
    """The donation's estimated share of a device's work, if it was split off that instead."""
    has_stopped: bool = False
    sample: Sample | None = None
    notices: tuple[str, ...] = ()
    readings: Mapping[str, Reading] = field(default_factory=dict)
