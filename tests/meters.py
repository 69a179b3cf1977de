"""Drives meters of energy by a clock that moves when told to."""

from secateur.runtime.energy.coverage import obstacles


class Clock:
    def __init__(self):
        self.seconds = 0.0

    def __call__(self):
        return self.seconds

    def run(self, gauge, seconds):
        gauge.start()
        for _ in range(round(seconds / 0.01)):
            self.seconds = round(self.seconds + 0.01, 6)
            gauge.sample()
        gauge.stop()
        return gauge.reading


def obstacle(meter):
    return "; ".join(obstacles(meter, list(meter.readings()))) or None


def measure(meter, clock, seconds):
    meter.start()
    clock.seconds += seconds
    meter.stop()
