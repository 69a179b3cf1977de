import pytest
from meters import Clock


@pytest.fixture
def clock(monkeypatch):
    """Time that moves when told to, and meters that sample only as they start and stop."""
    monkeypatch.setattr("secateur.runtime.energy.meter.INTERVAL", 3600)
    return Clock()
