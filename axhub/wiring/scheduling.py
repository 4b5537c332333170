"""Builds the scheduler of masking work, and shows its queues in the metrics."""

from axhub.ops.telemetry import Metrics
from axhub.wiring.parts import Parts
from pii_gateway.masking.scheduler import Scheduler
from pii_gateway.masking.scheduling.capacity import default_process_count
from pii_gateway.masking.scheduling.pool import ScanPool
from pii_gateway.masking.scheduling.processes import CAN_FORK, Launcher


def build_scheduler(parts: Parts, metrics: Metrics) -> Scheduler:
    count = parts.settings.scan_processes
    if count is None:
        count = default_process_count(shares_models=CAN_FORK)
    launcher = Launcher(parts.file.config.detection)
    pool = ScanPool(launcher, count, metrics.masking_waits["processes",].observe) if count else None
    scheduler = Scheduler(parts.detector, pool, metrics.masking_waits["hub",].observe)
    metrics.masking_unfinished.set_function(lambda: scheduler.unfinished)
    metrics.masking_queued.labels("hub").set_function(lambda: scheduler.queue.waiting)
    if pool:
        metrics.masking_queued.labels("processes").set_function(lambda: pool.queue.waiting)
    return scheduler
