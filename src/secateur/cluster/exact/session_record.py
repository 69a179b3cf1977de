"""What the coordinator knows of one session."""

import dataclasses
from dataclasses import dataclass, field

from secateur.cluster.exact.estimates import RemainingWork, WorkEstimate
from secateur.cluster.exact.leases import Lease
from secateur.cluster.exact.messages import NO_TRIAL, Demands, Order, Trial
from secateur.cluster.exact.quarantine import Suspicion
from secateur.exact.ledger import Contribution
from secateur.exact.packed_work import PackedWork


@dataclass(eq=False)
class SessionRecord:
    """The state of a session. A worker that is lost and comes back gets a new record."""

    name: str
    patience: float
    """The seconds by which a reply may be late."""
    devices: tuple[Contribution, ...] = ()
    explorers: int = 0
    speed: float = 0
    is_gone: bool = False

    serial: int = 0
    call: Order | None = None
    """The order whose reply is awaited, as amended."""
    demands: Demands = field(default_factory=Demands)
    """The demands that are not yet met, and perhaps not yet sent."""
    unsent: PackedWork | None = None

    lease: Lease | None = None
    leased_at: float = 0
    based_at: float = 0
    has_replied: bool = False
    """Whether it has replied since its lease began."""
    suspicion: Suspicion = field(default_factory=Suspicion)
    source: WorkEstimate | None = None
    """The estimate of the donation that its lease is from, while its replies still refine that."""
    trial: Trial = NO_TRIAL
    """The last measurement of its lease that it has reported."""
    remaining: RemainingWork | None = None
    """The estimate of its work, once some has been split off its GPU in this lease."""
    outlook: float = 0
    """When it expects to run out of work."""

    def demand(self, **changes: int) -> None:
        self.demands = dataclasses.replace(self.demands, **changes)  # type: ignore[arg-type]

    def adjust_nodes(self, change: int) -> None:
        """Make the devices' shares agree with what was counted in the end."""
        devices = []
        for device in self.devices:
            nodes = max(0, device.nodes + change)
            change -= nodes - device.nodes
            devices.append(device._replace(nodes=nodes))
        self.devices = tuple(devices)
