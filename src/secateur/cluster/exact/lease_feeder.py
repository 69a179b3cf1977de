"""Feeding a GPU its lease in portions, so that the rest stays cheap to give away.

A GPU fragments whatever it has among its explorers at once. Thousands of fragments are then a few
hundredths of its work, and splitting them off stops the card. Half of the units that still wait on
the host are half of that work, in a small message.
"""

import math

from secateur.cluster.exact.messages import Trial

SECONDS = 1.0  # that a portion should last
WASTE = 0.01  # seconds, in starting and finishing one
FIRST_SHARE = 1 / 8
GROWTH = 4
YOUNG = 0.1  # seconds, before which a lease may well be over before a donation would arrive
NEWS = 2.0  # seconds of work, by which an estimate must exceed twice the last to be worth a call
OVERRUN = 2.0  # seconds, after which a portion is likely to outweigh all that waits
LINDY = 4.0  # subtrees' sizes have a heavy tail: expect a portion to last this many times as long
UNFINISHED = 3.0  # in a trial, a portion that still runs counts as this many times its age
OUTLIER = 5.0  # seconds, at most: beyond that it has a heavy unit, which says little of the others
YIELD = 0.6  # a split of 1% of the explorers has about 0.6% of their work


class LeaseFeeder:
    """Sizes the portions of one lease for one device, and estimates how long the rest will take."""

    def __init__(self) -> None:
        self._last = self._finished = 0  # units
        self._first_at = self._last_at = self._aged_at = self._told = self._spent = 0.0
        self._is_running = False

    def take(self, waiting: int, least: int, most: int, now: float) -> int:
        """Return how many of the waiting units to load on the device, which has run out of work."""
        if self._last:
            units = self._last * min(GROWTH, SECONDS / max(now - self._last_at, 1e-9))
        else:
            units, self._first_at = waiting * FIRST_SHARE, now
        self._finished += self._last
        units = waiting if 1.5 * units > waiting else math.ceil(units)
        self._last, self._last_at = min(max(units, least), most, waiting), now
        self._is_running = True
        return self._last

    def finish(self, now: float) -> None:
        self._spent += min(max(0, now - self._last_at - WASTE), OUTLIER) * self._is_running
        self._is_running = False

    def trial(self, now: float) -> Trial:
        """Return the units loaded so far and the time that they take, for the coordinator."""
        running = min(UNFINISHED * (now - self._last_at), OUTLIER) * self._is_running
        return Trial(self._finished + self._last, self._spent + running)

    def may_give(self, now: float) -> bool:
        """Whether the lease has lasted long enough to donate from."""
        return self._last > 0 and now >= self._first_at + YOUNG

    def spare(self, waiting: int, now: float) -> int:
        """Return how many waiting units to donate. Only if none wait is the device's work split."""
        return waiting if now - self._last_at > OVERRUN else (waiting + 1) // 2

    def split(self, units: int, explorers: int, now: float) -> float:
        """Record that units were split off the device, and estimate their share of its work."""
        share, age = YIELD * units / explorers, self._age(now)
        self._aged_at = now - age * (1 - share)
        return share

    def pace(self, now: float) -> float:
        """Estimate the seconds of work in each unit that waits."""
        return (now - self._first_at) / (self._finished + self._last)

    def has_news(self, waiting: int, now: float) -> bool:
        """Whether there seems to be far more work than was last reported."""
        return self._guess(waiting, now) >= 2 * self._told + NEWS

    def outlook(self, waiting: int, now: float) -> float:
        """Estimate the seconds of work left, and remember that as reported to the coordinator."""
        self._told = self._guess(waiting, now)
        return self._told

    def _guess(self, waiting: int, now: float) -> float:
        if not self._last:
            return 0
        return waiting * self.pace(now) + LINDY * self._age(now)

    def _age(self, now: float) -> float:
        """Return how long the portion would have run, had it always been as small as it is now."""
        return now - max(self._last_at, self._aged_at)
