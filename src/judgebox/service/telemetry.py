"""Logs, as one JSON object a line on stderr, and Prometheus metrics."""

import json
import logging
import sys
from datetime import UTC, datetime

from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Counter("judgebox_requests", "HTTP requests", ["method", "route", "status"])
JUDGEMENTS = Counter("judgebox_judgements", "Finished submissions", ["language", "verdict"])
DURATIONS = Histogram(
    "judgebox_submission_seconds",
    "From a submission's arrival to its verdict",
    buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300),
)
UNFINISHED_GAUGE = Gauge("judgebox_submissions", "Unfinished submissions", ["state"])

_log = logging.getLogger("judgebox")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": timestamp(record.created),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **vars(record).get("fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def start_logging() -> None:
    """Send our events, and the libraries' warnings, to stderr."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    _log.setLevel(logging.INFO)


def log_event(name: str, /, **fields: object) -> None:
    """Log a normal event."""
    _log.info(name, extra={"fields": fields})


def log_failure(name: str, error: BaseException | None = None, **fields: object) -> None:
    """Log a warning or, given the `error` from a bug of ours, an error with its traceback."""
    level = logging.ERROR if error else logging.WARNING
    _log.log(level, name, exc_info=error, extra={"fields": fields})


def count_judgement(language: str, verdict: str, seconds: float) -> None:
    """Add a finished submission to the metrics."""
    JUDGEMENTS.labels(language, verdict).inc()
    DURATIONS.observe(seconds)


def timestamp(seconds: float) -> str:
    """Return a time in UTC, with milliseconds."""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"
