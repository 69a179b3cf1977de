"""Passing on the sessions' notices, devices and energy readings to the run's monitor."""

import dataclasses
from collections import Counter

from secateur.cluster.exact.messages import Reply
from secateur.cluster.exact.session_record import SessionRecord
from secateur.runtime.energy.reading import Reading
from secateur.runtime.monitor import Monitor


class EventRelay:
    """Relays events for a whole run, as each session's meter starts at zero but totals do not."""

    def __init__(self) -> None:
        self._monitor = Monitor()
        self._told: set[str] = set()
        self._is_empty = False
        self._energy: dict[str, tuple[SessionRecord, Reading | None, Reading]] = {}
        """By device: its latest session, the total before that session, and the total now."""

    def begin(self, monitor: Monitor) -> None:
        self._monitor, self._is_empty = monitor, False

    def notice(self, text: str) -> None:
        self._monitor.notice(text)

    def note_workers(self, sessions: int) -> None:
        """Tell the user when the number of sessions has fallen to zero."""
        if not sessions and not self._is_empty:
            self.notice("the cluster has no workers; waiting for one to join")
        self._is_empty = not sessions

    def loss(self, record: SessionRecord, why: str) -> None:
        reissued = "; its work is reissued" * bool(record.lease)
        self.notice(f"the worker {record.name} {why}{reissued}")

    def relay(self, record: SessionRecord, reply: Reply) -> None:
        """Pass on a reply's events, before it is accepted. A repeated notice is told once."""
        for device in reply.devices[len(record.devices) :]:
            self._monitor.joined(f"{record.name}/{device.name}")
        for text in reply.notices:
            if text not in self._told:
                self._told.add(text)
                self.notice(f"{record.name}: {text}")
        for name, reading in reply.readings.items():
            name = f"{record.name}/{name}"
            latest, earlier, total = self._energy.get(name, (record, None, reading))
            earlier = earlier if latest is record else total
            total = _sum(earlier, reading) if earlier else reading
            self._energy[name] = record, earlier, total
            self._monitor.metered(name, total)


def _sum(earlier: Reading, later: Reading) -> Reading:
    elapsed = earlier.elapsed + later.elapsed
    if earlier.joules is None:
        return dataclasses.replace(later, elapsed=elapsed)
    clocks = Counter(earlier.clocks)
    clocks.update(later.clocks)
    return dataclasses.replace(
        later if later.joules is not None else earlier,
        joules=earlier.joules + (later.joules or 0),
        estimated_joules=earlier.estimated_joules + later.estimated_joules,
        seconds=earlier.seconds + later.seconds,
        elapsed=elapsed,
        clocks=dict(clocks),
    )
