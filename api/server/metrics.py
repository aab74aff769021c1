"""Prometheus metrics. They name no account, room or text."""

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector, generate_latest

from api.server.limits import Limits
from projections.backlog import Backlog

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_GAUGES = {
    "log_position": "The position of the last event.",
    "queued_wakes": "Wakes that are queued.",
    "oldest_queued_wake_seconds": "The age of the oldest queued wake, or 0.",
    "pending_permissions": "Permission requests that nobody has answered.",
    "blocked_deliveries": "Deliveries that need a person.",
    "write_queue_depth": "Commands that this server has taken and not yet answered.",
    "open_waits": "Streams and long polls that are open on this server.",
    "parked_deadlines": "Deadlines that failed, and wait for another try.",
}


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        about = "The time to decide and commit one group of commands."
        self.commit_seconds = Histogram("attention_commit_seconds", about, buckets=_BUCKETS, registry=registry)
        self._gauges = [Gauge(f"attention_{name}", about, registry=registry) for name, about in _GAUGES.items()]

    def render(self, backlog: Backlog, limits: Limits, parked: int) -> bytes:
        values = (*backlog, limits.totals["commands waiting"], limits.totals["open streams and waits"], parked)
        for gauge, value in zip(self._gauges, values, strict=True):
            gauge.set(value)
        return generate_latest(self._registry)
