"""What passes between the coordinator and a site, which is a search's part on one Dask worker."""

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
    """A site answers one order at a time, and searches on between them."""

    serial: int
    limit: int
    ranked_rows: int
    seconds: float
    """Reply by then, or sooner when dry, with a gift, or with a better solution."""
    demands: Demands
    work: PackedWork | None = None
    """Only for a site that has none."""


@dataclass(frozen=True)
class Amendment:
    """New wishes for an order. It has no reply, and does no harm by coming early, late or never."""

    serial: int
    demands: Demands


@dataclass(frozen=True)
class Snapshot:
    """All the work that a site held at one moment: none if it is dry."""

    work: PackedWork
    tally: Tally
    """Of what it finished between the last snapshot and that moment."""
    seconds: float = 0
    """For how long taking it held up the explorers."""


class Trial(NamedTuple):
    """So many units of a lease have been loaded, and seem to last so many seconds."""

    units: int
    seconds: float


NO_TRIAL = Trial(0, 0)


@dataclass(frozen=True)
class Reply:
    """It is accepted or dropped as a whole."""

    devices: tuple[Contribution, ...] = ()
    """With their nodes in all. There are none while the site is compiling."""
    best: Solution | None = None
    bound: int = WORST
    """For the work that the site holds, given that `best` is known."""
    donation: PackedWork | None = None
    """It was split off before any snapshot in this reply."""
    snapshot: Snapshot | None = None
    nodes: int = 0
    """Since the last snapshot, which may be the one in this reply."""
    listed: int = 0
    """Likewise, the number of solutions listed."""
    speed: float = 0
    """Nodes a second, of late."""
    outlook: float = 0
    """A guess at the seconds of work left."""
    trial: Trial = NO_TRIAL
    worth: float = 0
    """A guess at the seconds in each unit of the gift, if they had been waiting on the host."""
    share: float = 0
    """A guess at its share of a device's work, if it was split off that instead."""
    has_stopped: bool = False
    sample: Sample | None = None
    notices: tuple[str, ...] = ()
    readings: Mapping[str, Reading] = field(default_factory=dict)
