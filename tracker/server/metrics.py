"""What the web processes count. Under `baton serve` each writes to a file of its own, and a scrape adds them up."""

from functools import cache

from prometheus_client import Counter, Gauge, Histogram

METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

REQUESTS = Counter("baton_http_requests", "Requests answered.", ["method", "route", "status"])
DURATION = Histogram(
    "baton_http_request_duration_seconds",
    "Time from a request's arrival to its reply, waiting included.",
    ["method", "route"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
)
WAITERS = Gauge("baton_waiters", "Long polls that are waiting now.", multiprocess_mode="livesum")


def observe_request(method: str, route: str | None, status: int, seconds: float) -> None:
    # Callers choose the method and the path, so neither becomes a label as sent.
    count, duration = _series(method if method in METHODS else "other", route or "other", status)
    count.inc()
    duration.observe(seconds)


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return REQUESTS.labels(method, route, status), DURATION.labels(method, route)
