from datetime import UTC, datetime
from types import SimpleNamespace

import pytest


@pytest.fixture(autouse=True)
def _year_of_the_labels(monkeypatch):
    """Whether a date is old enough to be a birth date depends on the year."""
    stopped = SimpleNamespace(now=lambda zone: datetime(2026, 7, 1, tzinfo=UTC))
    monkeypatch.setattr("pii_gateway.detection.dates.datetime", stopped)
