"""The log line and the counts of each request."""

import time
from contextvars import ContextVar

from cds_service.operations import metrics
from cds_service.operations.logs import log

_current: ContextVar[tuple[float, dict[str, object]]] = ContextVar("request")


def begin() -> float:
    """Returns the time, on the clock of `time.monotonic`."""
    _current.set((started := time.monotonic(), {}))
    return started


def note(**fields: object) -> None:
    """Adds to this request's log line. Pass nothing from a chart, and no patient's or user's id."""
    _current.get()[1].update(fields)


def finish(endpoint: str, status: int) -> None:
    """The endpoint's name stands for the path, which may hold an id."""
    started, noted = _current.get()
    seconds = time.monotonic() - started
    metrics.REQUESTS.labels(endpoint, str(status)).inc()
    metrics.SECONDS.observe(endpoint, seconds)
    write = log.error if status >= 500 else log.info
    write("request", endpoint=endpoint, status=status, ms=round(seconds * 1000, 1), **noted)
    noted.clear()  # an error in it would keep its chart in memory until this thread's next request
