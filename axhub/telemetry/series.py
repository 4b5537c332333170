"""Keeps a metric's series few, and quick to find."""

from typing import Generic, TypeVar

from prometheus_client.metrics import MetricWrapperBase

M = TypeVar("M", bound=MetricWrapperBase)

MOST_SERIES = 2000


class Series(dict[tuple[str, ...], M], Generic[M]):
    """By label values. Past the bound, new ones share a series whose labels are all `other`."""

    def __init__(self, metric: M) -> None:
        self._metric = metric

    def __missing__(self, labels: tuple[str, ...]) -> M:
        if len(self) >= MOST_SERIES:
            return self._metric.labels(*["other"] * len(labels))
        return self.setdefault(labels, self._metric.labels(*labels))
