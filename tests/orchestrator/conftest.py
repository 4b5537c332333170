import pytest

from tests.support.clocks import Clock


@pytest.fixture
def turn_clock(monkeypatch):
    """The clock by which turns count their grace, their lease and their readers' notes."""
    clock = Clock()
    for module in ("following", "live", "running"):
        monkeypatch.setattr(f"orchestrator.durable.{module}.time", clock)
    return clock
